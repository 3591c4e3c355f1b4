"""All that a run does with one state."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache

from openral_census.audit.runner import audit_state
from openral_census.base.errors import describe
from openral_census.census.assessment import Assessment, assess_scene
from openral_census.census.setup import Setup
from openral_census.census.trials import run_trials
from openral_census.comparisons.alternatives import try_setting
from openral_census.episodes.options import EpisodeOptions
from openral_census.episodes.summary import run_episode
from openral_census.records.conversion import failed_record, record_of
from openral_census.records.drawing import draw_stop
from openral_census.records.film import Film
from openral_census.records.record import Record
from openral_census.records.run_record import RunRecord
from openral_census.runs.extras import Extras
from openral_census.scenes.state import State
from openral_census.sim.cached import open_scene, require_unchanged
from openral_census.sim.world import load_world


@dataclass(frozen=True)
class Result:
    record: Record
    capture: bytes | None = None
    view: bytes | None = None
    view_of_the_miss: bytes | None = None

    @staticmethod
    def of(assessment: Assessment, state: State, film: Film | None = None) -> "Result":
        view = draw_stop(assessment, film)
        capture = assessment.verdict.situation.live.capture
        return Result(record_of(assessment, state), capture, view.as_file() if view else None)


def work_on_planned(setup: Setup, extras: Extras, planned: tuple[State, str | None]) -> Result:
    """Process a state, given with the hash that its files had when the run began."""
    return work_on(planned[0], setup, extras, planned[1])


def work_on(state: State, setup: Setup, extras: Extras, sha256: str | None = None) -> Result:
    """Process one state. Any failure becomes its record, so that the run goes on."""
    # Compiling the model is a third of a fix, so the census, trials and fix share it.
    load = cache(load_world)
    try:
        # The extras load the model themselves.
        if extras != Extras():
            require_unchanged(state, sha256)
        if extras.episode:
            return _work_on_episode(state, setup, extras.episode, extras)
        scene = open_scene(state, setup.robot, sha256, load)
        result = Result.of(assess_scene(scene, setup), state)
    except Exception as error:
        return Result(failed_record(state, setup, describe(error)))
    record = RunRecord(**vars(result.record))
    errors: dict[str, str] = {}
    if extras.trials and record.status == "ok":
        with _noting_errors(errors, "trials"):
            trials = run_trials(scene, setup, extras.trials, load)
            record = replace(record, trials=trials)
    if extras.fix and record.verdict in ("stop", "contact", "marginal"):
        # Imported here, so that a plain run's workers need not import scipy.
        from openral_census.repair.fix import fix_state

        with _noting_errors(errors, "fix"):
            record = replace(record, fix=fix_state(state, setup, extras.fix, load))
    if extras.audit:
        record = replace(record, audit=audit_state(state, setup, extras.audit))
    return replace(result, record=replace(record, errors=errors))


def _work_on_episode(state: State, setup: Setup, options: EpisodeOptions, extras: Extras) -> Result:
    assessment, course, of_the_miss, _, film = followed = run_episode(state, setup, options)
    if extras.tries_every_episode or assessment.verdict.outcome == "stop":
        tried = tuple(try_setting(state, each, options, followed) for each in extras.candidates)
        course = replace(course, alternatives=tried)
    result = Result.of(assessment, state, film)
    if of_the_miss and course.miss:
        miss = Result.of(of_the_miss, state)
        course = replace(course, miss=replace(course.miss, record=miss.record))
        result = replace(result, view_of_the_miss=miss.view)
    return replace(result, record=RunRecord(**vars(result.record), course=course))


@contextmanager
def _noting_errors(errors: dict[str, str], step: str) -> Iterator[None]:
    """Store an exception in `errors`, so that a failed extra does not lose the state's record."""
    try:
        yield
    except Exception as error:
        errors[step] = describe(error)
