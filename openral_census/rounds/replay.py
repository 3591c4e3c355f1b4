"""Writes a log or a round as a monitor's folder."""

from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

from openral_census.base.files.writing import write_atomically
from openral_census.census.setup import Setup
from openral_census.monitor.log import open_log, require_empty
from openral_census.openral.logs.launch import Launch, LoggedStop
from openral_census.records import monitor_folder as files
from openral_census.records.logged import LoggedRun
from openral_census.records.record import Record
from openral_census.records.stop_record import StopRecord
from openral_census.rounds.choosing import choose_scenes
from openral_census.rounds.folders import read_launches
from openral_census.rounds.labels import outcome_of
from openral_census.rounds.stops import StopCase
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.state import State
from openral_census.stops.violation import refuses_the_start


def replay_logs(
    path: Path, setup: Setup, scenes: Selection, folder: Path, *, overwrite: bool
) -> None:
    """Replay logs into a folder, writing nothing until they are read and their scenes chosen."""
    if not overwrite:
        require_empty(folder)
    launches = read_launches(path)
    states = choose_scenes(launches, scenes, setup)
    with open_log(folder, setup, None, overwrite=overwrite) as log:
        files.write_logs(folder, [_listed(each, states.get(each.name), setup) for each in launches])
        log.summary.last_reason = "a log holds only stops"
        for stop_seq, (launch, stop, episode) in enumerate(_in_episodes(launches), 1):
            case = StopCase(stop, launch, states.get(launch.name), setup)
            log.add_stop(record := case.record(stop_seq, episode, folder))
            if refuses_the_start(stop, record.blame):
                start = _census_part(record).as_json().encode()
                write_atomically(files.start_file(folder, episode), start)


def _in_episodes(launches: list[Launch]) -> Iterator[tuple[Launch, LoggedStop, int]]:
    """Yield each stop with its launch and episode. A launch or a latch starts a new episode."""
    episode = 0
    for launch in launches:
        episode += 1
        was_latched = False
        for stop in launch.stops:
            episode += was_latched
            was_latched = bool(stop.latches)
            yield launch, stop, episode


def _census_part(stop: StopRecord) -> Record:
    return Record(**{key.name: getattr(stop, key.name) for key in fields(Record)})


def _listed(launch: Launch, state: State | None, setup: Setup) -> LoggedRun:
    warnings = list(launch.warnings)
    if not (launch.is_openrals or launch.harness_error):
        warnings.append(f"{launch.file}: holds no line of OpenRAL's kernel or HAL")
    return LoggedRun(
        name=launch.name,
        file=str(launch.file),
        task=launch.task,
        scene=state.origin if state else None,
        stops=len(launch.stops),
        outcome=outcome_of(launch, setup.robot),
        recorded_outcome=launch.recorded_outcome,
        harness_error=launch.harness_error,
        warnings=tuple(warnings),
        brakes=launch.brakes.applied,
        brakes_refused=launch.brakes.refused,
    )
