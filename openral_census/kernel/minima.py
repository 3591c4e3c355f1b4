"""The gaps from shapes to occupied cells: the kernel's figure, and each link's true minimum."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import groupby

import numpy as np

from openral_census.geometry.arrays import Floats, Ints
from openral_census.geometry.grid import Grid
from openral_census.kernel.engine.posed import Posed
from openral_census.kernel.exemptions import Exemption, exempt_cells, of_link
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
    exemptions: Sequence[Exemption] = (),
) -> Minima:
    """Check every shape against the grid: the robot's, and then those of what it carries."""
    links: dict[str, Pair | None] = dict.fromkeys(model.unladen.links)
    visited = None
    for part, posed, _ in _parts(model, positions, grid, rules, extra_margin_m, exemptions):
        *nearest, least = (
            Pair(part.links[int(link)], Cell(int(index), (x, y, z)), gap_m) if index >= 0 else None
            for gap_m, index, link, x, y, z in posed.nearest_cells()
        )
        links |= {name: _least(links[name], n) for name, n in zip(part.links, nearest, strict=True)}
        visited = _least(visited, least)
    minima = Minima(links, visited, rules.margin_m + extra_margin_m, len(grid.occupied))
    if not model.payloads:
        return minima

    payloads = check_payloads(model, positions, grid, rules, extra_margin_m, exemptions)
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
    exemptions: Sequence[Exemption] = (),
) -> dict[str, Ints]:
    """Return the indices of the cells that trip each link."""
    found = dict.fromkeys(model.unladen.links, np.empty(0, np.int64))
    for part in _parts(model, positions, grid, rules, extra_margin_m, exemptions):
        for link, cells, _, _ in _trips_by_shape(*part):
            found[link] = np.union1d(found[link], cells)
    for name, own in check_payloads(
        model, positions, grid, rules, extra_margin_m, exemptions
    ).items():
        found[name] = np.array(own.tripping, np.int64)
    return found


def first_tripping_pair(
    model: CollisionModel,
    positions: JointPositions,
    grid: Grid,
    rules: Rules,
    extra_margin_m: float = 0.0,
    exemptions: Sequence[Exemption] = (),
) -> Pair | None:
    """Return the first of the robot's shapes that trips, with its first cell that does."""
    return next(
        (
            Pair(link, Cell(int(cells[0]), grid.lattice.centre_in_base(cells[0])), float(gaps_m[0]))
            for part in _parts(model, positions, grid, rules, extra_margin_m, exemptions)
            for link, cells, gaps_m, _ in _trips_by_shape(*part)
            if len(cells)
        ),
        None,
    )


def _least(first: Pair | None, second: Pair | None) -> Pair | None:
    return second if first is None or (second and second.gap_m < first.gap_m) else first


def _parts(
    model: CollisionModel,
    positions: JointPositions,
    grid: Grid,
    rules: Rules,
    extra_margin_m: float,
    exemptions: Sequence[Exemption],
) -> Iterator[tuple[CollisionModel, Posed, int]]:
    """Yield each run of shapes with the same exemptions, posed among the cells that count for it.

    The third item is the number of hull tests that the shapes before it have left.
    """
    robot, hull_calls = model.unladen, rules.hull_calls
    if not exemptions:
        yield robot, Posed(robot, positions, rules, grid, extra_margin_m), hull_calls
        return
    start = 0
    for own, shapes in groupby(robot.shapes, lambda each: of_link(exemptions, each.link)):
        part = _run_of(robot, start, start := start + len(list(shapes)))
        counted = grid.occupied[~exempt_cells(own, grid.lattice, grid.occupied)]
        cells = Grid(grid.lattice, counted) if own else grid
        spending = rules.model_copy(update={"hull_calls": hull_calls})
        posed = Posed(part, positions, spending, cells, extra_margin_m)
        yield part, posed, hull_calls
        hull_calls = min(left for *_, left in _trips_by_shape(part, posed, hull_calls))


@lru_cache(maxsize=16)
def _run_of(model: CollisionModel, start: int, end: int) -> CollisionModel:
    return replace(model, shapes=model.shapes[start:end])


def _trips_by_shape(
    model: CollisionModel, posed: Posed, hull_calls: int
) -> Iterator[tuple[str, Ints, Floats, int]]:
    """Yield each shape's link, the cells that trip it, their gaps, and the hull tests left."""
    for number, each in enumerate(model.shapes):
        cells, _, gaps_m, hull_calls = posed.cell_gaps(number, posed.margin_m, hull_calls)
        trips = gaps_m <= posed.margin_m
        yield each.link, cells[trips], gaps_m[trips], hull_calls


def tight_links(model: CollisionModel, rules: Rules) -> tuple[str, ...]:
    """Return the links that get the staged test."""
    return tuple(dict.fromkeys(s.link for s in model.shapes if s.tight and rules.tight_geometry))
