"""A repaired state as a file of its own."""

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
from openral_census.records.repair import Start
from openral_census.scenes.export.comparison import first_difference
from openral_census.scenes.export.live_edits import spell
from openral_census.scenes.loading import RESET_KEYFRAME, collecting_warnings, keyframes_of
from openral_census.scenes.sources.kitchens.kitchen import kitchen_mjcf
from openral_census.scenes.state import State
from openral_census.scenes.world import World, load_world

_ENDINGS = (".xml", ".xml.gz", ".mjb")


def check_destination(state: State, file: Path, *, overwrite: bool) -> None:
    if file.is_dir() or not file.name.lower().endswith(_ENDINGS):
        raise InputError(
            f"{file}: expected a file's name that ends in {', '.join(_ENDINGS)}; "
            "a .yaml needs --scene-yaml"
        )
    if state.file and _is_binary(state.file) and not _is_binary(file):
        raise InputError(f"{file}: {state.file} holds no MJCF, so it can be saved only as .mjb")
    refuse_to_replace(file, overwrite=overwrite)


def save_state(state: State, start: Start, file: Path) -> None:
    """Write the state with `start` in the keyframe that it came from, or else in a new `reset`.

    Its meshes stay where they are.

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
    text = _mjcf(world, data, file.parent)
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


def _keyframe_of(world: World) -> int | None:
    """The number of the keyframe that the state came from; None for the default pose."""
    keyframes, name = keyframes_of(world.model), world.state.keyframe
    if name is None:
        return keyframes.get(RESET_KEYFRAME)
    return keyframes[name] if name in keyframes else int(name)


def _with_keyframe_set(world: World, data: mujoco.MjData) -> mujoco.MjModel:
    if (key := _keyframe_of(world)) is None:
        raise InputError(
            f"{world.state.origin}: has no {RESET_KEYFRAME!r} keyframe, and none can be added "
            "to a compiled model; repair its MJCF instead"
        )
    model = copy.copy(world.model)
    model.key_qpos[key] = data.qpos
    return model


def _mjcf(world: World, data: mujoco.MjData, folder: Path) -> bytes:
    """The source's own text, since MuJoCo would write it back with six digits."""
    state = world.state
    if state.file is None:
        root = ElementTree.fromstring(kitchen_mjcf(state.scene, state.layout))
    else:
        root = _read_document(state.file, state.file.parent)
        _repoint_assets(root, state.file.parent, folder)
    _key_element(root, world).set("qpos", spell(data.qpos))
    return ElementTree.tostring(root, encoding="unicode").encode() + b"\n"


def _key_element(root: Element, world: World) -> Element:
    if (number := _keyframe_of(world)) is None:
        keyframes = ElementTree.SubElement(root, "keyframe")
        return ElementTree.SubElement(keyframes, "key", name=RESET_KEYFRAME)
    keys, name = root.findall("keyframe/key"), world.model.key(number).name
    for position, key in enumerate(keys):
        if key.get("name", "") == name and (name or position == number):
            return key
    raise InputError(
        f"{world.state.origin}: keyframe {name or number} is not in its own text, so it cannot be "
        "changed there; copy it out of the model that is attached"
    )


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
    key = _keyframe_of(world)
    mujoco.mj_resetDataKeyframe(model, data, model.key(RESET_KEYFRAME).id if key is None else key)
    if difference := first_difference(model, data, world.model, wanted):
        raise InputError(f"{file}: not written, as it would differ from the state: {difference}")
    return model
