"""Writes the records of the monitor's folder, and limits the folder's growth."""

import json
import math
import re
import shutil
import time
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

from openral_census.base.errors import InputError
from openral_census.base.files.writing import (
    PARTIAL_SUFFIX,
    REPLACEMENT,
    WAY_OUT,
    append_line,
    copy_atomically,
    files_under,
    locked_folder,
    write_atomically,
)
from openral_census.census.given import UNKNOWN
from openral_census.census.setup import Setup
from openral_census.monitor.journal import read_pending
from openral_census.monitor.stop_file import NEW_END, StopFile
from openral_census.parameters.dump import FILE_NAME, remove_saved_parameters, save_parameters
from openral_census.records import monitor_folder as files
from openral_census.records.json_lines import mend_last_line
from openral_census.records.record import Record
from openral_census.records.report_files import discard_reports
from openral_census.records.run_folder import REPORTS, Inputs, holds_inputs, parse_inputs
from openral_census.records.stop_record import StopRecord
from openral_census.scenes.state import State
from openral_census.stops.events import Incident, MonitorStatus
from openral_census.stops.recording import record_incident, record_start

# Each of the two clearance files may take this much of the folder's limit.
_CLEARANCE_SHARE = 1 / 32
_SUMMARY_EVERY_S = 10.0
_MEASURE_EVERY_S = 60.0
_NUMBERED = (files.GRIDS, files.STARTS, files.PENDING, files.VIEWS)
_NUMBERED_NAME = re.compile(r"\d+(_\d+|_start|_stop)?\.json(\.gz)?")
_NAMED = (files.STOPS, files.CLEARANCE, files.OLDER_CLEARANCE, files.SUMMARY, files.LOGS, NEW_END)


class MonitorLog:
    """The monitor's folder, from `open_log`. Stops are classified against `state`, if given."""

    def __init__(self, folder: Path, setup: Setup, state: State | None, limit_mb: float) -> None:
        self.folder = folder
        self._state = state
        self._limit_bytes = limit_mb * 1e6
        self._stops = StopFile(folder)
        self._last: MonitorStatus | None = None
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

    def add_status(self, status: MonitorStatus) -> None:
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


def _content(status: MonitorStatus) -> object:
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


@contextmanager
def replacing_records(folder: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield the folder to replay into. Earlier records are replaced only if the block succeeds."""
    if not (overwrite and _has_records(folder)):
        yield folder
        return
    new = folder / REPLACEMENT
    with locked_folder(folder):
        _written_files(folder)
        shutil.rmtree(new, ignore_errors=True)
        try:
            yield new
        except BaseException:
            shutil.rmtree(new, ignore_errors=True)
            raise
        names = files_under(new)
        _remove_records(folder, but={folder / name for name in names})
        # The summary is last, so that a kill leaves a folder that reads as unfinished.
        write_atomically(folder / files.STOPS, b"")
        write_atomically(folder / files.SUMMARY, b"{}")
        for name in sorted(names, key=lambda name: (name == files.SUMMARY, name == files.STOPS)):
            if not (name == FILE_NAME and (folder / name).exists()):
                copy_atomically(new / name, folder / name)
        shutil.rmtree(new)


def inputs_of(folder: Path) -> Inputs | None:
    """Return the settings that a folder's monitor last had, if it knew its deployment."""
    file = folder / files.INPUTS
    return had if file.is_file() and (had := parse_inputs(file)).robot != UNKNOWN else None


def require_empty(folder: Path) -> None:
    if any(folder.glob("*")):
        raise InputError(f"{folder}: is not empty; {WAY_OUT}")


def _has_records(folder: Path) -> bool:
    return files.is_monitors(folder) and (folder / files.CLEARANCE).is_file()


def _written_files(folder: Path) -> list[Path]:
    """Return the files that a monitor wrote. Raise if a user's file has the name of one."""
    numbered = (file for place in _NUMBERED for file in (folder / place).glob("*"))
    found = [file for name in _NAMED if (file := folder / name).exists()]
    found += [file for file in numbered if _NUMBERED_NAME.fullmatch(file.name)]
    users = [] if _has_records(folder) else [file for file in found if file.stat().st_size]
    if (inputs := folder / files.INPUTS).exists() and not holds_inputs(inputs):
        users.append(inputs)
    if users:
        raise InputError(
            f"{users[0]}: is not a monitor's, and would be replaced; move it, or choose another "
            "output folder"
        )
    return found


def _remove_records(folder: Path, but: Container[Path] = ()) -> None:
    """Remove the files that a monitor wrote, and no others."""
    written = _written_files(folder)
    if _has_records(folder):
        discard_reports(folder, REPORTS)
        remove_saved_parameters(folder)
    for file in reversed(written):
        if file not in but:
            file.unlink(missing_ok=True)


def _holds(now: object, earlier: object) -> bool:
    """Return whether settings are as they were, apart from keys that a later release added."""
    if isinstance(now, dict) and isinstance(earlier, dict):
        return all(_holds(now.get(key), value) for key, value in earlier.items())
    return now == earlier


def _require_same(setup: Setup, folder: Path) -> None:
    """Raise if the robot or the profile differs from the folder's.

    Settings that come from a kernel's own parameters may change.
    """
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
