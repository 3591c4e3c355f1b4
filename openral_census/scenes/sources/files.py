"""The states in a file or a folder, and their names."""

import os
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from openral_census.base.errors import CensusWarning, InputError, describe
from openral_census.base.files.writing import DEFAULT_PARENT
from openral_census.scenes.sources import demos
from openral_census.scenes.sources.index import INDEX_NAME, read_index
from openral_census.scenes.sources.kitchens.kitchen import KITCHENS, kitchen_states
from openral_census.scenes.sources.snapshot import included_files, may_be_a_model
from openral_census.scenes.state import State

_SNAPSHOT_NAME = re.compile(r"(.+?)(?:_L(\d+))?\.(?:xml|xml\.gz|mjb)", re.IGNORECASE | re.DOTALL)
_ASSETS, _OUR_OWN = "assets", DEFAULT_PARENT.name
_KINDS = (
    "an MJCF file (.xml, .xml.gz, .mjb), an index.csv, demonstrations (.hdf5), a folder of those, "
    f"an OpenRAL scene YAML, or one of {', '.join(KITCHENS)}"
)


def states_in(scene: str | Path, assets: Collection[Path] = ()) -> list[State]:
    """Return the states of a SCENE argument. A file that cannot be listed is one failed state."""
    path = Path(scene)
    if str(scene) in KITCHENS and not path.is_file():
        return kitchen_states(str(scene))
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; a scene is {_KINDS}")
    if path.is_dir():
        return _states_under(path, assets)
    if path.suffix.lower() in demos.SUFFIXES:
        return _or_unreadable(demos.demo_states, path, path.stem)
    if path.suffix.lower() in (".csv", ".tsv"):
        return _indexed(path)
    if path.suffix.lower() in (".urdf", ".xacro"):
        raise InputError(f"{path}: is a robot and no scene; `init` makes a manifest of it")
    if not _SNAPSHOT_NAME.fullmatch(path.name):
        raise InputError(f"{path}: unknown kind of file; a scene is {_KINDS}")
    return _snapshots([path])


def _or_unreadable(read: Callable[[Path], list[State]], path: Path, scene: str) -> list[State]:
    try:
        return read(path)
    except (InputError, OSError) as error:
        problem = describe(error).removeprefix(f"{path}: ")
        return [State(scene, 1, file=path.resolve(), problem=problem, layout_kind="scene")]


def _states_under(top: Path, assets: Collection[Path]) -> list[State]:
    """Return the states of a folder and all below it. An index covers all the folders below it."""
    seen: set[Path] = set()
    parts: set[Path] = set()

    def walk(folder: Path) -> list[State]:
        seen.add(folder.resolve())
        if (folder / INDEX_NAME).is_file():
            return _indexed(folder / INDEX_NAME)
        entries = [each for each in sorted(folder.iterdir()) if not each.name.startswith(".")]
        below = [each for each in entries if each.is_dir()]
        files = [each for each in entries if each not in below]
        states = _models_among([file for file in files if _real(file) not in parts])
        states += _demos_among(files, {state.scene for state in states})
        for file in files if below else ():
            parts.update(_parts_of(file))
        for sub in (sub for sub in below if sub.resolve() not in seen and sub.name != _OUR_OWN):
            found = _or_unreadable(walk, sub, sub.name)
            if not (states and (sub.name == _ASSETS or sub.resolve() in assets)):
                states += found
            elif found:
                said = f"{sub}: taken for assets, so not measured; name it if it holds scenes"
                warnings.warn(said, CensusWarning, 2)
        return states

    if not (states := walk(top)):
        raise InputError(f"{top}: holds no {INDEX_NAME} and no .xml, .xml.gz, .mjb or .hdf5 file")
    return states


def _real(file: Path) -> Path:
    return Path(os.path.realpath(file))


def _parts_of(file: Path) -> Iterable[Path]:
    """Return the models that are only a part of this file."""
    if file.suffix.lower() in demos.SUFFIXES and (file.parent / demos.MODELS).is_dir():
        return map(_real, demos.model_files(file))
    if file.suffix.lower() == ".xml":
        with suppress(InputError):
            return map(_real, included_files(State(file.stem, 1, file=file)))
    return ()


def _models_among(files: list[Path]) -> list[State]:
    return _snapshots([f for f in files if _SNAPSHOT_NAME.fullmatch(f.name) and may_be_a_model(f)])


def _demos_among(files: list[Path], taken: Collection[str]) -> list[State]:
    return [
        replace(state, scene=file.name) if state.scene in taken else state
        for file in files
        if file.suffix.lower() in demos.SUFFIXES
        for state in _or_unreadable(demos.demo_states, file, file.stem)
    ]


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
        if not name[2]:
            unindexed = replace(unindexed, layout_kind="scene")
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
