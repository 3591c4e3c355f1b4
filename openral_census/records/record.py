"""The record of one state. docs/records.md defines each key; what was not measured is None."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from openral_census.base.files.json_file import adapter_for
from openral_census.base.outcome import Outcome, outcome_of
from openral_census.base.state_id import StateId
from openral_census.census.trials import Trials
from openral_census.geometry.arrays import Vector
from openral_census.geometry.pose import PlainPose
from openral_census.kernel.minima import Pair
from openral_census.kernel.payload_gaps import PayloadCells
from openral_census.kernel.trip import Cell, Touch, Trip
from openral_census.robot.model import ModelSource
from openral_census.truth.backing import Backing
from openral_census.truth.classes import Classification
from openral_census.truth.gaps import Gaps
from openral_census.truth.overlaps import SUNK_M
from openral_census.truth.waterfall import Cause, Waterfall

FORMAT = 1
BasePose = PlainPose


@dataclass(frozen=True, kw_only=True)
class GridVerdict:
    """The kernel's result on one grid."""

    stops: bool
    dominant_link: str | None
    kernel_min_m: float | None
    classification: Classification | None
    kernel_pair: Pair | None
    cell_count: int
    cause: Cause | None = None
    waterfall_m: Waterfall | None = None
    backing: Backing | None = None


@dataclass(frozen=True, kw_only=True)
class SelfCollision:
    """The kernel's self-collision check. The last three fields are measured only for a stop."""

    stops: bool
    pair: tuple[str, str] | None
    gap_m: float | None
    margin_m: float
    classification: Classification | None = None
    budget_m: float | None = None
    meshes: Gaps | None = None


@dataclass(frozen=True, kw_only=True)
class LinkRecord(Gaps):
    ideal_min_m: float | None = None
    ideal_cell: Cell | None = None
    ideal_classification: Classification | None = None
    live_min_m: float | None = None
    live_cell: Cell | None = None
    live_classification: Classification | None = None
    cause: Cause | None = None
    waterfall_m: Waterfall | None = None
    backing: Backing | None = None
    blind_spot: bool | None = None
    body: str | None = None
    corner_slop_m: float | None = None
    face_slop_m: Vector | None = None
    budget_m: float | None = None
    kinematics_error_m: float | None = None
    self_contact_bodies: tuple[str, ...] | None = None
    self_contact_depth_m: float | None = None


@dataclass(frozen=True, kw_only=True)
class PayloadRecord:
    """A carried object. Its gaps and class are in the record's `links`, under the same name."""

    link: str
    touch_links: tuple[str, ...]
    support: str | None
    place_target: str | None
    cells: PayloadCells | None


