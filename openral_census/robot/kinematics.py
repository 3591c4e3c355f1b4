"""A robot's tree of links, and the joint readings that move them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import matmul
from typing import Literal

import numpy as np

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats
from openral_census.geometry.chain import Chain, Frame
from openral_census.geometry.pose import Pose

JointPositions = Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class Joint:
    """One value that the robot reports [rad or m]."""

    name: str
    slides: bool = False
    role: Literal["base", "arm", "gripper"] = "arm"
    limits: tuple[float, float] | None = None
    curve: tuple[tuple[float, float], ...] = ()
    """Pairs of a reading and the physical position that it stands for, by rising reading."""

    def physical(self, reading: float) -> float:
        return float(np.interp(reading, *np.transpose(self.curve))) if self.curve else reading

    def reading(self, physical: float) -> float:
        if not self.curve:
            return physical
        positions, readings = np.transpose(sorted(pair[::-1] for pair in self.curve))
        # Keep any excess beyond the curve's ends, so that the limit check can catch it.
        beyond = physical - np.clip(physical, positions[0], positions[-1])
        return float(
            np.interp(physical, positions, readings) + beyond * np.sign(readings[-1] - readings[0])
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Drive:
    """What moves a link: `multiplier` times a joint's physical position, plus `offset`."""

    joint: Joint
    axis: Floats
    """A unit vector in the link's frame."""
    slides: bool
    sim_names: tuple[str, ...]
    """The names that a scene may give this joint, the likeliest first."""
    mimics: bool = False
    multiplier: float = 1.0
    offset: float = 0.0

    def position(self, reading: float) -> float:
        return self.joint.physical(reading) * self.multiplier + self.offset

    def reading(self, position: float) -> float:
        return self.joint.reading((position - self.offset) / self.multiplier)


@dataclass(frozen=True, eq=False)
class Link:
    name: str
    parent: str | None
    """The parent's name, or None for the root, whose pose is given in the base frame."""
    parent_from_link: Pose
    joint_name: str = ""
    """The name of the joint, fixed or not, that holds the link to its parent."""
    drive: Drive | None = None

    @property
    def is_driven(self) -> bool:
        """Whether the link moves on its parent for the kernel, which zeroes the base joints."""
        return self.drive is not None and self.drive.joint.role != "base"


@dataclass(frozen=True, eq=False)
class Kinematics:
    joints: tuple[Joint, ...]
    """The joints, in the manifest's order."""
    links: dict[str, Link]
    """The links by name, in the kernel's order: every parent before its children."""

    @cached_property
    def arm_joints(self) -> tuple[Joint, ...]:
        return tuple(joint for joint in self.joints if joint.role == "arm")

    @cached_property
    def base_joints(self) -> tuple[Joint, ...]:
        return tuple(joint for joint in self.joints if joint.role == "base")

    def lineage(self, name: str) -> list[Link]:
        """Return the links from the root down to this one."""
        link = self.links[name]
        return [*(self.lineage(link.parent) if link.parent else ()), link]

    def joints_above(self, name: str) -> tuple[Joint, ...]:
        """Return the joints that move this link in the base frame, from the base outward."""
        drives = (link.drive for link in self.lineage(name) if link.is_driven)
        return tuple(dict.fromkeys(drive.joint for drive in drives if drive))

    def base_from_links(self, positions: JointPositions) -> dict[str, Pose]:
        """Return each link's pose in the base frame. A joint that is left out counts as zero."""
        values = [joint.physical(positions.get(joint.name, 0.0)) for joint in self.joints]
        placed = zip(self.links, *self._chain.poses(np.array(values, np.float64)), strict=True)
        return {name: Pose(rotation, translation) for name, rotation, translation in placed}

    def frames(self, columns: Sequence[Joint]) -> list[Frame]:
        """Return a frame for each link, moved by the physical positions of these joints."""
        numbers = {name: number for number, name in enumerate(self.links)}
        frames = []
        for link in self.links.values():
            frame = Frame(numbers[link.parent] if link.parent else -1, link.parent_from_link)
            if drive := link.drive:
                is_read = link.is_driven and drive.joint in columns
                frame = replace(
                    frame,
                    axis=drive.axis,
                    slides=drive.slides,
                    column=columns.index(drive.joint) if is_read else -1,
                    multiplier=drive.multiplier,
                    offset=drive.offset,
                )
            frames.append(frame)
        return frames

    @cached_property
    def _chain(self) -> Chain:
        return Chain(self.frames(self.joints))


def tree_of(joints: Sequence[Joint], links: Sequence[Link], base_frame: str) -> Kinematics:
    """Build the tree from all links but the root, in kernel order: breadth first, then by name.

    Poses are given in `base_frame` if that is a link, and else in the root's frame.

    Raises:
        InputError: The links do not form one tree.
    """
    children = Counter(link.name for link in links)
    for name, count in children.items():
        if count > 1:
            raise InputError(f"joints: child_link {name!r} appears {count} times")
    roots = list(dict.fromkeys(str(link.parent) for link in links if link.parent not in children))
    if len(roots) > 1:
        raise InputError(
            f"joints: the links have {len(roots)} roots ({', '.join(roots)}), which OpenRAL's "
            "kernel refuses; mend a misspelt parent_link, or join them with fixed_attachments"
        )
    ordered = [Link(root, None, Pose()) for root in roots]
    for parent in ordered:
        below = (link for link in links if link.parent == parent.name)
        ordered += sorted(below, key=lambda link: link.name)
    if len(ordered) <= len(links):
        raise InputError("joints: the links form a loop")
    tree = Kinematics(tuple(joints), {link.name: link for link in ordered})
    if base_frame not in children:
        return tree
    root_from_base = reduce(matmul, (link.parent_from_link for link in tree.lineage(base_frame)))
    root = replace(ordered[0], parent_from_link=root_from_base.inverse())
    return Kinematics(tree.joints, tree.links | {root.name: root})
