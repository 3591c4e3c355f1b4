"""The outline of the robot in a URDF."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from openral_census.base.errors import InputError, unknown_name
from openral_census.robot.sources.urdf import Urdf
from openral_census.shapes.deriving.outline import (
    MERELY_DRAWN,
    STANDING,
    Entry,
    Outline,
    is_named_as_wheel,
    named_groups,
)

_ATTACHMENT_KEYS = ("name", "parent_link", "child_link", "origin_xyz", "origin_rpy")


def outline_of_urdf(urdf: Urdf, root: str | None, packages: Mapping[str, Path]) -> Outline:
    links = urdf.robot.kinematics.links
    base = root or urdf.robot.base_frame
    if base not in links:
        raise InputError(f"{urdf.file}: {unknown_name('--root link', base, links)}")
    below = list(_joints_below(urdf, base))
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
    mimics = _mimics(urdf, posed)
    groups = {
        STANDING: [link for link in urdf.collisions if link in movers and link not in on_an_arm],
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
        geoms={link: urdf.shapes_of(link, packages) for link in (*solid, *drawn)},
        drawn_only=drawn,
        choices=[
            f"robot: {base} and all below, {'as --root says' if root else 'the whole URDF'}",
            *named_groups(groups),
        ],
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


def _mimics(urdf: Urdf, joints: list[Entry]) -> dict[str, Entry]:
    """Return the mimic joints by name.

    One that follows another mimic, or no joint of the robot, stays an ordinary joint.
    """
    tags = {tag.getparent().get("name"): tag for tag in urdf.xml.findall("joint/mimic")}
    leaders = {joint["name"] for joint in joints} - tags.keys()
    mimics = {}
    for joint in joints:
        if (tag := tags.get(name := joint["name"])) is None or tag.get("joint") not in leaders:
            continue
        try:
            multiplier, offset = float(tag.get("multiplier", 1)), float(tag.get("offset", 0))
        except ValueError as error:
            raise InputError(f"{urdf.file}: joint {name}: <mimic>: {error}") from error
        if multiplier:
            kept = {key: joint[key] for key in (*_ATTACHMENT_KEYS, "joint_type", "axis_xyz")}
            mimics[name] = kept | {
                "mimics": tag.get("joint"),
                "multiplier": multiplier,
                "offset": offset,
            }
    return mimics
