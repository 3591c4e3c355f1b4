"""The cells that one frame hits and misses, as OctoMap finds them, in a thirtieth of its time.

Points are float32 and a ray's progress float64, as in OctoMap, because rounding picks the cells
that a ray grazes.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from openral_census.geometry.arrays import Floats, Ints, compiled, inlined, inner
from openral_census.geometry.nearest import bounds_of

# What a frame does to a cell. They are also a `.bt` file's codes for a leaf.
UNKNOWN, FREE, OCCUPIED = 0, 1, 2
DEPTH = 16
_ORIGIN_KEY = 1 << (DEPTH - 1)
_BLOCK_CELLS = 16
MAX_CELLS = 64_000_000
# Rays that are walked together, and where each of their fields starts in one flat array. The range
# to the next face, that between faces, and the step in slots each have a field for every axis.
_LANES, _FIELDS = 32, 12
_SLOT, _LAST, _LENGTH, _TO, _ACROSS, _STEP = (field * _LANES for field in (0, 1, 2, 3, 6, 9))

Codes = NDArray[np.uint8]
Singles = NDArray[np.float32]


class Rays(NamedTuple):
    ends: Singles
    hits: NDArray[np.bool_]
    start: Singles
    lowest: Ints
    """The least key of any cell that they cross, as `highest` is the greatest."""
    highest: Ints

    def trace(self, resolution_m: float, corner: Ints, size: Ints, codes: Codes) -> None:
        """Mark their cells in a box of `UNKNOWN` codes, indexed [x, y, z] and flattened."""
        _trace(self.ends, self.hits, self.start, resolution_m, corner, size, codes)


def frame_updates(
    points: Floats, origin: Floats, resolution_m: float, max_range_m: float
) -> tuple[Ints, NDArray[np.int8]] | None:
    """Return a box's lowest cell, and its updates by [x, y, z]: +1 a hit, -1 a miss, else 0.

    The box is made of whole blocks, so that it is the same for frames that differ by little.
    """
    if (rays := rays_of(points, origin, resolution_m, max_range_m)) is None:
        return None
    corner = rays.lowest & ~(_BLOCK_CELLS - 1)
    size = (rays.highest | (_BLOCK_CELLS - 1)) - corner + 1
    codes = np.zeros(size.prod(), np.uint8)
    rays.trace(resolution_m, corner, size, codes)
    signs = (codes == OCCUPIED).view(np.int8) - (codes == FREE).view(np.int8)
    return corner - _ORIGIN_KEY, signs.reshape(size)


def rays_of(points: Floats, origin: Floats, resolution_m: float, max_range_m: float) -> Rays | None:
    """Return None if no ray hits, or if they span too many cells or leave the octree."""
    start = origin.astype(np.float32)
    ends, hits = _ray_ends(points.astype(np.float32), start, max_range_m)
    if not hits.any():
        return None
    spanned = np.array([*bounds_of(ends.astype(np.float64)), start]) / resolution_m
    # Padded, since rounding can take a ray one cell past its end.
    lowest = np.floor(spanned.min(axis=0)).astype(np.int64) + _ORIGIN_KEY - 2
    highest = np.floor(spanned.max(axis=0)).astype(np.int64) + _ORIGIN_KEY + 2
    if np.prod(highest - lowest) > MAX_CELLS or lowest.min() < 0 or highest.max() >> DEPTH:
        return None
    return Rays(ends, hits, start, lowest, highest)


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
