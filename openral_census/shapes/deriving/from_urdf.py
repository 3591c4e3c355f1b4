"""The outline of the robot in a URDF."""

from collections.abc import Collection, Iterator, Mapping
from itertools import combinations, product
from pathlib import Path

import numpy as np
from transforms3d.axangles import axangle2mat

from openral_census.base.errors import InputError, unknown_name
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Shape
from openral_census.robot.sources.urdf import Mimic, Urdf
from openral_census.shapes.deriving.outline import (
    MERELY_DRAWN,
    STANDING,
    Entry,
    Outline,
    attachment,
    is_named_as_wheel,
    named_groups,
)
from openral_census.shapes.deriving.urdf_base import FOOT_M, is_furniture, lowest_m, part_above

_ATTACHMENT_KEYS = ("name", "parent_link", "child_link", "origin_xyz", "origin_rpy")
_CUT = f"these stand on the ground, so their shapes begin {FOOT_M * 1000:.0f} mm above it"
_NESTED = "the base's convex shape holds it with the joints at zero"
_TIED = "parts of one mechanism, which overlap with its joints at zero"
_FREED = "these mimic a joint that the robot lacks, so they count as ordinary joints"


def outline_of_urdf(urdf: Urdf, root: str | None, packages: Mapping[str, Path]) -> Outline:
    links = urdf.robot.kinematics.links
    base = root or urdf.robot.base_frame
    if base not in links:
        raise InputError(f"{urdf.file}: {unknown_name('--root link', base, links)}")
    below = [_held_if_still(urdf, joint) for joint in _joints_below(urdf, base)]
    # By link, the joints that move it on the base.
    movers: dict[str, list[Entry]] = {base: []}
    for joint in below:
        own = [joint] if joint["joint_type"] != "fixed" else []
        movers[joint["child_link"]] = movers[joint["parent_link"]] + own
    on_an_arm = [link for link, joints in movers.items() if not all(map(_is_wheel, joints))]
    posed = [j for j in below if any(j in movers[link] for link in on_an_arm)]

    solid = [link for link in on_an_arm if link in urdf.collisions]
    if not solid:
        raise InputError(f"{urdf.file}: no link that moves on {base} has a <collision>")
    bare = [link for link in urdf.bare_links if link in on_an_arm]
    drawn = [
        link
        for link in bare
        if movers[link][-1]["child_link"] == link or all(movers[link] != movers[n] for n in solid)
    ]
    mimics, shaped = _mimics(urdf, posed), [*solid, *drawn]
    standing = [link for link in urdf.collisions if link in movers and link not in on_an_arm]
    wheels = [link for link in standing if movers[link] or is_named_as_wheel(link)]
    of_the_base = _base_geoms(urdf, base, standing, wheels, solid, packages)
    groups = {
        STANDING: [link for link in standing if link not in of_the_base],
        _CUT: list(of_the_base),
        _FREED: [j["name"] for j in posed if j["name"] in urdf.mimics.keys() - mimics.keys()],
        MERELY_DRAWN: [link for link in bare if link not in drawn],
    }
    return Outline(
        name=urdf.robot.name,
        base_frame=base,
        joints=[joint for joint in posed if joint["name"] not in mimics],
        fixed_attachments=[
            {key: joint[key] for key in _ATTACHMENT_KEYS}
            for joint in below
            if joint["joint_type"] == "fixed"
            and all(mover in posed for mover in movers[joint["child_link"]])
        ],
        mimic_joints=list(mimics.values()),
        geoms=of_the_base | {link: urdf.shapes_of(link, packages) for link in shaped},
        drawn_only=drawn,
        choices=[
            f"robot: {base} and all below, {'as --root says' if root else 'the whole URDF'}",
            *named_groups(groups),
        ],
        may_meet_at_zero=dict.fromkeys(map(frozenset, product(of_the_base, shaped)), _NESTED)
        | dict.fromkeys(_of_one_mechanism(shaped, movers, mimics), _TIED),
    )


def _joints_below(urdf: Urdf, link: str) -> Iterator[Entry]:
    """Yield the joints below a link, depth first, in whatever order the file lists them."""
    for joint in urdf.joints:
        if joint["parent_link"] == link:
            yield joint
            yield from _joints_below(urdf, joint["child_link"])


