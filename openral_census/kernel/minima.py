"""Shapes against occupied cells: what the kernel computes, and the true minima that it does not."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from openral_census.geometry.arrays import Floats, Ints
from openral_census.geometry.grid import Grid
from openral_census.kernel.engine.posed import Posed
from openral_census.kernel.payload_gaps import PayloadCells, check_payloads
from openral_census.kernel.rules import Rules
from openral_census.kernel.trip import Cell
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions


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

    def threshold_m(self, link: str) -> float:
        return self.payloads[link].threshold_m if link in self.payloads else self.margin_m

    @property
    def stops(self) -> bool:
        return self.trips(self.kernel_pair)

    def trips(self, pair: Pair | None) -> bool:
        return pair is not None and pair.gap_m <= self.threshold_m(pair.link)


def check_grid(
    model: CollisionModel,
    positions: JointPositions,
    grid: Grid,
    rules: Rules,
    extra_margin_m: float = 0.0,
) -> Minima:
    """Check every shape against the grid: the robot's, and then those of what it carries."""
    names = model.unladen.links
    posed = Posed(model.unladen, positions, rules, grid, extra_margin_m)
    *nearest, visited = (
        Pair(names[int(link)], Cell(int(index), (x, y, z)), gap_m) if index >= 0 else None
        for gap_m, index, link, x, y, z in posed.nearest_cells()
    )
    links = dict(zip(names, nearest, strict=True))
    minima = Minima(links, visited, posed.margin_m, len(grid.occupied))
    if not model.payloads:
        return minima

    payloads = check_payloads(model, positions, grid, rules, extra_margin_m)
    for name, own in payloads.items():
        links[name] = None
        if own.cell is not None and own.gap_m is not None:
            cell = Cell(own.cell, grid.lattice.centre_in_base(own.cell))
            links[name] = Pair(name, cell, own.gap_m)
    ranks = {name: (own.advisory, own.gap_m or 0.0) for name, own in payloads.items() if own.stops}
    if ranks and not minima.stops:
        visited = links[min(ranks, key=ranks.__getitem__)]
    return replace(minima, kernel_pair=visited, payloads=payloads)


def tripping_cells(
    model: CollisionModel,
    positions: JointPositions,
    grid: Grid,
    rules: Rules,
    extra_margin_m: float = 0.0,
) -> dict[str, Ints]:
    """Return the indices of the cells that trip each link."""
    found = dict.fromkeys(model.unladen.links, np.empty(0, np.int64))
    for link, cells, _ in _trips_by_shape(model, positions, grid, rules, extra_margin_m):
        found[link] = np.union1d(found[link], cells)
    for name, own in check_payloads(model, positions, grid, rules, extra_margin_m).items():
        found[name] = np.array(own.tripping, np.int64)
    return found


def first_tripping_pair(
    model: CollisionModel,
    positions: JointPositions,
    grid: Grid,
    rules: Rules,
    extra_margin_m: float = 0.0,
) -> Pair | None:
    """Return the first of the robot's shapes that trips, with its first cell that does."""
    return next(
        (
            Pair(link, Cell(int(cells[0]), grid.lattice.centre_in_base(cells[0])), float(gaps_m[0]))
            for link, cells, gaps_m in _trips_by_shape(
                model, positions, grid, rules, extra_margin_m
            )
            if len(cells)
        ),
        None,
    )


def _trips_by_shape(
    model: CollisionModel,
    positions: JointPositions,
    grid: Grid,
    rules: Rules,
    extra_margin_m: float,
) -> Iterator[tuple[str, Ints, Floats]]:
    """Yield the link of each of the robot's shapes, the cells that trip it, and their gaps."""
    posed = Posed(model.unladen, positions, rules, grid, extra_margin_m)
    hull_calls = rules.hull_calls
    for number, each in enumerate(model.unladen.shapes):
        cells, _, gaps_m, hull_calls = posed.cell_gaps(number, posed.margin_m, hull_calls)
        trips = gaps_m <= posed.margin_m
        yield each.link, cells[trips], gaps_m[trips]


def tight_links(model: CollisionModel, rules: Rules) -> tuple[str, ...]:
    """Return the links that get the staged test."""
    return tuple(dict.fromkeys(s.link for s in model.shapes if s.tight and rules.tight_geometry))
