"""Boxes, by their 15 separating axes: a lower bound when apart, and else minus the overlap."""

import math

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    Vector,
    absolute,
    column,
    compiled,
    compiled_uncounted,
    cross,
    dot,
    length,
    rotate_back,
    row,
    scale,
    subtract,
)
from openral_census.geometry.blocks import CellBlocks, Window
from openral_census.geometry.grid import Grid
from openral_census.geometry.shapes import Shape
from openral_census.geometry.slabs import (
    Slabs,
    box_axes,
    box_slabs,
    cells_within,
    gaps_to_cells,
    search_blocks,
)
from openral_census.kernel.shapes.window import (
    Layout,
    into_grid,
    layout_of,
    note_cell,
    visited_cells,
)

_SHORTEST_AXIS = 1e-9


def nearest_cells(
    rotations: Floats, centres: Floats, sizes: Floats, links: Ints, grid: Grid, beyond_m: float
) -> Floats:
    return _search(rotations, centres, sizes, layout_of(grid.lattice), grid.blocks, beyond_m)


def cells_near(shape: Shape, grid: Grid, gap_m: float) -> Ints:
    return cells_within(_slabs(shape, grid), grid, gap_m)


def cell_gaps(shape: Shape, grid: Grid, cells: Ints) -> Floats:
    return gaps_to_cells(_slabs(shape, grid), grid, cells)


def _slabs(shape: Shape, grid: Grid) -> Slabs:
    return box_slabs(shape.frame_from_shape, shape.size, grid.lattice.resolution_m)


@compiled
def _search(
    rotations: Floats,
    centres: Floats,
    sizes: Floats,
    layout: Layout,
    blocks: CellBlocks,
    beyond_m: float,
) -> Floats:
    found, rotation = np.empty((len(centres), 2, 5)), np.empty((3, 3))
    cell_m, size = layout[2], layout[3]
    for box in range(len(centres)):
        centre = into_grid(layout, rotations[box], row(centres, box), rotation)
        axes = box_axes(rotation, sizes[box], cell_m / 2)
        window = visited_cells(rotation, centre, row(sizes, box), beyond_m, cell_m, size)
        note_nearest(axes, centre, layout, blocks, window, found[box])
    return found


@compiled
def note_nearest(
    axes: Floats, centre: Vector, layout: Layout, blocks: CellBlocks, window: Window, found: Floats
) -> None:
    """Fill one shape's two rows of `nearest_cells`."""
    cell_m, size = layout[2], layout[3]
    gap, index = search_blocks(axes, centre, cell_m, blocks, ((0, 0, 0), size), -math.inf)
    if not note_cell(layout, gap, index, window, found[0]):
        gap, index = search_blocks(axes, centre, cell_m, blocks, window, -math.inf)
    note_cell(layout, gap, index, window, found[1])


@compiled
def gaps_between_boxes(pairs: Ints, rotations: Floats, centres: Floats, sizes: Floats) -> Floats:
    gaps = np.empty(len(pairs))
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        offset = subtract(row(centres, b), row(centres, a))
        gaps[pair] = box_to_box(
            rotations[a], row(sizes, a), rotations[b], row(sizes, b), offset, math.inf
        )
    return gaps


@compiled_uncounted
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


@compiled
def _reach(rotation: Floats, half: Vector, axis: Vector) -> float:
    return dot(absolute(rotate_back(rotation, axis)), half)
