"""A cell's probable cause, from past grids and poses alone. docs/inferred.md gives the rule."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from numpy.typing import NDArray

from openral_census.geometry.arrays import Floats, Mask
from openral_census.geometry.convex import outside_by, tight_bounds
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import CORNER_SIGNS, Shape
from openral_census.kernel.joints import why_unusable
from openral_census.kernel.rules import Rules
from openral_census.kernel.self_observation import self_observed_links
from openral_census.monitor.history import SETTLE_S
from openral_census.records.cell_history import CellHistory, ProbableCause
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.payload import Payload

# The longest that a map is taken to lag the robot.
_LAG_S = 1.2
# A cell lasts if it has been there for this long, and for this share of the time.
_LASTING_S, _LASTING_SHARE = 1.0, 0.8
# A cell that has been occupied for this long without a break lasts, whatever it did before.
_SETTLED_S = 3.0
# In cells: how far outside a shape a cell's centre may be for the shape to be in the cell.
_IN_LINK, _IN_PAYLOAD = 0.5, 1.0
# How far a hand that has no shape is taken to reach from its link's origin, as a Robotiq's does.
_HAND_M = 0.19
# Of a cell's 26 neighbours, how many make a patch, and how many a whole sheet round it.
_PATCH_NEIGHBOURS, _SHEET_NEIGHBOURS = 3, 8
# In cells. Several probes find the cell on a lattice that has slipped, and agree on any other.
_PROBES = 0.35 * CORNER_SIGNS
_AROUND = np.array([each for each in product((-1.0, 0.0, 1.0), repeat=3) if any(each)])


@dataclass(slots=True)
class PastGrid:
    since_s: float
    until_s: float
    lattice: Lattice
    cells: NDArray[np.uint32]
    fixed_from_base: Pose | None
    stands_for_s: float = 0.0
    """The time covered by the later grids that were dropped in its favour."""

    def held_s(self, by_s: float = math.inf) -> float:
        return max(min(self.until_s, by_s) - self.since_s, 0.0) + self.stands_for_s


@dataclass(frozen=True, slots=True)
class PastPose:
    time_s: float
    readings: Sequence[float]
    """The readings of all the model's joints, in order. NaN is one that was not reported."""
    fixed_from_base: Pose | None


@dataclass(slots=True)
class PayloadStay:
    payload: Payload
    attached: PastPose
    was_picked: bool
    """False for a payload that was held from the start."""
    released: PastPose | None = None


@dataclass
class EpisodeHistory:
    """An episode's grids, poses and payloads so far, oldest first."""

    model: CollisionModel
    rules: Rules
    grids: list[PastGrid] = field(default_factory=list)
    stances: list[PastPose] = field(default_factory=list)
    carries: list[PayloadStay] = field(default_factory=list)
    first_base: Pose = field(default_factory=Pose)
    """Where the base is taken to have stood until its pose was known."""

    def base_from_fixed(self, at: PastGrid | PastPose) -> Pose:
        return (at.fixed_from_base or self.first_base).inverse()

    def joints_at(self, stance: PastPose) -> dict[str, float]:
        pairs = zip(self.model.kinematics.joints, stance.readings, strict=True)
        return {joint.name: value for joint, value in pairs if math.isfinite(value)}

    def stances_in(self, from_s: float, to_s: float) -> list[PastPose]:
        """Return the usable poses of a period, with the pose in which it began."""
        earlier = [each for each in self.stances if each.time_s < from_s]
        found = earlier[-1:] + [each for each in self.stances if from_s <= each.time_s <= to_s]
        # The joints may first be heard after the grid.
        found = found or self.stances[:1]
        return [each for each in found if not why_unusable(self.model, self.joints_at(each))]


@dataclass(frozen=True)
class _Sighting:
    """One cell's state in a past grid that covers it."""

    grid: PastGrid
    is_occupied: bool
    neighbours: Mask


@dataclass(frozen=True, kw_only=True)
class _CellCourse:
    """How a cell came and went, up to the stop."""

    since: PastGrid
    """The grid since which it has been occupied without a break."""
    filled_s: tuple[float, float]
    """The period of the depth frames that may have put it in that grid."""
    appearances: int
    watched_s: float
    known_s: float
    """For how long it has been watched since it was first occupied."""
    unbroken_s: float
    share: float
    gone_after: bool
    neighbours: int
    older_neighbours: int

    @property
    def is_beside_a_surface(self) -> bool:
        return self.older_neighbours >= _PATCH_NEIGHBOURS


