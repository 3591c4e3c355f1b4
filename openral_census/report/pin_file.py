"""Writes a copy of OpenRAL's scene YAML from which RoboCasa draws one of a run's states."""

from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path

import mujoco

from openral_census.base.errors import InputError
from openral_census.base.files.writing import write_atomically
from openral_census.base.files.yaml_edit import edited_copy
from openral_census.base.files.yaml_file import read_document
from openral_census.records.run_folder import Run, StateInput
from openral_census.report.pins import LayoutPin, Ranking
from openral_census.scenes.loading import collecting_warnings, names_of
from openral_census.scenes.sources.index import INDEX_NAME, tasks_in
from openral_census.scenes.sources.robocasa.scene_file import (
    RobocasaOptions,
    SceneFile,
    read_scene_file,
)
from openral_census.scenes.sources.snapshot import load_model
from openral_census.scenes.state import State


def scene_named_by(source: Path, scenes: Collection[str]) -> str:
    if source.stem not in scenes:
        raise InputError(
            f"{source}: the run has no scene named {source.stem}; say which is this file's "
            f"with --scene: {', '.join(scenes)}"
        )
    return source.stem


def write_pin(
    run: Run, scene: str, ranking: Ranking, layout: int | None, source: Path, destination: Path
) -> list[str]:
    """Write the best pin, or the given layout's, and return the lines to show the user.

    Raises:
        InputError: The copy might not draw the state that was measured.
    """
    file = read_scene_file(source)
    states = [state for state in run.inputs.states if state.scene == scene]
    if (pin := _choose(ranking, layout, file.seed)) is None:
        return [f"{destination} is not written: {scene} has no pin"]
    state = next(each for each in states if (each.layout, each.seed) == (pin.layout, pin.seed))
    if state.file is None:
        raise InputError(f"{scene}: is a built-in demonstration, which RoboCasa cannot draw")
    if pin.seed is None:
        raise InputError(f"{scene}: its seed is not recorded; add a seed column to {INDEX_NAME}")
    _require_same_task(source, file, scene, Path(state.file))
    options = file.scene.backend_options
    removed = _style_pin(source, options, states)

    removal = {f"scene.backend_options.{removed}": None} if removed else {}
    write_atomically(destination, edited_copy(source, pin.changes | removal))
    lines = [f"wrote {destination}: {pin.label}"]
    if removed:
        lines.append(f"warning: {removed} is removed, as it would draw another kitchen")
    if file.seed != pin.seed:
        lines.append(f"warning: the seed was {file.seed}, and is now {pin.seed}, as measured")
    if removed or (options.layout_ids, file.seed) != ([pin.layout], pin.seed):
        lines += _place_warnings(source, state.scene, pin, Path(state.file))
    return lines


def _choose(ranking: Ranking, layout: int | None, own_seed: int) -> LayoutPin | None:
    if layout is None and not ranking.pins:
        return None
    wanted = ranking.pins[0].layout if layout is None else layout
    if pins := [pin for pin in ranking.pins if pin.layout == wanted]:
        return next((pin for pin in pins if pin.seed == own_seed), pins[0])
    reasons = {entry.layout: entry.reason for entry in ranking.layouts}
    reason = reasons.get(wanted, "not in the run") or "measured in several styles at one seed"
    raise InputError(f"--layout {wanted}: cannot be pinned: {reason}")


def _require_same_task(source: Path, file: SceneFile, scene: str, snapshot: Path) -> None:
    for index in (folder / INDEX_NAME for folder in snapshot.parents[:2]):
        tasks = tasks_in(index, scene) if index.is_file() else set()
        if tasks and file.scene.task not in tasks:
            raise InputError(
                f"{source}: is for {file.scene.task}, but {scene} is {', '.join(sorted(tasks))}"
            )


def _style_pin(source: Path, options: RobocasaOptions, states: list[StateInput]) -> str | None:
    """Return the key that pins styles, if any. Raise unless the states were built without it."""
    if options.layout_and_style_ids:
        key = "layout_and_style_ids"
        pairs = options.layout_and_style_ids
        was_absent = any(s.style is not None and (s.layout, s.style) not in pairs for s in states)
    elif options.style_ids:
        key = "style_ids"
        styles = options.style_ids
        # Only RoboCasa knows which styles its groups, the negative ids, contain.
        was_absent = min(styles) >= 0 and any(s.style not in (None, *styles) for s in states)
    else:
        return None
    if not was_absent:
        raise InputError(
            f"{source}: {key} changes the draw, and the run does not show whether its states "
            "were built with it; remove it, and take the census from that file"
        )
    return key


def _place_warnings(source: Path, scene: str, pin: LayoutPin, snapshot: Path) -> list[str]:
    document = read_document(source)
    declaration = document.get("place_declaration") if isinstance(document, dict) else None
    if not isinstance(declaration, dict):
        return []
    target = str(declaration.get("target_id", ""))
    subject = f"warning: place_declaration.target_id {target!r}"
    name = target.removeprefix("sim:")
    try:
        with collecting_warnings():
            model = load_model(State(scene, pin.layout, file=snapshot))
    except InputError:
        return [f"{subject} may no longer fit: check it against layout {pin.layout}"]
    bodies = names_of(model, mujoco.mjtObj.mjOBJ_BODY, model.nbody)
    if name in bodies:
        return [f"{subject} is in layout {pin.layout} too; check that it is still the task's"]
    nearest = ", ".join(get_close_matches(name, bodies)) or "none"
    return [f"{subject} names no body of layout {pin.layout}; the nearest names: {nearest}"]
