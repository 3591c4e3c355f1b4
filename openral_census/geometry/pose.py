"""Rigid transforms. A pose named `a_from_b` takes points in frame b to frame a."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from transforms3d.euler import euler2mat
from transforms3d.quaternions import mat2quat, quat2mat

from openral_census.geometry.arrays import Floats, Vector, as_vector

_NO_TURN = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


@dataclass(frozen=True, eq=False, init=False)
class Pose:
    """A rotation, then a translation [m]. The default is the identity."""

    rotation: Floats
    translation: Floats

    def __init__(
        self, rotation: ArrayLike = _NO_TURN, translation: ArrayLike = (0.0, 0.0, 0.0)
    ) -> None:
        # Any other memory order or type would compile every hot loop a second time.
        fields = self.__dict__
        fields["rotation"] = np.ascontiguousarray(rotation, np.float64)
        fields["translation"] = np.ascontiguousarray(translation, np.float64)

    @staticmethod
    def from_xyz_rpy(xyz: ArrayLike, rpy: ArrayLike = (0.0, 0.0, 0.0)) -> "Pose":
        """Build a pose by URDF's convention: Rz(yaw) Ry(pitch) Rx(roll)."""
        return Pose(euler2mat(*np.asarray(rpy), axes="sxyz"), np.asarray(xyz))

    @staticmethod
    def from_quaternion(xyz: ArrayLike, wxyz: ArrayLike) -> "Pose":
        return Pose(quat2mat(wxyz), np.asarray(xyz))

    @property
    def quaternion_wxyz(self) -> tuple[float, float, float, float]:
        w, x, y, z = mat2quat(self.rotation).tolist()
        return w, x, y, z

    @cached_property
    def rows(self) -> Floats:
        """Three rows of rotation and then the translation, for compiled code."""
        return np.concatenate([self.rotation, self.translation[None]])

    def __matmul__(self, other: "Pose") -> "Pose":
        return Pose(self.rotation @ other.rotation, self.apply(other.translation))

    def inverse(self) -> "Pose":
        return Pose(self.rotation.T, -self.rotation.T @ self.translation)

    def apply(self, points: Floats) -> Floats:
        """Move one point, or an (n, 3) array of them."""
        return points @ self.rotation.T + self.translation


@dataclass(frozen=True)
class PlainPose:
    """A pose in plain numbers, to compare or to store."""

    xyz_m: Vector
    quaternion_wxyz: tuple[float, float, float, float]

    @staticmethod
    def of(pose: Pose) -> "PlainPose":
        return PlainPose(as_vector(pose.translation), pose.quaternion_wxyz)

    def restore(self) -> Pose:
        return Pose.from_quaternion(self.xyz_m, self.quaternion_wxyz)
