"""Flat pieces of surface as rows of samples.

A patch is two edges (a, b) and (c, d), and its rows sweep from the first to the second. A patch
with three corners is a triangle: its second edge is its last corner.
"""

import math

from openral_census.geometry.arrays import (
    Floats,
    Vector,
    add,
    dot,
    inlined,
    inner,
    length,
    row,
    scale,
    subtract,
    vector,
)
from openral_census.geometry.shapes import CORNER_SIGNS

_BOX_PATCHES = CORNER_SIGNS[
    [[0, 1, 2, 3], [4, 5, 6, 7], [0, 1, 4, 5], [2, 3, 6, 7], [0, 2, 4, 6], [1, 3, 5, 7]]
]
ROUNDING = 1e-9

Corners = tuple[Vector, Vector, Vector, Vector]
# The rows of a rotation, and a translation.
Placement = tuple[Vector, Vector, Vector, Vector]
Region = tuple[Vector, Vector]


@inlined
def steps_over(span_m: float, spacing_m: float) -> int:
    return max(0, math.ceil(span_m / spacing_m - ROUNDING))


@inlined
def is_inside(point: Vector, region: Region) -> bool:
    lower, upper = region
    above = point[0] >= lower[0] and point[1] >= lower[1] and point[2] >= lower[2]
    return above and point[0] <= upper[0] and point[1] <= upper[1] and point[2] <= upper[2]


@inlined
def placement_of(rotation: Floats, translation: Floats) -> Placement:
    return row(rotation, 0), row(rotation, 1), row(rotation, 2), vector(translation)


@inlined
def corners_of(patch: Floats) -> Corners:
    return row(patch, 0), row(patch, 1), row(patch, 2), row(patch, len(patch) - 1)


@inner
def box_patches(size: Floats, patches: Floats) -> None:
    """Fill `patches`, of the shape (6, 4, 3), with a box's faces."""
    for face in range(6):
        for corner in range(4):
            for axis in range(3):
                patches[face, corner, axis] = _BOX_PATCHES[face, corner, axis] * size[axis]


@inlined
def _turn(placement: Placement, a: Vector) -> Vector:
    return dot(placement[0], a), dot(placement[1], a), dot(placement[2], a)


@inlined
def count_rows(corners: Corners, spacing_m: float, placement: Placement, region: Region) -> int:
    """Return the number of sample rows in a patch, or 0 if it misses the region."""
    a, b, c, d = corners
    for axis in range(3):
        own = placement[axis]
        along = (dot(own, a), dot(own, b), dot(own, c), dot(own, d))
        if min(along) + placement[3][axis] > region[1][axis] + ROUNDING:
            return 0
        if max(along) + placement[3][axis] < region[0][axis] - ROUNDING:
            return 0
    return steps_over(max(length(subtract(c, a)), length(subtract(d, b))), spacing_m) + 1


@inlined
def whole_row(
    corners: Corners, number: int, rows: int, spacing_m: float, placement: Placement
) -> tuple[Vector, Vector, int]:
    """Return a row's first point, its step, and the index of its last sample."""
    a, b, c, d = corners
    share = number / max(rows - 1, 1)
    left = add(a, scale(subtract(c, a), share))
    across = subtract(add(b, scale(subtract(d, b), share)), left)
    steps = steps_over(length(across), spacing_m)
    start = add(_turn(placement, left), placement[3])
    return start, scale(_turn(placement, across), 1.0 / max(steps, 1)), steps


@inlined
def sample_row(
    corners: Corners, number: int, rows: int, spacing_m: float, placement: Placement, region: Region
) -> tuple[Vector, Vector, int, int]:
    """Return a row's first point and step, and the range of its samples inside the region."""
    start, step, steps = whole_row(corners, number, rows, spacing_m, placement)
    first, end = _steps_near_region(start, step, steps, region)
    while first < end and not is_inside(sample_at(start, step, first), region):
        first += 1
    while first < end and not is_inside(sample_at(start, step, end - 1), region):
        end -= 1
    return start, step, first, end


@inlined
def sample_at(start: Vector, step: Vector, index: int) -> Vector:
    return add(start, scale(step, float(index)))


@inlined
def _steps_near_region(start: Vector, step: Vector, steps: int, region: Region) -> tuple[int, int]:
    first, last = 0.0, float(steps)
    for axis in range(3):
        below = region[0][axis] - ROUNDING - start[axis]
        above = region[1][axis] + ROUNDING - start[axis]
        if step[axis] != 0.0:
            first = max(first, min(below / step[axis], above / step[axis]))
            last = min(last, max(below / step[axis], above / step[axis]))
        elif below > 0.0 or above < 0.0:
            return 0, 0
    return (math.ceil(first), math.floor(last) + 1) if first <= last else (0, 0)
