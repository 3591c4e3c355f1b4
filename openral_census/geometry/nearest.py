"""The nearest points between two sets."""

import math

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    Vector,
    compiled,
    compiled_uncounted,
    dot,
    highest,
    inlined,
    inner,
    lowest,
    row,
    sort_into_buckets,
    subtract,
)

_POINTS_PER_BUCKET = 4
_ROUNDING_M = 1e-9


@compiled_uncounted
def bounds_of(points: Floats) -> tuple[Vector, Vector]:
    lower = upper = row(points, 0)
    for index in range(len(points)):
        lower, upper = lowest(lower, row(points, index)), highest(upper, row(points, index))
    return lower, upper


@compiled
def nearest_pair(first: Floats, second: Floats, limit_m: float) -> tuple[float, int, int]:
    """Return the least distance under the limit and its row in each set, or rows of -1 if none.

    `first` is put in buckets across x and y. For sets that face each other along z, each point of
    `second` then needs to search only a bucket or two.
    """
    lower, upper = bounds_of(first)
    across = int(math.sqrt(len(first) / _POINTS_PER_BUCKET)) + 1
    per_m = (
        across / max(upper[0] - lower[0], _ROUNDING_M),
        across / max(upper[1] - lower[1], _ROUNDING_M),
    )
    buckets = np.empty(len(first), np.int64)
    for point in range(len(first)):
        x = _bucket(first[point, 0] - lower[0], per_m[0], across)
        buckets[point] = x * across + _bucket(first[point, 1] - lower[1], per_m[1], across)
    members, starts = sort_into_buckets(buckets, across * across)
    return _search(first, second, (lower, upper), per_m, across, starts, members, limit_m)


@inlined
def _bucket(offset_m: float, per_m: float, across: int) -> int:
    return int(min(max(offset_m * per_m, 0.0), across - 1.0))


@inner
def _search(
    first: Floats,
    second: Floats,
    box: tuple[Vector, Vector],
    per_m: tuple[float, float],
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
        y0, y1 = _bucket(y - reach, per_m[1], across), _bucket(y + reach, per_m[1], across)
        x0, x1 = _bucket(x - reach, per_m[0], across), _bucket(x + reach, per_m[0], across)
        for column in range(x0, x1 + 1):
            for member in range(starts[column * across + y0], starts[column * across + y1 + 1]):
                offset = subtract(row(first, members[member]), point)
                if dot(offset, offset) < least:
                    least, in_first, in_second = dot(offset, offset), members[member], index
    return math.sqrt(least), in_first, in_second


@compiled_uncounted
def furthest_from(few: Floats, others: Floats) -> float:
    """Return the greatest distance from one of a few points to the nearest of the others."""
    greatest = 0.0
    for index in range(len(few)):
        point, least = row(few, index), math.inf
        for other in range(len(others)):
            offset = subtract(row(others, other), point)
            least = min(least, dot(offset, offset))
        greatest = max(greatest, least)
    return math.sqrt(greatest)