def infer(past: EpisodeHistory, centre_m: Floats, time_s: float) -> CellHistory | None:
    if (own := _grid_of_the_stop(past, centre_m, time_s)) is None:
        return None
    cell_m = own.lattice.resolution_m
    # The kernel holds a grid still in the base frame, so the cell is where its grid put it.
    fixed_from_base = own.fixed_from_base or past.first_base
    point = fixed_from_base.apply(centre_m)
    turn = (fixed_from_base @ own.lattice.base_from_grid).rotation
    course = _course_of(past, own, point + np.vstack([_PROBES, _AROUND]) @ turn.T * cell_m, time_s)
    link = _imaged_link(past, point, cell_m, course)
    payload = _payload_in(past, point, cell_m, course)
    return CellHistory(
        probable_cause="payload_leftover" if payload else "own_image" if link else _by_time(course),
        watched_s=course.watched_s,
        appeared_s_ago=max(time_s - course.since.since_s, 0.0) if course.appearances else None,
        appearances=course.appearances,
        occupied_share=course.share,
        gone_after=course.gone_after,
        neighbours=course.neighbours,
        older_neighbours=course.older_neighbours,
        robot_link=link,
        payload=payload,
    )


def _by_time(course: _CellCourse) -> ProbableCause | None:
    """Return the cause of a cell that neither the robot nor a payload explains."""
    is_steady = course.known_s >= _LASTING_S and course.share >= _LASTING_SHARE
    if is_steady or course.unbroken_s >= _SETTLED_S:
        # A stray return stays too, where no ray passes to clear it.
        return "lasting_surface" if course.neighbours else None
    if course.gone_after or course.share < _LASTING_SHARE:
        return "flicker"
    # A whole new patch may be a surface that has just come into view.
    is_stray = course.is_beside_a_surface or course.neighbours < _PATCH_NEIGHBOURS
    return "flicker" if course.appearances and is_stray else None


def _course_of(past: EpisodeHistory, own: PastGrid, probes: Floats, time_s: float) -> _CellCourse:
    seen = [each for grid in past.grids if (each := _sight(past, grid, probes))]
    count = 1 + next(number for number, each in enumerate(seen) if each.grid is own)
    before, after = seen[:count], seen[count:]
    spans_s = np.array([each.grid.held_s(time_s) for each in before])
    states = np.array([each.is_occupied for each in before])
    rises = np.flatnonzero(states[1:] & ~states[:-1]) + 1
    rise = int(rises[-1]) if len(rises) else 0
    since = before[rise].grid
    known_s = float(spans_s[states.argmax() :].sum())
    older = [each for each in before if each.grid.since_s <= since.since_s - _LASTING_S] or before[
        :1
    ]
    soon = (each for each in after if each.grid.since_s <= time_s + 2 * SETTLE_S)
    return _CellCourse(
        since=since,
        filled_s=(
            (before[rise - 1].grid.until_s if rise else since.since_s) - _LAG_S,
            since.since_s,
        ),
        appearances=len(rises),
        watched_s=float(spans_s.sum()),
        known_s=known_s,
        unbroken_s=float(spans_s[rise:].sum()),
        share=min(float(spans_s[states].sum()) / known_s, 1.0) if known_s else 1.0,
        gone_after=not all(each.is_occupied for each in soon),
        neighbours=int(before[-1].neighbours.sum()),
        older_neighbours=int((older[-1].neighbours & before[-1].neighbours).sum()),
    )


def _grid_of_the_stop(past: EpisodeHistory, centre_m: Floats, time_s: float) -> PastGrid | None:
    """Return the grid that the kernel probably held: near the time, and with a cell just here."""

    def rank(grid: PastGrid) -> tuple[bool, bool, float]:
        at = grid.lattice.grid_from_base.apply(centre_m) / grid.lattice.resolution_m
        is_off_centre = bool(np.abs(at % 1 - 0.5).max() > 0.01)
        return is_off_centre, grid.since_s > time_s, abs(grid.since_s - time_s)

    near = (
        grid
        for grid in past.grids
        if grid.since_s - SETTLE_S <= time_s <= grid.until_s + SETTLE_S
        if _look_up(grid, centre_m[None])[1][0]
    )
    return min(near, key=rank, default=None)


def _look_up(grid: PastGrid, in_base: Floats) -> tuple[Mask, Mask]:
    """Return whether the grid covers each point, and whether its cell is occupied."""
    lattice = grid.lattice
    at = np.floor(lattice.grid_from_base.apply(in_base) / lattice.resolution_m)
    covered = np.asarray(((at >= 0) & (at < lattice.size)).all(axis=1))
    if not len(grid.cells):
        return covered, np.zeros_like(covered)
    x, y, z = np.where(covered, at.T, 0)
    cells = (x + lattice.size[0] * (y + lattice.size[1] * z)).astype(np.uint32)
    return covered, covered & (
        grid.cells.take(grid.cells.searchsorted(cells), mode="clip") == cells
    )


