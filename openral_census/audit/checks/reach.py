"""`reach`: whether the robot, driven to its start pose, holds it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from openral_census.audit.drive import at_qpos0, drive, servo_joints, unit_of
from openral_census.audit.grouping import by_cause
from openral_census.audit.holding import PoseHolder
from openral_census.audit.overlaps import deepest_by_body
from openral_census.audit.result import judged
from openral_census.audit.saturation import saturations
from openral_census.audit.settings import AuditSettings, ReachLimits
from openral_census.audit.subject import Subject
from openral_census.audit.turns import turn_between
from openral_census.geometry.arrays import Floats
from openral_census.records.audit import CheckResult, Finding, amount
from openral_census.scenes.binding import body_pose
from openral_census.sim.actuation import allowed, dofs_moving, targets_for
from openral_census.sim.stepping import Simulation, held_at_start, holding_notes

_FREE_IT = "free the joint if it is jammed; otherwise widen its {}"
_PLACE_IT = "the pose holds once the robot is in it: set qpos at reset instead of driving there"
_WAIT = "drive for longer before the policy takes over, or set qpos at reset"
_CAUSES_FIRST = (
    "joint_limit",
    "other_target",
    "clamped_target",
    "self_contact",
    "blocked",
    "force_limit",
    "joint_error",
    "weld_error",
    "still_moving",
)
# A finding, with the joints that it concerns.
_OnJoints = tuple[list[int], Finding]


def check(subject: Subject, settings: AuditSettings) -> CheckResult:
    limits, joints = settings.limits.reach, servo_joints(subject)
    holding, simulation = PoseHolder(subject, joints, limits), at_qpos0(subject)
    for _ in drive(subject, simulation, subject.actuation.targets, limits.drive_s):
        pass
    driven = simulation.data.qpos[holding.addresses] - holding.wanted
    welds_driven = _weld_errors(subject, simulation)
    simulation.run(limits.hold_s)
    held = simulation.data.qpos[holding.addresses] - holding.wanted

    off = np.abs(held) > holding.tolerances
    nearest = holding.nearest_held() if off.any() else holding.wanted
    holds_if_placed = holding.agree(holding.held_if_placed, holding.wanted)
    findings, rows = list[_OnJoints](), []
    for index, joint in enumerate(joints.tolist()):
        name, unit = subject.joint_name(joint), unit_of(subject.model, joint)
        causes = [*saturations(subject, simulation, joint, _FREE_IT), *_clamps(subject, joint)]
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
            symptom = Finding("joint_error", message, error, limit, unit, (name,), advice)
            found = (symptom, *causes, *_mismatches(holding, index, unit))
            findings += [([joint], each) for each in found]
        if (later := abs(held[index] - driven[index])) > holding.tolerances[index]:
            message = f"{name} is still moving when the drive ends, and goes on"
            figure = (later, holding.tolerances[index], unit)
            findings.append(([joint], Finding("still_moving", message, *figure, (name,), _WAIT)))
    welds = [
        {"body": subject.body_name(body), "unit": unit, "error_driven": welds_driven[body, unit]}
        | {"error_held": error}
        for (body, unit), error in _weld_errors(subject, simulation).items()
    ]
    astray = [
        (subject.model.dof_jntid[dofs_moving(subject.model, body)].tolist(), finding)
        for (body, _), row in zip(welds_driven, welds, strict=True)
        for finding in _astray(subject, body, row, limits)
    ]
    suspects = {*joints[off].tolist(), *(joint for moving, _ in astray for joint in moving)}
    findings += [*astray, *_jams(subject, simulation, suspects)]
    figures = {"holds_if_placed": None if welds else holds_if_placed}
    notes = [*holding_notes(subject.world), *_unchecked(subject)]
    tables = {"joints": rows} | ({"welds": welds} if welds else {})
    return judged(
        [*subject.corrected, *by_cause(findings, _CAUSES_FIRST)], figures, notes, **tables
    )


def _weld_errors(subject: Subject, simulation: Simulation) -> dict[tuple[int, str], float]:
    """Return each welded body's error of position [m] and attitude [rad], by body and unit.

    The body is compared and not the joints, since a weld leaves a long arm's elbow free.
    """
    errors = {}
    for weld in subject.actuation.welds:
        wanted, now = body_pose(subject.start, weld.body), body_pose(simulation.data, weld.body)
        errors[weld.body, "m"] = float(np.linalg.norm(now.translation - wanted.translation))
        errors[weld.body, "rad"] = float(np.linalg.norm(turn_between(wanted, now)))
    return errors


def _astray(
    subject: Subject, body: int, row: dict[str, Any], limits: ReachLimits
) -> Iterator[Finding]:
    name, unit = row["body"], row["unit"]
    what, limit = ("position", limits.error_m) if unit == "m" else ("attitude", limits.error_rad)
    if row["error_held"] > limit:
        message = f"the mocap weld does not hold {name} in its start {what}"
        advice = "put the mocap body where the weld is at rest, or start from what --write saves"
        (placed := held_at_start(subject.world)).run(limits.hold_s)
        if _weld_errors(subject, placed)[body, unit] <= limit:
            advice = _PLACE_IT
        yield Finding("weld_error", message, row["error_held"], limit, unit, (name,), advice)
    if (later := abs(row["error_held"] - row["error_driven"])) > limit:
        message = f"{name} is still moving when the drive ends, and goes on"
        yield Finding("still_moving", message, later, limit, unit, (name,), _WAIT)


def _unchecked(subject: Subject) -> list[str]:
    model, actuation = subject.model, subject.actuation
    checked = actuation.servo_dofs | actuation.welded_dofs
    dofs = subject.robot_bodies[model.dof_bodyid] & ~checked & ~actuation.pinned_dofs
    names = ", ".join(map(subject.joint_name, np.unique(model.dof_jntid[dofs])))
    note = f"these joints have no servo or mocap weld, so they are not checked: {names}"
    return [note] if names else []


def _advice(
    holding: PoseHolder, nearest: Floats | None, index: int, unit: str, placed: bool
) -> str:
    if placed:
        return _PLACE_IT
    if nearest is None:
        return "no pose near it could be held; raise the servo's gain or compensate gravity"
    if holding.agree(nearest, holding.wanted):
        return "set the keyframe's ctrl to match its qpos"
    return f"mend the cause, or start it at {nearest[index]:.4f} {unit}, in the nearest held pose"


def _servos_of(subject: Subject, joint: int) -> Iterator[tuple[int, str]]:
    moving = subject.actuation.moves[:, subject.model.jnt_dofadr[joint]]
    for servo in np.flatnonzero(subject.actuation.servos & moving).tolist():
        yield servo, subject.actuator_name(servo)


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


def _mismatches(holding: PoseHolder, index: int, unit: str) -> Iterator[Finding]:
    """Yield a finding if the joint starts out of range, or its control asks for another place."""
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


def _jams(subject: Subject, simulation: Simulation, joints: set[int]) -> Iterator[_OnJoints]:
    """Yield the contacts across these joints: one geom moves with a joint and one does not."""
    model = subject.model
    overlaps = Simulation(model, subject.start).penetrations()
    for pair, depth_m in deepest_by_body(subject, simulation.penetrations()).items():
        bodies = subject.geoms.bodies[list(pair)]
        first, second = (set(dofs_moving(model, body)) for body in bodies)
        if not (across := [joint for joint in joints if model.jnt_dofadr[joint] in first ^ second]):
            continue
        names = subject.geom_names(pair)
        message = f"{names[0]} presses on {names[1]}"
        if pair in overlaps:
            message += f" (they overlap by {amount(overlaps[pair], 'm')} in the start pose)"
        if subject.robot_with_base[bodies].all():
            advice = "start elsewhere; if the real links clear, refine their shapes or exclude them"
            yield across, Finding("self_contact", message, depth_m, 0.0, "m", names, advice)
        else:
            advice = "move the obstacle, or start elsewhere"
            yield across, Finding("blocked", message, depth_m, 0.0, "m", names, advice)
