"""The costly part of a derived manifest, which the cache holds by the robot's own content."""

import hashlib
import json
from dataclasses import asdict, dataclass
from itertools import combinations

import numpy as np
from pydantic import ValidationError

from openral_census import __version__
from openral_census.base.errors import InputError
from openral_census.base.files.cache import user_cache
from openral_census.base.files.yaml_file import first_problem
from openral_census.base.tables import counted, listed
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.reach import physical_range, reach_of
from openral_census.robot.sources.manifest import kinematics_of, link_shape
from openral_census.robot.sources.schema import Manifest
from openral_census.shapes.deriving.grippers import find_fingers
from openral_census.shapes.deriving.outline import Entry, Outline, rounded
from openral_census.shapes.deriving.pairs import Pair, allowed_pairs, checking_only, overlapping
from openral_census.shapes.deriving.shapes import shapes_round
from openral_census.shapes.deriving.text import comment, geometry_section, pairs_section, section

# Raise this with any change to what is derived from an outline.
_CACHE_VERSION = 3


@dataclass(frozen=True)
class CollisionSections:
    chain_text: str
    """The YAML of the joints and the allowed pairs."""
    shapes_text: str
    reach_m: float
    choices: list[str]


_without_a_cache: dict[str, CollisionSections] = {}


def collision_sections(outline: Outline) -> CollisionSections:
    cache = user_cache()
    key = _key(outline)
    if not cache:
        return _without_a_cache.get(key) or _without_a_cache.setdefault(key, _derive(outline))
    if stored := cache.get(key):
        return CollisionSections(**json.loads(stored))
    cache.put(key, json.dumps(asdict(sections := _derive(outline))).encode())
    return sections


def _key(outline: Outline) -> str:
    plain = (
        _CACHE_VERSION,
        __version__,
        outline.base_frame,
        _chain_keys(outline),
        outline.drawn_only,
    )
    digest = hashlib.sha256(repr(plain).encode())
    digest.update(repr([(sorted(pair), why) for pair, why in outline.may_meet.items()]).encode())
    for link, geoms in outline.geoms.items():
        for geom in geoms:
            pose = geom.frame_from_shape
            figures = rounded([*geom.size, *pose.translation, *pose.rotation.flat])
            digest.update(repr((link, geom.kind, figures)).encode())
            if geom.mesh:
                digest.update(np.ascontiguousarray(geom.mesh.vertices).data)
    digest.update(repr(sorted(map(sorted, outline.may_meet_at_zero))).encode())
    return digest.hexdigest()


def _chain_keys(outline: Outline) -> Entry:
    keys = {
        "base_joints": [joint["name"] for joint in outline.joints if joint.get("role") == "base"],
        "joints": outline.joints,
        "fixed_attachments": outline.fixed_attachments,
        "mimic_joints": outline.mimic_joints,
    }
    return {key: entries for key, entries in keys.items() if entries}


def _derive(outline: Outline) -> CollisionSections:
    if not outline.geoms:
        raise InputError("no link that moves has a geom, so there is nothing to check")
    shapes = [
        entry
        for link, geoms in outline.geoms.items()
        for entry in shapes_round(link, geoms, is_drawn=link in outline.drawn_only)
    ]
    keys = _chain_keys(outline)
    try:
        manifest = Manifest.model_validate(
            {"name": "", "base_frame": outline.base_frame, **keys, "collision_geometry": shapes}
        )
    except ValidationError as error:
        raise InputError(f"gives no valid manifest: {first_problem(error)}") from error
    model = CollisionModel(
        kinematics_of(manifest), tuple(map(link_shape, manifest.collision_geometry or ()))
    )
    hands = find_fingers(model)
    reasons = allowed_pairs(model, hands, outline.may_meet)
    keys["joints"] = joints = [
        joint | {"role": joint.get("role", "gripper" if joint["child_link"] in hands else "arm")}
        for joint in outline.joints
    ]
    for pair in _meeting_at_zero(model, reasons):
        if reason := outline.may_meet_at_zero.get(frozenset(pair)):
            reasons[pair] = reason

    choices = []
    for role in ("base", "arm", "gripper"):
        if names := [joint["name"] for joint in joints if joint["role"] == role]:
            choices.append(f"{role} joints: {', '.join(names)}")
    choices.append(
        f"{counted(len(shapes), 'shape')} on {counted(len(model.links), 'link')}, "
        f"with {counted(len(reasons), 'allowed pair')}"
    )
    if outline.drawn_only:
        choices.append(
            f"these have no solid geom, so drawn ones are fitted: {listed(outline.drawn_only)}"
        )
    if meeting := _meeting_at_zero(model, reasons):
        pair_names = map(" against ".join, meeting)
        choices.append(f"with its joints at zero, the robot stops on itself: {listed(pair_names)}")
    pairs = comment(["Links that may meet. The kernel checks every other pair."])
    return CollisionSections(
        chain_text=f"{section(keys)}\n{pairs}{pairs_section(reasons)}",
        shapes_text=geometry_section(shapes),
        reach_m=reach_of(model).radius_m,
        choices=choices,
    )


def _meeting_at_zero(model: CollisionModel, allowed: dict[Pair, str]) -> list[Pair]:
    """Return the checked pairs that overlap with every joint at zero, or at its nearer limit."""
    zero = {joint.name: float(np.clip(0.0, *physical_range(joint))) for joint in model.joints}
    checked = [pair for pair in combinations(model.links, 2) if pair not in allowed]
    meeting = overlapping(checking_only(model, checked), zero)
    return [pair for pair in checked if frozenset(pair) in meeting]
