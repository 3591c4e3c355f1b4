"""Carried objects against occupied cells, with the support, residue and place rules."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.geometry.convex import tight_bounds
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from openral_census.geometry.slabs import gaps_to_cells
from openral_census.kernel.shapes import SHAPE_KINDS, gap_between
from openral_census.kernel.shapes.tight import dop_slabs, raise_to_hull_gaps
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions
from openral_census.robot.payload import Payload, Primitive

_SUPPORT_TOLERANCE_M = 0.001
_ALLOWANCE_CELLS, _MAX_ALLOWANCE_M = 1.5, 0.04
_ADVISORY_CELLS, _MAX_ADVISORY_M = 0.2, 0.005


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
class Placed:
    """A carried object at its pose in the base frame, with the grid to check it against."""

    payload: Payload
    base_from_object: Pose
    grid: Grid

    def shapes(self) -> Iterator[tuple[Primitive, Shape]]:
        """Yield each primitive with its shape in the grid's frame."""
        grid_from_object = self.grid.lattice.grid_from_base @ self.base_from_object
        return ((each, each.shape.moved(grid_from_object)) for each in self.payload.primitives)

    def cells_within(self, gap_m: float) -> Ints:
        near = (SHAPE_KINDS[s.kind].cells_near(s, self.grid, gap_m) for _, s in self.shapes())
        return np.unique(np.concatenate(list(near)))

    def on_support(self, cells: Ints) -> Mask:
        """Return whether each cell is explained by the surface that the object rests on."""
        if (support := self.payload.support) is None:
            return np.zeros(len(cells), np.bool_)
        cell_m = self.grid.lattice.resolution_m
        normal = self._support_plane[1]
        offsets = self.grid.lattice.centres_in_base(cells) - self._support_plane[0]
        across_m = np.linalg.norm(np.cross(offsets, normal), axis=1)
        in_patch = across_m <= support.patch_radius_m + cell_m * math.sqrt(3) / 2
        return np.asarray(in_patch & ~self.above_support(cells))

    def above_support(self, cells: Ints) -> Mask:
        """Return whether each cell is too high for the support to have put it in the map."""
        assert self.payload.support is not None
        lattice = self.grid.lattice
        point, normal = self._support_plane
        half_cell_m = (
            lattice.resolution_m / 2 * np.abs(normal @ lattice.base_from_grid.rotation).sum()
        )
        slack_m = self.payload.support.max_penetration_m + _SUPPORT_TOLERANCE_M
        heights_m = (lattice.centres_in_base(cells) - point) @ normal
        return np.asarray(heights_m > half_cell_m + slack_m + lattice.resolution_m)

    @property
    def _support_plane(self) -> tuple[Floats, Floats]:
        support = self.payload.support
        pose = self.base_from_object
        assert support is not None
        return pose.apply(np.array(support.point_m)), pose.rotation @ support.normal


def placed_payloads(
    model: CollisionModel, positions: JointPositions, grid: Grid
) -> dict[str, Placed]:
    poses = model.kinematics.base_from_links(positions)
    return {name: Placed(each, poses[name], grid) for name, each in model.payloads.items()}


def check_payloads(
    model: CollisionModel, positions: JointPositions, grid: Grid, hull_calls: int
) -> dict[str, PayloadCells]:
    """Check each carried object. They share one budget of hull tests, apart from the robot's."""
    if model.load is None:
        return {}
    check = _Check(grid, model.load.margin_m, hull_calls)
    return {name: check.of(each) for name, each in placed_payloads(model, positions, grid).items()}


