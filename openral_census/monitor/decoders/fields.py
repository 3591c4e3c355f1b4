"""Fields that several message types have. rclpy and rosbags fill them differently."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from openral_census.base.errors import InputError
from openral_census.geometry.pose import Pose


def seconds(stamp: Any) -> float:
    """Zero means that the sender left it unset."""
    return float(stamp.sec + stamp.nanosec / 1e9)


def frame_of(message: Any) -> str:
    return str(message.header.frame_id).lstrip("/")


def raw_bytes(data: Any) -> NDArray[np.uint8]:
    return np.frombuffer(data, np.uint8)


def rigid_pose(at: Any, turn: Any, field: str, tolerance: float) -> Pose:
    """A position and a quaternion whose squared length is within `tolerance` of 1."""
    xyz, wxyz = (at.x, at.y, at.z), (turn.w, turn.x, turn.y, turn.z)
    if not all(map(math.isfinite, xyz)):
        raise InputError(f"{field}: the position {xyz} is not finite")
    if not abs(sum(part * part for part in wxyz) - 1) <= tolerance:
        raise InputError(f"{field}: the quaternion (w, x, y, z) {wxyz} is not of unit length")
    return Pose.from_quaternion(xyz, wxyz)
