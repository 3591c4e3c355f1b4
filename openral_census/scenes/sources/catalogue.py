"""From the SCENE arguments and the options that choose among them to a list of states."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from openral_census.base.errors import CensusWarning, InputError
from openral_census.base.state_id import StateId
from openral_census.base.workers import Workers
from openral_census.scenes.loading import keyframes_of
from openral_census.scenes.recent import compiled_model
from openral_census.scenes.sources.files import names_by_folder, states_in
from openral_census.scenes.sources.index import INDEX_NAME
from openral_census.scenes.sources.kitchens.kitchen import KITCHENS
from openral_census.scenes.sources.number_list import as_ranges, missing_from, parse_ranges
from openral_census.scenes.sources.robocasa.cache import cached_states
from openral_census.scenes.sources.robocasa.draws import list_draws, means_unpinned
from openral_census.scenes.sources.rows import count_rows, require_fit
from openral_census.scenes.state import State

_EVERY_KEYFRAME = "all"


@dataclass(frozen=True)
class Selection:
    """The scenes and options that a user gives. Nothing is read until the states are asked for."""

    scenes: Sequence[str | Path]
    """The SCENE arguments. If there are none, the built-in kitchens are used."""
    layouts: str | None = None
    seeds: str | None = None
    """`layouts` and `seeds` say what to build from a scene YAML, and filter other states."""
    builders: Workers | None = None
    keyframe: str | None = None
    """A keyframe's name or number, or `all` for a state at each keyframe."""
    states_file: str | Path | None = None
    assets: Sequence[str | Path] = ()

    @cached_property
    def states(self) -> list[State]:
        """The selected states, in the order of the arguments."""
        scenes = self.scenes or list(KITCHENS)
        layouts = self.layouts
        seeds = self.seeds
        is_chosen = _chooser(layouts, seeds)
        found = self.unfiltered
        # A file that could not be listed may hold any layout.
        if not (chosen := [state for state in found if state.problem or is_chosen(state)]):
            raise InputError(f"{', '.join(map(str, scenes))}: {_why_none(found, layouts, seeds)}")
        _refuse_mixed_populations(chosen)
        for what, asked, present in (
            ("layouts", None if means_unpinned(layouts) else layouts, {s.layout for s in chosen}),
            ("seeds", seeds, {state.seed for state in chosen}),
        ):
            if asked and (missing := missing_from(parse_ranges(what, asked), present)):
                warnings.warn(
                    f"{what} {missing}: missing from the scenes, so not measured", CensusWarning, 2
                )
        return [each for state in chosen for each in _at_keyframes(state, self.keyframe)]

    @cached_property
    def unfiltered(self) -> list[State]:
        """Every state of the scenes, whatever layouts, seeds and keyframe are asked for."""
        return self._all_in(self.scenes or list(KITCHENS))

    @property
    def one(self) -> State:
        """The single state of the single scene."""
        (scene,) = self.scenes
        if _is_scene_file(scene) and (n := len(list_draws(Path(scene), self.layouts, None))) > 1:
            raise InputError(f"{scene}: layouts {self.layouts!r} are {n} states; pick one")
        if len(states := self.states) > 1:
            layouts = {state.layout for state in states}
            advice = f"pick one with --layouts ({as_ranges(layouts)})"
            if len(layouts) < len(states):
                advice = f"name one file, such as {states[0].file or states[0].origin}"
            if len({replace(state, keyframe=None) for state in states}) == 1:
                advice = f"pick one with --keyframe ({', '.join(str(s.keyframe) for s in states)})"
            raise InputError(f"{scene}: holds {len(states)} states; {advice}")
        return states[0]

    @property
    def of_one_file(self) -> list[State]:
        """The rows, keyframes or demonstrations of one file, or else the single state."""
        if _is_scene_file(self.scenes[0]):
            return [self.one]
        files = {(state.file or state.layout, state.rows) for state in self.states}
        return self.states if len(files) == 1 else [self.one]

    def refuse_choices(self) -> None:
        """Raise if an option chooses a state. Call this when no scene is given."""
        flags = {
            "--layouts": self.layouts,
            "--keyframe": self.keyframe,
            "--states": self.states_file,
            "--assets": self.assets,
        }
        if flag := next(filter(flags.get, flags), None):
            raise InputError(f"{flag} chooses a state of a SCENE, and none is given")

    def _all_in(self, scenes: Sequence[str | Path]) -> list[State]:
        # Building is slow, so any mistake in the arguments is found first.
        assets = tuple(map(_assets_folder, self.assets))
        ready = {scene: states_in(scene, assets) for scene in scenes if not _is_scene_file(scene)}
        to_build = {
            s: list_draws(Path(s), self.layouts, self.seeds) for s in scenes if s not in ready
        }
        if not to_build:
            listed = [state for states in ready.values() for state in states]
            if all(state.problem for state in listed):
                raise InputError(f"{listed[0].origin}: {listed[0].problem}")
        if to_build and self.states_file:
            raise InputError(
                f"{next(iter(to_build))}: RoboCasa draws its states, so it takes no --states"
            )
        names = names_by_folder(state for states in ready.values() for state in states)
        states: dict[StateId, State] = {}
        for scene in scenes:
            for state in ready.get(scene) or cached_states(to_build[scene], self.builders):
                if state.file and scene in ready:
                    state = replace(state, scene=names.get(state.file, state.scene), assets=assets)
                if states.setdefault(state.key, state) != state:
                    raise InputError(
                        f"{state.origin} and {states[state.key].origin} are both {state.label}; "
                        f"name them apart in an {INDEX_NAME}"
                    )
        models = list(states.values())
        if self.states_file or self.keyframe:
            models = _without_found_demos(
                models, scenes, "--states" if self.states_file else "--keyframe"
            )
        return self._rows_of(models, Path(self.states_file)) if self.states_file else models

    def _rows_of(self, models: list[State], named: Path) -> list[State]:
        if self.keyframe == _EVERY_KEYFRAME:
            raise InputError("--states takes the place of the keyframes; leave out --keyframe all")
        states = []
        uses = Counter(model.scene for model in models)
        for model in models:
            if model.problem:
                states.append(model)
                continue
            if model.file is None or model.demo:
                raise InputError(
                    f"{model.origin}: has its own states; --states is for an MJCF file"
                )
            # Several models seldom share one states file, so look beside each model first.
            places = [named, model.file.parent / named][:: -1 if len(models) > 1 else 1]
            if uses[model.scene] > 1:
                model = replace(model, scene=_unique_scene_name(model))
            rows = next(filter(Path.exists, places), named).resolve()
            model = replace(model, rows=rows)
            try:
                count = count_fitting_rows(rows, model)
            except InputError as error:
                states.append(replace(model, layout=1, rows=None, problem=str(error)))
            else:
                states += [replace(model, layout=n + 1, layout_kind="row") for n in range(count)]
        if all(state.problem for state in states):
            raise InputError(states[0].problem)
        return states


