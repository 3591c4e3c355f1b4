"""Occupied cells in a tree of boxes, so that a search can skip many at once.

This module nests cells by neighbourhood, which takes microseconds and suits a grid that is checked
once. `balanced_tree` builds the same nodes more slowly, for a grid that is checked many times.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from openral_census.geometry.arrays import (
    Coordinates,
    Ints,
    Vector,
    as_variable,
    compiled,
    highest,
    inlined,
    lowest,
)

# A row for each box, parents first: twice its middle and twice its spread, in cells; the row
# after its descendants; and its cell's index, or -1 if it has children.
Nodes = NDArray[np.int64]
AFTER, CELL = 6, 7
# A block is 4 cells a side, and a group 4 blocks a side.
_BITS = 2
_SIDE_MASK = (1 << _BITS) - 1
_MOST_CHILDREN = 1 << 3 * _BITS
ROOT, _NO_CELL = as_variable(0), as_variable(-1)
_NOTHING_LOW, _NOTHING_HIGH = (as_variable(1 << 30),) * 3, (as_variable(-1),) * 3


@dataclass(frozen=True, eq=False)
class CellTree:
    nodes: Nodes
    most_waiting: int
    """How many nodes a depth-first search may have to remember at once."""


def nested_tree(indices: Ints, size: Coordinates) -> CellTree:
    """Return the tree of groups, blocks and cells, for cells given as ascending indices."""
    if not len(indices):
        return CellTree(np.empty((0, 8), np.int64), 1)
    cells, block_ids = _locate(indices, size[0], size[1])
    # Use the narrowest integer type, so that numpy can radix-sort the ids of a kernel's grid.
    narrow = block_ids.astype(np.min_scalar_type(block_ids.max()))
    nodes, groups = _nest(cells, block_ids, np.argsort(narrow, kind="stable"))
    return CellTree(nodes, groups + 2 * _MOST_CHILDREN)


@inlined
def node_box(nodes: Nodes, node: int, cell_m: float) -> tuple[Vector, Vector]:
    """Return the centre and half-extents [m] of the box round a node's cell centres."""
    half_m = cell_m / 2
    return (
        (nodes[node, 0] * half_m, nodes[node, 1] * half_m, nodes[node, 2] * half_m),
        (nodes[node, 3] * half_m, nodes[node, 4] * half_m, nodes[node, 5] * half_m),
    )


@inlined
def set_node(
    nodes: Nodes, node: int, low: Coordinates, high: Coordinates, after: int, cell: int
) -> None:
    for axis in range(3):
        nodes[node, axis] = low[axis] + high[axis] + 1
        nodes[node, 3 + axis] = high[axis] - low[axis]
    nodes[node, AFTER], nodes[node, CELL] = after, cell


@compiled
def _locate(indices: Ints, size_x: int, size_y: int) -> tuple[Ints, Ints]:
    """Return each cell's x, y, z and index, and its block's id, whose high bits are its group."""
    cells = np.empty((len(indices), 4), np.int64)
    block_ids = np.empty(len(indices), np.int64)
    groups_x, groups_y = (size_x >> 2 * _BITS) + 1, (size_y >> 2 * _BITS) + 1
    row_start, y, z = 0, 0, 0
    for cell, index in enumerate(indices):
        if index - row_start >= size_x:
            row_start = index // size_x * size_x
            z, y = divmod(index // size_x, size_y)
        x = index - row_start
        cells[cell, 0], cells[cell, 1], cells[cell, 2], cells[cell, 3] = x, y, z, index
        block = (x >> 2 * _BITS) + groups_x * ((y >> 2 * _BITS) + groups_y * (z >> 2 * _BITS))
        for coordinate in (z, y, x):
            block = block << _BITS | (coordinate >> _BITS & _SIDE_MASK)
        block_ids[cell] = block
    return cells, block_ids


@compiled
def _nest(cells: Ints, block_ids: Ints, order: Ints) -> tuple[Nodes, int]:
    """Return the nodes, and the number of groups. `order` sorts the cells by block."""
    count = len(order)
    blocks = groups = 1
    for at in range(1, count):
        own, before = block_ids[order[at]], block_ids[order[at - 1]]
        blocks += own != before
        groups += own >> 3 * _BITS != before >> 3 * _BITS
    nodes = np.empty((1 + groups + blocks + count, 8), np.int64)

    at, free = 0, ROOT + 1
    low, high = _NOTHING_LOW, _NOTHING_HIGH
    while at < count:
        group, group_id = free, block_ids[order[at]] >> 3 * _BITS
        group_low, group_high = _NOTHING_LOW, _NOTHING_HIGH
        free += 1
        while at < count and block_ids[order[at]] >> 3 * _BITS == group_id:
            block, block_id = free, block_ids[order[at]]
            block_low, block_high = _NOTHING_LOW, _NOTHING_HIGH
            free += 1
            while at < count and block_ids[order[at]] == block_id:
                cell = cells[order[at]]
                place = (cell[0], cell[1], cell[2])
                set_node(nodes, free, place, place, free + 1, cell[3])
                block_low, block_high = lowest(block_low, place), highest(block_high, place)
                at, free = at + 1, free + 1
            set_node(nodes, block, block_low, block_high, free, _NO_CELL)
            group_low, group_high = lowest(group_low, block_low), highest(group_high, block_high)
        set_node(nodes, group, group_low, group_high, free, _NO_CELL)
        low, high = lowest(low, group_low), highest(high, group_high)
    set_node(nodes, ROOT, low, high, free, _NO_CELL)
    return nodes, groups
