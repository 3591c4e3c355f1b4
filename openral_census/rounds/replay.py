"""Writes a log or a round as a monitor's folder."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

from openral_census.base.errors import InputError
from openral_census.base.files.writing import write_atomically
from openral_census.census.given import GivenSettings, unknown_setup
from openral_census.census.setup import Setup
from openral_census.monitor.log import open_log, require_empty
from openral_census.openral.logs.launch import Launch, LoggedStop
from openral_census.parameters.dump import dump_beside
from openral_census.records import monitor_folder as files
from openral_census.records.logged import LoggedRun
from openral_census.records.record import Record
from openral_census.records.stop_record import StopRecord
from openral_census.rounds.choosing import choose_scenes
from openral_census.rounds.folders import read_launches
from openral_census.rounds.labels import outcome_of
from openral_census.rounds.snapshots import cell_m_of
from openral_census.rounds.stops import StopCase
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.state import State
from openral_census.stops.violation import refuses_the_start


def replay_logs(
    path: Path, given: GivenSettings, scenes: Selection, folder: Path, *, overwrite: bool
) -> Setup:
    """Replay logs into a folder, writing nothing until they are read and their scenes chosen."""
    if not overwrite:
        require_empty(folder)
    launches = read_launches(path)
    setup = _setup_for(path, launches, given, needs_one=bool(scenes.scenes))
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
    return setup


def _setup_for(
    path: Path, launches: list[Launch], given: GivenSettings, *, needs_one: bool
) -> Setup:
    """Return the deployment's setup or, since a log proves much by itself, a stand-in."""
    found = dump_beside(path)
    sizes_m = {_cell_m_of(stop, launch) for launch in launches for stop in launch.stops} - {None}
    try:
        if len(sizes_m) > 1 and not (found or given.kernel_params or given.profile):
            raise InputError("its runs differ in the size of their cells; give --profile")
        return given.setup_for(found, sizes_m.pop() if sizes_m else None)
    except InputError as error:
        if needs_one or found or given.kernel_params or given.profile:
            raise InputError(f"{path}: {error}") from error
        return replace(unknown_setup(str(error)), choices=(f"the kernel is not mirrored: {error}",))


def _cell_m_of(stop: LoggedStop, launch: Launch) -> float | None:
    for file in () if launch.cell_m_at(stop) else stop.snapshots:
        with suppress(InputError):
            return cell_m_of(file)
    return launch.cell_m_at(stop)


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
