"""A repaired state as a file of its own, and as code that applies it to a running simulation."""

import copy
import gzip
import os
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from openral_census.base.errors import InputError
from openral_census.base.files.reading import read_text
from openral_census.base.files.writing import refuse_to_replace, write_atomically
from openral_census.geometry.arrays import Floats
from openral_census.records.repair import Start
from openral_census.scenes.export.comparison import first_difference
from openral_census.scenes.export.live_edits import spell
from openral_census.scenes.loading import RESET_KEYFRAME, collecting_warnings
from openral_census.scenes.sources.kitchens.kitchen import kitchen_mjcf
from openral_census.scenes.state import State
from openral_census.scenes.world import World, load_world

_ENDINGS = (".xml", ".xml.gz", ".mjb")


def snippet(start: Start) -> str:
    """Python for a MuJoCo `model` and `data` that have just been reset."""
    rows = "".join(f"    {name!a}: {at!r},\n" for name, at in start.joint_positions.items())
    return (
        f"import mujoco\n\nfor name, position in {{\n{rows}}}.items():\n"
        "    data.joint(name).qpos, data.joint(name).qvel = position, 0.0\n"
        "mujoco.mj_forward(model, data)\n"
    )


def check_destination(state: State, file: Path, *, overwrite: bool) -> None:
    if file.is_dir() or not file.name.lower().endswith(_ENDINGS):
        raise InputError(f"{file}: expected a file's name that ends in {', '.join(_ENDINGS)}")
    if state.file and _is_binary(state.file) and not _is_binary(file):
        raise InputError(f"{file}: {state.file} holds no MJCF, so it can be saved only as .mjb")
    refuse_to_replace(file, overwrite=overwrite)


def save_state(state: State, start: Start, file: Path) -> None:
    """Write the state with `start` in its `reset` keyframe. Its meshes stay where they are.

    Raises:
        InputError: The file, once loaded, would not equal the state in that pose.
    """
    world = load_world(state)
    data = copy.copy(world.start)
    for name, position in start.joint_positions.items():
        data.joint(name).qpos = position
    file.parent.mkdir(parents=True, exist_ok=True)
    if state.file and _is_binary(state.file):
        write_atomically(file, _binary(_with_keyframe_set(world, data)))
        return
    text = _mjcf(state, data, file.parent)
    model = _compile_as_saved(text, world, data, file)
    if _is_binary(file):
        write_atomically(file, _binary(model))
    else:
        write_atomically(
            file, gzip.compress(text, mtime=0) if file.suffix.lower() == ".gz" else text
        )


def _is_binary(file: Path) -> bool:
    return file.suffix.lower() == ".mjb"


def _binary(model: mujoco.MjModel) -> bytes:
    buffer = np.empty(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, buffer)
    return buffer.tobytes()


def _with_keyframe_set(world: World, data: mujoco.MjData) -> mujoco.MjModel:
    key = mujoco.mj_name2id(world.model, mujoco.mjtObj.mjOBJ_KEY, RESET_KEYFRAME)
    if key < 0:
        raise InputError(
            f"{world.state.origin}: has no {RESET_KEYFRAME!r} keyframe, and none can be added "
            "to a compiled model; repair its MJCF instead"
        )
    for name, values in _keyframe_values(world.state, data).items():
        getattr(world.model, f"key_{name}")[key] = values
    return world.model


def _keyframe_values(state: State, data: mujoco.MjData) -> dict[str, Floats]:
    """A state that began at another keyframe takes all of that one into `reset`."""
    if state.keyframe is None:
        return {"qpos": data.qpos}
    names = {
        "qpos": "qpos",
        "qvel": "qvel",
        "act": "act",
        "ctrl": "ctrl",
        "mpos": "mocap_pos",
        "mquat": "mocap_quat",
    }
    return {
        name: getattr(data, own).ravel() for name, own in names.items() if getattr(data, own).size
    }


def _mjcf(state: State, data: mujoco.MjData, folder: Path) -> bytes:
    """The source's own text, since MuJoCo would write it back with six digits."""
    if state.file is None:
        root = ElementTree.fromstring(kitchen_mjcf(state.scene, state.layout))
    else:
        root = _read_document(state.file, state.file.parent)
        _repoint_assets(root, state.file.parent, folder)
    key = root.find(f"keyframe/key[@name='{RESET_KEYFRAME}']")
    if key is None:
        key = ElementTree.SubElement(ElementTree.SubElement(root, "keyframe"), "key")
    key.set("name", RESET_KEYFRAME)
    key.attrib |= {name: spell(values) for name, values in _keyframe_values(state, data).items()}
    return ElementTree.tostring(root, encoding="unicode").encode() + b"\n"


def _read_document(file: Path, home: Path) -> Element:
    """With its includes in place, so that the keyframe is found wherever it was."""
    parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
    try:
        root = ElementTree.fromstring(read_text(file).lstrip(), parser)
    except ElementTree.ParseError as error:
        raise InputError(
            f"{file}: cannot be saved again, as it is not strict XML: {error}"
        ) from error
    for element in root.iterfind(".//*[@file]"):
        # MuJoCo also looks beside the file that names it.
        beside = file.parent / element.attrib["file"]
        if file.parent != home and beside.is_file():
            element.set("file", str(beside))
    for parent in root.findall(".//include/.."):
        parent[:] = [
            each
            for child in parent
            for each in (
                _read_document(home / child.attrib["file"], home)
                if child.tag == "include"
                else [child]
            )
        ]
    return root


def _repoint_assets(root: Element, home: Path, folder: Path) -> None:
    def from_folder(path: str) -> str:
        whole = os.path.abspath(home / path)
        # MuJoCo takes ".." as text, so behind a link no relative path suits both names of a folder.
        is_linked = os.path.realpath(folder) != os.path.abspath(folder)
        return whole if is_linked or os.path.isabs(path) else os.path.relpath(whole, folder)

    settings: dict[str, str] = {}
    for compiler in root.findall("compiler"):
        if "assetdir" in compiler.attrib:
            settings |= dict.fromkeys(("meshdir", "texturedir"), compiler.attrib.pop("assetdir"))
        settings |= {
            k: compiler.attrib.pop(k) for k in ("meshdir", "texturedir") if k in compiler.attrib
        }
    if root.find(".//*[@file]") is not None:
        folders = {key: from_folder(settings.get(key, "")) for key in ("meshdir", "texturedir")}
        root.insert(0, Element("compiler", folders))
    for model in root.iterfind("asset/model[@file]"):
        model.set("file", from_folder(model.attrib["file"]))


def _compile_as_saved(
    text: bytes, world: World, wanted: mujoco.MjData, file: Path
) -> mujoco.MjModel:
    stand_in = file.parent.resolve() / "openral_census_fixed.xml"
    try:
        with collecting_warnings():
            model = mujoco.MjModel.from_xml_path(str(stand_in), {stand_in.name: text})
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(f"{file}: not written, as MuJoCo could not load it: {error}") from error
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key(RESET_KEYFRAME).id)
    if difference := first_difference(model, data, world.model, wanted):
        raise InputError(f"{file}: not written, as it would differ from the state: {difference}")
    return model
