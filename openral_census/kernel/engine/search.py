"""Each placed shape's least gap to the cells."""

import math

from openral_census.geometry.arrays import Coordinates, as_variable, inlined, inner
from openral_census.geometry.cell_tree import AFTER, CELL, ROOT, Nodes
from openral_census.kernel.engine.cells import first_gap, load_slabs, node_gap, refined_gap
from openral_census.kernel.engine.tables import Scratch, Tables

# An inclusive range of cell coordinates.
Window = tuple[Coordinates, Coordinates]
EVERY_CELL = ((0, 0, 0), (1 << 60, 1 << 60, 1 << 60))
# A search for the figure alone skips what could beat its best by less than this, as all the cells
# of a wall may.
_TIE_M = 1e-10
# A search for the cell too visits every tie, and bounds are rounded differently from gaps.
BOUND_ROUNDING_M = 1e-8
_UNSTAGED, _NO_HULL_TEST = as_variable(-2), as_variable(-1)


@inner
def least_gap(
    tables: Tables,
    scratch: Scratch,
    shape: int,
    ceiling_m: float,
    hull_calls: int,
    window: Window,
    finds_cell: bool,
) -> tuple[float, int, int]:
    """Return a shape's least gap up to `ceiling_m`, its cell or -1, and the hull tests left.

    With `finds_cell`, the search keeps to `window`, and the lowest index wins a tie.
    """
    load_slabs(tables, scratch, shape)
    is_tight = tables.shapes[shape]["is_tight"]
    last_tested = _UNSTAGED
    # Cells within the margin spend hull tests, even if none can beat the ceiling.
    best_m = max(ceiling_m, tables.margin_m + BOUND_ROUNDING_M) if is_tight else ceiling_m
    while True:
        gap_m, cell = _search(tables, scratch, shape, best_m, last_tested, window, finds_cell)
        if not is_tight or gap_m > tables.margin_m or last_tested != _UNSTAGED:
            return min(gap_m, ceiling_m), cell if gap_m < ceiling_m else -1, hull_calls
        best_m, last_tested = ceiling_m, _NO_HULL_TEST
        if tables.shapes[shape]["has_hull"] and hull_calls:
            spent = list_suspects(tables, scratch, shape, hull_calls)
            last_tested = scratch.suspects[max(spent - 1, 0)]
            hull_calls = hull_calls - spent


@inlined
def _search(
    tables: Tables,
    scratch: Scratch,
    shape: int,
    best_m: float,
    last_tested: int,
    window: Window,
    finds_cell: bool,
) -> tuple[float, int]:
    """Return the least gap and its cell by branch and bound, visiting the nearest child first."""
    nodes = tables.nodes
    slack_m = BOUND_ROUNDING_M if finds_cell else -_TIE_M
    best_cell = -1
    waiting = 0
    child, end = ROOT, len(nodes)
    while True:
        node, gap_m = -1, math.inf
        while child < end:
            if not finds_cell or meets_window(nodes, child, window):
                other, other_m = child, node_gap(tables, scratch, shape, child)
                if other_m < gap_m:
                    node, gap_m, other, other_m = other, other_m, node, gap_m
                scratch.waiting[waiting], scratch.bounds[waiting] = other, other_m
                waiting += int(other_m < best_m + slack_m)
            child = nodes[child, AFTER]
        while not gap_m < best_m + slack_m:
            if not waiting:
                return best_m, best_cell
            waiting -= 1
            node, gap_m = scratch.waiting[waiting], scratch.bounds[waiting]

        child, end, cell = node + 1, nodes[node, AFTER], nodes[node, CELL]
        if cell >= 0:
            if finds_cell:
                gap_m = first_gap(tables, scratch, shape, node, gap_m)
            if last_tested != _UNSTAGED and gap_m <= tables.margin_m:
                gap_m, _ = refined_gap(
                    tables, scratch, shape, node, gap_m, cell <= last_tested, True
                )
            if gap_m < best_m or (gap_m == best_m and cell < best_cell):
                best_m, best_cell = gap_m, cell


@inlined
def meets_window(nodes: Nodes, node: int, window: Window) -> bool:
    first, last = window
    is_outside = False
    for axis in range(3):
        middle, spread = nodes[node, axis], nodes[node, 3 + axis]
        is_outside |= (middle + spread <= 2 * first[axis]) | (middle - spread > 2 * last[axis] + 1)
    return not is_outside


@inner
def list_suspects(tables: Tables, scratch: Scratch, shape: int, most: int) -> int:
    """List in `scratch.suspects` the lowest `most` cells within the margin of the loaded DOP.

    Return how many were listed.
    """
    nodes = tables.nodes
    suspects = scratch.suspects
    count = 0
    node = ROOT
    while node < len(nodes):
        if node_gap(tables, scratch, shape, node) > tables.margin_m:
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
