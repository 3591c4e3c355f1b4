"""Occupied cells nested by neighbourhood, so that a search can skip many at once."""

import numpy as np

from openral_census.geometry.arrays import Ints, compiled, compiled_uncounted

# A block is 4 cells a side, and a group 4 blocks a side.
_BITS = 2
_SIDE_MASK = (1 << _BITS) - 1

# Arrays of cells, blocks and groups. A cell's row is its x, y, z and index. A block's row is the
# lowest and highest x, y, z of its cells, then the range of their rows. A group's row describes its
# blocks in the same way.
CellBlocks = tuple[Ints, Ints, Ints]
Coordinates = tuple[int, int, int]
# An inclusive range of cell coordinates.
Window = tuple[Coordinates, Coordinates]
EVERY_CELL = ((0, 0, 0), (1 << 62, 1 << 62, 1 << 62))


def nest_cells(indices: Ints, size: tuple[int, int, int]) -> CellBlocks:
    """Group cells, given as ascending indices, into blocks and groups of blocks."""
    cells, block_ids = _locate(indices, size[0], size[1])
    # Use the narrowest integer type, so that numpy can radix-sort the ids of a kernel's grid.
    narrow = block_ids.astype(np.min_scalar_type(block_ids.max(initial=0)))
    return _nest(cells, block_ids, np.argsort(narrow, kind="stable"))


@compiled
def _locate(indices: Ints, size_x: int, size_y: int) -> tuple[Ints, Ints]:
    """Return each cell's row and block id. An id's high bits are the block's group."""
    cells = np.empty((len(indices), 4), np.int64)
    block_ids = np.empty_like(indices)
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
def _nest(cells: Ints, block_ids: Ints, order: Ints) -> CellBlocks:
    ordered = np.empty_like(cells)
    ids = block_ids[order]
    for position, cell in enumerate(order):
        for column in range(4):
            ordered[position, column] = cells[cell, column]
    blocks = _enclose(ordered, 0, ids)
    return ordered, blocks, _enclose(blocks, 3, ids[blocks[:, 6]] >> 3 * _BITS)


@compiled
def _enclose(members: Ints, highest_column: int, ids: Ints) -> Ints:
    """Return a row for each run of equal ids: its members' bounds and their range of rows."""
    count = 0
    for member in range(len(ids)):
        count += member == 0 or ids[member] != ids[member - 1]
    rows = np.empty((count, 8), np.int64)
    end = 0
    for run in range(count):
        start = end
        while end < len(ids) and ids[end] == ids[start]:
            end += 1
        for axis in range(3):
            low, high = members[start, axis], members[start, highest_column + axis]
            for member in range(start + 1, end):
                low = min(low, members[member, axis])
                high = max(high, members[member, highest_column + axis])
            rows[run, axis], rows[run, 3 + axis] = low, high
        rows[run, 6], rows[run, 7] = start, end
    return rows


@compiled_uncounted
def cell_at(rows: Ints, index: int) -> Coordinates:
    return rows[index, 0], rows[index, 1], rows[index, 2]


@compiled_uncounted
def corners_at(rows: Ints, index: int) -> tuple[Coordinates, Coordinates]:
    return cell_at(rows, index), (rows[index, 3], rows[index, 4], rows[index, 5])


@compiled
def meets_window(low: Coordinates, high: Coordinates, window: Window) -> bool:
    first, last = window
    below = high[0] < first[0] or high[1] < first[1] or high[2] < first[2]
    return not (below or low[0] > last[0] or low[1] > last[1] or low[2] > last[2])
