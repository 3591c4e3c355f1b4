"""Rigid transforms. A pose named `a_from_b` takes points in frame b to frame a."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from transforms3d.euler import euler2mat
from transforms3d.quaternions import mat2quat, quat2mat

from openral_census.geometry.arrays import Floats, Vector, as_vector


@dataclass(frozen=True, eq=False)
class Pose:
    """A rotation, then a translation [m]. The default is the identity."""

    rotation: Floats = field(default_factory=lambda: np.eye(3))
    translation: Floats = field(default_factory=lambda: np.zeros(3))

    def __post_init__(self) -> None:
        # Any other layout or type would compile every hot loop a second time.
        object.__setattr__(self, "rotation", np.ascontiguousarray(self.rotation, np.float64))
        object.__setattr__(self, "translation", np.ascontiguousarray(self.translation, np.float64))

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
