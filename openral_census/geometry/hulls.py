"""The convex solid that MuJoCo collides for a geom, as a polytope."""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import scipy  # Its submodules load on first use, which spares a plain run half a second.

from openral_census.geometry.arrays import Floats, Mask, Vector, as_vector, compiled, dot, row
from openral_census.geometry.patches import is_inside
from openral_census.geometry.shapes import CORNER_SIGNS, Kind, Mesh, Shape

CONVEX_KINDS = (Kind.SPHERE, Kind.CAPSULE, Kind.ELLIPSOID, Kind.CYLINDER, Kind.BOX, Kind.MESH)
# A round shape's polytope is within 0.5% of its radius.
_SIDES = 48
_MAX_VERTICES_FOR_EXACT_WIDTH = 48


@dataclass(frozen=True, eq=False)
class Hull:
    mesh: Mesh
    """The hull's triangles, which face outwards."""
    planes: Floats
    """Rows of an outward normal and an offset."""
    volume_m3: float

    def holds(self, points: Floats, slack_m: float = 0.0) -> Mask:
        lower, upper = self.bounds
        region = (as_vector(lower - slack_m), as_vector(upper + slack_m))
        return _under_planes(np.ascontiguousarray(points), region, self.planes, slack_m)

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        return self.mesh.vertices.min(axis=0), self.mesh.vertices.max(axis=0)

    @property
    def thickness_m(self) -> float:
        """The hull's least width. With many vertices only face normals are tried, a close bound."""
        vertices = self.mesh.vertices
        if not self.volume_m3:
            return 0.0
        if len(vertices) <= _MAX_VERTICES_FOR_EXACT_WIDTH:
            differences = (vertices[:, None] - vertices).reshape(-1, 3)
            return float(
                -scipy.spatial.ConvexHull(differences, qhull_options="QJ").equations[:, 3].max()
            )
        return min(float(np.ptp(vertices @ normal)) for normal in self.planes[:, :3])

    def points_inside(self, count: int, random: np.random.Generator) -> Floats:
        """Return random points spread uniformly through the hull's volume."""
        centre = self.mesh.vertices.mean(axis=0)
        cones = self.mesh.vertices[self.mesh.faces] - centre
        volumes = np.abs(np.linalg.det(cones))
        chosen = random.choice(len(cones), count, p=volumes / volumes.sum())
        weights = random.dirichlet(np.ones(4), count)[:, :3]
        return np.asarray(centre + np.einsum("ni,nij->nj", weights, cones[chosen]))


@compiled
def _under_planes(
    points: Floats, region: tuple[Vector, Vector], planes: Floats, slack_m: float
) -> Mask:
    inside = np.zeros(len(points), np.bool_)
    for index in range(len(points)):
        point = row(points, index)
        if is_inside(point, region):
            for plane in range(len(planes)):
                if dot(row(planes, plane), point) + planes[plane, 3] > slack_m:
                    break
            else:
                inside[index] = True
    return inside


def hull_of_points(points: Floats) -> Hull:
    """Return the points' convex hull. Coplanar points give one of no volume that holds nothing."""
    try:
        hull = scipy.spatial.ConvexHull(points)
    except scipy.spatial.QhullError:
        return Hull(Mesh.hull_of(points), np.array([[0.0, 0.0, 0.0, math.inf]]), 0.0)
    a, b, c = points[hull.simplices].transpose(1, 0, 2)
    inward = np.einsum("ij,ij->i", np.cross(b - a, c - a), hull.equations[:, :3]) < 0
    faces = np.where(inward[:, None], hull.simplices[:, ::-1], hull.simplices)
    mesh = Mesh(points[hull.vertices], np.searchsorted(hull.vertices, faces).astype(np.int64))
    return Hull(mesh, hull.equations, float(hull.volume))


def hull_of(shape: Shape) -> Hull:
    """Return the shape's convex hull, in its parent frame."""
    return hull_of_points(shape.frame_from_shape.apply(_outline(shape)))


def _outline(shape: Shape) -> Floats:
    if shape.mesh is not None:
        return shape.mesh.vertices if shape.mesh.hull_vertices is None else shape.mesh.hull_vertices
    radius, half_length, _ = shape.size
    if shape.kind == Kind.BOX:
        return CORNER_SIGNS * shape.size
    if shape.kind == Kind.CYLINDER:
        rim = _unit_ball()[_unit_ball()[:, 2] == 0] * radius
        return np.concatenate([rim + (0, 0, half_length), rim - (0, 0, half_length)])
    ball = _unit_ball() * (shape.size if shape.kind == Kind.ELLIPSOID else radius)
    if shape.kind == Kind.CAPSULE:
        upper = ball[ball[:, 2] >= 0] + (0, 0, half_length)
        return np.concatenate([upper, upper * (1, 1, -1)])
    return ball


@cache
def _unit_ball() -> Floats:
    step = 2 * math.pi / _SIDES
    around, up = np.meshgrid(
        np.arange(_SIDES) * step, np.arange(1 - _SIDES // 4, _SIDES // 4) * step
    )
    rings = np.stack(
        [np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], axis=-1
    )
    return np.concatenate([rings.reshape(-1, 3), [(0, 0, 1), (0, 0, -1)]])
