"""The occupied leaves of an OctoMap file (`.bt` or `.ot`), as integer keys.

octomap-python lists leaves slowly and in float32, and keeps a partial tree from a truncated file.
"""

import math
import re
import struct

import numpy as np
from numpy.typing import NDArray

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Ints, compiled, inlined
from openral_census.mapping.leaves import Leaves

_DEPTH = 16
_BINARY_HEADER = b"# Octomap OcTree binary file"
_FULL_HEADER = b"# Octomap OcTree file"
# Before OctoMap 1.0 a `.bt` began with a tree type, a resolution and a count of nodes, in binary.
_OLD_HEADER = struct.Struct("<idI")
_OLD_TREE_TYPE = struct.pack("<i", 3)
_DATA_LINE = re.compile(rb"^data[ \t\r]*\n", re.MULTILINE)
# Bytes that a node of the full format holds before its child mask; log-odds come first.
_FULL_NODE_BYTES = {"OcTree": 4, "OcTreeStamped": 4, "ColorOcTree": 7}
_TRUNCATED, _TOO_DEEP = -1, -2
# Room for this many leaves spares most trees a second walk.
_USUAL_LEAVES = 1 << 15


def parse_octree(content: bytes, source: str, occupied_above: float = 0.5) -> Leaves:
    """Read a whole file. Its header gives the format, whatever the file is called.

    Only the full format holds probabilities for `occupied_above` to act on.
    """
    if content.startswith(_OLD_TREE_TYPE) and len(content) >= _OLD_HEADER.size:
        _, resolution_m, nodes = _OLD_HEADER.unpack_from(content)
        body = content[_OLD_HEADER.size :]
        return _check_node_count(
            parse_octree_body(body, True, "OcTree", resolution_m, source, occupied_above),
            nodes,
            source,
        )
    binary = content.startswith(_BINARY_HEADER)
    if not binary and not content.startswith(_FULL_HEADER):
        raise InputError(f"{source}: not an OctoMap file; valid: .bt and .ot")
    if not (data_line := _DATA_LINE.search(content)):
        raise InputError(f"{source}: truncated: the header has no 'data' line")
    lines = content[: data_line.start()].decode("ascii", "replace").splitlines()
    header = {words[0]: words[1] for words in map(str.split, lines) if len(words) > 1}
    try:
        tree_type, nodes, resolution_m = header["id"], int(header["size"]), float(header["res"])
    except (KeyError, ValueError) as error:
        raise InputError(f"{source}: the header needs 'id', a whole 'size' and 'res'") from error
    body = content[data_line.end() :]
    return _check_node_count(
        parse_octree_body(body, binary, tree_type, resolution_m, source, occupied_above),
        nodes,
        source,
    )


def _check_node_count(read: tuple[Leaves, int], nodes: int, source: str) -> Leaves:
    leaves, nodes_read = read
    if nodes_read != nodes:
        raise InputError(f"{source}: truncated or damaged: {nodes_read} of {nodes} nodes")
    return leaves


def parse_octree_body(
    body: bytes,
    binary: bool,
    tree_type: str,
    resolution_m: float,
    source: str,
    occupied_above: float,
) -> tuple[Leaves, int]:
    """Read what follows the header, and count its nodes."""
    if not 1e-6 <= resolution_m <= 1e3:
        raise InputError(f"{source}: resolution {resolution_m} is not a cell size in metres")
    if not binary and tree_type not in _FULL_NODE_BYTES:
        valid = ", ".join(_FULL_NODE_BYTES)
        raise InputError(f"{source}: unknown tree type {tree_type!r}; valid: {valid}")
    cubes = np.empty((_USUAL_LEAVES, 4), np.int64)
    count = nodes = 0
    if body:
        stream = np.frombuffer(bytearray(body), np.uint8)
        node_bytes = 0 if binary else _FULL_NODE_BYTES[tree_type]
        least_log_odds = np.float32(math.log(occupied_above / (1 - occupied_above)))
        count, nodes = _walk(stream, node_bytes, least_log_odds, cubes)
        if count < 0:
            problem = "truncated" if count == _TRUNCATED else f"deeper than {_DEPTH} levels"
            raise InputError(f"{source}: the tree is {problem}, after {nodes} nodes")
        if count > len(cubes):
            cubes = np.empty((count, 4), np.int64)
            _walk(stream, node_bytes, least_log_odds, cubes)
    return Leaves(resolution_m, cubes[:count, :3].copy(), cubes[:count, 3].copy()), nodes


@compiled
def _walk(
    stream: NDArray[np.uint8], node_bytes: int, least_log_odds: np.float32, cubes: Ints
) -> tuple[int, int]:
    """Count occupied leaves and nodes, depth first, filling `cubes` (x, y, z, span) if it has room.

    `node_bytes` 0 is the binary format: two bits a child, for none, free, occupied or inner.
    """
    pending = np.empty((8 * (_DEPTH + 1), 4), np.int64)
    pending[0, :3], pending[0, 3] = -(1 << (_DEPTH - 1)), 1 << _DEPTH
    waiting, position, count, nodes = 1, 0, 0, 1
    while waiting:
        waiting -= 1
        x, y, z = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        span = pending[waiting, 3]
        start, position = position, position + (node_bytes + 1 if node_bytes else 2)
        if position > len(stream):
            return _TRUNCATED, nodes
        children = int(stream[position - 1])
        if not node_bytes:
            children = children << 8 | int(stream[start])
        elif not children and stream[start : start + 4].view(np.float32)[0] >= least_log_odds:
            count = _add_cube(cubes, count, x, y, z, span)
        if children and span == 1:
            return _TOO_DEEP, nodes
        half = span // 2
        for child in range(7, -1, -1):
            code = 3 * (children >> child & 1) if node_bytes else children >> 2 * child & 3
            nodes += code != 0
            at = (x + half * (child & 1), y + half * (child >> 1 & 1), z + half * (child >> 2))
            if code == 2:
                count = _add_cube(cubes, count, at[0], at[1], at[2], half)
            elif code == 3:
                waiting = _add_cube(pending, waiting, at[0], at[1], at[2], half)
    return count, nodes


@inlined
def _add_cube(cubes: Ints, count: int, x: int, y: int, z: int, span: int) -> int:
    if count < len(cubes):
        cubes[count, 0], cubes[count, 1], cubes[count, 2], cubes[count, 3] = x, y, z, span
    return count + 1
