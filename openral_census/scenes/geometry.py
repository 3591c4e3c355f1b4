"""All that a census reads from a scene, whether MuJoCo has just built it or a cache kept it."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from openral_census.errors import InputError, unknown_name
from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Shapes
from openral_census.scenes.binding import Binding
from openral_census.scenes.geoms import Geoms
from openral_census.scenes.state import State

# MuJoCo's cameras look down -z with y up.
_CAMERA_FROM_OPTICAL = Pose(np.diag([1.0, -1.0, -1.0]))


class SceneGeometry(ABC):
    """`odom` is MuJoCo's world frame. Bodies and geoms are numbered as MuJoCo numbers them."""

    state: State
    geoms: Geoms
    binding: Binding
    warnings: tuple[str, ...]

    @property
    @abstractmethod
    def joint_positions(self) -> dict[str, float]:
        """By manifest name."""

    @property
    @abstractmethod
    def contacts(self) -> tuple[Ints, Floats]:
        """MuJoCo's pairs of geoms, and the signed distance of each."""

    @property
    @abstractmethod
    def odom_from_cameras(self) -> dict[str, Pose]: ...

    @property
    @abstractmethod
    def body_names(self) -> list[str]:
        """Empty for a body that has none, as in the next."""

    @property
    @abstractmethod
    def geom_names(self) -> list[str]: ...

    @abstractmethod
    def odom_from_body(self, body: int) -> Pose: ...

    @property
    def odom_from_base(self) -> Pose:
        return self.odom_from_body(self.binding.base_body)

    @cached_property
    def robot_geoms(self) -> Mask:
        return self.binding.robot_bodies[self.geoms.bodies]

    @cached_property
    def solid_world_geoms(self) -> Ints:
        return np.flatnonzero(self.geoms.solid & ~self.robot_geoms)

    @cached_property
    def solid_world(self) -> Shapes:
        return self.geoms.shapes.select(self.solid_world_geoms)

    def solid_geoms_of(self, bodies: list[int]) -> Ints:
        return np.flatnonzero(self.geoms.solid & np.isin(self.geoms.bodies, bodies))

    def odom_from_optical(self, camera: str) -> Pose:
        if camera not in (cameras := self.odom_from_cameras):
            raise InputError(f"{self.state.origin}: {unknown_name('camera', camera, cameras)}")
        return cameras[camera] @ _CAMERA_FROM_OPTICAL

    def body_name(self, body: int) -> str:
        return self.body_names[body] or f"body #{body}"

    def geom_name(self, geom: int) -> str:
        return self.geom_names[geom] or f"geom #{geom}"
