"""Shapes against grid cells, by separating axes.

The gap on the best axis is a lower bound on the distance when the two are apart, and minus the
overlap on that axis otherwise. Shapes are given in the grid's frame.

A convex shape is held as the slabs that contain it, each widened by a cell's reach along its axis.
A row of `axes` is a unit axis, the slab's half-width, and its middle as measured from the shape's
centre. The grid's three axes come first and the shape's own three next.
"""

import math

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Mask,
    Vector,
    absolute,
    add,
    column,
    compiled,
    cross,
    dot,
    inner,
    length,
    rotate,
    rotate_back,
    row,
    scale,
    subtract,
    vector,
)

_SHORTEST_AXIS = 1e-9
_NO_SPREAD = (0.0, 0.0, 0.0)


@compiled
def mark_overlapped_cells(
    centres: Floats,
    rotation: Floats,
    half_side_m: float,
    resolution_m: float,
    overlaps_m: Floats,
    occupancy: Mask,
) -> None:
    """Set each cell that one of these equal cubes enters by more than its `overlaps_m`."""
    axes = box_axes(rotation, np.full(3, half_side_m), resolution_m / 2)
    first, end = np.empty(3, np.int64), np.empty(3, np.int64)
    for cube in range(len(centres)):
        overlap_m = overlaps_m[cube]
        for axis in range(3):
            # The first three axes are the grid's, so their reach bounds the cube's footprint.
            reach, cells = axes[axis, 3], occupancy.shape[2 - axis]
            first[axis] = max(0, math.ceil((centres[cube, axis] - reach) / resolution_m - 0.5))
            end[axis] = min(cells, math.floor((centres[cube, axis] + reach) / resolution_m + 0.5))
        for z in range(first[2], end[2]):
            for y in range(first[1], end[1]):
                for x in range(first[0], end[0]):
                    if not occupancy[z, y, x]:
                        cell = scale((x + 0.5, y + 0.5, z + 0.5), resolution_m)
                        offset = subtract(cell, row(centres, cube))
                        gap = slab_gap(axes, offset, _NO_SPREAD, -overlap_m)
                        occupancy[z, y, x] = gap < -overlap_m


@compiled
def box_axes(rotation: Floats, half_extents: Floats, cell_half_m: float) -> Floats:
    axes = np.empty((15, 5))
    return axes[: fill_box_axes(rotation, vector(half_extents), cell_half_m, axes)]


@inner
def fill_box_axes(rotation: Floats, half_extents: Vector, cell_half_m: float, axes: Floats) -> int:
    """Fill in a box's 15 `axes` and return their count. Parallel edges give no axis."""
    count = 0
    for candidate in range(15):
        i, j = candidate % 3, candidate // 3 - 2
        axis = (1.0 * (i == 0), 1.0 * (i == 1), 1.0 * (i == 2))
        if j == -1:
            axis = (rotation[0, i], rotation[1, i], rotation[2, i])
        elif j >= 0:
            axis = cross((rotation[0, j], rotation[1, j], rotation[2, j]), axis)
        if length(axis) < _SHORTEST_AXIS:
            continue
        axis = scale(axis, 1.0 / length(axis))
        box_reach = dot(absolute(rotate_back(rotation, axis)), half_extents)
        cell_reach = dot(absolute(axis), (cell_half_m, cell_half_m, cell_half_m))
        axes[count, 0], axes[count, 1], axes[count, 2] = axis
        axes[count, 3], axes[count, 4] = box_reach + cell_reach, 0.0
        count += 1
    return count


@inner
def fill_polytope_axes(
    rotation: Floats,
    normals: Floats,
    lower: Floats,
    upper: Floats,
    cell_half_m: float,
    axes: Floats,
) -> None:
    """Fill in a polytope's slabs. The first three `normals` must be x, y and z."""
    halves = scale(subtract(vector(upper), vector(lower)), 0.5)
    middles = scale(add(vector(upper), vector(lower)), 0.5)
    for index in range(len(axes)):
        if index < 3:
            axis = (1.0 * (index == 0), 1.0 * (index == 1), 1.0 * (index == 2))
            along = row(rotation, index)
            half, middle = dot(absolute(along), halves), dot(along, middles)
        else:
            axis = rotate(rotation, row(normals, index - 3))
            low = lower[index - 3]
            high = upper[index - 3]
            half, middle = (high - low) / 2, (high + low) / 2
        axes[index, 0], axes[index, 1], axes[index, 2] = axis
        axes[index, 3] = half + dot(absolute(axis), (cell_half_m, cell_half_m, cell_half_m))
        axes[index, 4] = middle


@inner
def slab_gap(axes: Floats, offset: Vector, spread: Vector, enough_m: float) -> float:
    """Bound the gap of any cell within `spread` of `offset`, stopping early past `enough_m`."""
    gap = -math.inf
    for index in range(len(axes)):
        axis = row(axes, index)
        from_middle = abs(dot(axis, offset) - axes[index, 4])
        gap = max(gap, from_middle - axes[index, 3] - dot(absolute(axis), spread))
        if gap > enough_m:
            break
    return gap


@inner
def box_to_box(
    first: Floats,
    first_half: Vector,
    second: Floats,
    second_half: Vector,
    offset: Vector,
    enough_m: float,
) -> float:
    """Return the gap between two boxes, given their rotations and their centres' offset.

    The search over axes stops once the gap is over `enough_m`.
    """
    gap = -math.inf
    for candidate in range(15):
        if candidate < 6:
            axis = column(first if candidate < 3 else second, candidate % 3)
        else:
            axis = cross(column(first, candidate // 3 - 2), column(second, candidate % 3))
        if length(axis) >= _SHORTEST_AXIS:
            axis = scale(axis, 1.0 / length(axis))
            reach = _reach(first, first_half, axis) + _reach(second, second_half, axis)
            gap = max(gap, abs(dot(offset, axis)) - reach)
            if gap > enough_m:
                break
    return gap


@inner
def _reach(rotation: Floats, half: Vector, axis: Vector) -> float:
    return dot(absolute(rotate_back(rotation, axis)), half)
