"""Carried objects against occupied cells, with the support, residue and place rules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.kernel.engine.posed import Posed, gap_between
from openral_census.kernel.exemptions import Exemption, exempt_cells, of_payload
from openral_census.kernel.rules import PAYLOAD_WORLD, Rules
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions
from openral_census.robot.payload import Payload


@dataclass(frozen=True, kw_only=True)
class PayloadCells:
    """The result of checking one carried object on one grid. docs/episodes.md defines the keys."""

    cell: int | None
    gap_m: float | None
    threshold_m: float
    stops: bool
    advisory: bool
    against_target: bool
    exempt_by_support: int
    exempt_as_residue: int
    tripping: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class PlacedPayload:
    """A carried object at its pose in the base frame, with the lattice of the cells round it."""

    payload: Payload
    base_from_object: Pose
    lattice: Lattice
    rules: Rules

    def on_support(self, cells: Ints) -> Mask:
        """Return whether each cell is explained by the surface that the object rests on."""
        if (support := self.payload.support) is None:
            return np.zeros(len(cells), np.bool_)
        point, normal = self._support_plane
        offsets = self.lattice.centres_in_base(cells) - point
        across_m = np.linalg.norm(np.cross(offsets, normal), axis=1)
        in_patch = across_m <= support.patch_radius_m + self.lattice.resolution_m * math.sqrt(3) / 2
        return np.asarray(in_patch & ~self.above_support(cells))

    def above_support(self, cells: Ints) -> Mask:
        """Return whether each cell is too high for the support to have put it in the map."""
        assert self.payload.support is not None
        lattice = self.lattice
        point, normal = self._support_plane
        half_cell_m = (
            lattice.resolution_m / 2 * np.abs(normal @ lattice.base_from_grid.rotation).sum()
        )
        slack_m = self.payload.support.max_penetration_m + self.rules.support_tolerance_m
        heights_m = (lattice.centres_in_base(cells) - point) @ normal
        return np.asarray(heights_m > half_cell_m + slack_m + lattice.resolution_m)

    @property
    def _support_plane(self) -> tuple[Floats, Floats]:
        support = self.payload.support
        pose = self.base_from_object
        assert support is not None
        return pose.apply(np.array(support.point_m)), pose.rotation @ support.normal


def placed_payloads(
    model: CollisionModel, positions: JointPositions, lattice: Lattice, rules: Rules
) -> dict[str, PlacedPayload]:
    poses = model.kinematics.base_from_links(positions)
    return {
        name: PlacedPayload(p, poses[name], lattice, rules) for name, p in model.payloads.items()
    }


def cells_near(posed: Posed, model: CollisionModel, link: str, gap_m: float) -> Ints:
    """Return the cells within this gap of any of a link's shapes, by their first test."""
    near = [posed.cells_within(number, gap_m) for number in model.shape_numbers(link)]
    return np.unique(np.concatenate(near))


def check_payloads(
    model: CollisionModel,
    positions: JointPositions,
    grid: Grid,
    rules: Rules,
    extra_margin_m: float = 0.0,
    exemptions: Sequence[Exemption] = (),
) -> dict[str, PayloadCells]:
    """Check each carried object. They share one budget of hull tests, apart from the robot's."""
    if not model.payloads:
        return {}
    found, hull_calls = {}, rules.hull_calls
    for name, placed in placed_payloads(model, positions, grid.lattice, rules).items():
        counted = _cells_that_count(placed.payload, grid, rules, exemptions)
        posed = Posed(model, positions, rules, counted, extra_margin_m)
        check = _PayloadCheck(model, posed, grid.lattice, rules, hull_calls)
        found[name], hull_calls = check.of(placed), check.hull_calls
    return found


def _cells_that_count(
    payload: Payload, grid: Grid, rules: Rules, exemptions: Sequence[Exemption]
) -> Grid:
    if PAYLOAD_WORLD not in rules.checks or payload.release or payload.is_predicted:
        return Grid(grid.lattice, grid.occupied[:0])
    if not (own := of_payload(exemptions, payload)):
        return grid
    return Grid(grid.lattice, grid.occupied[~exempt_cells(own, grid.lattice, grid.occupied)])


