"""Writes a fitted model as a manifest or as a sphere URDF."""

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
from lxml import etree
from transforms3d.euler import mat2euler

from openral_census.base.errors import InputError
from openral_census.base.files.writing import refuse_to_replace, sole_writer, write_atomically
from openral_census.base.files.yaml_edit import edited_copy
from openral_census.robot.kinematics import Drive
from openral_census.robot.model import Robot
from openral_census.robot.sources.urdf import Urdf
from openral_census.robot.sources.urdf_names import is_urdf
from openral_census.shapes.fitting.model import FittedModel
from openral_census.shapes.fitting.source import FitSource
from openral_census.shapes.rewriting import as_written, as_yaml, with_shapes

_MANIFEST_HEADER = """\
# collision_geometry is from openral-census fit.
# Before driving a robot with this file, review safety and allowed_collision_pairs.
"""
_CHANGED_KEYS = (
    "embodiment_kind",
    "capabilities",
    "safety",
    "collision_geometry",
    "collision_geometry_imports",
)


def require_writable(files: Sequence[Path], overwrite: bool) -> None:
    for file in files:
        if file.suffix.lower() not in (".yaml", ".yml", ".urdf") or file.is_dir():
            raise InputError(f"{file}: name a .yaml file for a manifest, or a .urdf for spheres")
        refuse_to_replace(file, overwrite=overwrite)


def write_model(
    files: Sequence[Path], source: FitSource, model: FittedModel, *, overwrite: bool = False
) -> None:
    """Write the model to each file, as a sphere URDF or a manifest according to its suffix."""
    contents = {file: _content(file, source, model) for file in files}
    for file, content in contents.items():
        with sole_writer(file, overwrite=overwrite):
            write_atomically(file, content)


def _content(file: Path, source: FitSource, model: FittedModel) -> bytes:
    if source.fitted_to and file.exists() and file.samefile(source.fitted_to):
        raise InputError(f"{file}: holds the geometry that is fitted to; choose another name")
    try:
        if is_urdf(file):
            return _sphere_urdf(file, source, model)
        is_moved = file.resolve().parent != source.robot.source.resolve().parent
        document = _manifest(source, model, is_moved=is_moved)
        if file.exists() and file.samefile(source.robot.source):
            changes = {key: value for key, value in document.items() if key in _CHANGED_KEYS}
            return edited_copy(file, changes)
        return as_yaml(_MANIFEST_HEADER, document)
    except ValueError as error:
        raise InputError(f"{file}: a name cannot be written: {error}") from error


def _manifest(source: FitSource, model: FittedModel, *, is_moved: bool) -> dict[str, Any]:
    robot = source.robot
    document = _manifest_of(source.urdf) if source.urdf else as_written(robot)
    entries = [entry.model_dump(mode="json") for entry in model.entries]
    return with_shapes(document, robot, source.solids, entries, is_moved=is_moved)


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
        # Fixed joints go last, so that a moving joint's index is its index in a joint vector.
        "joints": sorted(urdf.joints, key=lambda joint: joint["joint_type"] == "fixed"),
        "allowed_collision_pairs": neighbours,
    }


def _sphere_urdf(file: Path, source: FitSource, model: FittedModel) -> bytes:
    xml = _moved_copy(source.urdf, file) if source.urdf else _skeleton(source.robot)
    for link in xml.findall("link"):
        for collision in link.findall("collision"):
            link.remove(collision)
        for sphere in model.spheres.shapes_on(link.get("name")):
            collision = etree.SubElement(link, "collision")
            etree.SubElement(collision, "origin", xyz=_spaced(sphere.link_from_shape.translation))
            geometry = etree.SubElement(collision, "geometry")
            etree.SubElement(geometry, "sphere", radius=_spaced(sphere.shape.size[:1]))
    return bytes(etree.tostring(xml, encoding="utf-8", xml_declaration=True, pretty_print=True))


def _moved_copy(urdf: Urdf, file: Path) -> etree._Element:
    """Return a copy of the URDF whose relative mesh and texture paths work from `file`."""
    xml = deepcopy(urdf.xml)
    for element in xml.iter("mesh", "texture"):
        name = element.get("filename", "").removeprefix("file://")
        if name and "://" not in name and not os.path.isabs(name):
            element.set("filename", os.path.relpath(urdf.file.parent / name, file.parent))
    return xml


def _skeleton(robot: Robot) -> etree._Element:
    xml = etree.Element("robot", name=robot.name)
    written = as_written(robot)["joints"]
    for name in robot.kinematics.links:
        etree.SubElement(xml, "link", name=name)
    for link in robot.kinematics.links.values():
        if link.parent is None:
            continue
        element = etree.SubElement(xml, "joint", name=link.joint_name or link.name, type="fixed")
        etree.SubElement(element, "parent", link=link.parent)
        etree.SubElement(element, "child", link=link.name)
        rpy = np.round(mat2euler(link.parent_from_link.rotation, "sxyz"), 12) + 0.0
        etree.SubElement(
            element, "origin", xyz=_spaced(link.parent_from_link.translation), rpy=_spaced(rpy)
        )
        if link.drive:
            rates = next(entry for entry in written if entry["name"] == link.drive.joint.name)
            _add_motion(element, link.drive, rates)
    return xml


def _add_motion(joint: etree._Element, drive: Drive, written: Mapping[str, Any]) -> None:
    limits = sorted(map(drive.position, drive.joint.limits or ()))
    joint.set("type", "prismatic" if drive.slides else "revolute" if limits else "continuous")
    etree.SubElement(joint, "axis", xyz=_spaced(drive.axis))
    # URDF requires both limits; by convention 0 means unknown.
    limit = {key: str(written.get(f"{key}_limit") or 0) for key in ("effort", "velocity")}
    limit |= {"lower": str(limits[0]), "upper": str(limits[1])} if limits else {}
    etree.SubElement(joint, "limit", limit)
    if drive.mimics:
        gains = {"multiplier": str(drive.multiplier), "offset": str(drive.offset)}
        etree.SubElement(joint, "mimic", joint=drive.joint.name, **gains)


def _spaced(values: Iterable[float]) -> str:
    return " ".join(str(float(value)) for value in values)
