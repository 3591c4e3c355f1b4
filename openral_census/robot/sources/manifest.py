"""Building a robot from OpenRAL's manifest, lowered as its kernel lowers it."""

import hashlib
import math
import os
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from openral_census.base.errors import InputError, near_miss, unknown_name
from openral_census.base.files.json_file import adapter_for
from openral_census.base.files.packaged import config_folder
from openral_census.base.files.yaml_file import read_yaml
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh, Shape
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import Drive, Joint, Kinematics, Link, tree_of
from openral_census.robot.model import Robot, SimulationNames
from openral_census.robot.shapes import LinkShape, TightGeometry
from openral_census.robot.sources.manifest_sensors import sensors_of
from openral_census.robot.sources.mjcf import load_asset, lower_mjcf
from openral_census.robot.sources.schema import (
    Attachment,
    GeometryEntry,
    JointEntry,
    Manifest,
    MimicEntry,
)

DEFAULT_ROBOT = "panda_mobile"
_ROUNDING = 1e-9
_NO_ALLOWED_PAIRS = (
    "the manifest has no allowed_collision_pairs, so the kernel checks every pair of links, "
    "neighbours too; list the links that may meet"
)
_DERIVED_ROBOT = (
    "the robot was derived from its model and is no deployed kernel's model, "
    "so a deployment's verdict may differ"
)
# Hashed only where they are given, so that a manifest keeps the hash that stored runs hold.
_LATER_SIMULATION_KEYS = {"root_bodies", "base_xyz_rpy", "base_is_free", "derived"}


def load_robot(file: str | Path | None = None, *, needs_shapes: bool = True) -> Robot:
    """Read a manifest; the packaged one by default, or by its name."""
    is_packaged = str(file) == DEFAULT_ROBOT and not Path(DEFAULT_ROBOT).exists()
    robot = _read_robot(Path(file)) if file and not is_packaged else _packaged_robot()
    if needs_shapes and not robot.model.shapes:
        problem = f"{file}: collision_geometry: has no shapes, so the kernel checks nothing"
        hints = (
            each.removeprefix(f"{file}: ") for each in robot.warnings if "did you mean" in each
        )
        raise InputError("; ".join([problem, *hints]))
    return robot


@cache
def _packaged_robot() -> Robot:
    return replace(_read_robot(config_folder() / f"{DEFAULT_ROBOT}.yaml"), is_default=True)


def read_manifest(path: Path, misspelt: list[str] | None = None) -> Manifest:
    return _with_imports(read_yaml(path, Manifest, misspelt), path, ())


def _read_robot(path: Path) -> Robot:
    if path.suffix.lower() in (".urdf", ".xacro"):
        raise InputError(f"{path}: is no manifest; make one with: init {path} --write robot.yaml")
    misspelt: list[str] = []
    manifest = read_manifest(path, misspelt)
    hints = [f"{path}: {hint}" for hint in dict.fromkeys(misspelt)]
    try:
        robot = _lower(manifest, path)
    except InputError as error:
        raise InputError("; ".join([f"{path}: {error}", *misspelt])) from error
    return replace(robot, warnings=(*hints, *robot.warnings))


def _lower(manifest: Manifest, path: Path) -> Robot:
    kinematics = kinematics_of(manifest)
    pairs = manifest.allowed_collision_pairs
    model = CollisionModel(
        kinematics,
        tuple(_shape_on(kinematics, entry) for entry in manifest.collision_geometry or ()),
        frozenset(map(frozenset, pairs or ())),
        manifest.safety.self_collision_margin_m if manifest.safety else 0.0,
    )
    for link in manifest.simulation.link_bodies if manifest.simulation else ():
        _require_name("simulation", "link", link, kinematics.links)
    is_derived = bool(manifest.simulation and manifest.simulation.derived)
    warnings = [_DERIVED_ROBOT] * is_derived
    replacement = _replacement(manifest, model, path, warnings)
    model = replacement or model
    if pairs is None and not replacement and len(model.links) > 1:
        warnings.append(_NO_ALLOWED_PAIRS)
    if not replacement and not _is_identity(
        (root := next(iter(kinematics.links.values()))).parent_from_link
    ):
        warnings.append(
            f"base_frame {manifest.base_frame} is not at the root link, {root.name}, which is "
            "where OpenRAL's kernel takes the grid's frame to be"
        )
    sensors = sensors_of(manifest, warnings)
    simulation = _simulation_names(manifest)
    given = manifest.simulation.model_fields_set if manifest.simulation else set()
    figures = manifest.model_dump_json(exclude={"simulation": _LATER_SIMULATION_KEYS - given})
    figures += repr((simulation, replacement and _figures(replacement)))
    return Robot(
        name=manifest.name,
        source=path,
        base_frame=manifest.base_frame,
        model=model,
        model_source="mjcf" if replacement else "derived" if is_derived else "manifest",
        is_auto=is_derived and path.name == name_by_content(path.read_bytes()),
        sensors=sensors,
        simulation=simulation,
        sha256=hashlib.sha256(figures.encode()).hexdigest(),
        warnings=tuple(warnings),
        reads_other_files=bool(
            manifest.collision_geometry_imports or (manifest.assets and manifest.assets.mjcf)
        ),
    )


