"""The body of a `.bt` file, from blocks of log-odds. Eight equal leaves are merged into one."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from openral_census.geometry.arrays import Ints, compiled, inlined
from openral_census.mapping.tracing import (
    BLOCK_CELLS,
    BLOCK_LEVELS,
    BLOCK_SIDE,
    DEPTH,
    FREE,
    OCCUPIED,
    UNKNOWN,
    Codes,
    Singles,
)

# The file's code for a node with children.
_INNER = 3
# A block's levels lie end to end in one array, from its cells up.
_STARTS = (0, 4096, 4608, 4672, 4680)
_MOST_BYTES = 2 * (_STARTS[-1] + 1 - BLOCK_CELLS)


class _TreeNode(NamedTuple):
    code: int
    body: bytes = b""
    nodes: int = 1
    occupied: int = 0


def octree_body(blocks: Ints, values: Singles, occupied_from: np.float32) -> tuple[bytes, int, int]:
    """Return the body, its number of nodes, and its number of occupied leaves."""
    if not len(blocks):
        return b"", 0, 0
    bodies, facts = _write_blocks(values[: len(blocks)], occupied_from)
    level = {
        tuple(key): _TreeNode(code, body[:length].tobytes(), nodes, occupied)
        for key, body, (code, length, nodes, occupied) in zip(
            blocks.tolist(), bodies, facts.tolist(), strict=True
        )
    }
    for _ in range(DEPTH - BLOCK_LEVELS):
        families = defaultdict[tuple[int, ...], dict[int, _TreeNode]](dict)
        for (x, y, z), node in level.items():
            families[x >> 1, y >> 1, z >> 1][x & 1 | (y & 1) << 1 | (z & 1) << 2] = node
        level = {key: _parent_of(children) for key, children in families.items()}
    return level[0, 0, 0][1:]


def _parent_of(children: dict[int, _TreeNode]) -> _TreeNode:
    numbers = sorted(children)
    codes, bodies, nodes, occupied = zip(*map(children.get, numbers), strict=True)
    if codes in ((FREE,) * 8, (OCCUPIED,) * 8):
        return children[0]
    mask: int = sum(code << 2 * number for number, code in zip(numbers, codes, strict=True))
    body = b"".join([mask.to_bytes(2, "little"), *bodies])
    return _TreeNode(_INNER, body, 1 + sum(nodes), sum(occupied))


@compiled
def _write_blocks(values: Singles, occupied_from: np.float32) -> tuple[Codes, Ints]:
    """Return each block's bytes, and its code, length, nodes and occupied leaves."""
    bodies = np.empty((len(values), _MOST_BYTES), np.uint8)
    facts = np.empty((len(values), 4), np.int64)
    codes, pending = np.empty(_STARTS[-1] + 1, np.uint8), np.empty((8 * BLOCK_LEVELS, 4), np.int64)
    for block in range(len(values)):
        own = values[block]
        for cell in range(BLOCK_CELLS):
            codes[cell] = (own[cell] == own[cell]) + (own[cell] >= occupied_from)
        for level in range(BLOCK_LEVELS):
            _merge_level(level, codes)
        facts[block, 0] = codes[-1]
        facts[block, 1], facts[block, 2], facts[block, 3] = _write(codes, pending, bodies[block])
    return bodies, facts


@inlined
def _at(level: int, x: int, y: int, z: int) -> int:
    side = BLOCK_SIDE >> level
    return _STARTS[level] + (x * side + y) * side + z


@inlined
def _merge_level(level: int, codes: Codes) -> None:
    side = BLOCK_SIDE >> level
    for x in range(0, side, 2):
        for y in range(0, side, 2):
            below, above = _at(level, x, y, 0), _at(level + 1, x >> 1, y >> 1, 0)
            for family in range(side // 2):
                in_any, in_all = 0, 0xFF
                for offset in (0, side, side * side, side * side + side):
                    pair = np.uint32(below + 2 * family + offset)
                    in_any |= codes[pair] | codes[pair + np.uint32(1)]
                    in_all &= codes[pair] & codes[pair + np.uint32(1)]
                codes[np.uint32(above + family)] = in_any if in_any == in_all else _INNER


@inlined
def _write(codes: Codes, pending: Ints, body: Codes) -> tuple[int, int, int]:
    """Write a block depth first."""
    pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = BLOCK_LEVELS, 0, 0, 0
    waiting, occupied = int(codes[-1] == _INNER), int(codes[-1] == OCCUPIED)
    length, nodes = 0, 1
    while waiting:
        waiting -= 1
        level = pending[waiting, 0] - 1
        x, y, z = 2 * pending[waiting, 1], 2 * pending[waiting, 2], 2 * pending[waiting, 3]
        mask = 0
        for child in range(7, -1, -1):
            at_x, at_y, at_z = x + (child & 1), y + (child >> 1 & 1), z + (child >> 2)
            code = codes[np.uint32(_at(level, at_x, at_y, at_z))]
            mask = mask << 2 | code
            nodes += code != UNKNOWN
            occupied += code == OCCUPIED
            if code == _INNER:
                pending[waiting, 0], pending[waiting, 1] = level, at_x
                pending[waiting, 2], pending[waiting, 3] = at_y, at_z
                waiting += 1
        body[length], body[length + 1] = mask & 0xFF, mask >> 8
        length += 2
    return length, nodes, occupied
