"""Writing back into MJCF what a simulator changed in its model after compiling it."""

from collections.abc import Iterator
from typing import Any
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from openral_census.base.errors import InputError

# By MJCF tag: the prefix of MuJoCo's arrays, and the attributes that have an array of that name.
_EDITABLE = {
    "body": ("body", ("pos", "quat")),
    "geom": ("geom", ("pos", "quat", "size", "rgba", "contype", "conaffinity", "group")),
    "site": ("site", ("pos", "quat", "size", "rgba")),
    "camera": ("cam", ("pos", "quat", "fovy")),
    "material": ("mat", ("rgba",)),
}
_OTHER_WAYS_TO_POSE = ("euler", "axisangle", "xyaxes", "zaxis", "fromto")


def spell(values: Any) -> str:
    """Format numbers with every digit, so that the text reads back exactly."""
    return " ".join(map(str, np.ravel(values)))


def copy_live_edits(root: Element, compiled: mujoco.MjModel, live: mujoco.MjModel) -> bool:
    """Edit `root`, the MJCF of `compiled`, to match `live`. Return whether it changed."""
    changed = False
    for tag, (prefix, attributes) in _EDITABLE.items():
        elements = _in_id_order(root, tag)
        for attribute in attributes:
            before, now = (getattr(model, f"{prefix}_{attribute}") for model in (compiled, live))
            if before.shape != now.shape:
                raise InputError(f"the simulation has {len(now)} {tag}s, its MJCF {len(before)}")
            for index in np.unique(np.argwhere(before != now)[:, 0]).tolist():
                if len(elements) != len(now):
                    raise InputError(f"{tag} #{index} was edited and cannot be found in the MJCF")
                if attribute in ("pos", "quat") or "fromto" in elements[index].attrib:
                    _set_pose(elements[index], live, prefix, index)
                if attribute not in ("pos", "quat"):
                    elements[index].set(attribute, spell(now[index]))
                changed = True
    return changed


def _set_pose(element: Element, live: mujoco.MjModel, prefix: str, index: int) -> None:
    position, turn = (getattr(live, f"{prefix}_{name}")[index].copy() for name in ("pos", "quat"))
    if prefix == "geom" and live.geom_type[index] == mujoco.mjtGeom.mjGEOM_MESH:
        # The compiler adds the mesh's own offset to the geom's pose, and would add it again.
        mesh = live.geom_dataid[index]
        undo_position = np.empty(3)
        undo_turn = np.empty(4)
        mujoco.mju_negPose(undo_position, undo_turn, live.mesh_pos[mesh], live.mesh_quat[mesh])
        mujoco.mju_mulPose(position, turn, position.copy(), turn.copy(), undo_position, undo_turn)
    if "fromto" in element.attrib:
        element.set("size", spell(getattr(live, f"{prefix}_size")[index]))
    for attribute in _OTHER_WAYS_TO_POSE:
        element.attrib.pop(attribute, None)
    element.attrib |= {"pos": spell(position), "quat": spell(turn)}


def _in_id_order(root: Element, tag: str) -> list[Element]:
    """Return a tag's elements in MuJoCo's order: bodies depth first, and their parts by body."""
    if tag == "material":
        return root.findall("asset/material")
    world = Element("worldbody")
    world.extend(root.findall("worldbody/*"))
    bodies = list(_with_descendants(world))
    return bodies if tag == "body" else [part for body in bodies for part in body.findall(tag)]


def _with_descendants(body: Element) -> Iterator[Element]:
    yield body
    for child in body.findall("body"):
        yield from _with_descendants(child)
