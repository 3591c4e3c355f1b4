"""`start`: whether the state, before anything acts on it, is one that could be at rest."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np

from openral_census.audit.drive import unit_of
from openral_census.audit.grouping import as_one, with_related
from openral_census.audit.overlaps import base_overlaps, deepest_by_body, hidden_overlaps
from openral_census.audit.result import blow_up, judged
from openral_census.audit.settings import AuditSettings, StartLimits
from openral_census.audit.subject import FREE_JOINT, Subject
from openral_census.audit.unrest import PIN_IT, displacements, robot_falls
from openral_census.base.errors import NotApplicableError
from openral_census.records.audit import CheckResult, Finding
from openral_census.sim.stepping import DivergedError, Simulation, held_at_start, holding_notes

_BALL = int(mujoco.mjtJoint.mjJNT_BALL)
_FIRST_STEPS_S = 0.2
_PART_THEM = "move them apart in the start state"


def check(subject: Subject, settings: AuditSettings) -> CheckResult:
    if not subject.model.nv:
        raise NotApplicableError("nothing in the scene can move")
    limits = settings.limits.start
    overlaps = list(_overlaps(subject, limits))
    findings = [*subject.corrected, *_over_limit(overlaps)]
    findings += _by_tree(subject, _velocities(subject, limits))
    findings += _by_tree(subject, _with_returns(subject, limits))
    figures: dict[str, Any] = {"penetration_m": _greatest(overlaps, "inside"), "fall_m": None}
    try:
        moves = [*displacements(subject, limits), *robot_falls(subject, limits)]
    except DivergedError as error:
        return judged([*findings, blow_up(error)], figures)
    figures["fall_m"] = _greatest(moves, "falls")
    # A body that begins inside another is pushed out, and that is not reported as a second fault.
    pushed = {name for each in _over_limit(overlaps) for name in each.at_fault}
    for move in _over_limit(moves):
        thrown = (n for n, f in enumerate(findings) if _sets_moving(f, move))
        if (cause := next(thrown, None)) is not None:
            findings[cause] = with_related(findings[cause], [move])
        elif move.kind == "falls" or move.at_fault[0] not in pushed:
            findings.append(move)
    return judged(findings, figures, holding_notes(subject.world), joints=_robot_joints(subject))


def _sets_moving(cause: Finding, move: Finding) -> bool:
    return cause.kind == "velocity" and move.kind != "falls" and move.at_fault[0] in cause.at_fault


def _over_limit(measured: Iterable[Finding]) -> list[Finding]:
    return [each for each in measured if (each.value or 0.0) > (each.threshold or 0.0)]


def _by_tree(subject: Subject, by_joint: Iterable[tuple[int, Finding]]) -> list[Finding]:
    """Return the findings over their limits, merged into one for each kinematic tree and unit."""
    groups: dict[tuple[int, str], list[Finding]] = defaultdict(list)
    for joint, finding in by_joint:
        root = subject.model.body_rootid[subject.model.jnt_bodyid[joint]]
        groups[root, finding.unit] += _over_limit([finding])
    return [as_one(group, "joints") for group in groups.values() if group]


def _greatest(measured: list[Finding], kind: str) -> float:
    return max((each.value or 0.0 for each in measured if each.kind == kind), default=0.0)


def _overlaps(subject: Subject, limits: StartLimits) -> Iterator[Finding]:
    collided = Simulation(subject.model, subject.start).penetrations()
    depths = base_overlaps(subject) | hidden_overlaps(subject, collided) | collided
    for pair, depth_m in deepest_by_body(subject, depths).items():
        # Name the geom that can move first. The world body is named by its geom.
        geoms = sorted(
            pair, key=lambda geom: -subject.model.body_treeid[subject.geoms.bodies[geom]]
        )
        first, second = (
            subject.body_name(body) if (body := subject.geoms.bodies[g]) else subject.geom_name(g)
            for g in geoms
        )
        message = f"{first} begins inside {second}"
        if pair not in collided:
            message += ", where MuJoCo makes no contact"
        names = tuple(dict.fromkeys((first, second, *subject.geom_names(geoms))))
        yield Finding("inside", message, depth_m, limits.penetration_m, "m", names, _PART_THEM)


def _velocities(subject: Subject, limits: StartLimits) -> Iterator[tuple[int, Finding]]:
    model = subject.model
    for joint in np.unique(model.dof_jntid[subject.start.qvel != 0]).tolist():
        velocity = subject.start.qvel[model.dof_jntid == joint]
        name, parts = subject.joint_name(joint), {unit_of(model, joint): velocity}
        if model.jnt_type[joint] == FREE_JOINT:
            name = subject.body_name(model.jnt_bodyid[joint])
            parts = {"m": velocity[:3], "rad": velocity[3:]}
        for unit, part in parts.items():
            limit = limits.speed_m_s if unit == "m" else limits.spin_rad_s
            figure = (float(np.linalg.norm(part)), limit, f"{unit}/s")
            yield joint, Finding("velocity", f"{name} begins in motion", *figure, (name,), PIN_IT)


def _with_returns(subject: Subject, limits: StartLimits) -> Iterable[tuple[int, Finding]]:
    """Return the joints that begin out of range, noting those that the first steps correct."""
    beyond = {j: f for j, f in _beyond_ranges(subject, subject.start, limits) if _over_limit([f])}
    if not beyond:
        return ()
    simulation = held_at_start(subject.world)
    try:
        simulation.run(_FIRST_STEPS_S)
    except DivergedError:
        return beyond.items()
    for joint, later in _beyond_ranges(subject, simulation.data, limits):
        if joint in beyond and not _over_limit([later]):
            message = f"{later.message}, which the simulation corrects within {_FIRST_STEPS_S} s"
            beyond[joint] = replace(beyond[joint], message=message)
    return beyond.items()


def _beyond_ranges(
    subject: Subject, data: mujoco.MjData, limits: StartLimits
) -> Iterator[tuple[int, Finding]]:
    model = subject.model
    for joint in np.flatnonzero(model.jnt_limited).tolist():
        name, unit = subject.joint_name(joint), unit_of(model, joint)
        qpos = data.qpos[model.jnt_qposadr[joint] :]
        position = qpos[0]
        if model.jnt_type[joint] == _BALL:
            position = 2 * np.arctan2(np.linalg.norm(qpos[1:4]), abs(qpos[0]))
        beyond = abs(position - np.clip(position, *model.jnt_range[joint]))
        figure = (beyond, limits.range_m if unit == "m" else limits.range_rad, unit)
        message = f"{name} begins beyond its range"
        yield joint, Finding("joint_limit", message, *figure, (name,), "start within it")


def _robot_joints(subject: Subject) -> Iterator[dict[str, Any]]:
    model = subject.model
    of_robot = subject.robot_bodies[model.jnt_bodyid]
    for joint in np.flatnonzero(of_robot & ~np.isin(model.jnt_type, (FREE_JOINT, _BALL))).tolist():
        yield {
            "joint": subject.joint_name(joint),
            "unit": unit_of(model, joint),
            "start": subject.start.qpos[model.jnt_qposadr[joint]],
        }
