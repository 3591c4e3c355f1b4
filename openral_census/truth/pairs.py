"""Pairs of a robot shape and a world shape, nearest first, measured only when needed."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from openral_census.geometry.convex import Separation, bounding_ball
from openral_census.geometry.shapes import Shape, Shapes


@dataclass(frozen=True, eq=False)
class ShapePair:
    part_index: int
    world_index: int
    separation: Separation


def pairs_nearest_first(
    part: Sequence[Shape], world: Shapes, separate: Callable[[Shape, Shape], Separation]
) -> Iterator[ShapePair]:
    """Yield every pair in order of its lower bound. Stop early and the rest cost nothing."""
    bounds = np.array([world.gap_bounds_to_ball(*bounding_ball(shape)) for shape in part]).ravel()
    measured: list[tuple[float, int, ShapePair]] = []
    for flat in np.argsort(bounds, kind="stable").tolist():
        while measured and measured[0][0] < bounds[flat]:
            yield heapq.heappop(measured)[2]
        part_index, world_index = divmod(flat, len(world))
        pair = ShapePair(part_index, world_index, separate(part[part_index], world[world_index]))
        heapq.heappush(measured, (pair.separation.lower_m, flat, pair))
    while measured:
        yield heapq.heappop(measured)[2]
