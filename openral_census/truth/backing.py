"""The geom that put a cell in the map."""

from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.geometry.grid import Lattice
from openral_census.geometry.sampling import sample_region
from openral_census.scenes.scene import Scene
from openral_census.truth.sampled import FINE_SPACING_M


@dataclass(frozen=True)
class Backing:
    geom: str
    body: str
    solid: bool


def geom_seen_at(
    scene: Scene, geoms: Mask, returns: Floats, lattice: Lattice, cell: int
) -> Backing | None:
    """Return the geom that gave the return nearest the cell, preferring a solid to decoration."""
    centre = (lattice.coordinates(np.array([cell]))[0] + 0.5) * lattice.resolution_m
    grid_from_odom = lattice.grid_from_base @ scene.odom_from_base.inverse()
    point = returns[np.abs(grid_from_odom.apply(returns) - centre).max(axis=1).argmin()]
    candidates = np.flatnonzero(geoms)
    shapes = scene.geoms.shapes.select(candidates)
    region = FINE_SPACING_M * np.array([[-1], [1]])
    ranked = [
        (
            not scene.geoms.solid[candidates[index]],
            np.linalg.norm(samples - point, axis=1).min(),
            index,
        )
        for index, samples in sample_region(shapes, FINE_SPACING_M / 2, *(point + region))
    ]
    return _named(scene, candidates[min(ranked)[2]]) if ranked else None


def geom_inside(scene: Scene, geoms: Ints, lattice: Lattice, cell: int) -> Backing | None:
    """Return the first of `geoms` whose surface enters the cell, or None."""
    lower = lattice.coordinates(np.array([cell]))[0] * lattice.resolution_m
    grid_from_odom = lattice.grid_from_base @ scene.odom_from_base.inverse()
    shapes = scene.geoms.shapes.select(geoms).moved(grid_from_odom)
    for index, _ in sample_region(shapes, FINE_SPACING_M, lower, lower + lattice.resolution_m):
        return _named(scene, geoms[index])
    return None


def _named(scene: Scene, geom: int) -> Backing:
    body = scene.body_name_of(geom)
    return Backing(scene.geom_name(geom), body, bool(scene.geoms.solid[geom]))
