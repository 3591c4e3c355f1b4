"""A simulation as one MJCF text with a `reset` keyframe, and the meshes that it names."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import mujoco

from openral_census.base.errors import InputError
from openral_census.base.files.reading import read_bytes
from openral_census.scenes.export.comparison import first_difference
from openral_census.scenes.export.live_edits import copy_live_edits, spell
from openral_census.scenes.loading import RESET_KEYFRAME

MESH_FOLDER = "meshes"
# What MuJoCo looks for in `meshdir`.
_MESH_TAGS = ("mesh", "hfield", "skin")


@dataclass(frozen=True, eq=False)
class LiveSimulation:
    mjcf: str
    """The text that `model` was compiled from, before any edit to the model."""
    model: mujoco.MjModel
    data: mujoco.MjData


@dataclass(frozen=True, eq=False)
class Snapshot:
    name: str
    mjcf: str
    """The MJCF text, to be saved in a folder beside `MESH_FOLDER`."""
    meshes: dict[str, bytes]
    """The mesh files' contents by file name, which is a hash of the content."""


def export_simulation(simulation: LiveSimulation, name: str) -> Snapshot:
    """Return a simulation's snapshot. Raise InputError unless it loads to the same state."""
    root = ElementTree.fromstring(simulation.mjcf)
    root.set("model", name)
    _drop_textures(root)
    meshes = _gather_meshes(root)
    _set_reset_keyframe(root, simulation.data)
    model = _compile(root, meshes)
    if copy_live_edits(root, model, simulation.model):
        model = _compile(root, meshes)
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key(RESET_KEYFRAME).id)
    if difference := first_difference(model, data, simulation.model, simulation.data):
        raise InputError(f"the snapshot would differ from the simulation: {difference}")
    return Snapshot(name, ElementTree.tostring(root, encoding="unicode"), meshes)


def _compile(root: Element, meshes: dict[str, bytes]) -> mujoco.MjModel:
    return mujoco.MjModel.from_xml_string(ElementTree.tostring(root, encoding="unicode"), meshes)


def _drop_textures(root: Element) -> None:
    """Remove all textures. A ray depends only on the alpha of a geom or its material."""
    for element in list(root.iter()):
        element.attrib.pop("texture", None)
        element[:] = [child for child in element if child.tag not in ("texture", "layer")]


def _gather_meshes(root: Element) -> dict[str, bytes]:
    """Read every mesh file, and point the document at our copy."""
    settings: dict[str, str] = {}
    for compiler in root.findall("compiler"):
        settings |= compiler.attrib
        for attribute in ("assetdir", "meshdir", "texturedir", "strippath"):
            compiler.attrib.pop(attribute, None)
    root.insert(0, Element("compiler", meshdir=f"../{MESH_FOLDER}"))
    folder = Path(settings.get("meshdir", settings.get("assetdir", "")))

    meshes = {}
    for element in root.iter():
        if "file" not in element.attrib:
            continue
        source = Path(element.attrib["file"])
        if element.tag not in _MESH_TAGS:
            raise InputError(f"<{element.tag}> names {source}, which a snapshot cannot carry")
        place = folder / (source.name if settings.get("strippath") == "true" else source)
        content = read_bytes(place, unpack=False)
        file = hashlib.sha256(content).hexdigest()[:24] + source.suffix.lower()
        meshes[file] = content
        # An asset with no name is named after its file, which is being renamed.
        element.attrib |= {"name": element.get("name") or source.stem, "file": file}
    return meshes


def _set_reset_keyframe(root: Element, data: mujoco.MjData) -> None:
    for keyframes in root.findall("keyframe"):
        root.remove(keyframes)
    values = {"qpos": data.qpos, "mpos": data.mocap_pos, "mquat": data.mocap_quat}
    spelled = {attribute: spell(value) for attribute, value in values.items() if value.size}
    keyframes = ElementTree.SubElement(root, "keyframe")
    ElementTree.SubElement(keyframes, "key", {"name": RESET_KEYFRAME, **spelled})
