"""Building draws into a snapshot folder, passing over those that it already holds."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any

import mujoco

from openral_census.base.errors import InputError, printable
from openral_census.base.workers import Lost, Workers
from openral_census.scenes.export.folder import SnapshotFolder
from openral_census.scenes.export.portable import Snapshot, export_simulation
from openral_census.scenes.sources.robocasa.draws import Draw, warn_of_ignored_pose
from openral_census.scenes.sources.robocasa.installation import (
    explain,
    import_robosuite_with_kitchens,
    installed_versions,
)
from openral_census.scenes.sources.robocasa.recipe import draw_recipe
from openral_census.scenes.sources.robocasa.simulator import check_names, reset_environment
from openral_census.scenes.state import State

# A built state with its snapshot, or a failed state with None.
_Built = tuple[State, Snapshot | None]


def build_states(draws: Sequence[Draw], out: Path, builders: Workers | None = None) -> list[State]:
    """Return a state for each draw of a scene YAML. One that fails to build has a `problem`."""
    if draws:
        warn_of_ignored_pose(draws[0].source)
    folder = SnapshotFolder(out)
    states = [folder.find(draw_recipe(draw)) for draw in draws]
    if all(states):
        return [state for state in states if state]
    if builders is None:
        with _printing_to_stderr():
            _robosuite_for(draws[0])
    with folder.locked():
        by_recipe = {recipe: folder.find(recipe) for recipe in map(draw_recipe, draws)}
        pending = [draw for draw in draws if not by_recipe[draw_recipe(draw)]]
        build = partial(_build, installed_versions())
        results = builders.map(build, pending) if builders else ((d, build(d)) for d in pending)
        for number, (draw, built) in enumerate(results, len(draws) - len(pending) + 1):
            by_recipe[draw_recipe(draw)] = _save(draw, built, folder)
            print(printable(f"[{number}/{len(draws)}] built {draw.label}"), file=sys.stderr)
    return [state for draw in draws if (state := by_recipe[draw_recipe(draw)])]


def _robosuite_for(draw: Draw) -> Any:
    try:
        robosuite = import_robosuite_with_kitchens()
        check_names(robosuite, draw)
    except InputError as error:
        raise InputError(f"{draw.source}: {error}") from error
    return robosuite


def _build(versions: dict[str, str | None], draw: Draw) -> _Built:
    """Build one draw, refusing if this worker's versions differ from the recipe's `versions`."""
    if versions != installed_versions():
        raise InputError(f"{draw.source}: a worker has {installed_versions()}, not {versions}")
    with _printing_to_stderr():
        robosuite = _robosuite_for(draw)
        try:
            return _export(robosuite, draw)
        except Exception as error:
            return _failed(draw, "built", explain(error)), None


def _export(robosuite: Any, draw: Draw) -> _Built:
    with reset_environment(robosuite, draw) as (env, simulation):
        layout, style = int(env.layout_id), int(env.style_id)
        if not draw.pin.allows(layout, style):
            pin = ", ".join(f"{name} {ids}" for name, ids in draw.pin.arguments.items())
            raise InputError(f"RoboCasa built layout {layout} style {style} in spite of {pin}")
        return draw.state(layout, style), export_simulation(simulation, draw.file_stem(layout))


def _save(draw: Draw, built: _Built | Lost, folder: SnapshotFolder) -> State:
    if isinstance(built, Lost):
        return _failed(draw, "built", built.why)
    state, snapshot = built
    if snapshot is None:
        return state
    try:
        return folder.add(state, draw.file.scene.task, draw_recipe(draw), snapshot)
    except InputError as error:
        return _failed(draw, "saved", str(error))


def _failed(draw: Draw, step: str, why: str) -> State:
    return draw.failed_state(f"cannot be {step} with seed {draw.seed}: {why}")


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Send standard output to stderr. It is for results, and RoboCasa and MuJoCo print there."""
    sys.stdout.flush()
    real_stdout = os.dup(1)
    previous = mujoco.get_mju_user_warning()
    os.dup2(2, 1)
    mujoco.set_mju_user_warning(lambda text: print(f"MuJoCo: {text.strip()}"))
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        mujoco.set_mju_user_warning(previous)
        sys.stdout.flush()
        os.dup2(real_stdout, 1)
        os.close(real_stdout)
