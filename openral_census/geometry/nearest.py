"""The nearest pair between two sets of points that face each other along z."""

import math

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    Vector,
    compiled,
    compiled_uncounted,
    dot,
    row,
    subtract,
)

_POINTS_PER_BUCKET = 4
_ROUNDING_M = 1e-9


@compiled
def bounds_of(points: Floats) -> tuple[Floats, Floats]:
    lower, upper = points[0].copy(), points[0].copy()
    for index in range(len(points)):
        for axis in range(3):
            lower[axis] = min(lower[axis], points[index, axis])
            upper[axis] = max(upper[axis], points[index, axis])
    return lower, upper


@compiled
def nearest_pair(first: Floats, second: Floats, limit_m: float) -> tuple[float, int, int]:
    """Return the least distance under the limit and its row in each set, or rows of -1 if none.

    `first` is put in buckets across x and y. Most of a distance is along z, so each point of
    `second` needs to search only a bucket or two.
    """
    lower, upper = bounds_of(first)
    across = int(math.sqrt(len(first) / _POINTS_PER_BUCKET)) + 1
    widths = np.maximum(upper - lower, _ROUNDING_M) / across
    buckets = np.empty(len(first), np.int64)
    starts = np.zeros(across * across + 1, np.int64)
    for point in range(len(first)):
        x = _bucket(first[point, 0] - lower[0], widths[0], across)
        buckets[point] = x * across + _bucket(first[point, 1] - lower[1], widths[1], across)
        starts[buckets[point] + 1] += 1
    starts = np.cumsum(starts)
    members = np.empty_like(buckets)
    filled = starts.copy()
    for point, bucket in enumerate(buckets):
        members[filled[bucket]] = point
        filled[bucket] += 1
    box = ((lower[0], lower[1], lower[2]), (upper[0], upper[1], upper[2]))
    return _search(first, second, box, (widths[0], widths[1]), across, starts, members, limit_m)


@compiled
def _bucket(offset_m: float, width_m: float, across: int) -> int:
    return int(min(max(offset_m / width_m, 0.0), across - 1.0))


@compiled_uncounted
def _search(
    first: Floats,
    second: Floats,
    box: tuple[Vector, Vector],
    widths: tuple[float, float],
    across: int,
    starts: Ints,
    members: Ints,
    limit_m: float,
) -> tuple[float, int, int]:
    least, in_first, in_second = limit_m**2, -1, -1
    for index in range(len(second)):
        point = row(second, index)
        x, y, z = subtract(point, box[0])
        past = subtract(point, box[1])
        apart = (max(-x, past[0], 0.0), max(-y, past[1], 0.0), max(-z, past[2], 0.0))
        if dot(apart, apart) >= least:
            continue
        reach = math.sqrt(least - apart[2] ** 2) + _ROUNDING_M
        y0, y1 = _bucket(y - reach, widths[1], across), _bucket(y + reach, widths[1], across)
        x0, x1 = _bucket(x - reach, widths[0], across), _bucket(x + reach, widths[0], across)
        for column in range(x0, x1 + 1):
            for member in range(starts[column * across + y0], starts[column * across + y1 + 1]):
                offset = subtract(row(first, members[member]), point)
                if dot(offset, offset) < least:
                    least, in_first, in_second = dot(offset, offset), members[member], index
    return math.sqrt(least), in_first, in_second
