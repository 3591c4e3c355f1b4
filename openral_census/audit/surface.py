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
    Mask,
    Vector,
    compiled,
    cross,
    dot,
    length,
    row,
    subtract,
)
from openral_census.geometry.simplex import nearest_in_simplex

_PATCH = 32
# From this many of its radii away, a patch is as good as one flat triangle.
_FAR = 2.5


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
        return np.abs(_winding_numbers(np.ascontiguousarray(points), *self._patches)) > 0.5

    def distances(self, points: Floats) -> Floats:
        return _distances(np.ascontiguousarray(points), *self._patches[:3])

    @cached_property
    def _patches(self) -> tuple[Floats, Floats, Floats, Floats]:
        """Runs of neighbouring triangles, with each run's centre, radius and area vector."""
        order = KDTree(self.triangles.sum(axis=1), _PATCH, compact_nodes=False).indices
        triangles, starts = self.triangles[order], np.arange(0, len(order), _PATCH)
        sizes = np.diff(starts, append=len(order))
        centres = np.add.reduceat(triangles.sum(axis=1), starts) / (3 * sizes[:, None])
        offsets = triangles - np.repeat(centres, sizes, axis=0)[:, None]
        reaches = np.einsum("ijk,ijk->ij", offsets, offsets).ravel()
        radii = np.sqrt(np.maximum.reduceat(reaches, 3 * starts))
        return triangles, centres, radii, np.add.reduceat(_area_vectors(triangles), starts)


def _area_vectors(triangles: Floats) -> Floats:
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


@compiled
def _winding_numbers(
    points: Floats, triangles: Floats, centres: Floats, radii: Floats, areas: Floats
) -> Floats:
    angles = np.zeros(len(points))
    for index in range(len(points)):
        point = row(points, index)
        for patch in range(len(centres)):
            offset = subtract(row(centres, patch), point)
            away = length(offset)
            if away > _FAR * radii[patch]:
                angles[index] += dot(offset, row(areas, patch)) / away**3
                continue
            for face in range(patch * _PATCH, min((patch + 1) * _PATCH, len(triangles))):
                angles[index] += _solid_angle(triangles[face], point)
    return angles / (4 * math.pi)


@compiled
def _solid_angle(triangle: Floats, point: Vector) -> float:
    a, b = subtract(row(triangle, 0), point), subtract(row(triangle, 1), point)
    c = subtract(row(triangle, 2), point)
    to_a, to_b, to_c = length(a), length(b), length(c)
    below = to_a * to_b * to_c + dot(a, b) * to_c + dot(b, c) * to_a + dot(c, a) * to_b
    return 2 * math.atan2(dot(a, cross(b, c)), below)


@compiled
def _distances(points: Floats, triangles: Floats, centres: Floats, radii: Floats) -> Floats:
    best = np.full(len(points), math.inf)
    bounds, corners, weights = np.empty(len(centres)), np.empty((4, 3)), np.empty(4)
    for index in range(len(points)):
        for patch in range(len(centres)):
            bounds[patch] = length(subtract(row(centres, patch), row(points, index))) - radii[patch]
        nearest = int(np.argmin(bounds))
        for turn in range(len(centres)):
            patch = (nearest + turn) % len(centres)
            if bounds[patch] >= best[index]:
                continue
            for triangle in triangles[patch * _PATCH : (patch + 1) * _PATCH]:
                for corner in range(3):
                    for axis in range(3):
                        corners[corner, axis] = triangle[corner, axis] - points[index, axis]
                    # Each call tries the faces that include its last corner.
                    found = length(nearest_in_simplex(corners, corner + 1, weights))
                    best[index] = min(best[index], found)
    return best
