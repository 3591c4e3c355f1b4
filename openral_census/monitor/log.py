"""Writes the records of the monitor's folder, and limits the folder's growth."""

import json
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

from openral_census.base.errors import InputError
from openral_census.base.files.writing import (
    PARTIAL_SUFFIX,
    WAY_OUT,
    append_line,
    locked_folder,
    write_atomically,
)
from openral_census.census.given import UNKNOWN
from openral_census.census.setup import Setup
from openral_census.monitor.journal import read_pending
from openral_census.monitor.stop_file import NEW_END, StopFile
from openral_census.parameters.dump import remove_saved_parameters, save_parameters
from openral_census.records import monitor_folder as files
from openral_census.records.json_lines import mend_last_line
from openral_census.records.record import Record
from openral_census.records.run_folder import REPORTS, Inputs, parse_inputs
from openral_census.records.stop_record import StopRecord
from openral_census.scenes.state import State
from openral_census.stops.events import Incident, Status
from openral_census.stops.recording import record_incident, record_start

# Each of the two clearance files may take this much of the folder's limit.
_CLEARANCE_SHARE = 1 / 32
_SUMMARY_EVERY_S = 10.0
_MEASURE_EVERY_S = 60.0
_NUMBERED = (files.GRIDS, files.STARTS, files.PENDING, files.VIEWS)


class MonitorLog:
    """The monitor's folder, from `open_log`. Stops are classified against `state`, if given."""

    def __init__(self, folder: Path, setup: Setup, state: State | None, limit_mb: float) -> None:
        self.folder = folder
        self._state = state
        self._limit_bytes = limit_mb * 1e6
        self._stops = StopFile(folder)
        self._last: Status | None = None
        self._summarised_s = 0.0
        self._measured: tuple[float, int] = (-math.inf, 0)
        """When the folder's size was last measured, and that size with the starts added since."""
        self.summary = replace(files.read_summary(folder), finished=False)
        self.write_summary()
        self.use(setup)

    def use(self, setup: Setup) -> None:
        """Make the records from now on with this setup, and save it."""
        self._setup = setup
        if setup.parameters:
            save_parameters(self.folder, setup.parameters)
        if not (setup.problem and (self.folder / files.INPUTS).exists()):
            write_atomically(self.folder / files.INPUTS, Inputs.of(setup).as_json())

    def record_pending(self) -> list[StopRecord]:
        """Turn the journal's entries into records, and return the records of the stops."""
        stops = []
        for entry, event in read_pending(self.folder):
            if isinstance(event, Incident):
                stops.append(record_incident(event, self.folder, self._setup, self._state))
                self.add_stop(stops[-1])
                entry.unlink()
            else:
                start = record_start(event, self.folder, self._setup, self._state)
                self._add_start(event.status.episode, start, entry)
        return stops

    def add_status(self, status: Status) -> None:
        """Update the summary, and log the status if anything but its time has changed."""
        last = self._last
        self._last = status
        summary = self.summary
        if last:
            before_s = summary.seconds.get(last.verdict, 0.0)
            summary.seconds[last.verdict] = before_s + status.time_s - last.time_s
        summary.last_verdict = status.verdict
        summary.last_reason = status.reason
        if last is None or _content(status) != _content(last):
            file = self.folder / files.CLEARANCE
            if file.stat().st_size > self._limit_bytes * _CLEARANCE_SHARE:
                file.replace(self.folder / files.OLDER_CLEARANCE)
            append_line(file, json.dumps(asdict(status), allow_nan=False), durable=False)
        if status.time_s - self._summarised_s >= _SUMMARY_EVERY_S:
            self._summarised_s = status.time_s
            self.write_summary()

    def write_summary(self) -> None:
        write_atomically(self.folder / files.SUMMARY, json.dumps(asdict(self.summary)).encode())

    def add_stop(self, record: StopRecord) -> None:
        self._stops.add(record)

    def _add_start(self, episode: int, record: Record, entry: Path) -> None:
        """Write a start's record, then delete the grids that it has no more use for."""
        file = files.start_file(self.folder, episode)
        spare = {record.capture}
        if file.exists():
            spare.add(files.read_start(file).capture)
        if record.verdict == "clear" and self._is_full_with(record):
            record = replace(record, capture=None)
        write_atomically(file, record.as_json().encode())
        entry.unlink()
        for name in filter(None, spare - {record.capture}):
            if (grid := self.folder / name).parent == file.parent:
                grid.unlink(missing_ok=True)

    def _is_full_with(self, start: Record) -> bool:
        """Return whether the folder is over its limit. It is measured rarely, as that is slow."""
        if math.isinf(self._limit_bytes):
            return False
        measured_s, total = self._measured
        if time.monotonic() - measured_s > _MEASURE_EVERY_S:
            measured_s, total = time.monotonic(), 0
            for file in self.folder.rglob("*"):
                with suppress(FileNotFoundError):  # The mirror may be writing at the same time.
                    total += file.stat().st_size
        elif start.capture:
            total += (self.folder / start.capture).stat().st_size + len(start.as_json())
        self._measured = measured_s, total
        return total > self._limit_bytes


