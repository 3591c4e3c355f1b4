"""A depth camera with another pose or field of view, as a manifest's entry."""

import math
import zlib
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from transforms3d.euler import mat2euler

from openral_census.base.errors import InputError
from openral_census.base.files.yaml_file import OwnSection, Positive, Triple
from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Vector, as_vector
from openral_census.geometry.pose import Pose
from openral_census.mapping.camera import depth_camera
from openral_census.robot.sensors import (
    BODY_FROM_OPTICAL,
    DEFAULT_RANGE_M,
    Lens,
    Sensor,
    looking_at,
)
from openral_census.robot.sources.manifest_sensors import sensor_of
from openral_census.robot.sources.schema import DepthSensorEntry
from openral_census.scenes.scene import Scene

_NEW_FOV_DEG, _NEW_RATE_HZ = 60.0, 10.0


class CameraChanges(OwnSection):
    fov_deg: Annotated[Positive, Field(lt=180)] | None = None
    """The vertical field of view."""
    position_m: Triple | None = None
    target_m: Triple | None = None
    """The point that the camera looks at. Like `position_m`, it is in the base frame."""


@dataclass(frozen=True, eq=False)
class CameraMounting:
    """The present camera, and the body that another would be fixed to.

    Vectors are in the base frame.
    """

    sensor: Sensor
    is_in_the_manifest: bool
    position_m: Vector | None
    hands_m: Vector
    up: Vector
    base_frame: str
    base_body: str
    body_from_base: Pose

    @staticmethod
    def of(scene: Scene, setup: Setup) -> "CameraMounting":
        settings, base_from_odom = setup.profile.sensor, scene.odom_from_base.inverse()
        camera = depth_camera(scene, setup.robot, settings)
        fov_deg = scene.cameras[camera.name].fovy_deg if camera and not setup.sensor else None
        sensor = setup.sensor or Sensor(
            name="depth",
            frame_id="depth_optical_frame",
            optical_frame="depth_optical_frame",
            lens=Lens.of_view(fov_deg or _NEW_FOV_DEG, settings.width, settings.height),
            range_m=DEFAULT_RANGE_M,
            camera=camera.name if camera else "",
        )
        tree, links = setup.robot.kinematics, setup.model.links
        poses = tree.base_from_links(scene.joint_positions)
        most = max(len(tree.joints_above(link)) for link in links)
        ends = [poses[link].translation for link in links if len(tree.joints_above(link)) == most]
        return CameraMounting(
            sensor,
            setup.sensor is not None,
            as_vector(base_from_odom.apply(camera.pinhole.origin)) if camera else None,
            as_vector(np.mean(ends, axis=0).round(3)),
            as_vector(base_from_odom.rotation[:, 2].round(6) + 0.0),
            setup.robot.base_frame,
            scene.bodies.names[scene.binding.base_body],
            scene.binding.body_from_base,
        )

    def changed(self, changes: CameraChanges) -> tuple[Sensor, dict[str, Any]]:
        """Return the sensor, and the keys to set in its entry."""
        sensor, lens = self.sensor, self.sensor.lens
        if changes.fov_deg:
            scale = lens.height / 2 / math.tan(math.radians(changes.fov_deg) / 2) / lens.fy
            lens = replace(lens, fx=round(lens.fx * scale, 3), fy=round(lens.fy * scale, 3))
        entry: dict[str, Any] = {"name": sensor.name, "frame_id": sensor.frame_id}
        if not self.is_in_the_manifest:
            entry |= {"modality": "depth", "rate_hz": _NEW_RATE_HZ}
            entry["metadata"] = {"mjcf_camera": sensor.camera}
        entry["intrinsics"] = asdict(lens)
        if (position_m := changes.position_m or self.position_m) is None:
            raise InputError("there is no camera yet, so give camera.position_m too")
        if not (changes.position_m or changes.target_m):
            return replace(sensor, lens=lens), entry
        entry |= self._mount(position_m, changes.target_m or self.hands_m)
        moved = sensor_of(DepthSensorEntry.model_validate(entry), lens)
        return replace(moved, range_m=sensor.range_m), entry

    def _mount(self, position_m: Vector, target_m: Vector) -> dict[str, Any]:
        if math.dist(position_m, target_m) < 1e-3:
            raise InputError("camera.position_m and camera.target_m are the same point")
        pose = looking_at(position_m, target_m, self.up)
        if "optical" not in self.sensor.frame_id:
            pose = pose @ BODY_FROM_OPTICAL.inverse()
        origin = _listed([*position_m, *mat2euler(pose.rotation, "sxyz")])
        entry: dict[str, Any] = {
            "parent_frame": self.base_frame,
            "static_transform_xyz_rpy": origin,
            # A scene's camera wins over the manifest's pose, so each pose has a name of its own.
            "metadata": {"mjcf_camera": f"tuned_depth_{zlib.crc32(repr(origin).encode()):08x}"},
        }
        if self.base_body:
            position, target = self.body_from_base.apply(np.array([position_m, target_m]))
            entry["sim_placement"] = {
                "parent_body": self.base_body,
                "pos": _listed(position),
                "target": _listed(target),
                "up": _listed(self.body_from_base.rotation @ self.up),
            }
        return entry


def _listed(values: Any) -> list[float]:
    return [round(float(value), 6) + 0.0 for value in values]
