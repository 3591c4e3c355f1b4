"""`reach`: whether the robot, driven to its start pose, holds it."""

from collections.abc import Iterator

import mujoco
import numpy as np

from openral_census.audit.actuation import allowed, dofs_above, targets_for
from openral_census.audit.drive import at_qpos0, drive, is_slide, servo_joints
from openral_census.audit.holding import Holding
from openral_census.audit.result import judged
from openral_census.audit.settings import AuditSettings
from openral_census.audit.simulation import Simulation, holding_notes
from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.records.audit import CheckResult, Finding, amount

_AT_LIMIT = 0.999


def check(subject: Subject, settings: AuditSettings) -> CheckResult:
    limits, joints = settings.limits.reach, servo_joints(subject)
    holding, simulation = Holding(subject, joints, limits), at_qpos0(subject)
    for _ in drive(subject, simulation, subject.actuation.targets, limits.drive_s):
        pass
    driven = simulation.data.qpos[holding.addresses] - holding.wanted
    simulation.run(limits.hold_s)
    held = simulation.data.qpos[holding.addresses] - holding.wanted

    off = np.abs(held) > holding.tolerances
    nearest = holding.nearest_held() if off.any() else holding.wanted
    holds_if_placed = holding.agree(holding.held_if_placed, holding.wanted)
    findings, rows = [], []
    for index, joint in enumerate(joints.tolist()):
        name, unit = subject.joint_name(joint), "m" if is_slide(subject.model, joint) else "rad"
        causes = [*_saturations(subject, simulation, joint), *_clamps(subject, joint)]
        rows.append(
            {
                "joint": name,
                "unit": unit,
                "start": holding.wanted[index],
                "error_driven": driven[index],
                "error_held": held[index],
                "at_force_limit": any(cause.kind == "force_limit" for cause in causes),
                "clamped": any(cause.kind == "clamped_target" for cause in causes),
                "nearest_held": None if nearest is None else nearest[index],
            }
        )
        if off[index]:
            message = f"{name} does not hold its start position"
            message += f" ({amount(abs(driven[index]), unit)} off when the drive ended)"
            advice = _advice(holding, nearest, index, unit, holds_if_placed)
            error, limit = abs(held[index]), holding.tolerances[index]
            findings += [Finding("joint_error", message, error, limit, unit, (name,), advice)]
            findings += [*causes, *_mismatches(holding, index, unit)]
    findings += _jams(subject, simulation, joints[off])
    figures = {"holds_if_placed": holds_if_placed}
    return judged(dict.fromkeys(findings), figures, holding_notes(subject), joints=rows)


def _advice(holding: Holding, nearest: Floats | None, index: int, unit: str, placed: bool) -> str:
    if placed:
        return "the pose holds once the robot is in it: set qpos at reset instead of driving there"
    if nearest is None:
        return "no pose near it could be held; raise the servo's gain or compensate gravity"
    if holding.agree(nearest, holding.wanted):
        return "set the keyframe's ctrl to match its qpos"
    return f"mend the cause, or start it at {nearest[index]:.4f} {unit}, in the nearest held pose"


def _servos_of(subject: Subject, joint: int) -> Iterator[tuple[int, str]]:
    moving = subject.actuation.moves[:, subject.model.jnt_dofadr[joint]]
    for servo in np.flatnonzero(subject.actuation.servos & moving).tolist():
        yield servo, subject.model.actuator(servo).name or f"actuator #{servo}"


def _saturations(subject: Subject, simulation: Simulation, joint: int) -> Iterator[Finding]:
    model, data = simulation.model, simulation.data
    loads = [
        (name, data.actuator_force[servo], model.actuator_forcerange[servo], "forcerange")
        for servo, name in _servos_of(subject, joint)
        if model.actuator_forcelimited[servo]
    ]
    if model.jnt_actfrclimited[joint]:
        force, span = data.qfrc_actuator[model.jnt_dofadr[joint]], model.jnt_actfrcrange[joint]
        loads.append((subject.joint_name(joint), force, span, "actuatorfrcrange"))
    unit = "N" if is_slide(model, joint) else "N m"
    for name, force, span, attribute in loads:
        limit = abs(span[int(force > 0)])
        if abs(force) >= _AT_LIMIT * limit:
            advice = f"free the joint if it is jammed; otherwise widen its {attribute}"
            message = f"{name} is at its force limit"
            yield Finding("force_limit", message, abs(force), limit, unit, (name,), advice)


def _clamps(subject: Subject, joint: int) -> Iterator[Finding]:
    asked = subject.actuation.targets
    given = allowed(subject.model, asked)
    for servo, name in _servos_of(subject, joint):
        if not np.isclose(asked[servo], given[servo]):
            message = f"the target of {name} is clamped by its control range"
            advice = "widen its ctrlrange, or start within it"
            yield Finding(
                "clamped_target", message, asked[servo], given[servo], "", (name,), advice
            )


def _mismatches(holding: Holding, index: int, unit: str) -> Iterator[Finding]:
    """Where the keyframe contradicts the joint's range, or itself."""
    subject, joint, wanted = holding.subject, holding.joints[index], holding.wanted[index]
    model, name, actuation = subject.model, subject.joint_name(joint), subject.actuation
    within = np.clip(wanted, *model.jnt_range[joint])
    if model.jnt_limited[joint] and within != wanted:
        message = f"{name} starts beyond its range"
        yield Finding("joint_limit", message, wanted, within, unit, (name,), "start within it")
    needed = targets_for(model, actuation.servos, subject.start.qpos)
    for servo, actuator in _servos_of(subject, joint):
        given = actuation.targets[servo]
        if not np.isclose(given, needed[servo], atol=holding.tolerances[index]):
            message = f"the keyframe's control for {actuator} asks for another position"
            advice = f"set its ctrl to {needed[servo]:.4f}"
            yield Finding("other_target", message, given, needed[servo], "", (actuator,), advice)


def _jams(subject: Subject, simulation: Simulation, joints: Ints) -> Iterator[Finding]:
    """The contacts across a joint that is off: one geom moves with it and the other does not."""
    model = subject.model
    overlaps = Simulation(model, subject.start).penetrations()
    for pair, depth_m in simulation.penetrations().items():
        bodies = subject.geoms.bodies[list(pair)]
        first, second = (_dofs_moving(model, body) for body in bodies)
        if (first ^ second).isdisjoint(model.jnt_dofadr[joints].tolist()):
            continue
        names = subject.geom_names(pair)
        message = f"{names[0]} presses on {names[1]}"
        if pair in overlaps:
            message += f" (they overlap by {amount(overlaps[pair], 'm')} in the start pose)"
        if _are_robot(subject, bodies).all():
            advice = "start elsewhere; if the real links clear, refine their shapes or exclude them"
            yield Finding("self_contact", message, depth_m, 0.0, "m", names, advice)
        else:
            advice = "move the obstacle, or start elsewhere"
            yield Finding("blocked", message, depth_m, 0.0, "m", names, advice)


def _dofs_moving(model: mujoco.MjModel, body: int) -> set[int]:
    weld = model.body_weldid[body]
    return set(dofs_above(model, int(model.body_dofadr[weld] + model.body_dofnum[weld]) - 1))


def _are_robot(subject: Subject, bodies: Ints) -> Mask:
    """A fixed base is in no kinematic tree, but is the robot's all the same."""
    carries = subject.robot_bodies.copy()
    for body in range(subject.model.nbody - 1, 0, -1):
        carries[subject.model.body_parentid[body]] |= carries[body]
    return np.asarray(carries[bodies] & (bodies != 0))
