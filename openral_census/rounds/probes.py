"""What the HAL's probes say about one pair of parties, and how far that can be trusted."""

import re
from dataclasses import dataclass, replace

from openral_census.openral.logs.ground_truth import GroundTruth, ProbeCoverage, ProbedPair
from openral_census.openral.logs.launch import LoggedStop
from openral_census.records.logged import LoggedGap
from openral_census.robot.model import Robot
from openral_census.robot.payload import PREFIX
from openral_census.truth.overlaps import SUNK_M

# The HAL lists no more, so a list of this length may have left out pairs within its range.
_MAX_LISTED = 32
_OF_THE_WORLD = ("voxel_", "place:")
_PLACE_TARGET = re.compile(r"place:(?:sim:)?([^#]*)")


@dataclass(frozen=True)
class Probe:
    pairs: list[ProbedPair]
    """The probed pairs that are between the two parties."""
    listed: list[ProbedPair]
    coverage: ProbeCoverage
    is_of_links: bool
    knows_the_bodies: bool
    """Whether the bodies' names are recognised, so that a link with no pair was out of range."""
    rival: ProbedPair | None = None
    """A nearer pair that may or may not be between the two parties."""

    @property
    def nearest_m(self) -> float | None:
        return min((p.distance_m for p in self.pairs if p.distance_m is not None), default=None)

    @property
    def at_least_m(self) -> float | None:
        """A lower bound on the gap, if the probe found no pair within its range."""
        range_m = self.coverage.distmax_m
        if range_m is None or self._in_range or self.coverage.truncated:
            return None
        if not (self.pairs or self.knows_the_bodies):
            return None
        if len(self.listed) < _MAX_LISTED:
            return range_m
        return min(range_m, max(pair.distance_m or 0.0 for pair in self.listed))

    @property
    def contact(self) -> ProbedPair | None:
        """The deepest certified overlap of solids, which proves a contact by itself."""
        overlaps = (p for p in self.pairs if p.distance_m is not None and p.distance_m <= 0)
        certified = [p for p in overlaps if p.distance_certified and self.coverage.only_solids]
        return min(certified, key=lambda pair: pair.distance_m or 0.0, default=None)

    @property
    def gap(self) -> LoggedGap:
        if contact := self.contact:
            return LoggedGap(gap_m=contact.distance_m, body=contact.body_b)
        solid = [pair for pair in self._in_range if self._is_solid(pair)]
        measured = [pair for pair in solid if pair.distance_m is not None]
        nearest = min(measured, key=lambda pair: pair.distance_m or 0.0, default=None)
        return LoggedGap(
            gap_m=nearest.distance_m if nearest else None,
            at_least_m=self.at_least_m,
            body=nearest.body_b if nearest else None,
            doubts=self._doubts(),
        )

    @property
    def _in_range(self) -> list[ProbedPair]:
        """The pairs within the probe's range.

        Beyond it the HAL lists walls but misses small geoms.
        """
        range_m = self.coverage.distmax_m
        return [p for p in self.pairs if range_m is None or (p.distance_m or 0.0) <= range_m]

    def _is_solid(self, pair: ProbedPair) -> bool:
        """Return whether a pair is solid, by robosuite's geom names if the HAL does not say.

        The names are good enough to quote a gap, but not to classify a stop.
        """
        if self.coverage.only_solids:
            return True
        return self.is_of_links and (pair.geom_a or "").endswith("collision")

    def _doubts(self) -> tuple[str, ...]:
        uncertified = self.coverage.uncertified_pairs
        of_others = sum(not p.distance_certified for p in self.listed if p not in self.pairs)
        is_certified = (
            uncertified is not None
            and uncertified <= of_others
            and all(p.distance_certified and p.distance_m is not None for p in self.pairs)
        )
        doubts = {
            "the log's distances are not certified": not is_certified,
            "the log's probe does not leave out geoms that are not solid": (
                not self.coverage.only_solids
            ),
            "the log's probe was cut short, so a nearer pair may be missing": (
                self.coverage.truncated
            ),
            "the log's bodies cannot be matched to the robot's links": not (
                self.pairs or self.knows_the_bodies
            ),
        }
        if rival := self.rival:
            doubts[
                f"{rival.body_a} and {rival.body_b} are nearer, and may be parts of this pair"
            ] = True
        return tuple(doubt for doubt, holds in doubts.items() if holds)


