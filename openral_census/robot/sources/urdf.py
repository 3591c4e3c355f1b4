"""A URDF's joints and collision geometry."""

import io
from collections import Counter
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import yourdfpy
from lxml import etree
from pydantic import ValidationError
from transforms3d.euler import mat2euler

from openral_census.base.errors import InputError, describe
from openral_census.base.files.reading import read_bytes
from openral_census.base.files.yaml_file import first_problem
from openral_census.geometry.arrays import Floats
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh, Shape
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.model import Robot
from openral_census.robot.sources.macros import expand_macros
from openral_census.robot.sources.manifest import kinematics_of
from openral_census.robot.sources.mesh_files import find_mesh, read_mesh
from openral_census.robot.sources.schema import JointEntry, Manifest

_SUBSTITUTIONS = "(link//@*|joint//@*)[contains(., '$(') or contains(., '${')]"


@dataclass(frozen=True, eq=False)
class Urdf:
    file: Path
    xml: etree._Element
    robot: Robot
    """The robot's kinematics, with no shapes."""
    joints: tuple[dict[str, Any], ...]
    """The joints as manifest entries, including the limits that only OpenRAL reads."""
    collisions: dict[str, list[yourdfpy.Collision]]
    """The collision elements of each link that has any."""

    @property
    def bare_links(self) -> list[str]:
        """The links that have a visual but no collision element."""
        return [str(name) for name in self.xml.xpath("link[visual and not(collision)]/@name")]

    def shapes_of(self, link: str, packages: Mapping[str, Path]) -> list[Shape]:
        """Return a link's collision shapes, or its visual shapes if it has none."""
        collisions = self.collisions.get(link) or self._visuals_of(link)
        try:
            return [_shape(each, self.file, packages) for each in collisions]
        except InputError as error:
            raise InputError(f"{self.file}: link {link}: {error}") from error

    def _visuals_of(self, link: str) -> list[yourdfpy.Collision]:
        element = deepcopy(self.xml.xpath("link[@name = $name]", name=link)[0])
        for visual in element.findall("visual"):
            visual.tag = "collision"
        return list(_parse_element(element, self.file).links[0].collisions)


def read_urdf(
    file: Path,
    packages: Mapping[str, Path] | None = None,
    arguments: Mapping[str, str] | None = None,
) -> Urdf:
    """Read a URDF. `packages` and `arguments` serve a xacro file's `$(find)` and `$(arg)`."""
    xml = _parse_xml(read_bytes(file), file)
    if any(each.prefix == "xacro" for each in xml.iter(etree.Element)) or xml.xpath(_SUBSTITUTIONS):
        text = etree.tostring(xml, encoding="unicode")
        xml = _parse_xml(expand_macros(text, file, packages or {}, arguments or {}).encode(), file)
    for collision in xml.findall("link/collision"):
        if (count := len(collision.xpath("geometry/*"))) != 1:
            where = f"{file}: line {collision.sourceline}"
            raise InputError(f"{where}: a <collision> must hold one shape, not {count}")
    links = [_parse_element(link, file).links[0] for link in xml.findall("link")]
    joints = [_joint(_parse_element(j, file).joints[0], file) for j in xml.findall("joint")]
    collisions = {link.name: link.collisions for link in links if link.collisions}
    if not collisions:
        raise InputError(f"{file}: no link has a <collision>")
    if not joints:
        raise InputError(f"{file}: has no <joint>, and a manifest needs one")
    declared = Counter(link.name for link in links)
    for name in [joint[end] for joint in joints for end in ("parent_link", "child_link")]:
        if declared[name] != 1:
            raise InputError(f"{file}: link {name!r} is declared {declared[name]} times")
    robot = _robot(xml.get("name") or file.stem, joints, list(collisions), file)
    return Urdf(file, xml, robot, tuple(joints), collisions)


