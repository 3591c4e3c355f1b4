"""`friction`: the contact settings between gripper and object, read from MuJoCo's own contacts."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import mujoco
import numpy as np

from openral_census.audit.grouping import as_one
from openral_census.audit.priority import (
    NEEDS_CONDIM,
    SHARE_PRIORITY,
    is_paired,
    overrides,
    rule_of,
)
from openral_census.audit.result import judged
from openral_census.audit.settings import AuditSettings, FrictionLimits
from openral_census.audit.subject import Subject
from openral_census.base.errors import InputError, NotApplicableError
from openral_census.geometry.arrays import Ints
from openral_census.records.audit import CheckResult, Finding

_GRIPPER_WORDS = re.compile(r"finger|jaw|gripper|claw|thumb|(?<![a-z])pad", re.IGNORECASE)
_MIXED = ("friction", "condim", "priority", "contype", "conaffinity", "solref", "solimp")
# Concentric shapes can defeat a collider, so they are put a little apart.
_OFFSETS_M = ((3e-4, 2e-4, 1e-4), (-1e-3, 2e-3, 1.5e-3), (4e-3, -3e-3, 5e-3))


@dataclass(frozen=True)
class _ContactSettings:
    geoms: tuple[int, int]
    applied: dict[str, float]
    explicit: bool


def check(subject: Subject, settings: AuditSettings) -> CheckResult:
    limits, model = settings.limits.friction, subject.model
    gripper = _gripper_geoms(subject, limits)
    objects = np.setdiff1d(subject.objects, model.body_rootid[subject.geoms.bodies[gripper]])
    if not len(objects):
        raise NotApplicableError("the scene has no free object")
    data, findings, rows = mujoco.MjData(model), list[Finding](), []
    for body in objects.tolist():
        pairs = product(
            _distinct_geoms(subject, gripper), _distinct_geoms(subject, subject.solids_below(body))
        )
        meetings = [found for pair in pairs if (found := _meet(subject, data, body, pair))]
        if not meetings:
            name = subject.body_name(body)
            advice = "match their contype and conaffinity, and remove any <exclude>"
            message = f"the gripper passes through {name}"
            findings.append(Finding("no_contact", message, 0, 1, "contacts", (name,), advice))
        groups = defaultdict(list)
        for meeting in meetings:
            names = subject.geom_names(meeting.geoms)
            rows.append(
                {"gripper": names[0], "object": names[1], **meeting.applied}
                | {"rule": rule_of(model, meeting.geoms)}
            )
            for finding in _slippery(meeting, names, limits):
                groups[finding.kind].append(finding)
            for setting, finding in _overridden(subject, meeting):
                groups[f"overridden {setting}"].append(finding)
        findings += map(as_one, groups.values())
    return judged(findings, {}, pairs=rows)


def _gripper_geoms(subject: Subject, limits: FrictionLimits) -> Ints:
    """Return the gripper's solid geoms.

    They are those that the settings name, or else those with a name such as "finger", or else those
    of the robot's outermost links.
    """
    model, geoms = subject.model, subject.geoms
    if limits.gripper:
        chosen = geoms.solid & subject.bodies_matching(limits.gripper)[geoms.bodies]
        if not chosen.any():
            raise InputError(f"friction.gripper: no solid body matches {', '.join(limits.gripper)}")
        return np.flatnonzero(chosen)
    robot = subject.robot_bodies[geoms.bodies]
    solids = np.flatnonzero(geoms.solid & (robot if robot.any() else geoms.bodies != 0))
    labels = (
        f"{subject.geom_name(g)} {subject.body_name(geoms.bodies[g])}" for g in solids.tolist()
    )
    if len(named := solids[[bool(_GRIPPER_WORDS.search(label)) for label in labels]]):
        return named
    if not len(solids) or not robot.any():
        raise NotApplicableError("no gripper was found; name its bodies in friction.gripper")
    welds = model.body_weldid[geoms.bodies[solids]]
    return np.asarray(solids[~np.isin(welds, model.body_weldid[model.body_parentid[welds]])])


def _distinct_geoms(subject: Subject, geoms: Ints) -> list[int]:
    """Return one of these geoms for each body and set of contact settings, and each in a <pair>."""
    model, first = subject.model, dict[object, int]()
    for geom in geoms.tolist():
        paired = geom in model.pair_geom1 or geom in model.pair_geom2
        values = (getattr(model, f"geom_{name}")[geom].tobytes() for name in _MIXED)
        first.setdefault(geom if paired else (subject.geoms.bodies[geom], *values), geom)
    return list(first.values())


def _meet(
    subject: Subject, data: mujoco.MjData, body: int, pair: tuple[int, int]
) -> _ContactSettings | None:
    """Return the contact settings that apply between two geoms, or None if they make no contact.

    The object is moved onto the gripper and MuJoCo makes the contact, so its mixing rules need no
    copy here.
    """
    model, start = subject.model, subject.start
    address = model.jnt_qposadr[model.body_jntadr[body]]
    data.mocap_pos[:], data.mocap_quat[:] = start.mocap_pos, start.mocap_quat
    for offset in _OFFSETS_M:
        data.qpos[:] = start.qpos
        data.qpos[address : address + 3] += start.geom_xpos[pair[0]] - start.geom_xpos[pair[1]]
        data.qpos[address : address + 3] += offset
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_flex(model, data)
        mujoco.mj_collision(model, data)
        for index in np.flatnonzero(np.isin(data.contact.geom, pair).all(axis=1))[:1]:
            condim, friction = int(data.contact.dim[index]), data.contact.friction[index]
            values = zip(NEEDS_CONDIM.items(), (*friction[[0, 2, 3]], condim), strict=True)
            applied = {name: value if condim >= least else 0.0 for (name, least), value in values}
            return _ContactSettings(pair, applied, is_paired(model, pair))
    return None


def _slippery(
    meeting: _ContactSettings, names: tuple[str, ...], limits: FrictionLimits
) -> Iterator[Finding]:
    where, condim = f"between {names[0]} and {names[1]}", meeting.applied["condim"]
    advice = "raise it in their <pair>" if meeting.explicit else "raise it on the ruling geom"
    if condim < limits.condim:
        yield Finding("condim", f"condim is low {where}", condim, limits.condim, "", names, advice)
    if condim > 1 and (sliding := meeting.applied["sliding"]) < limits.sliding:
        message = f"friction is low {where}"
        yield Finding("slippery", message, sliding, limits.sliding, "", names, advice)


def _overridden(subject: Subject, meeting: _ContactSettings) -> Iterator[tuple[str, Finding]]:
    for lost in overrides(subject.model, meeting.geoms):
        names = subject.geom_names((lost.winner, lost.loser))
        message = f"the priority of {names[0]} overrides the {lost.label} of {names[1]}"
        figure = (meeting.applied.get(lost.setting, lost.ruling), lost.own, "")
        yield lost.setting, Finding("overridden", message, *figure, names, SHARE_PRIORITY)