class _PayloadCheck:
    def __init__(
        self, model: CollisionModel, posed: Posed, lattice: Lattice, rules: Rules, hull_calls: int
    ) -> None:
        self._model, self._posed, self._lattice = model, posed, lattice
        self._margin_m, self.hull_calls = posed.margin_m, hull_calls
        cell_m = lattice.resolution_m
        self._allowance_m = min(rules.allowance_cells * cell_m, rules.max_allowance_m)
        self._advisory_m = min(rules.advisory_cells * cell_m, rules.max_advisory_m)

    def of(self, placed: PlacedPayload) -> PayloadCells:
        reach_m = self._reach_m(placed)
        shapes = self._model.shape_numbers(placed.payload.name)
        rows = [self._pairs(placed, shape, reach_m) for shape in shapes]
        cells, gaps_m, limits_m, in_region, by_target = map(np.concatenate, zip(*rows, strict=True))
        supported = placed.on_support(cells)
        residue = np.isin(cells, placed.payload.residue)
        meets = gaps_m <= limits_m
        counts = ~(supported | residue)
        trips = meets & counts
        hard = trips & ~(in_region & (gaps_m > limits_m - self._advisory_m))
        # A hard trip outranks an advisory one. With neither, the cell nearest to tripping is given.
        among = next((np.flatnonzero(each) for each in (hard, trips, counts) if each.any()), None)
        ranks = gaps_m if trips.any() else gaps_m - limits_m
        at = None if among is None else among[ranks[among].argmin()]
        return PayloadCells(
            cell=None if at is None else int(cells[at]),
            gap_m=None if at is None else float(gaps_m[at]),
            threshold_m=self._margin_m if at is None else float(limits_m[at]),
            stops=bool(trips.any()),
            advisory=bool(trips.any() and not hard.any()),
            against_target=at is not None and bool(by_target[at]),
            exempt_by_support=len(set(cells[meets & supported])),
            exempt_as_residue=len(set(cells[meets & residue & ~supported])),
            tripping=tuple(np.unique(cells[trips]).tolist()),
        )

    def _reach_m(self, placed: PlacedPayload) -> float:
        """Return a radius that holds the nearest non-exempt cell and any that may beat it."""
        lattice = self._lattice
        reach_m = self._margin_m + lattice.resolution_m
        while reach_m < math.hypot(*lattice.extent_m):
            cells = cells_near(self._posed, self._model, placed.payload.name, reach_m)
            if not (placed.on_support(cells) | np.isin(cells, placed.payload.residue)).all():
                break
            reach_m *= 2
        return reach_m + self._allowance_m * bool(placed.payload.place)

    def _pairs(
        self, placed: PlacedPayload, shape: int, reach_m: float
    ) -> tuple[Ints, Floats, Floats, Mask, Mask]:
        """Return nearby cells, their gaps, their thresholds, and two masks.

        The masks say which cells are in the place region, and which are measured to its target.
        """
        posed = self._posed
        cells, plain_m, gaps_m, self.hull_calls = posed.cell_gaps(shape, reach_m, self.hull_calls)
        in_region: Mask = np.zeros(len(cells), np.bool_)
        by_target = in_region
        if place := placed.payload.place:
            in_region = place.box.holds(self._lattice.centres_in_base(cells))
            own = self._model.shapes[shape].shape.moved(placed.base_from_object)
            target_m = min((gap_between(own, p.shape) for p in place.geometry), default=math.inf)
            is_explained = target_m <= plain_m + self._allowance_m
            by_target = in_region & posed.visits(shape, cells) & is_explained
            gaps_m = np.where(by_target, target_m, gaps_m)
        limits_m = np.where(by_target, 0.0, self._margin_m - self._allowance_m * in_region)
        return cells, gaps_m, limits_m, in_region, by_target