def _sight(past: EpisodeHistory, grid: PastGrid, probes: Floats) -> _Sighting | None:
    covered, occupied = _look_up(grid, past.base_from_fixed(grid).apply(probes))
    own = len(_PROBES)
    if not covered[:own].any():
        return None
    return _Sighting(grid, bool(occupied[:own].any()), occupied[own:])


def _imaged_link(
    past: EpisodeHistory, point: Floats, cell_m: float, course: _CellCourse
) -> str | None:
    """Return the link of which the cell is probably the image."""
    links = _links_in(past, point, _IN_LINK * cell_m, course)
    if not course.appearances or course.is_beside_a_surface:
        # A shape may also be in a real surface, or in its noise. Only the whole link tells.
        observed = _self_observed(past, course.since) if links else ()
        return next((link for link in links if link in observed), None)
    if links or course.neighbours >= _SHEET_NEIGHBOURS:
        return next(iter(links), None)
    return _hand_near(past, point, course)


def _links_in(
    past: EpisodeHistory, point: Floats, within_m: float, course: _CellCourse
) -> list[str]:
    """Return the links whose shapes held a point while its cell filled, the deepest first."""
    gaps = []
    for stance in past.stances_in(*course.filled_s):
        in_base = past.base_from_fixed(stance).apply(point[None])
        for each, pose in past.model.placed(past.joints_at(stance)):
            gaps.append((float(outside_by(each.at(pose), in_base)[0]), each.link))
    return list(dict.fromkeys(link for gap_m, link in sorted(gaps) if gap_m <= within_m))


def _hand_near(past: EpisodeHistory, point: Floats, course: _CellCourse) -> str | None:
    """Return a link with no shape, beyond the last that has one, that came near to a point."""
    model, links = past.model, past.model.kinematics.links
    hands = [
        name
        for name in links
        if name not in model.carrying_links and links[name].parent in model.moving_links
    ]
    for stance in past.stances_in(*course.filled_s) if hands else ():
        poses = model.kinematics.base_from_links(past.joints_at(stance))
        in_base = past.base_from_fixed(stance).apply(point)
        for name in hands:
            if np.linalg.norm(poses[name].translation - in_base) <= _HAND_M:
                return name
    return None


def _self_observed(past: EpisodeHistory, at: PastGrid) -> tuple[str, ...]:
    stances = past.stances_in(at.since_s, at.since_s)
    if not stances:
        return ()
    grid = Grid(at.lattice, at.cells.astype(np.int64))
    return self_observed_links(past.model, past.joints_at(stances[-1]), grid, past.rules)


def _payload_in(
    past: EpisodeHistory, point: Floats, cell_m: float, course: _CellCourse
) -> str | None:
    """Return the payload that was picked up from a cell, or was in it while it filled."""

    def shapes_at(carry: PayloadStay, stance: PastPose) -> list[Shape]:
        payload = carry.payload
        links = past.model.kinematics.base_from_links(past.joints_at(stance))
        fixed_from_base = stance.fixed_from_base or past.first_base
        pose = fixed_from_base @ links[payload.link] @ payload.link_from_object.restore()
        return [each.shape.moved(pose) for each in payload.primitives]

    def is_in(shapes: list[Shape]) -> bool:
        return any(outside_by(each, point[None])[0] <= _IN_PAYLOAD * cell_m for each in shapes)

    period = course.filled_s
    is_new = course.appearances > 0 and not course.is_beside_a_surface
    for carry in reversed(past.carries):
        attached, released = carry.attached, carry.released
        if not past.model.kinematics.joints_above(carry.payload.link):
            continue
        if released and is_in(shapes_at(carry, released)):
            return None  # It was put down here, so the cell is real.
        if carry.was_picked and period[0] <= attached.time_s:
            shapes = shapes_at(carry, attached)
            # The cells at the level of its underside are those of what it stood on.
            lowest_m = min(tight_bounds(each)[0][2] for each in shapes)
            if is_in(shapes):
                return carry.payload.name if point[2] - cell_m / 2 > lowest_m else None
        until_s = min(period[1], released.time_s if released else math.inf)
        from_s = max(period[0], attached.time_s)
        stances = past.stances_in(from_s, until_s) if is_new and from_s <= until_s else []
        if any(is_in(shapes_at(carry, each)) for each in stances):
            return carry.payload.name
    return None
