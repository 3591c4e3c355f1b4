"""A run folder's files, and reading them back."""

import hashlib
import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import TypeAdapter

from openral_census.census.record import FORMAT, Record
from openral_census.errors import InputError
from openral_census.files.json_file import parse_json
from openral_census.files.reading import read_bytes

INPUTS = "run.json"
RECORDS = "census.jsonl"
CAPTURES = "captures"
VIEWS = "views"
MARKDOWN_REPORT = "report.md"
HTML_REPORT = "report.html"
REPORTS = (MARKDOWN_REPORT, HTML_REPORT)

# The packages whose version can move a figure by more than rounding.
_DECISIVE_VERSIONS = ("openral_census", "mujoco", "octomap-python")
_UNSAFE_IN_A_NAME = re.compile(r"[^\w .+-]|^[. ]|[. ]$")
_LONGEST_NAME_BYTES = 200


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
            **{f"{name} version": self.versions.get(name) for name in _DECISIVE_VERSIONS},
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
    """Read a run folder. An unfinished last line is what a kill leaves, so it is passed over."""
    if not (folder / INPUTS).is_file():
        raise InputError(f"{folder}: not a run folder: it has no {INPUTS}")
    inputs = parse_json(
        read_bytes(folder / INPUTS), _INPUTS.validate_python, str(folder / INPUTS), FORMAT
    )
    file = folder / RECORDS
    *lines, unterminated = (read_bytes(file) if file.exists() else b"").split(b"\n")
    if _is_json(unterminated):
        lines.append(unterminated)
    records = tuple(
        parse_json(line, Record.from_dict, f"{file}: line {number}", FORMAT)
        for number, line in enumerate(lines, 1)
        if line.strip()
    )
    return Run(folder, inputs, records)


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
