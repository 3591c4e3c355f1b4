"""Rotations between poses, and interpolation from one pose to another."""

import math

import mujoco
import numpy as np

from openral_census.geometry.arrays import Floats
from openral_census.geometry.pose import Pose


def turn_between(origin: Pose, goal: Pose) -> Floats:
    """Return the rotation from `origin` to `goal`, as a vector [rad] in their parent frame."""
    quaternion, turn = np.empty(4), np.empty(3)
    mujoco.mju_mat2Quat(quaternion, (goal.rotation @ origin.rotation.T).ravel())
    mujoco.mju_quat2Vel(turn, quaternion, 1.0)
    return turn


def rotation_by(turn: Floats) -> Floats:
    quaternion, rotation = np.array([1.0, 0.0, 0.0, 0.0]), np.empty(9)
    mujoco.mju_quatIntegrate(quaternion, turn, 1.0)
    mujoco.mju_quat2Mat(rotation, quaternion)
    return rotation.reshape(3, 3)


def part_way(origin: Pose, goal: Pose, share: float) -> Pose:
    rotation = rotation_by(share * turn_between(origin, goal)) @ origin.rotation
    return Pose(rotation, origin.translation + share * (goal.translation - origin.translation))


def eased(share: float) -> float:
    """Return a ramp from 0 to 1 with no jump in speed. It stays at 1 once `share` passes 1."""
    return (1 - math.cos(math.pi * min(share, 1.0))) / 2
