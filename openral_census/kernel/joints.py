"""Whether the positions of the joints that move a shape are present, finite and in their unit."""

import math

from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import Joint, JointPositions

Limits = tuple[float, float] | None

# MuJoCo's limits are soft, and give by this much.
_GIVE_RAD, _GIVE_M = 0.1, 0.005
_ROUNDING = 1e-6


def why_unusable(model: CollisionModel, positions: JointPositions) -> str | None:
    if missing := [joint.name for joint in model.joints if joint.name not in positions]:
        return f"no position for {', '.join(missing)}"
    for joint in model.joints:
        position = positions[joint.name]
        if not math.isfinite(position):
            return f"joint {joint.name} is {position}"
        refusal = out_of_range if joint.curve else in_another_unit
        if problem := refusal(joint.name, position, joint.limits, slides=joint.slides):
            return problem
    return None


def in_another_unit(name: str, position: float, limits: Limits, *, slides: bool) -> str | None:
    """Return a message if the position is too far beyond its limits to be in radians or metres."""
    lower, upper = usable_range(limits, slides=slides)
    if limits is None or lower <= position <= upper:
        return None
    unit, converted = (
        ("millimetres", position / 1000) if slides else ("degrees", math.radians(position))
    )
    question = f"; is it in {unit}?" * (limits[0] <= converted <= limits[1])
    return _outside(name, position, limits, slides) + question


def usable_range(limits: Limits, *, slides: bool) -> tuple[float, float]:
    """Return the positions that may be in the joint's own unit.

    Many public models start out of range. So a hinge may be anywhere within a turn of zero, and a
    slide at zero or within its own travel of a limit.
    """
    if limits is None:
        return -math.inf, math.inf
    lower, upper = limits
    if slides:
        lower, upper = min(lower - (upper - lower), 0.0), max(upper + (upper - lower), 0.0)
    else:
        lower, upper = min(lower, -math.tau), max(upper, math.tau)
    return _soft_range((lower, upper), slides=slides)


def usable_readings(joint: Joint) -> tuple[float, float]:
    """Return the range of readings that give a verdict. A curve is undefined beyond its ends."""
    return (_soft_range if joint.curve else usable_range)(joint.limits, slides=joint.slides)


def out_of_range(name: str, position: float, limits: Limits, *, slides: bool) -> str | None:
    """Return a message if the position is further out than a soft limit gives."""
    lower, upper = _soft_range(limits, slides=slides)
    if limits is None or lower <= position <= upper:
        return None
    return _outside(name, position, limits, slides)


def _soft_range(limits: Limits, *, slides: bool) -> tuple[float, float]:
    give = (_GIVE_M if slides else _GIVE_RAD) + _ROUNDING
    return (limits[0] - give, limits[1] + give) if limits else (-math.inf, math.inf)


def limit_warnings(model: CollisionModel, positions: JointPositions) -> list[str]:
    """Return a warning for each joint that is out of range; an arm's, by any amount."""
    found = [
        _outside(joint.name, positions[joint.name], joint.limits, joint.slides)
        for joint in model.kinematics.arm_joints
        if joint.name in positions and joint.limits
        if not joint.limits[0] <= positions[joint.name] <= joint.limits[1]
    ]
    of_grippers = (
        out_of_range(joint.name, positions[joint.name], joint.limits, slides=joint.slides)
        for joint in model.joints
        if joint.role == "gripper" and joint.name in positions
    )
    return [*found, *filter(None, of_grippers)]


def _outside(name: str, position: float, limits: tuple[float, float], slides: bool) -> str:
    unit = "m" if slides else "rad"
    return f"{name}: {position:g} is outside its limits [{limits[0]:g}, {limits[1]:g}] {unit}"
