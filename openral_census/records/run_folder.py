"""Names the files of a run's folder, and reads them."""

import hashlib
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, TypeAdapter

from openral_census.base.errors import InputError
from openral_census.base.files.json_file import parse_json
from openral_census.base.files.reading import read_bytes
from openral_census.base.files.writing import REPLACEMENT
from openral_census.base.files.yaml_file import Positive
from openral_census.base.state_id import StateId
from openral_census.base.tables import counted
from openral_census.base.versions import DECISIVE_VERSIONS, installed_versions
from openral_census.census.setup import Setup
from openral_census.census.trials import TrialPlan
from openral_census.parameters.dump import saved_name
from openral_census.records import monitor_folder
from openral_census.records.json_lines import read_json_lines
from openral_census.records.record import FORMAT
from openral_census.records.run_record import RunRecord
from openral_census.scenes.sources.snapshot import ContentHasher
from openral_census.scenes.state import State

INPUTS = "run.json"
RECORDS = "census.jsonl"
CAPTURES = "captures"
VIEWS = monitor_folder.VIEWS
FIXED = "fixed"
DERIVED_ROBOT = "derived_robot.yaml"
MARKDOWN_REPORT = "report.md"
HTML_REPORT = "report.html"
REPORTS = (MARKDOWN_REPORT, HTML_REPORT)

_UNSAFE_IN_A_NAME = re.compile(r"[^\w .+-]|^[. ]|[. ]$")
_LONGEST_NAME_BYTES = 200


@dataclass(frozen=True, kw_only=True)
class StateInput(StateId):
    file: str | None
    sha256: str | None
    rows: str | None = None
    assets: tuple[str, ...] = ()
    motion_sha256: str | None = None
    """The hash of an episode's steps."""

    @staticmethod
    def of(state: State, sha256: str | None) -> "StateInput":
        file, rows = (str(path) if path else None for path in (state.file, state.rows))
        assets = tuple(map(str, state.assets))
        return StateInput(**vars(state.key), file=file, rows=rows, assets=assets, sha256=sha256)

    @property
    def content(self) -> str | None:
        """The hashes of everything that the state's record depends on, as one string."""
        return f"{self.sha256} {self.motion_sha256}" if self.motion_sha256 else self.sha256

    def restore(self, hasher: ContentHasher) -> State | None:
        """Return the state, or None if its files have gone or changed since the run."""
        file, rows = (Path(path) if path else None for path in (self.file, self.rows))
        assets = tuple(map(Path, self.assets))
        state = State(**vars(self.key), file=file, rows=rows, assets=assets)
        return state if self.sha256 and hasher.sha256(state) == self.sha256 else None


@dataclass(frozen=True)
class RunArguments:
    """Command-line words that repeat a run from any folder. The report builds commands of them."""

    scenes: tuple[str, ...]
    """The scenes, and the options that choose among their states."""
    setup: tuple[str, ...]
    """The options for the robot and the profile, except files that the run's folder holds."""


class _StoredMapSettings(BaseModel):
    resolution_m: Positive


class _StoredSettings(BaseModel):
    map: _StoredMapSettings
    trials: TrialPlan | None


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """The content of `run.json`."""

    format: int = FORMAT
    versions: dict[str, str]
    robot: str
    robot_file: str
    robot_sha256: str
    profile: str
    profile_settings: dict[str, Any]
    kernel_params: str | None = None
    """The deployment's parameters, relative to the folder, if the settings follow from them."""
    trials: dict[str, Any] | None = None
    fix: dict[str, Any] | None = None
    audit: dict[str, Any] | None = None
    episode: dict[str, Any] | None = None
    arguments: RunArguments | None = None
    """It is None in a monitor's folder, and in a run of an earlier release."""
    states: tuple[StateInput, ...]
    copies_sha256: dict[str, str] = field(default_factory=dict)
    """The hashes of the derived robot and the corrected states as written, to notice an edit."""

    @staticmethod
    def of(setup: Setup) -> "Inputs":
        """Return the inputs of a run with this setup, with no states and no extras."""
        return Inputs(
            versions=installed_versions(),
            robot=setup.robot.name,
            robot_file=str(setup.robot.source),
            robot_sha256=setup.robot.sha256,
            profile=setup.profile.name,
            profile_settings=setup.profile.as_dict(),
            kernel_params=saved_name(setup.parameters),
            states=(),
        )

    @property
    def conditions(self) -> dict[str, object]:
        """The settings that all the records of a run must share."""
        return {
            "robot": self.robot_sha256,
            "profile": (self.profile, self.profile_settings),
            "plan of trials": self.trials,
            "request for fixes": self.fix,
            "audit": self.audit,
            **({"plan of episodes": self.episode} if self.episode else {}),
            **{f"{name} version": self.versions.get(name) for name in DECISIVE_VERSIONS},
        }

    def __post_init__(self) -> None:
        """Check that the free-form settings hold the keys that are read from them."""
        _StoredSettings.model_validate(
            {"map": self.profile_settings.get("map"), "trials": self.trials}
        )

    @property
    def extras(self) -> dict[str, dict[str, Any] | None]:
        return {
            "trials": self.trials,
            "fix": self.fix,
            "audit": self.audit,
            "episode": self.episode,
        }

    def as_json(self) -> bytes:
        return _INPUTS.dump_json(self, indent=1) + b"\n"


