"""Comparing a body's visible surface with the solids that MuJoCo collides for it.

Bodies with no joint between them may cover for each other, as a pad does for its finger.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.stats import qmc

from openral_census.audit.appearance import faithful_geoms, visible_geoms
from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.geometry.hulls import CONVEX_KINDS, hull_of
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind
from openral_census.geometry.surface import Surface

_SURFACE_POINTS = 2000
_CORNER_POINTS = 200
_VOLUME_POINTS = 4096
_FEWEST_POINTS_FOR_A_VOLUME = 100
_NEIGHBOURHOOD_M = 0.05
_JUST_OUTSIDE_M = 1e-5


@dataclass(frozen=True, eq=False)
class SurfaceGaps:
    """Points spread evenly on one surface, with their geoms and distances outside another."""

    geoms: Ints
    gaps_m: Floats
    greatest_m: float
    """The greatest distance, of the corners too. It is infinite if there is no other surface."""


class Skins:
    """The visible and the solid surfaces of a scene's bodies, in the world's frame."""

    def __init__(self, subject: Subject) -> None:
        self._subject, geoms = subject, subject.geoms
        self.visible = visible_geoms(subject)
        self.solid = geoms.solid & np.isin(geoms.shapes.kinds, CONVEX_KINDS)
        self.faithful = faithful_geoms(subject, self.visible)
        self._lower, self._upper = geoms.shapes.bounds(Pose())
        self._welds = subject.model.body_weldid[geoms.bodies]
        self._trees = subject.model.body_treeid[geoms.bodies]
        self._hull = cache(lambda geom: hull_of(geoms.shapes[geom]))
        self._collided = cache(self._collided_surface)
        self._seen = cache(self._seen_surface)

    def phantom(self, body: int, chosen: Mask) -> SurfaceGaps | None:
        """Return how far the body's chosen solids stand outside what is visible.

        Return None if none of their surface is exposed.
        """
        own, near = self._own(body, self.solid & chosen), self._near(body, self.solid)
        points, normals, owners = _scatter({geom: self._collided(geom) for geom in own})
        outer = ~self._in_solids(near, points + _JUST_OUTSIDE_M * normals)
        if not outer.any():
            return None
        corners = np.concatenate([self._hull(geom).mesh.vertices for geom in own])
        corners = corners[:: -(-len(corners) // _CORNER_POINTS)]
        corners = corners[~self._in_solids(near, corners, -_JUST_OUTSIDE_M)]
        gaps = self._outside_visible(body, np.concatenate([points[outer], corners]))
        return SurfaceGaps(owners[outer], gaps[: outer.sum()], float(gaps.max()))

    def uncovered(self, body: int, chosen: Mask) -> SurfaceGaps | None:
        """Return how far the body's chosen visible surface is outside the solids, or None."""
        own, near = self._own(body, self.visible & chosen), self._near(body, self.solid)
        points, _, owners = _scatter({geom: self._seen((geom,)) for geom in own})
        if not len(points):
            return None
        gaps = np.where(self._in_solids(near, points, _JUST_OUTSIDE_M), 0.0, np.inf)
        shapes = self._subject.geoms.shapes
        for geom in self._near(body, self._subject.geoms.solid & (shapes.kinds == Kind.PLANE)):
            heights = (points - shapes.positions[geom]) @ shapes.rotations[geom][:, 2]
            gaps = np.minimum(gaps, np.maximum(heights, 0.0))
        for geom in near:
            _lower_gaps(gaps, points, self._collided(geom))
        return SurfaceGaps(owners, gaps, float(gaps.max()))

    def volume_ratio(self, body: int) -> float | None:
        """Return the body's solid volume divided by its visible volume.

        Return None if the visible shape is too thin or too open to enclose a volume.
        """
        solids, visible = self._own(body, self.solid), self._own(body, self.visible)
        if solids and not visible:
            # A body may be drawn by another that is fixed to it and has nothing solid.
            bodies = self._subject.geoms.bodies
            visible = self._near(body, self.visible & ~np.isin(bodies, bodies[self.solid]))
        if not solids or not visible:
            return None
        start, seen = self._subject.start, self._seen(visible)
        turn = start.ximat[body].reshape(3, 3)
        corners = [seen.triangles.reshape(-1, 3), *(self._hull(g).mesh.vertices for g in solids)]
        local = np.ascontiguousarray((np.concatenate(corners) @ turn).T)
        points = (local.min(axis=1) + _even_points() * np.ptp(local, axis=1)) @ turn.T
        enclosed = np.count_nonzero(seen.encloses(points))
        if enclosed < _FEWEST_POINTS_FOR_A_VOLUME:
            return None
        return float(np.count_nonzero(self._in_solids(solids, points)) / enclosed)

    def _own(self, body: int, kind: Mask) -> tuple[int, ...]:
        return tuple(np.flatnonzero(kind & (self._subject.geoms.bodies == body)).tolist())

    def _near(self, body: int, kind: Mask, *, across_joints: bool = False) -> tuple[int, ...]:
        own = list(self._own(body, self.solid | self.visible))
        lower = self._lower[own].min(axis=0) - _NEIGHBOURHOOD_M
        upper = self._upper[own].max(axis=0) + _NEIGHBOURHOOD_M
        close = ((self._upper >= lower) & (self._lower <= upper)).all(axis=1)
        groups = self._trees if across_joints else self._welds
        return tuple(np.flatnonzero(kind & close & (groups == groups[own[0]])).tolist())

    def _in_solids(self, geoms: tuple[int, ...], points: Floats, slack_m: float = 0.0) -> Mask:
        inside = np.zeros(len(points), np.bool_)
        for geom in geoms:
            inside[~inside] = self._hull(geom).holds(points[~inside], slack_m)
        return inside

    def _outside_visible(self, body: int, points: Floats) -> Floats:
        gaps = np.full(len(points), np.inf)
        # A knuckle with no shape of its own is seen as the links that it joins.
        geoms = self._near(body, self.visible) or self._near(body, self.visible, across_joints=True)
        near = set(self._subject.geoms.bodies[list(geoms)].tolist())
        for other in sorted(near, key=lambda other: other != body):
            # Whole bodies, because a mesh that is split by material encloses only as a whole.
            _lower_gaps(gaps, points, self._seen(self._own(other, self.visible)))
        return gaps

    def _collided_surface(self, geom: int) -> Surface:
        mesh = self._hull(geom).mesh
        return Surface(mesh.vertices[mesh.faces])

    def _seen_surface(self, geoms: tuple[int, ...]) -> Surface:
        if len(geoms) > 1:
            return Surface(np.concatenate([self._seen((geom,)).triangles for geom in geoms]))
        shape = self._subject.geoms.shapes[geoms[0]]
        if shape.mesh is None:
            return self._collided(geoms[0])
        return Surface(shape.frame_from_shape.apply(shape.mesh.vertices)[shape.mesh.faces])


