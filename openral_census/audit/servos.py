"""Where position servos can put their joints, given their gears and control ranges."""

from dataclasses import dataclass

import mujoco
import numpy as np

from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Floats
from openral_census.sim.actuation import allowed, targets_for

_ON_A_JOINT = (int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT))
_SCALAR = (int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE))


@dataclass(frozen=True, eq=False)
class JointServo:
    """A position servo on one joint.

    The control `offset + slope * position` asks for a position.
    """

    joint: int
    offset: float
    slope: float
    controls: Floats
    """The least and greatest control that it takes."""

    def positions(self, controls: Floats) -> Floats:
        return (controls - self.offset) / self.slope


def control_limits(model: mujoco.MjModel) -> Floats:
    """Return a row of every actuator's least control, and a row of the greatest."""
    return np.array([allowed(model, np.full(model.nu, end)) for end in (-np.inf, np.inf)])


def joint_servos(subject: Subject) -> dict[int, JointServo]:
    """Return the servos that act directly on a hinge or a slide, by actuator."""
    model, servos = subject.model, subject.actuation.servos
    scalar = model.jnt_qposadr[np.isin(model.jnt_type, _SCALAR)]
    poses = np.tile(model.qpos0, (2, 1))
    poses[:, scalar] = [[0.0], [1.0]]
    at_zero, at_one = (targets_for(model, servos, qpos) for qpos in poses)
    ends = control_limits(model).T
    found = {}
    for each in np.flatnonzero(servos & np.isin(model.actuator_trntype, _ON_A_JOINT)).tolist():
        joint, slope = int(model.actuator_trnid[each, 0]), at_one[each] - at_zero[each]
        if model.jnt_type[joint] in _SCALAR and slope:
            found[each] = JointServo(joint, at_zero[each], slope, ends[each])
    return found


def usable_ranges(subject: Subject) -> Floats:
    """Return each joint's range.

    If only servos drive it, it is narrowed to what they can ask for.
    """
    model, actuation, servos = subject.model, subject.actuation, joint_servos(subject)
    bounded = (model.jnt_limited != 0) & np.isin(model.jnt_type, _SCALAR)
    ranges = np.where(bounded[:, None], model.jnt_range, (-np.inf, np.inf))
    for joint in {servo.joint for servo in servos.values()}:
        dof = model.jnt_dofadr[joint]
        drivers = np.flatnonzero(actuation.moves[:, dof]).tolist()
        if drivers and not actuation.welded_dofs[dof] and set(drivers) <= servos.keys():
            asked = np.array([servos[each].positions(servos[each].controls) for each in drivers])
            ranges[joint] = np.clip((asked.min(), asked.max()), *ranges[joint])
    return ranges
