"""`grasp`: whether an object can be pinched, lifted and held, or a handle pinched and pulled."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import mujoco
import numpy as np

from openral_census.audit.grasping.jaws import Jaws
from openral_census.audit.grasping.pad_pinch import plan_with_pads
from openral_census.audit.grasping.pads import add_pads, require_upright
from openral_census.audit.grasping.pinch import Pinch
from openral_census.audit.grasping.stroke import Stroke, learn_stroke
from openral_census.audit.grasping.targets import GraspTarget, find_targets
from openral_census.audit.grasping.travel import blockage, travel_notes
from openral_census.audit.grasping.trial import try_pinch
from openral_census.audit.hands import Gripper, find_hands, has_arm
from openral_census.audit.result import blow_up, judged
from openral_census.audit.settings import AuditSettings
from openral_census.audit.subject import Subject
from openral_census.base.errors import NotApplicableError
from openral_census.records.audit import CheckResult, Finding, amount
from openral_census.scenes.loading import look_up
from openral_census.sim.stepping import DivergedError, Simulation, held_at_start

_USUAL_TARGETS = ("target", "obj_main")
_REST_S = 1.0
_MIN_STROKE_M = 0.002
_JAWS_UNKNOWN = (
    "ideal pads hold it, but the robot's own grasp is untested, as no jaws were found on it; "
    "if it has one moving jaw, put finger, jaw, claw or gripper in that body's name"
)


def check(subject: Subject, settings: AuditSettings) -> CheckResult:
    targets = find_targets(subject)
    if settings.target is not None:
        look_up("target", settings.target, {name: each.body for name, each in targets.items()})
    if not targets:
        raise NotApplicableError("the scene has no free object and no handle")
    require_upright(subject)
    candidates = _candidates(targets, settings.target)
    try:
        strokes, notes = _usable_hands(subject)
        if strokes:
            return _with_jaws(subject, strokes, candidates, settings, notes)
        if notes:
            raise NotApplicableError("; ".join(notes))
        result = _with_pads(subject, candidates, settings)
        if result.passed and has_arm(subject):
            return replace(result, passed=None, reason=_JAWS_UNKNOWN)
        return result
    except DivergedError as error:
        return judged([blow_up(error)], {})


def _candidates(targets: dict[str, GraspTarget], named: str | None) -> list[GraspTarget]:
    """Return the targets to try: the task's own if known, or else the free objects, or else all."""
    for name in (named, *_USUAL_TARGETS):
        if name in targets:
            return [targets[name]]
    return [target for target in targets.values() if target.is_loose] or list(targets.values())


def _usable_hands(subject: Subject) -> tuple[dict[Gripper, Stroke], list[str]]:
    strokes, notes = {}, []
    for hand in find_hands(subject):
        try:
            strokes[hand] = learn_stroke(subject, hand)
        except NotApplicableError as reason:
            notes.append(f"the hand on {subject.body_name(hand.body)} is not tried, as it {reason}")
    return strokes, notes


def _highest_first(targets: list[GraspTarget], simulation: Simulation) -> list[GraspTarget]:
    """Let the scene come to rest, and return the targets from highest to lowest."""
    simulation.run(_REST_S)
    mujoco.mj_fwdPosition(simulation.model, simulation.data)
    return sorted(targets, key=lambda target: -simulation.data.xipos[target.body, 2])


def _with_pads(
    subject: Subject, targets: list[GraspTarget], settings: AuditSettings
) -> CheckResult:
    limits = settings.limits.grasp
    pads = add_pads(subject, limits)
    notes = ["ideal pads are used, as no two jaws were found in the scene"]
    for target in _highest_first(targets, pads.simulation):
        pinch = plan_with_pads(subject, pads, target, limits)
        if result := _best_of(subject, filter(None, [pinch]), settings, notes):
            return result
    what = "no object fits" if targets[1:] else f"{targets[0].name} does not fit"
    opening = amount(limits.opening_m, "m")
    raise NotApplicableError(f"{what} the pads' {opening} opening with room to pinch and lift")


