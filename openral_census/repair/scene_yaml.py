"""A fix as the `base_pose` and `initial_joint_positions` of OpenRAL's scene YAML."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import mujoco
import numpy as np
from pydantic import BaseModel

from openral_census.base.errors import InputError
from openral_census.base.files.yaml_file import Number, Positive, Triple, read_yaml
from openral_census.geometry.arrays import Floats, Ints
from openral_census.geometry.pose import Pose
from openral_census.records.repair import MOVES, Start
from openral_census.repair.joints import Joints, movable_joints
from openral_census.robot.model import Robot
from openral_census.scenes.sources.robocasa.scene_file import NO_POSE
from openral_census.scenes.state import State
from openral_census.sim.world import load_world

_JOINTS_KEY = "scene.backend_options.initial_joint_positions"
# The tolerance for matching a state, in rad or m. People write these files with few digits.
_SAME_POSE = 1e-3
_DIGITS = 9


class _BasePose(BaseModel):
    xyz: Triple
    quat_xyzw: tuple[Number, Number, Number, Number]
    frame_id: Literal["world"] = "world"


class _BackendOptions(BaseModel):
    """A scene's `backend_options`. Each list has a value for each actuator, in MuJoCo's order."""

    initial_joint_positions: list[Number] = []
    joint_units: Literal["radians", "degrees"] = "radians"
    joint_offsets_deg: list[Number] = []
    joint_signs: list[Literal[-1, 1]] = []
    joint_scales: list[Positive] = []

    def calibration(self) -> tuple[Floats, Floats]:
        """Return gains and offsets: the file's value is gain times MuJoCo's, plus offset."""
        ones = np.ones(len(self.initial_joint_positions))
        if self.joint_units == "radians":
            return ones, 0 * ones
        gains = np.degrees(ones) * (self.joint_signs or 1) * (self.joint_scales or 1)
        return gains, ones * (self.joint_offsets_deg or 0)


class _SceneWithOptions(BaseModel):
    id: str = ""
    backend_options: _BackendOptions = _BackendOptions()


class _Document(BaseModel):
    scene: _SceneWithOptions
    base_pose: _BasePose | None = None


@dataclass(frozen=True, eq=False)
class SceneYaml:
    """A scene YAML whose base pose and joint positions match one loaded state."""

    file: Path
    document: _Document
    joints: Joints
    listed: Ints
    """MuJoCo's joint id for each of `initial_joint_positions`."""

    def allowed_move(self, asked: str | None) -> str | None:
        """Return the move that was asked for, narrowed to the one that the file can hold."""
        of_base = self.joints.of_base
        is_listed = np.isin(self.joints.ids, self.listed)
        holds_arm = is_listed[~of_base].all()
        holds_base = is_listed[of_base].all() or self.document.base_pose is not None
        if (holds_arm and holds_base) or asked not in (None, *MOVES):
            return asked
        if holds_arm and asked in (None, "arm"):
            return "arm"
        if holds_base and of_base.any() and asked in (None, "base"):
            return "base"
        lacking = "base_pose" if holds_arm else f"{_JOINTS_KEY} for every joint of the arm"
        raise InputError(f"{self.file}: has no {lacking}, so it cannot hold this fix")

    def changes(self, fixed: Start) -> dict[str, object]:
        """Return a fix's new YAML values by dotted path. Unchanged values stay as written."""
        joints = self.joints
        options = self.document.scene.backend_options
        assert fixed.readings is not None
        positions = np.array([fixed.readings[name] for name in joints.names])
        changes: dict[str, object] = {}
        if joints.moves_base(positions) and self.document.base_pose:
            changes |= self._moved_mount(self.document.base_pose, positions)
            positions = np.where(joints.of_base, joints.start, positions)
        joints.place(joints.start)
        addresses = joints.world.model.jnt_qposadr[self.listed]
        before = joints.rig.data.qpos[addresses]
        joints.place(positions)
        after = joints.rig.data.qpos[addresses]
        if (after != before).any():
            gains, offsets = options.calibration()
            values = (gains * after + offsets).round(_DIGITS)
            kept = options.initial_joint_positions
            changes[_JOINTS_KEY] = np.where(after != before, values, kept).tolist()
        return changes

    def _moved_mount(self, mount: _BasePose, positions: Floats) -> dict[str, object]:
        """Return a `base_pose` that carries the base's move, so that its joints need not change."""
        self.joints.place(self.joints.start)
        before = self.joints.odom_from_base
        self.joints.place(positions)
        moved = self.joints.odom_from_base @ before.inverse() @ _as_pose(mount)
        xyz, xyzw = moved.translation, np.roll(moved.quaternion_wxyz, -1)
        return {
            "base_pose.xyz": (xyz.round(_DIGITS) + 0.0).tolist(),
            "base_pose.quat_xyzw": (xyzw.round(_DIGITS) + 0.0).tolist(),
        }


