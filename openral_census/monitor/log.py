"""The monitor's output folder."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from openral_census.base.errors import InputError
from openral_census.base.files.reading import read_bytes
from openral_census.base.files.writing import (
    DEFAULT_PARENT,
    WAY_OUT,
    append_line,
    locked_folder,
    write_atomically,
)
from openral_census.monitor.events import Status
from openral_census.monitor.watch import GRIDS
from openral_census.records.migration import with_verdict
from openral_census.records.stop_record import StopRecord

STOPS = "stops.jsonl"
CLEARANCE = "clearance.jsonl"


class MonitorLog:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._last_seq = 0
        self._last_status: object = None

    def add_stop(self, record: StopRecord) -> None:
        """A record with an earlier one's number replaces it."""
        if record.stop_seq > self._last_seq:
            append_line(self.folder / STOPS, record.as_json())
            self._last_seq = record.stop_seq
            return
        by_seq = {stop["stop_seq"]: json.dumps(stop) for stop in read_lines(self.folder / STOPS)}
        by_seq[record.stop_seq] = record.as_json()
        lines = "".join(f"{by_seq[seq]}\n" for seq in sorted(by_seq))
        write_atomically(self.folder / STOPS, lines.encode())

    def add_status(self, status: Status) -> None:
        """Only when something other than the time has changed."""
        content = (
            status.episode,
            status.verdict,
            status.self_collision,
            status.reason,
            status.min_m,
            status.least_m,
        )
        if content != self._last_status:
            self._last_status = content
            line = json.dumps(asdict(status), allow_nan=False)
            append_line(self.folder / CLEARANCE, line, durable=False)


def default_folder(command: str) -> Path:
    stem = DEFAULT_PARENT / f"{command}-{time.strftime('%Y%m%d-%H%M%S')}"
    folder, number = stem, 1
    while folder.exists():
        number += 1
        folder = stem.with_name(f"{stem.name}-{number}")
    return folder


def refuse_used_folder(folder: Path) -> None:
    if any(folder.glob("*")):
        raise InputError(f"{folder}: is not empty; {WAY_OUT}")


@contextmanager
def open_log(folder: Path, *, overwrite: bool) -> Iterator[MonitorLog]:
    with locked_folder(folder):
        if not overwrite:
            refuse_used_folder(folder)
        elif (folder / STOPS).exists():
            for saved in folder.glob(f"{GRIDS}/[0-9]*.json.gz"):
                saved.unlink()
        for name in (STOPS, CLEARANCE):
            write_atomically(folder / name, b"")
        yield MonitorLog(folder)


def read_lines(file: Path) -> list[dict[str, Any]]:
    """Of either file. Stops from before there were verdicts get theirs."""
    return [with_verdict(json.loads(line)) for line in read_bytes(file).splitlines()]
