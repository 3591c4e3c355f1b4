"""The states in a file or a folder, and their names."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from openral_census.base.errors import InputError
from openral_census.scenes.sources import demos
from openral_census.scenes.sources.index import INDEX_NAME, read_index
from openral_census.scenes.sources.kitchens.kitchen import KITCHENS, kitchen_states
from openral_census.scenes.sources.snapshot import is_fragment
from openral_census.scenes.state import State

_SNAPSHOT_NAME = re.compile(r"(.+?)(?:_L(\d+))?\.(?:xml|xml\.gz|mjb)", re.IGNORECASE | re.DOTALL)
_KINDS = (
    "an MJCF file (.xml, .xml.gz, .mjb), an index.csv, demonstrations (.hdf5), a folder of those, "
    f"an OpenRAL scene YAML, or one of {', '.join(KITCHENS)}"
)


def states_in(scene: str | Path) -> list[State]:
    path = Path(scene)
    if str(scene) in KITCHENS and not path.is_file():
        return kitchen_states(str(scene))
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; a scene is {_KINDS}")
    if path.is_dir():
        return _states_in_folder(path)
    if path.suffix.lower() in demos.SUFFIXES:
        return demos.demo_states(path)
    if path.suffix.lower() in (".csv", ".tsv"):
        return _indexed(path)
    if path.suffix.lower() in (".urdf", ".xacro"):
        raise InputError(f"{path}: is a robot and no scene; `init` makes a manifest of it")
    if not _SNAPSHOT_NAME.fullmatch(path.name):
        raise InputError(f"{path}: unknown kind of file; a scene is {_KINDS}")
    return _snapshots([path])


def _states_in_folder(folder: Path) -> list[State]:
    """Return a folder's states: its index, or else its models and its subfolders' indexes.

    Failing those, return its demonstrations, and then whatever is one level down.
    """
    if (folder / INDEX_NAME).is_file():
        return _indexed(folder / INDEX_NAME)
    states = _models_in(folder)
    for index in sorted(folder.glob(f"*/{INDEX_NAME}")):
        states += _indexed(index)
    below = [each for each in _visible_in(folder) if each.is_dir()]
    states = (
        states
        or _demos_in(folder)
        or [s for sub in below for s in _models_in(sub) or _demos_in(sub)]
    )
    if not states:
        raise InputError(
            f"{folder}: holds no {INDEX_NAME} and no .xml, .xml.gz, .mjb or .hdf5 file"
        )
    return states


def _visible_in(folder: Path) -> list[Path]:
    return [file for file in sorted(folder.iterdir()) if not file.name.startswith(".")]


def _models_in(folder: Path) -> list[State]:
    files = [file for file in _visible_in(folder) if _SNAPSHOT_NAME.fullmatch(file.name)]
    return _snapshots([f for f in files if not (f.suffix.lower() == ".xml" and is_fragment(f))])


def _demos_in(folder: Path) -> list[State]:
    files = [file for file in _visible_in(folder) if file.suffix.lower() in demos.SUFFIXES]
    return [state for file in files for state in demos.demo_states(file)]


def _indexed(index: Path) -> list[State]:
    return [replace(s, file=s.file.resolve()) if s.file else s for s in read_index(index)]


def _snapshots(files: list[Path]) -> list[State]:
    """Return a state for each file of one folder, named by a nearby index or by file name.

    The index may be in that folder or the one above it.
    """
    known: dict[Path | None, State] = {}
    for folder in files[0].resolve().parents[:2] if files else ():
        with suppress(InputError):
            known = {state.file: state for state in _indexed(folder / INDEX_NAME)} | known
    states = []
    for file in files:
        name = _SNAPSHOT_NAME.fullmatch(file.name)
        assert name is not None
        unindexed = State(name[1], int(name[2] or 1), file=file.resolve())
        states.append(known.get(unindexed.file, unindexed))
    return states


def names_by_folder(states: Iterable[State]) -> dict[Path, str]:
    """Return new scene names for files whose states would clash, such as three `model.xml`."""
    by_name: dict[str, dict[Path, list[State]]] = defaultdict(lambda: defaultdict(list))
    for state in states:
        if state.file and state.scene == _own_name(state.file):
            by_name[state.scene][state.file].append(state)
    clashing = {name: list(files) for name, files in by_name.items() if _clash(files.values())}
    names: dict[Path, str] = {}
    for name, files in clashing.items():
        folders = {file.parent.parts for file in files}
        depth = next(n for n in count(1) if len({parts[-n:] for parts in folders}) == len(folders))
        suffix = [name] * (len(clashing) > 1)
        names |= {file: "/".join([*file.parent.parts[-depth:], *suffix]) for file in files}
    return names


def _own_name(file: Path) -> str:
    return name[1] if (name := _SNAPSHOT_NAME.fullmatch(file.name)) else file.stem


def _clash(by_file: Iterable[list[State]]) -> bool:
    keys = [key for states in by_file for key in {state.key for state in states}]
    return len(set(keys)) < len(keys)