def open_scene_yaml(file: Path, state: State, robot: Robot) -> SceneYaml:
    """Read a scene YAML. Raise InputError if it holds no pose, or one that is not the state's."""
    document = read_yaml(file, _Document)
    options = document.scene.backend_options
    if document.scene.id.startswith("robocasa/"):
        raise InputError(f"{file}: {NO_POSE}; use the snippet, or pin another layout")
    if not options.initial_joint_positions and document.base_pose is None:
        raise InputError(f"{file}: has neither base_pose nor {_JOINTS_KEY}")
    joints = movable_joints(load_world(state, robot), robot)
    listed = _listed_joints(file, options, joints.world.model)
    _require_same_joints(file, options, listed, joints)
    if document.base_pose and joints.of_base.any():
        _require_same_mount(file, _as_pose(document.base_pose), joints)
    return SceneYaml(file, document, joints, listed)


def _as_pose(mount: _BasePose) -> Pose:
    return Pose.from_quaternion(mount.xyz, np.roll(mount.quat_xyzw, 1))


def _listed_joints(file: Path, options: _BackendOptions, model: mujoco.MjModel) -> Ints:
    if not options.initial_joint_positions:
        return np.empty(0, np.int64)
    for name, values in vars(options).items():
        if isinstance(values, list) and len(values) not in (0, model.nu):
            raise InputError(
                f"{file}: scene.backend_options.{name}: {len(values)} values for the state's "
                f"{model.nu} actuators"
            )
    if (model.actuator_trntype != int(mujoco.mjtTrn.mjTRN_JOINT)).any():
        raise InputError(f"{file}: {_JOINTS_KEY}: one of the state's actuators drives no joint")
    return np.array(model.actuator_trnid[:, 0], np.int64)


def _require_same_joints(
    file: Path, options: _BackendOptions, listed: Ints, joints: Joints
) -> None:
    model, start = joints.world.model, joints.world.start
    gains, offsets = options.calibration()
    positions = (np.array(options.initial_joint_positions) - offsets) / gains
    for joint, given in zip(listed.tolist(), positions, strict=True):
        # OpenRAL clips each position to its joint's range.
        wanted = np.clip(given, *model.jnt_range[joint]) if model.jnt_limited[joint] else given
        found = start.qpos[model.jnt_qposadr[joint]]
        if abs(wanted - found) > _SAME_POSE:
            raise InputError(
                f"{file}: {_JOINTS_KEY} puts joint {joints.world.joint_names[joint]} at "
                f"{wanted:.4f}, but {joints.world.state.origin} has it at {found:.4f}; "
                "the YAML's pose is not applied to a state, so give the state that it builds"
            )


def _require_same_mount(file: Path, mount: Pose, joints: Joints) -> None:
    """Raise unless `base_pose` is the pose of the robot's top body, which OpenRAL mounts."""
    model = joints.world.model
    top = model.body(int(model.body_rootid[joints.world.binding.base_body]))
    apart = mount.inverse() @ Pose.from_quaternion(top.pos, top.quat)
    if max(abs(apart.translation).max(), abs(apart.rotation - np.eye(3)).max()) > _SAME_POSE:
        raise InputError(
            f"{file}: base_pose is not where {joints.world.state.origin} mounts body {top.name}; "
            "the YAML's pose is not applied to a state, so give the state that it builds"
        )
