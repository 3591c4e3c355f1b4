"""Every stop and every contact of an episode, and whether the kernel was right."""

from dataclasses import replace
from functools import cache
from typing import Any

from openral_census.census.assessment import Assessment
from openral_census.census.setup import Setup
from openral_census.episodes.follower import JudgedStep
from openral_census.kernel.map import LIVE
from openral_census.kernel.trip import Touch, Trip
from openral_census.records.course import EpisodeOutcome, Event, episode_outcome
from openral_census.truth.classes import Classification
from openral_census.truth.waterfall import SELF_COLLISION, Cause


class EventLog:
    """Collects an episode's stops and contacts. Call `add` for each step, in order.

    Only the first step of a stop is measured in full.
    """

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self.events: list[Event] = []
        self.latching_step: int | None = None
        self._open: dict[object, int] = {}
        """The index in `events` of each event of the last step, by its pair."""
        self._lacks_a_verdict = self.lacks_the_truth = False

    def add(self, step: JudgedStep) -> None:
        verdict, before, self._open = step.verdict, self._open, {}
        assessed = cache(lambda: step.assess(self._setup))
        for trip in verdict.trips:
            pair = (trip.check, trip.link, None if trip.cell else trip.other)
            if pair not in self._open:
                known = self.events[before[pair]] if pair in before else None
                event = _deepened(known or _stop(step, trip, assessed()), step, gap_m=trip.gap_m)
                self._put(pair, event, before.get(pair))
        collisions = [
            (frozenset((t.part, t.other)), t) for t in verdict.touches or () if not t.meant
        ]
        at_the_step = {parts for parts, touch in collisions if not touch.between_steps}
        for parts, touch in collisions:
            if parts not in self._open:
                known = self.events[before[parts]] if parts in before else _contact(step, touch)
                is_shown = parts in at_the_step
                event = _deepened(known, step, depth_m=touch.depth_m)
                self._put(
                    parts,
                    replace(event, between_steps=known.between_steps and not is_shown),
                    before.get(parts),
                )
        if step.latches and self.latching_step is None:
            self.latching_step = step.number
        self._lacks_a_verdict |= verdict.outcome == "unknown"
        self.lacks_the_truth |= verdict.truth is None or verdict.touches is None
        self.lacks_the_truth |= bool(verdict.truth and verdict.truth.unproved)

    @property
    def outcome(self) -> EpisodeOutcome | None:
        return episode_outcome(
            self.first("stop"),
            self.first("contact"),
            lacks_a_verdict=self._lacks_a_verdict,
            lacks_the_truth=self.lacks_the_truth,
        )

    def cut_short(self) -> None:
        """Note that steps are missing, in which the robot may collide."""
        self.lacks_the_truth = True

    def first(self, verdict: str) -> int | None:
        return next((each.first for each in self.events if each.verdict == verdict), None)

    def _put(self, pair: object, event: Event, at: int | None) -> None:
        self._open[pair] = at = len(self.events) if at is None else at
        self.events[at : at + 1] = [event]


def _deepened(
    event: Event, step: JudgedStep, gap_m: float | None = None, depth_m: float | None = None
) -> Event:
    event = replace(event, last=step.number)
    if gap_m is not None and (event.gap_m is None or gap_m < event.gap_m):
        return replace(event, gap_m=gap_m, worst_step=step.number)
    if depth_m is not None and (event.depth_m is None or depth_m > event.depth_m):
        return replace(event, depth_m=depth_m, worst_step=step.number)
    return event


def _stop(step: JudgedStep, trip: Trip, assessment: Assessment) -> Event:
    explanation = assessment.explanations.get(trip.link) if trip.cell else None
    pair = assessment.measure_pair(trip.link, None if trip.cell else trip.other)
    backing = explanation.backing if explanation else None
    classification = pair.classification if pair else None
    return Event(
        **_beginning(step),
        verdict="stop",
        check=trip.check,
        link=trip.link,
        other=trip.other,
        body=backing.body if backing else pair.gaps.nearest_body if pair else None,
        classification=assessment.classification(trip.link, LIVE) if trip.cell else classification,
        cause=(explanation.cause.value if explanation else None) if trip.cell else SELF_COLLISION,
    )


def _contact(step: JudgedStep, touch: Touch) -> Event:
    return Event(
        **_beginning(step),
        verdict="contact",
        link=touch.part,
        other=touch.other,
        body=touch.other,
        classification=Classification.REAL_CONTACT,
        cause=Cause.CONTACT.value,
        between_steps=touch.between_steps,
    )


def _beginning(step: JudgedStep) -> dict[str, Any]:
    return {"time_s": step.time_s} | dict.fromkeys(("first", "last", "worst_step"), step.number)
