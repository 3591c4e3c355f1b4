"""The cells that one frame hits and misses, as OctoMap finds them, in a thirtieth of its time.

Points are float32 and a ray's progress float64, as in OctoMap, because rounding picks the cells
that a ray grazes.
"""

import math
import threading
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats, Ints, compiled, inlined, inner
from openral_census.geometry.nearest import bounds_of

# What a frame does to a cell. They are also a `.bt` file's codes for a leaf.
UNKNOWN, FREE, OCCUPIED = 0, 1, 2
DEPTH = 16
ORIGIN_KEY = 1 << (DEPTH - 1)
BLOCK_LEVELS = 4
BLOCK_SIDE = 1 << BLOCK_LEVELS
BLOCK_CELLS = BLOCK_SIDE**3
_MAX_CELLS = 2_000_000_000
# The box that rays are traced in is kept between frames, all `UNKNOWN`, up to this many cells.
_MOST_KEPT = 64_000_000
_scratch = threading.local()
# Rays that are walked together, and where each of their fields starts in one flat array. The range
# to the next face, that between faces, and the step in slots each have a field for every axis.
_LANES, _FIELDS = 32, 12
_SLOT, _LAST, _LENGTH, _TO, _ACROSS, _STEP = (field * _LANES for field in (0, 1, 2, 3, 6, 9))

Codes = NDArray[np.uint8]
Singles = NDArray[np.float32]
Words = NDArray[np.uint64]


class Updates(NamedTuple):
    """What one frame does to the cells of the blocks that it touches."""

    blocks: Ints
    """Each block's x, y and z: the key of any of its cells, divided by `BLOCK_SIDE`."""
    codes: Codes
    """A row for each block, indexed [x, y, z] and flattened."""


def frame_updates(
    points: Floats, origin: Floats, resolution_m: float, max_range_m: float
) -> Updates:
    """Trace the rays from `origin`, all of which must stay within the octree."""
    start = origin.astype(np.float32)
    ends, hits = _ray_ends(points.astype(np.float32), start, max_range_m)
    spanned = np.array(bounds_of(np.vstack([ends, start], dtype=np.float64))) / resolution_m
    # Padded, since rounding can take a ray one cell past its end.
    lowest, highest = (np.floor(spanned).astype(np.int64) + [[-2], [2]] + ORIGIN_KEY) // BLOCK_SIDE
    size = (highest - lowest + 1) * BLOCK_SIDE
    if (cells := math.prod(size.tolist())) > _MAX_CELLS:
        raise InputError(
            f"a depth frame spans {cells:,} cells of {resolution_m:g} m; lower map.max_range_m"
        )
    is_usual = cells <= _MOST_KEPT
    if is_usual and len(getattr(_scratch, "codes", ())) < cells:
        _scratch.codes = np.zeros(cells, np.uint8)
    codes = _scratch.codes[:cells] if is_usual else np.zeros(cells, np.uint8)
    try:
        _trace(ends, hits, start, resolution_m, lowest * BLOCK_SIDE, size, codes)
        blocks, words = _take_blocks(codes.view(np.uint64).reshape(size[0], size[1], -1))
    except BaseException:
        codes[:] = UNKNOWN
        raise
    return Updates(blocks + lowest, words.view(np.uint8).reshape(-1, BLOCK_CELLS))


@compiled
def _take_blocks(box: Words) -> tuple[Ints, Words]:
    """Move the blocks that hold a code out of a box, whose words hold eight cells along z."""
    along = BLOCK_SIDE // 8
    marks = np.zeros((len(box) // BLOCK_SIDE, box.shape[1] // BLOCK_SIDE, box.shape[2]), np.uint64)
    for x in range(len(box)):
        for y in range(box.shape[1]):
            column, own = marks[x // BLOCK_SIDE, y // BLOCK_SIDE], box[x, y]
            for z in range(len(own)):
                column[z] |= own[z]
    blocks, count = np.empty((marks.size // along, 3), np.int64), 0
    for x in range(marks.shape[0]):
        for y in range(marks.shape[1]):
            for z in range(marks.shape[2] // along):
                blocks[count, 0], blocks[count, 1], blocks[count, 2] = x, y, z
                count += (marks[x, y, along * z] | marks[x, y, along * z + 1]) != 0
    words = np.empty((count, BLOCK_CELLS // 8), np.uint64)
    for block in range(count):
        first_x, first_y = blocks[block, 0] * BLOCK_SIDE, blocks[block, 1] * BLOCK_SIDE
        word = 0
        for x in range(first_x, first_x + BLOCK_SIDE):
            for y in range(first_y, first_y + BLOCK_SIDE):
                for z in range(blocks[block, 2] * along, (blocks[block, 2] + 1) * along):
                    words[block, word], box[x, y, z] = box[x, y, z], 0
                    word += 1
    return blocks[:count], words


@inner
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


@inner
def _cell(coordinate: np.float32, resolution_m: float) -> int:
    return math.floor(np.float64(coordinate) * (1.0 / resolution_m))


@inlined
def _slot(point: Singles, resolution_m: float, corner: Ints, size: Ints) -> int:
    slot = 0
    for axis in range(3):
        slot = slot * size[axis] + _cell(point[axis], resolution_m) + ORIGIN_KEY - corner[axis]
    return slot


@inner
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
            codes[_slot(ends[ray], resolution_m, corner, size)] = OCCUPIED


@inner
def _walk_together(lanes: Floats, filled: int, codes: Codes) -> None:
    """Walk rays from cell to cell (Amanatides and Woo, 1987), freeing all but the last.

    They go in step and without branches, so that the compiler can use vector instructions. A ray
    that has ended stays in its cell.
    """
    going = filled
    while going:
        for lane in range(filled):
            codes[np.uint32(lanes[_SLOT + lane])] = FREE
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
