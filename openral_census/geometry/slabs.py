"""Shapes against grid cells, by separating axes.

The gap on the best axis is a lower bound on the distance when the two are apart, and minus the
overlap on that axis otherwise. Shapes are given in the grid's frame.
"""

import math
from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    Mask,
    Vector,
    absolute,
    add,
    as_vector,
    compiled,
    compiled_uncounted,
    cross,
    dot,
    length,
    rotate,
    rotate_back,
    row,
    scale,
    subtract,
    vector,
)
from openral_census.geometry.blocks import (
    EVERY_CELL,
    CellBlocks,
    Coordinates,
    Window,
    cell_at,
    corners_at,
    meets_window,
)
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose

_SHORTEST_AXIS = 1e-9
# Culling bounds are rounded differently from the gaps that they bound.
_BOUND_ROUNDING_M = 1e-9
_NO_SPREAD = (0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Slabs:
    """A convex shape as the slabs that hold it, each widened by a cell's reach along its axis."""

    centre: Floats
    axes: Floats
    """Rows of a unit axis, the slab's half-width, and its middle as measured from `centre`.

    The grid's three axes come first and the shape's own three next.
    """


def box_slabs(grid_from_box: Pose, half_extents: Floats, resolution_m: float) -> Slabs:
    """Return a box's slabs on its 15 separating axes."""
    axes = box_axes(grid_from_box.rotation, half_extents, resolution_m / 2)
    return Slabs(grid_from_box.translation, axes)


def polytope_slabs(
    grid_from_shape: Pose, normals: Floats, lower: Floats, upper: Floats, resolution_m: float
) -> Slabs:
    """Return a polytope's slabs, and those of its bounding box on the grid's axes.

    The first three `normals` must be x, y and z.
    """
    axes = polytope_axes(grid_from_shape.rotation, normals, lower, upper, resolution_m / 2)
    return Slabs(grid_from_shape.translation, axes)


def least_cell_gap(
    slabs: Slabs, grid: Grid, window: Window | None = None, above_m: float = -math.inf
) -> tuple[float, int] | None:
    """Return the least gap [m] over `above_m` and its cell, or None. The lowest index wins ties."""
    gap, index = search_blocks(*_arguments(slabs, grid, window), above_m)
    return (gap, index) if index >= 0 else None


def cells_within(slabs: Slabs, grid: Grid, gap_m: float, window: Window | None = None) -> Ints:
    """Return the ascending indices of the occupied cells whose gap is at most `gap_m`."""
    return np.sort(_collect(*_arguments(slabs, grid, window), gap_m))


def gaps_to_cells(slabs: Slabs, grid: Grid, indices: Ints) -> Floats:
    coordinates = grid.lattice.coordinates(indices)
    return _gaps(slabs.axes, as_vector(slabs.centre), grid.lattice.resolution_m, coordinates)


def _arguments(
    slabs: Slabs, grid: Grid, window: Window | None
) -> tuple[Floats, Vector, float, CellBlocks, Window]:
    centre = as_vector(slabs.centre)
    return slabs.axes, centre, grid.lattice.resolution_m, grid.blocks, window or EVERY_CELL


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


@compiled_uncounted
def fill_box_axes(rotation: Floats, half_extents: Vector, cell_half_m: float, axes: Floats) -> int:
    """Fill `axes` as `Slabs.axes` and return their count. Parallel edges give no axis."""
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


@compiled
def polytope_axes(
    rotation: Floats, normals: Floats, lower: Floats, upper: Floats, cell_half_m: float
) -> Floats:
    axes = np.empty((3 + len(normals), 5))
    fill_polytope_axes(rotation, normals, lower, upper, cell_half_m, axes)
    return axes


@compiled_uncounted
def fill_polytope_axes(
    rotation: Floats,
    normals: Floats,
    lower: Floats,
    upper: Floats,
    cell_half_m: float,
    axes: Floats,
) -> None:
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


@compiled_uncounted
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


@compiled_uncounted
def _gap_within(
    axes: Floats,
    centre: Vector,
    cell_m: float,
    low: Coordinates,
    high: Coordinates,
    enough_m: float,
) -> float:
    """Return a lower bound on the gaps of the cells from `low` to `high`."""
    spread = scale(subtract(high, low), cell_m / 2)
    offset = subtract(scale(add(add(low, high), (1.0, 1.0, 1.0)), cell_m / 2), centre)
    return slab_gap(axes, offset, spread, enough_m + _BOUND_ROUNDING_M) - _BOUND_ROUNDING_M


@compiled_uncounted
def _cell_gap(
    axes: Floats, centre: Vector, cell_m: float, cell: Coordinates, enough_m: float
) -> float:
    offset = subtract(scale(add(cell, (0.5, 0.5, 0.5)), cell_m), centre)
    return slab_gap(axes, offset, _NO_SPREAD, enough_m)


@compiled_uncounted
def _most_promising(
    axes: Floats, centre: Vector, cell_m: float, rows: Ints, start: int, end: int, window: Window
) -> int:
    best, least = start, math.inf
    for index in range(start, end):
        low, high = corners_at(rows, index)
        if meets_window(low, high, window):
            bound = _gap_within(axes, centre, cell_m, low, high, least)
            if bound < least:
                best, least = index, bound
    return best


@compiled_uncounted
def search_blocks(
    axes: Floats, centre: Vector, cell_m: float, nest: CellBlocks, window: Window, above_m: float
) -> tuple[float, int]:
    """Return the least gap over `above_m` in the window and its cell's index, or -1 if none."""
    cells, blocks, groups = nest
    best_gap, best_index = math.inf, -1
    # Starting at the likeliest block makes the best gap small at once, which culls the rest.
    first_group = _most_promising(axes, centre, cell_m, groups, 0, len(groups), window)
    for turn in range(len(groups)):
        group = first_group if turn == 0 else turn - (turn <= first_group)
        low, high = corners_at(groups, group)
        if not meets_window(low, high, window):
            continue
        if _gap_within(axes, centre, cell_m, low, high, best_gap) >= best_gap:
            continue
        start, end = groups[group, 6], groups[group, 7]
        first = start
        if turn == 0:
            first = _most_promising(axes, centre, cell_m, blocks, start, end, window)
        for step in range(start, end):
            block = first if step == start else step - (step <= first)
            low, high = corners_at(blocks, block)
            if not meets_window(low, high, window):
                continue
            if _gap_within(axes, centre, cell_m, low, high, best_gap) >= best_gap:
                continue
            for member in range(blocks[block, 6], blocks[block, 7]):
                cell = cell_at(cells, member)
                index = cells[member, 3]
                gap = _cell_gap(axes, centre, cell_m, cell, best_gap)
                wins = gap < best_gap or (gap == best_gap and index < best_index)
                if wins and gap > above_m and meets_window(cell, cell, window):
                    best_gap, best_index = gap, index
    return best_gap, best_index


@compiled
def _collect(
    axes: Floats, centre: Vector, cell_m: float, nest: CellBlocks, window: Window, gap_m: float
) -> Ints:
    cells, blocks, groups = nest
    found = np.empty(len(cells), np.int64)
    count = 0
    for group in range(len(groups)):
        low, high = corners_at(groups, group)
        if _gap_within(axes, centre, cell_m, low, high, gap_m) > gap_m:
            continue
        for member in range(blocks[groups[group, 6], 6], blocks[groups[group, 7] - 1, 7]):
            cell = cell_at(cells, member)
            if (
                meets_window(cell, cell, window)
                and _cell_gap(axes, centre, cell_m, cell, gap_m) <= gap_m
            ):
                found[count] = cells[member, 3]
                count += 1
    return found[:count]


@compiled
def _gaps(axes: Floats, centre: Vector, cell_m: float, coordinates: Ints) -> Floats:
    gaps = np.empty(len(coordinates))
    for cell in range(len(coordinates)):
        gaps[cell] = _cell_gap(axes, centre, cell_m, cell_at(coordinates, cell), math.inf)
    return gaps
