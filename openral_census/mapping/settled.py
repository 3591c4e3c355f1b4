"""Which cells a frame can still change.

OctoMap clamps a cell after a few equal updates, yet traces every ray again, at 0.3 s a frame.
From a camera that stands still, nearly every cell is clamped.
"""

import math

import numpy as np
from numpy.typing import NDArray

from openral_census.geometry.arrays import Floats, Ints, Mask, compiled
from openral_census.mapping.tracing import frame_updates
from openral_census.profile import MapSettings

# With more changed cells per ray than this, OctoMap's own tracing is quicker.
_MAX_CELLS_A_RAY = 2


def frames_to_saturate(settings: MapSettings) -> int:
    """Return how many equal updates clamp a cell, so that another changes nothing."""
    low, high, hit, miss = (
        math.log(p / (1 - p))
        for p in (settings.clamp_min, settings.clamp_max, settings.hit, settings.miss)
    )
    return math.ceil((high - low) / min(hit, -miss) + 1e-3)


class SettledCells:
    """A record of the cells that are clamped. It must see every frame that enters the octree."""

    def __init__(self, settings: MapSettings) -> None:
        self._cell_m = settings.resolution_m
        self._limit = frames_to_saturate(settings)
        self._corner = np.zeros(3, np.int64)
        self._streaks: NDArray[np.int16] = np.zeros((0, 0, 0), np.int16)
        """By cell, how many hits in a row it has had, or minus how many misses."""

    def changes(self, points: Floats, origin: Floats, range_m: float) -> tuple[Floats, Mask] | None:
        """Return the centres of the cells to update and which are hits, or None to insert all."""
        updates = frame_updates(points, origin, self._cell_m, range_m)
        if updates is None or self._limit > np.iinfo(np.int16).max:
            self._streaks[:] = 0
            return None
        corner, signs = updates
        if signs.shape != self._streaks.shape or (corner != self._corner).any():
            self._corner, self._streaks = corner, np.zeros(signs.shape, np.int16)
        room = np.empty(_MAX_CELLS_A_RAY * len(points), np.int64)
        count = _advance(self._streaks.reshape(-1), signs.reshape(-1), self._limit, room)
        if count > len(room):
            return None
        cells = np.column_stack(np.unravel_index(room[:count], signs.shape)) + corner
        return (cells + 0.5) * self._cell_m, signs.reshape(-1)[room[:count]] > 0


@compiled
def _advance(streaks: NDArray[np.int16], signs: NDArray[np.int8], limit: int, changed: Ints) -> int:
    """Count the cells that are not yet clamped, and list as many as there is room for."""
    count = 0
    for cell in range(len(signs)):
        sign = signs[cell]
        run = streaks[cell] * sign
        if sign != 0 and run < limit:
            streaks[cell] = (max(run, 0) + 1) * sign
            if count < len(changed):
                changed[count] = cell
            count += 1
    return count
