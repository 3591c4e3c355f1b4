"""The `.bt` file that OctoMap writes after one frame, byte for byte, in a tenth of its time.

After one frame a cell is hit, missed or unknown, so an array can stand in for the tree. Points are
float32 and a ray's progress float64, as in OctoMap, because rounding picks the cells that a ray
grazes.
"""

import math

import numpy as np
from numpy.typing import NDArray

from openral_census.geometry.arrays import Floats, Ints, compiled, inlined, inner
from openral_census.geometry.nearest import bounds_of

# The states of a node, which are also the file's two-bit codes.
_UNKNOWN, _FREE, _OCCUPIED, _INNER = 0, 1, 2, 3
_DEPTH = 16
_ORIGIN_KEY = 1 << (_DEPTH - 1)
_BLOCK_CELLS = 16
_MAX_CELLS = 64_000_000
# Rays that are walked together, and where each of their fields starts in one flat array. The range
# to the next face, that between faces, and the step in slots each have a field for every axis.
_LANES, _FIELDS = 32, 12
_SLOT, _LAST, _LENGTH, _TO, _ACROSS, _STEP = (field * _LANES for field in (0, 1, 2, 3, 6, 9))

Codes = NDArray[np.uint8]
Singles = NDArray[np.float32]


def first_frame_tree(
    points: Floats, origin: Floats, resolution_m: float, max_range_m: float
) -> tuple[bytes, int] | None:
    """Return the `.bt` file's body and its node count, or None if OctoMap must do the work."""
    if (rays := _rays_of(points, origin, resolution_m, max_range_m)) is None:
        return None
    ends, hits, start, lowest, highest = rays

    # Each level holds whole families of eight, and all lie end to end in one array.
    levels = np.arange(_DEPTH + 1)[:, None]
    corners = (lowest >> levels) & ~1
    sizes = ((highest >> levels) | 1) - corners + 1
    starts = np.concatenate([[0], sizes.prod(axis=1).cumsum()])
    codes = np.zeros(starts[-1], np.uint8)
    _trace(ends, hits, start, resolution_m, corners[0], sizes[0], codes)
    inner_nodes = _merge_levels(codes, corners, sizes, starts)
    body = np.empty(2 * inner_nodes, np.uint8)
    nodes = _write_depth_first(codes, corners, sizes, starts, body)
    return body.tobytes(), nodes


def frame_updates(
    points: Floats, origin: Floats, resolution_m: float, max_range_m: float
) -> tuple[Ints, NDArray[np.int8]] | None:
    """Return a box's lowest cell, and its updates by [x, y, z]: +1 a hit, -1 a miss, else 0.

    The box is made of whole blocks, so that it is the same for frames that differ by little.
    """
    if (rays := _rays_of(points, origin, resolution_m, max_range_m)) is None:
        return None
    ends, hits, start, lowest, highest = rays
    corner = lowest & ~(_BLOCK_CELLS - 1)
    size = (highest | (_BLOCK_CELLS - 1)) - corner + 1
    codes = np.zeros(size.prod(), np.uint8)
    _trace(ends, hits, start, resolution_m, corner, size, codes)
    signs = (codes == _OCCUPIED).view(np.int8) - (codes == _FREE).view(np.int8)
    return corner - _ORIGIN_KEY, signs.reshape(size)


def _rays_of(
    points: Floats, origin: Floats, resolution_m: float, max_range_m: float
) -> tuple[Singles, NDArray[np.bool_], Singles, Ints, Ints] | None:
    """Return the rays' ends, which of them hit, their start, and the least and greatest keys.

    Return None if none hits, or if they span too many cells or leave the octree.
    """
    start = origin.astype(np.float32)
    ends, hits = _ray_ends(points.astype(np.float32), start, max_range_m)
    if not hits.any():
        return None
    spanned = np.array([*bounds_of(ends.astype(np.float64)), start]) / resolution_m
    # Padded, since rounding can take a ray one cell past its end.
    lowest = np.floor(spanned.min(axis=0)).astype(np.int64) + _ORIGIN_KEY - 2
    highest = np.floor(spanned.max(axis=0)).astype(np.int64) + _ORIGIN_KEY + 2
    if np.prod(highest - lowest) > _MAX_CELLS or lowest.min() < 0 or highest.max() >> _DEPTH:
        return None
    return ends, hits, start, lowest, highest


@compiled
def _length(x: np.float32, y: np.float32, z: np.float32) -> float:
    return math.sqrt(np.float64(x * x + y * y + z * z))


@compiled
def _ray_ends(
    points: Singles, start: Singles, max_range_m: float
) -> tuple[Singles, NDArray[np.bool_]]:
    """Return each ray's end and whether it hits. A ray beyond the range is cut short there."""
    ends = points.copy()
    hits = np.empty(len(points), np.bool_)
    for ray in range(len(points)):
        length = _length(
            points[ray, 0] - start[0], points[ray, 1] - start[1], points[ray, 2] - start[2]
        )
        hits[ray] = length <= max_range_m
        for axis in range(0 if hits[ray] else 3):
            unit = (points[ray, axis] - start[axis]) / np.float32(length)
            ends[ray, axis] = start[axis] + unit * np.float32(max_range_m)
    return ends, hits


@compiled
def _cell(coordinate: np.float32, resolution_m: float) -> int:
    return math.floor(np.float64(coordinate) * (1.0 / resolution_m))


@inlined
def _slot(point: Singles, resolution_m: float, corner: Ints, size: Ints) -> int:
    slot = 0
    for axis in range(3):
        slot = slot * size[axis] + _cell(point[axis], resolution_m) + _ORIGIN_KEY - corner[axis]
    return slot


