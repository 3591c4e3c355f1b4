"""The exact distance from points to a mesh's triangles."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from openral_census.geometry.arrays import Floats, Vector, compiled, length, row
from openral_census.geometry.shapes import Mesh
from openral_census.geometry.simplex import nearest_in_simplex


@dataclass(frozen=True, eq=False)
class Surface:
    """Triangles in blocks of neighbours. Bounds are rows of a lower and an upper corner."""

    triangles: Floats
    triangle_bounds: Floats
    block_bounds: Floats
    block_size: int

    @staticmethod
    def of(mesh: Mesh) -> "Surface":
        triangles = mesh.triangles[KDTree(mesh.triangles.mean(axis=1), leafsize=4).indices]
        lower, upper = triangles.min(axis=1), triangles.max(axis=1)
        size = max(1, math.isqrt(len(triangles)) // 2)
        starts = np.arange(0, len(triangles), size)
        blocks = [np.minimum.reduceat(lower, starts), np.maximum.reduceat(upper, starts)]
        return Surface(triangles, np.hstack([lower, upper]), np.hstack(blocks), size)

    def distances_m(self, points: Floats) -> Floats:
        bounds = (self.triangle_bounds, self.block_bounds)
        return _distances(np.ascontiguousarray(points), self.triangles, *bounds, self.block_size)


@compiled
def _to_bounds(point: Vector, bounds: Floats, index: int) -> float:
    squared = 0.0
    for axis in range(3):
        below, above = bounds[index, axis] - point[axis], point[axis] - bounds[index, 3 + axis]
        squared += max(below, above, 0.0) ** 2
    return math.sqrt(squared)


@compiled
def _distances(
    points: Floats, triangles: Floats, own_bounds: Floats, block_bounds: Floats, block_size: int
) -> Floats:
    distances, to_blocks = np.empty(len(points)), np.empty(len(block_bounds))
    corners, weights = np.zeros((4, 3)), np.zeros(4)
    for index in range(len(points)):
        point, best = row(points, index), math.inf
        for block in range(len(to_blocks)):
            to_blocks[block] = _to_bounds(point, block_bounds, block)
        nearest = int(to_blocks.argmin())
        for turn in range(len(to_blocks)):
            block = (nearest + turn) % len(to_blocks)
            if to_blocks[block] >= best:
                continue
            for face in range(block * block_size, min((block + 1) * block_size, len(triangles))):
                if _to_bounds(point, own_bounds, face) >= best:
                    continue
                # Each call searches only what includes its newest corner.
                for corner in range(3):
                    for axis in range(3):
                        corners[corner, axis] = triangles[face, corner, axis] - point[axis]
                    best = min(best, length(nearest_in_simplex(corners, corner + 1, weights)))
        distances[index] = best
    return distances
