"""Shapes that the kernel knows, and that contain a link's geoms."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats
from openral_census.geometry.convex import tight_bounds
from openral_census.geometry.hulls import CONVEX_KINDS, hull_of
from openral_census.geometry.shapes import Kind, Shape
from openral_census.robot.shapes import LinkShape
from openral_census.robot.sources.manifest import link_shape
from openral_census.robot.sources.schema import GeometryEntry
from openral_census.shapes.deriving.outline import Entry, rounded, xyz_rpy
from openral_census.shapes.polytopes import fit_polytopes

_MAX_SHAPES_ON_A_LINK = 4
_MAX_WIDTH_M = 20.0
# Few enough to scroll past. `fit` gives the 320 that OpenRAL allows.
_MAX_HULL_VERTICES = 64
# A round geom's polytope lies inside it by up to 0.5%, so the geom is grown first.
_ROUND_ALLOWANCE = 1.01


def shapes_round(
    link: str, geoms: Sequence[Shape], *, is_drawn: bool, max_vertices: int = _MAX_HULL_VERTICES
) -> list[Entry]:
    """Return a shape for each geom if they are few, or else one shape for them all.

    Visual geoms always share one, since their meshes are split only by colour.
    """
    for geom in geoms:
        if geom.kind not in CONVEX_KINDS:
            raise InputError(f"{link}: no shape can contain its {geom.kind.name.lower()} geom")
        if (width_m := float(np.ptp(tight_bounds(geom), axis=0).max())) > _MAX_WIDTH_M:
            raise InputError(f"{link}: its geometry is {width_m:.3g} m wide; is it not in metres?")
    if len(geoms) > (1 if is_drawn else _MAX_SHAPES_ON_A_LINK):
        return [box_with_hull(link, geoms, max_vertices)]
    return [_primitive(link, geom) or box_with_hull(link, [geom], max_vertices) for geom in geoms]


def fit_shapes(link: str, geoms: Sequence[Shape]) -> list[LinkShape]:
    """Return the kernel's shapes round a link's solid geoms."""
    entries = shapes_round(link, geoms, is_drawn=False)
    return [link_shape(GeometryEntry.model_validate(entry)) for entry in entries]


def _primitive(link: str, geom: Shape) -> Entry | None:
    radius_m, length_m = rounded(geom.size[:2] * (1, 2))
    shape: Entry
    if geom.kind == Kind.BOX:
        shape = {"shape": "box", "half_extents_m": rounded(geom.size)}
    elif geom.kind == Kind.SPHERE:
        shape = {"shape": "sphere", "radius_m": radius_m}
    elif geom.kind == Kind.CAPSULE or (geom.kind == Kind.CYLINDER and _is_rod(radius_m, length_m)):
        shape = {"shape": "capsule", "radius_m": radius_m, "length_m": length_m}
    else:
        return None
    return {"link_name": link, "shape": shape, "origin_xyz_rpy": xyz_rpy(geom.frame_from_shape)}


def _is_rod(radius_m: float, length_m: float) -> bool:
    """Return whether a cylinder's capsule is smaller than its box. The kernel has no cylinder."""
    return math.pi * (length_m + 4 / 3 * radius_m) < 4 * length_m


def box_with_hull(link: str, geoms: Sequence[Shape], max_vertices: int) -> Entry:
    points = np.concatenate([_enclosing_points(geom) for geom in geoms])
    starts = [geoms[0].frame_from_shape.rotation, np.eye(3)]
    entry = fit_polytopes(link, points, starts, max_vertices)
    return entry.model_dump(mode="json")


def _enclosing_points(geom: Shape) -> Floats:
    if geom.mesh is not None:
        return geom.frame_from_shape.apply(geom.mesh.vertices)
    growth = np.full(3, 1.0 if geom.kind == Kind.BOX else _ROUND_ALLOWANCE)
    if geom.kind in (Kind.CAPSULE, Kind.CYLINDER):
        growth[1] = 1.0
    return hull_of(replace(geom, size=geom.size * growth)).mesh.vertices
