"""An occupancy grid, numbered as OpenRAL numbers it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    Mask,
    Vector,
    add,
    as_vector,
    compiled,
    rotate,
    row,
)
from openral_census.geometry.cell_tree import CellTree, nested_tree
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
    def holding(lattice: Lattice, points: Floats, base_from_points: Pose | None = None) -> "Grid":
        """Return the cells that hold these points, which are in the base frame by default."""
        pose = lattice.grid_from_base @ (base_from_points or Pose())
        placed = (
            np.ascontiguousarray(points, np.float64),
            pose.rotation,
            as_vector(pose.translation),
        )
        indices = np.sort(_cells_holding(*placed, lattice.resolution_m, lattice.size))
        # Several times as quick as `np.unique`, which hashes.
        return Grid(lattice, indices[np.diff(indices, prepend=-1) > 0])

    def __or__(self, other: "Grid") -> "Grid":
        return Grid(self.lattice, _merge(self.occupied, other.occupied, False))

    def __and__(self, other: "Grid") -> "Grid":
        return Grid(self.lattice, _merge(self.occupied, other.occupied, True))

    def cells_around(self, cell: Ints, reach: int) -> Ints:
        """Return the x, y, z of the occupied cells within `reach` of this one along every axis."""
        layer = self.lattice.size[0] * self.lattice.size[1]
        first, end = self.occupied.searchsorted(
            [(cell[2] - reach) * layer, (cell[2] + reach + 1) * layer]
        )
        cells = self.lattice.coordinates(self.occupied[first:end])
        return cells.compress(np.maximum(*np.abs(cells[:, :2] - cell[:2]).T) <= reach, axis=0)

    @cached_property
    def tree(self) -> CellTree:
        return nested_tree(self.occupied, self.lattice.size)


@compiled
def _cells_holding(
    points: Floats, rotation: Floats, translation: Vector, cell_m: float, size: tuple[int, int, int]
) -> Ints:
    """Return the cell of each point that is in the grid, but not the same one twice in a row."""
    indices, count = np.empty(len(points), np.int64), 0
    for point in range(len(points)):
        x, y, z = add(rotate(rotation, row(points, point)), translation)
        x, y, z = x / cell_m, y / cell_m, z / cell_m
        if 0 <= x < size[0] and 0 <= y < size[1] and 0 <= z < size[2]:
            indices[count] = int(x) + size[0] * (int(y) + size[1] * int(z))
            count += count == 0 or indices[count] != indices[count - 1]
    return indices[:count]


@compiled
def _merge(first: Ints, second: Ints, only_shared: bool) -> Ints:
    """Return the union, or the intersection, of two ascending sets."""
    merged = np.empty(len(first) + len(second), np.int64)
    i = j = count = 0
    while i < len(first) or j < len(second):
        in_first = j == len(second) or (i < len(first) and first[i] <= second[j])
        in_second = i == len(first) or (j < len(second) and second[j] <= first[i])
        merged[count] = first[i] if in_first else second[j]
        count += (in_first and in_second) or not only_shared
        i, j = i + in_first, j + in_second
    return merged[:count]
