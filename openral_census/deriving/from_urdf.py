"""The outline of the robot in a URDF."""

from collections.abc import Mapping
from pathlib import Path

from openral_census.base.errors import InputError, unknown_name
from openral_census.deriving.outline import Entry, Outline, is_named_as_wheel, listed
from openral_census.robot.sources.urdf import Urdf, read_urdf

_OF_AN_ATTACHMENT = ("name", "parent_link", "child_link", "origin_xyz", "origin_rpy")


def outline_of_urdf(file: Path, root: str | None, packages: Mapping[str, Path]) -> Outline:
    urdf = read_urdf(file)
    kinematics, base = urdf.robot.kinematics, root or urdf.robot.base_frame
    if base not in kinematics.links:
        raise InputError(f"{file}: {unknown_name('--root link', base, kinematics.links)}")
    # By link, those between the base and it, with itself.
    paths = {}
    for link in kinematics.links:
        if base in (names := [each.name for each in kinematics.lineage(link)]):
            paths[link] = names[names.index(base) + 1 :]
    entries = [joint for joint in urdf.joints if paths.get(joint["child_link"])]
    moving = {joint["child_link"]: joint for joint in entries if joint["joint_type"] != "fixed"}

    def is_on_an_arm(link: str) -> bool:
        return not all(_is_wheel(moving[above]) for above in paths[link] if above in moving)

    solid = [link for link in urdf.collisions if link in paths]
    geoms = {link: urdf.shapes_of(link, packages) for link in solid if is_on_an_arm(link)}
    if not geoms:
        raise InputError(f"{file}: no link that moves on {base} has a <collision>")
    mimics = _mimics(urdf, list(moving.values()))
    groups = {
        "no shape, or what it stands on would stop it": [n for n in solid if n not in geoms],
        "no shape, as it has a <visual> and no <collision>": [
            link for link in urdf.bare_links if link in paths
        ],
    }
    return Outline(
        name=urdf.robot.name,
        base_frame=base,
        joints=[joint for joint in moving.values() if joint["name"] not in mimics],
        fixed_attachments=[
            {key: joint[key] for key in _OF_AN_ATTACHMENT}
            for joint in entries
            if joint["joint_type"] == "fixed"
        ],
        mimic_joints=list(mimics.values()),
        geoms=geoms,
        choices=[
            f"robot: {base} and all below, {'as --root says' if root else 'the whole URDF'}",
            *(f"{why}: {listed(links)}" for why, links in groups.items() if links),
        ],
    )


def _is_wheel(joint: Entry) -> bool:
    is_named = is_named_as_wheel(joint["name"], joint["child_link"])
    return is_named and joint["joint_type"] == "continuous"


def _mimics(urdf: Urdf, joints: list[Entry]) -> dict[str, Entry]:
    """By name. One that follows another mimic, or no joint of the robot, stays a joint."""
    tags = {tag.getparent().get("name"): tag for tag in urdf.xml.findall("joint/mimic")}
    leaders, mimics = {joint["name"] for joint in joints} - tags.keys(), {}
    for joint in joints:
        if (tag := tags.get(name := joint["name"])) is None or tag.get("joint") not in leaders:
            continue
        try:
            multiplier, offset = float(tag.get("multiplier", 1)), float(tag.get("offset", 0))
        except ValueError as error:
            raise InputError(f"{urdf.file}: joint {name}: <mimic>: {error}") from error
        if multiplier:
            kept = {key: joint[key] for key in (*_OF_AN_ATTACHMENT, "joint_type", "axis_xyz")}
            mimics[name] = kept | {
                "mimics": tag.get("joint"),
                "multiplier": multiplier,
                "offset": offset,
            }
    return mimics
