"""Whether the positions of the joints that move a shape are present, finite and within limits."""

import math

from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions

# MuJoCo's limits are soft, so allow this much; an angle given in degrees is still caught.
_ALLOWED_RAD, _ALLOWED_M = 0.1, 0.005
_ROUNDING = 1e-6


def why_unusable(model: CollisionModel, positions: JointPositions) -> str | None:
    if missing := [joint.name for joint in model.joints if joint.name not in positions]:
        return f"no position for {', '.join(missing)}"
    for joint in model.joints:
        position = positions[joint.name]
        if not math.isfinite(position):
            return f"joint {joint.name} is {position}"
        if problem := beyond_limits(joint.name, position, joint.limits, slides=joint.slides):
            return problem
    return None


def beyond_limits(
    name: str, position: float, limits: tuple[float, float] | None, *, slides: bool
) -> str | None:
    """Return a message if the position is further out than a soft limit allows, else None."""
    lower, upper = usable_range(limits, slides=slides)
    if limits is None or lower <= position <= upper:
        return None
    in_degrees = (
        not slides and limits[0] <= math.radians(position) <= limits[1] and abs(position) > math.tau
    )
    return _outside(name, position, limits, slides) + "; is it in degrees?" * in_degrees


def usable_range(limits: tuple[float, float] | None, *, slides: bool) -> tuple[float, float]:
    allowed = (_ALLOWED_M if slides else _ALLOWED_RAD) + _ROUNDING
    return (limits[0] - allowed, limits[1] + allowed) if limits else (-math.inf, math.inf)


def limit_warnings(model: CollisionModel, positions: JointPositions) -> list[str]:
    """Return a warning for each arm joint that is outside its limits by any amount."""
    return [
        _outside(joint.name, positions[joint.name], joint.limits, joint.slides)
        for joint in model.kinematics.arm_joints
        if joint.name in positions and joint.limits
        if not joint.limits[0] <= positions[joint.name] <= joint.limits[1]
    ]


def _outside(name: str, position: float, limits: tuple[float, float], slides: bool) -> str:
    unit = "m" if slides else "rad"
    return f"{name}: {position:g} is outside its limits [{limits[0]:g}, {limits[1]:g}] {unit}"
