"""A robot, as plain values from any source."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Literal

from openral_census.base.errors import InputError, unknown_name
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import Joint, Kinematics
from openral_census.robot.sensors import Sensor

ModelSource = Literal["manifest", "mjcf", "derived", "kernel"]


@dataclass(frozen=True)
class UncheckedPart:
    bodies: tuple[str, ...]
    stands_on_floor: bool = False


@dataclass(frozen=True)
class SimulationNames:
    """How the robot is named in a scene. What this leaves out is read off the body tree."""

    base_body: str | None = None
    body_prefixes: tuple[str, ...] = ()
    link_bodies: dict[str, str] = field(default_factory=dict)
    unchecked_parts: dict[str, UncheckedPart] = field(default_factory=dict)
    # The repr goes into a robot's hash, which must stay what stored runs hold.
    root_bodies: tuple[str, ...] = field(default=(), repr=False)
    base_xyz_rpy: tuple[float, ...] = field(default=(0.0,) * 6, repr=False)
    base_is_free: bool = field(default=False, repr=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class Robot:
    name: str
    source: Path
    base_frame: str
    model: CollisionModel
    model_source: ModelSource = "manifest"
    sensors: tuple[Sensor, ...] = ()
    simulation: SimulationNames = field(default_factory=SimulationNames)
    sha256: str = ""
    """A hash of the values in use, so that a comment or a line ending does not change it."""
    warnings: tuple[str, ...] = ()
    reads_other_files: bool = False
    """Whether the manifest takes shapes from other manifests or from an MJCF."""
    is_default: bool = False
    """Whether this is the default robot, used because the user named none."""
    is_auto: bool = False
    """Whether its manifest is the copy that `auto` made, which no user has chosen or edited."""

    @property
    def kinematics(self) -> Kinematics:
        return self.model.kinematics

    @property
    def is_derived_from_a_scene(self) -> bool:
        return self.model_source == "derived" and bool(self.simulation.root_bodies)

    @cached_property
    def posed_joints(self) -> tuple[Joint, ...]:
        """The joints in a list of positions: the arm's, and any gripper's that moves a shape."""
        posed = {*self.kinematics.arm_joints, *self.model.joints}
        return tuple(joint for joint in self.kinematics.joints if joint in posed)

    def name_positions(self, given: Sequence[float] | Mapping[str, float]) -> dict[str, float]:
        """Validate a user's joint positions and key them by name. A list may omit the grippers."""
        if not isinstance(given, Mapping):
            is_arm_only = len(given) == len(self.kinematics.arm_joints)
            joints = self.kinematics.arm_joints if is_arm_only else self.posed_joints
            names = [joint.name for joint in joints]
            if len(given) != len(names):
                raise InputError(
                    f"joints: {len(given)} values for {len(names)}: {', '.join(names)}"
                )
            given = dict(zip(names, given, strict=True))
        valid = [joint.name for joint in self.kinematics.joints]
        for name, position in given.items():
            if name not in valid:
                raise InputError(f"joints: {unknown_name('joint', str(name), valid)}")
            if not isinstance(position, Real) or not math.isfinite(position):
                raise InputError(f"joints: {name} is {position}")
        return {name: float(position) for name, position in given.items()}
