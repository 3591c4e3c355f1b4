"""A start state, loaded and posed, with the robot told apart from the world."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import mujoco
import numpy as np

from openral_census.errors import InputError
from openral_census.geometry.arrays import Floats, Ints
from openral_census.geometry.pose import Pose
from openral_census.robot.model import Robot
from openral_census.scenes.binding import (
    Binding,
    bind_robot,
    names_of,
    solid_bodies_above_base,
)
from openral_census.scenes.geometry import SceneGeometry
from openral_census.scenes.geoms import Geoms, read_geoms
from openral_census.scenes.snapshot import RESET_KEYFRAME, load_model
from openral_census.scenes.state import State


@dataclass(frozen=True, eq=False)
class Scene(SceneGeometry):
    """With its simulation. No time has passed and no action was applied."""

    state: State
    model: mujoco.MjModel
    data: mujoco.MjData
    geoms: Geoms
    binding: Binding
    warnings: tuple[str, ...]

    @property
    def joint_positions(self) -> dict[str, float]:
        qpos, addresses = self.data.qpos, self.model.jnt_qposadr
        return {name: float(qpos[addresses[joint]]) for name, joint in self.binding.joints.items()}

    @property
    def contacts(self) -> tuple[Ints, Floats]:
        return self.data.contact.geom.astype(np.int64), self.data.contact.dist.copy()

    @property
    def odom_from_cameras(self) -> dict[str, Pose]:
        cameras = names_of(self.model, mujoco.mjtObj.mjOBJ_CAMERA, self.model.ncam).items()
        rotations, positions = (
            self.data.cam_xmat.reshape(-1, 3, 3).copy(),
            self.data.cam_xpos.copy(),
        )
        return {name: Pose(rotations[camera], positions[camera]) for name, camera in cameras}

    @cached_property
    def body_names(self) -> list[str]:
        return self._names(self.model.name_bodyadr)

    @cached_property
    def geom_names(self) -> list[str]:
        return self._names(self.model.name_geomadr)

    def odom_from_body(self, body: int) -> Pose:
        return Pose(self.data.xmat[body].reshape(3, 3).copy(), self.data.xpos[body].copy())

    def _names(self, starts: Ints) -> list[str]:
        text = self.model.names
        return [text[start : text.index(0, start)].decode() for start in starts.tolist()]


def load_scene(state: State, robot: Robot) -> Scene:
    """Load a state at its `reset` keyframe, or at its default pose if it has none."""
    with collecting_warnings() as warnings:
        model = load_model(state)
        with blaming(state):
            binding = bind_robot(model, robot)
            data = reset_data(model, warnings)
            geoms = read_geoms(model, data)
    if model.nflex:
        warnings.append(f"the scene's {model.nflex} flex object(s) are not mapped or measured")
    if not robot.simulation.body_prefixes and (above := solid_bodies_above_base(model, binding)):
        warnings.append(
            f"{', '.join(above)}: counted as the robot, which is mounted on it; "
            "if it is furniture, set simulation.body_prefixes in the manifest"
        )
    scene = Scene(state, model, data, geoms, binding, tuple(dict.fromkeys(warnings)))
    for link, body in binding.link_bodies.items():
        if not len(scene.solid_geoms_of([body])):
            raise InputError(f"{state.origin}: {link}: {scene.body_name(body)} has no solid geom")
    return scene


def reset_data(
    model: mujoco.MjModel, warnings: list[str], name: str = RESET_KEYFRAME
) -> mujoco.MjData:
    data = mujoco.MjData(model)
    keyframe = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_KEY, name)
    if keyframe >= 0:
        mujoco.mj_resetDataKeyframe(model, data, keyframe)
    elif model.nkey:
        warnings.append(f"no keyframe is named {name!r}: measured at the default pose")
    for address in np.flatnonzero(~np.isfinite(data.qpos))[:1]:
        joint = int(np.searchsorted(model.jnt_qposadr, address, side="right")) - 1
        name = model.joint(joint).name or f"#{joint}"
        raise InputError(f"joint {name} is {data.qpos[address]} at reset")
    mujoco.mj_kinematics(model, data)
    for geom in np.flatnonzero(~np.isfinite(data.geom_xpos + data.geom_xmat[:, :3]).all(1))[:1]:
        raise InputError(f"geom {model.geom(geom).name or f'#{geom}'} has no finite pose at reset")
    mujoco.mj_fwdPosition(model, data)
    return data


@contextmanager
def blaming(state: State) -> Iterator[None]:
    try:
        yield
    except (InputError, mujoco.FatalError) as error:
        raise InputError(f"{state.origin}: {error}") from error


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Left alone, MuJoCo prints its warnings and writes a log file in the working folder."""
    warnings: list[str] = []
    previous = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda text: warnings.append(f"MuJoCo: {text.strip()}"))
    try:
        yield warnings
    finally:
        mujoco.set_mju_user_warning(previous)
