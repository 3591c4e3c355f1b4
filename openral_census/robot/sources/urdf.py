"""A URDF's joints and collision geometry, as urdfdom reads them."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from lxml import etree
from pydantic import ValidationError
from scipy.spatial.transform import Rotation

from openral_census.base.errors import InputError
from openral_census.base.files.reading import read_bytes
from openral_census.base.files.yaml_file import first_problem
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh, Shape
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.model import Robot
from openral_census.robot.sources.macros import expand_macros
from openral_census.robot.sources.manifest import kinematics_of
from openral_census.robot.sources.mesh_files import find_mesh, read_mesh
from openral_census.robot.sources.schema import JointEntry, Manifest
from openral_census.robot.sources.urdf_xml import (
    finite,
    numbers,
    origin_of,
    parse_xml,
    require_version_1_1,
    version_of,
)

_SUBSTITUTIONS = "(link//@*|joint//@*)[contains(., '$(') or contains(., '${')]"
_JOINT_TYPES = ("revolute", "continuous", "prismatic", "fixed")
_SHAPES = ("box", "capsule", "cylinder", "mesh", "sphere")


@dataclass(frozen=True)
class Mimic:
    joint: str
    multiplier: float
    offset: float


@dataclass(frozen=True, eq=False)
class Urdf:
    file: Path
    xml: etree._Element
    robot: Robot
    """The robot's kinematics, with no shapes."""
    joints: tuple[dict[str, Any], ...]
    """The joints as manifest entries, including the limits that only OpenRAL reads."""
    collisions: dict[str, list[etree._Element]]
    """The collision elements of each link that has any."""
    mimics: dict[str, Mimic]
    """What each moving joint with a `<mimic>` follows."""

    @property
    def bare_links(self) -> list[str]:
        """The links that have a visual but no collision element."""
        return [str(name) for name in self.xml.xpath("link[visual and not(collision)]/@name")]

    def shapes_of(self, link: str, packages: Mapping[str, Path]) -> list[Shape]:
        """Return a link's collision shapes, or its visual shapes if it has none."""
        visuals = self.xml.xpath("link[@name = $name]/visual", name=link)
        try:
            return [_shape(e, self.file, packages) for e in self.collisions.get(link) or visuals]
        except InputError as error:
            raise InputError(f"{self.file}: link {link}: {error}") from error


def read_urdf(
    file: Path,
    packages: Mapping[str, Path] | None = None,
    arguments: Mapping[str, str] | None = None,
) -> Urdf:
    """Read a URDF. `packages` and `arguments` serve a xacro file's `$(find)` and `$(arg)`."""
    xml = parse_xml(read_bytes(file), file)
    if any(each.prefix == "xacro" for each in xml.iter(etree.Element)) or xml.xpath(_SUBSTITUTIONS):
        text = etree.tostring(xml, encoding="unicode")
        xml = parse_xml(expand_macros(text, file, packages or {}, arguments or {}).encode(), file)
    with _naming(xml, file):
        version_of(xml)
    collisions, joints, mimics = {}, [], {}
    for link in xml.findall("link"):
        with _naming(link, file):
            for collision in link.findall("collision"):
                _shape_element(collision)
                origin_of(collision)
                collisions[_text(link, "name")] = link.findall("collision")
    for element in xml.findall("joint"):
        with _naming(element, file):
            joints.append(joint := _joint(element))
            if (mimic := element.find("mimic")) is not None and joint["joint_type"] != "fixed":
                mimics[joint["name"]] = _mimic(mimic)
    if not collisions:
        raise InputError(f"{file}: no link has a <collision>")
    if not joints:
        raise InputError(f"{file}: has no <joint>, and a manifest needs one")
    declared = Counter(link.get("name") for link in xml.findall("link"))
    for name in [joint[end] for joint in joints for end in ("parent_link", "child_link")]:
        if declared[name] != 1:
            raise InputError(f"{file}: link {name!r} is declared {declared[name]} times")
    robot = _robot(xml.get("name") or file.stem, joints, list(collisions), file)
    return Urdf(file, xml, robot, tuple(joints), collisions, mimics)


