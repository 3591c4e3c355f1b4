"""Why the camera gives no return from a point on a surface."""

import math
from typing import Literal

import numpy as np

from openral_census.geometry.arrays import Floats, Mask, as_vector
from openral_census.geometry.convex import distances_to
from openral_census.geometry.rays import Pinhole
from openral_census.mapping.camera import cast_ranges, depth_camera, visible_world
from openral_census.profile import Profile
from openral_census.robot.model import Robot
from openral_census.robot.sensors import looking_at
from openral_census.scenes.scene import Scene

Unseen = Literal["outside_view", "too_near", "too_far", "hidden", "not_drawn"]


def why_unseen(scene: Scene, robot: Robot, profile: Profile, point: Floats) -> Unseen | None:
    """Return why a ray aimed at the point would not map it, or None. The robot is ignored."""
    settings, cell_m = profile.sensor, profile.map.resolution_m
    if (camera := depth_camera(scene, robot, settings)) is None:
        return "outside_view"
    pinhole = camera.pinhole
    column, row, depth = pinhole.projection @ (point - pinhole.origin) * pinhole.stride
    depth /= pinhole.stride
    if not (0 < column < pinhole.width * depth and 0 < row < pinhole.height * depth):
        return "outside_view"
    distance_m = float(np.linalg.norm(point - pinhole.origin))
    if distance_m < camera.range_m[0]:
        return "too_near"
    if distance_m > min(camera.range_m[1], profile.map.max_range_m):
        return "too_far"
    on_world_m = _range_m(scene, pinhole.origin, point, visible_world(scene, settings))
    if abs(on_world_m - distance_m) <= cell_m:
        return None
    return "hidden" if on_world_m < distance_m else "not_drawn"


def is_lost_to_the_robot(scene: Scene, robot: Robot, profile: Profile, point: Floats) -> bool:
    """Return whether the robot is in front of the point, or the self filter drops its return."""
    settings = profile.sensor
    if settings.self_filter_m is not None:
        placed = robot.model.placed(scene.joint_positions, scene.odom_from_base)
        gaps_m = (distances_to(each.at(pose), point[None]).item() for each, pose in placed)
        if min(gaps_m) <= settings.self_filter_m:
            return True
    if settings.sees_through_robot or (camera := depth_camera(scene, robot, settings)) is None:
        return False
    origin = camera.pinhole.origin
    return _range_m(scene, origin, point, scene.robot_geoms) < math.dist(origin, point)


def _range_m(scene: Scene, origin: Floats, towards: Floats, geoms: Mask) -> float:
    aimed = looking_at(as_vector(origin), as_vector(towards), (0.0, 0.0, 1.0))
    ray = Pinhole(aimed, 1, 1, fx=1.0, fy=1.0, cx=0.0, cy=0.0, stride=1)
    return float(cast_ranges(scene, ray, geoms).item())
