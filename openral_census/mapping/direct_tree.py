"""The `.bt` file that OctoMap writes after a few frames, byte for byte, without building its tree.

A few frames leave few distinct log-odds, so an array of bytes can stand in for the tree.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from openral_census.geometry.arrays import Ints, compiled
from openral_census.mapping.tracing import DEPTH, FREE, MAX_CELLS, OCCUPIED, UNKNOWN, Codes, Rays

# The file's code for a node with children.
_INNER = 3
# This many give at most 254 log-odds, which fit in a byte beside `UNKNOWN` and `_INNER`.
MAX_FRAMES = 7


class LogOdds(NamedTuple):
    """An octree's settings, as it holds them."""

    miss: float
    hit: float
    least: float
    greatest: float
    occupied_from: float


def direct_tree(
    frames: Sequence[Rays], resolution_m: float, odds: LogOdds
) -> tuple[bytes, int] | None:
    """Return the `.bt` file's body and its node count, or None if OctoMap must do the work."""
    lowest = np.min([rays.lowest for rays in frames], axis=0)
    highest = np.max([rays.highest for rays in frames], axis=0)
    following, file_codes = _states(len(frames), odds)
    if np.prod(highest - lowest) > MAX_CELLS or following[UNKNOWN, OCCUPIED] != OCCUPIED:
        return None

    # Each level holds whole families of eight, and all lie end to end in one array.
    levels = np.arange(DEPTH + 1)[:, None]
    corners = (lowest >> levels) & ~1
    sizes = ((highest >> levels) | 1) - corners + 1
    starts = np.concatenate([[0], sizes.prod(axis=1).cumsum()])
    codes, layout = np.zeros(starts[-1], np.uint8), (corners, sizes, starts)
    frames[0].trace(resolution_m, corners[0], sizes[0], codes)
    for rays in frames[1:]:
        updates = np.zeros(starts[1], np.uint8)
        rays.trace(resolution_m, corners[0], sizes[0], updates)
        _update(codes, updates, following)
    inner_nodes = [_merge_level(level, codes, *layout) for level in range(DEPTH)]
    if file_codes.tolist() != [UNKNOWN, FREE, OCCUPIED, _INNER]:
        codes = file_codes.take(codes)
        # OctoMap merges again once it has rounded the cells, up to the first level that gains none.
        for level, before in enumerate(inner_nodes):
            inner_nodes[level] = _merge_level(level, codes, *layout)
            if inner_nodes[level] == before:
                break
    body = np.empty(2 * sum(inner_nodes), np.uint8)
    nodes = _write_depth_first(codes, *layout, body)
    return body.tobytes(), nodes


def _states(frames: int, odds: LogOdds) -> tuple[Codes, Codes]:
    """Number the log-odds that a cell can reach.

    Return the state that follows each state and update, and each state's code in the file.
    """
    least, greatest = np.float32(odds.least), np.float32(odds.greatest)
    values: dict[int, np.float32] = {}
    states: dict[np.float32, int] = {}
    following = np.zeros((256, 3), np.uint8)
    following[:, UNKNOWN] = np.arange(256)
    for _ in range(frames):
        for state, value in [(UNKNOWN, np.float32(0)), *values.items()]:
            for update, step in ((FREE, odds.miss), (OCCUPIED, odds.hit)):
                reached = min(max(value + np.float32(step), least), greatest)
                unused = len(states) + 1 + (len(states) + 1 >= _INNER)
                following[state, update] = number = states.setdefault(reached, unused)
                values[number] = reached
    file_codes = np.full(max(_INNER, *values) + 1, _INNER, np.uint8)
    file_codes[UNKNOWN] = UNKNOWN
    for state, value in values.items():
        file_codes[state] = OCCUPIED if value >= np.float32(odds.occupied_from) else FREE
    return following, file_codes


@compiled
def _update(states: Codes, updates: Codes, following: Codes) -> None:
    for cell in range(len(updates)):
        states[cell] = following[states[cell], updates[cell]]


@compiled
def _at(level: int, x: int, y: int, z: int, corners: Ints, sizes: Ints, starts: Ints) -> int:
    row = (x - corners[level, 0]) * sizes[level, 1] + y - corners[level, 1]
    return int(starts[level] + row * sizes[level, 2] + z - corners[level, 2])


@compiled
def _merge_level(level: int, codes: Codes, corners: Ints, sizes: Ints, starts: Ints) -> int:
    """Merge each eight equal leaves into one, and return the number of inner nodes above."""
    inner_nodes = 0
    x0, y0, z0 = corners[level, 0], corners[level, 1], corners[level, 2]
    along_y, along_x = sizes[level, 2], sizes[level, 1] * sizes[level, 2]
    for x in range(x0, x0 + sizes[level, 0], 2):
        for y in range(y0, y0 + sizes[level, 1], 2):
            below = _at(level, x, y, z0, corners, sizes, starts)
            above = _at(level + 1, x >> 1, y >> 1, z0 >> 1, corners, sizes, starts)
            for family in range(along_y // 2):
                in_any, in_all = 0, 0xFF
                for offset in (0, along_y, along_x, along_x + along_y):
                    pair = below + 2 * family + offset
                    in_any |= codes[pair] | codes[pair + 1]
                    in_all &= codes[pair] & codes[pair + 1]
                code = in_any if in_any == in_all else _INNER
                codes[above + family] = code
                inner_nodes += code == _INNER
    return inner_nodes


@compiled
def _write_depth_first(codes: Codes, corners: Ints, sizes: Ints, starts: Ints, body: Codes) -> int:
    pending = [(DEPTH, 0, 0, 0)]
    position = 0
    nodes = 1
    while pending:
        level, x, y, z = pending.pop()
        children = 0
        for child in range(7, -1, -1):
            node = (level - 1, 2 * x + (child & 1), 2 * y + (child >> 1 & 1), 2 * z + (child >> 2))
            code = codes[_at(node[0], node[1], node[2], node[3], corners, sizes, starts)]
            children = children << 2 | code
            nodes += code != UNKNOWN
            if code == _INNER:
                pending.append(node)
        body[position], body[position + 1] = children & 0xFF, children >> 8
        position += 2
    return nodes
