"""The robot that the kernel checks: its joints, its boxes and their forward kinematics."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from openral_census.errors import InputError, unknown_name
from openral_census.files.packaged import config_folder
from openral_census.files.yaml_file import read_yaml
from openral_census.geometry.arrays import Floats
from openral_census.geometry.chain import Chain, Frame
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Mesh
from openral_census.robot.manifest import (
    DepthSensor,
    Joint,
    Manifest,
    SimulationNames,
    TightGeometry,
)

DEFAULT_ROBOT = "panda_mobile"


@dataclass(frozen=True, eq=False)
class TightShape:
    """A link's 26-DOP, as bounds on 13 axes, and its hull. Both are in the box's frame."""

    lower_m: Floats
    upper_m: Floats
    hull: Mesh | None


@dataclass(frozen=True, eq=False)
class LinkBox:
    """The box that the kernel puts round one link."""

    link: str
    half_extents_m: Floats
    link_from_box: Pose
    tight: TightShape | None


@dataclass(frozen=True, eq=False)
class Robot:
    """A manifest that has been read and checked."""

    source: Path
    manifest: Manifest

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def base_frame(self) -> str:
        return self.manifest.base_frame

    @property
    def simulation(self) -> SimulationNames:
        return self.manifest.simulation or SimulationNames()

    @property
    def sha256(self) -> str:
        """Of the figures in use, so that a comment or a line ending does not change it."""
        return hashlib.sha256(self.manifest.model_dump_json().encode()).hexdigest()

    @cached_property
    def boxes(self) -> tuple[LinkBox, ...]:
        return tuple(
            LinkBox(
                geometry.link_name,
                np.array(geometry.shape.half_extents_m, np.float64),
                Pose.from_xyz_rpy(geometry.origin_xyz_rpy[:3], geometry.origin_xyz_rpy[3:]),
                _tight_shape(geometry.tight_geometry),
            )
            for geometry in self.manifest.collision_geometry
        )

    @cached_property
    def arm_joints(self) -> tuple[Joint, ...]:
        """The moving joints in manifest order, without those of the base and the gripper."""
        return tuple(
            joint
            for joint in self.manifest.joints
            if joint.joint_type != "fixed" and joint.role != "gripper" and not self.is_base(joint)
        )

    def is_base(self, joint: Joint) -> bool:
        return joint.role == "base" or joint.name in (self.manifest.base_joints or ())

    def depth_sensor(self, name: str | None) -> DepthSensor:
        """The depth sensor of that name, or the first."""
        sensors = {sensor.name: sensor for sensor in self.manifest.sensors if sensor}
        if name is None and sensors:
            return next(iter(sensors.values()))
        if name is None:
            raise InputError(f"{self.source}: sensors: none has modality 'depth'")
        if name not in sensors:
            raise InputError(f"{self.source}: {unknown_name('depth sensor', name, sensors)}")
        return sensors[name]

    def base_from_links(self, positions: Mapping[str, float]) -> dict[str, Pose]:
        """Forward kinematics. As in the kernel, the base joints count as zero.

        Raises:
            InputError: An arm joint is missing or not finite.
        """
        rotations, translations = self._frame_poses(positions)
        links = [self._root[0], *(joint.child_link for joint, _ in self._chain)]
        return {link: Pose(rotations[n], translations[n]) for n, link in enumerate(links)}

    def base_from_boxes(self, positions: Mapping[str, float]) -> dict[str, Pose]:
        placed = zip(self.boxes, *self.box_poses(positions), strict=True)
        return {box.link: Pose(rotation, translation) for box, rotation, translation in placed}

    def box_poses(self, positions: Mapping[str, float]) -> tuple[Floats, Floats]:
        """The same as arrays of rotations and centres, in the order of `boxes`."""
        rotations, translations = self._frame_poses(positions)
        return rotations[-len(self.boxes) :], translations[-len(self.boxes) :]

    @cached_property
    def box_half_extents_m(self) -> Floats:
        return np.array([box.half_extents_m for box in self.boxes])

    def _frame_poses(self, positions: Mapping[str, float]) -> tuple[Floats, Floats]:
        for joint in self.arm_joints:
            if (position := positions.get(joint.name)) is None:
                raise InputError(f"no position for joint {joint.name}")
            if not math.isfinite(position):
                raise InputError(f"joint {joint.name} is {position}")
        chain, movers = self._frames
        values = [positions.get(name, 0.0) if name else 0.0 for name in movers]
        return chain.poses(np.array(values, np.float64))

    @cached_property
    def _frames(self) -> tuple[Chain, list[str | None]]:
        """The root, the other links and then the boxes, with the joint that moves each."""
        frames, numbers = [Frame(-1, self._root[1])], {self._root[0]: 0}
        movers: list[str | None] = [None]
        for joint, parent_from_joint in self._chain:
            moves = joint.joint_type != "fixed" and not self.is_base(joint)
            axis = np.array(joint.axis_xyz) / math.hypot(*joint.axis_xyz) if moves else None
            numbers[joint.child_link], slides = len(frames), joint.joint_type == "prismatic"
            frames.append(Frame(numbers[joint.parent_link], parent_from_joint, axis, slides))
            movers.append(joint.name if moves else None)
        frames += [Frame(numbers[box.link], box.link_from_box) for box in self.boxes]
        return Chain(frames), movers + [None] * len(self.boxes)

    @cached_property
    def _root(self) -> tuple[str, Pose]:
        """The root link and its pose in the base frame; the same frame, if the base is no link."""
        root_from_base, link = Pose(), self.base_frame
        for joint, parent_from_joint in reversed(self._chain):
            if joint.child_link == link:
                root_from_base, link = parent_from_joint @ root_from_base, joint.parent_link
        return self.manifest.root_link, root_from_base.inverse()

    @cached_property
    def _chain(self) -> list[tuple[Joint, Pose]]:
        return [
            (joint, Pose.from_xyz_rpy(joint.origin_xyz, joint.origin_rpy))
            for joint in self.manifest.joints_root_first()
        ]


def _tight_shape(geometry: TightGeometry | None) -> TightShape | None:
    if geometry is None:
        return None
    hull = Mesh.hull_of(np.array(geometry.hull_vertices_m)) if geometry.hull_vertices_m else None
    return TightShape(np.array(geometry.dop_lo_m), np.array(geometry.dop_hi_m), hull)


def load_robot(file: str | Path | None = None) -> Robot:
    """Read a manifest; the packaged one by default.

    OpenRAL's own manifest has no `simulation` section, so it borrows the packaged one's.
    """
    packaged = config_folder() / f"{DEFAULT_ROBOT}.yaml"
    path = Path(file or packaged)
    manifest = read_yaml(path, Manifest)
    if manifest.simulation is None and manifest.name == DEFAULT_ROBOT:
        simulation = read_yaml(packaged, Manifest).simulation
        manifest = manifest.model_copy(update={"simulation": simulation})
    return Robot(path, manifest)
