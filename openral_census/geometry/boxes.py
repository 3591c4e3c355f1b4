"""Oriented boxes against grid cells, by the 15 separating axes.

The gap on the best axis is a lower bound on the distance when the two are apart, and minus the
overlap depth otherwise. Boxes are given in the grid's frame.
"""

import math

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    Mask,
    Vector,
    compiled,
    cross,
    dot,
    length,
    rotate_back,
    row,
    scale,
    subtract,
    vector,
)
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose

_SHORTEST_AXIS = 1e-9
# Culling bounds are rounded differently from the gaps that they bound.
_BOUND_ROUNDING_M = 1e-9


def least_cell_gap(
    grid_from_box: Pose, half_extents: Floats, grid: Grid, window: tuple[Ints, Ints] | None = None
) -> tuple[float, int] | None:
    """The least gap [m] to an occupied cell and that cell's index; the lowest index wins a tie.

    `window` limits the search to an inclusive range of cell coordinates. None means that there
    was no occupied cell to measure against.
    """
    if not len(grid.occupied):
        return None
    first, last = window or (np.zeros(3, np.int64), np.array(grid.lattice.size, np.int64))
    resolution, blocks = grid.lattice.resolution_m, grid.blocks
    gap, index = _search_blocks(
        _separating_axes(grid_from_box.rotation, half_extents, resolution / 2),
        grid_from_box.translation,
        resolution,
        (blocks.indices, blocks.coordinates, blocks.starts, blocks.lowest, blocks.highest),
        first,
        last,
    )
    return (gap, index) if index >= 0 else None


def cells_within(grid_from_box: Pose, half_extents: Floats, grid: Grid, gap_m: float) -> Ints:
    """The indices of the occupied cells whose gap is at most `gap_m`."""
    resolution, blocks = grid.lattice.resolution_m, grid.blocks
    axes = _separating_axes(grid_from_box.rotation, half_extents, resolution / 2)
    near = _are_within(axes, grid_from_box.translation, resolution, blocks.coordinates, gap_m)
    return blocks.indices[near]


@compiled
def mark_overlapped_cells(
    centres: Floats,
    rotation: Floats,
    half_side_m: float,
    resolution_m: float,
    overlap_m: float,
    occupancy: Mask,
) -> None:
    """Set each cell that one of these equal cubes enters by more than `overlap_m`."""
    axes = _separating_axes(rotation, np.full(3, half_side_m), resolution_m / 2)
    first, end = np.empty(3, np.int64), np.empty(3, np.int64)
    for cube in range(len(centres)):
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
                        gap = _gap(axes, offset, (0.0, 0.0, 0.0), -overlap_m)
                        occupancy[z, y, x] = gap < -overlap_m


@compiled
def _separating_axes(rotation: Floats, half_extents: Floats, cell_half_m: float) -> Floats:
    """Rows of a unit axis and the summed reach of the box and a cell along it."""
    axes = np.empty((15, 4))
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
        box_reach = dot(_absolute(rotate_back(rotation, axis)), vector(half_extents))
        cell_reach = dot(_absolute(axis), (cell_half_m, cell_half_m, cell_half_m))
        axes[count, 0], axes[count, 1], axes[count, 2] = axis
        axes[count, 3] = box_reach + cell_reach
        count += 1
    return axes[:count]


@compiled
def _absolute(a: Vector) -> Vector:
    return abs(a[0]), abs(a[1]), abs(a[2])


@compiled
def _gap(axes: Floats, offset: Vector, spread: Vector, enough_m: float) -> float:
    """The least gap of any cell within `spread` of `offset`. Stops once past `enough_m`."""
    gap = -math.inf
    for index in range(len(axes)):
        axis = row(axes, index)
        gap = max(gap, abs(dot(axis, offset)) - axes[index, 3] - dot(_absolute(axis), spread))
        if gap > enough_m:
            break
    return gap


@compiled
def _cell_centre(coordinates: Ints, index: int, resolution_m: float) -> Vector:
    x, y, z = coordinates[index, 0], coordinates[index, 1], coordinates[index, 2]
    return scale((x + 0.5, y + 0.5, z + 0.5), resolution_m)


@compiled
def _search_blocks(
    axes: Floats,
    centre: Floats,
    resolution_m: float,
    blocks: tuple[Ints, Ints, Ints, Ints, Ints],
    first: Ints,
    last: Ints,
) -> tuple[float, int]:
    indices, coordinates, starts, lowest, highest = blocks
    bounds = np.empty(len(lowest))
    most_promising = 0
    for block in range(len(lowest)):
        low = _cell_centre(lowest, block, resolution_m)
        spread = scale(subtract(_cell_centre(highest, block, resolution_m), low), 0.5)
        offset = subtract(low, subtract(vector(centre), spread))
        bounds[block] = _gap(axes[:6], offset, spread, math.inf) - _BOUND_ROUNDING_M
        if bounds[block] < bounds[most_promising]:
            most_promising = block

    best_gap, best_index = math.inf, -1
    for turn in range(len(lowest)):
        block = (most_promising + turn) % len(lowest)
        if bounds[block] > best_gap:
            continue
        for cell in range(starts[block], starts[block + 1]):
            inside = True
            for axis in range(3):
                inside &= first[axis] <= coordinates[cell, axis] <= last[axis]
            if inside:
                offset = subtract(_cell_centre(coordinates, cell, resolution_m), vector(centre))
                gap = _gap(axes, offset, (0.0, 0.0, 0.0), best_gap)
                if gap < best_gap or (gap == best_gap and indices[cell] < best_index):
                    best_gap, best_index = gap, indices[cell]
    return best_gap, best_index


@compiled
def _are_within(
    axes: Floats, centre: Floats, resolution_m: float, coordinates: Ints, gap_m: float
) -> Mask:
    near = np.empty(len(coordinates), np.bool_)
    for cell in range(len(coordinates)):
        offset = subtract(_cell_centre(coordinates, cell, resolution_m), vector(centre))
        near[cell] = _gap(axes, offset, (0.0, 0.0, 0.0), gap_m) <= gap_m
    return near
