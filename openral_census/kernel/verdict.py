"""The kernel's answer and the truth, kept apart, and the verdict that follows from them."""

from dataclasses import dataclass, replace
from functools import cached_property

from openral_census.base.outcome import Outcome, outcome_of
from openral_census.geometry.grid import Grid
from openral_census.kernel.map import IDEAL, LIVE, Map
from openral_census.kernel.minima import Minima
from openral_census.kernel.rules import Rules
from openral_census.kernel.self_gaps import SelfCheck
from openral_census.kernel.situation import Situation
from openral_census.kernel.stop import KernelStop
from openral_census.kernel.trip import Touch, Trip
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.payload import PREFIX


@dataclass(frozen=True, kw_only=True)
class Answer:
    """What the mirror of the kernel says of one situation, in plain values."""

    unusable: str | None = None
    """Why nothing could be checked."""
    trips: tuple[Trip, ...] = ()
    """The trips in the kernel's order, so the first is the one that it would report."""
    excusable_trips: tuple[Trip, ...] = ()
    """The trips that the kernel's provider may excuse. They are not in `trips`."""
    borderline_trips: tuple[Trip, ...] = ()
    """If nothing trips, the trips that the map's borderline cells would add."""
    self_check: SelfCheck | None = None
    minima: Minima | None = None
    """The least gaps to the map, or None if the map supports no answer."""
    problem: str | None = None
    """Why the map supports no answer."""
    leaving: tuple[str, ...] = ()
    """The links with a part outside the grid."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Truth:
    """What a scene adds to the kernel's answer."""

    misfit: str | None = None
    """Why the robot's model says nothing about this scene."""
    touches: tuple[Touch, ...] = ()
    unproved: str | None = None
    """Why a contact can be neither shown nor ruled out."""
    ideal: Map | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Verdict:
    model: CollisionModel
    """The robot's model, with the situation's payloads attached."""
    rules: Rules
    situation: Situation
    answer: Answer
    on_ideal: Answer | None = None
    truth: Truth | None = None
    said: KernelStop | None = None

    @cached_property
    def outcome(self) -> Outcome:
        return outcome_of(
            stops=bool(self.trips) or self.is_refused,
            touches=any(not touch.meant for touch in self.touches or ()),
            is_marginal=bool(self.marginal_trips),
            is_in_doubt=bool(self.doubts),
        )

    @property
    def is_refused(self) -> bool:
        """Whether a real kernel stopped on a collision here, whatever the mirror says."""
        return self.said is not None and self.said.is_collision

    @cached_property
    def trips(self) -> tuple[Trip, ...]:
        """The mirror's trips, after a real kernel's own if the mirror does not repeat it."""
        mirrored = self.answer.trips
        said = self.said
        if not (said and said.parties and said.figure_m is not None):
            return mirrored
        check = said.check
        name = check.name if check else "unmirrored"
        link, other = said.parties
        if any(trip.check == name and link in (trip.link, trip.other) for trip in mirrored):
            return mirrored
        own = Trip(
            check=name,
            link=link,
            other=other,
            gap_m=said.figure_m,
            # A figure over our margin shows that the kernel's margin is at least that.
            threshold_m=max(self.margin_m(link, other), said.figure_m),
            latches=not said.is_advisory,
            source="kernel",
        )
        return (own, *mirrored)

    @cached_property
    def marginal_trips(self) -> tuple[Trip, ...]:
        """The trips that an equally good map would give, if the kernel passes this capture."""
        if self.answer.trips:
            return ()
        on_ideal = self.on_ideal.trips if self.on_ideal else ()
        return (*(replace(trip, map=IDEAL) for trip in on_ideal), *self.answer.borderline_trips)

    @property
    def touches(self) -> tuple[Touch, ...] | None:
        """What the robot touches, or None without a scene that it fits."""
        return self.truth.touches if self.truth and not self.answer.unusable else None

    @cached_property
    def doubts(self) -> tuple[str, ...]:
        """Why the state cannot be shown to be clear. Any other verdict stands in spite of them."""
        answer, now = self.answer, self.situation
        found = list(now.doubts)
        if now.latch and not answer.trips:
            found.insert(0, f"the kernel is latched ({now.latch}), and passes no action")
        found += [
            f"the kernel also checks {name}, which is not mirrored"
            for name in self.rules.unmirrored_checks
        ]
        excusable = answer.excusable_trips + (
            self.on_ideal.excusable_trips if self.on_ideal else ()
        )
        if excusable and not (self.trips or self.is_refused):
            found.append(
                f"{excusable[0].link} trips on {excusable[0].other}, which the kernel's provider "
                "may excuse; a provider cannot be mirrored"
            )
        if answer.unusable:
            # With no joints at all, the situation's own doubts explain better than the check does.
            found += [answer.unusable] if now.joints or not now.doubts else []
        elif not self.stops_without_a_map:
            unproved = self.truth.unproved if self.truth else None
            problems = [answer.problem, self.on_ideal.problem if self.on_ideal else None, unproved]
            found += list(filter(None, problems))[:1]
        return tuple(dict.fromkeys(found))

    @property
    def reason(self) -> str | None:
        return "; ".join(self.doubts) or None

    @property
    def stops_without_a_map(self) -> bool:
        return any(trip.map is None for trip in self.answer.trips)

    def margin_m(self, link: str, other: str = "") -> float:
        """Return the margin between a link or a carried object and another link, or else a cell."""
        margin_m = self.rules.margin_m
        if link.startswith(PREFIX):
            margin_m = self.rules.payload_margin_m
        elif other in self.model.links:
            margin_m = self.model.self_margin_m
        return margin_m + self.situation.extra_margin_m

    def answer_on(self, name: str) -> Answer | None:
        return self.answer if name == LIVE else self.on_ideal

    def minima_on(self, name: str) -> Minima | None:
        answer = self.answer_on(name)
        return answer.minima if answer else None

    def grid_on(self, name: str) -> Grid | None:
        found = self.truth.ideal if self.truth and name == IDEAL else self.situation.maps.get(name)
        return found.grid if found else None
