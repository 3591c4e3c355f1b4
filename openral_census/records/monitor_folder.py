"""Names the files of a monitor's folder, and reads them."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from openral_census.base.errors import InputError
from openral_census.base.files.json_file import adapter_for, parse_json
from openral_census.base.files.reading import read_bytes
from openral_census.base.files.writing import write_atomically
from openral_census.base.outcome import Outcome
from openral_census.base.tables import counted
from openral_census.records.cell_history import CAUSE_WORDS
from openral_census.records.json_lines import read_json_lines
from openral_census.records.logged import LoggedRun, LoggedRuns
from openral_census.records.migration import with_verdict
from openral_census.records.record import FORMAT
from openral_census.records.run_record import RunRecord
from openral_census.records.stop_record import StopRecord, Violation

INPUTS = "monitor.json"
STOPS = "stops.jsonl"
CLEARANCE = "clearance.jsonl"
OLDER_CLEARANCE = "clearance.older.jsonl"
SUMMARY = "summary.json"
LOGS = "logs.json"
GRIDS = "grids"
STARTS = "starts"
PENDING = "pending"
VIEWS = "views"


@dataclass
class Summary:
    """The time spent in each verdict while the monitor watched, and the last verdict."""

    format: int = FORMAT
    seconds: dict[Outcome, float] = field(default_factory=dict)
    last_verdict: Outcome = "unknown"
    last_reason: str | None = None
    finished: bool = False
    """Whether the monitor or the replay came to its end, with all that it heard recorded."""

    @property
    def text(self) -> str:
        clear_s, tripped_s, unknown_s = (
            self.seconds.get(o, 0.0) for o in ("clear", "stop", "unknown")
        )
        others = "".join(
            f" It was {outcome} for {self.seconds[outcome]:.1f} s."
            for outcome in ("marginal", "contact")
            if self.seconds.get(outcome)
        )
        return (
            f"Of {sum(self.seconds.values()):.1f} s watched, the mirror was clear for "
            f"{clear_s:.1f} s, tripped for {tripped_s:.1f} s, and had no verdict for "
            f"{unknown_s:.1f} s.{others} Its last verdict was {self.last_verdict}"
            + (f": {self.last_reason}." if self.last_reason else ".")
        )


@dataclass(frozen=True)
class ListedStop:
    """The part of a stop's record that a report shows."""

    stop_seq: int
    episode: int
    violation: Violation
    source: str
    detail: str
    agrees: bool | None
    cause: str | None
    """The cause by the scene's meshes or, failing that, the one inferred from the grids."""
    is_inferred: bool

    @staticmethod
    def of(stop: StopRecord) -> "ListedStop":
        known = stop.live.cause if stop.live else None
        guess = stop.cell_history.probable_cause if stop.cell_history and not known else None
        cause = CAUSE_WORDS[guess] if guess else known and str(known)
        shown = (stop.stop_seq, stop.episode, stop.violation, stop.source, stop.detail)
        return ListedStop(*shown, stop.agrees, cause, is_inferred=bool(guess))


@dataclass(frozen=True)
class Watch:
    summary: Summary
    stops: tuple[ListedStop, ...]


@dataclass(frozen=True)
class Logs:
    runs: tuple[LoggedRun, ...]
    stops: tuple[StopRecord, ...]


def is_monitors(folder: Path) -> bool:
    return (folder / STOPS).is_file()


def start_file(folder: Path, episode: int) -> Path:
    return folder / STARTS / f"{episode}.json"


def view_name(number: int, of: Literal["start", "stop"]) -> str:
    return f"{VIEWS}/{number}_{of}.json.gz"


def numbers_in(folder: Path, suffix: str) -> list[int]:
    """Return the numbers of the folder's files that are named `<number><suffix>`, sorted."""
    stems = (file.name.removesuffix(suffix) for file in folder.glob(f"*{suffix}"))
    return sorted(int(stem) for stem in stems if stem.isascii() and stem.isdigit())


def read_start(file: Path) -> RunRecord:
    return parse_json(read_bytes(file), RunRecord.from_dict, str(file), FORMAT)


def read_starts(folder: Path) -> Iterator[RunRecord]:
    return (read_start(start_file(folder, n)) for n in numbers_in(folder / STARTS, ".json"))


def read_stops(folder: Path) -> Iterator[StopRecord]:
    def validate(plain: object) -> StopRecord:
        record: StopRecord = adapter_for(StopRecord).validate_python(with_verdict(plain))
        return record

    return (record for record, _ in read_json_lines(folder / STOPS, validate))


def read_summary(folder: Path) -> Summary:
    if not (file := folder / SUMMARY).is_file():
        return Summary()

    def validate(plain: object) -> Summary:
        # Earlier releases did not say whether they finished.
        if isinstance(plain, dict) and "seconds" in plain:
            plain = {"finished": True} | plain
        summary: Summary = adapter_for(Summary).validate_python(plain)
        return summary

    return parse_json(read_bytes(file), validate, str(file), FORMAT)


def read_watch(folder: Path) -> Watch:
    return Watch(read_summary(folder), tuple(map(ListedStop.of, read_stops(folder))))


def write_logs(folder: Path, runs: Sequence[LoggedRun]) -> None:
    plain = adapter_for(LoggedRuns).dump_python(LoggedRuns(runs=tuple(runs)))
    write_atomically(folder / LOGS, json.dumps(plain, indent=1).encode())


def read_logs(folder: Path) -> Logs | None:
    """Return the folder's logged runs and stops, or None if it was not made from OpenRAL's logs."""
    if not (file := folder / LOGS).is_file():
        return None
    listed: LoggedRuns = parse_json(
        read_bytes(file), adapter_for(LoggedRuns).validate_python, str(file), FORMAT
    )
    return Logs(listed.runs, tuple(read_stops(folder)))


def read_lines(file: Path) -> list[Any]:
    """Return the lines of a stops or clearance file as plain JSON, adding any missing verdict."""
    return [plain for plain, _ in read_json_lines(file, with_verdict)]


def only_start_grid(folder: Path) -> Path:
    grids = [folder / record.capture for record in read_starts(folder) if record.capture]
    if len(grids) != 1:
        example = f", such as {grids[0]}" if grids else f" in {folder / GRIDS}"
        raise InputError(
            f"{folder}: holds {counted(len(grids), 'start grid')}; name one saved grid{example}"
        )
    return grids[0]
