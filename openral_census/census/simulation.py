"""The state that a running simulation is in."""

import pickle
from collections.abc import Mapping
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import mujoco

from openral_census.base.errors import InputError
from openral_census.base.files.reading import read_bytes
from openral_census.census.assessment import Assessment, assess_scene
from openral_census.census.setup import Setup, is_auto, load_setup
from openral_census.robot.sources.manifest import load_robot
from openral_census.scenes.loading import blaming, collecting_warnings, place_everything
from openral_census.scenes.state import State
from openral_census.shapes.deriving.manifest import derive_manifest
from openral_census.sim.rig import Rig
from openral_census.sim.world import world_of

SIMULATION = State("simulation", 1)


def assess_simulation(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    robot: str | Path | None,
    profile: str | Path | None,
    camera: str | None,
    root: str | None,
    overrides: Mapping[str, Any] | None,
) -> Assessment:
    """Assess a simulation from its joints and mocap bodies. It need not have been stepped."""
    with collecting_warnings() as warnings, blaming(SIMULATION):
        start = _own_copy(model, data)
        place_everything(model, start)
        if is_auto(robot):
            robot = derive_manifest(model, start, root=root, camera=camera).file
            camera = root = None
    files = (Path(name) for name in (robot, profile) if name)
    contents = [read_bytes(file) for file in files if file.is_file()]
    recent = partial(
        _recent_setup, robot, profile, camera, root, pickle.dumps(dict(overrides or {}))
    )
    setup = recent(*contents)
    if setup.robot.reads_other_files:
        setup = recent(*contents, load_robot(robot).sha256.encode())
    return assess_scene(
        world_of(SIMULATION, model, start, warnings).with_robot(setup.robot).at(), setup
    )


def _own_copy(model: mujoco.MjModel, data: mujoco.MjData) -> mujoco.MjData:
    if not (isinstance(model, mujoco.MjModel) and isinstance(data, mujoco.MjData)):
        raise InputError(
            "expected MuJoCo's own MjModel and MjData; in robosuite they are env.sim.model._model "
            "and env.sim.data._data, and in dm_control physics.model.ptr and physics.data.ptr"
        )
    sizes = ((each.names, each.nq, each.nmocap) for each in (model, data.model))
    if len(set(sizes)) > 1:
        raise InputError("the data is of another model; a hard reset makes both anew")
    return Rig.at_rest_as(model, data).data


@lru_cache(maxsize=4)
def _recent_setup(
    robot: str | Path | None,
    profile: str | Path | None,
    camera: str | None,
    root: str | None,
    pickled_overrides: bytes,
    *contents: bytes,
) -> Setup:
    """Load a setup, cached by the files' `contents` too, so that an edit between calls counts."""
    return load_setup(robot, profile, camera, root=root, overrides=pickle.loads(pickled_overrides))
