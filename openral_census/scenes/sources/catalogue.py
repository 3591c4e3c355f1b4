"""From the SCENE arguments, `--layouts` and `--seeds` to a list of states."""

import re
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from openral_census.base.errors import CensusWarning, InputError
from openral_census.base.state_id import StateId
from openral_census.base.workers import Workers
from openral_census.scenes.loading import collecting_warnings, keyframes_of
from openral_census.scenes.sources.index import INDEX_NAME, read_index
from openral_census.scenes.sources.kitchens.kitchen import KITCHENS, kitchen_states
from openral_census.scenes.sources.number_list import as_ranges, missing_from, parse_ranges
from openral_census.scenes.sources.robocasa.cache import cached_states
from openral_census.scenes.sources.robocasa.draws import list_draws, means_unpinned
from openral_census.scenes.sources.snapshot import is_fragment, load_model
from openral_census.scenes.state import State

_SNAPSHOT_NAME = re.compile(r"(.+?)(?:_L(\d+))?\.(?:xml|xml\.gz|mjb)", re.IGNORECASE | re.DOTALL)
_EVERY_KEYFRAME = "all"
_KINDS = (
    "an MJCF file (.xml, .xml.gz, .mjb), an index.csv, a folder of either, an OpenRAL scene YAML, "
    f"or one of {', '.join(KITCHENS)}"
)


def list_states(
    scenes: Sequence[str | Path],
    layouts: str | None = None,
    seeds: str | None = None,
    builders: Workers | None = None,
    keyframe: str | None = None,
) -> list[State]:
    """Every state that the arguments name, in their order; with none, the built-in kitchens.

    `layouts` and `seeds` say what to build from a scene YAML, and choose among other states.
    `keyframe` is a name, a number, or `all` for a state at each one.
    """
    scenes = scenes or list(KITCHENS)
    is_chosen = _chooser(layouts, seeds)
    # Building is slow, so any mistake in the arguments is found first.
    ready = {scene: _states_in(scene) for scene in scenes if not _is_scene_file(scene)}
    to_build = {s: list_draws(Path(s), layouts, seeds) for s in scenes if s not in ready}
    states: dict[StateId, State] = {}
    for scene in scenes:
        for state in ready[scene] if scene in ready else cached_states(to_build[scene], builders):
            if states.setdefault(state.key, state) != state:
                raise InputError(
                    f"{state.origin} and {states[state.key].origin} are both {state.label}; "
                    f"name them apart in an {INDEX_NAME}"
                )
    chosen = [state for state in states.values() if is_chosen(state)]
    if not chosen:
        problem = _why_none([*states.values()], layouts, seeds)
        raise InputError(f"{', '.join(map(str, scenes))}: {problem}")
    _refuse_mixed_populations(chosen)
    for what, asked, found in (
        (
            "layouts",
            None if means_unpinned(layouts) else layouts,
            {state.layout for state in chosen},
        ),
        ("seeds", seeds, {state.seed for state in chosen}),
    ):
        if asked and (missing := missing_from(parse_ranges(what, asked), found)):
            warnings.warn(
                f"{what} {missing}: missing from the scenes, so not measured", CensusWarning, 2
            )
    return [each for state in chosen for each in _at_keyframes(state, keyframe)]


def _at_keyframes(state: State, keyframe: str | None) -> list[State]:
    if keyframe != _EVERY_KEYFRAME:
        return [replace(state, keyframe=keyframe or None)]
    try:
        with collecting_warnings():
            names = keyframes_of(load_model(state))
    except InputError:
        return [state]  # Loading it again says why, which gives a run its error record.
    return [replace(state, keyframe=name) for name in names] or [state]


def one_state(scene: str | Path, layout: str | None = None, keyframe: str | None = None) -> State:
    """The single state that the arguments name."""
    if _is_scene_file(scene) and (count := len(list_draws(Path(scene), layout, None))) > 1:
        raise InputError(f"{scene}: layouts {layout!r} are {count} states; pick one")
    states = list_states([scene], layout, keyframe=keyframe)
    if len(states) > 1:
        layouts = {state.layout for state in states}
        advice = f"pick one with --layouts ({as_ranges(layouts)})"
        if len(layouts) < len(states):
            advice = f"name one file, such as {states[0].origin}"
        if len({replace(state, keyframe=None) for state in states}) == 1:
            advice = f"pick one with --keyframe ({', '.join(str(s.keyframe) for s in states)})"
        raise InputError(f"{scene}: holds {len(states)} states; {advice}")
    return states[0]


def _chooser(layouts: str | None, seeds: str | None) -> Callable[[State], bool]:
    unpinned = means_unpinned(layouts)
    layout_ranges = parse_ranges("layouts", layouts) if layouts and not unpinned else None
    seed_ranges = parse_ranges("seeds", seeds) if seeds else None

    def among(number: int | None, ranges: list[range] | None) -> bool:
        return not ranges or (number is not None and any(number in r for r in ranges))

    return lambda state: (
        (not unpinned or state.population == "unpinned")
        and among(state.layout, layout_ranges)
        and among(state.seed, seed_ranges)
    )


def _why_none(states: list[State], layouts: str | None, seeds: str | None) -> str:
    if of_the_layouts := list(filter(_chooser(layouts, None), states)):
        valid = as_ranges({state.seed for state in of_the_layouts if state.seed is not None})
        return f"no seed matches {seeds!r}; valid: {valid or 'none'}"
    return f"no layout matches {layouts!r}; valid: {as_ranges({s.layout for s in states})}"


def _refuse_mixed_populations(states: list[State]) -> None:
    """Results are counted by scene, and a rate over both populations would describe neither."""
    populations: dict[str, str] = {}
    for state in states:
        if populations.setdefault(state.scene, state.population) != state.population:
            raise InputError(
                f"{state.origin}: scene {state.scene} has pinned and unpinned states; "
                f"name them apart in the {INDEX_NAME}"
            )


def _is_scene_file(scene: str | Path) -> bool:
    return Path(scene).suffix.lower() in (".yaml", ".yml") and Path(scene).is_file()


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
    if not _SNAPSHOT_NAME.fullmatch(path.name):
        raise InputError(f"{path}: unknown kind of file; a scene is {_KINDS}")
    return _snapshots([path])


def _states_in_folder(folder: Path) -> list[State]:
    if (folder / INDEX_NAME).is_file():
        return _indexed(folder / INDEX_NAME)
    files = [file for file in sorted(folder.iterdir()) if not file.name.startswith(".")]
    files = [file for file in files if not (file.suffix.lower() == ".xml" and is_fragment(file))]
    states = _snapshots([file for file in files if _SNAPSHOT_NAME.fullmatch(file.name)])
    for index in sorted(folder.glob(f"*/{INDEX_NAME}")):
        states += _indexed(index)
    if not states:
        raise InputError(f"{folder}: holds no {INDEX_NAME} and no .xml, .xml.gz or .mjb file")
    return states


def _indexed(index: Path) -> list[State]:
    return [replace(s, file=s.file.resolve()) if s.file else s for s in read_index(index)]


def _snapshots(files: list[Path]) -> list[State]:
    """Name files of one folder as an index beside or above them does, or else by file name."""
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
