"""The ideal grid: every solid surface of the world, seen or not."""

import math

import numpy as np

from openral_census.geometry.arrays import Floats, Mask
from openral_census.geometry.grid import Grid, Lattice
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


class NearIdeal:
    """The ideal map of only the solids near the robot, which decides whether the ideal grid trips.

    The last one is kept for as long as it holds them all, and none of its solids has moved.
    """

    def __init__(self, spare_m: float = 0.0) -> None:
        """Keep solids within a further `spare_m`, so that the map lasts while the robot moves."""
        self._spare_m = spare_m
        self._geoms = np.empty(0, np.int64)
        self._key = b""
        self._map = Map(None)

    def map_for(self, scene: Scene, lattice: Lattice, bounds: Floats, within_m: float) -> Map:
        """Return the ideal map near the robot, reusing the last one if it still holds.

        `bounds` has the lower and upper corner of a box round each shape, in `odom`.
        """
        # The kernel's gap is a lower bound, by up to this factor at a corner.
        reach_m = math.sqrt(3) * (max(within_m, 0.0) + 2 * lattice.resolution_m)
        is_still = self._key == self._key_of(scene, lattice)
        needed = _near(scene, bounds, reach_m)
        if is_still and needed[self._geoms].sum() == needed.sum():
            return self._map
        self._geoms = np.flatnonzero(
            _near(scene, bounds, reach_m + self._spare_m) if is_still else needed
        )
        solids, spacing_m = (
            scene.geoms.shapes.select(self._geoms),
            sample_spacing_m(lattice.resolution_m),
        )
        grid = voxelise_surfaces(solids, scene.odom_from_base.inverse(), lattice, spacing_m)
        self._key, self._map = self._key_of(scene, lattice), Map(grid, is_complete=True)
        return self._map

    def _key_of(self, scene: Scene, lattice: Lattice) -> bytes:
        shapes, geoms = scene.geoms.shapes, self._geoms
        placed = (shapes.rotations[geoms], shapes.positions[geoms], scene.robot_geoms[geoms])
        frames = (scene.odom_from_base.rows, lattice.base_from_grid.rows, lattice.extent_m)
        return b"".join(each.tobytes() for each in (*placed, *frames))


def _near(scene: Scene, bounds: Floats, reach_m: float) -> Mask:
    is_near = scene.geoms.shapes.near_any_box(bounds + [[-reach_m], [reach_m]])
    return np.asarray(is_near & scene.geoms.solid & ~scene.robot_geoms)
