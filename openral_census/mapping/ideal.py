"""The ideal grid: every solid surface of the world, seen or not."""

from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.voxelise import voxelise_surfaces
from openral_census.scenes.scene import Scene

_SAMPLE_SPACING_M = 0.005


def ideal_grid(scene: Scene, lattice: Lattice) -> Grid:
    world = scene.geoms.shapes.select(scene.solid_world_geoms)
    # Cells finer than the usual spacing would leave holes in a surface.
    spacing_m = min(_SAMPLE_SPACING_M, lattice.resolution_m / 2)
    return voxelise_surfaces(world, scene.odom_from_base.inverse(), lattice, spacing_m)
