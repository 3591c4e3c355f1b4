"""How well a link's shapes fit its true geometry."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import Floats, Vector, as_vector
from openral_census.geometry.convex import extreme_points, outside_by, tight_bounds
from openral_census.geometry.nearest import furthest_from
from openral_census.geometry.sampling import sample_surface
from openral_census.geometry.shapes import Kind, Shape
from openral_census.robot.shapes import DOP_AXES, LinkShape

_PRIMITIVE_SPACING_M = 0.002
_SURFACE_SPACING_M = 0.005


@dataclass(frozen=True)
class Slop:
    corner_m: float
    """How far a shape stands out from the link.

    It is measured from a box's corner to the nearest vertex, or from a capsule's surface to the
    link's.
    """
    face_m: Vector | None
    """For a link with one box: per axis, the half-extent less the greatest |coordinate|."""
    poke_m: float
    """How far the link stands out of its shapes; zero or less if they hold it."""


def measure_slop(shapes: Sequence[LinkShape], geoms: Sequence[Shape]) -> Slop:
    """Measure how a link's shapes fit `geoms`, which are in the link's frame.

    A primitive's surface samples count as its vertices.
    """
    vertices = np.concatenate([vertices_of(geom) for geom in geoms])
    corner_m = max(_STANDS_OUT_M[each.shape.kind](each.shape, geoms, vertices) for each in shapes)
    if len(shapes) == 1 and (box := shapes[0].shape).kind == Kind.BOX:
        box_from_link = box.frame_from_shape.inverse()
        bounds = np.array([tight_bounds(geom.moved(box_from_link)) for geom in geoms])
        face_m = box.size - np.abs(bounds).max(axis=(0, 1))
        return Slop(corner_m, as_vector(face_m), -float(face_m.min()))
    outside_m = np.min([outside_by(each.shape, vertices) for each in shapes], axis=0)
    return Slop(corner_m, None, float(outside_m.max()))


def tight_poke_m(shapes: Sequence[LinkShape], geoms: Sequence[Shape]) -> float:
    """Return how far the link stands out of its shapes once each DOP has cut its box down."""
    vertices = np.concatenate([vertices_of(geom) for geom in geoms])
    outside_m = []
    for each in shapes:
        outside_m.append(outside_by(each.shape, vertices))
        if tight := each.tight:
            along = each.link_from_shape.inverse().apply(vertices) @ DOP_AXES.T
            outside_m[-1] = np.maximum(tight.lower_m - along, along - tight.upper_m).max(axis=1)
    return float(np.min(outside_m, axis=0).max())


def vertices_of(geom: Shape) -> Floats:
    if geom.mesh is None:
        return _samples(geom, _PRIMITIVE_SPACING_M)
    return geom.frame_from_shape.apply(geom.mesh.vertices)


def _samples(shape: Shape, spacing_m: float) -> Floats:
    lower, upper = tight_bounds(shape)
    return sample_surface(shape, spacing_m, lower - 1.0, upper + 1.0)


def _from_corners_m(box: Shape, _: Sequence[Shape], vertices: Floats) -> float:
    return furthest_from(extreme_points(box)[0], vertices)


def _from_surface_m(capsule: Shape, geoms: Sequence[Shape], _: Floats) -> float:
    # Imported late: it would add a tenth to the time of a `check`, and only capsules need it.
    from scipy.spatial import KDTree

    on_link = np.concatenate([_samples(geom, _SURFACE_SPACING_M) for geom in geoms])
    tree = KDTree(on_link, leafsize=64, balanced_tree=False)
    return float(tree.query(_samples(capsule, _SURFACE_SPACING_M))[0].max())


_STANDS_OUT_M = {Kind.BOX: _from_corners_m, Kind.CAPSULE: _from_surface_m}
