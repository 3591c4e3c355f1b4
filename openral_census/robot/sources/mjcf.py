"""The model that OpenRAL takes from a robot's MJCF in place of its manifest's."""

import importlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path

import mujoco
import numpy as np

from openral_census.base.errors import InputError, describe
from openral_census.geometry.arrays import as_vector
from openral_census.geometry.convex import extreme_points
from openral_census.geometry.pose import Pose
from openral_census.geometry.segments import segment_to_segment
from openral_census.geometry.shapes import Kind
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import Drive, Joint, Kinematics, Link
from openral_census.robot.shapes import LinkShape

_ROOT = "world"
_HINGE, _SLIDE = int(mujoco.mjtJoint.mjJNT_HINGE), int(mujoco.mjtJoint.mjJNT_SLIDE)

# For each of the manifest's joints: its name in a simulation, and the joint, or None if fixed.
Columns = Sequence[tuple[str, Joint | None]]


def load_asset(reference: str, manifest: Path) -> mujoco.MjModel:
    """Compile the MJCF that `assets.mjcf` names, or raise an InputError."""
    file = _find_asset(reference, Path(os.path.abspath(manifest)).parent)
    try:
        return mujoco.MjModel.from_xml_path(str(file))
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(f"{reference} cannot be loaded: {error}") from error


def _find_asset(reference: str, folder: Path) -> Path:
    scheme, _, name = reference.partition(":")
    places = []
    if scheme == "file":
        # The second is the root of OpenRAL's repository, for a manifest in robots/NAME/.
        places = [folder / name, folder.parent.parent / name]
    elif scheme == "rd" and find_spec("robot_descriptions"):
        try:
            places = [Path(importlib.import_module(f"robot_descriptions.{name}").MJCF_PATH)]
        except Exception as error:  # It clones a repository on first use, which fails in many ways.
            raise InputError(f"{reference} cannot be found: {describe(error)}") from error
    for place in places:
        if place.is_file():
            return place
    raise InputError(f"{reference} cannot be found")


def lower_mjcf(model: mujoco.MjModel, columns: Columns, margin_m: float) -> CollisionModel | None:
    """Return OpenRAL's collision model for an MJCF, or None if no geom is a colliding primitive.

    In that case OpenRAL keeps the manifest's shapes.
    """
    names = [_ROOT, *(model.body(n).name or f"body_{n}" for n in range(1, model.nbody))]
    solid = ((model.geom_contype | model.geom_conaffinity) != 0) & (model.geom_bodyid > 0)
    shapes = [_capsule(model, geom, names) for geom in np.flatnonzero(solid).tolist()]
    if not any(shapes):
        return None
    drives = _drives(model, columns, names)
    links = [Link(_ROOT, None, Pose())] + [
        Link(
            names[body],
            names[model.body_parentid[body]],
            Pose.from_quaternion(model.body_pos[body].copy(), model.body_quat[body]),
            names[body],
            drives.get(body),
        )
        for body in range(1, model.nbody)
    ]
    joints = tuple(joint for _, joint in columns if joint)
    kinematics = Kinematics(joints, {link.name: link for link in links})
    bare = CollisionModel(kinematics, tuple(filter(None, shapes)), frozenset(), max(margin_m, 0.0))
    pairs = [(link.name, str(link.parent)) for link in links[1:]]
    pairs += [
        (names[code >> 16], names[code & 0xFFFF]) for code in model.exclude_signature.tolist()
    ]
    return replace(bare, allowed_pairs=frozenset(map(frozenset, [*pairs, *_meeting_at_zero(bare)])))


def _capsule(model: mujoco.MjModel, geom: int, names: list[str]) -> LinkShape | None:
    kind = int(model.geom_type[geom])
    size = model.geom_size[geom]
    if kind in (Kind.CAPSULE, Kind.CYLINDER):
        radius_m, half_length_m = size[:2]
    elif kind in (Kind.SPHERE, Kind.BOX):
        radius_m, half_length_m = np.linalg.norm(size) if kind == Kind.BOX else size[0], 0.0
    else:
        return None
    pose = Pose.from_quaternion(model.geom_pos[geom].copy(), model.geom_quat[geom])
    return LinkShape.capsule(names[model.geom_bodyid[geom]], radius_m, half_length_m, pose)


def _drives(model: mujoco.MjModel, columns: Columns, names: list[str]) -> dict[int, Drive]:
    """Return the drives by body id.

    The n-th hinge or slide reads the manifest's n-th joint; any further ones are fixed.
    """
    moving = np.flatnonzero(np.isin(model.jnt_type, (_HINGE, _SLIDE))).tolist()
    sim_names = [name for name, _ in columns]
    drives = {}
    jointed = set()
    for column, index in enumerate(moving):
        body = int(model.jnt_bodyid[index])
        name = model.joint(index).name
        if body in jointed:
            raise InputError(
                f"assets.mjcf: body {names[body]} has several joints, which OpenRAL refuses"
            )
        jointed.add(body)
        if name in sim_names and sim_names.index(name) != column:
            raise InputError(
                f"assets.mjcf: {name} is its joint {column + 1} but the manifest's joint "
                f"{sim_names.index(name) + 1}, which OpenRAL refuses"
            )
        if column < len(columns) and (joint := columns[column][1]):
            drives[body] = Drive(
                joint=joint,
                axis=model.jnt_axis[index].copy(),
                slides=int(model.jnt_type[index]) == _SLIDE,
                sim_names=(sim_names[column], name),
            )
    return drives


def _meeting_at_zero(model: CollisionModel) -> Iterator[tuple[str, str]]:
    links = model.kinematics.links.values()
    unmoved = Kinematics((), {link.name: replace(link, drive=None) for link in links})
    capsules = []
    for each, pose in replace(model, kinematics=unmoved).placed({}):
        ends, radius_m = extreme_points(each.at(pose))
        capsules.append((each.link, as_vector(ends[0]), as_vector(ends[1]), radius_m))
    for (link, a, b, radius_m), (other, c, d, other_radius_m) in combinations(capsules, 2):
        if segment_to_segment(a, b, c, d) - radius_m - other_radius_m <= model.self_margin_m:
            yield link, other
