"""The point of a segment, triangle or tetrahedron that is nearest the origin."""

import math

from openral_census.geometry.arrays import (
    Floats,
    Vector,
    add,
    cross,
    dot,
    inlined,
    inner,
    length,
    row,
    scale,
    subtract,
)

_Weights = tuple[float, float, float, float]


@inlined
def nearest_in_simplex(corners: Floats, count: int, weights: Floats) -> Vector:
    """Return the nearest point of the first `count` corners' hull; fill its barycentric `weights`.

    GJK has just added the last corner, so only the faces that include it can be nearest.
    """
    newest = count - 1
    a = row(corners, newest)
    weights[0] = weights[1] = weights[2] = weights[3] = 0.0
    if count == 4:
        inside = _tetrahedron_weights(row(corners, 0), row(corners, 1), row(corners, 2), a)
        if min(inside) > 0.0:
            weights[0], weights[1], weights[2], weights[3] = inside
            return 0.0, 0.0, 0.0

    best, best_length = a, length(a)
    best_i, best_j, weight_i, weight_j = 0, 0, 0.0, 0.0
    for i in range(newest):
        for j in range(i, newest):
            if i == j:
                point, share_i, share_j = _project_on_line(a, row(corners, i))
            else:
                point, share_i, share_j = _project_on_plane(a, row(corners, i), row(corners, j))
            if _is_on_face(share_i, share_j) and length(point) < best_length:
                best, best_length = point, length(point)
                best_i, best_j, weight_i, weight_j = i, j, share_i, share_j
    weights[best_i] += weight_i
    weights[best_j] += weight_j
    weights[newest] = 1.0 - weight_i - weight_j
    return best


@inner
def distance_to_triangle(a: Vector, b: Vector, c: Vector) -> float:
    least = min(length(a), length(b), length(c))
    for point, first_share, second_share in (
        _project_on_line(b, a),
        _project_on_line(c, a),
        _project_on_line(c, b),
        _project_on_plane(c, a, b),
    ):
        if _is_on_face(first_share, second_share):
            least = min(least, length(point))
    return least


@inner
def _is_on_face(first_share: float, second_share: float) -> bool:
    """Return whether barycentric weights lie on the face. A degenerate face's NaN gives False."""
    return first_share >= 0.0 and second_share >= 0.0 and first_share + second_share <= 1.0


@inner
def _project_on_line(a: Vector, b: Vector) -> tuple[Vector, float, float]:
    edge = subtract(b, a)
    share = -dot(a, edge) / dot(edge, edge)
    point = add(a, scale(edge, share))
    # Project again to make the point perpendicular to a long edge; the lower bound is sensitive to
    # that.
    return subtract(point, scale(edge, dot(point, edge) / dot(edge, edge))), share, 0.0


@inner
def _project_on_plane(a: Vector, b: Vector, c: Vector) -> tuple[Vector, float, float]:
    to_b, to_c = subtract(b, a), subtract(c, a)
    normal = cross(to_b, to_c)
    area = dot(normal, normal)
    if area <= 1e-24 * dot(to_b, to_b) * dot(to_c, to_c):
        return a, math.nan, math.nan
    share_b = dot(cross(to_c, a), normal) / area
    share_c = dot(cross(a, to_b), normal) / area
    return scale(normal, dot(a, normal) / area), share_b, share_c


@inner
def _tetrahedron_weights(a: Vector, b: Vector, c: Vector, d: Vector) -> _Weights:
    """Return the origin's barycentric weights, or zeros if the tetrahedron is too flat."""
    to_b, to_c, to_d = subtract(b, a), subtract(c, a), subtract(d, a)
    volume = dot(to_b, cross(to_c, to_d))
    if abs(volume) <= 1e-14 * length(to_b) * length(to_c) * length(to_d):
        return 0.0, 0.0, 0.0, 0.0
    share_b = -dot(a, cross(to_c, to_d)) / volume
    share_c = -dot(a, cross(to_d, to_b)) / volume
    share_d = -dot(a, cross(to_b, to_c)) / volume
    return 1.0 - share_b - share_c - share_d, share_b, share_c, share_d