def _parse_xml(content: bytes, file: Path) -> etree._Element:
    """Parse XML strictly. yourdfpy would recover what it can of a broken file, and lose links."""
    parser = etree.XMLParser(resolve_entities=False, remove_blank_text=True)
    try:
        xml = etree.fromstring(content.lstrip(), parser)
    except etree.XMLSyntaxError as error:
        raise InputError(f"{file}: broken XML: {error.msg}") from error
    # urdfdom knows no namespaces, so a default one changes nothing.
    for element in xml.iter(etree.Element):
        if element.prefix is None:
            element.tag = etree.QName(element).localname
    etree.cleanup_namespaces(xml)
    if xml.tag != "robot":
        raise InputError(f"{file}: not a URDF: its root is <{xml.tag}>, not <robot>")
    return xml


def _parse_element(element: etree._Element, file: Path) -> yourdfpy.Robot:
    """Parse one link or joint alone, so that an error can name its line. Skip unused tags."""
    alone = etree.Element("robot", name="")
    alone.append(deepcopy(element))
    etree.strip_elements(alone, "visual", "inertial", "mimic", "dynamics", "safety_controller")
    try:
        text = io.BytesIO(etree.tostring(alone))
        return yourdfpy.URDF.load(text, build_scene_graph=False, load_meshes=False).robot
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        where = f"{file}: line {element.sourceline}: {element.tag} {element.get('name', '')}"
        raise InputError(f"{where}: a part is missing or wrong: {describe(error)}") from error


def _joint(joint: yourdfpy.Joint, file: Path) -> dict[str, Any]:
    if joint.type in ("floating", "planar"):
        raise InputError(f"{file}: joint {joint.name}: joint_type {joint.type} cannot be posed")
    origin = _pose(joint.origin)
    limit = joint.limit or yourdfpy.Limit()
    entry = {
        "name": joint.name,
        "joint_type": joint.type,
        "parent_link": joint.parent,
        "child_link": joint.child,
        "origin_xyz": origin.translation.tolist(),
        "origin_rpy": (np.round(mat2euler(origin.rotation, "sxyz"), 12) + 0.0).tolist(),
    }
    if joint.type in ("revolute", "prismatic") and joint.limit:
        entry["position_limits"] = [limit.lower or 0.0, limit.upper or 0.0]
    if joint.type != "fixed":
        entry["axis_xyz"] = joint.axis.tolist()
        rates = {"velocity_limit": limit.velocity, "effort_limit": limit.effort}
        entry |= {key: value for key, value in rates.items() if value}
    try:
        JointEntry.model_validate(entry)
    except ValidationError as error:
        raise InputError(f"{file}: joint {joint.name}: {first_problem(error)}") from error
    return entry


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


def _pose(matrix: Floats | None) -> Pose:
    return Pose() if matrix is None else Pose(matrix[:3, :3], matrix[:3, 3])


def _shape(collision: yourdfpy.Collision, file: Path, packages: Mapping[str, Path]) -> Shape:
    geometry = collision.geometry
    pose = _pose(collision.origin)
    if not np.isfinite(pose.rotation + pose.translation).all():
        raise InputError("a collision's origin is not finite")
    if geometry.mesh:
        scale = np.ravel(1.0 if geometry.mesh.scale is None else geometry.mesh.scale)
        if len(scale) not in (1, 3) or not (np.isfinite(scale) & (scale != 0)).all():
            raise InputError(f"a mesh's scale must be three numbers other than 0: {scale.tolist()}")
        mesh = read_mesh(find_mesh(geometry.mesh.filename or "", file, packages))
        return Shape(Kind.MESH, np.zeros(3), pose, Mesh(mesh.vertices * scale, mesh.faces))
    if geometry.box:
        kind, size = Kind.BOX, geometry.box.size / 2
    elif cylinder := geometry.cylinder:
        kind, size = Kind.CYLINDER, np.array([cylinder.radius, cylinder.length / 2, 1.0])
    else:
        kind, size = Kind.SPHERE, np.full(3, geometry.sphere.radius)
    if len(size) != 3 or not (np.isfinite(size) & (size > 0)).all():
        raise InputError(f"a {kind.name.lower()} needs all its sizes, each over 0")
    return Shape(kind, size, pose)
