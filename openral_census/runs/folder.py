"""A run folder's files, and reading them back."""

import hashlib
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import TypeAdapter

from openral_census.census.record import FORMAT, Record
from openral_census.errors import InputError
from openral_census.files.json_file import parse_json
from openral_census.files.reading import read_bytes
from openral_census.truth.gaps import Gaps

INPUTS = "run.json"
RECORDS = "census.jsonl"
CAPTURES = "captures"
VIEWS = "views"
MARKDOWN_REPORT = "report.md"
HTML_REPORT = "report.html"
REPORTS = (MARKDOWN_REPORT, HTML_REPORT)

# The packages whose version can move a figure by more than rounding.
DECISIVE_VERSIONS = ("openral_census", "mujoco", "octomap-python")
_UNSAFE_IN_A_NAME = re.compile(r"[^\w .+-]|^[. ]|[. ]$")
_LONGEST_NAME_BYTES = 200

_Gaps = TypeVar("_Gaps", bound=Gaps)


@dataclass(frozen=True)
class StateInput:
    scene: str
    layout: int
    style: int | None
    seed: int | None
    file: str | None
    sha256: str | None

    @property
    def key(self) -> tuple[str, int | None, int | None, int | None]:
        return self.scene, self.layout, self.style, self.seed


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
    trials: dict[str, Any] | None = None
    states: tuple[StateInput, ...]

    @property
    def conditions(self) -> dict[str, object]:
        """What all the records of a run must have in common."""
        return {
            "robot": self.robot_sha256,
            "profile": (self.profile, self.profile_settings),
            "plan of trials": self.trials,
            **{f"{name} version": self.versions.get(name) for name in DECISIVE_VERSIONS},
        }

    def as_json(self) -> bytes:
        return _INPUTS.dump_json(self, indent=1) + b"\n"


_INPUTS = TypeAdapter(Inputs)


@dataclass(frozen=True)
class Run:
    folder: Path
    inputs: Inputs
    records: tuple[Record, ...]


def load_run(folder: Path) -> Run:
    return Run(folder, read_inputs(folder), tuple(record for record, _ in read_records(folder)))


def load_lean_run(folder: Path) -> Run:
    """Without the witnesses, cells and face slops, which are bulky and which no report needs."""
    inputs = read_inputs(folder)
    return Run(folder, inputs, tuple(_for_reports(record) for record, _ in read_records(folder)))


def read_inputs(folder: Path) -> Inputs:
    if not (file := folder / INPUTS).is_file():
        raise InputError(f"{folder}: not a run folder: it has no {INPUTS}")
    return parse_json(read_bytes(file), _INPUTS.validate_python, str(file), FORMAT)


def read_records(folder: Path) -> Iterator[tuple[Record, int]]:
    """Each record, and where its line starts. A last line that a kill tore is passed over."""
    if not (file := folder / RECORDS).exists():
        return
    with file.open("rb") as lines:
        start = 0
        for number, line in enumerate(lines, 1):
            if line.strip() and (line.endswith(b"\n") or _is_json(line)):
                yield parse_json(line, Record.from_dict, f"{file}: line {number}", FORMAT), start
            start += len(line)


def _for_reports(record: Record) -> Record:
    return replace(
        record,
        links={sys.intern(name): _lean(link) for name, link in record.links.items()},
        unchecked_parts={sys.intern(n): _lean(gaps) for n, gaps in record.unchecked_parts.items()},
    )


def _lean(gaps: _Gaps) -> _Gaps:
    kept: dict[str, Any] = {
        key: sys.intern(value) if type(value) is str else value
        for key, value in vars(gaps).items()
        if not key.endswith(("_witnesses_m", "_cell", "face_slop_m"))
    }
    return type(gaps)(**kept)


def folder_name(name: str) -> str:
    """A user's name as one path component, and no two names as the same one."""

    def escape(match: re.Match[str]) -> str:
        return "%2E" if match[0] == "." else quote(match[0], safe="", errors="surrogatepass")

    name = _UNSAFE_IN_A_NAME.sub(escape, name)
    if sys.getfilesystemencoding() != "utf-8":
        name = re.sub(r"[^ -~]", escape, name)
    safe = name.encode()
    if len(safe) > _LONGEST_NAME_BYTES:
        safe = safe[: _LONGEST_NAME_BYTES // 2] + b"%%" + hashlib.sha256(safe).hexdigest().encode()
    return safe.decode(errors="ignore")


def _is_json(text: bytes) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True
