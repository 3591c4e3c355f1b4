"""OctoMap's log-odds, cell for cell, in flat blocks that a compiled loop can walk."""

import copy
from typing import NamedTuple

import numpy as np
import octomap

from openral_census.geometry.arrays import Ints, Mask, compiled
from openral_census.mapping.leaves import Leaves
from openral_census.mapping.octree_writing import octree_body
from openral_census.mapping.tracing import (
    BLOCK_CELLS,
    BLOCK_LEVELS,
    BLOCK_SIDE,
    OCCUPIED,
    ORIGIN_KEY,
    UNKNOWN,
    Codes,
    Singles,
    Updates,
)
from openral_census.profile import MapSettings

_GROWTH = 1.5


class _Odds(NamedTuple):
    miss: np.float32
    hit: np.float32
    least: np.float32
    greatest: np.float32
    occupied_from: np.float32


class LogOdds:
    """The log-odds of a map's cells.

    A cell that no ray has met is NaN, and only blocks that a ray has met take memory.
    """

    def __init__(self, settings: MapSettings) -> None:
        self._cell_m = settings.resolution_m
        tree = empty_octree(settings)
        self._header = bytes(tree.writeBinary())
        steps = (tree.getProbMissLog(), tree.getProbHitLog())
        bounds = (tree.getClampingThresMinLog(), tree.getClampingThresMaxLog())
        self._odds = _Odds(*map(np.float32, (*steps, *bounds, tree.getOccupancyThresLog())))
        self._rows: dict[tuple[int, ...], int] = {}
        self._values = np.empty((0, BLOCK_CELLS), np.float32)
        self._occupied = np.empty(0, np.int64)
        """How many occupied cells each row has."""
        self._leaves: Leaves | None = None

    @property
    def cells(self) -> int:
        """The number of cells that take memory, whether they are known or not."""
        return len(self._rows) * BLOCK_CELLS

    def update(self, updates: Updates) -> Mask:
        """Apply a frame. Return which of its blocks changed; the others have clamped."""
        known = len(self._rows)
        keys = map(tuple, updates.blocks.tolist())
        rows = np.array([self._rows.setdefault(key, len(self._rows)) for key in keys], np.int64)
        if len(self._rows) > len(self._values):
            self._grow(known)
        changed, has_flipped = _update(
            self._values, self._occupied, rows, known, updates.codes, self._odds
        )
        if has_flipped:
            self._leaves = None
        return changed

    def leaves(self) -> Leaves:
        """Return the occupied cells: the same object, for as long as they stay the same."""
        if self._leaves is None:
            cells = _occupied_cells(
                self._values, self._occupied, self._blocks, self._odds.occupied_from
            )
            self._leaves = Leaves(self._cell_m, cells, np.ones(len(cells), np.int64))
        return self._leaves

    def copied(self) -> "LogOdds":
        other = copy.copy(self)
        other._rows = dict(self._rows)
        other._values = self._values[: len(self._rows)].copy()
        other._occupied = self._occupied[: len(self._rows)].copy()
        return other

    def as_file(self) -> tuple[bytes, int]:
        """Return the content of a `.bt` file, and how many occupied leaves that has."""
        body, nodes, occupied = octree_body(self._blocks, self._values, self._odds.occupied_from)
        return self._header.replace(b"\nsize 0\n", b"\nsize %d\n" % nodes) + body, occupied

    @property
    def _blocks(self) -> Ints:
        return np.array(list(self._rows), np.int64).reshape(-1, 3)

    def _grow(self, known: int) -> None:
        room = int(len(self._rows) * (_GROWTH if known else 1))
        values, occupied = np.empty((room, BLOCK_CELLS), np.float32), np.zeros(room, np.int64)
        values[:known], occupied[:known] = self._values[:known], self._occupied[:known]
        self._values, self._occupied = values, occupied


def empty_octree(settings: MapSettings) -> octomap.OcTree:
    tree = octomap.OcTree(settings.resolution_m)
    tree.setProbHit(settings.hit)
    tree.setProbMiss(settings.miss)
    tree.setClampingThresMin(settings.clamp_min)
    tree.setClampingThresMax(settings.clamp_max)
    tree.setOccupancyThres(settings.occupied_above)
    return tree


@compiled
def _update(
    values: Singles, occupied: Ints, rows: Ints, known: int, codes: Codes, odds: _Odds
) -> tuple[Mask, bool]:
    """Apply a frame's codes to the blocks, of which the rows from `known` on are new.

    Return which blocks changed, and whether any cell has filled or emptied.
    """
    miss, hit, least, greatest, occupied_from = odds
    changed, flips = np.empty(len(rows), np.bool_), 0
    for block, row in enumerate(rows):
        own, given = values[row], codes[block]
        if row >= known:
            own[:] = np.nan
        # Counted in 32 bits and without branches, so that the loop uses vector instructions.
        changes = filled = flipped = np.int32(0)
        for cell in range(BLOCK_CELLS):
            before, code = own[cell], given[cell]
            after = (before if before == before else np.float32(0)) + (
                hit if code == OCCUPIED else miss
            )
            after = least if after < least else greatest if after > greatest else after
            after = before if code == UNKNOWN else after
            own[cell] = after
            changes = np.int32(changes + ((code != UNKNOWN) & (after != before)))
            filled = np.int32(filled + (after >= occupied_from))
            flipped = np.int32(flipped + ((after >= occupied_from) != (before >= occupied_from)))
        changed[block], occupied[row] = changes > 0, filled
        flips += int(flipped)
    return changed, flips > 0


@compiled
def _occupied_cells(values: Singles, counts: Ints, blocks: Ints, occupied_from: np.float32) -> Ints:
    total = found = 0
    for count in counts:
        total += count
    cells = np.empty((total, 3), np.int64)
    for row in range(len(blocks)):
        own, end = values[row], found + counts[row]
        for cell in range(BLOCK_CELLS if counts[row] else 0):
            if own[cell] >= occupied_from:
                for axis in range(3):
                    within = cell >> BLOCK_LEVELS * (2 - axis) & BLOCK_SIDE - 1
                    cells[found, axis] = blocks[row, axis] * BLOCK_SIDE + within - ORIGIN_KEY
                found += 1
                if found == end:
                    break
    return cells
