"""The hashes and versions of an earlier run, which a `run.json` and an audit's JSON both hold."""

from dataclasses import dataclass, replace
from pathlib import Path

from openral_census.base.files.json_file import adapter_for, parse_json
from openral_census.base.files.reading import read_text
from openral_census.base.state_id import StateId
from openral_census.base.versions import DECISIVE_VERSIONS, installed_versions
from openral_census.records.record import FORMAT


@dataclass(frozen=True, kw_only=True)
class EarlierState(StateId):
    sha256: str | None


@dataclass(frozen=True)
class EarlierRun:
    versions: dict[str, str]
    states: tuple[EarlierState, ...]

    def hashes_of(self, state: StateId) -> set[str | None]:
        """Return the run's hashes of this state's files, which every keyframe shares."""
        wanted = replace(state.key, keyframe=None)
        return {each.sha256 for each in self.states if replace(each.key, keyframe=None) == wanted}


def read_earlier(path: Path) -> EarlierRun:
    file = path / "run.json" if path.is_dir() else path
    validate = adapter_for(EarlierRun).validate_python
    earlier: EarlierRun = parse_json(read_text(file).encode(), validate, str(file), FORMAT)
    return earlier


def current_versions() -> dict[str, str]:
    """Return the installed versions of the packages that can move a figure."""
    return {name: installed_versions()[name] for name in (*DECISIVE_VERSIONS, "numpy")}
