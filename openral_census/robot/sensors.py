"""A robot's depth sensors."""

import math
from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import Vector
from openral_census.geometry.pose import Pose

_PARALLEL = 0.999
# A body frame has x forward and z up; an optical frame has x right, y down and z forward.
BODY_FROM_OPTICAL = Pose(np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]]))
DEFAULT_RANGE_M = (0.0, 5.0)


@dataclass(frozen=True)
class Lens:
    """A pinhole's intrinsics, in pixels of an image of this size."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float

    @staticmethod
    def of_view(fovy_deg: float, width: int, height: int) -> "Lens":
        focal = height / 2 / math.tan(math.radians(fovy_deg) / 2)
        return Lens(width, height, focal, focal, width / 2, height / 2)


@dataclass(frozen=True, eq=False)
class Mount:
    parent: str
    parent_from_optical: Pose


@dataclass(frozen=True, eq=False, kw_only=True)
class Sensor:
    """A depth sensor. Its pose is the scene's `camera`, or else `on_body`, or else `on_link`."""

    name: str
    frame_id: str
    optical_frame: str
    lens: Lens
    range_m: tuple[float, float]
    camera: str
    on_body: Mount | None = None
    on_link: Mount | None = None


def looking_at(position: Vector, target: Vector, up: Vector) -> Pose:
    """Return the optical frame that looks from `position` at `target`.

    If it looks along `up`, then y is up, as in OpenRAL.
    """
    forward = np.subtract(target, position) / math.dist(target, position)
    upward = next(
        each
        for each in (np.divide(up, math.hypot(*up)), *np.eye(3)[1:])
        if abs(each @ forward) <= _PARALLEL
    )
    right = np.cross(forward, upward)
    right /= np.linalg.norm(right)
    return Pose(np.column_stack([right, np.cross(forward, right), forward]), np.array(position))
