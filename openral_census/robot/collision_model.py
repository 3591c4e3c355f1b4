"""The collision model: all that the kernel knows of a robot."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from openral_census.base.errors import InputError, unknown_name
from openral_census.geometry.arrays import Floats, Ints
from openral_census.geometry.chain import Chain, Frame
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind
from openral_census.robot.kinematics import Joint, JointPositions, Kinematics, Link
from openral_census.robot.payload import Payload
from openral_census.robot.shapes import DOP_AXES, LinkShape


@dataclass(frozen=True, eq=False)
class CollisionModel:
    kinematics: Kinematics
    shapes: tuple[LinkShape, ...]
    """The shapes, sorted as the kernel does: capsules before boxes, each kind in link order."""
    allowed_pairs: frozenset[frozenset[str]] = frozenset()
    """Links that may meet. The kernel checks every other pair, neighbours too."""
    self_margin_m: float = 0.0
    load: "AttachedPayloads | None" = None

    def __post_init__(self) -> None:
        links = list(self.kinematics.links)
        ordered = sorted(self.shapes, key=lambda each: (each.shape.kind, links.index(each.link)))
        object.__setattr__(self, "shapes", tuple(ordered))

    @cached_property
    def links(self) -> tuple[str, ...]:
        """The checked links: those that have a shape."""
        shaped = {each.link for each in self.shapes}
        return tuple(name for name in self.kinematics.links if name in shaped)

    @cached_property
    def moving_links(self) -> tuple[str, ...]:
        return tuple(filter(self.kinematics.joints_above, self.links))

    @cached_property
    def joints(self) -> tuple[Joint, ...]:
        """The joints that move a shape, in the manifest's order. Every check needs them all."""
        moving = {joint for link in self.links for joint in self.kinematics.joints_above(link)}
        return tuple(joint for joint in self.kinematics.joints if joint in moving)

    @cached_property
    def carrying_links(self) -> frozenset[str]:
        """The checked links, and all between them and the root."""
        return frozenset(up.name for link in self.links for up in self.kinematics.lineage(link))

    @cached_property
    def sizes(self) -> Floats:
        return np.array([each.shape.size for each in self.shapes])

    @cached_property
    def half_extents(self) -> Floats:
        return np.array([each.half_extents_m for each in self.shapes])

    @cached_property
    def dops(self) -> tuple[Ints, Floats]:
        """The indices of the shapes with tight geometry, and their lower and upper DOP bounds."""
        tight = {number: each.tight for number, each in enumerate(self.shapes) if each.tight}
        bounds = np.array([(each.lower_m, each.upper_m) for each in tight.values()], np.float64)
        return np.array(list(tight), np.int64), bounds.reshape(len(tight), 2, len(DOP_AXES))

    @cached_property
    def shape_links(self) -> Ints:
        """The index in `links` of each shape's link."""
        return np.array([self.links.index(each.link) for each in self.shapes], np.int64)

    @cached_property
    def kinds(self) -> frozenset[Kind]:
        return frozenset(each.shape.kind for each in self.shapes)

    def shape_numbers(self, link: str) -> list[int]:
        return [number for number, each in enumerate(self.shapes) if each.link == link]

    def shapes_on(self, link: str) -> list[LinkShape]:
        return [each for each in self.shapes if each.link == link]

    def allows(self, first: str, second: str) -> bool:
        return first == second or frozenset((first, second)) in self.allowed_pairs

    @cached_property
    def checked_pairs(self) -> Ints:
        """The (n, 2) indices of the shapes that may not meet, in the kernel's order.

        Each shape is paired with those of earlier kinds, and then with the later ones of its own.
        For a model with payloads, these are the pairs of a carried object and a link.
        """
        by_link = np.array([[self._is_checked(a, b) for b in self.links] for a in self.links])
        kinds = np.array([each.shape.kind for each in self.shapes])
        is_later = np.triu(np.ones((len(kinds), len(kinds)), np.bool_), 1)
        in_order = (kinds < kinds[:, None]) | ((kinds == kinds[:, None]) & is_later)
        is_checked = by_link[np.ix_(self.shape_links, self.shape_links)]
        return np.ascontiguousarray(np.argwhere(in_order & is_checked), np.int64)

    def _is_checked(self, *links: str) -> bool:
        if not self.payloads:
            return not self.allows(*links)
        carried = [self.payloads[link] for link in links if link in self.payloads]
        return len(carried) == 1 and carried[0].spared_links.isdisjoint(links)

    def attach(self, payloads: Sequence[Payload]) -> "CollisionModel":
        """Return the model carrying only these payloads, each a link fixed to its holder."""
        bare = self.unladen
        if not payloads:
            return bare
        links = dict(bare.kinematics.links)
        for each in payloads:
            if each.link not in bare.kinematics.links:
                problem = unknown_name("link", each.link, bare.kinematics.links)
                raise InputError(f"{each.name}: is held by an {problem}")
            if each.name in links:
                raise InputError(f"{each.name}: is attached twice")
            links[each.name] = Link(each.name, each.link, each.link_from_object.restore())
        return replace(
            bare,
            kinematics=Kinematics(bare.kinematics.joints, links),
            shapes=(*bare.shapes, *(shape for each in payloads for shape in each.shapes)),
            load=AttachedPayloads(bare, {each.name: each for each in payloads}),
        )

    @property
    def unladen(self) -> "CollisionModel":
        return self.load.robot if self.load else self

    @property
    def payloads(self) -> Mapping[str, Payload]:
        return self.load.payloads if self.load else {}

    def only(self, links: Collection[str]) -> "CollisionModel":
        return replace(self, shapes=tuple(each for each in self.shapes if each.link in links))

    def with_tight_geometry_on(self, links: Collection[str]) -> "CollisionModel":
        kept = (each if each.link in links else replace(each, tight=None) for each in self.shapes)
        return replace(self, shapes=tuple(kept))

    def placements(self, positions: JointPositions) -> tuple[Floats, Floats]:
        """Return each shape's rotation and centre in the base frame. All `joints` are needed."""
        values = [joint.physical(positions[joint.name]) for joint in self.joints]
        rotations, centres = self.chain.poses(np.array(values, np.float64))
        return rotations[-len(self.shapes) :], centres[-len(self.shapes) :]

    def placed(
        self, positions: JointPositions, frame_from_base: Pose | None = None
    ) -> list[tuple[LinkShape, Pose]]:
        """Return each shape with its pose, in the base frame or in another."""
        poses = map(Pose, *self.placements(positions))
        return [
            (each, frame_from_base @ pose if frame_from_base else pose)
            for each, pose in zip(self.shapes, poses, strict=True)
        ]

    def bounds(self, positions: JointPositions, frame_from_base: Pose) -> Floats:
        """Return the lower and upper corner of a box round each shape, in another frame."""
        rotations, centres = self.placements(positions)
        reaches = np.abs(frame_from_base.rotation @ rotations) @ self.half_extents[:, :, None]
        return frame_from_base.apply(centres)[:, None] + reaches.reshape(-1, 1, 3) * [[-1], [1]]

    @cached_property
    def chain(self) -> Chain:
        """The frames of the links and then the shapes, moved by `joints`' physical positions."""
        links = list(self.kinematics.links)
        on_links = [Frame(links.index(each.link), each.link_from_shape) for each in self.shapes]
        return Chain(self.kinematics.frames(self.joints) + on_links)


@dataclass(frozen=True, eq=False)
class AttachedPayloads:
    """The payloads of a model, which the kernel checks after the robot and by other rules."""

    robot: CollisionModel
    payloads: dict[str, Payload]
