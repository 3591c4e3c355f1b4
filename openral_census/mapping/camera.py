"""OpenRAL's simulated depth cameras: one ray a sampled pixel, with the robot transparent."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from openral_census.base.errors import InputError, unknown_name
from openral_census.base.profile import SensorSettings
from openral_census.geometry.arrays import (
    Floats,
    Mask,
    Vector,
    add,
    as_vector,
    compiled,
    row,
    scale,
)
from openral_census.geometry.pose import Pose
from openral_census.geometry.rays import Pinhole, cast_rays
from openral_census.geometry.shapes import Kind
from openral_census.robot.model import Robot
from openral_census.robot.sensors import DEFAULT_RANGE_M, Lens, Sensor
from openral_census.scenes.scene import Scene, SceneCamera


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points in `odom`, rounded to float32 once so that every consumer sees the same ones."""

    points: NDArray[np.float32]
    odom_from_optical: Pose
    range_m: tuple[float, float] = DEFAULT_RANGE_M
    """The sensor's range. A point at the far limit marks free space."""
    camera: str = ""


@dataclass(frozen=True, eq=False)
class DepthCamera:
    name: str
    pinhole: Pinhole
    range_m: tuple[float, float]


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """Ranges [m] by pixel, before the sensor's limits apply."""

    camera: DepthCamera
    world_ranges: Floats
    solid_ranges: Floats
    """The ranges to the world's solid geoms alone, without decoration."""
    robot_ranges: Floats

    def cloud(self) -> Cloud:
        """Return the frame's points.

        A ray that met only the robot clears space to the far limit.
        """
        camera, pinhole = self.camera, self.camera.pinhole
        rays = (as_vector(pinhole.origin), pinhole.directions.reshape(-1, 3))
        ranges = (self.world_ranges.ravel(), self.robot_ranges.ravel())
        points = _ray_ends(*rays, *ranges, *map(float, camera.range_m))
        return Cloud(points, pinhole.frame_from_optical, camera.range_m, camera.name)


@compiled
def _ray_ends(
    origin: Vector,
    directions: Floats,
    ranges: Floats,
    robot_ranges: Floats,
    near_m: float,
    far_m: float,
) -> NDArray[np.float32]:
    points, count = np.empty((len(ranges), 3), np.float32), 0
    for ray, range_m in enumerate(ranges):
        is_valid = near_m <= range_m <= far_m
        if is_valid or robot_ranges[ray] < range_m:
            end = add(origin, scale(row(directions, ray), range_m if is_valid else far_m))
            points[count, 0], points[count, 1], points[count, 2] = end
            count += 1
    return points[:count]


def sensors_in_use(robot: Robot, settings: SensorSettings) -> tuple[Sensor, ...]:
    """Return every depth sensor, or only the one that the profile names."""
    if settings.camera is not None and robot.sensors:
        raise InputError(
            f"--camera is for a manifest with no depth sensor, and {robot.source} has "
            f"{', '.join(sensor.name for sensor in robot.sensors)}"
        )
    named = {sensor.name: sensor for sensor in robot.sensors}
    if settings.name is None:
        return robot.sensors
    if settings.name not in named:
        raise InputError(f"{robot.source}: {unknown_name('depth sensor', settings.name, named)}")
    return (named[settings.name],)


def depth_cameras(scene: Scene, robot: Robot, settings: SensorSettings) -> list[DepthCamera]:
    """Return a camera for each of the robot's depth sensors.

    If it has none, use the scene camera that the profile names, or the first that is fixed to the
    world or the base.
    """
    if sensors := sensors_in_use(robot, settings):
        return [
            DepthCamera(s.camera, _pinhole(_place(s, scene, robot), s.lens, settings), s.range_m)
            for s in sensors
        ]
    still = (0, scene.bodies.welds[scene.binding.base_body])
    fixed = (
        name
        for name, camera in scene.cameras.items()
        if camera.rigid_with is not None and scene.bodies.welds[camera.rigid_with] in still
    )
    if (name := settings.camera or next(fixed, None)) is None:
        return []
    camera = _scene_camera(scene, name)
    lens = Lens.of_view(camera.fovy_deg, settings.width, settings.height)
    return [DepthCamera(name, _pinhole(camera.odom_from_optical, lens, settings), DEFAULT_RANGE_M)]


def capture_frames(scene: Scene, robot: Robot, settings: SensorSettings) -> list[DepthFrame]:
    return [_capture(scene, camera, settings) for camera in depth_cameras(scene, robot, settings)]


def capture_clouds(scene: Scene, robot: Robot, settings: SensorSettings) -> list[Cloud]:
    return [frame.cloud() for frame in capture_frames(scene, robot, settings)]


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


def _capture(scene: Scene, camera: DepthCamera, settings: SensorSettings) -> DepthFrame:
    """Capture one frame. Solids are cast apart from decoration, to explain stops without it."""
    pinhole = camera.pinhole
    visible = visible_world(scene, settings)
    on_solids = cast_ranges(scene, pinhole, visible & scene.geoms.solid)
    ranges = cast_ranges(scene, pinhole, visible & ~scene.geoms.solid, on_solids)
    on_robot = np.full_like(ranges, np.inf)
    if ranges.min() < camera.range_m[0] or ranges.max() > camera.range_m[1]:
        on_robot = cast_ranges(scene, pinhole, scene.robot_geoms)
    return DepthFrame(camera, ranges, on_solids, on_robot)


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
