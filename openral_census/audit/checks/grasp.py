"""`grasp`: whether an object can be pinched, lifted and held, and its neighbours bear it."""

import math
from collections.abc import Iterator

import mujoco
import numpy as np

from openral_census.audit.gripper import CLOSING_M_S, Gripper, add_gripper
from openral_census.audit.motion import Travel, speeds_and_spins
from openral_census.audit.pinch import Pinch, plan_pinch
from openral_census.audit.result import NotApplicableError, judged
from openral_census.audit.settings import AuditSettings, GraspLimits, Limits
from openral_census.audit.simulation import DivergedError
from openral_census.audit.subject import Subject
from openral_census.geometry.pose import Pose
from openral_census.records.audit import CheckResult, Finding, amount
from openral_census.scenes.loading import look_up

_USUAL_TARGETS = ("target", "obj_main")
_REST_S, _SQUEEZE_S, _LIFT_S = 1.0, 0.2, 1.0
_NEIGHBOURHOOD_M = 0.3
# Of the lift that was asked for.
_LEAST_RISE = 0.5
_MEASURES = {
    "penetration_m": ("the pads sink into {}", "stiffen its solref and solimp, or check its mass"),
    "slip_m": ("{} slips", "check its friction and mass; use elliptic cones, impratio or noslip"),
    "pivot_rad": ("{} pivots about the pinch", "give it condim 4 and more torsional friction"),
    "tilt_rad": ("{} tilts between the pads", "check its collision shape where the pads meet it"),
}
_FREE_IT = "look for a weld or tendon that ties it down, and for what lies on it"
_UNTANGLE = "look for parts that hook or overlap, and for contacts too stiff for the timestep"


def check(subject: Subject, settings: AuditSettings) -> CheckResult:
    names = {subject.body_name(body): body for body in subject.objects.tolist()}
    if settings.target is not None:
        look_up("target", settings.target, names)
    if not names:
        raise NotApplicableError("the scene has no free object")
    if subject.model.opt.gravity[:2].any() or subject.model.opt.gravity[2] > 0:
        raise NotApplicableError("gravity is not along -z")
    gripper = add_gripper(subject, settings.limits.grasp)
    try:
        gripper.simulation.run(_REST_S)
        pinch, notes = _choose(subject, gripper, names, settings)
        return _lift(subject, gripper, pinch, settings.limits, notes)
    except DivergedError as error:
        return judged([error.finding], {})


def _choose(
    subject: Subject, gripper: Gripper, names: dict[str, int], settings: AuditSettings
) -> tuple[Pinch, list[str]]:
    limits, data = settings.limits.grasp, gripper.simulation.data
    mujoco.mj_fwdPosition(gripper.simulation.model, data)
    order = sorted(
        names, key=lambda name: (name not in _USUAL_TARGETS, -data.xipos[names[name], 2])
    )
    room = f"the gripper's {amount(limits.opening_m, 'm')} opening with room to pinch and lift"
    for name in [settings.target] if settings.target else order:
        if pinch := plan_pinch(subject, gripper, names[name], limits):
            passed_over = not settings.target and order[0] in _USUAL_TARGETS and order[0] != name
            return pinch, [f"{order[0]} does not fit {room}"] if passed_over else []
    subject_of = f"{settings.target} does not fit" if settings.target else "no object fits"
    raise NotApplicableError(f"{subject_of} {room}")


def _motions(gripper: Gripper, pinch: Pinch, limits: GraspLimits) -> Iterator[bool]:
    """Yields after each step whether the pinch is complete."""
    simulation = gripper.simulation
    mass_kg = simulation.model.body_subtreemass[pinch.body]
    gripper.squeeze(limits.force_n)
    for _ in simulation.steps(pinch.width_m / 2 / CLOSING_M_S + _SQUEEZE_S):
        yield False
    for time_s in simulation.steps(_LIFT_S + limits.hold_s):
        share = (1 - math.cos(math.pi * min(time_s / _LIFT_S, 1.0))) / 2
        goal = pinch.world_from_gripper.translation + (0, 0, share * pinch.lift_m)
        gripper.pull_to(goal, share * mass_kg)
        yield True


