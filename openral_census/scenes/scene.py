"""One instant of a scene, as arrays that never change, with the robot told apart from the world."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from openral_census.geometry.arrays import Floats, Ints, Mask, Vector
from openral_census.geometry.pose import Pose
from openral_census.geometry.rays import Pinhole
from openral_census.geometry.shapes import Shape, Shapes
from openral_census.kernel.trip import Touch
from openral_census.scenes.binding import Binding, subtree
from openral_census.scenes.geoms import Flex, Geoms
from openral_census.scenes.state import State


@dataclass(frozen=True, eq=False)
class Bodies:
    """A scene's bodies as arrays, indexed by MuJoCo's body id."""

    names: list[str]
    """Each body's name, or an empty string if it has none."""
    parents: Ints
    welds: Ints
    """The topmost body that each is rigidly joined to; 0 for those fixed to the world."""
    rotations: Floats
    positions: Floats

    def under(self, tops: Collection[int]) -> Mask:
        """Return a mask of these bodies and all that they carry."""
        return subtree(self.parents, tops)


@dataclass(frozen=True, eq=False)
class Linkage:
    """How a scene's bodies are joined. Its first six arrays are indexed by MuJoCo's joint id."""

    bodies: Ints
    kinds: Ints
    anchors: Floats
    axes: Floats
    travels: Floats
    """How far each joint can move down and up from where it is; infinite if it has no limits."""
    moved: Floats
    """How far each joint is from where the model draws it."""
    excluded: Ints
    """The pairs of bodies that an `<exclude>` names."""
    tied: Ints
    """The pairs of bodies that an equality connects or welds."""
    paired: Ints
    """The pairs of geoms that a `<pair>` names."""
    masks: Ints
    """Each geom's `contype` and `conaffinity`."""


@dataclass(frozen=True, eq=False)
class SceneCamera:
    odom_from_optical: Pose
    fovy_deg: float | None
    """The vertical field of view, or None for an orthographic camera."""
    rigid_with: int | None
    """The body that the camera is fixed to; None for a camera that tracks or aims."""


@dataclass(frozen=True)
class SceneJoint:
    """The hinge or slide that moves a link. Its anchor and axis are in `odom`."""

    name: str
    slides: bool
    anchor: Vector
    axis: Vector
    position: float
    limits: tuple[float, float] | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Scene:
    """One instant of a scene. `odom` is MuJoCo's world frame, and ids are MuJoCo's."""

    state: State
    binding: Binding
    bodies: Bodies
    linkage: Linkage
    geoms: Geoms
    geom_names: list[str]
    cameras: dict[str, SceneCamera]
    joints: dict[str, SceneJoint]
    """The scene's joints, by the link that each moves."""
    joint_positions: dict[str, float]
    """The readings that the robot would report, by the manifest's joint names."""
    contact_geoms: Ints
    """MuJoCo's contacts, as pairs of geoms."""
    contact_gaps_m: Floats
    warnings: tuple[str, ...]
    flexes: tuple[Flex, ...] = ()
    carried: dict[str, int] = field(default_factory=dict)
    """The top body of each carried object, by the kernel's name. They count as the robot's."""
    is_handling: bool = False
    """Whether the robot is at work, so that its hands are meant to touch what can move."""
    place_target: int | None = None
    """The body on which a carried object is meant to be put."""
    touched_on_the_way: tuple[Touch, ...] = ()
    """The collisions since an episode's last step that are over by now."""
    picked_from: tuple[tuple[int, Pose], ...] = ()
    """Objects' top bodies, with poses that the camera saw them in before they were picked up."""
    cast_on_fields: Callable[[Pinhole, Mask], Floats] | None = None
    """Casts rays on the chosen signed distance fields, which only MuJoCo can evaluate."""

    def odom_from_body(self, body: int) -> Pose:
        return Pose(self.bodies.rotations[body], self.bodies.positions[body])

    @cached_property
    def odom_from_base(self) -> Pose:
        return self.odom_from_body(self.binding.base_body) @ self.binding.body_from_base

    @cached_property
    def robot_geoms(self) -> Mask:
        own = self.binding.robot_bodies[self.geoms.bodies]
        return np.asarray(own | self.carried_geoms if self.carried else own)

    @cached_property
    def geoms_in_contact(self) -> set[int]:
        return set(self.contact_geoms[self.contact_gaps_m <= 0].ravel().tolist())

    @cached_property
    def carried_geoms(self) -> Mask:
        return self.bodies.under(self.carried.values())[self.geoms.bodies]

    def geoms_of(self, link: str) -> list[int]:
        """Return the geoms of a checked link or a carried object; none if the scene lacks it."""
        if link in self.carried:
            return self.solid_geoms_under(self.carried[link])
        return self.binding.link_geoms.get(link, [])

    def solid_geoms_under(self, body: int) -> list[int]:
        found = np.flatnonzero(self.geoms.solid & self.bodies.under([body])[self.geoms.bodies])
        return list(found.tolist())

    def with_body_at(self, body: int, odom_from_body: Pose) -> "Scene":
        """Return the scene with a body and its subtree moved, and their contacts dropped."""
        motion = odom_from_body @ self.odom_from_body(body).inverse()
        bodies = self.bodies.under([body])
        geoms = bodies[self.geoms.bodies]

        def moved(which: Mask, placed: Bodies | Shapes) -> dict[str, Any]:
            rotations, positions = placed.rotations.copy(), placed.positions.copy()
            rotations[which] = motion.rotation @ rotations[which]
            positions[which] = motion.apply(positions[which])
            return {"rotations": rotations, "positions": positions}

        shapes = self.geoms.shapes
        kept = ~geoms[self.contact_geoms].any(axis=1)
        return replace(
            self,
            bodies=replace(self.bodies, **moved(bodies, self.bodies)),
            geoms=replace(self.geoms, shapes=replace(shapes, **moved(geoms, shapes))),
            contact_geoms=self.contact_geoms[kept],
            contact_gaps_m=self.contact_gaps_m[kept],
        )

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

    def geoms_near(self, geom: int) -> Mask:
        """Return a mask of the geoms whose bounds meet this one's."""
        if geom not in self._near:
            lower, upper = self.geom_bounds
            self._near[geom] = self.geoms.shapes.gap_bounds_to_box(lower[geom], upper[geom]) == 0
        return self._near[geom]

    @cached_property
    def _near(self) -> dict[int, Mask]:
        return {}

    def solid_geoms_of(self, bodies: Sequence[int]) -> Ints:
        is_chosen = np.zeros(len(self.bodies.names), np.bool_)
        is_chosen[list(bodies)] = True
        return np.flatnonzero(self.geoms.solid & is_chosen[self.geoms.bodies])

    def shapes_of(self, geoms: Iterable[int]) -> list[Shape]:
        return [self.geoms.shapes[geom] for geom in geoms]

    def body_name(self, body: int) -> str:
        return self.bodies.names[body] or f"body #{body}"

    def body_name_of(self, geom: int) -> str:
        return self.body_name(self.geoms.bodies[geom])

    def geom_name(self, geom: int) -> str:
        return self.geom_names[geom] or f"geom #{geom}"
