"""The kernel's grid, from whichever kind of message the map topic carries."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np

from openral_census.base.errors import InputError
from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Floats
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.kernel.map import Map
from openral_census.mapping.bridges import bridge
from openral_census.mapping.camera import Cloud
from openral_census.mapping.mapper import Mapper, published_leaves
from openral_census.monitor.decoders.cloud import decode_cloud
from openral_census.monitor.decoders.depth import decode_depth
from openral_census.monitor.decoders.fields import frame_of, seconds
from openral_census.monitor.decoders.octomap import decode_octomap
from openral_census.monitor.decoders.voxels import decode_voxels, source_lag_s
from openral_census.monitor.settings import CLOUD, OCTOMAP, VOXELS, MonitorSettings
from openral_census.monitor.transforms import TransformTree

_GRIDS_KEPT = 12
# Float32 rounding can put a point that marks the sensor's limit just past it.
_RANGE_SLACK_M = 1e-3


class _TooEarlyError(InputError):
    """The message may yet become usable, when its pose or its CameraInfo arrives."""


@dataclass(frozen=True, eq=False)
class Arrival:
    map: Map
    received_s: float
    source_lag_s: float | None


class MapFeed:
    """The last few grids, and why there is no current one when there is not."""

    def __init__(self, setup: Setup, settings: MonitorSettings, transforms: TransformTree) -> None:
        self._setup, self._settings, self._transforms = setup, settings, transforms
        self._camera_info: Any = None
        self.recent: deque[Arrival] = deque(maxlen=_GRIDS_KEPT)
        self.clear()

    def clear(self) -> None:
        self.recent.clear()
        self.frames_used = self.invalid_points = 0
        self._problem: str | None = "no map has arrived"
        self._waiting: tuple[str, Any, float] | None = None
        self._mapper: Mapper | None = None

    def receive(self, kind: str, message: Any, now_s: float) -> None:
        self._waiting = None
        try:
            grid = self._to_grid(kind, message)
            if not len(grid.occupied):
                raise InputError("the grid is empty: it has no occupied cell")
            self.recent.append(Arrival(Map(grid), now_s, source_lag_s(message)))
            self.frames_used += 1
            self._problem = None
        except _TooEarlyError as error:
            self._waiting = (kind, message, now_s)
            # A pose that is a moment late is ordinary, and the last grid holds until it is stale.
            if self._problem or now_s - self.recent[-1].received_s > self._deadline_s:
                self._problem = str(error)
        except InputError as error:
            self._problem = str(error)

    def set_camera_info(self, message: Any) -> None:
        self._camera_info = message
        self.retry()

    def retry(self) -> None:
        if self._waiting:
            self.receive(*self._waiting)

    def current(self, now_s: float) -> Arrival:
        """Raises InputError, with the reason, unless the newest map is good and fresh."""
        if self._problem:
            raise InputError(self._problem)
        frame, source_deadline_s = self.recent[-1], self._setup.profile.kernel.source_deadline_s
        age_s = now_s - frame.received_s
        if age_s > self._deadline_s:
            raise InputError(f"the map is stale: the last came over {self._deadline_s:g} s ago")
        if frame.source_lag_s is not None and frame.source_lag_s + age_s > source_deadline_s:
            raise InputError(f"the map is stale: source_stamp is over {source_deadline_s:g} s old")
        return frame

    @property
    def _deadline_s(self) -> float:
        return self._setup.profile.kernel.grid_deadline_s

    def _to_grid(self, kind: str, message: Any) -> Grid:
        profile, base_frame = self._setup.profile, self._setup.robot.base_frame
        if kind == VOXELS:
            return decode_voxels(message, base_frame, profile.most_cells_received)
        cell_m = profile.map.resolution_m
        if kind == OCTOMAP:
            map_from_base = self._pose(frame_of(message), base_frame, message)
            leaves = decode_octomap(message, profile.map.occupied_above)
            return bridge(
                published_leaves(leaves, profile.map), map_from_base, profile.bridge, cell_m
            )

        odom_from_base = self._pose(self._settings.odom_frame, base_frame, message)
        cloud = self._to_cloud(kind, message)
        self._mapper = self._mapper or Mapper(profile)
        self._mapper.insert(cloud)
        grid = self._mapper.map(odom_from_base).grid
        assert grid is not None
        return grid

    def _to_cloud(self, kind: str, message: Any) -> Cloud:
        odom, frame = self._settings.odom_frame, frame_of(message)
        odom_from_frame = odom_from_sensor = self._pose(odom, frame, message)
        sensors = self._setup.sensors
        own = (each for each in sensors if frame in (each.frame_id, each.optical_frame))
        sensor = next(own, sensors[0] if sensors else None)
        range_m = sensor.range_m if sensor else (0.0, self._setup.profile.map.max_range_m)
        if sensor and frame in (odom, self._setup.robot.base_frame):
            # Rays clear space from where the camera is, and this frame is not the camera's.
            odom_from_sensor = self._pose(odom, sensor.frame_id, message)
        if kind == CLOUD:
            points = decode_cloud(message)
        elif self._camera_info is None:
            raise _TooEarlyError("no CameraInfo has arrived for the depth image")
        else:
            image = self._setup.profile.sensor
            rays = max(1, image.width * image.height // image.stride**2)
            points = decode_depth(message, self._camera_info, rays)
        kept = self._in_range(points, odom_from_frame, odom_from_sensor.translation, range_m)
        return Cloud(kept.astype(np.float32), odom_from_sensor, range_m)

    def _in_range(
        self, points: Floats, odom_from_frame: Pose, origin: Floats, range_m: tuple[float, float]
    ) -> Floats:
        valid = (np.abs(points) < 1e9).all(axis=1) & points.any(axis=1)
        self.invalid_points = int((~valid).sum())
        if not valid.any():
            raise InputError(f"the frame is empty: {len(points)} points, none of them valid")
        placed, (near_m, far_m) = odom_from_frame.apply(points[valid]), range_m
        ranges = np.linalg.norm(placed - origin, axis=1)
        kept = (ranges >= near_m) & (ranges <= far_m + _RANGE_SLACK_M)
        if not kept.any():
            middle = float(np.median(ranges))
            hint = "; are the values millimetres?" if near_m <= middle / 1000 <= far_m else ""
            raise InputError(
                f"every return is out of range ({near_m:g} to {far_m:g} m): "
                f"the median is {middle:.3g} m{hint}"
            )
        return np.asarray(placed[kept])

    def _pose(self, target: str, source: str, message: Any) -> Pose:
        try:
            return self._transforms.look_up(target, source, seconds(message.header.stamp))
        except InputError as error:
            raise _TooEarlyError(str(error)) from error