def _with_jaws(
    subject: Subject,
    strokes: dict[Gripper, Stroke],
    targets: list[GraspTarget],
    settings: AuditSettings,
    notes: list[str],
) -> CheckResult:
    if seized := [_seized(subject, *each) for each in strokes.items() if _is_seized(each[1])]:
        return judged(seized, {}, notes)
    simulation = held_at_start(subject.world)
    targets = _highest_first(targets, simulation)
    hands = [Jaws(subject, simulation, hand, stroke) for hand, stroke in strokes.items()]
    too_far: list[Finding] = []
    for target in targets:
        by_nearness = _nearest_first(hands, simulation, target)
        shortfalls_m = {jaws: jaws.shortfall_m(target) for jaws in by_nearness}
        if least_m := min(shortfalls_m.values()):
            too_far.append(_beyond_reach(target, least_m))
        near = (jaws for jaws in by_nearness if not shortfalls_m[jaws])
        pinches = (pinch for jaws in near for pinch in jaws.pinches(target, settings.limits.grasp))
        passed_over = [f"{each.message}: {each.figure}" for each in too_far]
        if result := _best_of(subject, pinches, settings, [*notes, *passed_over]):
            return result
    if too_far:
        return judged(too_far, {}, notes)
    what = "any object" if targets[1:] else targets[0].name
    widest = amount(max(stroke.gaps_m[-1] for stroke in strokes.values()), "m")
    raise NotApplicableError(
        f"no pinch of {what} was found that fits the jaws' {widest} opening, "
        "and that the arm can take and carry on without a collision"
    )


def _nearest_first(
    hands: Sequence[Jaws], simulation: Simulation, target: GraspTarget
) -> list[Jaws]:
    positions = simulation.data.xipos
    return sorted(
        hands, key=lambda jaws: np.linalg.norm(positions[jaws.hand.body] - positions[target.body])
    )


def _best_of(
    subject: Subject, pinches: Iterable[Pinch], settings: AuditSettings, notes: list[str]
) -> CheckResult | None:
    """Try the pinches in turn, and return the result of the first that holds, or else of the first.

    One that holds is enough, since a policy may choose its pinch. With no pinch, return None.
    """
    trials, plans = [], []
    for pinch in islice(pinches, settings.limits.grasp.tries):
        plans.append(pinch.plan)
        trials.append(try_pinch(subject, pinch, settings.limits))
        if not trials[-1].findings:
            break
    if not trials:
        return None
    best = min(trials, key=lambda trial: bool(trial.findings))
    others = (trial.findings[0] for trial in trials if trial is not best)
    notes = [*notes, *(f"in another pinch, {each.message}: {each.figure}" for each in others)]
    if not best.findings and not best.figures["held"]:
        notes.append("only one jaw bears on the handle, so it is hooked and not pinched")
    if best.findings:
        return judged(best.findings, best.figures, notes)
    plan, limits = plans[-1], settings.limits.grasp
    findings = blockage(subject, plan, limits)
    return judged(findings, best.figures, [*notes, *travel_notes(plan, limits)])


def _beyond_reach(target: GraspTarget, shortfall_m: float) -> Finding:
    message = f"{target.name} is beyond reach; the least gap to the fingertips that was found"
    advice = "move it or the robot's base, or check the joints' ranges and the servos' ctrlrange"
    return Finding("out_of_reach", message, shortfall_m, 0.0, "m", (target.name,), advice)


def _is_seized(stroke: Stroke) -> bool:
    return bool(np.ptp(stroke.gaps_m) < _MIN_STROKE_M)


def _seized(subject: Subject, hand: Gripper, stroke: Stroke) -> Finding:
    names = tuple(map(subject.actuator_name, np.flatnonzero(stroke.actuators).tolist()))
    message = f"the jaws on {subject.body_name(hand.body)} hardly move, with nothing between them"
    advice = "check their actuator's gain, gear and ctrlrange"
    return Finding("seized", message, np.ptp(stroke.gaps_m), _MIN_STROKE_M, "m", names, advice)