_INPUTS = TypeAdapter(Inputs)


@dataclass(frozen=True)
class Run:
    folder: Path
    inputs: Inputs
    records: tuple[RunRecord, ...]
    watch: monitor_folder.Watch | None = None
    """The summary and the stops, if this is a monitor's folder."""
    logs: monitor_folder.Logs | None = None
    """The logged runs and stops, if the folder was made from OpenRAL's logs."""

    @property
    def why_unfinished(self) -> str | None:
        if (self.folder / REPLACEMENT).is_dir():
            return f"an overwrite of it has not ended; repeat that command, or delete {REPLACEMENT}"
        if self.watch and not self.watch.summary.finished:
            return "its monitor or replay was cut short, or is still running"
        missing = len(self.inputs.states) - len(self.records)
        return f"{counted(missing, 'state')} not yet measured" if missing > 0 else None


def load_run(folder: Path, kept: Callable[[RunRecord], RunRecord] = lambda whole: whole) -> Run:
    """Load a run folder, or a monitor's folder, whose states are the starts of its episodes."""
    # A run that overwrites a monitor's folder leaves its stops there.
    is_a_run = (folder / INPUTS).is_file() and not holds_inputs(folder / monitor_folder.INPUTS)
    if is_a_run or not monitor_folder.is_monitors(folder):
        return Run(folder, read_inputs(folder), tuple(kept(r) for r, _ in read_records(folder)))
    if not (file := folder / monitor_folder.INPUTS).is_file():
        raise InputError(
            f"{folder}: is from a monitor that saved no start states, so it is no census; "
            f"its stops are in {monitor_folder.STOPS}"
        )
    records = tuple(map(kept, monitor_folder.read_starts(folder)))
    states = tuple(StateInput(**vars(record.key), file=None, sha256=None) for record in records)
    inputs = replace(parse_inputs(file), states=states)
    watch = monitor_folder.read_watch(folder)
    logs = monitor_folder.read_logs(folder)
    return Run(folder, inputs, records, watch, logs)


def load_lean_run(folder: Path) -> Run:
    """Load a run with lean records, which take little memory and are enough for any report."""
    return load_run(folder, RunRecord.lean)


def read_inputs(folder: Path) -> Inputs:
    if not (file := folder / INPUTS).is_file():
        raise InputError(f"{folder}: not a run folder: it has no {INPUTS}")
    return parse_inputs(file)


def holds_inputs(file: Path) -> bool:
    """Return whether a `run.json` or `monitor.json` is ours, of any format, and not a user's."""
    return file.is_file() and b'"robot_sha256"' in file.read_bytes()


def parse_inputs(file: Path) -> Inputs:
    return parse_json(read_bytes(file), _INPUTS.validate_python, str(file), FORMAT)


def read_records(folder: Path) -> Iterator[tuple[RunRecord, int]]:
    """Yield each record of the run and the byte offset of its line."""
    return read_json_lines(folder / RECORDS, RunRecord.from_dict)


def fixed_states_path(state: StateInput) -> str | None:
    """Return the run-relative path of the corrected copy of the state's states file, if any."""
    suffix = ".npz" if ".npz" in Path(state.rows or "").name.lower() else ".npy"
    return f"{FIXED}/{folder_name(state.scene)}{suffix}" if state.rows else None


def folder_name(name: str) -> str:
    """Escape a name to make it one path component. Different names stay different."""

    def escape(match: re.Match[str]) -> str:
        return "%2E" if match[0] == "." else quote(match[0], safe="", errors="surrogatepass")

    name = _UNSAFE_IN_A_NAME.sub(escape, name)
    if sys.getfilesystemencoding() != "utf-8":
        name = re.sub(r"[^ -~]", escape, name)
    safe = name.encode()
    if len(safe) > _LONGEST_NAME_BYTES:
        safe = safe[: _LONGEST_NAME_BYTES // 2] + b"%%" + hashlib.sha256(safe).hexdigest().encode()
    return safe.decode(errors="ignore")