def _lower_gaps(gaps: Floats, points: Floats, surface: Surface) -> None:
    """Lower each of `gaps` to its point's distance outside the surface, where that is less."""
    if not len(surface.triangles):
        return
    lower, upper = surface.bounds
    may = np.flatnonzero(np.linalg.norm(points - np.clip(points, lower, upper), axis=1) < gaps)
    if len(may):
        gaps[may[surface.encloses(points[may])]] = 0.0
        may = may[gaps[may] > 0]
        gaps[may] = np.minimum(gaps[may], surface.distances(points[may]))


def _scatter(surfaces: dict[int, Surface]) -> tuple[Floats, Floats, Ints]:
    """Return random points on the surfaces, shared out by area, with their normals and geoms."""
    random, total_m2 = np.random.default_rng(0), sum(s.area_m2 for s in surfaces.values())
    parts = [(np.empty((0, 3)), np.empty((0, 3)), np.empty(0, np.int64))]
    for geom, surface in surfaces.items():
        if surface.area_m2:
            count = max(1, round(_SURFACE_POINTS * surface.area_m2 / total_m2))
            parts.append((*surface.scatter(count, random), np.full(count, geom)))
    points, normals, geoms = (np.concatenate(column) for column in zip(*parts, strict=True))
    return points, normals, geoms


@cache
def _even_points() -> Floats:
    return np.asarray(qmc.Halton(3, scramble=False).random(_VOLUME_POINTS + 1)[1:])
