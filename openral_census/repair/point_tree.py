"""Sheets of points in a tree of boxes, which grows only where it is searched."""

import math
from typing import NamedTuple

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    compiled,
    highest,
    inner,
    lowest,
    put,
    row,
    subtract,
)
from openral_census.geometry.patches import Region
from openral_census.geometry.sheets import FIRST, bounds_of_span, whole_span

# A node's range of sheets; its first child, or 0; and the node after its descendants, or 0.
START, END, CHILD, AFTER = range(4)
IN_USE, WITNESS = range(2)
_SHEETS_A_LEAF = 4


class PointTree(NamedTuple):
    sheets: Floats
    region: Region
    """Points outside it do not count."""
    nodes: Ints
    """The root comes first."""
    bounds: Floats
    """The lowest and the highest corner of each node's points in the region."""
    marks: Ints
    """The number of nodes in use, and the leaf that ended the last search early, or 0."""

    @staticmethod
    def of(sheets: Floats, region: Region) -> "PointTree":
        """Build a tree that owns `sheets`, and reorders them."""
        rows = 2 * len(sheets) + 1
        nodes, bounds = np.empty((rows, 4), np.int64), np.empty((rows, 2, 3))
        tree = PointTree(sheets, region, nodes, bounds, np.zeros(2, np.int64))
        _plant(tree)
        return tree


@compiled
def _plant(tree: PointTree) -> None:
    _add_node(tree, 0, len(tree.sheets), 0)


@inner
def first_child(tree: PointTree, node: int) -> int:
    """Return a node's first child, splitting it on the first visit, or 0 for a leaf."""
    nodes = tree.nodes
    start, end = nodes[node, START], nodes[node, END]
    if not nodes[node, CHILD] and end - start > _SHEETS_A_LEAF:
        cut = start + _partition(tree.sheets[start:end])
        nodes[node, CHILD] = tree.marks[IN_USE]
        _add_node(tree, start, cut, nodes[node, CHILD] + 1)
        _add_node(tree, cut, end, nodes[node, AFTER])
    return int(nodes[node, CHILD])


@inner
def _add_node(tree: PointTree, start: int, end: int, after: int) -> None:
    nodes, node = tree.nodes, tree.marks[IN_USE]
    tree.marks[IN_USE] += 1
    nodes[node, START], nodes[node, END] = start, end
    nodes[node, CHILD], nodes[node, AFTER] = 0, after
    # The region's corners swapped are an empty box.
    upper, lower = tree.region
    for sheet in tree.sheets[start:end]:
        own = bounds_of_span(sheet, whole_span(sheet))
        lower, upper = lowest(lower, own[0]), highest(upper, own[1])
    put(tree.bounds[node], 0, highest(lower, tree.region[0]))
    put(tree.bounds[node], 1, lowest(upper, tree.region[1]))


@inner
def _partition(sheets: Floats) -> int:
    """Split the sheets at the middle of their widest axis, and return the first part's size."""
    lower, upper = (math.inf, math.inf, math.inf), (-math.inf, -math.inf, -math.inf)
    for sheet in sheets:
        lower, upper = lowest(lower, row(sheet, FIRST)), highest(upper, row(sheet, FIRST))
    x, y, z = subtract(upper, lower)
    axis = 0 if x >= max(y, z) else 1 if y >= z else 2
    middle = (lower[axis] + upper[axis]) / 2
    count = 0
    for index in range(len(sheets)):
        if sheets[index, FIRST, axis] < middle:
            for field in range(4):
                held = row(sheets[count], field)
                put(sheets[count], field, row(sheets[index], field))
                put(sheets[index], field, held)
            count += 1
    return count if count else len(sheets) // 2
