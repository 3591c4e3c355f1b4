"""Why the camera gives no return from a point on a surface."""

from typing import Literal

import numpy as np

from openral_census.geometry.arrays import Floats, as_vector
from openral_census.geometry.rays import Pinhole
from openral_census.mapping.camera import cast_ranges, depth_camera, visible_world
from openral_census.profile import Profile
from openral_census.robot.model import Robot
from openral_census.robot.sensors import looking_at
from openral_census.scenes.scene import Scene

Unseen = Literal["outside_view", "too_near", "too_far", "hidden", "not_drawn"]


def why_unseen(scene: Scene, robot: Robot, profile: Profile, point: Floats) -> Unseen | None:
    """Return None if a ray aimed at the point would put it in the map, to within a cell."""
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
    aimed = looking_at(as_vector(pinhole.origin), as_vector(point), (0.0, 0.0, 1.0))
    ray = Pinhole(aimed, 1, 1, fx=1.0, fy=1.0, cx=0.0, cy=0.0, stride=1)
    on_world_m = cast_ranges(scene, ray, visible_world(scene, settings)).item()
    if on_world_m < distance_m - cell_m:
        return "hidden"
    if on_world_m > distance_m + cell_m:
        return "not_drawn"
    # The robot is at the point, so a filter round its shapes drops the return.
    if settings.self_filter_m is not None:
        return "hidden"
    if not settings.sees_through_robot:
        return "hidden" if cast_ranges(scene, ray, scene.robot_geoms).item() < distance_m else None
    return None
