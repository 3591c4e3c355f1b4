"""OpenRAL's simulated depth camera: one ray a sampled pixel, with the robot transparent."""

from dataclasses import dataclass

import mujoco
import numpy as np
from numpy.typing import NDArray

from openral_census.geometry.arrays import Floats, Mask
from openral_census.geometry.pose import Pose
from openral_census.geometry.rays import Pinhole, shorten_ranges
from openral_census.geometry.shapes import Kind
from openral_census.profile import SensorSettings
from openral_census.robot.manifest import DepthSensor
from openral_census.scenes.geometry import SceneGeometry
from openral_census.scenes.scene import Scene


@dataclass(frozen=True, eq=False)
class Cloud:
    """Points in `odom`, rounded to float32 once so that every consumer sees the same ones."""

    points: NDArray[np.float32]
    odom_from_optical: Pose


def depth_camera(scene: SceneGeometry, sensor: DepthSensor, settings: SensorSettings) -> Pinhole:
    """The manifest's intrinsics rescaled to the profile's image; the camera's fovy is unused."""
    lens = sensor.intrinsics
    across, down = settings.width / lens.width, settings.height / lens.height
    return Pinhole(
        scene.odom_from_optical(sensor.camera),
        settings.width,
        settings.height,
        fx=lens.fx * across,
        fy=lens.fy * down,
        cx=lens.cx * across,
        cy=lens.cy * down,
        stride=settings.stride,
    )


@dataclass(frozen=True, eq=False)
class DepthFrame:
    """Ranges [m] by pixel, before the sensor's limits apply."""

    camera: Pinhole
    world_ranges: Floats
    robot_ranges: Floats

    def cloud(self, sensor: DepthSensor) -> Cloud:
        """A ray that met only the robot ends at the far limit, to clear the space there."""
        ranges, camera = self.world_ranges, self.camera
        valid = (ranges >= sensor.range_min_m) & (ranges <= sensor.range_max_m)
        kept = valid | (self.robot_ranges < ranges)
        ends = np.where(valid, ranges, sensor.range_max_m)
        points = camera.origin + camera.directions[kept] * ends[kept, None]
        return Cloud(points.astype(np.float32), camera.frame_from_optical)


def capture_frame(
    scene: SceneGeometry, sensor: DepthSensor, settings: SensorSettings
) -> DepthFrame:
    camera = depth_camera(scene, sensor, settings)
    ranges = cast_ranges(scene, camera, visible_world(scene, settings))
    on_robot = np.full_like(ranges, np.inf)
    if ranges.min() < sensor.range_min_m or ranges.max() > sensor.range_max_m:
        on_robot = cast_ranges(scene, camera, scene.robot_geoms)
    return DepthFrame(camera, ranges, on_robot)


def capture_cloud(scene: SceneGeometry, sensor: DepthSensor, settings: SensorSettings) -> Cloud:
    return capture_frame(scene, sensor, settings).cloud(sensor)


def visible_world(scene: SceneGeometry, settings: SensorSettings) -> Mask:
    """The geoms that can give a return."""
    geoms = scene.geoms
    return ~scene.robot_geoms & geoms.opaque & (geoms.solid | settings.sees_decoration)


def cast_ranges(scene: SceneGeometry, camera: Pinhole, geoms: Mask) -> Floats:
    """What `mj_ray` gives on each pixel [m] if only these geoms exist; infinity for a miss."""
    shapes = scene.geoms.shapes
    seen = geoms & scene.geoms.opaque
    fields = seen & (shapes.kinds == Kind.SDF)
    ranges = np.full(camera.directions.shape[:2], np.inf)
    shorten_ranges(camera, shapes.select(np.flatnonzero(seen & ~fields)), ranges)
    if fields.any():
        assert isinstance(scene, Scene), "a scene with a distance field is never cached"
        np.minimum(ranges, _cast_with_mujoco(scene, camera, fields), out=ranges)
    return ranges


def _cast_with_mujoco(scene: Scene, camera: Pinhole, geoms: Mask) -> Floats:
    """Only MuJoCo can evaluate a signed distance field."""
    model, hit = scene.model, np.zeros(1, np.int32)
    only_group_zero = np.array([1, 0, 0, 0, 0, 0], np.uint8)
    groups = model.geom_group.copy()
    model.geom_group[:] = ~geoms
    try:
        ranges = np.array(
            [
                mujoco.mj_ray(model, scene.data, camera.origin, ray, only_group_zero, True, -1, hit)
                for ray in camera.directions.reshape(-1, 3)
            ]
        )
    finally:
        model.geom_group[:] = groups
    return np.where(ranges < 0, np.inf, ranges).reshape(camera.directions.shape[:2])
