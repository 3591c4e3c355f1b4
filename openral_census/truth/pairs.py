"""Pairs of a robot shape and a world shape, nearest first, measured only when needed."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    Vector,
    add,
    compiled_uncounted,
    length,
    row,
    scale,
    subtract,
)
from openral_census.geometry.convex import Separation, region_of
from openral_census.geometry.shapes import Kind, Shape, Shapes, gap_between_bounds, gap_to_point

_ROUNDING_M = 1e-9


@dataclass(frozen=True, eq=False)
class ShapePair:
    part_index: int
    world_index: int
    separation: Separation


def gap_bounds(part: Sequence[Shape], world: Shapes) -> Floats:
    """Return a lower bound on each pair's gap, as [part, world]. It holds for their hulls too."""
    bounds = np.empty((len(part), len(world)))
    placed = (world.kinds, world.rotations, world.positions, world.half_extents, *world.own_bounds)
    for shape, own in zip(part, bounds, strict=True):
        lower, upper = region_of(shape)
        _fill_bounds(lower, upper, shape.kind == Kind.SDF, *placed, own)
    return bounds


def pairs_nearest_first(
    part: Sequence[Shape],
    world: Shapes,
    separate: Callable[[Shape, Shape], Separation],
    bounds: Floats | None = None,
) -> Iterator[ShapePair]:
    """Yield every pair in order of its lower bound. Stop early and the rest cost nothing.

    `bounds` are the pairs' `gap_bounds`, if the caller has them.
    """
    waiting = (gap_bounds(part, world) if bounds is None else bounds).flatten()
    measured: list[tuple[float, int, ShapePair]] = []
    for _ in range(len(waiting)):
        flat = int(waiting.argmin())
        while measured and measured[0][0] < waiting[flat]:
            yield heapq.heappop(measured)[2]
        waiting[flat] = math.inf
        part_index, world_index = divmod(flat, len(world))
        pair = ShapePair(part_index, world_index, separate(part[part_index], world[world_index]))
        heapq.heappush(measured, (pair.separation.lower_m, flat, pair))
    while measured:
        yield heapq.heappop(measured)[2]


@compiled_uncounted
def _fill_bounds(
    lower: Vector,
    upper: Vector,
    is_field: bool,
    kinds: Ints,
    rotations: Floats,
    positions: Floats,
    half_extents: Floats,
    lowers: Floats,
    uppers: Floats,
    bounds: Floats,
) -> None:
    """Bound one shape's gaps by the better of a ball and a box round it.

    A ball is loose round a long link, and a box round a slanted shape.
    """
    centre, radius_m = scale(add(lower, upper), 0.5), length(subtract(upper, lower)) / 2
    for index in range(len(bounds)):
        offset = subtract(centre, row(positions, index))
        bound_m = gap_to_point(rotations[index], row(half_extents, index), offset) - radius_m
        # A field may reach beyond its mesh.
        if not (is_field or kinds[index] == Kind.SDF.value):
            by_box = gap_between_bounds(lower, upper, row(lowers, index), row(uppers, index))
            bound_m = max(bound_m, by_box)
        bounds[index] = max(bound_m - _ROUNDING_M, 0.0)