@contextmanager
def _naming(element: etree._Element, file: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        where = f"{file}: line {element.sourceline}: {element.tag} {element.get('name', '')}"
        raise InputError(f"{where.rstrip()}: {error}") from error


def _text(element: etree._Element, name: str) -> str:
    if not (text := element.get(name)):
        raise InputError(f"<{element.tag}> has no {name}")
    return str(text)


def _child(element: etree._Element, tag: str) -> etree._Element:
    if (child := element.find(tag)) is None:
        raise InputError(f"<{element.tag}> has no <{tag}>")
    return child


def _joint(joint: etree._Element) -> dict[str, Any]:
    if (kind := _text(joint, "type")) not in _JOINT_TYPES:
        raise InputError(f"joint_type {kind} cannot be posed; valid: {', '.join(_JOINT_TYPES)}")
    origin = origin_of(joint)
    entry = {
        "name": _text(joint, "name"),
        "joint_type": kind,
        "parent_link": _text(_child(joint, "parent"), "link"),
        "child_link": _text(_child(joint, "child"), "link"),
        "origin_xyz": origin.translation.tolist(),
        "origin_rpy": _rpy(origin),
    }
    limit, axis = joint.find("limit"), joint.find("axis")
    if kind in ("revolute", "prismatic") and limit is not None:
        # Before URDF 1.2, a limit that is left out is zero.
        default = "0" if version_of(joint) < "1.2" else None
        ends = [numbers(limit, end, default) for end in ("lower", "upper")]
        entry["position_limits"] = np.concatenate(ends).tolist()
    if kind != "fixed":
        entry["axis_xyz"] = [1.0, 0.0, 0.0] if axis is None else finite(axis, "xyz", 3).tolist()
        for rate in ("velocity", "effort") if limit is not None else ():
            if len(value := numbers(limit, rate, "")) == 1 and 0 < abs(value[0]) < np.inf:
                entry[f"{rate}_limit"] = float(value[0])
    try:
        JointEntry.model_validate(entry)
    except ValidationError as error:
        raise InputError(first_problem(error)) from error
    return entry


def _rpy(pose: Pose) -> list[float]:
    """Return the pose's angles. scipy's stay exact at the common pitch of 90°."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Gimbal lock")
        angles = Rotation.from_matrix(pose.rotation).as_euler("xyz")
    return list((np.round(angles, 12) + 0.0).tolist())


def _mimic(mimic: etree._Element) -> Mimic:
    (multiplier,), (offset,) = finite(mimic, "multiplier", 1, "1"), finite(mimic, "offset", 1, "0")
    return Mimic(_text(mimic, "joint"), float(multiplier), float(offset))


def _robot(name: str, joints: list[dict[str, Any]], links: list[str], file: Path) -> Robot:
    try:
        kinematics = kinematics_of(
            Manifest.model_validate({"name": name, "joints": joints, "base_frame": ""})
        )
    except InputError as error:
        raise InputError(f"{file}: {error}") from error
    if loose := [link for link in links if link not in kinematics.links]:
        raise InputError(f"{file}: link {loose[0]!r} is joined to no other")
    root = next(iter(kinematics.links))
    return Robot(name=name, source=file, base_frame=root, model=CollisionModel(kinematics, ()))


def _shape_element(holder: etree._Element) -> etree._Element:
    """Return the one shape of a `<collision>` or a `<visual>`. urdfdom would drop any other."""
    if len(shapes := holder.xpath("geometry/*")) != 1:
        raise InputError(f"a <{holder.tag}> must hold one shape, not {len(shapes)}")
    (shape,) = shapes
    if shape.tag not in _SHAPES:
        name = ":".join(filter(None, (shape.prefix, etree.QName(shape).localname)))
        raise InputError(f"<{name}> is no shape of URDF; valid: {', '.join(_SHAPES)}")
    if shape.tag == "capsule":
        require_version_1_1(shape, "a <capsule>")
    return shape


def _shape(holder: etree._Element, file: Path, packages: Mapping[str, Path]) -> Shape:
    shape, pose = _shape_element(holder), origin_of(holder)
    if shape.tag == "mesh":
        scale = numbers(shape, "scale", "1")
        if len(scale) not in (1, 3) or not (np.isfinite(scale) & (scale != 0)).all():
            raise InputError(f"a mesh's scale must be three numbers other than 0: {scale.tolist()}")
        mesh = read_mesh(find_mesh(_text(shape, "filename"), file, packages))
        return Shape(Kind.MESH, np.zeros(3), pose, Mesh(mesh.vertices * scale, mesh.faces))
    kind = Kind[shape.tag.upper()]
    if kind == Kind.BOX:
        size = numbers(shape, "size") / 2
    elif kind == Kind.SPHERE:
        size = np.repeat(numbers(shape, "radius"), 3)
    else:
        size = np.concatenate([numbers(shape, "radius"), numbers(shape, "length") / 2, [1.0]])
    if kind == Kind.CAPSULE and len(size) == 3 and size[1] == 0:
        kind, size = Kind.SPHERE, np.full(3, size[0])
    if len(size) != 3 or not (np.isfinite(size) & (size > 0)).all():
        raise InputError(f"a {shape.tag} needs all its sizes, each over 0")
    return Shape(kind, size, pose)
