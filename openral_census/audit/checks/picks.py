"""`picks`: whether the physics stays sound while a gripper empties a bin. A missed pick is fine."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from openral_census.audit.grasping.leaks import fallen_through
from openral_census.audit.grasping.pads import add_pads, require_upright
from openral_census.audit.grasping.picking import Pick, Picker
from openral_census.audit.grasping.targets import find_targets
from openral_census.audit.grasping.trial import UNTANGLE
from openral_census.audit.grouping import as_one
from openral_census.audit.result import blow_up, judged
from openral_census.audit.settings import AuditSettings, Limits
from openral_census.audit.subject import Subject
from openral_census.audit.totals import pick_totals
from openral_census.base.errors import NotApplicableError
from openral_census.records.audit import CheckResult, Finding
from openral_census.sim.stepping import DivergedError

_REST_S = 1.0
_STIFFEN = "stiffen their solref and solimp, or thicken thin parts"


def check(subject: Subject, settings: AuditSettings) -> CheckResult:
    targets = [target for target in find_targets(subject).values() if target.is_loose]
    if not targets:
        raise NotApplicableError("the scene has no free object")
    require_upright(subject)
    limits, pads = settings.limits, add_pads(subject, settings.limits.grasp)
    picks, blow_ups = list[Pick](), []
    try:
        pads.simulation.run(_REST_S)
        if leaked := fallen_through(subject, pads.simulation.data.xipos):
            return _leaking(subject, leaked)
        picker = Picker(subject, pads, targets, limits)
        picks = picker.picks
        while len(picks) < settings.picks and picker.pick():
            pass
    except DivergedError as error:
        blow_ups.append(blow_up(error))
    if not picks and not blow_ups:
        raise NotApplicableError("no object fits between the pads")
    groups = defaultdict(list)
    for finding in (each for pick in picks for each in _findings(subject, pick, limits)):
        groups[finding.kind].append(finding)
    rows = [_row(subject, pick, limits) for pick in picks]
    notes = []
    if len(picks) < settings.picks and not blow_ups:
        notes.append(f"after {len(picks)} of {settings.picks} picks, nothing was left that fits")
    findings = [*blow_ups, *(as_one(group, "such cases") for group in groups.values())]
    return judged(findings, pick_totals(rows, len(blow_ups)), notes, picks=rows)


def _leaking(subject: Subject, bodies: list[int]) -> CheckResult:
    """Return the failure for a bin that these bodies fall through.

    No pick is made, since what lies under the bin would be taken for its heap.
    """
    advice = "give the bin a solid bottom, and check its contype, conaffinity and thickness"
    findings = [
        Finding("ejected", f"{name} falls through the bin", None, None, "", (name,), advice)
        for name in map(subject.body_name, bodies)
    ]
    figures = pick_totals([], 0) | {"ejected": len(bodies)}
    notes = ["no pick is made from a bin that does not hold its objects"]
    return judged([as_one(findings, "such cases")], figures, notes, picks=[])


def _flung(subject: Subject, pick: Pick, limits: Limits) -> list[Finding]:
    flung = pick.neighbours.flung(subject, limits.grasp.excess_speed_m_s, UNTANGLE)
    return [finding for finding in flung if finding.at_fault != (pick.target.name,)]


def _findings(subject: Subject, pick: Pick, limits: Limits) -> Iterator[Finding]:
    limit_m = limits.picks.penetration_m
    for kind, depths in (("penetration", pick.between_objects), ("gripper", pick.with_pads)):
        pair = max(depths, key=depths.__getitem__, default=None)
        if pair and depths[pair] > limit_m:
            names = subject.geom_names(geom for geom in pair if geom < subject.model.ngeom)
            message = f"{names[1] if names[1:] else 'a pad'} sinks into {names[0]}"
            yield Finding(kind, message, depths[pair], limit_m, "m", names, _STIFFEN)
    yield from _flung(subject, pick, limits)
    for name in map(subject.body_name, pick.ejected):
        message = f"{name} is thrown out of the bin, or through it"
        yield Finding("ejected", message, None, None, "", (name,), UNTANGLE)


def _row(subject: Subject, pick: Pick, limits: Limits) -> dict[str, Any]:
    picked = pick.target.body in pick.carried_out
    return {
        "object": pick.target.name,
        "picked": picked,
        "came_along": len(pick.carried_out) - picked,
        "penetration_m": max(pick.between_objects.values(), default=0.0),
        "gripper_penetration_m": max(pick.with_pads.values(), default=0.0),
        "outran_a_fall": len(_flung(subject, pick, limits)),
        "spilled": len(pick.spilled),
        "ejected": len(pick.ejected),
    }
