"""What OpenRAL's kernel computes on a grid, and the true minima that it does not look for."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import Floats, Ints, Vector, as_vector
from openral_census.geometry.boxes import cells_within, least_cell_gap
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.profile import KernelSettings
from openral_census.robot.model import Robot


@dataclass(frozen=True)
class Cell:
    index: int
    centre_m: Vector
    """In the base frame."""


@dataclass(frozen=True)
class Pair:
    """A link and a cell. Their gap is a lower bound when positive, else minus the overlap."""

    link: str
    cell: Cell
    gap_m: float


@dataclass(frozen=True)
class Minima:
    """The mirror's answer for one grid and one arm pose."""

    links: dict[str, Pair | None]
    """Each link's least gap over the whole grid; None if no cell is occupied."""
    kernel_pair: Pair | None
    """The least among the cells that the kernel visits; None if it would meet none."""
    margin_m: float
    cell_count: int

    @property
    def dominant(self) -> Pair | None:
        return _least(list(self.links.values()))

    @property
    def stops(self) -> bool:
        return self.trips(self.kernel_pair)

    def trips(self, pair: Pair | None) -> bool:
        return pair is not None and pair.gap_m <= self.margin_m


def check_grid(
    robot: Robot, joint_positions: Mapping[str, float], grid: Grid, settings: KernelSettings
) -> Minima:
    """Check every link's box against the grid."""
    lattice = grid.lattice
    grid_from_base = lattice.base_from_grid.inverse()
    base_from_boxes = robot.base_from_boxes(joint_positions)

    def pair(link: str, found: tuple[float, int] | None) -> Pair | None:
        if found is None:
            return None
        centre = lattice.centres_in_base(np.array([found[1]]))[0]
        return Pair(link, Cell(found[1], as_vector(centre)), found[0])

    links, visited = {}, []
    for box in robot.boxes:
        pose, half = grid_from_base @ base_from_boxes[box.link], box.half_extents_m
        window = _visited_cells(pose, half, lattice, settings.margin_m)
        links[box.link] = pair(box.link, least_cell_gap(pose, half, grid))
        visited.append(pair(box.link, least_cell_gap(pose, half, grid, window)))
    return Minima(links, _least(visited), settings.margin_m, len(grid.occupied))


def tripping_cells(
    robot: Robot, joint_positions: Mapping[str, float], grid: Grid, settings: KernelSettings
) -> Ints:
    """The index of every cell that trips any link."""
    grid_from_base = grid.lattice.base_from_grid.inverse()
    poses = robot.base_from_boxes(joint_positions)
    found = [
        cells_within(grid_from_base @ poses[box.link], box.half_extents_m, grid, settings.margin_m)
        for box in robot.boxes
    ]
    return np.unique(np.concatenate(found))


def _visited_cells(
    grid_from_box: Pose, half_extents_m: Floats, lattice: Lattice, margin_m: float
) -> tuple[Ints, Ints]:
    reach = np.abs(grid_from_box.rotation) @ half_extents_m + margin_m + lattice.resolution_m / 2
    ends = np.floor((grid_from_box.translation + [-reach, reach]) / lattice.resolution_m)
    first, last = np.clip(ends, 0, np.array(lattice.size) - 1).astype(np.int64)
    return first, last


def _least(pairs: list[Pair | None]) -> Pair | None:
    """The first wins a tie, as in the kernel."""
    return min(filter(None, pairs), key=lambda pair: pair.gap_m, default=None)
