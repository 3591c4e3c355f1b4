"""Capsules and spheres: the segment's distance less the radius, so never under minus the radius."""

import math

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    Vector,
    absolute,
    add,
    as_vector,
    column,
    compiled,
    dot,
    inner,
    length,
    put,
    rotate,
    rotate_back,
    row,
    scale,
    subtract,
)
from openral_census.geometry.blocks import (
    CellBlocks,
    Coordinates,
    Window,
    cell_at,
    corners_at,
    meets_window,
)
from openral_census.geometry.convex import extreme_points
from openral_census.geometry.grid import Grid
from openral_census.geometry.segments import (
    point_to_box,
    segment_ends,
    segment_to_box,
    segment_to_point,
    segment_to_segment,
)
from openral_census.geometry.shapes import Shape
from openral_census.kernel.shapes.window import (
    Layout,
    into_grid,
    layout_of,
    note_cell,
    visited_cells,
)

# Culling bounds are rounded differently from the gaps that they bound.
_BOUND_ROUNDING_M = 1e-8


def _spread_normals() -> Floats:
    """Return normals over the hemisphere about z, starting with x, y and z.

    Most of them are nearly perpendicular to the capsule's segment.
    """
    normals = [*np.eye(3)]
    for elevation_deg, count in ((0, 32), (20, 16), (40, 12), (65, 8)):
        up = math.radians(elevation_deg)
        turns = np.linspace(0, 2 * math.pi, count, endpoint=False)
        ring = np.column_stack([np.cos(turns), np.sin(turns), np.full(count, math.tan(up))])
        normals += [*(ring * math.cos(up))[: count if elevation_deg else count // 2]]
    return np.array(normals)


_NORMALS = _spread_normals()
CAPSULE_SLABS = 3 + len(_NORMALS)


def nearest_cells(
    rotations: Floats, centres: Floats, sizes: Floats, links: Ints, grid: Grid, beyond_m: float
) -> Floats:
    return _search(rotations, centres, sizes, links, layout_of(grid.lattice), grid.blocks, beyond_m)


def cells_near(shape: Shape, grid: Grid, gap_m: float) -> Ints:
    (start, end), radius_m = extreme_points(shape)
    cell_m = grid.lattice.resolution_m
    return np.sort(_collect(as_vector(start), as_vector(end), radius_m, cell_m, grid.blocks, gap_m))


def cell_gaps(shape: Shape, grid: Grid, cells: Ints) -> Floats:
    (start, end), radius_m = extreme_points(shape)
    lattice = grid.lattice
    return (
        _to_cells(
            as_vector(start), as_vector(end), lattice.resolution_m, lattice.coordinates(cells)
        )
        - radius_m
    )


@compiled
def _to_cells(start: Vector, end: Vector, cell_m: float, cells: Ints) -> Floats:
    distances = np.empty(len(cells))
    for index in range(len(cells)):
        distances[index] = _to_cell(start, end, cell_m, cell_at(cells, index))
    return distances


@inner
def fill_capsule_axes(rotation: Floats, size: Vector, cell_half_m: float, axes: Floats) -> int:
    """Fill `axes` with slabs whose gap to a cell is never over the kernel's; return their count."""
    for index in range(CAPSULE_SLABS):
        axis = row(_NORMALS, index) if index < 3 else rotate(rotation, row(_NORMALS, index - 3))
        own_m = size[0] + size[1] * abs(dot(axis, column(rotation, 2)))
        put(axes, index, axis)
        axes[index, 3] = own_m + dot(absolute(axis), (cell_half_m, cell_half_m, cell_half_m))
        axes[index, 4] = 0.0
    return CAPSULE_SLABS


@compiled
def _search(
    rotations: Floats,
    centres: Floats,
    sizes: Floats,
    links: Ints,
    layout: Layout,
    blocks: CellBlocks,
    beyond_m: float,
) -> Floats:
    """Return the rows of `nearest_cells`.

    A link may have hundreds of spheres, so each searches only for gaps under its link's best.
    """
    found, rotation = np.empty((len(centres), 2, 5)), np.empty((3, 3))
    cell_m, size = layout[2], layout[3]
    floors = np.empty(len(blocks[1]))
    anywhere = math.inf
    visited = math.inf
    for capsule in range(len(centres)):
        radius, half_length, _ = row(sizes, capsule)
        centre = into_grid(layout, rotations[capsule], row(centres, capsule), rotation)
        if capsule == 0 or links[capsule] != links[capsule - 1]:
            anywhere = visited = math.inf
            _bound_link(centre, _link_reach(centres, sizes, links, capsule), cell_m, blocks, floors)
        ends = segment_ends(rotation, centre, half_length)
        core = (0.0, 0.0, half_length)
        window = visited_cells(rotation, centre, core, beyond_m + radius, cell_m, size)
        gap, index = _nearest(ends, radius, cell_m, blocks, ((0, 0, 0), size), floors, anywhere)
        anywhere = gap
        if not note_cell(layout, gap, index, window, found[capsule, 0]):
            gap, index = _nearest(ends, radius, cell_m, blocks, window, floors, visited)
        visited = gap
        note_cell(layout, gap, index, window, found[capsule, 1])
    return found


@compiled
def _link_reach(centres: Floats, sizes: Floats, links: Ints, first: int) -> float:
    """Return how far a link's capsules extend from the centre of its first."""
    reach = 0.0
    for other in range(first, len(centres)):
        if links[other] == links[first]:
            apart = length(subtract(row(centres, other), row(centres, first)))
            reach = max(reach, apart + sizes[other, 0] + sizes[other, 1])
    return reach


@compiled
def _bound_link(
    centre: Vector, reach: float, cell_m: float, nest: CellBlocks, floors: Floats
) -> None:
    """Fill `floors` with a lower bound, for each block, on the gap of any capsule in this ball."""
    for block in range(len(floors)):
        low, high = corners_at(nest[1], block)
        half = scale(add(subtract(high, low), (1.0, 1.0, 1.0)), cell_m / 2)
        apart = point_to_box(subtract(centre, add(scale(low, cell_m), half)), half)
        floors[block] = apart - reach - _BOUND_ROUNDING_M


@compiled
def _bound(start: Vector, end: Vector, cell_m: float, low: Coordinates, high: Coordinates) -> float:
    """Return a lower bound on the distance from the segment to the cells from `low` to `high`."""
    half = scale(add(subtract(high, low), (1.0, 1.0, 1.0)), cell_m / 2)
    middle = add(scale(low, cell_m), half)
    own_middle, own_half = scale(add(start, end), 0.5), scale(subtract(end, start), 0.5)
    both = add(half, (abs(own_half[0]), abs(own_half[1]), abs(own_half[2])))
    by_boxes = point_to_box(subtract(own_middle, middle), both)
    return max(by_boxes, segment_to_point(start, end, middle) - length(half)) - _BOUND_ROUNDING_M


@compiled
def _to_cell(start: Vector, end: Vector, cell_m: float, cell: Coordinates) -> float:
    centre = scale(add(cell, (0.5, 0.5, 0.5)), cell_m)
    half = cell_m / 2
    return segment_to_box(subtract(start, centre), subtract(end, centre), (half, half, half))


@compiled
def _nearest(
    ends: tuple[Vector, Vector],
    radius: float,
    cell_m: float,
    nest: CellBlocks,
    window: Window,
    floors: Floats,
    ceiling: float,
) -> tuple[float, int]:
    """Return the least gap under `ceiling` and its cell, or -1. The lowest index wins a tie."""
    (start, end), (cells, blocks, _) = ends, nest
    bounds = np.full(len(blocks), math.inf)
    likeliest = 0
    for block in range(len(blocks)):
        if floors[block] >= ceiling:
            continue
        low, high = corners_at(blocks, block)
        if meets_window(low, high, window):
            bounds[block] = _bound(start, end, cell_m, low, high) - radius
            likeliest = block if bounds[block] < bounds[likeliest] else likeliest

    best_gap, best_index = ceiling, -1
    for turn in range(len(blocks)):
        block = likeliest + turn - len(blocks) * (likeliest + turn >= len(blocks))
        if bounds[block] >= best_gap:
            continue
        for member in range(blocks[block, 6], blocks[block, 7]):
            cell = cell_at(cells, member)
            index = cells[member, 3]
            if _bound(start, end, cell_m, cell, cell) - radius < best_gap and meets_window(
                cell, cell, window
            ):
                gap = _to_cell(start, end, cell_m, cell) - radius
                if gap < best_gap or (gap == best_gap and index < best_index):
                    best_gap, best_index = gap, index
    return best_gap, best_index


@compiled
def _collect(
    start: Vector, end: Vector, radius: float, cell_m: float, nest: CellBlocks, gap_m: float
) -> Ints:
    cells, blocks, _ = nest
    found = np.empty(len(cells), np.int64)
    count = 0
    for block in range(len(blocks)):
        low, high = corners_at(blocks, block)
        if _bound(start, end, cell_m, low, high) - radius <= gap_m:
            for member in range(blocks[block, 6], blocks[block, 7]):
                if _to_cell(start, end, cell_m, cell_at(cells, member)) - radius <= gap_m:
                    found[count] = cells[member, 3]
                    count += 1
    return found[:count]


@compiled
def gaps_between_capsules(pairs: Ints, rotations: Floats, centres: Floats, sizes: Floats) -> Floats:
    gaps = np.empty(len(pairs))
    for pair in range(len(pairs)):
        first, second = pairs[pair, 0], pairs[pair, 1]
        a, b = segment_ends(rotations[first], row(centres, first), sizes[first, 1])
        c, d = segment_ends(rotations[second], row(centres, second), sizes[second, 1])
        gaps[pair] = segment_to_segment(a, b, c, d) - sizes[first, 0] - sizes[second, 0]
    return gaps


@compiled
def gaps_from_boxes(pairs: Ints, rotations: Floats, centres: Floats, sizes: Floats) -> Floats:
    """Return the gap of each pair, which is a box and then a capsule."""
    gaps = np.empty(len(pairs))
    for pair in range(len(pairs)):
        box, capsule = pairs[pair, 0], pairs[pair, 1]
        start, end = segment_ends(rotations[capsule], row(centres, capsule), sizes[capsule, 1])
        start = rotate_back(rotations[box], subtract(start, row(centres, box)))
        end = rotate_back(rotations[box], subtract(end, row(centres, box)))
        gaps[pair] = segment_to_box(start, end, row(sizes, box)) - sizes[capsule, 0]
    return gaps
