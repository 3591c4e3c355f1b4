"""Fields that several message types have. rclpy and rosbags fill them differently."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from openral_census.geometry.pose import Pose


def seconds(stamp: Any) -> float:
    """Return a stamp in seconds. Zero means that the sender left it unset."""
    return float(stamp.sec + stamp.nanosec / 1e9)


def frame_of(message: Any) -> str:
    return str(message.header.frame_id).lstrip("/")


def raw_bytes(data: Any) -> NDArray[np.uint8]:
    return np.frombuffer(data, np.uint8)


def is_rigid(at: Any, turn: Any, tolerance: float) -> bool:
    """Return whether a position is finite, and a quaternion's squared length is near 1."""
    length = math.hypot(turn.w, turn.x, turn.y, turn.z)
    return math.isfinite(at.x + at.y + at.z) and abs(length * length - 1) <= tolerance


def pose_of(at: Any, turn: Any) -> Pose:
    return Pose.from_quaternion((at.x, at.y, at.z), (turn.w, turn.x, turn.y, turn.z))
