"""The robot that a kernel's parameters describe. A manifest adds only names and cameras."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
from transforms3d.euler import mat2euler

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh, Shape
from openral_census.parameters.dump import Parameters
from openral_census.parameters.schema import KernelParameters
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import Drive, Joint, Kinematics, Link
from openral_census.robot.model import Robot, SimulationNames
from openral_census.robot.shapes import DOP_AXES, LinkShape, TightGeometry

_FIXED, _PRISMATIC, _MIMIC_REVOLUTE, _MIMIC_PRISMATIC = 0, 2, 3, 4


def robot_of(parameters: Parameters, manifest: Robot | None) -> Robot:
    kernel = parameters.kernel
    warnings = []
    if manifest and {j.name for j in manifest.kinematics.joints}.isdisjoint(
        kernel.collision_joint_names
    ):
        warnings.append(f"{manifest.source}: has none of the kernel's joints, so it is not used")
        manifest = None
    try:
        kinematics = _kinematics(parameters, manifest)
        shapes = (*_capsules(kernel), *_boxes(kernel))
    except InputError as error:
        raise InputError(f"{parameters.source}: {error}") from error
    pairs = np.reshape(kernel.collision_allowed_pairs, (-1, 2)).tolist()
    allowed = frozenset(frozenset(kernel.link_names[link] for link in pair) for pair in pairs)
    figures = kernel.model_dump_json() + (manifest.sha256 if manifest else "")
    return Robot(
        name=kernel.robot_name or (manifest.name if manifest else "robot"),
        source=manifest.source if manifest else Path(parameters.source),
        base_frame=parameters.bridge.base_frame
        or (manifest.base_frame if manifest else _base_link(kinematics)),
        model=CollisionModel(kinematics, shapes, allowed, kernel.self_collision_margin_m),
        model_source="kernel",
        sensors=manifest.sensors if manifest else (),
        simulation=_names_in_a_scene(manifest, kinematics) if manifest else SimulationNames(),
        sha256=hashlib.sha256(figures.encode()).hexdigest(),
        warnings=tuple(warnings),
        reads_other_files=bool(manifest and manifest.reads_other_files),
    )


def _kinematics(parameters: Parameters, manifest: Robot | None) -> Kinematics:
    kernel = parameters.kernel
    names = kernel.link_names
    joints = tuple(_joint(kernel, n, manifest) for n in range(len(kernel.collision_joint_names)))
    links = {}
    for number, name in enumerate(names):
        kind, column = kernel.collision_joint_kind[number], kernel.collision_dof_index[number]
        parent = kernel.collision_parent[number]
        link = Link(
            name,
            names[parent] if parent >= 0 else None,
            _pose(kernel.collision_origin_xyzrpy, number),
        )
        if kind != _FIXED and column >= 0:
            drive = _drive(kernel, number, joints[column])
            drive = replace(drive, sim_names=_aliases(name, drive, parameters, manifest))
            link = replace(link, joint_name=name if drive.mimics else drive.joint.name, drive=drive)
        links[name] = link
    return Kinematics(joints, links)


def _joint(kernel: KernelParameters, column: int, manifest: Robot | None) -> Joint:
    name = kernel.collision_joint_names[column]
    moved = [link for link, read in enumerate(kernel.collision_dof_index) if read == column]
    if len(curves := {_curve(kernel, link) for link in moved} or {()}) > 1:
        raise InputError(f"collision_curve_points: the links of {name} have different curves")
    (curve,) = curves
    role: Literal["base", "arm", "gripper"] = "arm"
    named = {joint.name: joint for joint in manifest.kinematics.joints} if manifest else {}
    moves_a_jaw = any(kernel.link_names[link] in kernel.grasp_contact_links for link in moved)
    if column in kernel.collision_base_dofs:
        role = "base"
    elif (
        named[name].role == "gripper"
        if name in named
        else curve or moves_a_jaw or "gripper" in name
    ):
        role = "gripper"
    limits = (
        *kernel.joint_position_min[column : column + 1],
        *kernel.joint_position_max[column : column + 1],
    )
    is_limited = len(limits) == 2 and math.isfinite(sum(limits)) and limits[0] < limits[1]
    kinds = sorted(kernel.collision_joint_kind[link] for link in moved)
    return Joint(
        name=name,
        slides=bool(kinds) and kinds[0] in (_PRISMATIC, _MIMIC_PRISMATIC),
        role=role,
        limits=(limits[0], limits[1]) if is_limited else None,
        curve=curve,
    )


def _curve(kernel: KernelParameters, link: int) -> tuple[tuple[float, float], ...]:
    if (
        not kernel.collision_curve_point_first
        or (first := kernel.collision_curve_point_first[link]) < 0
    ):
        return ()
    count = kernel.collision_curve_point_count[link]
    pairs = _rows(kernel.collision_curve_points, 2, first, count, "collision_curve_points")
    return tuple(sorted((reading, position) for reading, position in pairs.tolist()))


def _drive(kernel: KernelParameters, link: int, joint: Joint) -> Drive:
    kind = kernel.collision_joint_kind[link]
    axis = np.array(kernel.collision_axis[3 * link : 3 * link + 3])
    if not axis.any():
        raise InputError(f"collision_axis: that of {kernel.link_names[link]} is zero")
    slides = kind in (_PRISMATIC, _MIMIC_PRISMATIC)
    drive = Drive(joint=joint, axis=axis / np.linalg.norm(axis), slides=slides, sim_names=())
    if kind not in (_MIMIC_REVOLUTE, _MIMIC_PRISMATIC):
        return drive
    multipliers, offsets = kernel.collision_mimic_multiplier, kernel.collision_mimic_offset
    if not (multiplier := multipliers[link] if multipliers else 1.0):
        raise InputError(f"collision_mimic_multiplier: that of {kernel.link_names[link]} is zero")
    return replace(
        drive, mimics=True, multiplier=multiplier, offset=offsets[link] if offsets else 0.0
    )


def _aliases(
    link: str, drive: Drive, parameters: Parameters, manifest: Robot | None
) -> tuple[str, ...]:
    """Return the names that a scene or a vendor may give the joint of a link, likeliest first."""
    theirs = manifest.kinematics.links if manifest else {}
    if drive.mimics:
        own = theirs[link].drive if link in theirs else None
        return own.sim_names if own else (link,)
    name, known = drive.joint.name, parameters.self_filter
    drives = filter(None, (each.drive for each in theirs.values()))
    found = [n for d in drives if d.joint.name == name and not d.mimics for n in d.sim_names]
    aliases = dict(zip(known.collision_joint_names, known.collision_joint_aliases, strict=False))
    return tuple(dict.fromkeys(filter(None, [*found, aliases.get(name), name])))


def _capsules(kernel: KernelParameters) -> Iterator[LinkShape]:
    for number, link in enumerate(kernel.collision_capsule_link):
        yield LinkShape.capsule(
            kernel.link_names[link],
            kernel.collision_capsule_radius[number],
            kernel.collision_capsule_half_length[number],
            _pose(kernel.collision_capsule_origin_xyzrpy, number),
        )


def _boxes(kernel: KernelParameters) -> Iterator[LinkShape]:
    for number, link in enumerate(kernel.collision_box_link):
        half_m = np.array(kernel.collision_box_half_extents[3 * number : 3 * number + 3])
        shape = Shape(Kind.BOX, half_m, _pose(kernel.collision_box_origin_xyzrpy, number))
        hull = kernel.collision_box_hull[number] if kernel.collision_box_hull else -1
        yield LinkShape(kernel.link_names[link], shape, _tight(kernel, hull) if hull >= 0 else None)


def _tight(kernel: KernelParameters, hull: int) -> TightGeometry:
    bounds = (kernel.collision_hull_dop_lo, kernel.collision_hull_dop_hi)
    lower_m, upper_m = (np.reshape(each, (-1, len(DOP_AXES)))[hull] for each in bounds)
    if (lower_m > upper_m).any():
        raise InputError("collision_hull_dop_lo: a bound is over that in collision_hull_dop_hi")
    first, count = (
        kernel.collision_hull_vertex_first[hull],
        kernel.collision_hull_vertex_count[hull],
    )
    if not count:
        return TightGeometry(lower_m, upper_m, None)
    vertices = _rows(kernel.collision_hull_vertices, 3, first, count, "collision_hull_vertices")
    return TightGeometry(lower_m, upper_m, Mesh.hull_of(vertices))


def _rows(values: Sequence[float], width: int, first: int, count: int, name: str) -> Floats:
    rows = np.array(values, np.float64).reshape(-1, width)
    if min(first, count) < 0 or first + count > len(rows):
        raise InputError(f"{name}: has {len(rows)} sets, and {count} are needed from set {first}")
    return rows[first : first + count]


def _pose(values: Sequence[float], number: int) -> Pose:
    x, y, z, roll, pitch, yaw = values[6 * number : 6 * number + 6]
    return Pose.from_xyz_rpy((x, y, z), (roll, pitch, yaw))


def _base_link(kinematics: Kinematics) -> str:
    """Return the link that the last base joint moves, or else the root."""
    links = list(kinematics.links.values())
    carried = [link for link in links if link.drive and not link.is_driven]
    return (carried or links[:1])[-1].name


def _names_in_a_scene(manifest: Robot, kinematics: Kinematics) -> SimulationNames:
    """Return the manifest's names, with the kernel's base frame wherever that is on the robot.

    July's Panda has it on the ground, and later ones at the arm's mount.
    """
    names = manifest.simulation
    bodies = {link: body for link, body in names.link_bodies.items() if link in kinematics.links}
    theirs = manifest.kinematics
    shared = [n for n, link in kinematics.links.items() if link.is_driven and n in theirs.links]
    if not (shared and names.base_body):
        return replace(names, link_bodies=bodies)
    body_from_theirs = Pose.from_xyz_rpy(names.base_xyz_rpy[:3], names.base_xyz_rpy[3:])
    in_theirs, in_ours = (each.base_from_links({})[shared[0]] for each in (theirs, kinematics))
    pose = body_from_theirs @ in_theirs @ in_ours.inverse()
    figures = np.round([*pose.translation, *mat2euler(pose.rotation)], 12) + 0.0
    return replace(names, link_bodies=bodies, base_xyz_rpy=tuple(figures.tolist()))
