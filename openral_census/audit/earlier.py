"""The hashes and versions of an earlier run, which a `run.json` and an audit's JSON both hold."""

from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import mujoco

from openral_census import __version__
from openral_census.census.record import FORMAT
from openral_census.files.json_file import adapter_for, parse_json
from openral_census.files.reading import read_text


@dataclass(frozen=True)
class EarlierState:
    scene: str
    layout: int
    style: int | None
    seed: int | None
    sha256: str | None

    @property
    def key(self) -> tuple[str, int, int | None, int | None]:
        return self.scene, self.layout, self.style, self.seed


@dataclass(frozen=True)
class EarlierRun:
    versions: dict[str, str]
    states: tuple[EarlierState, ...]


def read_earlier(path: Path) -> EarlierRun:
    file = path / "run.json" if path.is_dir() else path
    validate = adapter_for(EarlierRun).validate_python
    earlier: EarlierRun = parse_json(read_text(file).encode(), validate, str(file), FORMAT)
    return earlier


def current_versions() -> dict[str, str]:
    """Of the packages that can move a figure, under the names that `run.json` has."""
    installed = {name: metadata.version(name) for name in ("numpy", "octomap-python")}
    return {"openral_census": __version__, "mujoco": mujoco.__version__, **installed}
