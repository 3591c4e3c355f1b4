"""The joints that a repair may move, as one vector."""

import math
from dataclasses import dataclass

import mujoco
import numpy as np

from openral_census.errors import InputError
from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.robot.manifest import Joint
from openral_census.robot.model import Robot
from openral_census.scenes.scene import Scene

# How far from its start a base, or a slide with no limits, may go.
MOST_TRAVEL_M = 0.5
_LEAST_LEVER_M = 0.01


@dataclass(frozen=True, eq=False)
class Joints:
    """The base's joints that the scene has, then the arm's. A pose is a position for each."""

    names: tuple[str, ...]
    ids: Ints
    addresses: Ints
    of_base: Mask
    slides: Mask
    start: Floats
    lower: Floats
    upper: Floats
    levers_m: Floats
    """How far one unit of the joint carries the furthest part of the robot, at the start."""

    def named(self, pose: Floats) -> dict[str, float]:
        return dict(zip(self.names, pose.tolist(), strict=True))

    def change_m(self, pose: Floats) -> float:
        return math.hypot(*(pose - self.start) * self.levers_m)

    def moves_base(self, pose: Floats) -> bool:
        return bool((pose != self.start)[self.of_base].any())

    def place(self, scene: Scene, pose: Floats) -> None:
        """Move the scene's bodies. Its `geoms`, cameras and contacts are left as they were."""
        scene.data.qpos[self.addresses] = pose
        mujoco.mj_kinematics(scene.model, scene.data)


def movable_joints(scene: Scene, robot: Robot) -> Joints:
    bound, model = scene.binding.joints, scene.model
    base = [joint for joint in robot.manifest.joints if robot.is_base(joint)]
    joints = [joint for joint in (*base, *robot.arm_joints) if joint.name in bound]
    ids = np.array([bound[joint.name] for joint in joints], np.int64)
    addresses = model.jnt_qposadr[ids].astype(np.int64)
    lower, upper = np.reshape([_range(scene, robot, joint) for joint in joints], (-1, 2)).T
    return Joints(
        tuple(joint.name for joint in joints),
        ids,
        addresses,
        np.array([robot.is_base(joint) for joint in joints], np.bool_),
        np.array([_slides(scene, joint) for joint in ids], np.bool_),
        scene.data.qpos[addresses],
        lower,
        upper,
        np.array([_lever_m(scene, joint) for joint in ids]),
    )


def joints_above(robot: Robot, link: str) -> tuple[str, ...]:
    """The arm's joints that can move this link, from the base outward."""
    above = []
    for joint in reversed(robot.manifest.joints_root_first()):
        if joint.child_link == link:
            link = joint.parent_link
            above += [joint.name] if joint in robot.arm_joints else []
    return tuple(reversed(above))


def bodies_under(model: mujoco.MjModel, top: int) -> Mask:
    """The body and all that it carries."""
    under: Mask = np.arange(model.nbody) == top
    for body in range(top + 1, model.nbody):
        under[body] = under[model.body_parentid[body]]
    return under


def servos_left_behind(model: mujoco.MjModel, joints: Joints, pose: Floats) -> list[str]:
    """The moved joints that a position servo would pull back."""
    on_joint = model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)
    affine = model.actuator_biastype == int(mujoco.mjtBias.mjBIAS_AFFINE)
    held = model.actuator_trnid[on_joint & affine & (model.actuator_biasprm[:, 1] < 0), 0]
    moved = joints.ids[(pose != joints.start) & np.isin(joints.ids, held)]
    return [model.joint(joint).name for joint in moved.tolist()]


def _slides(scene: Scene, joint: int) -> bool:
    return int(scene.model.jnt_type[joint]) == int(mujoco.mjtJoint.mjJNT_SLIDE)


def _range(scene: Scene, robot: Robot, joint: Joint) -> tuple[float, float]:
    """Within the limits of both the scene and the manifest.

    A base keeps only the scene's: its joints count from wherever the simulator spawned it.
    """
    model, index = scene.model, scene.binding.joints[joint.name]
    limits = [tuple(model.jnt_range[index])] if model.jnt_limited[index] else []
    if joint.position_limits and not robot.is_base(joint):
        limits.append(joint.position_limits)
    if robot.is_base(joint) or not any(np.isfinite(pair).all() for pair in limits):
        at = scene.joint_positions[joint.name]
        span = MOST_TRAVEL_M if _slides(scene, index) else math.pi
        limits.append((at - span, at + span))
    lower, upper = np.max(limits, axis=0)[0], np.min(limits, axis=0)[1]
    if not lower <= upper:
        raise InputError(
            f"{scene.state.origin}: joint {joint.name}: no position is within "
            f"both the scene's range and the position_limits of {robot.source}"
        )
    return lower, upper


def _lever_m(scene: Scene, joint: int) -> float:
    if _slides(scene, joint):
        return 1.0
    model, data = scene.model, scene.data
    carried = bodies_under(model, int(model.jnt_bodyid[joint]))[scene.geoms.bodies]
    geoms = np.flatnonzero(carried & scene.geoms.solid)
    across = np.cross(data.geom_xpos[geoms] - data.xanchor[joint], data.xaxis[joint])
    reaches = np.linalg.norm(across, axis=1) + model.geom_rbound[geoms]
    return float(reaches.max(initial=_LEAST_LEVER_M))
