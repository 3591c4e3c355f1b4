"""Driving the robot from `qpos0` to a pose, as a reset that steps its servos does."""

from collections.abc import Iterator

import mujoco
import numpy as np

from openral_census.audit.subject import FREE_JOINT, Subject
from openral_census.audit.turns import part_way
from openral_census.base.errors import NotApplicableError
from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.geometry.pose import Pose
from openral_census.scenes.binding import body_pose
from openral_census.sim.actuation import command, dofs_above, targets_for
from openral_census.sim.stepping import Simulation, held_at_start
from openral_census.sim.welds import MocapWeld

_SLIDE, _HINGE = int(mujoco.mjtJoint.mjJNT_SLIDE), int(mujoco.mjtJoint.mjJNT_HINGE)


def servo_joints(subject: Subject) -> Ints:
    """Return the hinges and slides that a servo moves.

    Raises:
        NotApplicableError: Nothing in the MJCF drives the arm, though it may the fingers.
    """
    model, actuation = subject.model, subject.actuation
    simple = np.isin(model.jnt_type[model.dof_jntid], (_SLIDE, _HINGE))
    dofs = np.flatnonzero(actuation.servo_dofs & simple)
    if not actuation.driven_dofs.any():
        raise NotApplicableError("the scene has no actuators")
    undriven = actuation.torque_dofs | (simple & ~actuation.servo_dofs)
    only_fingers = all(undriven[dofs_above(model, int(dof))].sum() >= len(dofs) for dof in dofs)
    if only_fingers and not actuation.welds:
        motors = "only torque motors" if actuation.torque_dofs.any() else "no position servos"
        raise NotApplicableError(f"the arm has {motors}, so its controller is not in the MJCF")
    return np.asarray(model.dof_jntid[dofs], np.int64)


def unit_of(model: mujoco.MjModel, joint: int) -> str:
    return "m" if is_slide(model, joint) else "rad"


def is_slide(model: mujoco.MjModel, joints: Ints | int) -> Mask:
    return np.asarray(model.jnt_type[joints] == _SLIDE)


def at_qpos0(subject: Subject) -> Simulation:
    """Return a simulation with the robot's joints at `qpos0`.

    Objects, a floating base and the pinned joints stay where the start state has them.
    """
    simulation, model = held_at_start(subject.world), subject.model
    joint_of = np.searchsorted(model.jnt_qposadr, np.arange(model.nq), side="right") - 1
    pinned = subject.actuation.pinned_dofs[model.jnt_dofadr]
    rewound = subject.robot_bodies[model.jnt_bodyid] & (model.jnt_type != FREE_JOINT) & ~pinned
    simulation.data.qpos[rewound[joint_of]] = model.qpos0[rewound[joint_of]]
    simulation.data.qvel[rewound[model.dof_jntid]] = 0.0
    return simulation


def drive(
    subject: Subject, simulation: Simulation, targets: Floats, duration_s: float
) -> Iterator[float]:
    """Ramp the servos' targets and the mocap bodies for half the time, then hold them.

    Yield the time after each step.
    """
    model, data, servos = simulation.model, simulation.data, subject.actuation.servos
    first = np.where(servos, targets_for(model, servos, data.qpos), targets)
    mujoco.mj_kinematics(model, data)
    mocap_ends = {
        weld.leader: _mocap_ends_of(subject, data, weld) for weld in subject.actuation.welds
    }

    def ask(share: float) -> None:
        command(model, data, servos, targets if share >= 1 else first + share * (targets - first))
        for leader, (origin, goal) in mocap_ends.items():
            pose, mocap = part_way(origin, goal, min(share, 1.0)), model.body_mocapid[leader]
            data.mocap_pos[mocap], data.mocap_quat[mocap] = pose.translation, pose.quaternion_wxyz

    ask(0.0)
    for time_s in simulation.steps(duration_s):
        share = 2 * time_s / duration_s
        if share < 1 + 4 * model.opt.timestep / duration_s:
            ask(share)
        yield time_s


def _mocap_ends_of(subject: Subject, data: mujoco.MjData, weld: MocapWeld) -> tuple[Pose, Pose]:
    """Return the first and last pose of a weld's mocap body in a drive.

    It begins with the same offset from the welded body as in the start state.
    """
    goal = body_pose(subject.start, weld.leader)
    return body_pose(data, weld.body) @ body_pose(subject.start, weld.body).inverse() @ goal, goal
