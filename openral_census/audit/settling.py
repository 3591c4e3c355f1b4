"""Letting a scene run, and measuring how still it is at the end."""

from dataclasses import dataclass

import numpy as np

from openral_census.audit.grouping import by_cause
from openral_census.audit.motion import Drift, speeds_and_spins
from openral_census.audit.overlaps import deepest_by_body
from openral_census.audit.settings import SettleLimits
from openral_census.audit.subject import Subject
from openral_census.records.audit import Finding
from openral_census.sim.rig import Depths
from openral_census.sim.stepping import Simulation

_CALM_IT = "save the state once it is at rest; if it never is, damp it or see --vary"
_PART_THEM = "move them apart in the start state, or stiffen their solref and solimp"
_SUPPORT_IT = "start it on a support, overlapping nothing"


@dataclass(frozen=True)
class Settling:
    findings: list[Finding]
    figures: dict[str, float | None]


def settle(subject: Subject, simulation: Simulation, limits: SettleLimits) -> Settling:
    """Run the simulation, and return how still it is at the end.

    Every step is measured, since jitter can hide between samples.
    """
    data, bodies = simulation.data, np.flatnonzero(subject.model.body_dofnum)
    travel, origins = Drift(simulation, subject.objects), data.xipos[bodies]
    anchors, worst = origins, np.zeros((3, len(bodies)))
    depths: Depths = {}
    peak_m = last_moving_s = 0.0
    window_opens_s = limits.duration_s - limits.window_s
    for time_s in simulation.steps(limits.duration_s):
        travel.update()
        speeds, spins = speeds_and_spins(simulation, bodies)
        if speeds.max() > limits.speed_m_s or spins.max() > limits.spin_rad_s:
            last_moving_s = time_s
        peak_m = max(peak_m, -data.contact.dist.min(initial=0.0))
        if time_s <= window_opens_s:
            anchors = data.xipos[bodies]
            continue
        drifts = np.linalg.norm(data.xipos[bodies] - anchors, axis=1)
        np.maximum(worst, (speeds, spins, drifts), out=worst)
        for pair, depth_m in simulation.penetrations().items():
            depths[pair] = max(depths.get(pair, 0.0), depth_m)

    unrest = list(travel.ejections(subject, limits, _SUPPORT_IT))
    measures = (
        ("speed", "still moves", limits.speed_m_s, "m/s"),
        ("spin", "still turns", limits.spin_rad_s, "rad/s"),
        ("drift", "drifts", limits.drift_m, "m"),
    )
    for (kind, verb, limit, unit), values in zip(measures, worst, strict=True):
        for index in np.argsort(-values)[: np.count_nonzero(values > limit)]:
            name = subject.body_name(bodies[index])
            message = f"{name} {verb}"
            unrest.append(Finding(kind, message, values[index], limit, unit, (name,), _CALM_IT))
    # All the links of an arm move if one does.
    trees = {subject.body_name(body): subject.model.body_treeid[body] for body in bodies.tolist()}
    on_trees = (([trees[each.at_fault[0]]], each) for each in unrest)
    findings = by_cause(on_trees, ("ejected", "speed", "spin", "drift"))
    findings += lasting_penetrations(subject, depths, limits.penetration_m)
    figures = {
        **dict(zip(("speed_m_s", "spin_rad_s", "drift_m"), worst.max(axis=1), strict=True)),
        "penetration_m": max(depths.values(), default=0.0),
        "peak_penetration_m": peak_m,
        "time_to_rest_s": last_moving_s if last_moving_s <= window_opens_s else None,
        "moved_m": np.linalg.norm(data.xipos[bodies] - origins, axis=1).max(),
    }
    return Settling(findings, figures)


def lasting_penetrations(subject: Subject, depths: Depths, limit_m: float) -> list[Finding]:
    """Return a finding for each two bodies whose deepest penetration is over the limit."""
    findings = []
    for pair, depth_m in deepest_by_body(subject, depths).items():
        if depth_m > limit_m:
            names = subject.geom_names(pair)
            message = f"{names[0]} stays inside {names[1]}"
            findings.append(
                Finding("penetration", message, depth_m, limit_m, "m", names, _PART_THEM)
            )
    return findings