def _is_wheel(joint: Entry) -> bool:
    is_named = is_named_as_wheel(joint["name"], joint["child_link"])
    return is_named and joint["joint_type"] == "continuous"


def _of_one_mechanism(
    links: list[str], movers: Mapping[str, list[Entry]], mimics: Mapping[str, Entry]
) -> Iterator[frozenset[str]]:
    """Yield the pairs of links that the same joints move, as the tubes of a telescope."""

    def leaders(link: str) -> set[str]:
        names = (joint["name"] for joint in movers[link])
        return {mimics[name]["mimics"] if name in mimics else name for name in names}

    return (frozenset((a, b)) for a, b in combinations(links, 2) if leaders(a) == leaders(b))


def _base_geoms(
    urdf: Urdf,
    base: str,
    standing: list[str],
    wheels: list[str],
    on_an_arm: list[str],
    packages: Mapping[str, Path],
) -> dict[str, list[Shape]]:
    """Return the geoms of the links that are fixed to the base, without their feet."""
    kinematics = urdf.robot.kinematics
    at_zero = kinematics.base_from_links({})
    poses = {link: at_zero[base].inverse() @ at_zero[link] for link in standing}
    geoms = {link: urdf.shapes_of(link, packages) for link in standing}
    kept = [link for link in standing if link not in wheels and not is_furniture(link, geoms[link])]
    if not kept:
        return {}
    # What the arm is mounted on stands on the floor. A camera's own stand may begin lower.
    mounts = {above.name for link in on_an_arm for above in kinematics.lineage(link)}
    feet = [*wheels, *([link for link in kept if link in mounts] or kept)]
    level_m = lowest_m({link: geoms[link] for link in feet}, poses) + FOOT_M
    parts = {
        link: [part for geom in geoms[link] if (part := part_above(geom, poses[link], level_m))]
        for link in kept
    }
    return {link: own for link, own in parts.items() if own}


def _followed(urdf: Urdf, name: str, among: Collection[str]) -> Mimic:
    """Return the joint that this one follows in the end, through mimics of the joints `among`."""
    whole, chain = Mimic(name, 1.0, 0.0), [name]
    while (step := urdf.mimics.get(whole.joint)) and step.joint in among:
        if step.joint in chain:
            circle = ", ".join([*chain, step.joint])
            raise InputError(f"{urdf.file}: joints mimic each other in a circle: {circle}")
        chain.append(step.joint)
        offset = whole.offset + whole.multiplier * step.offset
        whole = Mimic(step.joint, whole.multiplier * step.multiplier, offset)
    return whole


def _held_if_still(urdf: Urdf, joint: Entry) -> Entry:
    """Return a mimic that can never move as a fixed joint at its offset, and any other as it is."""
    kinds = {each["name"]: each["joint_type"] for each in urdf.joints}
    mimic = _followed(urdf, joint["name"], kinds)
    if joint["joint_type"] == "fixed" or (mimic.multiplier and kinds[mimic.joint] != "fixed"):
        return joint
    axis = np.array(joint["axis_xyz"]) / np.linalg.norm(joint["axis_xyz"])
    if joint["joint_type"] == "prismatic":
        held = Pose(np.eye(3), axis * mimic.offset)
    else:
        held = Pose(axangle2mat(axis, mimic.offset), np.zeros(3))
    origin = Pose.from_xyz_rpy(joint["origin_xyz"], joint["origin_rpy"]) @ held
    ends = joint["parent_link"], joint["child_link"]
    return attachment(joint["name"], *ends, origin) | {"joint_type": "fixed"}


def _mimics(urdf: Urdf, joints: list[Entry]) -> dict[str, Entry]:
    """Return the mimic joints by name, each following a joint that is no mimic."""
    names = {joint["name"] for joint in joints}
    mimics = {}
    for joint in joints:
        if (mimic := _followed(urdf, joint["name"], names)).joint != joint["name"]:
            kept = {key: joint[key] for key in (*_ATTACHMENT_KEYS, "joint_type", "axis_xyz")}
            gains = {"multiplier": mimic.multiplier, "offset": mimic.offset}
            mimics[joint["name"]] = kept | {"mimics": mimic.joint} | gains
    return mimics