def probe_between(truth: GroundTruth, parties: tuple[str, str], robot: Robot) -> Probe | None:
    """Return the probe that measures these two parties, or None if there is none."""
    first, second = parties
    links = [party for party in parties if not party.startswith((PREFIX, *_OF_THE_WORLD))]
    if any(link.startswith(("peer_voxel_", "force:", PREFIX)) for link in (*links, second)):
        return None
    listed, coverage = {
        (False, True): (truth.nearest_robot_world_pairs, truth.nearest_probe_coverage),
        (True, True): (truth.nearest_payload_world_pairs, truth.nearest_payload_world_coverage),
        (True, False): (truth.nearest_payload_robot_pairs, truth.nearest_payload_robot_coverage),
        (False, False): (truth.nearest_link_link_pairs, truth.nearest_link_link_coverage),
    }[first.startswith(PREFIX), second.startswith(_OF_THE_WORLD)]
    if coverage is None and not listed:
        return None

    def has(pair: ProbedPair, link: str) -> bool:
        return any(_is_body_of(body, link, robot) for body in _robot_bodies(pair, parties))

    known = robot.model.links
    return Probe(
        [pair for pair in listed if all(has(pair, link) for link in links)],
        listed,
        coverage or ProbeCoverage(),
        is_of_links=not first.startswith(PREFIX),
        knows_the_bodies=not links
        or (set(links) <= set(known) and all(any(has(p, n) for n in known) for p in listed)),
    )


def probe_of_stop(stop: LoggedStop, robot: Robot) -> Probe | None:
    """Return the probe of the stop's pair, narrowed to the held object that the kernel names.

    The HAL measures everything held against the whole world.
    """
    if not (stop.truth and stop.parties):
        return None
    probe = probe_between(stop.truth, stop.parties, robot)
    first, second = stop.parties
    if probe is None or not stop.is_of_a_held_object:
        return probe
    held_beside = stop.truth.bodies_held_beside(first.removeprefix(PREFIX).removeprefix("sim:"))
    target = found[1] if (found := _PLACE_TARGET.match(second)) else None

    def is_exempt(pair: ProbedPair) -> bool:
        rests = (pair.distance_m or 0.0) >= -SUNK_M
        return rests and target is None and pair.body_b == stop.exempt_support

    counted = [pair for pair in probe.pairs if not is_exempt(pair)]
    own = [p for p in counted if p.body_a not in held_beside and target in (None, p.body_b)]
    nearest = min(counted, key=lambda pair: pair.distance_m or 0.0, default=None)
    return replace(probe, pairs=own, rival=None if nearest in own else nearest)


def probe_of_link(truth: GroundTruth, link: str, robot: Robot) -> Probe | None:
    """Return the probe of a link against the world."""
    return probe_between(truth, (link, _OF_THE_WORLD[0]), robot)


def _robot_bodies(pair: ProbedPair, parties: tuple[str, str]) -> tuple[str, ...]:
    if parties[1].startswith(_OF_THE_WORLD):
        return (pair.body_a,)
    return (pair.body_b,) if parties[0].startswith(PREFIX) else (pair.body_a, pair.body_b)


def _is_body_of(body: str, link: str, robot: Robot) -> bool:
    """Return whether a body is this link: as the manifest names it, or under another prefix."""
    if named := robot.simulation.link_bodies.get(link):
        return body == named
    return link == body or body.partition("_")[2] in (link, link.partition("_")[2] or link)
