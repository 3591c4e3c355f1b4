"""Building draws into a snapshot folder, passing over those that it already holds."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

import mujoco

from openral_census.errors import InputError, printable
from openral_census.scenes.export.folder import SnapshotFolder
from openral_census.scenes.export.portable import export_simulation
from openral_census.scenes.robocasa.draws import Draw
from openral_census.scenes.robocasa.installation import explain, import_robosuite_with_kitchens
from openral_census.scenes.robocasa.recipe import draw_recipe
from openral_census.scenes.robocasa.simulator import check_names, reset_environment
from openral_census.scenes.state import State


def build_states(draws: Sequence[Draw], out: Path) -> list[State]:
    """One state for each draw of a scene YAML. One that fails has a `problem`."""
    folder = SnapshotFolder(out)
    states = [folder.find(draw_recipe(draw)) for draw in draws]
    if all(states):
        return [state for state in states if state]
    with _printing_to_stderr():
        try:
            robosuite = import_robosuite_with_kitchens()
            check_names(robosuite, draws[0])
        except InputError as error:
            raise InputError(f"{draws[0].source}: {error}") from error
        built = []
        with folder.locked():
            for number, draw in enumerate(draws, 1):
                if not (state := folder.find(draw_recipe(draw))):
                    print(printable(f"[{number}/{len(draws)}] building {draw.label}"), flush=True)
                    state = _build(robosuite, draw, folder)
                built.append(state)
    return built


def _build(robosuite: Any, draw: Draw, folder: SnapshotFolder) -> State:
    try:
        with reset_environment(robosuite, draw) as (env, simulation):
            layout, style = int(env.layout_id), int(env.style_id)
            if not draw.pin.allows(layout, style):
                pin = ", ".join(f"{name} {ids}" for name, ids in draw.pin.arguments.items())
                raise InputError(f"RoboCasa built layout {layout} style {style} in spite of {pin}")
            snapshot = export_simulation(simulation, draw.file_stem(layout))
    except Exception as error:
        return draw.failed_state(f"cannot be built with seed {draw.seed}: {explain(error)}")
    try:
        return folder.add(
            draw.state(layout, style), draw.file.scene.task, draw_recipe(draw), snapshot
        )
    except InputError as error:
        return draw.failed_state(f"cannot be saved with seed {draw.seed}: {error}")


@contextmanager
def _printing_to_stderr() -> Iterator[None]:
    """Standard output is for results, and RoboCasa and MuJoCo both print there."""
    sys.stdout.flush()
    real_stdout, previous = os.dup(1), mujoco.get_mju_user_warning()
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
