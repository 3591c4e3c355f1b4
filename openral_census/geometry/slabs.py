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

# An inclusive range of cell coordinates.
Window = tuple[Ints, Ints]

_SHORTEST_AXIS = 1e-9
# Culling bounds are rounded differently from the gaps that they bound.
_BOUND_ROUNDING_M = 1e-9
_NO_SPREAD = (0.0, 0.0, 0.0)
_EVERY_CELL = (np.zeros(3, np.int64), np.full(3, np.iinfo(np.int64).max))
_Blocks = tuple[Ints, Ints, Ints, Ints, Ints]


@dataclass(frozen=True, eq=False)
class Slabs:
    """A convex shape as the slabs that hold it, each widened by a cell's reach along its axis."""

    centre: Floats
    axes: Floats
    """Rows of a unit axis, the slab's half-width, and its middle as measured from `centre`.

    The grid's three axes come first and the shape's own three next.
    """


def box_slabs(grid_from_box: Pose, half_extents: Floats, resolution_m: float) -> Slabs:
    """A box on its 15 separating axes."""
    axes = _box_axes(grid_from_box.rotation, half_extents, resolution_m / 2)
    return Slabs(grid_from_box.translation, axes)


def polytope_slabs(
    grid_from_shape: Pose, normals: Floats, lower: Floats, upper: Floats, resolution_m: float
) -> Slabs:
    """A shape's own slabs, the first three being x, y and z, and that box on the grid's axes."""
    rotation, half, middle = grid_from_shape.rotation, (upper - lower) / 2, (upper + lower) / 2
    axes = np.empty((3 + len(normals), 5))
    axes[:3, :3], axes[3:, :3] = np.eye(3), normals @ rotation.T
    axes[:3, 3], axes[3:, 3] = np.abs(rotation) @ half[:3], half
    axes[:3, 4], axes[3:, 4] = rotation @ middle[:3], middle
    axes[:, 3] += np.abs(axes[:, :3]).sum(axis=1) * resolution_m / 2
    return Slabs(grid_from_shape.translation, axes)


def least_cell_gap(
    slabs: Slabs, grid: Grid, window: Window | None = None, above_m: float = -math.inf
) -> tuple[float, int] | None:
    """The least gap [m] over `above_m`, and its cell's index; the lowest index wins a tie."""
    gap, index = _search(*_arguments(slabs, grid, window), above_m)
    return (gap, index) if index >= 0 else None


def cells_within(slabs: Slabs, grid: Grid, gap_m: float, window: Window | None = None) -> Ints:
    """The ascending indices of the occupied cells whose gap is at most `gap_m`."""
    return np.sort(_collect(*_arguments(slabs, grid, window), gap_m))


def gaps_to_cells(slabs: Slabs, grid: Grid, indices: Ints) -> Floats:
    coordinates = grid.lattice.coordinates(indices)
    return _gaps(slabs.axes, slabs.centre, grid.lattice.resolution_m, coordinates)


def _arguments(
    slabs: Slabs, grid: Grid, window: Window | None
) -> tuple[Floats, Floats, float, _Blocks, Window]:
    blocks = grid.blocks
    arrays = (blocks.indices, blocks.coordinates, blocks.starts, blocks.lowest, blocks.highest)
    return slabs.axes, slabs.centre, grid.lattice.resolution_m, arrays, window or _EVERY_CELL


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
    axes = _box_axes(rotation, np.full(3, half_side_m), resolution_m / 2)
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
                        gap = _gap(axes, offset, _NO_SPREAD, -overlap_m)
                        occupancy[z, y, x] = gap < -overlap_m


@compiled
def _box_axes(rotation: Floats, half_extents: Floats, cell_half_m: float) -> Floats:
    axes = np.zeros((15, 5))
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
        from_middle = abs(dot(axis, offset) - axes[index, 4])
        gap = max(gap, from_middle - axes[index, 3] - dot(_absolute(axis), spread))
        if gap > enough_m:
            break
    return gap


@compiled
def _cell_centre(coordinates: Ints, index: int, resolution_m: float) -> Vector:
    x, y, z = coordinates[index, 0], coordinates[index, 1], coordinates[index, 2]
    return scale((x + 0.5, y + 0.5, z + 0.5), resolution_m)


@compiled
def _meets_window(lowest: Ints, highest: Ints, index: int, window: Window) -> bool:
    for axis in range(3):
        if highest[index, axis] < window[0][axis] or lowest[index, axis] > window[1][axis]:
            return False
    return True


@compiled
def _block_bounds(
    axes: Floats, centre: Floats, resolution_m: float, blocks: _Blocks, window: Window
) -> Floats:
    """A lower bound on the gaps in each block; infinity outside the window."""
    lowest, highest = blocks[3], blocks[4]
    bounds = np.empty(len(lowest))
    first_axes = axes[:6]
    for block in range(len(lowest)):
        bounds[block] = math.inf
        if _meets_window(lowest, highest, block, window):
            low = _cell_centre(lowest, block, resolution_m)
            spread = scale(subtract(_cell_centre(highest, block, resolution_m), low), 0.5)
            offset = subtract(low, subtract(vector(centre), spread))
            bounds[block] = _gap(first_axes, offset, spread, math.inf) - _BOUND_ROUNDING_M
    return bounds


@compiled
def _search(
    axes: Floats,
    centre: Floats,
    resolution_m: float,
    blocks: _Blocks,
    window: Window,
    above_m: float,
) -> tuple[float, int]:
    indices, coordinates, starts = blocks[0], blocks[1], blocks[2]
    bounds = _block_bounds(axes, centre, resolution_m, blocks, window)
    most_promising = 0
    for block in range(len(bounds)):
        if bounds[block] < bounds[most_promising]:
            most_promising = block

    best_gap, best_index = math.inf, -1
    for turn in range(len(bounds)):
        block = (most_promising + turn) % len(bounds)
        if bounds[block] >= best_gap:
            continue
        for cell in range(starts[block], starts[block + 1]):
            if _meets_window(coordinates, coordinates, cell, window):
                offset = subtract(_cell_centre(coordinates, cell, resolution_m), vector(centre))
                gap = _gap(axes, offset, _NO_SPREAD, best_gap)
                wins = gap < best_gap or (gap == best_gap and indices[cell] < best_index)
                if wins and gap > above_m:
                    best_gap, best_index = gap, indices[cell]
    return best_gap, best_index


@compiled
def _collect(
    axes: Floats, centre: Floats, resolution_m: float, blocks: _Blocks, window: Window, gap_m: float
) -> Ints:
    indices, coordinates, starts = blocks[0], blocks[1], blocks[2]
    bounds = _block_bounds(axes, centre, resolution_m, blocks, window)
    found, count = np.empty(len(indices), np.int64), 0
    for block in range(len(bounds)):
        if bounds[block] > gap_m:
            continue
        for cell in range(starts[block], starts[block + 1]):
            if _meets_window(coordinates, coordinates, cell, window):
                offset = subtract(_cell_centre(coordinates, cell, resolution_m), vector(centre))
                if _gap(axes, offset, _NO_SPREAD, gap_m) <= gap_m:
                    found[count] = indices[cell]
                    count += 1
    return found[:count]


@compiled
def _gaps(axes: Floats, centre: Floats, resolution_m: float, coordinates: Ints) -> Floats:
    gaps = np.empty(len(coordinates))
    for cell in range(len(coordinates)):
        offset = subtract(_cell_centre(coordinates, cell, resolution_m), vector(centre))
        gaps[cell] = _gap(axes, offset, _NO_SPREAD, math.inf)
    return gaps