def _content(status: Status) -> object:
    figures = (status.min_m, status.least_m, status.self_collision, status.trips)
    return status.episode, status.verdict, status.reason, status.latched, figures


@contextmanager
def open_log(
    folder: Path,
    setup: Setup,
    state: State | None,
    *,
    overwrite: bool,
    resume: bool = False,
    limit_mb: float = float("inf"),
) -> Iterator[MonitorLog]:
    """Lock the folder and yield its log. `resume` continues an earlier monitor's."""
    with locked_folder(folder):
        if overwrite:
            _remove_records(folder)
        elif resume and files.is_monitors(folder) and not (folder / files.LOGS).exists():
            _require_same(setup, folder)
        else:
            require_empty(folder)
        for place in ("", *_NUMBERED):
            for left_by_a_kill in (folder / place).glob(f".*{PARTIAL_SUFFIX}"):
                left_by_a_kill.unlink()
        mend_last_line(folder / files.CLEARANCE)
        log = MonitorLog(folder, setup, state, limit_mb)
        try:
            yield log
            log.summary.finished = True
        finally:
            log.write_summary()


def inputs_of(folder: Path) -> Inputs | None:
    """Return the settings that a folder's monitor last had, if it knew its deployment."""
    file = folder / files.INPUTS
    return had if file.is_file() and (had := parse_inputs(file)).robot != UNKNOWN else None


def require_empty(folder: Path) -> None:
    if any(folder.glob("*")):
        raise InputError(f"{folder}: is not empty; {WAY_OUT}")


def _remove_records(folder: Path) -> None:
    """Remove the files that a monitor wrote, and no others."""
    written = [folder / name for name in (files.STOPS, files.CLEARANCE)]
    if files.is_monitors(folder):
        others = (files.OLDER_CLEARANCE, files.SUMMARY, files.LOGS, NEW_END, *REPORTS)
        written += [folder / name for name in others]
        remove_saved_parameters(folder)
        written += [file for place in _NUMBERED for file in (folder / place).glob("[0-9]*.json*")]
    for file in reversed(written):
        file.unlink(missing_ok=True)


def _holds(now: object, earlier: object) -> bool:
    """Return whether settings are as they were, apart from keys that a later release added."""
    if isinstance(now, dict) and isinstance(earlier, dict):
        return all(_holds(now.get(key), value) for key, value in earlier.items())
    return now == earlier


def _require_same(setup: Setup, folder: Path) -> None:
    """Refuse a robot or a profile that differs from the folder's. A kernel's own may change."""
    if setup.parameters or setup.problem:
        return
    inputs = Inputs.of(setup)
    if (file := folder / files.INPUTS).exists():
        if (earlier := parse_inputs(file)).kernel_params or earlier.robot == UNKNOWN:
            return
        is_same = {
            "robot": earlier.robot_sha256 == inputs.robot_sha256,
            "profile": earlier.profile == inputs.profile
            and _holds(inputs.profile_settings, earlier.profile_settings),
        }
        differing = [name for name, holds in is_same.items() if not holds]
    else:
        differing = [
            name
            for stop in files.read_stops(folder)
            for name in ("robot", "profile")
            if getattr(stop, name) != getattr(inputs, name)
        ]
    if differing:
        raise InputError(f"{folder}: holds the records of another {differing[0]}; {WAY_OUT}")
