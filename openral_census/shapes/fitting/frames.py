"""Whether two descriptions of a robot put its links in the same places."""

import math
from collections.abc import Collection
from pathlib import Path

import numpy as np

from openral_census.base.errors import InputError
from openral_census.geometry.pose import Pose
from openral_census.robot.kinematics import JointPositions
from openral_census.robot.model import Robot

# Well above the error of writing a quarter turn as 1.5708.
_TOLERANCE_M = 1e-4
_TOLERANCE_RAD = 5e-4
_POSES_TRIED = 4


def require_same_links(
    robot: Robot, links: Collection[str], other: Robot, other_links: Collection[str]
) -> None:
    """Refuse `other` unless it has shapes for all of `links`, and moves them as `robot` does.

    Joints are matched by the link that they move, so their names may differ.
    """
    if missing := [link for link in links if link not in other_links]:
        raise InputError(
            f"{other.source}: has no shape for {', '.join(missing)}; "
            f"it has shapes for {', '.join(other_links)}"
        )
    random = np.random.default_rng(0)
    for _ in range(_POSES_TRIED):
        positions = {joint.name: random.uniform(-1, 1) for joint in robot.kinematics.joints}
        own, others = _link_poses(robot, other, positions)
        shared = [f for f in (robot.base_frame, other.base_frame) if f in own and f in others]
        other_from_own = others[shared[0]] @ own[shared[0]].inverse() if shared else Pose()
        for link in filter(links.__contains__, own):
            _require_same_frame(link, other_from_own @ own[link], others[link], robot, other.source)


def is_same_frame(first: Pose, second: Pose) -> bool:
    apart_m, turned_rad = _apart(first, second)
    return apart_m <= _TOLERANCE_M and turned_rad <= _TOLERANCE_RAD


def _apart(first: Pose, second: Pose) -> tuple[float, float]:
    error = first.inverse() @ second
    return math.hypot(*error.translation), 2 * math.acos(min(1.0, abs(error.quaternion_wxyz[0])))


def _require_same_frame(link: str, own: Pose, others: Pose, robot: Robot, other: Path) -> None:
    if not is_same_frame(own, others):
        apart_m, turned_rad = _apart(own, others)
        raise InputError(
            f"{other}: its joint frames are not those of {robot.source}: in one pose, "
            f"{link} is {apart_m * 1000:.1f} mm and {math.degrees(turned_rad):.2f} deg away"
        )


def _link_poses(
    robot: Robot, other: Robot, positions: JointPositions
) -> tuple[dict[str, Pose], dict[str, Pose]]:
    """Return both robots' link poses, moved as `robot` moves them, with base joints at zero."""
    theirs = other.kinematics.links
    own = dict(positions)
    others = {}
    for name, link in robot.kinematics.links.items():
        if (drive := link.drive) and name in theirs and (their_drive := theirs[name].drive):
            if not (link.is_driven and theirs[name].is_driven):
                own[drive.joint.name] = 0.0
            others[their_drive.joint.name] = their_drive.reading(
                drive.position(own[drive.joint.name])
            )
    return robot.kinematics.base_from_links(own), other.kinematics.base_from_links(others)
