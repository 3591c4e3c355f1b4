"""A robot's manifest with other shapes, complete enough for OpenRAL's loader."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, cast

import yaml

from openral_census.base.errors import InputError
from openral_census.base.files.yaml_file import read_document
from openral_census.robot.model import Robot
from openral_census.robot.sources.manifest import read_manifest

Document = dict[str, Any]


def as_written(robot: Robot) -> Document:
    """Return the manifest's whole document, including the keys that this package ignores."""
    return cast(Document, read_document(robot.source))


def with_shapes(
    document: Document,
    robot: Robot,
    refitted: Collection[str],
    entries: Sequence[Document],
    *,
    is_moved: bool,
) -> Document:
    """Return the document with these entries, and without the `refitted` links' own."""
    if entries and robot.model_source == "mjcf":
        raise InputError(
            f"{robot.source}: OpenRAL checks the model of its assets.mjcf, "
            "so fitted shapes would be ignored"
        )
    document, own = dict(document), document.get("collision_geometry") or []
    # Imports name the folders beside the old file's, so elsewhere their shapes are written out.
    if is_moved and document.pop("collision_geometry_imports", None):
        every = read_manifest(robot.source).collision_geometry or ()
        own = [each.model_dump(mode="json", exclude_none=True) for each in every]
    if is_moved and "assets" in document:
        document["assets"] = _with_full_paths(document["assets"], robot.source.resolve().parent)
    for entry in document.get("collision_geometry_imports") or ():
        entry["link_map"] = {a: b for a, b in entry["link_map"].items() if b not in refitted}
    kept = [entry for entry in own if entry["link_name"] not in refitted]
    # OpenRAL requires these keys, but has defaults for everything inside the last two.
    kind = "mobile_manipulator" if robot.kinematics.base_joints else "manipulator"
    for key, value in (("embodiment_kind", kind), ("capabilities", {}), ("safety", {})):
        document.setdefault(key, value)
    return document | {"collision_geometry": [*kept, *entries]}


def _with_full_paths(assets: object, folder: Path) -> object:
    if isinstance(assets, dict):
        return {key: _with_full_paths(value, folder) for key, value in assets.items()}
    is_a_file = isinstance(assets, str) and assets.startswith("file:")
    return f"file:{folder / str(assets).removeprefix('file:')}" if is_a_file else assets


def as_yaml(header: str, document: object) -> bytes:
    text = yaml.safe_dump(document, sort_keys=False, default_flow_style=None, allow_unicode=True)
    return (header + text).encode()
