"""The live map of a scene that moves."""

from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Mask
from openral_census.geometry.shapes import Shapes
from openral_census.kernel.map import Map
from openral_census.mapping.camera import DepthFrame, capture_frame, depth_camera, visible_world
from openral_census.mapping.cloud import Cloud, map_from_odom
from openral_census.mapping.mapper import Mapper
from openral_census.scenes.scene import Scene

# So that 0.3 s at 10 Hz is frame 3, despite floating-point rounding.
_TIME_ROUNDING = 1e-6


class CameraFeed:
    """Updates the live map at the sensor's rate, casting no new frame for an unchanged view."""

    def __init__(self, setup: Setup, rate_hz: float) -> None:
        self._setup = setup
        self._rate_hz = rate_hz
        self.mapper = Mapper(setup.profile)
        self.frame: DepthFrame | None = None
        self.frames_cast = 0
        self._last_frame = -setup.profile.map.frames
        self._last_s: float | None = None
        self._view: tuple[Shapes, bytes, Mask] | None = None
        self._cloud: Cloud | None = None
        self._map: tuple[object, Map] | None = None

    def map_at(self, scene: Scene, time_s: float) -> Map:
        frame = int(time_s * self._rate_hz + _TIME_ROUNDING)
        # A loop that only sets poses leaves the clock standing, and must not freeze the map.
        due, self._last_s = frame - self._last_frame + (time_s == self._last_s), time_s
        if due > 0:
            self._last_frame = frame
            self._insert_view(scene, due)
        base = scene.odom_from_base
        made_of = (self.mapper.leaves, self._cloud, base.rows.tobytes())
        if self._map is None or self._map[0] != made_of:
            self._map = made_of, replace(self.mapper.map(base), is_gathered=True)
        return self._map[1]

    def _insert_view(self, scene: Scene, count: int) -> None:
        """Insert the current view `count` times, since a step may last several sensor periods."""
        if not self._sees_the_same(scene):
            self.frame = capture_frame(scene, self._setup.robot, self._setup.profile)
            self.frames_cast += 1
            self._view = (
                scene.geoms.shapes,
                self._viewpoint_of(scene),
                self._geoms_that_matter(scene),
            )
            cloud = self.frame.cloud() if self.frame else None
            if not (cloud and self._cloud and cloud.is_the_same_as(self._cloud)):
                self._cloud = cloud
        if self._cloud:
            self.mapper.insert(self._cloud, count)

    def _sees_the_same(self, scene: Scene) -> bool:
        if self._view is None:
            return False
        shapes, viewpoint, matters = self._view
        return viewpoint == self._viewpoint_of(scene) and scene.geoms.shapes.is_as(shapes, matters)

    def _geoms_that_matter(self, scene: Scene) -> Mask:
        visible = visible_world(scene, self._setup.profile.sensor)
        return visible | (scene.robot_geoms & self._shows_the_robot)

    def _viewpoint_of(self, scene: Scene) -> bytes:
        """Return a key that changes with the camera's pose or with which geoms are the robot's."""
        arrays: list[NDArray[Any]] = [scene.robot_geoms]
        if camera := depth_camera(scene, self._setup.robot, self._setup.profile.sensor):
            pose = camera.pinhole.frame_from_optical
            to_map = map_from_odom(self._setup.profile.map, scene.odom_from_base)
            arrays += [to_map.rotation, to_map.translation, pose.rotation, pose.translation]
        return b"".join(array.tobytes() for array in arrays)

    @property
    def _shows_the_robot(self) -> bool:
        """Whether the robot's pose can change the frame, by hiding things or where rays miss."""
        sensor = self._setup.profile.sensor
        if not sensor.sees_through_robot or sensor.self_filter_m is not None:
            return True
        if self.frame is None:
            return False
        near_m, far_m = self.frame.camera.range_m
        return bool(self.frame.world_ranges.min() < near_m or self.frame.world_ranges.max() > far_m)
