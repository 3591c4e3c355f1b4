"""The joints that a repair may move, as one vector."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import mujoco
import numpy as np

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats, Ints, Mask, as_vector
from openral_census.geometry.chain import Chain, Frame
from openral_census.geometry.pose import Pose
from openral_census.records.joint_name import JointName
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import Joint
from openral_census.robot.model import Robot
from openral_census.scenes.binding import bodies_below, body_pose
from openral_census.sim.colliding import RobotCollider
from openral_census.sim.rig import Depths, Rig
from openral_census.sim.world import World

# How far from its start a base, or a slide with no limits, may go.
MAX_TRAVEL_M = 0.5
_MIN_LEVER_M = 0.01


@dataclass(frozen=True, eq=False)
class Joints:
    """The joints that a repair may move: the base's that the scene has, then the arm's.

    A `positions` vector has one value for each, in that order.
    """

    world: World
    rig: Rig
    """The private state that `place` moves."""
    names: tuple[str, ...]
    ids: Ints
    of_base: Mask
    slides: Mask
    start: Floats
    at_start: dict[str, float]
    """Every joint's reading at the start, including those that a repair leaves alone."""
    lower: Floats
    upper: Floats
    levers_m: Floats
    """How far one unit of the joint carries the furthest part of the robot, at the start."""

    def named(self, positions: Floats) -> dict[str, float]:
        return dict(zip(self.names, positions.tolist(), strict=True))

    def described(self) -> tuple[JointName, ...]:
        scene_names, start = self.world.joint_names, self.world.start
        return tuple(
            JointName(
                name=name,
                scene_name=scene_names[joint],
                unit="m" if slides else "rad",
                axis_in_world=as_vector(start.xaxis[joint].round(6) + 0.0),
            )
            for name, joint, slides in zip(self.names, self.ids.tolist(), self.slides, strict=True)
        )

    def change_m(self, positions: Floats) -> float:
        return math.hypot(*((positions - self.start) * self.levers_m).tolist())

    def moves_base(self, positions: Floats) -> bool:
        return bool((positions != self.start)[self.of_base].any())

    def readings(self, positions: Floats) -> dict[str, float]:
        return self.at_start | self.named(positions)

    def above(self, model: CollisionModel, link: str) -> tuple[str, ...]:
        """Return the arm's joints that can move this link, from the base outward."""
        return tuple(j.name for j in model.kinematics.joints_above(link) if j.name in self.names)

    def place(self, positions: Floats) -> None:
        """Move the rig's bodies and geoms. Its cameras and contacts are left as they were."""
        self.world.set_joints(self.rig.data, self.named(positions))
        self.rig.place()

    def depths(self) -> Depths:
        """Return MuJoCo's contacts of the robot after the last call of `place`."""
        return self._collider.depths(self.rig)

    @cached_property
    def _collider(self) -> RobotCollider:
        return RobotCollider(self.world)

    @property
    def odom_from_base(self) -> Pose:
        """The base's pose after the last call of `place`."""
        return self.world.base_in(self.rig)

    def base_at(self, positions: Floats) -> Pose:
        """Return `odom_from_base` at these positions, without placing every body of the scene."""
        rotations, translations = self.base_chain.poses(positions)
        return Pose(rotations[-1], translations[-1])

    @cached_property
    def base_chain(self) -> Chain:
        """The chain of the joints above the base, each with its axis as it lies at the start."""
        world = self.world
        start = self.world.start
        frames = list[Frame]()
        anchor = np.zeros(3)
        for column in np.argsort(self.ids).tolist():
            joint = int(self.ids[column])
            name = self.names[column]
            if bodies_below(world.model, [world.model.jnt_bodyid[joint]])[world.binding.base_body]:
                offset, at_one = (world.joint_values({name: at})[joint] for at in (0.0, 1.0))
                step = start.xanchor[joint] - anchor
                anchor = start.xanchor[joint]
                gain, offset = at_one - offset, offset - start.qpos[world.model.jnt_qposadr[joint]]
                frames.append(
                    Frame(
                        len(frames) - 1,
                        Pose(translation=step),
                        start.xaxis[joint],
                        bool(self.slides[column]),
                        column,
                        gain,
                        offset,
                    )
                )
        at_start = body_pose(start, world.binding.base_body) @ world.binding.body_from_base
        return Chain([*frames, Frame(len(frames) - 1, Pose(translation=-anchor) @ at_start)])


def movable_joints(world: World, robot: Robot) -> Joints:
    bound = world.binding.joints
    at_start = world.at().joint_positions
    every = (*robot.kinematics.base_joints, *robot.kinematics.arm_joints)
    # The search takes each joint as free of the others, so it would pull a closed loop apart.
    joints = [
        joint
        for joint in every
        if joint.name in bound
        if len(world.couplings.tied_to([bound[joint.name]]).intersection(bound.values())) == 1
    ]
    ids = np.array([bound[joint.name] for joint in joints], np.int64)
    ranges = [_range(world, robot, joint, at_start[joint.name]) for joint in joints]
    lower, upper = np.reshape(ranges, (-1, 2)).T
    return Joints(
        world,
        world.rig(),
        tuple(joint.name for joint in joints),
        ids,
        np.array([joint.role == "base" for joint in joints], np.bool_),
        np.array([_slides(world, joint) for joint in ids], np.bool_),
        np.array([at_start[joint.name] for joint in joints]),
        at_start,
        lower,
        upper,
        np.array([_lever_m(world, joint) for joint in ids]),
    )


def servos_left_behind(model: mujoco.MjModel, joints: Joints, positions: Floats) -> list[str]:
    """Return the moved joints that a position servo would pull back."""
    on_joint = model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)
    affine = model.actuator_biastype == int(mujoco.mjtBias.mjBIAS_AFFINE)
    held = model.actuator_trnid[on_joint & affine & (model.actuator_biasprm[:, 1] < 0), 0]
    return list(compress(joints.names, (positions != joints.start) & np.isin(joints.ids, held)))


def _slides(world: World, joint: int) -> bool:
    return int(world.model.jnt_type[joint]) == int(mujoco.mjtJoint.mjJNT_SLIDE)


def _range(world: World, robot: Robot, joint: Joint, at: float) -> tuple[float, float]:
    """Return the joint's range within the limits of both the scene and the manifest.

    A base joint ignores the manifest's, since it counts from wherever the simulator spawned it.
    """
    model = world.model
    index = world.binding.joints[joint.name]
    limits = [tuple(model.jnt_range[index])] if model.jnt_limited[index] else []
    if joint.limits and joint.role != "base":
        limits.append(joint.limits)
    if joint.role == "base" or not any(np.isfinite(pair).all() for pair in limits):
        span = MAX_TRAVEL_M if _slides(world, index) else math.pi
        limits.append((at - span, at + span))
    lower, upper = np.max(limits, axis=0)[0], np.min(limits, axis=0)[1]
    if not lower <= upper:
        raise InputError(
            f"{world.state.origin}: joint {joint.name}: no position is within "
            f"both the scene's range and the position_limits of {robot.source}"
        )
    return lower, upper


def _lever_m(world: World, joint: int) -> float:
    if _slides(world, joint):
        return 1.0
    model, data = world.model, world.start
    carried = bodies_below(model, [int(model.jnt_bodyid[joint])])[world.geoms.bodies]
    geoms = np.flatnonzero(carried & world.geoms.solid)
    across = np.cross(data.geom_xpos[geoms] - data.xanchor[joint], data.xaxis[joint])
    reaches = np.linalg.norm(across, axis=1) + model.geom_rbound[geoms]
    return float(reaches.max(initial=_MIN_LEVER_M))
