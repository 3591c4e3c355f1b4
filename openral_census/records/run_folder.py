"""A run folder's files, and reading them back."""

import hashlib
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel, TypeAdapter

from openral_census.base.errors import InputError
from openral_census.base.files.json_file import parse_json
from openral_census.base.files.reading import read_bytes
from openral_census.base.files.yaml_file import Positive
from openral_census.base.state_id import StateId
from openral_census.base.versions import DECISIVE_VERSIONS
from openral_census.census.trials import TrialPlan
from openral_census.records.record import FORMAT
from openral_census.records.run_record import RunRecord

INPUTS = "run.json"
RECORDS = "census.jsonl"
CAPTURES = "captures"
VIEWS = "views"
MARKDOWN_REPORT = "report.md"
HTML_REPORT = "report.html"
REPORTS = (MARKDOWN_REPORT, HTML_REPORT)

_UNSAFE_IN_A_NAME = re.compile(r"[^\w .+-]|^[. ]|[. ]$")
_LONGEST_NAME_BYTES = 200


@dataclass(frozen=True, kw_only=True)
class StateInput(StateId):
    layout: int
    file: str | None
    sha256: str | None


class _UsedOfMap(BaseModel):
    resolution_m: Positive


class _Used(BaseModel):
    map: _UsedOfMap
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
    trials: dict[str, Any] | None = None
    fix: dict[str, Any] | None = None
    audit: dict[str, Any] | None = None
    states: tuple[StateInput, ...]

    @property
    def conditions(self) -> dict[str, object]:
        """What all the records of a run must have in common."""
        return {
            "robot": self.robot_sha256,
            "profile": (self.profile, self.profile_settings),
            "plan of trials": self.trials,
            "request for fixes": self.fix,
            "audit": self.audit,
            **{f"{name} version": self.versions.get(name) for name in DECISIVE_VERSIONS},
        }

    def __post_init__(self) -> None:
        """What is read from the free-form parts must be there."""
        _Used.model_validate({"map": self.profile_settings.get("map"), "trials": self.trials})

    @property
    def extras(self) -> dict[str, dict[str, Any] | None]:
        return {"trials": self.trials, "fix": self.fix, "audit": self.audit}

    def as_json(self) -> bytes:
        return _INPUTS.dump_json(self, indent=1) + b"\n"


_INPUTS = TypeAdapter(Inputs)


@dataclass(frozen=True)
class Run:
    folder: Path
    inputs: Inputs
    records: tuple[RunRecord, ...]


def load_run(folder: Path) -> Run:
    return Run(folder, read_inputs(folder), tuple(record for record, _ in read_records(folder)))


def load_lean_run(folder: Path) -> Run:
    """Enough for any report, in little memory."""
    return Run(folder, read_inputs(folder), tuple(r.lean() for r, _ in read_records(folder)))


def read_inputs(folder: Path) -> Inputs:
    if not (file := folder / INPUTS).is_file():
        raise InputError(f"{folder}: not a run folder: it has no {INPUTS}")
    return parse_json(read_bytes(file), _INPUTS.validate_python, str(file), FORMAT)


def read_records(folder: Path) -> Iterator[tuple[RunRecord, int]]:
    """Each record, and where its line starts. A last line that a kill tore is passed over."""
    if not (file := folder / RECORDS).exists():
        return
    with file.open("rb") as lines:
        start = 0
        for number, line in enumerate(lines, 1):
            if line.strip() and (line.endswith(b"\n") or _is_json(line)):
                yield parse_json(line, RunRecord.from_dict, f"{file}: line {number}", FORMAT), start
            start += len(line)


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
