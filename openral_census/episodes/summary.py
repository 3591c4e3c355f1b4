"""A whole episode as one record: its gravest step in full, and the clearance at every step."""

import math
from array import array
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple, get_args

from openral_census.base.errors import CensusError, InputError, describe
from openral_census.base.outcome import Outcome
from openral_census.base.progress import with_progress
from openral_census.census.assessment import Assessment
from openral_census.census.setup import Setup
from openral_census.episodes.events import EventLog
from openral_census.episodes.filming import add_to_film
from openral_census.episodes.follower import Follower, JudgedStep
from openral_census.episodes.misses import explain_miss
from openral_census.episodes.motion import motion_of, source_of
from openral_census.episodes.options import EpisodeOptions
from openral_census.episodes.surroundings import surroundings_of
from openral_census.mapping.log_odds import LogOdds
from openral_census.mapping.mapper import Mapper, with_capture
from openral_census.records.course import Course, Span
from openral_census.records.film import Film
from openral_census.scenes.loading import collecting_warnings
from openral_census.scenes.state import State
from openral_census.sim.world import load_world

_GRAVEST_FIRST = get_args(Outcome)


class FollowedEpisode(NamedTuple):
    assessment: Assessment
    """The assessment of the first stop, or else of the gravest step."""
    course: Course
    of_the_miss: Assessment | None
    """The assessment of a missed collision, if `assessment` does not show it."""
    events: EventLog
    film: Film


def run_episode(state: State, setup: Setup, options: EpisodeOptions) -> FollowedEpisode:
    """Follow an episode to its end. A reach ends at its first collision.

    Raises:
        InputError: The episode fails before its end, with no stop or contact so far.
    """
    motion = motion_of(load_world(state, setup.robot), options)
    follower, log, events = Follower(motion.world, setup, options), _CourseLog(), EventLog(setup)
    film = Film()
    with collecting_warnings() as warnings:
        try:
            for data, time_s in with_progress(motion.steps, state.label, "steps"):
                checked = follower.step(data, time_s)
                events.add(checked)
                add_to_film(film, checked, events.events, setup)
                log.add(checked, follower.feed.mapper)
                if options.reaches and checked.collides:
                    break
        except CensusError as error:
            problem = f"step {len(log.times_s)}: {describe(error)}"
            if log.gravest is None or log.gravest.verdict.outcome not in ("stop", "contact"):
                raise InputError(problem) from error
            warnings.append(f"the episode ends early, at {problem}")
            events.cut_short()
    assert log.gravest is not None and log.first is not None
    step = log.gravest
    warnings += [
        f"steps {span.first}-{span.last} have no verdict, so the kernel may stop sooner"
        for span in log.verdicts
        if span.name == "unknown" and span.first < step.number
    ][:1]
    warnings += [
        f"--carry {carry.body}: the episode ends before step {carry.first}"
        for carry in options.carry or ()
        if carry.first >= len(log.times_s)
    ]
    situation = step.verdict.situation
    situation = situation.on(with_capture(situation.live, log.odds, setup.profile.map))
    assessment = replace(step, verdict=replace(step.verdict, situation=situation)).assess(setup)
    missed = log.collision if events.outcome == "missed" else None
    # The reaches of a start state all begin on one map, so only the first keeps it.
    surveyed = (log.first if state.episode == 1 else None) if options.reaches else missed
    course = Course(
        source=source_of(state, options),
        steps=len(log.times_s),
        step=step.number,
        time_s=step.time_s,
        latching_step=events.latching_step,
        depth_frames=follower.feed.frames_cast,
        verdicts=tuple(log.verdicts),
        carried=tuple(log.carried),
        times_s=tuple(log.times_s),
        clearance_m=tuple(None if math.isnan(each) else each for each in log.clearance_m),
        events=tuple(events.events),
        outcome=events.outcome,
        miss=explain_miss(missed, log.first.scene, setup) if missed else None,
        surroundings=surroundings_of(surveyed, setup) if surveyed and surveyed.is_judged else None,
    )
    every = tuple(dict.fromkeys([*assessment.warnings, *warnings]))
    is_shown = missed is None or (missed is step and not missed.met_in)
    of_the_miss = None if is_shown or missed is None else missed.at_its_collision(setup)
    return FollowedEpisode(replace(assessment, warnings=every), course, of_the_miss, events, film)


def gravity(checked: JudgedStep) -> tuple[int, float]:
    """Return a sort key that puts the gravest step first. Clear steps sort by clearance."""
    outcome = checked.verdict.outcome
    clearance_m = checked.clearance_m if outcome == "clear" else 0.0
    return _GRAVEST_FIRST.index(outcome), math.inf if clearance_m is None else clearance_m


class _CourseLog:
    """Collects an episode's course. It keeps only three steps whole, to save memory."""

    def __init__(self) -> None:
        self.first: JudgedStep | None = None
        self.gravest: JudgedStep | None = None
        self.collision: JudgedStep | None = None
        self.times_s = array("d")
        self.clearance_m = array("d")
        self.verdicts: list[Span] = []
        self.carried: list[Span] = []
        self.odds: LogOdds
        """The map at the gravest step."""

    def add(self, checked: JudgedStep, mapper: Mapper) -> None:
        verdict, clearance_m = checked.verdict, checked.clearance_m
        if self.gravest is None or gravity(checked) < gravity(self.gravest):
            self.gravest, self.odds = checked, mapper.keep()
        self.first = self.first or checked
        self.collision = self.collision or (checked if checked.collides else None)
        self.times_s.append(checked.time_s)
        self.clearance_m.append(math.nan if clearance_m is None else clearance_m)
        _extend(self.verdicts, [verdict.outcome], checked.number)
        _extend(
            self.carried, (each.object_id for each in verdict.situation.payloads), checked.number
        )


def _extend(spans: list[Span], names: Iterable[str], step: int) -> None:
    for name in names:
        at = next((n for n in reversed(range(len(spans))) if spans[n].name == name), None)
        if at is not None and spans[at].last == step - 1:
            spans[at] = replace(spans[at], last=step)
        else:
            spans.append(Span(name, step, step))
