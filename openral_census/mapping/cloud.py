"""A sensor's points as octomap_server gets them, rounded as the real chain rounds them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from openral_census.geometry.arrays import Floats, Mask, compiled
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import CORNER_SIGNS
from openral_census.mapping.leaves import Leaves, cells_of
from openral_census.profile import MapSettings
from openral_census.robot.sensors import DEFAULT_RANGE_M

Singles = NDArray[np.float32]
# More than float32 rounding can move a point, so that one at the sensor's limit stays beyond.
_LIMIT_SLACK_M = 1e-4
# A return or a leaf this near to a cell's face is on one side of it only by rounding.
BORDERLINE_M = 2e-6


@dataclass(frozen=True, eq=False)
class Cloud:
    points: Singles
    """In the map's frame."""
    map_from_optical: Pose
    range_m: tuple[float, float] = DEFAULT_RANGE_M
    """The sensor's range. A point at the far limit marks free space."""
    camera: str = ""

    def furthest_hit_m(self, settings: MapSettings) -> float:
        """Return the greatest range at which a point marks a cell as occupied."""
        return min(settings.max_range_m, self.range_m[1] - _LIMIT_SLACK_M)

    def unclipped(self, settings: MapSettings) -> Floats:
        """Return the points that the server keeps. The others neither mark nor clear a cell."""
        points = self.points.astype(np.float64)
        if not settings.clip_m:
            return points
        lower, upper = settings.clip_m
        is_kept: Mask = np.asarray(((points >= lower) & (points <= upper)).all(axis=1))
        return points[is_kept]

    def hits(self, settings: MapSettings) -> Floats:
        """Return the points that mark a cell as occupied."""
        points = self.unclipped(settings)
        origin = self.map_from_optical.translation
        x, y, z = (points[:, axis] - at for axis, at in enumerate(origin))
        ranges_m = np.sqrt(x * x + y * y + z * z)
        return points.compress(ranges_m <= self.furthest_hit_m(settings), axis=0)


@dataclass(frozen=True, eq=False)
class Sight:
    """What a census's own camera saw, which is what explains a stop on its map."""

    cloud: Cloud
    on_solids: Cloud
    """What it would have seen without decoration."""


def map_from_odom(settings: MapSettings, odom_from_base: Pose) -> Pose:
    """Return the pose that takes a scene's points to the frame in which the map is kept."""
    return odom_from_base.inverse() if settings.frame == "base" else Pose()


def map_from_base(settings: MapSettings, odom_from_base: Pose) -> Pose:
    return Pose() if settings.frame == "base" else odom_from_base


def across_faces(hits: Floats, occupied: Leaves) -> Leaves:
    """Return the cells on every side of each hit that is on a face of an occupied cell."""
    cell_m = occupied.resolution_m
    on_a_face = hits[_is_on_a_face(hits, cell_m)]
    # A cell that earlier frames have cleared takes several hits to fill, on either side.
    on_a_face = (
        on_a_face[occupied.hold(cells_of(on_a_face, cell_m))] if len(on_a_face) else on_a_face
    )
    return Leaves.holding((on_a_face[:, None] + CORNER_SIGNS * BORDERLINE_M).reshape(-1, 3), cell_m)


@compiled
def _is_on_a_face(points: Floats, cell_m: float) -> Mask:
    found = np.zeros(len(points), np.bool_)
    for index in range(len(points)):
        for axis in range(3):
            at = points[index, axis]
            found[index] |= abs(at - np.rint(at / cell_m) * cell_m) <= BORDERLINE_M
    return found


def moved_as_pcl(points: Singles, target_from_frame: Pose) -> Singles:
    """Move points with PCL's float32 arithmetic, whose rounding picks a cell on a flush surface."""
    rotation = target_from_frame.rotation.astype(np.float32)
    translation = target_from_frame.translation.astype(np.float32)
    return _moved(np.ascontiguousarray(points, np.float32), rotation, translation)


@compiled
def _moved(points: Singles, rotation: Singles, translation: Singles) -> Singles:
    moved = np.empty_like(points)
    for index in range(len(points)):
        x, y, z = points[index, 0], points[index, 1], points[index, 2]
        for axis in range(3):
            nested = y * rotation[axis, 1] + (z * rotation[axis, 2] + translation[axis])
            moved[index, axis] = x * rotation[axis, 0] + nested
    return moved
