"""Triangles that need not be closed or convex: what they enclose, and how far off a point is.

A point is enclosed if its winding number is over a half, which holes in a mesh do not upset.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    Mask,
    Vector,
    add,
    compiled_uncounted,
    cross,
    dot,
    inner,
    length,
    row,
    scale,
    subtract,
)
from openral_census.geometry.simplex import distance_to_triangle

_LEAF = 8
# A node further away than this many of its diagonals is treated as one flat triangle.
_FAR = 1.25
_ROUNDING_M = 1e-9


@dataclass(frozen=True, eq=False)
class Surface:
    triangles: Floats
    """The corners, shaped (n, 3, 3), with n above zero."""

    @cached_property
    def area_m2(self) -> float:
        return float(np.linalg.norm(_area_vectors(self.triangles), axis=1).sum())

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        columns = [self.triangles[..., axis] for axis in range(3)]
        return np.array([c.min() for c in columns]), np.array([c.max() for c in columns])

    def scatter(self, count: int, random: np.random.Generator) -> tuple[Floats, Floats]:
        """Return surface points and their normals, spread uniformly by area.

        A percentile needs that, and a lattice of samples would crowd at the edges.
        """
        vectors = _area_vectors(self.triangles)
        areas = np.linalg.norm(vectors, axis=1)
        marks = (np.arange(count) + 0.5) / count * areas.sum()
        chosen = np.searchsorted(np.cumsum(areas), marks)
        weights = random.dirichlet(np.ones(3), count)
        points = np.einsum("ni,nij->nj", weights, self.triangles[chosen])
        return points, vectors[chosen] / areas[chosen, None]

    def encloses(self, points: Floats) -> Mask:
        angles = np.zeros(len(points))
        _add_solid_angles(np.ascontiguousarray(points), angles, *self._tree)
        return np.abs(angles / (4 * math.pi)) > 0.5

    def distances(self, points: Floats) -> Floats:
        distances: Floats = self._centroids.query(points)[0]
        _lower_distances(np.ascontiguousarray(points), distances, *self._tree[:4])
        return distances

    @cached_property
    def _centroids(self) -> KDTree:
        a, b, c = self.triangles.transpose(1, 0, 2)
        return KDTree((a + b + c) / 3, _LEAF, compact_nodes=False)

    @cached_property
    def _tree(self) -> tuple[Floats, Ints, Floats, Floats, Floats]:
        """A bounding-box tree: triangle corners, leaf starts, node bounds and area vectors.

        Node i has children 2i and 2i + 1, and the leaves hold runs of neighbouring triangles.
        """
        triangles = self.triangles[self._centroids.indices]
        leaves = 1 << (len(triangles) // _LEAF).bit_length()
        starts = np.arange(leaves + 1) * len(triangles) // leaves
        corners = triangles.reshape(-1, 3)
        nodes = []
        for merge, level in (
            (np.minimum, np.minimum.reduceat(corners, 3 * starts[:-1])),
            (np.maximum, np.maximum.reduceat(corners, 3 * starts[:-1])),
            (np.add, np.add.reduceat(_area_vectors(triangles), starts[:-1])),
        ):
            levels = [level]
            while len(levels[0]) > 1:
                levels.insert(0, merge(levels[0][::2], levels[0][1::2]))
            nodes.append(np.concatenate([np.zeros((1, 3)), *levels]))
        return corners, starts, nodes[0], nodes[1], nodes[2]


def _area_vectors(triangles: Floats) -> Floats:
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


@inner
def _after(node: int) -> int:
    """Return the next node in depth-first order outside this one's subtree, or 1 if none."""
    while node & 1:
        node >>= 1
    return node + 1


@compiled_uncounted
def _corners_from(point: Vector, corners: Floats, face: int) -> tuple[Vector, Vector, Vector]:
    a, b, c = row(corners, 3 * face), row(corners, 3 * face + 1), row(corners, 3 * face + 2)
    return subtract(a, point), subtract(b, point), subtract(c, point)


@compiled_uncounted
def _add_solid_angles(
    points: Floats,
    angles: Floats,
    corners: Floats,
    starts: Ints,
    lower: Floats,
    upper: Floats,
    areas: Floats,
) -> None:
    leaves = len(starts) - 1
    for index in range(len(points)):
        point = row(points, index)
        node = 1
        while True:
            offset = subtract(scale(add(row(lower, node), row(upper, node)), 0.5), point)
            away = length(offset)
            if away > _FAR * length(subtract(row(upper, node), row(lower, node))):
                angles[index] += dot(offset, row(areas, node)) / (away * away * away)
            elif node < leaves:
                node *= 2
                continue
            else:
                for face in range(starts[node - leaves], starts[node - leaves + 1]):
                    angles[index] += _solid_angle(*_corners_from(point, corners, face))
            node = _after(node)
            if node == 1:
                break


@inner
def _solid_angle(a: Vector, b: Vector, c: Vector) -> float:
    to_a, to_b, to_c = length(a), length(b), length(c)
    below = to_a * to_b * to_c + dot(a, b) * to_c + dot(b, c) * to_a + dot(c, a) * to_b
    return 2 * math.atan2(dot(a, cross(b, c)), below)


@compiled_uncounted
def _lower_distances(
    points: Floats, best: Floats, corners: Floats, starts: Ints, lower: Floats, upper: Floats
) -> None:
    """Lower each of `best`, an upper bound, to its point's distance from the surface."""
    leaves = len(starts) - 1
    for index in range(len(points)):
        point = row(points, index)
        node = 1
        while True:
            box = subtract(row(lower, node), point), subtract(row(upper, node), point)
            if _squared_distance_to_box(*box) < best[index] ** 2:
                if node < leaves:
                    node *= 2
                    continue
                for face in range(starts[node - leaves], starts[node - leaves + 1]):
                    a, b, c = _corners_from(point, corners, face)
                    if _may_be_within(a, b, c, best[index] + _ROUNDING_M):
                        best[index] = min(best[index], distance_to_triangle(a, b, c))
            node = _after(node)
            if node == 1:
                break


@inner
def _may_be_within(a: Vector, b: Vector, c: Vector, reach_m: float) -> bool:
    """Return whether the triangle's bounding box is within `reach_m` of the origin."""
    lower = min(a[0], b[0], c[0]), min(a[1], b[1], c[1]), min(a[2], b[2], c[2])
    upper = max(a[0], b[0], c[0]), max(a[1], b[1], c[1]), max(a[2], b[2], c[2])
    return _squared_distance_to_box(lower, upper) < reach_m**2


@inner
def _squared_distance_to_box(lower: Vector, upper: Vector) -> float:
    """Return the squared distance from the origin to an axis-aligned box."""
    apart = (
        max(lower[0], -upper[0], 0.0),
        max(lower[1], -upper[1], 0.0),
        max(lower[2], -upper[2], 0.0),
    )
    return dot(apart, apart)
