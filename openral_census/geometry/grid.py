"""An occupancy grid, numbered as OpenRAL numbers it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from openral_census.geometry.arrays import Floats, Ints, Mask, Vector, as_vector
from openral_census.geometry.blocks import CellBlocks, nest_cells
from openral_census.geometry.pose import Pose


@dataclass(frozen=True, eq=False)
class Lattice:
    """The placement and size of a grid's cells. Its frame's origin is cell 0's minimum corner."""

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
        """Return an all-False array indexed [z, y, x], so that its flat order is the cell index."""
        return np.zeros(self.size[::-1], np.bool_)

    def coordinates(self, indices: Ints) -> Ints:
        """Return the cells' (n, 3) x, y, z. An index is x + size_x * (y + size_y * z)."""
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
        indices = np.sort(np.ravel_multi_index(inside.T[::-1], lattice.size[::-1]))
        # Several times as quick as `np.unique`, which hashes.
        return Grid(lattice, indices[np.diff(indices, prepend=-1) > 0])

    def __or__(self, other: "Grid") -> "Grid":
        added = np.setdiff1d(other.occupied, self.occupied, assume_unique=True)
        return Grid(
            self.lattice, np.insert(self.occupied, np.searchsorted(self.occupied, added), added)
        )

    def __and__(self, other: "Grid") -> "Grid":
        return Grid(self.lattice, np.intersect1d(self.occupied, other.occupied, assume_unique=True))

    @cached_property
    def blocks(self) -> CellBlocks:
        return nest_cells(self.occupied, self.lattice.size)
