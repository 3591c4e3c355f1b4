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
    compiled,
    cross,
    dot,
    length,
    row,
    scale,
    subtract,
)
from openral_census.geometry.simplex import nearest_in_simplex

_LEAF = 8
# From this many of its diagonals away, a node is as good as one flat triangle.
_FAR = 1.25


@dataclass(frozen=True, eq=False)
class Surface:
    triangles: Floats
    """(n, 3, 3), with n above zero."""

    @cached_property
    def area_m2(self) -> float:
        return float(np.linalg.norm(_area_vectors(self.triangles), axis=1).sum())

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        columns = [self.triangles[..., axis] for axis in range(3)]
        return np.array([c.min() for c in columns]), np.array([c.max() for c in columns])

    def scatter(self, count: int, random: np.random.Generator) -> tuple[Floats, Floats]:
        """Points and normals, even by area as a percentile needs; a lattice crowds at edges."""
        vectors = _area_vectors(self.triangles)
        areas = np.linalg.norm(vectors, axis=1)
        marks = (np.arange(count) + 0.5) / count * areas.sum()
        chosen = np.searchsorted(np.cumsum(areas), marks)
        weights = random.dirichlet(np.ones(3), count)
        points = np.einsum("ni,nij->nj", weights, self.triangles[chosen])
        return points, vectors[chosen] / areas[chosen, None]

    def encloses(self, points: Floats) -> Mask:
        return np.abs(_winding_numbers(np.ascontiguousarray(points), *self._tree)) > 0.5

    def distances(self, points: Floats) -> Floats:
        at_most = self._centroids.query(points)[0]
        return _distances(np.ascontiguousarray(points), at_most, *self._tree[:4])

    @cached_property
    def _centroids(self) -> KDTree:
        a, b, c = self.triangles.transpose(1, 0, 2)
        return KDTree((a + b + c) / 3, _LEAF, compact_nodes=False)

    @cached_property
    def _tree(self) -> tuple[Floats, Ints, Floats, Floats, Floats]:
        """Node i has children 2i and 2i + 1, and the leaves hold runs of neighbouring triangles.

        Gives the triangles, where each run starts, and each node's bounds and area vector.
        """
        triangles = self.triangles[self._centroids.indices]
        leaves = 1 << (len(triangles) // _LEAF).bit_length()
        starts = np.arange(leaves + 1) * len(triangles) // leaves
        corners, nodes = triangles.reshape(-1, 3), []
        for merge, level in (
            (np.minimum, np.minimum.reduceat(corners, 3 * starts[:-1])),
            (np.maximum, np.maximum.reduceat(corners, 3 * starts[:-1])),
            (np.add, np.add.reduceat(_area_vectors(triangles), starts[:-1])),
        ):
            levels = [level]
            while len(levels[0]) > 1:
                levels.insert(0, merge(levels[0][::2], levels[0][1::2]))
            nodes.append(np.concatenate([np.zeros((1, 3)), *levels]))
        return triangles, starts, nodes[0], nodes[1], nodes[2]


def _area_vectors(triangles: Floats) -> Floats:
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


@compiled
def _after(node: int) -> int:
    """The next node that is not below this one; 1 when there is none."""
    while node & 1:
        node >>= 1
    return node + 1


@compiled
def _winding_numbers(
    points: Floats, triangles: Floats, starts: Ints, lower: Floats, upper: Floats, areas: Floats
) -> Floats:
    angles, leaves = np.zeros(len(points)), len(starts) - 1
    for index in range(len(points)):
        point, node = row(points, index), 1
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
                    angles[index] += _solid_angle(triangles[face], point)
            node = _after(node)
            if node == 1:
                break
    return angles / (4 * math.pi)


@compiled
def _solid_angle(triangle: Floats, point: Vector) -> float:
    a, b = subtract(row(triangle, 0), point), subtract(row(triangle, 1), point)
    c = subtract(row(triangle, 2), point)
    to_a, to_b, to_c = length(a), length(b), length(c)
    below = to_a * to_b * to_c + dot(a, b) * to_c + dot(b, c) * to_a + dot(c, a) * to_b
    return 2 * math.atan2(dot(a, cross(b, c)), below)


@compiled
def _distances(
    points: Floats, best: Floats, triangles: Floats, starts: Ints, lower: Floats, upper: Floats
) -> Floats:
    """Lowers `best`, which starts as an upper bound."""
    leaves, corners, weights = len(starts) - 1, np.empty((4, 3)), np.empty(4)
    for index in range(len(points)):
        point, node = row(points, index), 1
        while True:
            squared = 0.0
            for axis in range(3):
                beyond = max(lower[node, axis] - point[axis], point[axis] - upper[node, axis], 0.0)
                squared += beyond * beyond
            if squared < best[index] ** 2:
                if node < leaves:
                    node *= 2
                    continue
                for face in range(starts[node - leaves], starts[node - leaves + 1]):
                    best[index] = min(
                        best[index], _distance(triangles[face], point, corners, weights)
                    )
            node = _after(node)
            if node == 1:
                break
    return best


@compiled
def _distance(triangle: Floats, point: Vector, corners: Floats, weights: Floats) -> float:
    least = math.inf
    for corner in range(3):
        corners[corner] = subtract(row(triangle, corner), point)
        # Each call tries the faces that include its last corner.
        least = min(least, length(nearest_in_simplex(corners, corner + 1, weights)))
    return least
