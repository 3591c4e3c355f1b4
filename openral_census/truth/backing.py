"""The geom that put a cell in the map."""

import math
from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.geometry.convex import separate
from openral_census.geometry.grid import Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.sampling import sample_region
from openral_census.geometry.shapes import Kind, Shape
from openral_census.scenes.scene import Scene
from openral_census.truth.sampled import FINE_SPACING_M

_LEFTOVER_REACH_CELLS = 1.5 * math.sqrt(3)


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
    from_centre = (
        grid_from_odom.rotation @ returns.T + (grid_from_odom.translation - centre)[:, None]
    )
    point = returns[np.abs(from_centre).max(axis=0).argmin()]
    region = (point - FINE_SPACING_M, point + FINE_SPACING_M)
    ranked = [
        (not scene.geoms.solid[geom], np.linalg.norm(samples - point, axis=1).min(), geom)
        for geom, samples in sample_region(scene.geoms.shapes, FINE_SPACING_M / 2, *region)
        if geoms[geom]
    ]
    return _named(scene, min(ranked)[2]) if ranked else None


def geom_inside(scene: Scene, geoms: Ints, lattice: Lattice, cell: int) -> Backing | None:
    """Return the first of `geoms` whose surface enters the cell, or None."""
    lower = lattice.coordinates(np.array([cell]))[0] * lattice.resolution_m
    grid_from_odom = lattice.grid_from_base @ scene.odom_from_base.inverse()
    shapes = scene.geoms.shapes.select(geoms).moved(grid_from_odom)
    for index, _ in sample_region(shapes, FINE_SPACING_M, lower, lower + lattice.resolution_m):
        return _named(scene, geoms[index])
    return None


def picked_from_cell(scene: Scene, lattice: Lattice, cell: int) -> Backing | None:
    """Return a geom that was in the cell before its object was picked up, or None."""
    centre = scene.odom_from_base.apply(np.array(lattice.centre_in_base(cell)))
    # Wide enough for a cell that a bridge has filled from the next one.
    radius_m = _LEFTOVER_REACH_CELLS * lattice.resolution_m
    ball = Shape(Kind.SPHERE, np.array([radius_m, 0.0, 0.0]), Pose(translation=centre))
    for body, pose in reversed(scene.picked_from):
        back = pose @ scene.odom_from_body(body).inverse()
        for geom in np.flatnonzero(scene.bodies.under([body])[scene.geoms.bodies]).tolist():
            if separate(ball, scene.geoms.shapes[geom].moved(back)).lower_m == 0:
                return _named(scene, geom)
    return None


def _named(scene: Scene, geom: int) -> Backing:
    body = scene.body_name_of(geom)
    return Backing(scene.geom_name(geom), body, bool(scene.geoms.solid[geom]))
