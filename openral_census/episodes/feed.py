"""The live map of a scene that moves."""

from dataclasses import replace

from openral_census.census.setup import Setup
from openral_census.kernel.map import Map
from openral_census.mapping.camera import DepthFrame, capture_frame, depth_camera
from openral_census.mapping.cloud import map_from_odom
from openral_census.mapping.mapper import Mapper
from openral_census.mapping.settled import frames_to_saturate
from openral_census.scenes.scene import Scene

# So that 0.3 s at 10 Hz is frame 3, despite floating-point rounding.
_TIME_ROUNDING = 1e-6


class CameraFeed:
    """Updates the live map at the sensor's rate, casting no new frame for an unchanged view."""

    def __init__(self, setup: Setup, rate_hz: float) -> None:
        self._setup = setup
        self._rate_hz = rate_hz
        self.mapper = Mapper(setup.profile, is_long=True)
        self.frame: DepthFrame | None = None
        self.frames_cast = 0
        self._last_frame = -setup.profile.map.frames
        self._view: bytes | None = None
        self._repeats_left = 0
        self._map: tuple[bytes, Map] | None = None

    def map_at(self, scene: Scene, time_s: float) -> Map:
        frame = int(time_s * self._rate_hz + _TIME_ROUNDING)
        if (due := frame - self._last_frame) > 0:
            self._last_frame = frame
            self._insert_view(scene, due)
        base = scene.odom_from_base
        placement = base.rotation.tobytes() + base.translation.tobytes()
        if self._map is None or self._map[0] != placement:
            self._map = placement, replace(self.mapper.map(base), is_gathered=True)
        return self._map[1]

    def _insert_view(self, scene: Scene, count: int) -> None:
        """Insert the current view `count` times, since a step may last several sensor periods."""
        robot = self._setup.robot
        profile = self._setup.profile
        if self._view != self._view_of(scene):
            self.frame = capture_frame(scene, robot, profile)
            self.frames_cast += 1
            self._view = self._view_of(scene)
            self._repeats_left = frames_to_saturate(profile.map)
        if count := min(count, self._repeats_left):
            for cloud in [self.frame.cloud()] * count if self.frame else ():
                self.mapper.insert(cloud)
            self._repeats_left -= count
            self._map = None

    def _view_of(self, scene: Scene) -> bytes:
        """Return a key of all that decides a depth frame."""
        shapes = scene.geoms.shapes
        matters = ~scene.robot_geoms | self._shows_the_robot
        arrays = [scene.robot_geoms, shapes.positions[matters], shapes.rotations[matters]]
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
