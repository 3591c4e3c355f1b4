"""An octree's occupied leaves."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from openral_census.geometry.arrays import Floats, Ints, Mask

# An octree spans 2**16 cells a side, so this is room for any of them and their neighbours.
_KEY_RANGE = 1 << 18


@dataclass(frozen=True, eq=False)
class Leaves:
    """Occupied cubes, in cells from the map's origin."""

    resolution_m: float
    corners: Ints
    """The (n, 3) minimum corner of each cube."""
    spans: Ints
    """Cells along a side: a power of two, over 1 where OctoMap merged equal cells."""

    @staticmethod
    def holding(points: Floats, resolution_m: float) -> "Leaves":
        """Return a single-cell leaf for each cell that holds one of these points."""
        cells = cells_of(points, resolution_m)
        keys = _keys(cells)
        # Neighbouring points mostly share a cell, which leaves far fewer to sort.
        changes = np.flatnonzero(np.diff(keys, prepend=keys[:1] - 1))
        corners = cells[changes[np.unique(keys[changes], return_index=True)[1]]]
        return Leaves(resolution_m, corners, np.ones(len(corners), np.int64))

    @property
    def centres_m(self) -> Floats:
        return (self.corners + self.spans[:, None] / 2) * self.resolution_m

    def hold(self, cells: Ints) -> Mask:
        """Return whether each of these (n, 3) cells lies in a leaf."""
        held = np.zeros(len(cells), np.bool_)
        for span, own in self._keys_by_span.items():
            keys = _keys(cells // span * span if span > 1 else cells)
            held |= own.take(own.searchsorted(keys), mode="clip") == keys
        return held

    @cached_property
    def _keys_by_span(self) -> dict[int, Ints]:
        keys, spans = _keys(self.corners), np.flatnonzero(np.bincount(self.spans)).tolist()
        return {span: np.sort(keys[self.spans == span]) for span in spans}

    def cells_around(self, cell: Ints, reach: int) -> Ints:
        """Return the leaves' cells that are within `reach` of this one along every axis."""
        lowest = self.corners.T - cell[:, None]
        is_near = ((lowest <= reach) & (lowest + self.spans > -reach)).all(axis=0)
        near = Leaves(self.resolution_m, self.corners[is_near], self.spans[is_near])
        cells: Ints = np.indices((2 * reach + 1,) * 3).reshape(3, -1).T + cell - reach
        return cells.compress(near.hold(cells), axis=0)

    def without_speckles(self) -> "Leaves":
        """Drop each single cell that has no occupied neighbour."""
        kept = self.spans > 1
        for step in product((-1, 0, 1), repeat=3):
            if any(step):
                kept |= self.hold(self.corners + step)
        return Leaves(self.resolution_m, self.corners[kept], self.spans[kept])


def cells_of(points: Floats, resolution_m: float) -> Ints:
    """Return the points' cells, multiplying by 1 / resolution to round as OctoMap does."""
    return np.floor(points * (1.0 / resolution_m)).astype(np.int64)


def _keys(cells: Ints) -> Ints:
    return np.asarray((cells[:, 0] * _KEY_RANGE + cells[:, 1]) * _KEY_RANGE + cells[:, 2])