def name_by_content(content: bytes) -> str:
    """Return the file name under which `auto` keeps a derived manifest."""
    return f"{hashlib.sha256(content).hexdigest()[:32]}.yaml"


def kinematics_of(manifest: Manifest) -> Kinematics:
    names = Counter(entry.name for entry in manifest.joints)
    for name, count in names.items():
        if count > 1:
            raise InputError(f"joints: name {name!r} appears {count} times")
    for name in manifest.base_joints or ():
        _require_name("base_joints", "joint", name, names)
    moving = [entry for entry in manifest.joints if entry.moves]
    joints = {entry.name: _joint(entry, manifest) for entry in moving}

    links = [_link(entry, None) for entry in manifest.fixed_attachments or ()]
    for entry in manifest.joints:
        links.append(_link(entry, _drive(entry, joints[entry.name]) if entry in moving else None))
    for mimic in manifest.mimic_joints or ():
        _require_name("mimic_joints", "joint", mimic.mimics, joints)
        drive = _drive(mimic, joints[mimic.mimics])
        drive = replace(drive, mimics=True, multiplier=mimic.multiplier, offset=mimic.offset)
        links.append(_link(mimic, drive))
    tree = tree_of(list(joints.values()), links, manifest.base_frame)
    is_unknown = manifest.base_frame and manifest.base_frame not in tree.links
    if is_unknown and (meant := near_miss(manifest.base_frame, tree.links)):
        raise InputError(f"base_frame: {manifest.base_frame!r} is no link; did you mean {meant!r}?")
    return tree


def _joint(entry: JointEntry, manifest: Manifest) -> Joint:
    is_base = entry.name in (manifest.base_joints or ()) or (
        entry.role == "base" and entry.child_link in _links_above_base(manifest)
    )
    return Joint(
        name=entry.name,
        slides=entry.joint_type == "prismatic",
        role="base" if is_base else "gripper" if entry.role == "gripper" else "arm",
        limits=None if entry.joint_type == "continuous" else entry.position_limits,
        curve=tuple(sorted(entry.urdf_curve or ())),
    )


def _links_above_base(manifest: Manifest) -> set[str]:
    """Return the base frame and its ancestors, except the root.

    A joint below the base frame moves shapes in the grid, whatever its role.
    """
    entries = (*manifest.joints, *(manifest.fixed_attachments or ()))
    parents = {e.child_link: e.parent_link for e in entries}
    link = manifest.base_frame
    found = set()
    while link in parents and link not in found:
        found.add(link)
        link = parents[link]
    return found


def _drive(entry: JointEntry | MimicEntry, joint: Joint) -> Drive:
    return Drive(
        joint=joint,
        axis=np.array(entry.axis_xyz) / math.hypot(*entry.axis_xyz),
        slides=entry.joint_type == "prismatic",
        sim_names=(entry.sim_joint_name or entry.name,),
    )


def _link(entry: Attachment, drive: Drive | None) -> Link:
    pose = Pose.from_xyz_rpy(entry.origin_xyz, entry.origin_rpy)
    return Link(entry.child_link, entry.parent_link, pose, entry.name, drive)


def _shape_on(kinematics: Kinematics, entry: GeometryEntry) -> LinkShape:
    _require_name("collision_geometry", "link", entry.link_name, kinematics.links)
    return link_shape(entry)


