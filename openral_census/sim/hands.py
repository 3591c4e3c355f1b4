"""A robot's hands: the link of each arm's last joint, and all below it."""

from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import Mask
from openral_census.geometry.pose import Pose
from openral_census.robot.kinematics import Kinematics
from openral_census.scenes.binding import Binding, bodies_below, body_pose
from openral_census.sim.rig import Rig
from openral_census.sim.world import World


@dataclass(frozen=True, eq=False)
class Hand:
    link: str
    touch_links: tuple[str, ...]
    """The links with shapes, from `link` down."""
    body: int
    geoms: Mask
    """Which geoms are the hand's solid ones."""
    body_from_tips: Pose
    """The middle of the outermost solid bodies: between a gripper's fingertips."""

    def tips_in(self, rig: Rig) -> Pose:
        return rig.pose_of(self.body) @ self.body_from_tips


def wrists_of(kinematics: Kinematics, binding: Binding) -> dict[str, int]:
    """Return the link of each arm's last joint, with that joint's id."""
    links = kinematics.links
    joints = binding.link_joints
    of_arms = [
        name for name in joints if (drive := links[name].drive) and drive.joint.role == "arm"
    ]
    above = {link.name for name in of_arms for link in kinematics.lineage(name)[:-1]}
    return {name: joints[name] for name in of_arms if name not in above}


def hands_of(world: World) -> list[Hand]:
    assert world.robot is not None
    wrists = wrists_of(world.robot.kinematics, world.binding).items()
    return [hand_at(world, link, int(world.model.jnt_bodyid[joint])) for link, joint in wrists]


def hand_at(world: World, link: str, body: int) -> Hand:
    assert world.robot is not None
    model, geoms, tree = world.model, world.geoms, world.robot.kinematics
    own = bodies_below(model, [body])[geoms.bodies] & geoms.solid
    solid = np.unique(geoms.bodies[own]).tolist()
    tips = [each for each in solid if bodies_below(model, [each])[solid].sum() == 1]
    middle = np.zeros(3)
    if tips:
        centres = geoms.shapes.positions[own & np.isin(geoms.bodies, tips)]
        middle = body_pose(world.start, body).inverse().apply(centres.mean(axis=0))
    below = [
        name for name in world.robot.model.links if link in (up.name for up in tree.lineage(name))
    ]
    return Hand(link, tuple(below), body, own, Pose(translation=middle))
