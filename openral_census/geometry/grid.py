"""An occupancy grid, numbered as OpenRAL numbers it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from openral_census.geometry.arrays import Floats, Ints, Mask, Vector, as_vector, compiled
from openral_census.geometry.pose import Pose

_BLOCK_CELLS = 8


@dataclass(frozen=True, eq=False)
class Lattice:
    """Where the cells are. The grid frame's origin is the minimum corner of cell 0."""

    base_from_grid: Pose
    resolution_m: float
    size: tuple[int, int, int]

    @property
    def extent_m(self) -> Floats:
        return np.array(self.size, np.float64) * self.resolution_m

    @cached_property
    def grid_from_base(self) -> Pose:
        return self.base_from_grid.inverse()

    def empty_occupancy(self) -> Mask:
        """An array indexed [z, y, x], so that its flat order is the cell index."""
        return np.zeros(self.size[::-1], np.bool_)

    def coordinates(self, indices: Ints) -> Ints:
        """The (n, 3) x, y, z of cells; an index is x + size_x * (y + size_y * z)."""
        z, y, x = np.unravel_index(indices, self.size[::-1])
        return np.stack([x, y, z], axis=-1).astype(np.int64)

    def coordinates_of(self, index: int) -> tuple[int, int, int]:
        rest, x = divmod(index, self.size[0])
        return x, rest % self.size[1], rest // self.size[1]

    def centre_in_base(self, index: int) -> Vector:
        x, y, z = self.coordinates_of(index)
        centre = np.array([x + 0.5, y + 0.5, z + 0.5]) * self.resolution_m
        return as_vector(self.base_from_grid.apply(centre))

    def centres_in_base(self, indices: Ints) -> Floats:
        return self.base_from_grid.apply((self.coordinates(indices) + 0.5) * self.resolution_m)


@dataclass(frozen=True, eq=False)
class CellBlocks:
    """Occupied cells grouped by neighbourhood, so that a search can skip a group at once.

    Block b holds rows `starts[b]:starts[b + 1]`, all within `lowest[b]` to `highest[b]`.
    """

    indices: Ints
    coordinates: Ints
    starts: Ints
    lowest: Ints
    highest: Ints


@dataclass(frozen=True, eq=False)
class Grid:
    """The occupied cells of a lattice, as ascending indices."""

    lattice: Lattice
    occupied: Ints

    @staticmethod
    def from_occupancy(lattice: Lattice, occupancy: Mask) -> "Grid":
        return Grid(lattice, np.flatnonzero(occupancy).astype(np.int64, copy=False))

    @staticmethod
    def holding(lattice: Lattice, points_in_base: Floats) -> "Grid":
        cells = np.floor(lattice.grid_from_base.apply(points_in_base) / lattice.resolution_m)
        inside = cells[((cells >= 0) & (cells < lattice.size)).all(axis=1)].astype(np.int64)
        return Grid(lattice, np.unique(np.ravel_multi_index(inside.T[::-1], lattice.size[::-1])))

    def __or__(self, other: "Grid") -> "Grid":
        return Grid(self.lattice, np.union1d(self.occupied, other.occupied))

    def __and__(self, other: "Grid") -> "Grid":
        return Grid(self.lattice, np.intersect1d(self.occupied, other.occupied, assume_unique=True))

    @cached_property
    def blocks(self) -> CellBlocks:
        coordinates, block_ids = _locate(self.occupied, *self.lattice.size[:2])
        # In the narrowest type, which for a kernel's grid numpy sorts by radix.
        narrow = block_ids.astype(np.min_scalar_type(block_ids.max(initial=0)))
        order = np.argsort(narrow, kind="stable")
        return CellBlocks(self.occupied[order], *_group(coordinates, block_ids, order))


@compiled
def _locate(indices: Ints, size_x: int, size_y: int) -> tuple[Ints, Ints]:
    """Each cell's coordinates and block. Ascending indices need a division only on a new row."""
    coordinates, block_ids = np.empty((len(indices), 3), np.int64), np.empty_like(indices)
    blocks_x, blocks_y = size_x // _BLOCK_CELLS + 1, size_y // _BLOCK_CELLS + 1
    row_start, y, z = 0, 0, 0
    for cell, index in enumerate(indices):
        if index - row_start >= size_x:
            row_start = index // size_x * size_x
            z, y = divmod(index // size_x, size_y)
        x = index - row_start
        coordinates[cell, 0], coordinates[cell, 1], coordinates[cell, 2] = x, y, z
        layer = y // _BLOCK_CELLS + blocks_y * (z // _BLOCK_CELLS)
        block_ids[cell] = x // _BLOCK_CELLS + blocks_x * layer
    return coordinates, block_ids


@compiled
def _group(coordinates: Ints, block_ids: Ints, order: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """The coordinates in `order`, where each block starts among them, and its two corners."""
    grouped, starts = np.empty_like(coordinates), np.empty(len(order) + 1, np.int64)
    blocks = 0
    for position, cell in enumerate(order):
        for axis in range(3):
            grouped[position, axis] = coordinates[cell, axis]
        if position == 0 or block_ids[cell] != block_ids[order[position - 1]]:
            starts[blocks] = position
            blocks += 1
    starts[blocks] = len(order)
    lowest, highest = np.empty((blocks, 3), np.int64), np.empty((blocks, 3), np.int64)
    for block in range(blocks):
        for axis in range(3):
            low = high = grouped[starts[block], axis]
            for position in range(starts[block], starts[block + 1]):
                low, high = min(low, grouped[position, axis]), max(high, grouped[position, axis])
            lowest[block, axis], highest[block, axis] = low, high
    return grouped, starts[: blocks + 1].copy(), lowest, highest
