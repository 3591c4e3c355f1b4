"""Reading a running simulation as a world and a setup."""

import pickle
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import mujoco

from openral_census.base.errors import InputError
from openral_census.base.files.reading import read_bytes
from openral_census.census.given import GivenSettings
from openral_census.census.setup import Setup, is_auto, load_setup
from openral_census.parameters import dump
from openral_census.robot.sources.manifest import load_robot
from openral_census.scenes.loading import blaming, collecting_warnings, place_everything
from openral_census.scenes.state import State
from openral_census.shapes.deriving.manifest import derive_manifest
from openral_census.sim.rig import Rig
from openral_census.sim.world import World, world_of

SIMULATION = State("simulation", 1, layout_kind="scene")


def world_and_setup(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    given: GivenSettings,
    camera: str | None,
    root: str | None,
) -> tuple[World, Setup]:
    """Return a simulation's world and setup, from its joints and mocap bodies.

    The simulation need not have been stepped.
    """
    with collecting_warnings() as warnings, blaming(SIMULATION):
        start = _own_copy(model, data)
        place_everything(model, start)
        if is_auto(given.robot):
            given = replace(
                given, robot=derive_manifest(model, start, root=root, camera=camera).file
            )
            camera = root = None
    setup = setup_of(given, camera, root)
    return world_of(SIMULATION, model, start, warnings).with_robot(setup.robot), setup


def setup_of(given: GivenSettings, camera: str | None, root: str | None) -> Setup:
    """Return the setup that the given files describe, reloading it if their content has changed."""
    named = (Path(name) for name in (given.robot, given.profile, given.kernel_params) if name)
    files = (path / dump.FILE_NAME if path.is_dir() else path for path in named)
    contents = [read_bytes(file) for file in files if file.is_file()]
    pickled = pickle.dumps(replace(given, overrides=dict(given.overrides)))
    recent = partial(_recent_setup, pickled, camera, root)
    setup = recent(*contents)
    if setup.robot.reads_other_files:
        setup = recent(*contents, load_robot(given.robot, needs_shapes=False).sha256.encode())
    return setup


def require_mujocos(value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise InputError(
            "expected MuJoCo's own MjModel and MjData; in robosuite they are env.sim.model._model "
            "and env.sim.data._data, and in dm_control physics.model.ptr and physics.data.ptr"
        )


def _own_copy(model: mujoco.MjModel, data: mujoco.MjData) -> mujoco.MjData:
    require_mujocos(model, mujoco.MjModel)
    require_mujocos(data, mujoco.MjData)
    sizes = ((each.names, each.nq, each.nmocap) for each in (model, data.model))
    if len(set(sizes)) > 1:
        raise InputError("the data belongs to another model; after a hard reset, pass the new ones")
    return Rig.at_rest_as(model, data).data


@lru_cache(maxsize=4)
def _recent_setup(
    pickled_given: bytes, camera: str | None, root: str | None, *contents: bytes
) -> Setup:
    """Load a setup, cached by the files' `contents` too, so that an edit between calls counts."""
    return load_setup(camera=camera, root=root, **vars(pickle.loads(pickled_given)))
