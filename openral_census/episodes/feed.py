"""The live map of a scene that moves."""

from dataclasses import replace

from openral_census.census.setup import Setup
from openral_census.kernel.map import Map
from openral_census.mapping.camera import DepthFrame, capture_frames, depth_cameras
from openral_census.mapping.mapper import Mapper
from openral_census.mapping.settled import frames_to_saturate
from openral_census.scenes.scene import Scene

# So that 0.3 s at 10 Hz is frame 3, despite floating-point rounding.
_TIME_ROUNDING = 1e-6


class MapFeed:
    """Updates the live map at the sensor's rate, casting no new frame for an unchanged view."""

    def __init__(self, setup: Setup, rate_hz: float) -> None:
        self._setup = setup
        self._rate_hz = rate_hz
        self.mapper = Mapper(setup.profile, is_long=True)
        self.frames: list[DepthFrame] = []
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
            self.frames = capture_frames(scene, robot, profile.sensor)
            self.frames_cast += 1
            self._view = self._view_of(scene)
            self._repeats_left = frames_to_saturate(profile.map)
        if count := min(count, self._repeats_left):
            for cloud in [frame.cloud() for frame in self.frames] * count:
                self.mapper.insert(cloud)
            self._repeats_left -= count
            self._map = None

    def _view_of(self, scene: Scene) -> bytes:
        """Return a key of all that decides a depth frame. The robot counts only if a ray misses."""
        shapes = scene.geoms.shapes
        matters = ~scene.robot_geoms | any(map(_has_gaps, self.frames))
        cameras = depth_cameras(scene, self._setup.robot, self._setup.profile.sensor)
        poses = [camera.pinhole.frame_from_optical for camera in cameras]
        arrays = [scene.robot_geoms, shapes.positions[matters], shapes.rotations[matters]]
        arrays += [array for pose in poses for array in (pose.rotation, pose.translation)]
        return b"".join(array.tobytes() for array in arrays)


def _has_gaps(frame: DepthFrame) -> bool:
    near_m, far_m = frame.camera.range_m
    return bool(frame.world_ranges.min() < near_m or frame.world_ranges.max() > far_m)
