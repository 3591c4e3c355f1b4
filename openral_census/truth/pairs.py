"""Pairs of a robot shape and a world shape, nearest first, measured only when needed."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import Floats
from openral_census.geometry.convex import Separation, tight_bounds
from openral_census.geometry.shapes import Kind, Shape, Shapes

_ROUNDING_M = 1e-9
_FEW = 32


@dataclass(frozen=True, eq=False)
class ShapePair:
    part_index: int
    world_index: int
    separation: Separation


def pairs_nearest_first(
    part: Sequence[Shape], world: Shapes, separate: Callable[[Shape, Shape], Separation]
) -> Iterator[ShapePair]:
    """Yield every pair in order of its lower bound. Stop early and the rest cost nothing."""
    bounds = np.array([_gap_bounds(shape, world) for shape in part]).ravel()
    measured: list[tuple[float, int, ShapePair]] = []
    for flat in _least_first(bounds):
        while measured and measured[0][0] < bounds[flat]:
            yield heapq.heappop(measured)[2]
        part_index, world_index = divmod(flat, len(world))
        pair = ShapePair(part_index, world_index, separate(part[part_index], world[world_index]))
        heapq.heappush(measured, (pair.separation.lower_m, flat, pair))
    while measured:
        yield heapq.heappop(measured)[2]


def _least_first(values: Floats) -> Iterator[int]:
    """Yield a stable argsort lazily. Usually only a few are wanted, so the rest sort later."""
    is_early = values <= (np.partition(values, _FEW)[_FEW] if len(values) > _FEW else math.inf)
    for among in (is_early, ~is_early):
        indices = np.flatnonzero(among)
        yield from indices[np.argsort(values[indices], kind="stable")].tolist()


def _gap_bounds(shape: Shape, world: Shapes) -> Floats:
    """Return a lower bound on the gap to each world shape, the better of a ball's and a box's.

    A ball is loose round a long link, and a box round a slanted shape.
    """
    lower, upper = tight_bounds(shape)
    by_ball = world.gap_bounds_to_ball((lower + upper) / 2, math.dist(lower, upper) / 2)
    # A field may reach beyond its mesh.
    if shape.kind == Kind.SDF:
        return by_ball
    by_box = world.gap_bounds_to_box(lower, upper) - _ROUNDING_M
    return np.maximum(by_ball, by_box, out=by_ball, where=world.kinds != int(Kind.SDF))
