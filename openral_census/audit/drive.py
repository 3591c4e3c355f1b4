"""Driving the robot from `qpos0` to a pose, as a reset that steps its servos does."""

from collections.abc import Iterator

import mujoco
import numpy as np

from openral_census.audit.actuation import command, dofs_above, targets_for
from openral_census.audit.result import NotApplicableError
from openral_census.audit.simulation import Simulation, held_at_start
from openral_census.audit.subject import FREE_JOINT, Subject
from openral_census.geometry.arrays import Floats, Ints, Mask

_SLIDE, _HINGE = int(mujoco.mjtJoint.mjJNT_SLIDE), int(mujoco.mjtJoint.mjJNT_HINGE)


def servo_joints(subject: Subject) -> Ints:
    """The hinges and slides that a servo moves, unless they are only a torque arm's fingers."""
    model, actuation = subject.model, subject.actuation
    dofs = np.flatnonzero(
        actuation.servo_dofs & np.isin(model.jnt_type[model.dof_jntid], (_SLIDE, _HINGE))
    )
    if not actuation.driven_dofs.any():
        raise NotApplicableError("the scene has no actuators")
    if all(actuation.torque_dofs[dofs_above(model, int(dof))].sum() >= len(dofs) for dof in dofs):
        motors = "only torque motors" if actuation.torque_dofs.any() else "no position servos"
        raise NotApplicableError(f"the arm has {motors}, so its controller is not in the MJCF")
    return np.asarray(model.dof_jntid[dofs], np.int64)


def is_slide(model: mujoco.MjModel, joints: Ints | int) -> Mask:
    return np.asarray(model.jnt_type[joints] == _SLIDE)


def at_qpos0(subject: Subject) -> Simulation:
    """The objects, a floating base and the pinned joints are where the start state has them."""
    simulation, model = held_at_start(subject), subject.model
    joint_of = np.searchsorted(model.jnt_qposadr, np.arange(model.nq), side="right") - 1
    pinned = subject.actuation.pinned_dofs[model.jnt_dofadr]
    rewound = subject.robot_bodies[model.jnt_bodyid] & (model.jnt_type != FREE_JOINT) & ~pinned
    simulation.data.qpos[rewound[joint_of]] = model.qpos0[rewound[joint_of]]
    simulation.data.qvel[rewound[model.dof_jntid]] = 0.0
    return simulation


def drive(
    subject: Subject, simulation: Simulation, targets: Floats, duration_s: float
) -> Iterator[float]:
    """Ramp the servos' targets for half the time and let them catch up. Yields after each step."""
    model, data, servos = simulation.model, simulation.data, subject.actuation.servos
    first = np.where(servos, targets_for(model, servos, data.qpos), targets)
    command(model, data, servos, first)
    for time_s in simulation.steps(duration_s):
        share = 2 * time_s / duration_s
        if share < 1 + 4 * model.opt.timestep / duration_s:
            command(
                model, data, servos, targets if share >= 1 else first + share * (targets - first)
            )
        yield time_s
