"""A sensor's points as octomap_server gets them, rounded as the real chain rounds them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from openral_census.geometry.arrays import (
    Floats,
    Mask,
    Vector,
    add,
    compiled,
    inlined,
    put,
    row,
    scale,
    subtract,
)
from openral_census.geometry.pose import Pose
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
    """The points, in the map's frame."""
    map_from_optical: Pose
    range_m: tuple[float, float] = DEFAULT_RANGE_M
    """The sensor's range. A point at the far limit marks free space."""
    camera: str = ""

    def is_the_same_as(self, other: "Cloud") -> bool:
        own, theirs = (each.map_from_optical.translation for each in (self, other))
        return np.array_equal(own, theirs) and np.array_equal(self.points, other.points)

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
    """The clouds from the census's own camera, which explain a stop on its map."""

    cloud: Cloud
    on_solids: Cloud
    """The cloud that the camera would have given without decoration."""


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
    return Leaves.holding(_either_side(on_a_face, cell_m), cell_m)


@compiled
def _either_side(points: Floats, cell_m: float) -> Floats:
    """Return each point moved by a hair into each cell that it is on a face of."""
    moved, count = np.empty((8 * len(points), 3)), 0
    last_low = last_high = (math.nan, math.nan, math.nan)
    for index in range(len(points)):
        low = subtract(row(points, index), (BORDERLINE_M, BORDERLINE_M, BORDERLINE_M))
        high = add(row(points, index), (BORDERLINE_M, BORDERLINE_M, BORDERLINE_M))
        first, last = _cell_of(low, cell_m), _cell_of(high, cell_m)
        if first == last_low and last == last_high:
            continue
        last_low, last_high = first, last
        for x in range(1 + (first[0] != last[0])):
            for y in range(1 + (first[1] != last[1])):
                for z in range(1 + (first[2] != last[2])):
                    put(
                        moved,
                        count,
                        (
                            high[0] if x else low[0],
                            high[1] if y else low[1],
                            high[2] if z else low[2],
                        ),
                    )
                    count += 1
    return moved[:count]


@inlined
def _cell_of(point: Vector, cell_m: float) -> Vector:
    x, y, z = scale(point, 1.0 / cell_m)
    return np.floor(x), np.floor(y), np.floor(z)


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