@compiled
def _crossings(
    start: np.float32, unit: np.float32, resolution_m: float, stride: int
) -> tuple[float, float, int]:
    """Return, for one axis, the range to the first face, that between faces, and the step."""
    if unit == 0:
        return math.inf, math.inf, 0
    sign = 1 if unit > 0 else -1
    centre = (_cell(start, resolution_m) + 0.5) * resolution_m
    face = centre + np.float64(np.float32(sign * resolution_m * 0.5))
    direction = float(np.float64(unit))
    return float(face - np.float64(start)) / direction, resolution_m / abs(direction), sign * stride


@compiled
def _trace(
    ends: Singles,
    hits: NDArray[np.bool_],
    start: Singles,
    resolution_m: float,
    corner: Ints,
    size: Ints,
    codes: Codes,
) -> None:
    """Mark the cells that the rays cross and end in. A hit beats a miss."""
    first = _slot(start, resolution_m, corner, size)
    strides = (size[1] * size[2], size[2], 1)
    lanes = np.zeros(_FIELDS * _LANES)
    filled = 0
    for ray in range(len(ends)):
        last = _slot(ends[ray], resolution_m, corner, size)
        if last != first:
            offset = (ends[ray, 0] - start[0], ends[ray, 1] - start[1], ends[ray, 2] - start[2])
            length = np.float32(_length(*offset))
            lanes[_SLOT + filled], lanes[_LAST + filled] = first, last
            lanes[_LENGTH + filled] = length
            for axis in range(3):
                at = axis * _LANES + filled
                lanes[_TO + at], lanes[_ACROSS + at], lanes[_STEP + at] = _crossings(
                    start[axis], offset[axis] / length, resolution_m, strides[axis]
                )
            filled += 1
        if filled == _LANES or (filled and ray == len(ends) - 1):
            _walk_together(lanes, filled, codes)
            filled = 0
    for ray in range(len(ends)):
        if hits[ray]:
            codes[_slot(ends[ray], resolution_m, corner, size)] = _OCCUPIED


@inner
def _walk_together(lanes: Floats, filled: int, codes: Codes) -> None:
    """Walk rays from cell to cell (Amanatides and Woo, 1987), freeing all but the last.

    They go in step and without branches, so that the compiler can use vector instructions. A ray
    that has ended stays in its cell.
    """
    going = filled
    while going:
        for lane in range(filled):
            codes[np.uint32(lanes[_SLOT + lane])] = _FREE
        going = 0
        for lane in range(_LANES):
            at_x, at_y, at_z = lane, lane + _LANES, lane + 2 * _LANES
            to_x, to_y, to_z = lanes[_TO + at_x], lanes[_TO + at_y], lanes[_TO + at_z]
            next_x, next_y = to_x + lanes[_ACROSS + at_x], to_y + lanes[_ACROSS + at_y]
            next_z = to_z + lanes[_ACROSS + at_z]
            step_x, step_y, step_z = lanes[_STEP + at_x], lanes[_STEP + at_y], lanes[_STEP + at_z]
            slot, last, length = lanes[_SLOT + lane], lanes[_LAST + lane], lanes[_LENGTH + lane]
            by_x, by_y = (to_x < to_y) & (to_x < to_z), (to_y <= to_x) & (to_y < to_z)
            to_x = next_x if by_x else to_x
            to_y = next_y if by_y else to_y
            to_z = to_z if by_x | by_y else next_z
            moved = slot + (step_x if by_x else step_y if by_y else step_z)
            goes_on = (moved != last) & ((to_x <= length) | (to_y <= length) | (to_z <= length))
            lanes[_TO + at_x], lanes[_TO + at_y], lanes[_TO + at_z] = to_x, to_y, to_z
            lanes[_SLOT + lane] = moved if goes_on else slot
            lanes[_LENGTH + lane] = length if goes_on else -math.inf
            going += goes_on


@compiled
def _at(level: int, x: int, y: int, z: int, corners: Ints, sizes: Ints, starts: Ints) -> int:
    row = (x - corners[level, 0]) * sizes[level, 1] + y - corners[level, 1]
    return int(starts[level] + row * sizes[level, 2] + z - corners[level, 2])


@compiled
def _merge_levels(codes: Codes, corners: Ints, sizes: Ints, starts: Ints) -> int:
    """Merge each eight equal leaves into one, and return the number of inner nodes."""
    inner_nodes = 0
    for level in range(_DEPTH):
        x0, y0, z0 = corners[level, 0], corners[level, 1], corners[level, 2]
        along_y, along_x = sizes[level, 2], sizes[level, 1] * sizes[level, 2]
        for x in range(x0, x0 + sizes[level, 0], 2):
            for y in range(y0, y0 + sizes[level, 1], 2):
                below = _at(level, x, y, z0, corners, sizes, starts)
                above = _at(level + 1, x >> 1, y >> 1, z0 >> 1, corners, sizes, starts)
                for family in range(along_y // 2):
                    in_any, in_all = _UNKNOWN, _INNER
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
    pending = [(_DEPTH, 0, 0, 0)]
    position = 0
    nodes = 1
    while pending:
        level, x, y, z = pending.pop()
        children = 0
        for child in range(7, -1, -1):
            node = (level - 1, 2 * x + (child & 1), 2 * y + (child >> 1 & 1), 2 * z + (child >> 2))
            code = codes[_at(node[0], node[1], node[2], node[3], corners, sizes, starts)]
            children = children << 2 | code
            nodes += code != _UNKNOWN
            if code == _INNER:
                pending.append(node)
        body[position], body[position + 1] = children & 0xFF, children >> 8
        position += 2
    return nodes
