"""Converts a point cloud or a depth image to rays in the fixed frame, for OctoMap."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from openral_census.base.errors import InputError
from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Floats
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.mapping.bridges import bridge_lattice
from openral_census.mapping.cloud import Cloud, moved_as_pcl
from openral_census.monitor.settings import CLOUD
from openral_census.monitor.transforms import TransformTree
from openral_census.openral.messages.cloud import decode_cloud
from openral_census.openral.messages.depth import decode_depth
from openral_census.openral.messages.fields import frame_of, seconds
from openral_census.robot.sensors import Sensor

# No depth camera sees so far, so such values are in another unit.
_IMPLAUSIBLE_M = 100.0


class TooEarlyError(InputError):
    """The message may yet become usable, when its pose or its CameraInfo arrives."""


def pose_for(message: Any, transforms: TransformTree, target: str, source: str) -> Pose:
    try:
        return transforms.look_up(target, source, seconds(message.header.stamp))
    except InputError as error:
        raise TooEarlyError(str(error)) from error


@dataclass
class CloudReader:
    setup: Setup
    odom_frame: str
    transforms: TransformTree
    camera_info: Any = None
    invalid_points: int = 0
    """The number of invalid points in the last frame."""

    @property
    def map_frame(self) -> str:
        is_fixed = self.setup.profile.map.frame == "base"
        return self.setup.robot.base_frame if is_fixed else self.odom_frame

    def read(self, kind: str, message: Any) -> tuple[Cloud, Pose]:
        """Return the message's cloud, and the base's pose in the map's frame at its stamp."""
        settings = self.setup.profile.map
        base_frame = self.setup.robot.base_frame

        def map_from(frame: str) -> Pose:
            return pose_for(message, self.transforms, self.map_frame, frame)

        frame = frame_of(message)
        own = self.setup.sensor
        map_from_base, map_from_frame = map_from(base_frame), map_from(frame)
        sensor = self._sensor_named(frame)
        map_from_sensor = map_from_frame
        if sensor is None and own and self._is_no_camera(frame):
            sensor = own
            map_from_sensor = map_from(own.frame_id)
        far_m = own.range_m[1] if own else settings.max_range_m
        range_m = sensor.range_m if sensor else (0.0, far_m)
        points = moved_as_pcl(self._valid_points(kind, message).astype(np.float32), map_from_frame)
        ranges = np.linalg.norm(points - map_from_sensor.translation, axis=1)
        _require_plausible(ranges, range_m)
        # Keep points beyond the range: OctoMap frees the cells along their rays and marks no hit.
        cloud = Cloud(points[ranges >= range_m[0]], map_from_sensor, range_m)
        if sensor is None and kind == CLOUD:
            beyond = points[ranges > cloud.furthest_hit_m(settings)].astype(np.float64)
            self._require_outside_the_grid(beyond, map_from_base, frame)
        return cloud, map_from_base

    def _sensor_named(self, frame: str) -> Sensor | None:
        named = (
            each
            for each in self.setup.robot.sensors
            if frame in (each.frame_id, each.optical_frame)
        )
        return next(named, None)

    def _is_no_camera(self, frame: str) -> bool:
        """Return whether this is a fixed frame or a link, whose origin cannot be a camera."""
        above_the_base = self.transforms.lineage(self.setup.robot.base_frame)
        return frame in (self.odom_frame, *above_the_base, *self.setup.model.kinematics.links)

    def _valid_points(self, kind: str, message: Any) -> Floats:
        if kind == CLOUD:
            points = decode_cloud(message)
        elif self.camera_info is None:
            raise TooEarlyError("no CameraInfo has arrived for the depth image")
        else:
            image = self.setup.profile.sensor
            rays = max(1, image.width * image.height // image.stride**2)
            points = decode_depth(message, self.camera_info, rays)
        valid = (np.abs(points) < 1e9).all(axis=1) & points.any(axis=1)
        self.invalid_points = int((~valid).sum())
        if not valid.any():
            raise InputError(f"the frame is empty: {len(points)} points, none of them valid")
        return np.asarray(points[valid])

    def _require_outside_the_grid(self, lost: Floats, map_from_base: Pose, frame: str) -> None:
        """Raise if out-of-range points are near the robot, as the frame is then no camera's."""
        profile = self.setup.profile
        lattice = bridge_lattice(profile.bridge, self.setup.cell_m, map_from_base)
        if len(Grid.holding(lattice, lost, map_from_base.inverse()).occupied):
            raise InputError(
                f"points near the robot are out of range of the origin of {frame!r}, which is no "
                "sensor's frame in the manifest; publish the cloud in the camera's frame"
            )


def _require_plausible(ranges: Floats, range_m: tuple[float, float]) -> None:
    near_m, far_m = range_m
    middle = float(np.median(ranges))
    in_millimetres = ranges.min() > far_m and middle > _IMPLAUSIBLE_M
    if in_millimetres or ranges.max() < near_m:
        raise InputError(
            f"every return is out of range ({near_m:g} to {far_m:g} m): the median is "
            f"{middle:.3g} m{'; are the values millimetres?' if in_millimetres else ''}"
        )
