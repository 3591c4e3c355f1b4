"""How deep two convex shapes overlap: the shortest move that parts them (EPA, on Qhull)."""

import math

import numpy as np

from openral_census.geometry.arrays import Floats
from openral_census.geometry.convex import furthest_point
from openral_census.geometry.shapes import CORNER_SIGNS, Kind, Shape

_SETTLED_M = 1e-7
_MAX_ROUNDS = 60


def penetration_m(first: Shape, second: Shape) -> float:
    """Return the penetration depth of two overlapping shapes. Only `second` may be a plane.

    The result is the length of a move that does separate them, so it is never under the true depth.
    """
    if second.kind == Kind.PLANE:
        plane = second.frame_from_shape
        up = np.ascontiguousarray(plane.rotation[:, 2])
        return max(0.0, float(up @ (plane.translation - furthest_point(first, -up))))
    # Imported late: it would add a tenth to the time of a `check`, which seldom needs it.
    from scipy.spatial import ConvexHull

    def difference(direction: Floats) -> Floats:
        return furthest_point(first, direction) - furthest_point(second, -direction)

    directions = [*np.eye(3), *-np.eye(3), *CORNER_SIGNS / math.sqrt(3)]
    points = [difference(direction) for direction in directions]
    depth_m = min(
        float(point @ direction) for point, direction in zip(points, directions, strict=True)
    )
    for _ in range(_MAX_ROUNDS):
        planes = ConvexHull(points, qhull_options="QJ").equations
        nearest = planes[planes[:, 3].argmax()]
        points.append(difference(nearest[:3]))
        depth_m = min(depth_m, float(points[-1] @ nearest[:3]))
        if depth_m + nearest[3] <= _SETTLED_M:
            break
    return max(depth_m, 0.0)
