"""Each placed shape's least gap to the cells, as `check_grid` has it."""

import math
from typing import Any

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Vector,
    add,
    inlined,
    inner,
    row,
    subtract,
    vector,
)
from openral_census.geometry.cell_tree import AFTER, CELL, node_box
from openral_census.geometry.convex import cores_apart
from openral_census.geometry.segments import segment_ends, segment_to_box_directly
from openral_census.geometry.slabs import fill_box_axes, fill_polytope_axes, slab_gap
from openral_census.kernel.batch.placing import cell_core, hull_core
from openral_census.kernel.batch.tables import SLABS, Room, Tables

# A search ignores what could beat its best by less than this, as all the cells of a wall may.
_TIE_M = 1e-10
_NO_SPREAD = (0.0, 0.0, 0.0)
_UNSTAGED, _NO_HULL_TEST = -2, -1
_MAGNITUDE = (1 << 63) - 1


@inner
def least_gap(
    tables: Tables, room: Room, shape: int, ceiling_m: float, hull_calls: int
) -> tuple[float, int]:
    """Return a shape's least gap, capped at `ceiling_m`, and the hull tests left for the rest."""
    is_tight = tables.shapes[shape]["is_tight"]
    last_tested = _UNSTAGED
    load_slabs(tables, room, shape)
    while True:
        gap_m = _search(tables, room, shape, math.inf if is_tight else ceiling_m, last_tested)
        if not is_tight or gap_m > tables.margin_m or last_tested != _UNSTAGED:
            return min(gap_m, ceiling_m), hull_calls
        last_tested = _NO_HULL_TEST
        if tables.shapes[shape]["has_hull"] and hull_calls:
            spent = list_suspects(tables, room, shape, hull_calls)
            last_tested = room.suspects[max(spent - 1, 0)]
            hull_calls = hull_calls - spent
        load_box(tables, room, shape, room.box_axes)


@inlined
def load_slabs(tables: Tables, room: Room, shape: int) -> None:
    """Write the slabs of the shape's box or DOP to `room.axes` and `room.wide_axes`."""
    if tables.shapes[shape]["is_capsule"]:
        return
    axes, wide = room.axes, room.wide_axes
    if tables.shapes[shape]["is_tight"]:
        lower, upper = tables.dops[shape, 0], tables.dops[shape, 1]
        rotation = room.rotations[shape]
        fill_polytope_axes(rotation, tables.dop_axes, lower, upper, tables.cell_m / 2, axes)
    else:
        load_box(tables, room, shape, axes)
    for slab in range(SLABS):
        for at in range(5):
            wide[at, slab] = axes[slab, at]
        for at in range(3):
            wide[5 + at, slab] = abs(axes[slab, at])


@inlined
def load_box(tables: Tables, room: Room, shape: int, axes: Floats) -> None:
    half = row(tables.sizes[shape], 0)
    for spare in range(fill_box_axes(room.rotations[shape], half, tables.cell_m / 2, axes), SLABS):
        for at in range(5):
            axes[spare, at] = axes[0, at]


@inlined
def wide_gap(wide: Floats, offset: Vector, spread: Vector) -> float:
    """Compute `slab_gap` over all the slabs at once, with vector instructions.

    The compiler uses those only for a maximum of integers, and a count that is not constant.
    """
    (x, y, z), (u, v, w), greatest = offset, spread, -_MAGNITUDE
    for slab in range(wide.shape[1]):
        along = wide[0, slab] * x + wide[1, slab] * y + wide[2, slab] * z - wide[4, slab]
        reach = wide[3, slab] + wide[5, slab] * u + wide[6, slab] * v + wide[7, slab] * w
        greatest = max(greatest, _sortable_bits(np.float64(abs(along) - reach).view(np.int64)))
    return float(np.int64(_sortable_bits(greatest)).view(np.float64))


@inlined
def _sortable_bits(bits: Any) -> Any:
    """Convert a float's bits to an integer that sorts as the float does, or back."""
    return bits ^ ((bits >> 63) & _MAGNITUDE)


@inlined
def node_gap(tables: Tables, room: Room, shape: int, node: int) -> float:
    """Return a cell's gap by the shape's first test, or a lower bound for a box of cells."""
    middle, spread = node_box(tables.nodes, node, tables.cell_m)
    centre = row(room.centres, shape)
    if not tables.shapes[shape]["is_capsule"]:
        return wide_gap(room.wide_axes, subtract(middle, centre), spread)
    radius_m, half_length_m, _ = row(tables.sizes[shape], 0)
    start, end = segment_ends(room.rotations[shape], subtract(centre, middle), half_length_m)
    return segment_to_box_directly(start, end, add(spread, vector(room.cell_half))) - radius_m


@inlined
def _search(tables: Tables, room: Room, shape: int, best_m: float, last_tested: int) -> float:
    """Return the least gap by branch and bound, visiting the nearer child first."""
    nodes = tables.nodes
    waiting = 0
    node = 0
    gap_m = node_gap(tables, room, shape, 0)
    while True:
        if gap_m < best_m - _TIE_M and nodes[node, CELL] < 0:
            near, far = node + 1, nodes[node + 1, AFTER]
            gap_m, far_m = node_gap(tables, room, shape, near), node_gap(tables, room, shape, far)
            node, far = (near, far) if gap_m <= far_m else (far, near)
            gap_m, far_m = min(gap_m, far_m), max(gap_m, far_m)
            room.waiting[waiting], room.bounds[waiting] = far, far_m
            waiting += int(far_m < best_m - _TIE_M)
            continue
        if gap_m < best_m - _TIE_M:
            if last_tested != _UNSTAGED and gap_m <= tables.margin_m:
                gap_m = _staged_gap(tables, room, shape, node, gap_m, last_tested)
            best_m = min(best_m, gap_m)
        if not waiting:
            return best_m
        waiting -= 1
        node, gap_m = room.waiting[waiting], room.bounds[waiting]


@inlined
def _staged_gap(
    tables: Tables, room: Room, shape: int, node: int, gap_m: float, last_tested: int
) -> float:
    """Refine, by the hull and the box, the gap of a cell that the DOP leaves within the margin."""
    middle, _ = node_box(tables.nodes, node, tables.cell_m)
    if tables.nodes[node, CELL] <= last_tested:
        hull = hull_core(tables, room, shape)
        cell = cell_core(tables, room, middle)
        apart_m = cores_apart(hull, cell, math.nan, room.simplex)
        gap_m = max(gap_m, apart_m) if apart_m > 0.0 else gap_m
    if gap_m > tables.margin_m:
        return gap_m
    offset = subtract(middle, row(room.centres, shape))
    return max(gap_m, slab_gap(room.box_axes, offset, _NO_SPREAD, math.inf))


@inner
def list_suspects(tables: Tables, room: Room, shape: int, most: int) -> int:
    """List in `room.suspects` the lowest `most` cells within the margin of the loaded DOP.

    Return how many were listed.
    """
    nodes = tables.nodes
    suspects = room.suspects
    count = 0
    node = 0
    while node < len(nodes):
        if node_gap(tables, room, shape, node) > tables.margin_m:
            node = nodes[node, AFTER]
            continue
        cell = nodes[node, CELL]
        at = count
        node = node + 1
        if cell >= 0:
            while at and suspects[at - 1] > cell:
                suspects[min(at, len(suspects) - 1)] = suspects[at - 1]
                at -= 1
            if at < most:
                suspects[at] = cell
                count = min(count + 1, most)
    return count
