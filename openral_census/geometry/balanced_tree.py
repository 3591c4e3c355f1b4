"""A binary tree of cells, which takes milliseconds to build and is the quickest to search."""

import math

import numpy as np
from numpy.typing import NDArray

from openral_census.geometry.arrays import Ints, compiled, inlined
from openral_census.geometry.cell_tree import CellTree, Nodes, set_node
from openral_census.geometry.grid import Grid


def balanced_tree(grid: Grid) -> CellTree:
    cells = np.column_stack([grid.lattice.coordinates(grid.occupied), grid.occupied])
    nodes = np.empty((max(2 * len(cells) - 1, 0), 8), np.int64)
    depth = _grow(cells, max(grid.lattice.size), nodes) if len(cells) else 0
    return CellTree(nodes, depth + 1)


@compiled
def _grow(cells: Ints, widest: int, nodes: Nodes) -> int:
    """Fill `nodes`, reordering `cells`, and return the depth."""
    layers, areas = np.empty((widest, 7), np.int64), np.empty(widest)
    whole, part = np.empty(7, np.int64), np.empty(7, np.int64)
    pending = [(0, len(cells), 1)]
    deepest = 0
    for node in range(len(nodes)):
        start, end, depth = pending.pop()
        _clear(whole)
        for cell in range(start, end):
            _take_cell(whole, cells, cell)
        low, high = (whole[0], whole[1], whole[2]), (whole[3], whole[4], whole[5])
        index = cells[start, 3] if end - start == 1 else -1
        set_node(nodes, node, low, high, node + 2 * (end - start) - 1, index)
        deepest = max(deepest, depth)
        if end - start > 1:
            axis, last = _best_cut(cells[start:end], whole, part, layers, areas)
            middle = start
            for cell in range(start, end):
                if cells[cell, axis] <= last:
                    for at in range(4):
                        cells[cell, at], cells[middle, at] = cells[middle, at], cells[cell, at]
                    middle += 1
            pending.append((middle, end, depth + 1))
            pending.append((start, middle, depth + 1))
    return deepest


@inlined
def _best_cut(
    cells: Ints, whole: Ints, part: Ints, layers: Ints, costs: NDArray[np.float64]
) -> tuple[int, int]:
    """Return the axis and the last layer before the cut of least surface-area cost.

    This separates a wall from a floor early, where halving would leave boxes round the empty room.
    """
    best, least = (0, 0), math.inf
    for axis in range(3):
        low = whole[axis]
        count = whole[3 + axis] - whole[axis] + 1
        for layer in range(count):
            _clear(layers[layer])
        for cell in range(len(cells)):
            _take_cell(layers[cells[cell, axis] - low], cells, cell)
        _clear(part)
        for layer in range(count - 1):
            costs[layer] = _take_box(part, layers[layer])
        _clear(part)
        for layer in range(count - 1, 0, -1):
            cost = costs[layer - 1] + _take_box(part, layers[layer])
            if cost < least:
                best, least = (axis, low + layer - 1), cost
    return best


@inlined
def _clear(box: Ints) -> None:
    """Reset a box, which is its lowest x, y and z, its highest, and its count of cells."""
    for axis in range(3):
        box[axis], box[3 + axis] = 1 << 30, -1
    box[6] = 0


@inlined
def _take_cell(box: Ints, cells: Ints, cell: int) -> None:
    for axis in range(3):
        box[axis] = min(box[axis], cells[cell, axis])
        box[3 + axis] = max(box[3 + axis], cells[cell, axis])
    box[6] += 1


@inlined
def _take_box(box: Ints, other: Ints) -> float:
    """Grow `box` to hold `other`, and return its cost: half its area times its cell count."""
    for axis in range(3):
        box[axis], box[3 + axis] = min(box[axis], other[axis]), max(box[3 + axis], other[3 + axis])
    box[6] += other[6]
    x, y, z = box[3] - box[0] + 1.0, box[4] - box[1] + 1.0, box[5] - box[2] + 1.0
    return float((x * y + y * z + z * x) * box[6])
