"""One instant of a scene, as arrays that never change, with the robot told apart from the world."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from openral_census.geometry.arrays import Floats, Ints, Mask, Vector
from openral_census.geometry.pose import Pose
from openral_census.geometry.rays import Pinhole
from openral_census.geometry.shapes import Shape, Shapes
from openral_census.scenes.binding import Binding
from openral_census.scenes.geoms import Flex, Geoms
from openral_census.scenes.state import State


@dataclass(frozen=True, eq=False)
class Bodies:
    """By MuJoCo's body id."""

    names: list[str]
    """An empty string for a body that has no name."""
    parents: Ints
    welds: Ints
    """The topmost body that it is rigidly joined to; 0 for all that are fixed to the world."""
    rotations: Floats
    positions: Floats


@dataclass(frozen=True, eq=False)
class SceneCamera:
    odom_from_optical: Pose
    fovy_deg: float
    rigid_with: int | None
    """The body that it is fixed to; None for a camera that tracks or aims."""


@dataclass(frozen=True)
class SceneJoint:
    """The hinge or slide that moves a link. Its line is in `odom`."""

    name: str
    slides: bool
    anchor: Vector
    axis: Vector
    position: float
    limits: tuple[float, float] | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Scene:
    """`odom` is MuJoCo's world frame. Bodies and geoms are numbered as MuJoCo numbers them."""

    state: State
    binding: Binding
    bodies: Bodies
    geoms: Geoms
    geom_names: list[str]
    cameras: dict[str, SceneCamera]
    joints: dict[str, SceneJoint]
    """By the link that each moves."""
    joint_positions: dict[str, float]
    """What the robot would report, by the manifest's names."""
    contact_geoms: Ints
    """MuJoCo's contacts, as pairs of geoms."""
    contact_gaps_m: Floats
    warnings: tuple[str, ...]
    flexes: tuple[Flex, ...] = ()
    cast_on_fields: Callable[[Pinhole, Mask], Floats] | None = None
    """Ranges to these signed distance fields, which only MuJoCo can evaluate."""

    def odom_from_body(self, body: int) -> Pose:
        return Pose(self.bodies.rotations[body], self.bodies.positions[body])

    @cached_property
    def odom_from_base(self) -> Pose:
        return self.odom_from_body(self.binding.base_body) @ self.binding.body_from_base

    @cached_property
    def robot_geoms(self) -> Mask:
        return self.binding.robot_bodies[self.geoms.bodies]

    @cached_property
    def solid_world_geoms(self) -> Ints:
        return np.flatnonzero(self.geoms.solid & ~self.robot_geoms)

    @cached_property
    def solid_world(self) -> Shapes:
        return self.geoms.shapes.select(self.solid_world_geoms)

    @property
    def geom_bounds(self) -> tuple[Floats, Floats]:
        """The corners of a box round each geom, in `odom`."""
        return self.geoms.shapes.own_bounds

    def solid_geoms_of(self, bodies: Sequence[int]) -> Ints:
        return np.flatnonzero(self.geoms.solid & np.isin(self.geoms.bodies, bodies))

    def shapes_of(self, geoms: Iterable[int]) -> list[Shape]:
        return [self.geoms.shapes[geom] for geom in geoms]

    def body_name(self, body: int) -> str:
        return self.bodies.names[body] or f"body #{body}"

    def body_name_of(self, geom: int) -> str:
        return self.body_name(self.geoms.bodies[geom])

    def geom_name(self, geom: int) -> str:
        return self.geom_names[geom] or f"geom #{geom}"
