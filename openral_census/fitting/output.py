"""A fitted model as a manifest or as a sphere URDF."""

import os
from collections.abc import Iterable, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import yaml
from lxml import etree

from openral_census.errors import InputError
from openral_census.files.reading import read_text
from openral_census.files.writing import refuse_to_replace, write_atomically
from openral_census.fitting.model import Model
from openral_census.fitting.source import Source
from openral_census.fitting.urdf import Urdf, is_urdf
from openral_census.robot.model import Robot

_MANIFEST_HEADER = """\
# collision_geometry is from openral-census fit.
# Before driving a robot with this file, review safety and allowed_collision_pairs.
"""


def require_writable(files: Sequence[Path], overwrite: bool) -> None:
    for file in files:
        if file.suffix.lower() not in (".yaml", ".yml", ".urdf") or file.is_dir():
            raise InputError(f"{file}: name a .yaml file for a manifest, or a .urdf for spheres")
        refuse_to_replace(file, overwrite=overwrite)


def write_model(files: Sequence[Path], source: Source, model: Model) -> None:
    """A file's suffix chooses its form."""
    for file in files:
        try:
            content = (
                _sphere_urdf(file, source, model) if is_urdf(file) else _manifest(source, model)
            )
        except ValueError as error:
            raise InputError(f"{file}: a name cannot be written: {error}") from error
        write_atomically(file, content)


def _manifest(source: Source, model: Model) -> bytes:
    robot = source.robot
    document = _manifest_of(source.urdf) if source.urdf else _as_written(robot)
    # OpenRAL requires these keys, and has a default for all that the last two hold.
    mobile = any(map(robot.is_base, robot.manifest.joints))
    document.setdefault("embodiment_kind", "mobile_manipulator" if mobile else "manipulator")
    document.setdefault("capabilities", {})
    document.setdefault("safety", {})
    geometry = model.robot.manifest.collision_geometry
    document["collision_geometry"] = [entry.model_dump(mode="json") for entry in geometry]
    text = yaml.safe_dump(document, sort_keys=False, default_flow_style=None, allow_unicode=True)
    return (_MANIFEST_HEADER + text).encode()


def _as_written(robot: Robot) -> dict[str, Any]:
    """With the keys that we do not read."""
    document: dict[str, Any] = yaml.safe_load(read_text(robot.source))
    return document


def _manifest_of(urdf: Urdf) -> dict[str, Any]:
    parents = {joint["child_link"]: joint["parent_link"] for joint in urdf.joints}
    neighbours = []
    for link in urdf.collisions:
        above = parents.get(link)
        while above is not None and above not in urdf.collisions:
            above = parents.get(above)
        neighbours += [[above, link]] if above else []
    return {
        "name": urdf.robot.name,
        "base_frame": urdf.robot.base_frame,
        # Fixed joints go last, so that a moving joint's place in the list is its place in a pose.
        "joints": sorted(urdf.joints, key=lambda joint: joint["joint_type"] == "fixed"),
        "allowed_collision_pairs": neighbours,
    }


def _sphere_urdf(file: Path, source: Source, model: Model) -> bytes:
    xml = _moved_copy(source.urdf, file) if source.urdf else _skeleton(source.robot)
    for link in xml.findall("link"):
        for collision in link.findall("collision"):
            link.remove(collision)
        if spheres := model.spheres.get(link.get("name")):
            for centre, radius_m in zip(spheres.centres_m, spheres.radii_m, strict=True):
                collision = etree.SubElement(link, "collision")
                etree.SubElement(collision, "origin", xyz=_spaced(centre))
                geometry = etree.SubElement(collision, "geometry")
                etree.SubElement(geometry, "sphere", radius=_spaced([radius_m]))
    return bytes(etree.tostring(xml, encoding="utf-8", xml_declaration=True, pretty_print=True))


def _moved_copy(urdf: Urdf, file: Path) -> etree._Element:
    """Relative paths are made to lead from the new file to the same visuals."""
    xml = deepcopy(urdf.xml)
    for element in xml.iter("mesh", "texture"):
        name = element.get("filename", "").removeprefix("file://")
        if name and "://" not in name and not os.path.isabs(name):
            element.set("filename", os.path.relpath(urdf.file.parent / name, file.parent))
    return xml


def _skeleton(robot: Robot) -> etree._Element:
    manifest = robot.manifest
    xml = etree.Element("robot", name=robot.name)
    for link in (manifest.root_link, *(joint.child_link for joint in manifest.joints)):
        etree.SubElement(xml, "link", name=link)
    for joint, written in zip(manifest.joints, _as_written(robot)["joints"], strict=True):
        kind, limits = joint.joint_type, joint.position_limits
        if kind == "revolute" and limits is None:
            kind = "continuous"
        element = etree.SubElement(xml, "joint", name=joint.name, type=kind)
        etree.SubElement(element, "parent", link=joint.parent_link)
        etree.SubElement(element, "child", link=joint.child_link)
        origin = {"xyz": _spaced(joint.origin_xyz), "rpy": _spaced(joint.origin_rpy)}
        etree.SubElement(element, "origin", origin)
        if kind != "fixed":
            etree.SubElement(element, "axis", xyz=_spaced(joint.axis_xyz))
            # URDF requires both rates; 0 is its custom for one that is not known.
            limit = {key: str(written.get(f"{key}_limit") or 0) for key in ("effort", "velocity")}
            limit |= {"lower": str(limits[0]), "upper": str(limits[1])} if limits else {}
            etree.SubElement(element, "limit", limit)
    return xml


def _spaced(values: Iterable[float]) -> str:
    return " ".join(str(float(value)) for value in values)