@dataclass(frozen=True, kw_only=True)
class Record(StateId):
    format: int = FORMAT
    verdict: Outcome
    status: Literal["ok", "unknown", "error"]
    population: Literal["pinned", "unpinned"] | None = None
    demonstration: bool = False
    robot: str
    collision_model: ModelSource = "manifest"
    profile: str
    overrides: dict[str, Any] = field(default_factory=dict)
    margin_m: float
    tight_geometry_links: tuple[str, ...] = ()
    cameras: tuple[str, ...] = ()
    message: str | None = None
    reason: str | None = None
    warnings: tuple[str, ...] = ()
    trips: tuple[Trip, ...] | None = None
    """The pairs that trip. It is None only in a record from before 0.4."""
    marginal_trips: tuple[Trip, ...] = ()
    contacts: tuple[Touch, ...] | None = None
    self_collision: SelfCollision | None = None
    ideal: GridVerdict | None = None
    live: GridVerdict | None = None
    trials: Trials | None = None
    links: dict[str, LinkRecord] = field(default_factory=dict)
    unchecked_parts: dict[str, Gaps] = field(default_factory=dict)
    payloads: dict[str, PayloadRecord] = field(default_factory=dict)
    cloud_points: int | None = None
    occupied_leaves: int | None = None
    ideal_share_in_live: float | None = None
    joint_positions: dict[str, float] | None = None
    odom_from_base: BasePose | None = None
    capture: str | None = None
    view: str | None = None

    @property
    def outcome(self) -> Outcome:
        """The verdict by today's rules, which an earlier release's record may not state."""
        if self.trips is not None:
            return self.verdict
        on_ideal_alone = bool(
            self.ideal and self.ideal.stops and not (self.live and self.live.stops)
        )
        return outcome_of(
            stops=self.verdict == "stop" and not (on_ideal_alone and self.episode is None),
            touches=self.verdict == "contact" or bool(self.collisions),
            is_marginal=on_ideal_alone,
            is_in_doubt=self.verdict == "unknown",
        )

    @property
    def stops(self) -> bool:
        return self.outcome == "stop"

    @property
    def stops_unmirrored(self) -> bool:
        """Whether a deployment's kernel refused a state that the mirror passes."""
        return self.stops and not (self.live and self.live.stops)

    @property
    def collisions(self) -> list[Touch]:
        """The touches that are collisions. An earlier release stored them under each part."""
        if self.trips is not None:
            return [touch for touch in self.contacts or () if not touch.meant]
        # A carried object touched what it was taken from, and then had no class unless it stopped.
        links = {
            n: k for n, k in self.links.items() if n not in self.payloads or k.live_classification
        }
        in_world = [
            Touch(name, gaps.contact_bodies[0], gaps.contact_depth_m)
            for name, gaps in {**links, **self.unchecked_parts}.items()
            if gaps.contact_bodies and not (name in self.unchecked_parts and _is_on_the_floor(gaps))
        ]
        return in_world + [
            Touch(name, link.self_contact_bodies[0], link.self_contact_depth_m)
            for name, link in links.items()
            if link.self_contact_bodies
        ]

    @property
    def collides(self) -> bool:
        """Whether the robot has a collision: for an episode, at any step."""
        return bool(self.collisions)

    @property
    def lacks_an_answer(self) -> bool:
        """Whether the verdict is unknown, or a map gave no answer despite a stop or a contact."""
        return self.verdict == "unknown" or self.status != "ok"

    @property
    def why_no_answer(self) -> str:
        """The reason that there is no answer. An old record may give it only in a warning."""
        return self.message or self.reason or "; ".join([*self.warnings, "measure it again"])

    @property
    def self_stop(self) -> SelfCollision | None:
        return self.self_collision if self.self_collision and self.self_collision.stops else None

    @property
    def touching_links(self) -> list[str]:
        """The checked links that touch the world or another part of the robot."""
        touching = {name for touch in self.collisions for name in (touch.part, touch.other)}
        return [name for name in self.links if name in touching]

    def stops_on_cells(self, grid: GridVerdict | None) -> bool:
        """Return whether a cell of this grid trips a link, whatever the self check says."""
        return bool(grid and grid.kernel_pair and grid.kernel_pair.gap_m <= self.margin_m)

    @property
    def link_to_show(self) -> str | None:
        """The link to show: one that touches, or else the one that stops or comes nearest."""
        touching = (name for name in self.touching_links if self.links[name].contact_bodies)
        verdicts = sorted(
            filter(None, (self.live, self.ideal)), key=self.stops_on_cells, reverse=True
        )
        if self.self_stop and self.self_stop.pair and not any(map(self.stops_on_cells, verdicts)):
            return next(touching, self.self_stop.pair[0])
        return next(touching, verdicts[0].dominant_link if verdicts else None)

    @property
    def parts(self) -> dict[str, Gaps]:
        """The gaps of the whole robot: its checked links, and the parts with no shape."""
        return {**self.links, **self.unchecked_parts}

    @property
    def nearest_link(self) -> str | None:
        """The checked link whose meshes are nearest to the world, which need not be what stops."""
        return self._nearest_of(self.links)

    @property
    def nearest_part(self) -> str | None:
        """The part of the whole robot that is nearest to the world, checked or not."""
        return self._nearest_of(self.parts)

    def _nearest_of(self, parts: Mapping[str, Gaps]) -> str | None:
        """Return the nearest part, leaving out those that stand on or handle what they touch."""
        colliding = {touch.part for touch in self.collisions}
        gaps_m = {
            name: -1.0 if gaps.contact_bodies else gaps.certified_lower_m
            for name, gaps in parts.items()
            if gaps.certified_lower_m is not None
            if name not in self.payloads or self.links[name].live_classification
            if name in self.links or name in colliding or not gaps.contact_bodies
            if gaps.contact_bodies or gaps.certified_body not in (gaps.stands_on or ())
        }
        return min(gaps_m, key=gaps_m.__getitem__, default=None)

    @property
    def touching_parts(self) -> list[str]:
        """The parts with no shape that touch the world or another part of the robot."""
        touching = {name for touch in self.collisions for name in (touch.part, touch.other)}
        return [name for name in self.unchecked_parts if name in touching]

    @property
    def files(self) -> list[str]:
        """The files that the record refers to, relative to its run folder."""
        return [name for name in (self.capture, self.view) if name]

    def as_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = adapter_for(type(self)).dump_python(self, mode="json")
        return plain

    def as_json(self) -> str:
        return json.dumps(self.as_dict(), allow_nan=False)


def _is_on_the_floor(gaps: Gaps) -> bool:
    """Return whether a part's one contact is slight and at the floor's level, as a wheel's is."""
    figures_m = (gaps.contact_depth_m, gaps.nearest_height_m)
    is_low = all(each is not None and abs(each) <= SUNK_M for each in figures_m)
    return is_low and len(gaps.contact_bodies or ()) == 1
