"""Whether two descriptions of a robot put its links in the same places."""

import math
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from openral_census.errors import InputError
from openral_census.geometry.pose import Pose
from openral_census.robot.model import Robot

# Well above what writing a quarter turn as 1.5708 costs.
_TOLERANCE_M, _TOLERANCE_RAD = 1e-4, 5e-4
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
    joints = robot.manifest.joints_root_first()
    parked = {j.child_link for r in (robot, other) for j in r.manifest.joints if r.is_base(j)}
    moving = [j.child_link for j in joints if j.child_link not in parked]
    random = np.random.default_rng(0)
    for _ in range(_POSES_TRIED):
        positions = dict(zip(moving, random.uniform(-1, 1, len(moving)).tolist(), strict=True))
        own, others = _link_poses(robot, positions), _link_poses(other, positions)
        shared = [f for f in (robot.base_frame, other.base_frame) if f in own and f in others]
        other_from_own = others[shared[0]] @ own[shared[0]].inverse() if shared else Pose()
        for link in filter(links.__contains__, own):
            require_same_frame(link, other_from_own @ own[link], others[link], robot, other.source)


def require_same_frame(link: str, own: Pose, others: Pose, robot: Robot, other: str | Path) -> None:
    error = own.inverse() @ others
    apart_m = float(np.linalg.norm(error.translation))
    turned_rad = 2 * math.acos(min(1.0, abs(error.quaternion_wxyz[0])))
    if apart_m > _TOLERANCE_M or turned_rad > _TOLERANCE_RAD:
        raise InputError(
            f"{other}: its joint frames are not those of {robot.source}: in one pose, "
            f"{link} is {apart_m * 1000:.1f} mm and {math.degrees(turned_rad):.2f} deg away"
        )


def _link_poses(robot: Robot, positions_by_link: Mapping[str, float]) -> dict[str, Pose]:
    joints = robot.manifest.joints
    return robot.base_from_links({j.name: positions_by_link.get(j.child_link, 0.0) for j in joints})
