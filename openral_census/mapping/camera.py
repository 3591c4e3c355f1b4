"""OpenRAL's simulated depth camera: one ray for each sampled pixel."""

from dataclasses import dataclass, replace

import numpy as np

from openral_census.base.errors import InputError, unknown_name
from openral_census.geometry.arrays import (
    Floats,
    Mask,
    compiled,
    row,
    scale,
)
from openral_census.geometry.convex import distances_to
from openral_census.geometry.pose import Pose
from openral_census.geometry.rays import Pinhole, cast_rays
from openral_census.geometry.shapes import Kind
from openral_census.kernel.joints import why_unusable
from openral_census.mapping.cloud import Cloud, Sight, Singles, map_from_odom, moved_as_pcl
from openral_census.profile import Profile, SensorSettings
from openral_census.robot.model import Robot
from openral_census.robot.sensors import DEFAULT_RANGE_M, Lens, Sensor
from openral_census.scenes.cameras import ORTHOGRAPHIC
from openral_census.scenes.scene import Scene, SceneCamera


@dataclass(frozen=True, eq=False)
class DepthCamera:
    name: str
    pinhole: Pinhole
    range_m: tuple[float, float]


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """Ranges [m] by pixel, before the sensor's limits apply. NaN is a ray that gives no point."""

    camera: DepthCamera
    map_from_odom: Pose
    world_ranges: Floats
    solid_ranges: Floats
    """The ranges to the world's solid geoms alone, without decoration."""
    robot_ranges: Floats

    def optical_points(self) -> Singles:
        """Return the points that the HAL sends. A ray that met only the robot ends at the limit."""
        directions = self.camera.pinhole.optical_directions.reshape(-1, 3)
        ranges = (self.world_ranges.ravel(), self.robot_ranges.ravel())
        return _ray_ends(directions, *ranges, *map(float, self.camera.range_m))

    def cloud(self) -> Cloud:
        camera = self.camera
        pose = self.map_from_odom @ camera.pinhole.frame_from_optical
        return Cloud(moved_as_pcl(self.optical_points(), pose), pose, camera.range_m, camera.name)

    def sight(self) -> Sight:
        return Sight(self.cloud(), replace(self, world_ranges=self.solid_ranges).cloud())


@compiled
def _ray_ends(
    directions: Floats, ranges: Floats, robot_ranges: Floats, near_m: float, far_m: float
) -> Singles:
    points, count = np.empty((len(ranges), 3), np.float32), 0
    for ray, range_m in enumerate(ranges):
        is_valid = near_m <= range_m <= far_m
        if is_valid or robot_ranges[ray] < range_m:
            end = scale(row(directions, ray), range_m if is_valid else far_m)
            points[count, 0], points[count, 1], points[count, 2] = end
            count += 1
    return points[:count]


def sensor_in_use(robot: Robot, settings: SensorSettings) -> Sensor | None:
    """Return the one depth sensor that is mapped, or None if the robot has none."""
    named = {sensor.name: sensor for sensor in robot.sensors}
    if settings.camera is not None and named:
        raise InputError(
            f"--camera is for a manifest with no depth sensor, and {robot.source} has "
            f"{', '.join(named)}"
        )
    if settings.name is None and len(named) > 1:
        raise InputError(
            f"{robot.source}: has {len(named)} depth sensors ({', '.join(named)}), and OpenRAL "
            "maps one; choose it with --set sensor.name=NAME"
        )
    if settings.name is None:
        return next(iter(named.values()), None)
    if settings.name not in named:
        raise InputError(f"{robot.source}: {unknown_name('depth sensor', settings.name, named)}")
    return named[settings.name]


def depth_camera(scene: Scene, robot: Robot, settings: SensorSettings) -> DepthCamera | None:
    """Return the camera of the robot's depth sensor.

    If it has none, use the scene camera that the profile names, or the first that is fixed to the
    world or the base.
    """
    if sensor := sensor_in_use(robot, settings):
        pinhole = _pinhole(_place(sensor, scene, robot), sensor.lens, settings)
        return DepthCamera(sensor.camera, pinhole, sensor.range_m)
    still = (0, scene.bodies.welds[scene.binding.base_body])
    fixed = (
        name
        for name, camera in scene.cameras.items()
        if camera.rigid_with is not None and scene.bodies.welds[camera.rigid_with] in still
        if camera.fovy_deg is not None
    )
    if (name := settings.camera or next(fixed, None)) is None:
        return None
    camera = _scene_camera(scene, name)
    if camera.fovy_deg is None:
        raise InputError(f"{scene.state.origin}: camera {name} {ORTHOGRAPHIC}")
    lens = Lens.of_view(camera.fovy_deg, settings.width, settings.height)
    return DepthCamera(name, _pinhole(camera.odom_from_optical, lens, settings), DEFAULT_RANGE_M)


