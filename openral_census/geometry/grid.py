"""An occupancy grid, numbered as OpenRAL numbers it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from openral_census.geometry.arrays import Floats, Ints, Mask, Vector, as_vector
from openral_census.geometry.pose import Pose

_BLOCK_CELLS = 4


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

    def centre_in_base(self, index: int) -> Vector:
        rest, x = divmod(index, self.size[0])
        z, y = divmod(rest, self.size[1])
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
        return Grid(lattice, np.flatnonzero(occupancy).astype(np.int64))

    @cached_property
    def blocks(self) -> CellBlocks:
        coordinates = self.lattice.coordinates(self.occupied)
        block_ids = np.ravel_multi_index(tuple((coordinates // _BLOCK_CELLS).T), self.lattice.size)
        order = np.argsort(block_ids, kind="stable")
        coordinates = coordinates[order]
        starts = np.flatnonzero(np.diff(block_ids[order], prepend=-1))
        return CellBlocks(
            self.occupied[order],
            coordinates,
            np.append(starts, len(order)),
            np.minimum.reduceat(coordinates, starts),
            np.maximum.reduceat(coordinates, starts),
        )
