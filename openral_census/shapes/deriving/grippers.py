"""Which links are a gripper's fingers."""

import re
from collections import defaultdict

import numpy as np

from openral_census.geometry.convex import extreme_points
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.fingers import Branch, are_fingers
from openral_census.robot.kinematics import Kinematics, Link

_BASE = ""
_GRIPPER_WORDS = re.compile("finger|jaw|claw|knuckle|thumb|gripper", re.IGNORECASE)


def movers_of(kinematics: Kinematics, link: str) -> list[str]:
    """Return the links from the base down to this one that move on their parents."""
    return [each.name for each in kinematics.lineage(link) if each.is_driven]


def find_fingers(model: CollisionModel) -> dict[str, str]:
    """Return the hand link of each finger link, or an empty name if the hand is the base."""
    kinematics = model.kinematics
    movers = {link: movers_of(kinematics, link) for link in kinematics.links}
    branches = defaultdict(list)
    for link, chain in movers.items():
        if chain and chain[-1] == link:
            branches[[_BASE, *chain][-2]].append(link)

    def described(link: str) -> Branch:
        joint = kinematics.links[link].joint_name
        return Branch(link, joint, _length_m(model, link), link in branches)

    hands = {link for link, own in branches.items() if are_fingers([*map(described, own)])}
    # A small robot's legs or arms are short branches too, so on the base only names can tell.
    if not all(_is_named_as_finger(kinematics.links[link]) for link in branches[_BASE]):
        hands.discard(_BASE)
    carriers = {link: [_BASE, *chain][:-1] for link, chain in movers.items()}
    return {
        link: held_by[0]
        for link, above in carriers.items()
        if (held_by := [each for each in above if each in hands])
    }


def _is_named_as_finger(link: Link) -> bool:
    return bool(_GRIPPER_WORDS.search(f"{link.name} {link.joint_name}"))


def _length_m(model: CollisionModel, branch: str) -> float:
    """Return the distance from a branch's joint to its furthest shape, with all joints at zero."""
    kinematics = model.kinematics
    length_m = 0.0
    poses = kinematics.base_from_links({})
    for each in model.shapes:
        if branch in movers_of(kinematics, each.link):
            points, radius_m = extreme_points(each.shape.moved(poses[each.link]))
            furthest_m = np.linalg.norm(points - poses[branch].translation, axis=1).max()
            length_m = max(length_m, float(furthest_m) + radius_m)
    return length_m
