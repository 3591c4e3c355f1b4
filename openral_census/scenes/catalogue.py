"""From the SCENE arguments and `--layouts` to a list of states."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from openral_census.errors import InputError
from openral_census.scenes.index import read_index
from openral_census.scenes.kitchens.kitchen import KITCHENS, kitchen_states
from openral_census.scenes.state import State

_INDEX_NAME = "index.csv"
_SNAPSHOT_NAME = re.compile(r"(.+?)(?:_L(\d+))?\.(?:xml|xml\.gz|mjb)", re.IGNORECASE | re.DOTALL)
_LAYOUT_RANGE = re.compile(r"\s*(\d{1,20})\s*(?:-\s*(\d{1,20})\s*)?")
_KINDS = "an MJCF file (.xml, .xml.gz, .mjb), an index.csv, a folder of either, or one of " + (
    ", ".join(KITCHENS)
)


def list_states(
    scenes: Sequence[str | Path], layouts: str | None = None, seeds: str | None = None
) -> list[State]:
    """Every state that the arguments name, in their order; with none, the built-in kitchens."""
    ranges = _layout_ranges(layouts) if layouts else None
    states: dict[object, State] = {}
    for scene in scenes or list(KITCHENS):
        for state in _states_in(scene):
            if states.setdefault(state.key, state) != state:
                raise InputError(
                    f"{state.origin} and {states[state.key].origin} are both {state.label}; "
                    f"name them apart in an {_INDEX_NAME}"
                )
    chosen = [s for s in states.values() if not ranges or any(s.layout in r for r in ranges)]
    if not chosen:
        valid = _as_ranges({state.layout for state in states.values()})
        where = ", ".join(map(str, scenes or KITCHENS))
        raise InputError(f"{where}: no layout matches {layouts!r}; valid: {valid}")
    return chosen


def one_state(scene: str | Path, layout: str | None = None) -> State:
    """The single state that the arguments name."""
    states = list_states([scene], layout)
    if len(states) > 1:
        layouts = {state.layout for state in states}
        advice = f"pick one with --layouts ({_as_ranges(layouts)})"
        if len(layouts) < len(states):
            advice = f"name one file, such as {states[0].origin}"
        raise InputError(f"{scene}: holds {len(states)} states; {advice}")
    return states[0]


def _states_in(scene: str | Path) -> list[State]:
    path = Path(scene)
    if str(scene) in KITCHENS and not path.is_file():
        return kitchen_states(str(scene))
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; a scene is {_KINDS}")
    if path.is_dir():
        return _states_in_folder(path)
    if path.suffix.lower() in (".csv", ".tsv"):
        return _indexed(path)
    if path.suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"{path}: OpenRAL scene files cannot be built yet; a scene is {_KINDS}")
    if not _SNAPSHOT_NAME.fullmatch(path.name):
        raise InputError(f"{path}: unknown kind of file; a scene is {_KINDS}")
    return _snapshots([path])


def _states_in_folder(folder: Path) -> list[State]:
    if (folder / _INDEX_NAME).is_file():
        return _indexed(folder / _INDEX_NAME)
    files = [file for file in sorted(folder.iterdir()) if not file.name.startswith(".")]
    states = _snapshots([file for file in files if _SNAPSHOT_NAME.fullmatch(file.name)])
    for index in sorted(folder.glob(f"*/{_INDEX_NAME}")):
        states += _indexed(index)
    if not states:
        raise InputError(f"{folder}: holds no {_INDEX_NAME} and no .xml, .xml.gz or .mjb file")
    return states


def _indexed(index: Path) -> list[State]:
    return [replace(s, file=s.file.resolve()) if s.file else s for s in read_index(index)]


def _snapshots(files: list[Path]) -> list[State]:
    """Name files of one folder as an index beside or above them does, or else by file name."""
    known: dict[Path | None, State] = {}
    for folder in files[0].resolve().parents[:2] if files else ():
        with suppress(InputError):
            known = {state.file: state for state in _indexed(folder / _INDEX_NAME)} | known
    states = []
    for file in files:
        name = _SNAPSHOT_NAME.fullmatch(file.name)
        assert name is not None
        unindexed = State(name[1], int(name[2] or 1), file=file.resolve())
        states.append(known.get(unindexed.file, unindexed))
    return states


def _layout_ranges(text: str) -> list[range]:
    ranges = []
    for part in text.strip("[] ").split(","):
        match = _LAYOUT_RANGE.fullmatch(part)
        layouts = range(int(match[1]), int(match[2] or match[1]) + 1) if match else None
        if not layouts:
            raise InputError(f"layouts {text!r}: write numbers and rising ranges, as in 1-10,30,47")
        ranges.append(layouts)
    return ranges


def _as_ranges(layouts: set[int]) -> str:
    firsts = sorted(layout for layout in layouts if layout - 1 not in layouts)
    lasts = sorted(layout for layout in layouts if layout + 1 not in layouts)
    return ",".join(f"{a}" if a == b else f"{a}-{b}" for a, b in zip(firsts, lasts, strict=True))
