"""The ideal grid: every solid surface of the world, seen or not."""

from openral_census.base.profile import Profile
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.voxelise import voxelise_surfaces
from openral_census.kernel.map import Map
from openral_census.mapping.bridges import kernel_lattice
from openral_census.scenes.scene import Scene

_SAMPLE_SPACING_M = 0.005


def sample_spacing_m(resolution_m: float) -> float:
    """Return the sample spacing: at most half a cell, or a surface would have holes."""
    return min(_SAMPLE_SPACING_M, resolution_m / 2)


def ideal_grid(scene: Scene, lattice: Lattice) -> Grid:
    spacing_m = sample_spacing_m(lattice.resolution_m)
    return voxelise_surfaces(scene.solid_world, scene.odom_from_base.inverse(), lattice, spacing_m)


def ideal_map(scene: Scene, profile: Profile) -> Map:
    lattice = kernel_lattice(profile, scene.odom_from_base)
    return Map(ideal_grid(scene, lattice), is_complete=True)
