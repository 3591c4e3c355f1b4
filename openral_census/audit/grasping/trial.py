"""Closing on a target, moving it along its path and holding it, while everything is measured."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from openral_census.audit.grasping.pinch import Pinch
from openral_census.audit.motion import Neighbours
from openral_census.audit.priority import SHARE_PRIORITY, overrides
from openral_census.audit.settings import GraspLimits, Limits
from openral_census.audit.subject import Subject
from openral_census.audit.turns import eased, turn_between
from openral_census.geometry.pose import Pose
from openral_census.records.audit import Finding
from openral_census.scenes.binding import body_pose

_LIFT_S = 1.0
_NEIGHBOURHOOD_M = 0.3
# The least share of the planned travel that counts as success.
MIN_PROGRESS = 0.5
_CHECK_FRICTION = "check its friction and mass; use elliptic cones, impratio or noslip"
_MEASURES = {
    "penetration_m": (
        "the {jaws} sink into {name}",
        "stiffen its solref and solimp, or check its mass",
    ),
    "nudge_m": (
        "{name} is pushed aside as the {jaws} close",
        "check its collision shape, and theirs",
    ),
    "slip_m": ("{name} slips", _CHECK_FRICTION),
    "pivot_rad": ("{name} pivots about the pinch", "give it condim 4 and more torsional friction"),
    "tilt_rad": ("{name} tilts between the {jaws}", "check its collision shape where they meet it"),
}
FREE_IT = "look for a weld, tendon or joint friction that holds it, and for what lies against it"
UNTANGLE = "look for parts that hook or overlap, and for contacts too stiff for the timestep"


@dataclass(frozen=True)
class GraspTrial:
    findings: list[Finding]
    figures: dict[str, Any]


def try_pinch(subject: Subject, pinch: Pinch, limits: Limits) -> GraspTrial:
    simulation, plan, data = pinch.simulation, pinch.plan, pinch.simulation.data
    target, path = plan.target, plan.path
    others = subject.objects[subject.objects != target.body]
    away_m = np.linalg.norm(data.xipos[others] - data.geom_xpos[target.geoms[0]], axis=1)
    neighbours = Neighbours(simulation, others[away_m < _NEIGHBOURHOOD_M])
    own, jaws = set(np.flatnonzero(target.moving).tolist()), pinch.sides[0] | pinch.sides[1]
    resting, resting_m = data.qpos[path.address], data.xipos[target.body, 2]
    before, depths = body_pose(data, target.body), dict[tuple[int, int], float]()

    def watch(steps: Iterator[float]) -> None:
        for _ in steps:
            neighbours.update()
            for pair, depth_m in simulation.penetrations().items():
                if not jaws.isdisjoint(pair) and not own.isdisjoint(pair):
                    depths[pair] = max(depths.get(pair, 0.0), depth_m)

    watch(pinch.closing())
    closed, grip_n = body_pose(data, target.body), _grip_force_n(pinch, own)
    pinched, weaknesses = closed.inverse() @ pinch.world_from_pinch, pinch.weaknesses()
    nudge = (closed @ pinched).translation - (before @ pinched).translation
    watch(_carrying(pinch, limits.grasp))

    held = _grip_force_n(pinch, own) > 0
    gone = path.sign * (data.qpos[path.address] - resting)
    if target.is_loose:
        gone = data.xipos[target.body, 2] - resting_m
    moved = shifts(
        pinched.inverse() @ body_pose(data, target.body).inverse() @ pinch.world_from_pinch
    )
    measures: dict[str, float | None] = {
        "penetration_m": max(depths.values(), default=0.0),
        "nudge_m": float(np.linalg.norm(nudge)),
        "nudge_rad": float(np.linalg.norm(turn_between(before, closed))),
        **(moved if held else dict.fromkeys(moved)),
    }
    cause = _overriding(subject, depths)
    findings = list(_over_limits(pinch, measures, limits.grasp, cause))
    name, verb = target.name, "lifted" if target.is_loose else "opened"
    least = MIN_PROGRESS * plan.travel
    # A door may come along on one finger, and that opens it as well.
    if not held and (target.is_loose or gone < least):
        message = f"{name} is not {verb if gone < least else 'held by both jaws'}"
        figure, advice = (gone, plan.travel, path.unit), cause or _CHECK_FRICTION
        findings.append(Finding("dropped", message, *figure, (name,), advice))
    elif gone < least:
        message, figure = f"{name} is held, but will not be {verb}", (gone, least, path.unit)
        findings.append(Finding("stuck", message, *figure, (name,), FREE_IT))
    if any(finding.kind in ("dropped", "slip", "stuck") for finding in findings):
        findings += weaknesses
    findings += neighbours.travel.ejections(subject, limits.settle, UNTANGLE)
    findings += neighbours.flung(subject, limits.grasp.excess_speed_m_s, UNTANGLE)
    figures = {
        "gripper": pinch.gripper,
        "object": name,
        "reach_error_m": plan.reach_error_m,
        "width_m": plan.width_m,
        "force_n": grip_n,
        "held": held,
        f"{verb}_{path.unit}": gone,
    }
    excess = {"excess_speed_m_s": neighbours.excess_m_s.max(initial=0)}
    return GraspTrial(findings, figures | measures | excess)


def shifts(before_from_after: Pose) -> dict[str, float | None]:
    """Return how far the pinch has slipped on the object, pivoted on its axis, and tilted."""
    w, x, y, z = before_from_after.quaternion_wxyz
    return {
        "slip_m": float(np.linalg.norm(before_from_after.translation)),
        "pivot_rad": 2 * math.atan2(abs(x), abs(w)),
        "tilt_rad": 2 * math.atan2(math.hypot(y, z), math.hypot(w, x)),
    }


def _carrying(pinch: Pinch, limits: GraspLimits) -> Iterator[float]:
    for time_s in pinch.simulation.steps(_LIFT_S + limits.hold_s):
        pinch.go_to(eased(time_s / _LIFT_S))
        yield time_s


def _grip_force_n(pinch: Pinch, own: set[int]) -> float:
    """Return the summed normal force [N] of the jaw that presses less."""
    model, data = pinch.simulation.model, pinch.simulation.data
    wrench, forces = np.empty(6), np.zeros(2)
    for index, pair in enumerate(data.contact.geom.tolist()):
        if not own.isdisjoint(pair):
            mujoco.mj_contactForce(model, data, index, wrench)
            forces += [wrench[0] * (not side.isdisjoint(pair)) for side in pinch.sides]
    return float(forces.min())


def _overriding(subject: Subject, touched: dict[tuple[int, int], float]) -> str | None:
    """Return advice if a geom's priority overrides a setting of the jaws or the target, or None."""
    for pair in touched:
        if max(pair) < subject.model.ngeom and (lost := overrides(subject.model, pair)):
            winner, loser = subject.geom_names((lost[0].winner, lost[0].loser))
            settings = ", ".join(each.label for each in lost)
            return f"the priority of {winner} overrides the {settings} of {loser}: {SHARE_PRIORITY}"
    return None


def _over_limits(
    pinch: Pinch, measures: dict[str, float | None], limits: GraspLimits, cause: str | None
) -> Iterator[Finding]:
    name, jaws = pinch.plan.target.name, "pads" if pinch.plan.reach_error_m is None else "jaws"
    for key, (words, advice) in _MEASURES.items():
        (kind, unit), value, limit = key.split("_"), measures[key], getattr(limits, key)
        if value is not None and value > limit:
            message = words.format(name=name, jaws=jaws)
            yield Finding(kind, message, value, limit, unit, (name,), cause or advice)