def _without_found_demos(
    states: list[State], scenes: Sequence[str | Path], flag: str
) -> list[State]:
    """Leave out, with a warning, demonstrations in the folders of the models that `flag` is for."""
    if all(state.demo or state.problem for state in states):
        return states
    named = {Path(scene).resolve() for scene in scenes}
    found = dict.fromkeys(state.file for state in states if state.demo and state.file not in named)
    for file in found:
        warnings.warn(f"{file}: not measured, since {flag} is for MJCF files", CensusWarning, 2)
    return [state for state in states if state.file not in found]


def _unique_scene_name(model: State) -> str:
    """Return a scene name that holds the model's layout, since its rows become the layouts."""
    parts = {"L": model.layout, "style": model.style, "seed": model.seed}
    return "_".join([model.scene, *(f"{k}{n}" for k, n in parts.items() if n is not None)])


def _assets_folder(name: str | Path) -> Path:
    if not Path(name).is_dir():
        raise InputError(f"--assets {name}: no such folder")
    return Path(name).resolve()


def count_fitting_rows(rows: Path, state: State) -> int:
    """Count a states file's rows. Refuse one that does not fit now, and not once per row."""
    count = count_rows(rows)
    try:
        model, _ = compiled_model(state)
    except InputError:
        return count  # Loading it again gives the run its error records.
    try:
        require_fit(rows, model)
    except InputError as error:
        raise InputError(f"{rows}: does not fit {state.file or state.label}: {error}") from error
    return count


def _at_keyframes(state: State, keyframe: str | None) -> list[State]:
    if keyframe and state.demo:
        raise InputError(f"{state.file}: a demonstration has its own start; leave out --keyframe")
    state = replace(state, keyframe=keyframe or None)
    if keyframe != _EVERY_KEYFRAME:
        return [state]
    try:
        names = keyframes_of(compiled_model(state)[0])
    except InputError:
        names = {}  # Loading it again gives the run its error record.
    return [replace(state, keyframe=name) for name in names or [None]]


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
    """Raise if a scene has pinned and unpinned states: a rate over both describes neither."""
    populations: dict[str, str] = {}
    for state in states:
        if populations.setdefault(state.scene, state.population) != state.population:
            raise InputError(
                f"{state.origin}: scene {state.scene} has pinned and unpinned states; "
                f"name them apart in the {INDEX_NAME}"
            )


def _is_scene_file(scene: str | Path) -> bool:
    return Path(scene).suffix.lower() in (".yaml", ".yml") and Path(scene).is_file()
