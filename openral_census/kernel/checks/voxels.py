"""Shapes against occupied cells: what the kernel computes, and the true minima that it does not."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from openral_census.base.profile import KernelSettings
from openral_census.geometry.arrays import Ints, Vector
from openral_census.geometry.grid import Grid
from openral_census.kernel.checks.payloads import PayloadCells, check_payloads
from openral_census.kernel.shapes import SHAPE_KINDS
from openral_census.kernel.shapes.tight import nearest_cells_to_dops, staged_tests
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions


@dataclass(frozen=True, slots=True)
class Cell:
    index: int
    centre_m: Vector
    """The cell's centre, in the base frame."""


@dataclass(frozen=True, slots=True)
class Pair:
    """A link and a cell. Their gap is a lower bound when positive, else minus an overlap."""

    link: str
    cell: Cell
    gap_m: float


@dataclass(frozen=True, slots=True)
class Minima:
    """The mirror's answer for one grid and one arm pose."""

    links: dict[str, Pair | None]
    """Each link's least gap over the whole grid; None if no cell is occupied."""
    kernel_pair: Pair | None
    """The least gap among the cells that the kernel visits; None if it visits no occupied one."""
    margin_m: float
    cell_count: int
    payloads: dict[str, PayloadCells] = field(default_factory=dict)
    """The results for carried objects. Each is in `links` too, with its least non-exempt gap."""

    @property
    def dominant(self) -> Pair | None:
        pairs = filter(None, self.links.values())
        return min(pairs, key=lambda pair: (not self.trips(pair), pair.gap_m), default=None)

    @property
    def clearance_m(self) -> float | None:
        """The least excess of any gap over its threshold; None if no cell counts."""
        pairs = filter(None, self.links.values())
        return min((pair.gap_m - self.threshold_m(pair.link) for pair in pairs), default=None)

    @property
    def is_advisory(self) -> bool:
        """Whether the kernel refuses the action without latching."""
        own = self.payloads.get(self.kernel_pair.link) if self.kernel_pair else None
        return own is not None and own.advisory

    def threshold_m(self, link: str) -> float:
        return self.payloads[link].threshold_m if link in self.payloads else self.margin_m

    @property
    def stops(self) -> bool:
        return self.trips(self.kernel_pair)

    def trips(self, pair: Pair | None) -> bool:
        return pair is not None and pair.gap_m <= self.threshold_m(pair.link)


def check_grid(
    model: CollisionModel, positions: JointPositions, grid: Grid, settings: KernelSettings
) -> Minima:
    """Check every shape against the grid: the robot's, and then those of what it carries."""
    minima = _check_robot(model.unladen, positions, grid, settings)
    if not (payloads := check_payloads(model, positions, grid, settings.hull_calls)):
        return minima
    pairs = {
        name: None if own.cell is None else _pair(name, *_row((own.gap_m or 0.0, own.cell), grid))
        for name, own in payloads.items()
    }
    ranks = {name: (own.advisory, own.gap_m or 0.0) for name, own in payloads.items() if own.stops}
    first = (
        pairs[min(ranks, key=ranks.__getitem__)]
        if ranks and not minima.stops
        else minima.kernel_pair
    )
    return replace(minima, links=minima.links | pairs, kernel_pair=first, payloads=payloads)


def _check_robot(
    model: CollisionModel, positions: JointPositions, grid: Grid, settings: KernelSettings
) -> Minima:
    rotations, centres = model.placements(positions)
    beyond_m = settings.margin_m + settings.band_m
    rows = []
    for kind, own in model.kinds.items():
        placed = (rotations[own], centres[own], model.sizes[own], model.shape_links[own])
        rows += SHAPE_KINDS[kind].nearest_cells(*placed, grid, beyond_m).tolist()
    if settings.tight_geometry:
        by_dop = nearest_cells_to_dops(model, rotations, centres, grid, beyond_m)
        spared = {number for number, own in by_dop.items() if own[0][0] > settings.margin_m}
        rows = [by_dop.get(number, own) for number, own in enumerate(rows)]
        if len(spared) < len(by_dop):
            for number, test in staged_tests(model, positions, grid, settings, spared).items():
                rows[number] = [_row(test.least(window), grid) for window in (None, test.window)]

    links: dict[str, Pair | None] = dict.fromkeys(model.links)
    kernel_pair = None
    # The first shape wins a tie, as in the kernel.
    for each, (anywhere, visited) in zip(model.shapes, rows, strict=True):
        known = links[each.link]
        if anywhere[1] >= 0 and (known is None or anywhere[0] < known.gap_m):
            links[each.link] = _pair(each.link, *anywhere)
        if visited[1] >= 0 and (kernel_pair is None or visited[0] < kernel_pair.gap_m):
            kernel_pair = _pair(each.link, *visited)
    return Minima(links, kernel_pair, settings.margin_m, len(grid.occupied))


def tripping_cells(
    model: CollisionModel, positions: JointPositions, grid: Grid, settings: KernelSettings
) -> dict[str, Ints]:
    """Return the indices of the cells that trip each link."""
    of_payloads = check_payloads(model, positions, grid, settings.hull_calls)
    model = model.unladen
    staged = staged_tests(model, positions, grid, settings) if settings.tight_geometry else {}
    cells = dict.fromkeys(model.links, np.empty(0, np.int64))
    for number, (each, pose) in enumerate(model.placed(positions, grid.lattice.grid_from_base)):
        if number in staged:
            own = staged[number].tripping
        else:
            own = SHAPE_KINDS[each.shape.kind].cells_near(each.at(pose), grid, settings.margin_m)
        cells[each.link] = np.union1d(cells[each.link], own)
    return cells | {name: np.array(own.tripping, np.int64) for name, own in of_payloads.items()}


def tight_links(model: CollisionModel, settings: KernelSettings) -> tuple[str, ...]:
    """Return the links that get the staged test."""
    return tuple(dict.fromkeys(s.link for s in model.shapes if s.tight and settings.tight_geometry))


def _pair(link: str, gap_m: float, index: float, x: float, y: float, z: float) -> Pair:
    return Pair(link, Cell(int(index), (x, y, z)), gap_m)


def _row(least: tuple[float, int] | None, grid: Grid) -> tuple[float, ...]:
    return (*least, *grid.lattice.centre_in_base(least[1])) if least else (math.inf, -1)
