"""What OpenRAL's kernel computes on a grid, and the true minima that it does not look for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from openral_census.geometry.arrays import Floats, Ints, Vector
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.geometry.slabs import (
    Slabs,
    Window,
    box_slabs,
    cells_within,
    least_cell_gap,
    polytope_slabs,
)
from openral_census.kernel.boxes import least_on_boxes, visited_cells
from openral_census.kernel.tight import DOP_AXES, HullBudget, refine_gaps
from openral_census.profile import KernelSettings
from openral_census.robot.model import LinkBox, Robot


@dataclass(frozen=True)
class Cell:
    index: int
    centre_m: Vector
    """In the base frame."""


@dataclass(frozen=True)
class Pair:
    """A link and a cell. Their gap is a lower bound when positive, else minus an overlap."""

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


@dataclass(frozen=True, eq=False)
class Check:
    """One grid, one pose, and what the mirror makes of them."""

    grid: Grid
    joint_positions: dict[str, float]
    minima: Minima


@dataclass(frozen=True, eq=False)
class _LinkTest:
    """A link in the grid's frame. `slabs` give the gap of every cell but the refined ones."""

    link: str
    slabs: Slabs
    window: Window
    refined: tuple[Ints, Floats] | None = None

    def least(self, grid: Grid, window: Window | None, margin_m: float) -> Pair | None:
        if self.refined is None:
            found = least_cell_gap(self.slabs, grid, window)
        else:
            indices, gaps = self.refined
            first = int(gaps.argmin())
            refined = (float(gaps[first]), int(indices[first]))
            found = min(refined, least_cell_gap(self.slabs, grid, window, margin_m) or refined)
        if found is None:
            return None
        return Pair(self.link, Cell(found[1], grid.lattice.centre_in_base(found[1])), found[0])

    def tripping(self, grid: Grid, margin_m: float) -> Ints:
        if self.refined is None:
            return cells_within(self.slabs, grid, margin_m, self.window)
        return self.refined[0][self.refined[1] <= margin_m]


def check_grid(
    robot: Robot, joint_positions: Mapping[str, float], grid: Grid, settings: KernelSettings
) -> Minima:
    """Check every link against the grid."""
    margin_m, poses = settings.margin_m, robot.box_poses(joint_positions)
    rows = least_on_boxes(*poses, robot.box_half_extents_m, grid, margin_m + settings.band_m)
    links, visited = {}, {}
    for box, (anywhere, in_window) in zip(robot.boxes, rows, strict=True):
        links[box.link] = visited[box.link] = _pair(box.link, *anywhere)
        if in_window[1] != anywhere[1]:
            visited[box.link] = _pair(box.link, *in_window)
    if settings.tight_geometry:
        boxes = [box for box in robot.boxes if box.tight]
        for test in _link_tests(boxes, robot.base_from_boxes(joint_positions), grid, settings):
            links[test.link] = test.least(grid, None, margin_m)
            visited[test.link] = test.least(grid, test.window, margin_m)
    return Minima(links, _least(list(visited.values())), margin_m, len(grid.occupied))


def _pair(link: str, gap_m: float, index: float, x: float, y: float, z: float) -> Pair | None:
    return Pair(link, Cell(int(index), (x, y, z)), gap_m) if index >= 0 else None


def tripping_cells(
    robot: Robot, joint_positions: Mapping[str, float], grid: Grid, settings: KernelSettings
) -> dict[str, Ints]:
    """The indices of the cells that trip each link."""
    tests = _link_tests(robot.boxes, robot.base_from_boxes(joint_positions), grid, settings)
    return {test.link: test.tripping(grid, settings.margin_m) for test in tests}


def tight_links(robot: Robot, settings: KernelSettings) -> tuple[str, ...]:
    """The links that get the staged test."""
    return tuple(box.link for box in robot.boxes if box.tight and settings.tight_geometry)


def _link_tests(
    boxes: Sequence[LinkBox], poses: dict[str, Pose], grid: Grid, settings: KernelSettings
) -> Iterator[_LinkTest]:
    lattice, margin_m, budget = grid.lattice, settings.margin_m, HullBudget(settings.hull_calls)
    for box in boxes:
        pose = lattice.grid_from_base @ poses[box.link]
        placed = (pose.rotation, pose.translation, box.half_extents_m)
        window = visited_cells(
            *placed, margin_m + settings.band_m, lattice.resolution_m, lattice.size
        )
        slabs = box_slabs(pose, box.half_extents_m, lattice.resolution_m)
        if (tight := box.tight) is None or not settings.tight_geometry:
            yield _LinkTest(box.link, slabs, window)
            continue
        dop = polytope_slabs(pose, DOP_AXES, tight.lower_m, tight.upper_m, lattice.resolution_m)
        refined = None
        if len(suspects := cells_within(dop, grid, margin_m, window)):
            gaps = refine_gaps(suspects, grid, (dop, slabs), tight, pose, margin_m, budget)
            refined = (suspects, gaps)
        yield _LinkTest(box.link, dop, window, refined)


def _least(pairs: list[Pair | None]) -> Pair | None:
    """The first wins a tie, as in the kernel."""
    return min(filter(None, pairs), key=lambda pair: pair.gap_m, default=None)
