"""How a hand opens and closes, learnt by running its own actuators with nothing in the way."""

from collections.abc import Iterator
from dataclasses import dataclass

import mujoco
import numpy as np

from openral_census.audit.grasping.jaw_shapes import JawShapes
from openral_census.audit.hands import Gripper
from openral_census.audit.servos import control_limits
from openral_census.audit.subject import Subject
from openral_census.base.errors import NotApplicableError
from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.geometry.pose import Pose
from openral_census.sim.actuation import command, targets_for
from openral_census.sim.stepping import (
    DivergedError,
    Simulation,
    held_at_start,
    make_rigid,
    release,
)

_RAMP_S, _MAX_WAIT_S = 0.4, 3.0
_SAMPLES = 32
_STILL = 1e-3
_NUDGE = 1e-4
# A hinged jaw that has swung this far back no longer faces the other.
_MAX_RETREAT_M = 0.03
_NOTHING_IN_THE_WAY = int(mujoco.mjtDisableBit.mjDSBL_CONTACT) | int(
    mujoco.mjtDisableBit.mjDSBL_FRICTIONLOSS
)


@dataclass(frozen=True, eq=False)
class Stroke:
    """The states of a hand's fingers, sampled from closed to open."""

    actuators: Mask
    closed_controls: Floats
    addresses: Ints
    """The fingers' indices in `qpos`."""
    gaps_m: Floats
    positions: Floats
    centres: Floats
    """The points midway between the fingertips, in the hand's frame."""
    rotation: Floats

    def positions_at(self, gap_m: float) -> Floats:
        return np.array([np.interp(gap_m, self.gaps_m, column) for column in self.positions.T])

    def hand_from_pinch(self, gap_m: float) -> Pose:
        centre = [np.interp(gap_m, self.gaps_m, column) for column in self.centres.T]
        return Pose(self.rotation, np.array(centre))


def learn_stroke(subject: Subject, hand: Gripper) -> Stroke:
    """Open and close the hand in free space, and return its stroke.

    Force limits and dry friction are lifted, so a weak hand has a stroke too.

    Raises:
        NotApplicableError: It is not two jaws that the MJCF can open and close.
    """
    model, moves = subject.model, subject.actuation.moves
    if len(hand.fingers) > 2:
        raise NotApplicableError(f"has {len(hand.fingers)} fingers")
    moves_more = np.delete(moves, hand.dofs, axis=1).any(axis=1)
    actuators = np.asarray(moves[:, hand.dofs].any(axis=1) & ~moves_more)
    if not actuators.any():
        raise NotApplicableError("has no actuator for its fingers")
    addresses = model.jnt_qposadr[model.dof_jntid[hand.dofs]]
    if len(set(addresses.tolist())) < len(addresses):
        raise NotApplicableError("has ball joints in its fingers")
    shapes = JawShapes(subject, hand, addresses)
    closes = _positive_control_closes(subject, hand, shapes, actuators)
    least, greatest = _control_ranges(subject, hand, actuators)
    closed, opened = np.where(closes, greatest, least), np.where(closes, least, greatest)

    def closing_path(*, limited: bool) -> Floats:
        simulation = _unhindered(subject, hand, limited)
        for _ in work_fingers(subject, simulation, hand, actuators, opened):
            pass
        steps = work_fingers(subject, simulation, hand, actuators, closed)
        return np.array([simulation.data.qpos[addresses] for _ in steps])

    try:
        path = closing_path(limited=False)[::-1]
    except DivergedError:
        # Only its force limit keeps this servo stable, so the blow-up is ours and not the scene's.
        path = closing_path(limited=True)[::-1]
    gone = np.append(0.0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum())
    evenly = np.linspace(0.0, gone[-1], _SAMPLES)
    samples: list[tuple[float, Floats, Floats]] = []
    for positions in np.column_stack([np.interp(evenly, gone, column) for column in path.T]):
        gap_m, centre = shapes.opening(positions)
        # Skip samples that do not widen the gap: the fingers have passed through each other, or
        # rebound.
        if samples and gap_m <= samples[-1][0]:
            continue
        if samples and (centre - samples[0][2]) @ shapes.rotation[:, 2] > _MAX_RETREAT_M:
            break
        samples.append((gap_m, positions, centre))
    gaps_m, kept, centres = (np.array(column) for column in zip(*samples, strict=True))
    return Stroke(actuators, closed, addresses, gaps_m, kept, centres, shapes.rotation)


def work_fingers(
    subject: Subject, simulation: Simulation, hand: Gripper, actuators: Mask, controls: Floats
) -> Iterator[float]:
    """Ramp the fingers to these controls, and go on until they are still.

    Yield each step's time.
    """
    model, data, actuation = simulation.model, simulation.data, subject.actuation
    release(subject.world, simulation, hand.dofs)
    first = np.where(actuators, targets_for(model, actuation.servos, data.qpos), actuation.targets)
    change = np.where(actuators, controls - first, 0.0)
    command(model, data, actuation.servos, first)
    for time_s in simulation.steps(_RAMP_S):
        command(model, data, actuation.servos, first + min(time_s / _RAMP_S, 1.0) * change)
        yield time_s
    for time_s in simulation.steps(_MAX_WAIT_S):
        yield _RAMP_S + time_s
        if np.abs(data.qvel[hand.dofs]).max() < _STILL:
            return


def _unhindered(subject: Subject, hand: Gripper, limited: bool) -> Simulation:
    simulation = held_at_start(subject.world)
    model = simulation.model
    model.opt.gravity[:] = 0.0
    model.opt.disableflags |= _NOTHING_IN_THE_WAY
    if not limited:
        model.actuator_forcelimited[:] = model.jnt_actfrclimited[:] = False
    make_rigid(simulation, np.delete(np.arange(model.nv), hand.dofs))
    return simulation


def _positive_control_closes(
    subject: Subject, hand: Gripper, shapes: JawShapes, actuators: Mask
) -> Mask:
    model, start = subject.model, subject.start
    closes = np.zeros(model.nu, np.bool_)
    for actuator in np.flatnonzero(actuators):
        entries = start.moment_rowadr[actuator] + np.arange(start.moment_rownnz[actuator])
        push = np.zeros(model.nv)
        push[start.moment_colind[entries]] = start.actuator_moment[entries]
        push *= np.sign(model.actuator_gainprm[actuator, 0]) * _NUDGE / np.abs(push).max()
        closes[actuator] = shapes.widening(push[hand.dofs]) < 0
    return closes


def _control_ranges(subject: Subject, hand: Gripper, actuators: Mask) -> tuple[Floats, Floats]:
    """Return the least and greatest control of these actuators.

    A servo with no control range takes its joints' range.
    """
    model, servos = subject.model, subject.actuation.servos
    ranges = control_limits(model)
    joints = model.dof_jntid[hand.dofs]
    if model.jnt_limited[joints].all():
        poses = [model.qpos0.copy() for _ in ranges]
        for qpos, ends in zip(poses, model.jnt_range[joints].T, strict=True):
            qpos[model.jnt_qposadr[joints]] = ends
        of_joints = np.sort([targets_for(model, servos, qpos) for qpos in poses], axis=0)
        ranges = np.where(servos & np.isinf(ranges), of_joints, ranges)
    if np.isinf(ranges[:, actuators]).any():
        raise NotApplicableError("has no ctrlrange to say how hard it closes")
    least, greatest = np.where(actuators, ranges, 0.0)
    return least, greatest
