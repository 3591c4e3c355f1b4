"""A link against the cells that points would occupy, without building a grid."""

import math

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    Vector,
    add,
    compiled,
    rotate,
    rotate_back,
    row,
    scale,
    subtract,
    vector,
)
from openral_census.geometry.slabs import slab_gap

_BUCKETS = 48
_EXACTLY = (0.0, 0.0, 0.0)

# Points sorted into the cubes of a lattice, each cube's first row, the lattice's lower corner, and
# a cube's side.
Buckets = tuple[Floats, Ints, Floats, float]


def bucket_points(points: Floats, lower: Floats, upper: Floats) -> Buckets:
    """Sort points into buckets, dropping any outside the cube that holds `lower` and `upper`."""
    side_m = float((upper - lower).max()) / _BUCKETS
    return (*_sort(np.ascontiguousarray(points), lower, side_m), lower, side_m)


@compiled
def _sort(points: Floats, lower: Floats, side_m: float) -> tuple[Floats, Ints]:
    counts = np.zeros(_BUCKETS**3 + 2, np.int64)
    for point in range(len(points)):
        counts[_cube_of(row(points, point), vector(lower), side_m) + 1] += 1
    starts = np.cumsum(counts)
    free = starts.copy()
    ordered = np.empty_like(points)
    for point in range(len(points)):
        at = row(points, point)
        cube = _cube_of(at, vector(lower), side_m)
        ordered[free[cube], 0], ordered[free[cube], 1], ordered[free[cube], 2] = at
        free[cube] += 1
    return ordered[: starts[-2]], starts[:-1]


@compiled
def _cube_of(point: Vector, lower: Vector, side_m: float) -> int:
    """Return the index of a point's cube, or one past the last if it is outside them all."""
    x, y, z = scale(subtract(point, lower), 1 / side_m)
    if min(x, y, z) < 0 or max(x, y, z) >= _BUCKETS:
        return _BUCKETS**3
    return (int(x) * _BUCKETS + int(y)) * _BUCKETS + int(z)


@compiled
def least_point_gap(
    link: tuple[Floats, Floats],
    grid_from_points: tuple[Floats, Floats],
    buckets: Buckets,
    footprint: Floats,
    cell_m: float,
    floor_m: float,
    cap_m: float,
) -> float:
    """Return the least gap, up to `cap_m`, from a link's slabs to any cell a point may occupy.

    Such a cell's centre is within the slabs `footprint` of the point. It is on the grid's lattice,
    or anywhere if `cell_m` is 0. The search ends at the first gap under `floor_m`.
    """
    (axes, centre), (rotation, translation) = link, grid_from_points
    points, starts, lower, side_m = buckets
    shift = subtract(vector(translation), vector(centre))
    spread = _half_widths(footprint)
    turn = np.abs(rotation)
    cube_spread = add(spread, rotate(turn, scale((1.0, 1.0, 1.0), side_m / 2)))
    middle = subtract((axes[0, 4], axes[1, 4], axes[2, 4]), shift)
    middle = subtract(rotate_back(rotation, middle), vector(lower))
    reach = rotate_back(turn, add(add(_half_widths(axes), spread), (cap_m, cap_m, cap_m)))
    first, last = scale(subtract(middle, reach), 1 / side_m), scale(add(middle, reach), 1 / side_m)

    least = cap_m
    for x in range(max(0, int(first[0])), min(_BUCKETS, int(last[0]) + 1)):
        for y in range(max(0, int(first[1])), min(_BUCKETS, int(last[1]) + 1)):
            for z in range(max(0, int(first[2])), min(_BUCKETS, int(last[2]) + 1)):
                cube = (x * _BUCKETS + y) * _BUCKETS + z
                if starts[cube] == starts[cube + 1]:
                    continue
                at = add(vector(lower), scale((x + 0.5, y + 0.5, z + 0.5), side_m))
                if slab_gap(axes, add(rotate(rotation, at), shift), cube_spread, least) >= least:
                    continue
                for point in range(starts[cube], starts[cube + 1]):
                    offset = add(rotate(rotation, row(points, point)), shift)
                    gap = slab_gap(axes, offset, spread, least)
                    if gap < least and cell_m:
                        gap = _on_lattice(axes, vector(centre), offset, footprint, cell_m, least)
                    least = min(least, gap)
                    if least < floor_m:
                        return least
    return least


@compiled
def _half_widths(axes: Floats) -> Vector:
    return axes[0, 3], axes[1, 3], axes[2, 3]


@compiled
def _on_lattice(
    axes: Floats, centre: Vector, offset: Vector, footprint: Floats, cell_m: float, least: float
) -> float:
    point = add(centre, offset)
    spread = _half_widths(footprint)
    first, last = scale(subtract(point, spread), 1 / cell_m), scale(add(point, spread), 1 / cell_m)
    for x in range(math.ceil(first[0] - 0.5), math.floor(last[0] + 0.5)):
        for y in range(math.ceil(first[1] - 0.5), math.floor(last[1] + 0.5)):
            for z in range(math.ceil(first[2] - 0.5), math.floor(last[2] + 0.5)):
                cell = scale((x + 0.5, y + 0.5, z + 0.5), cell_m)
                gap = slab_gap(axes, subtract(cell, centre), _EXACTLY, least)
                if gap < least and slab_gap(footprint, subtract(cell, point), _EXACTLY, 0.0) <= 0:
                    least = gap
    return least