def capture_frame(scene: Scene, robot: Robot, profile: Profile) -> DepthFrame | None:
    """Capture one frame, or return None if there is no camera."""
    settings = profile.sensor
    if (camera := depth_camera(scene, robot, settings)) is None:
        return None
    pinhole = camera.pinhole
    visible = visible_world(scene, settings)
    # Solids are cast apart from decoration, to explain stops without it.
    on_solids = cast_ranges(scene, pinhole, visible & scene.geoms.solid)
    ranges = cast_ranges(scene, pinhole, visible & ~scene.geoms.solid, on_solids)
    on_robot = np.full_like(ranges, np.inf)
    near_m, far_m = camera.range_m
    if not settings.sees_through_robot:
        on_robot = cast_ranges(scene, pinhole, scene.robot_geoms)
    elif ranges.min() < near_m or ranges.max() > far_m:
        # The robot matters only to rays that get no return from the world.
        is_lost = (ranges < near_m) | (on_solids > far_m)
        known = np.where(is_lost, on_solids, -np.inf)
        on_robot = np.where(is_lost, cast_ranges(scene, pinhole, scene.robot_geoms, known), np.inf)
    for each in (ranges, on_solids):
        if not settings.sees_through_robot:
            each[on_robot < each] = np.nan
        if settings.self_filter_m is not None:
            each[_near_shapes(scene, robot, pinhole, each, settings.self_filter_m)] = np.nan
    to_map = map_from_odom(profile.map, scene.odom_from_base)
    return DepthFrame(camera, to_map, ranges, on_solids, on_robot)


def capture_cloud(scene: Scene, robot: Robot, profile: Profile) -> Cloud | None:
    frame = capture_frame(scene, robot, profile)
    return frame.cloud() if frame else None


def _near_shapes(
    scene: Scene, robot: Robot, camera: Pinhole, ranges: Floats, within_m: float
) -> Mask:
    """Return which pixels' returns are this near to one of the kernel's shapes."""
    is_near = np.zeros(ranges.shape, np.bool_)
    if why_unusable(robot.model, scene.joint_positions):
        return is_near
    returned = np.isfinite(ranges)
    points = camera.origin + camera.directions[returned] * ranges[returned, None]
    for each, pose in robot.model.placed(scene.joint_positions, scene.odom_from_base):
        is_near[returned] |= distances_to(each.at(pose), points) <= within_m
    return is_near


def visible_world(scene: Scene, settings: SensorSettings) -> Mask:
    """Return a mask of the geoms that can give a depth return."""
    geoms = scene.geoms
    return ~scene.robot_geoms & geoms.opaque & (geoms.solid | settings.sees_decoration)


def cast_ranges(scene: Scene, camera: Pinhole, geoms: Mask, known: Floats | None = None) -> Floats:
    """Return each pixel's range [m] to these geoms, as `mj_ray` would; infinity for a miss.

    Where the `known` ranges to other geoms are less, they stay.
    """
    shapes = scene.geoms.shapes
    seen = geoms & scene.geoms.opaque
    fields = seen & (shapes.kinds == Kind.SDF)
    ranges = np.full(camera.directions.shape[:2], np.inf) if known is None else known.copy()
    cast_rays(camera, shapes, ranges, np.flatnonzero(seen & ~fields))
    if fields.any() and scene.cast_on_fields:
        np.minimum(ranges, scene.cast_on_fields(camera, fields), out=ranges)
    return ranges


def _pinhole(odom_from_optical: Pose, lens: Lens, settings: SensorSettings) -> Pinhole:
    """Return the camera with its intrinsics rescaled to the profile's image size."""
    across, down = settings.width / lens.width, settings.height / lens.height
    return Pinhole(
        odom_from_optical,
        settings.width,
        settings.height,
        fx=lens.fx * across,
        fy=lens.fy * down,
        cx=lens.cx * across,
        cy=lens.cy * down,
        stride=settings.stride,
    )


def _place(sensor: Sensor, scene: Scene, robot: Robot) -> Pose:
    on_body = sensor.on_body
    on_link = sensor.on_link
    bodies = scene.bodies.names
    if sensor.camera not in scene.cameras and on_body and on_body.parent in bodies:
        return scene.odom_from_body(bodies.index(on_body.parent)) @ on_body.parent_from_optical
    if sensor.camera not in scene.cameras and on_link:
        base_from = {robot.base_frame: Pose()} | robot.kinematics.base_from_links(
            scene.joint_positions
        )
        if on_link.parent in base_from:
            return scene.odom_from_base @ base_from[on_link.parent] @ on_link.parent_from_optical
    if sensor.camera not in scene.cameras and on_body:
        problem = unknown_name("sim_placement.parent_body", on_body.parent, filter(None, bodies))
        raise InputError(f"{scene.state.origin}: sensor {sensor.name}: {problem}")
    return _scene_camera(scene, sensor.camera).odom_from_optical


def _scene_camera(scene: Scene, name: str) -> SceneCamera:
    if name not in scene.cameras:
        raise InputError(f"{scene.state.origin}: {unknown_name('camera', name, scene.cameras)}")
    return scene.cameras[name]