def link_shape(entry: GeometryEntry) -> LinkShape:
    shape = entry.shape
    tight = None
    pose = Pose.from_xyz_rpy(entry.origin_xyz_rpy[:3], entry.origin_xyz_rpy[3:])
    if shape.shape != "box":
        half_length_m = shape.length_m / 2 if shape.shape == "capsule" else 0.0
        return LinkShape.capsule(entry.link_name, shape.radius_m, half_length_m, pose)
    if given := entry.tight_geometry:
        hull = Mesh.hull_of(np.array(given.hull_vertices_m)) if given.hull_vertices_m else None
        tight = TightGeometry(np.array(given.dop_lo_m), np.array(given.dop_hi_m), hull)
    return LinkShape(entry.link_name, Shape(Kind.BOX, np.array(shape.half_extents_m), pose), tight)


def _with_imports(manifest: Manifest, path: Path, importers: tuple[Path, ...]) -> Manifest:
    """Return the manifest with the shapes that it imports from robots in sibling folders."""
    own = manifest.collision_geometry or ()
    borrowed: dict[str, list[GeometryEntry]] = {}
    where = f"{path}: collision_geometry_imports"
    for entry in manifest.collision_geometry_imports or ():
        file = Path(os.path.abspath(path)).parent.parent / entry.robot / "robot.yaml"
        if file in importers:
            raise InputError(f"{where}: {entry.robot} imports from itself")
        try:
            lender = _with_imports(read_yaml(file, Manifest), file, (*importers, file))
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
        lent = lender.collision_geometry or ()
        for theirs, ours in entry.link_map.items():
            _require_name(
                where, f"{entry.robot} link with a shape", theirs, {g.link_name: g for g in lent}
            )
            if ours in borrowed:
                raise InputError(f"{where}: two links are mapped to {ours!r}")
            borrowed[ours] = [
                each.model_copy(update={"link_name": ours})
                for each in lent
                if each.link_name == theirs
            ]
            # OpenRAL writes a manifest back with its imported shapes in it.
            if (written := [each for each in own if each.link_name == ours]) and [
                each.model_dump() for each in written
            ] != [each.model_dump() for each in borrowed[ours]]:
                raise InputError(f"{where}: {ours!r} has shapes of its own")
    geometry = [each for each in own if each.link_name not in borrowed]
    geometry += [each for shapes in borrowed.values() for each in shapes]
    return manifest.model_copy(update={"collision_geometry": tuple(geometry)})


def _replacement(
    manifest: Manifest, model: CollisionModel, path: Path, warnings: list[str]
) -> CollisionModel | None:
    """Return the model that OpenRAL takes from `assets.mjcf` instead of the manifest, or None."""
    if not (reference := manifest.assets and manifest.assets.mjcf):
        return None
    try:
        compiled_model = load_asset(reference, path)
    except InputError as error:
        warnings.append(
            f"assets.mjcf: {error}. The manifest's shapes are checked, but if that model has "
            "primitive geoms, OpenRAL checks those instead; name a copy of it with file:PATH"
        )
        return None
    joints = {joint.name: joint for joint in model.kinematics.joints}
    columns = [(e.sim_joint_name or e.name, joints.get(e.name)) for e in manifest.joints]
    return lower_mjcf(compiled_model, columns, model.self_margin_m)


def _figures(model: CollisionModel) -> object:
    def numbers(pose: Pose) -> object:
        return pose.rotation.tolist(), pose.translation.tolist()

    links = [
        (link.name, link.parent, numbers(link.parent_from_link), link.drive)
        for link in model.kinematics.links.values()
    ]
    shapes = [(s.link, s.shape.size.tolist(), numbers(s.link_from_shape)) for s in model.shapes]
    return links, shapes, sorted(map(sorted, model.allowed_pairs))


def _simulation_names(manifest: Manifest) -> SimulationNames:
    """Return the robot's names in a scene.

    OpenRAL's own Panda has no `simulation` section, so it borrows the packaged manifest's.
    """
    if manifest.simulation is None:
        return _packaged_robot().simulation if manifest.name == DEFAULT_ROBOT else SimulationNames()
    names: SimulationNames = adapter_for(SimulationNames).validate_python(
        manifest.simulation.model_dump()
    )
    return names


def _is_identity(pose: Pose) -> bool:
    return bool(np.abs([*(pose.rotation - np.eye(3)), pose.translation]).max() <= _ROUNDING)


def _require_name(where: str, what: str, name: str, valid: Collection[str]) -> None:
    if name not in valid:
        raise InputError(f"{where}: {unknown_name(what, name, valid)}")
