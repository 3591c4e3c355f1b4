"""From a scene YAML, `--layouts` and `--seeds` to the resets that RoboCasa is asked for."""

import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from openral_census.base.errors import CensusWarning, InputError
from openral_census.scenes.sources.number_list import as_ranges, parse_numbers
from openral_census.scenes.sources.robocasa.scene_file import (
    NO_POSE,
    RobocasaOptions,
    SceneFile,
    ignored_pose_keys,
    read_scene_file,
)
from openral_census.scenes.state import State

_UNPINNED = "unpinned"
_MAX_LISTED = 1000
_NO_LAYOUT_DRAWN = 0


@dataclass(frozen=True)
class Pin:
    """The layouts and styles that RoboCasa may choose among, under its own argument names."""

    layout_ids: list[int] | None = None
    style_ids: list[int] | None = None
    layout_and_style_ids: list[tuple[int, int]] | None = None

    @property
    def arguments(self) -> dict[str, Any]:
        return {name: ids for name, ids in vars(self).items() if ids}

    @property
    def layouts(self) -> set[int]:
        return {*(self.layout_ids or ()), *(pair[0] for pair in self.layout_and_style_ids or ())}

    @property
    def layout(self) -> int | None:
        """The single pinned layout, or None if RoboCasa has a choice."""
        return min(self.layouts) if len(self.layouts) == 1 and min(self.layouts) >= 0 else None

    def allows(self, layout: int, style: int) -> bool:
        """Return whether the pin allows this pair. A negative id, a RoboCasa group, allows any."""
        if self.layout_and_style_ids:
            return (layout, style) in self.layout_and_style_ids
        chosen = ((layout, self.layout_ids), (style, self.style_ids))
        return all(not ids or min(ids) < 0 or number in ids for number, ids in chosen)


@dataclass(frozen=True)
class Draw:
    """One reset of a new environment."""

    scene: str
    source: Path
    file: SceneFile
    pin: Pin
    seed: int

    @property
    def label(self) -> str:
        layout = "" if self.pin.layout is None else f" layout {self.pin.layout}"
        return f"{self.scene}{layout} seed {self.seed}"

    def state(self, layout: int, style: int | None) -> State:
        if self.pin.layout is None:
            return State(self.scene, layout, style, self.seed, population="unpinned")
        return State(self.scene, layout, style, self.seed)

    def failed_state(self, problem: str) -> State:
        state = self.state(self.pin.layout or _NO_LAYOUT_DRAWN, None)
        return replace(state, file=self.source.resolve(), problem=problem)

    def file_stem(self, layout: int) -> str:
        seed = "" if self.seed == self.file.seed else f"_S{self.seed}"
        return f"{self.scene}{seed}_L{layout:02d}"


def means_unpinned(layouts: str | None) -> bool:
    return (layouts or "").strip().lower() == _UNPINNED


def list_draws(path: Path, layouts: str | None, seeds: str | None) -> list[Draw]:
    file = read_scene_file(path)
    pins = _pins(path, file.scene.backend_options, layouts)
    numbers = parse_numbers("seeds", seeds, _MAX_LISTED) if seeds else [file.seed]
    return [Draw(_scene_name(path, pin), path, file, pin, seed) for pin in pins for seed in numbers]


def warn_of_ignored_pose(path: Path) -> None:
    for key in ignored_pose_keys(path):
        warnings.warn(f"{path}: {key} is not applied: {NO_POSE}", CensusWarning, 2)


def _pins(path: Path, options: RobocasaOptions, layouts: str | None) -> list[Pin]:
    """Return the pins to build. `layouts` replaces the file's layout pin and keeps its styles."""
    own = Pin(options.layout_ids, options.style_ids, options.layout_and_style_ids)
    if not layouts:
        return [own]
    if means_unpinned(layouts):
        return [Pin(style_ids=own.style_ids)]
    numbers = parse_numbers("layouts", layouts, _MAX_LISTED)
    if not (pairs := own.layout_and_style_ids):
        return [Pin([layout], own.style_ids) for layout in numbers]
    if unpaired := set(numbers) - own.layouts:
        raise InputError(
            f"{path}: scene.backend_options.layout_and_style_ids: no style for layout "
            f"{as_ranges(unpaired)}; valid: {as_ranges(own.layouts)}"
        )
    return [Pin(None, None, [pair for pair in pairs if pair[0] == layout]) for layout in numbers]


def _scene_name(path: Path, pin: Pin) -> str:
    """Return a scene name for each population, since results are counted by scene."""
    if pin.layout is not None:
        return path.stem
    return f"{path.stem}_drawn" if pin.layouts else f"{path.stem}_{_UNPINNED}"
