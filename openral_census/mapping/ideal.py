"""The ideal grid: every solid surface of the world, seen or not."""

import math
from collections.abc import Sequence

import numpy as np

from openral_census.geometry.convex import tight_bounds
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.shapes import Shape
from openral_census.geometry.voxelise import voxelise_surfaces
from openral_census.kernel.map import Map
from openral_census.scenes.scene import Scene

_SAMPLE_SPACING_M = 0.005


def sample_spacing_m(resolution_m: float) -> float:
    """Return the sample spacing: at most half a cell, or a surface would have holes."""
    return min(_SAMPLE_SPACING_M, resolution_m / 2)


def ideal_grid(scene: Scene, lattice: Lattice) -> Grid:
    spacing_m = sample_spacing_m(lattice.resolution_m)
    return voxelise_surfaces(scene.solid_world, scene.odom_from_base.inverse(), lattice, spacing_m)


def ideal_map(scene: Scene, lattice: Lattice) -> Map:
    return Map(ideal_grid(scene, lattice), is_complete=True)


def ideal_map_near(scene: Scene, lattice: Lattice, shapes: Sequence[Shape], within_m: float) -> Map:
    """Return the ideal map of only the solids that may have a cell this near to one of the shapes.

    That decides whether the ideal grid trips, and most solids can be left out.
    """
    world = scene.solid_world
    # The kernel's gap is a lower bound, by up to this factor at a corner.
    reach_m = math.sqrt(3) * (max(within_m, 0.0) + 2 * lattice.resolution_m)
    bounds = (tight_bounds(shape) for shape in shapes)
    near = [world.reaching(lower - reach_m, upper + reach_m) for lower, upper in bounds]
    solids = world.select(np.unique(np.concatenate(near)))
    spacing_m = sample_spacing_m(lattice.resolution_m)
    grid = voxelise_surfaces(solids, scene.odom_from_base.inverse(), lattice, spacing_m)
    return Map(grid, is_complete=True)
