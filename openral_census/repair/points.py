"""A link against the cells that points would occupy, without building a grid."""

from typing import NamedTuple

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Vector,
    absolute,
    add,
    dot,
    inlined,
    inner,
    rotate,
    row,
    scale,
    subtract,
)
from openral_census.geometry.patches import ROUNDING, Region
from openral_census.geometry.sheets import Span, bounds_of_span, rectangle_of, whole_span
from openral_census.geometry.slabs import slab_gap
from openral_census.repair.point_tree import AFTER, END, START, WITNESS, PointTree, first_child

# Each halving of a sheet leaves one half waiting.
SPANS_SHAPE = (128, 4)
_EXACTLY = (0.0, 0.0, 0.0)


class SlabQuery(NamedTuple):
    """A link's slabs, and which cells a point may occupy. All is in the grid's frame."""

    axes: Floats
    centre: Vector
    grid_from_points: Floats
    """Three rows of rotation, then a translation."""
    footprint: Floats
    """Slabs about a point that hold the centre of every cell that it may occupy."""
    cell_m: float
    """The side of the lattice that those cells are on, or 0 if they may be anywhere."""
    floor_m: float
    """The search ends at the first gap under this."""


@inner
def least_point_gap(question: SlabQuery, tree: PointTree, least_m: float, spans: Floats) -> float:
    """Return the least gap, up to `least_m`, from the link to any cell that a point may occupy."""
    turn, nodes = question.grid_from_points, tree.nodes
    # The points that refused one candidate are the likeliest to refuse the next.
    if tree.marks[WITNESS]:
        least_m = _leaf_gap(question, tree, tree.marks[WITNESS], least_m, spans)
    node = 0
    while least_m >= question.floor_m:
        lower, upper = row(tree.bounds[node], 0), row(tree.bounds[node], 1)
        own = scale(subtract(upper, lower), 0.5)
        half = (
            dot(absolute(row(turn, 0)), own),
            dot(absolute(row(turn, 1)), own),
            dot(absolute(row(turn, 2)), own),
        )
        if _bound(question, _in_grid(question, add(lower, own)), half, least_m) < least_m:
            child = first_child(tree, node)
            if child:
                node = child
                continue
            least_m = _leaf_gap(question, tree, node, least_m, spans)
            if least_m < question.floor_m:
                tree.marks[WITNESS] = node
        node = nodes[node, AFTER]
        if not node:
            break
    return least_m


@inner
def _leaf_gap(
    question: SlabQuery, tree: PointTree, leaf: int, least_m: float, spans: Floats
) -> float:
    for sheet in tree.sheets[tree.nodes[leaf, START] : tree.nodes[leaf, END]]:
        least_m = _sheet_gap(question, sheet, tree.region, least_m, spans)
    return least_m


@inlined
def _sheet_gap(
    question: SlabQuery, sheet: Floats, region: Region, least_m: float, spans: Floats
) -> float:
    turn = question.grid_from_points
    _hold(spans, 0, whole_span(sheet))
    waiting = 1
    while waiting and least_m >= question.floor_m:
        waiting -= 1
        span = (spans[waiting, 0], spans[waiting, 1], spans[waiting, 2], spans[waiting, 3])
        middle, along, across = rectangle_of(sheet, span)
        middle = _in_grid(question, middle)
        half = add(absolute(rotate(turn, along)), absolute(rotate(turn, across)))
        if _bound(question, middle, half, least_m) >= least_m:
            continue
        lower, upper = bounds_of_span(sheet, span)
        if max(max(subtract(lower, region[1])), max(subtract(region[0], upper))) > 0:
            continue
        low_i, high_i, low_j, high_j = span
        if low_i == high_i and low_j == high_j:
            least_m = _point_gap(question, middle, least_m)
        elif high_i - low_i > high_j - low_j:
            cut = (low_i + high_i) // 2
            _hold(spans, waiting, (low_i, cut, low_j, high_j))
            _hold(spans, waiting + 1, (cut + 1, high_i, low_j, high_j))
            waiting += 2
        else:
            cut = (low_j + high_j) // 2
            _hold(spans, waiting, (low_i, high_i, low_j, cut))
            _hold(spans, waiting + 1, (low_i, high_i, cut + 1, high_j))
            waiting += 2
    return least_m


@inlined
def _hold(spans: Floats, index: int, span: Span) -> None:
    spans[index, 0], spans[index, 1], spans[index, 2], spans[index, 3] = span


@inlined
def _in_grid(question: SlabQuery, point: Vector) -> Vector:
    return add(rotate(question.grid_from_points, point), row(question.grid_from_points, 3))


@inlined
def _reach(question: SlabQuery) -> Vector:
    """Return the footprint's half-widths along the grid's axes."""
    return question.footprint[0, 3], question.footprint[1, 3], question.footprint[2, 3]


@inlined
def _cells_within(middle: Vector, half: Vector, cell_m: float) -> Region:
    """Return the coordinates of the first and last cells whose centres are in a box."""
    low, high = scale(subtract(middle, half), 1 / cell_m), scale(add(middle, half), 1 / cell_m)
    return (
        (np.ceil(low[0] - 0.5), np.ceil(low[1] - 0.5), np.ceil(low[2] - 0.5)),
        (np.floor(high[0] - 0.5), np.floor(high[1] - 0.5), np.floor(high[2] - 0.5)),
    )


@inlined
def _bound(question: SlabQuery, middle: Vector, half: Vector, least_m: float) -> float:
    """Return a lower bound on the gaps of the points in a box."""
    spread = add(add(half, _reach(question)), (ROUNDING, ROUNDING, ROUNDING))
    rounding_m = ROUNDING
    if question.cell_m:
        first, last = _cells_within(middle, spread, question.cell_m)
        middle = scale(add(scale(add(first, last), 0.5), (0.5, 0.5, 0.5)), question.cell_m)
        spread = scale(subtract(last, first), question.cell_m / 2)
        # For a single cell the bound is the exact gap, so that cell's other points are skipped.
        rounding_m = 0.0 if first == last else ROUNDING
    offset = subtract(middle, question.centre)
    return slab_gap(question.axes, offset, spread, least_m + rounding_m) - rounding_m


@inner
def _point_gap(question: SlabQuery, point: Vector, least_m: float) -> float:
    axes, centre, cell_m = question.axes, question.centre, question.cell_m
    if not cell_m:
        return min(least_m, slab_gap(axes, subtract(point, centre), _reach(question), least_m))
    first, last = _cells_within(point, _reach(question), cell_m)
    for x in range(int(first[0]), int(last[0]) + 1):
        for y in range(int(first[1]), int(last[1]) + 1):
            for z in range(int(first[2]), int(last[2]) + 1):
                cell = scale((x + 0.5, y + 0.5, z + 0.5), cell_m)
                gap_m = slab_gap(axes, subtract(cell, centre), _EXACTLY, least_m)
                if gap_m < least_m:
                    outside_m = slab_gap(question.footprint, subtract(cell, point), _EXACTLY, 0.0)
                    least_m = gap_m if outside_m <= 0 else least_m
    return least_m
