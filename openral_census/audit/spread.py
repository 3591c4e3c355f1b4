"""How much the pose at which the policy takes over varies among the states of a scene."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar, cast

import numpy as np

from openral_census.audit.result import plain_row
from openral_census.audit.settings import ReachLimits
from openral_census.base.state_id import StateId
from openral_census.records.audit import CheckResult, Finding, Row, amount

AnyState = TypeVar("AnyState", bound=StateId)
_MOVING = ("velocity", "still_moving")
_ADVICE = "see what it meets in those states (reach, strike), or set qpos at reset"


@dataclass(frozen=True)
class Spread:
    scene: str
    keyframe: str | None
    joints: tuple[Row, ...]
    findings: tuple[Finding, ...]


@dataclass(frozen=True)
class _Takeover:
    unit: str
    asked: float
    position: float
    is_driven: bool
    is_moving: bool


def spreads(
    audits: Mapping[AnyState, Mapping[str, CheckResult]], limits: ReachLimits
) -> list[Spread]:
    """Return the spread of each scene and keyframe that has a robot in several states."""
    groups: dict[tuple[str, str | None], dict[str, list[_Takeover]]] = {}
    for state, results in audits.items():
        group = groups.setdefault((state.scene, state.keyframe), defaultdict(list))
        for joint, takeover in _takeovers(results).items():
            group[joint].append(takeover)
    found = []
    for (scene, keyframe), group in groups.items():
        if joints := {joint: each for joint, each in group.items() if each[1:]}:
            splits = (_two_places(joint, each, limits) for joint, each in joints.items())
            rows = tuple(_row(joint, each) for joint, each in joints.items())
            found.append(Spread(scene, keyframe, rows, tuple(filter(None, splits))))
    return found


def _takeovers(results: Mapping[str, CheckResult]) -> dict[str, _Takeover]:
    """Return each joint as the policy takes over: after `reach`'s drive, or at the start."""
    ran = [results[name] for name in ("start", "reach") if name in results]
    moving = {n for each in ran for f in each.findings if f.kind in _MOVING for n in f.at_fault}
    takeovers = {}
    for row in (row for result in ran for row in result.tables.get("joints", ())):
        joint, asked = str(row["joint"]), cast(float, row["start"])
        position = asked + cast(float, row.get("error_driven", 0.0))
        takeovers[joint] = _Takeover(
            str(row["unit"]), asked, position, "error_driven" in row, joint in moving
        )
    return takeovers


def _row(joint: str, takeovers: list[_Takeover]) -> Row:
    positions = np.array([each.position for each in takeovers])
    return plain_row(
        {
            "joint": joint,
            "unit": takeovers[0].unit,
            "states": len(takeovers),
            "driven": sum(each.is_driven for each in takeovers),
            "median": np.median(positions),
            "least": positions.min(),
            "greatest": positions.max(),
            "deviation": positions.std(ddof=1),
            "still_moving": sum(each.is_moving for each in takeovers),
        }
    )


def _two_places(joint: str, takeovers: list[_Takeover], limits: ReachLimits) -> Finding | None:
    """Return a finding if the joint's positions fall into two groups, or None.

    The gap must be wider than either group, and wider than the spread of the positions asked for.
    """
    unit, positions = takeovers[0].unit, np.sort([each.position for each in takeovers])
    tolerance = limits.error_m if unit == "m" else limits.error_rad
    lower, upper = np.split(positions, [np.diff(positions).argmax() + 1])
    gap, asked = upper[0] - lower[-1], np.ptp([each.asked for each in takeovers])
    if gap <= max(asked + tolerance, np.ptp(lower), np.ptp(upper)):
        return None
    places = (f"{len(g)} at {amount(float(np.median(g)), unit)}" for g in (lower, upper))
    message = f"{joint} ends in two places ({' and '.join(places)})"
    return Finding("two_places", message, gap, tolerance, unit, (joint,), _ADVICE)