class _Check:
    def __init__(self, grid: Grid, margin_m: float, hull_calls: int) -> None:
        self._grid, self._margin_m, self._hull_calls = grid, margin_m, hull_calls
        cell_m = grid.lattice.resolution_m
        self._allowance_m = min(_ALLOWANCE_CELLS * cell_m, _MAX_ALLOWANCE_M)
        self._advisory_m = min(_ADVISORY_CELLS * cell_m, _MAX_ADVISORY_M)

    def of(self, placed: Placed) -> PayloadCells:
        reach_m = self._reach_m(placed)
        rows = [self._pairs(placed, *each, reach_m) for each in placed.shapes()]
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

    def _reach_m(self, placed: Placed) -> float:
        """Return a radius that holds the nearest non-exempt cell and any that may beat it."""
        lattice = self._grid.lattice
        reach_m = self._margin_m + lattice.resolution_m
        while reach_m < math.hypot(*lattice.extent_m):
            cells = placed.cells_within(reach_m)
            if not (placed.on_support(cells) | np.isin(cells, placed.payload.residue)).all():
                break
            reach_m *= 2
        return reach_m + self._allowance_m * bool(placed.payload.place)

    def _pairs(
        self, placed: Placed, primitive: Primitive, shape: Shape, reach_m: float
    ) -> tuple[Ints, Floats, Floats, Mask, Mask]:
        """Return nearby cells, their gaps, their thresholds, and two masks.

        The masks say which cells are in the place region, and which are measured to its target.
        """
        grid = self._grid
        kind = SHAPE_KINDS[shape.kind]
        place = placed.payload.place
        cells = kind.cells_near(shape, grid, reach_m)
        plain_m = kind.cell_gaps(shape, grid, cells)
        gaps_m = self._refined(primitive, shape, cells, plain_m)
        in_region: Mask = np.zeros(len(cells), np.bool_)
        by_target = in_region
        if place:
            box = place.box.shape
            in_box = box.frame_from_shape.inverse().apply(grid.lattice.centres_in_base(cells))
            in_region = np.asarray((np.abs(in_box) <= box.size).all(axis=1))
            own = primitive.shape.moved(placed.base_from_object)
            target_m = min((gap_between(own, p.shape) for p in place.geometry), default=math.inf)
            by_target = (
                in_region
                & self._in_window(shape, cells)
                & (target_m <= plain_m + self._allowance_m)
            )
            gaps_m = np.where(by_target, target_m, gaps_m)
        limits_m = np.where(by_target, 0.0, self._margin_m - self._allowance_m * in_region)
        return cells, gaps_m, limits_m, in_region, by_target

    def _in_window(self, shape: Shape, cells: Ints) -> Mask:
        """Return whether the kernel visits each cell."""
        lattice = self._grid.lattice
        beyond_m = self._margin_m + lattice.resolution_m / 2
        lower, upper = tight_bounds(shape)
        first, last = np.floor(
            np.array([lower - beyond_m, upper + beyond_m]) / lattice.resolution_m
        )
        at = lattice.coordinates(cells)
        return np.asarray(((at >= first) & (at <= last)).all(axis=1))

    def _refined(self, primitive: Primitive, shape: Shape, cells: Ints, plain_m: Floats) -> Floats:
        """Return the gaps, refined by the DOP and then the hull wherever the box trips."""
        if (tight := primitive.tight) is None:
            return plain_m
        lattice = self._grid.lattice
        suspects = np.flatnonzero(plain_m <= self._margin_m)
        dop = dop_slabs(tight, shape.frame_from_shape, lattice.resolution_m)
        gaps_m = plain_m.copy()
        gaps_m[suspects] = np.maximum(
            plain_m[suspects], gaps_to_cells(dop, self._grid, cells[suspects])
        )
        if tight.hull:
            tested = suspects[gaps_m[suspects] <= self._margin_m][: self._hull_calls]
            self._hull_calls -= len(tested)
            hull = Shape(Kind.MESH, shape.size, shape.frame_from_shape, tight.hull)
            raised_m = gaps_m[tested]
            raise_to_hull_gaps(raised_m, hull, lattice, cells[tested])
            gaps_m[tested] = raised_m
        return gaps_m