def _lift(
    subject: Subject, gripper: Gripper, pinch: Pinch, limits: Limits, notes: list[str]
) -> CheckResult:
    simulation, data = gripper.simulation, gripper.simulation.data
    others = subject.objects[subject.objects != pinch.body]
    away_m = np.linalg.norm(data.xipos[others] - data.xipos[pinch.body], axis=1)
    neighbours = others[away_m < _NEIGHBOURHOOD_M]
    travel, resting_m = Travel(simulation, neighbours), data.xipos[pinch.body, 2]
    peaks_m, excess = np.zeros(len(neighbours)), np.zeros(len(neighbours))
    own, penetration_m, pinched = set(subject.solids_below(pinch.body).tolist()), 0.0, None
    for lifting in _motions(gripper, pinch, limits.grasp):
        if lifting and pinched is None:
            pinched = _object_from_pinch(gripper, pinch.body)
        travel.update()
        np.maximum(peaks_m, travel.heights_m, out=peaks_m)
        of_a_fall = np.sqrt(2 * travel.gravity * (peaks_m - travel.heights_m))
        np.maximum(excess, speeds_and_spins(simulation, neighbours)[0] - of_a_fall, out=excess)
        for pair, depth_m in simulation.penetrations().items():
            if max(pair) in gripper.pads and min(pair) in own:
                penetration_m = max(penetration_m, depth_m)

    assert pinched is not None
    name, lifted_m = subject.body_name(pinch.body), data.xipos[pinch.body, 2] - resting_m
    touching = {max(pair) for pair in simulation.penetrations() if min(pair) in own}
    held = touching >= set(gripper.pads)
    shifts = _shifts(pinched.inverse() @ _object_from_pinch(gripper, pinch.body))
    measures = {"penetration_m": penetration_m} | (shifts if held else dict.fromkeys(shifts))
    findings = list(_over_limits(name, measures, limits.grasp))
    if not held:
        figure, advice = (lifted_m, pinch.lift_m, "m"), _MEASURES["slip_m"][1]
        findings.append(Finding("dropped", f"{name} is not lifted", *figure, (name,), advice))
    elif (risen_m := _risen_m(gripper, pinch)) < (least_m := _LEAST_RISE * pinch.lift_m):
        message, figure = f"{name} holds the gripper down", (risen_m, least_m, "m")
        findings.append(Finding("stuck", message, *figure, (name,), _FREE_IT))
    findings += travel.ejections(subject, limits.settle, _UNTANGLE)
    for body, speed in zip(neighbours, excess, strict=True):
        if speed > (limit := limits.grasp.excess_speed_m_s):
            other = subject.body_name(body)
            message = f"{other} moves faster than a fall allows"
            findings.append(Finding("flung", message, speed, limit, "m/s", (other,), _UNTANGLE))
    figures = {"object": name, "width_m": pinch.width_m, "held": held, "lifted_m": lifted_m}
    return judged(findings, figures | measures | {"excess_speed_m_s": excess.max(initial=0)}, notes)


def _risen_m(gripper: Gripper, pinch: Pinch) -> float:
    return float(gripper.world_from_pinch.translation[2] - pinch.world_from_gripper.translation[2])


def _object_from_pinch(gripper: Gripper, body: int) -> Pose:
    data = gripper.simulation.data
    return Pose(data.xmat[body].reshape(3, 3), data.xpos[body]).inverse() @ gripper.world_from_pinch


def _shifts(before_from_after: Pose) -> dict[str, float | None]:
    """How the pinch has moved on the object: along it, about its own axis, and off that axis."""
    w, x, y, z = before_from_after.quaternion_wxyz
    return {
        "slip_m": float(np.linalg.norm(before_from_after.translation)),
        "pivot_rad": 2 * math.atan2(abs(x), abs(w)),
        "tilt_rad": 2 * math.atan2(math.hypot(y, z), math.hypot(w, x)),
    }


def _over_limits(
    name: str, measures: dict[str, float | None], limits: GraspLimits
) -> Iterator[Finding]:
    for key, (message, advice) in _MEASURES.items():
        (kind, unit), value, limit = key.split("_"), measures[key], getattr(limits, key)
        if value is not None and value > limit:
            yield Finding(kind, message.format(name), value, limit, unit, (name,), advice)
