"""Repaired or settled states of one model, saved as keyframes or as rows."""

import codecs
import copy
import gzip
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from openral_census.base.errors import InputError
from openral_census.base.files.reading import read_bytes, read_text
from openral_census.base.files.writing import PARTIAL_SUFFIX, refuse_to_replace, write_atomically
from openral_census.records.repair import Start
from openral_census.repair.keyframe_text import outside_the_model, with_key_added, with_key_changed
from openral_census.repair.rows import (
    check_rows_destination,
    is_states_file,
    save_changed_rows,
    save_new_rows,
    save_rows,
)
from openral_census.scenes.export.comparison import first_difference
from openral_census.scenes.export.live_edits import spell
from openral_census.scenes.loading import (
    RESET_KEYFRAME,
    collecting_warnings,
    start_keyframe,
)
from openral_census.scenes.recent import compiled_model
from openral_census.scenes.sources.rows import Row, fitted, row_of
from openral_census.scenes.sources.snapshot import (
    included_files,
    is_compiled,
    load_model,
    mjcf_of,
    start_row,
)
from openral_census.scenes.state import State
from openral_census.sim.world import World, load_world

_ENDINGS = (".xml", ".xml.gz", ".mjb")
_KEY_ATTRIBUTES = {"mocap_pos": "mpos", "mocap_quat": "mquat"}
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_Posed = tuple[World, Row]


def check_destination(states: Sequence[State], file: Path, *, overwrite: bool) -> None:
    first = states[0]
    if first.rows:
        check_rows_destination(first.rows, file)
    elif file.is_dir() or not file.name.lower().endswith(_ENDINGS):
        raise InputError(
            f"{file}: expected a file's name that ends in {', '.join(_ENDINGS)}; "
            "a .yaml needs --scene-yaml, and an .npy or .npz needs --states"
        )
    elif is_compiled(first.file) and not is_compiled(file):
        raise InputError(f"{file}: {first.file} holds no MJCF, so it can be saved only as .mjb")
    elif first.demo and states[1:]:
        raise InputError(f"{file}: each demonstration has its own model; pick one with --layouts")
    elif file.exists() and any(map(file.samefile, included_files(first))):
        raise InputError(f"{file}: is a part of {first.file}; choose another name")
    refuse_to_replace(file, overwrite=overwrite)


def save_states(starts: Mapping[State, Start], file: Path) -> None:
    """Put each start in the row or the keyframe that it came from, or else in a new `reset`.

    The other rows and keyframes are copied, and the meshes stay where they are.

    Raises:
        InputError: The file, once loaded, would not equal the states in those poses.
    """
    first = next(iter(starts))
    if first.rows:
        save_rows(first.rows, starts, file)
        return
    _save_keyframes([_posed(state, start) for state, start in starts.items()], file)


def check_changed_destination(states: Sequence[State], file: Path, *, overwrite: bool) -> None:
    """Raise as `check_destination` does, but let keyframes become rows, and a row a keyframe."""
    first, as_rows = states[0], is_states_file(file)
    if len({(state.file or state.key, state.rows, state.demo) for state in states}) > 1:
        raise InputError(f"{file}: can hold the states of one model only; name one scene")
    if file.is_dir() or not (as_rows or file.name.lower().endswith(_ENDINGS)):
        raise InputError(
            f"{file}: expected a name that ends in {', '.join(_ENDINGS)}, .npy or .npz"
        )
    if not as_rows:
        if first.rows and states[1:]:
            raise InputError(f"{file}: takes one row; pick it with --layouts, or name an .npz")
        check_destination([replace(first, rows=None)], file, overwrite=overwrite)
    elif first.rows:
        check_rows_destination(first.rows, file)
    refuse_to_replace(file, overwrite=overwrite)


def save_changed_states(changes: Mapping[State, Row], file: Path) -> None:
    """Save as `save_states` does, from each state's `qpos`, `qvel`, `ctrl`, `act` and mocaps."""
    if not is_states_file(file):
        try:
            _save_keyframes([(load_world(state), row) for state, row in changes.items()], file)
        except InputError as error:
            if next(iter(changes)).rows:
                raise InputError(f"{error}; name an .npz to save it as a row") from error
            raise
    elif source := next(iter(changes)).rows:
        save_changed_rows(source, changes, file)
    else:
        save_new_rows(list(changes.values()), file)


def drops_controls(changes: Mapping[State, Row], file: Path) -> bool:
    """Return whether the states have controls that the saved file has no array for."""
    has_controls = any(len(row["ctrl"]) for row in changes.values())
    if not (has_controls and is_states_file(file)):
        return False
    return "ctrl" not in fitted(row_of(file, 0), compiled_model(next(iter(changes)))[0])


def _save_keyframes(posed: list[_Posed], file: Path) -> None:
    first = posed[0][0].state
    file.parent.mkdir(parents=True, exist_ok=True)
    if is_compiled(first.file):
        write_atomically(file, _binary(_with_keyframes_set(posed)))
        return
    if first.file and (text := _edited_source(first.file, posed, file)):
        model = _compile_as_saved(text, replace(first, demo=None), first.file.parent, posed, file)
    else:
        text = _flattened_copy(posed, file.parent)
        alone = replace(first, demo=None, assets=())
        model = _compile_as_saved(text, alone, file.parent.resolve(), posed, file)
    if is_compiled(file):
        write_atomically(file, _binary(model))
    else:
        write_atomically(
            file, gzip.compress(text, mtime=0) if file.suffix.lower() == ".gz" else text
        )


def _attributes(row: Row) -> dict[str, str]:
    return {_KEY_ATTRIBUTES.get(name, name): spell(v) for name, v in row.items() if len(v)}


def _edited_source(source: Path, posed: list[_Posed], file: Path) -> bytes | None:
    """Return the source with only its keyframes changed, or None if that would not do as `file`."""
    state = posed[0][0].state
    is_in_place = file.exists() and file.samefile(source)
    is_beside = file.parent.samefile(source.parent) and not state.assets
    if state.demo or not (is_in_place or is_beside):
        return None
    content = read_bytes(source)
    encoding = _UTF_16.get(content[:2], "utf-8")
    text = content.decode(encoding)
    for world, row in posed:
        if (number := _keyframe_of(world)) is None:
            text = with_key_added(text, RESET_KEYFRAME, _attributes(row))
            continue
        name = world.model.key(number).name
        if edited := with_key_changed(text, name, number, _attributes(row)):
            text = edited
        elif is_in_place:
            raise InputError(
                f"{file}: keyframe {name or number} is in a file that it includes, so it cannot "
                "be changed here; choose another name"
            )
        else:
            return None
    return text.encode(encoding)


def _flattened_copy(posed: list[_Posed], folder: Path) -> bytes:
    """Return the model as one file that finds its meshes from `folder`."""
    state = posed[0][0].state
    root = _document_of(state, folder)
    for world, row in posed:
        _key_element(root, world).attrib.update(_attributes(row))
    before, after = outside_the_model(mjcf_of(state))
    return "\n".join([*before, ElementTree.tostring(root, encoding="unicode"), *after, ""]).encode()


def _posed(state: State, start: Start) -> _Posed:
    world = load_world(state)
    data = copy.copy(world.start)
    for name, position in start.joint_positions.items():
        data.joint(world.joint_names.index(name)).qpos = position
    return world, {"qpos": data.qpos} | ({"qvel": data.qvel} if state.demo else {})


def _binary(model: mujoco.MjModel) -> bytes:
    buffer = np.empty(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, None, buffer)
    return buffer.tobytes()


def _keyframe_of(world: World) -> int | None:
    """Return the number of the keyframe that the state came from, or None for the default pose."""
    state = world.state
    return start_keyframe(world.model, state.keyframe, has_a_row=bool(start_row(state)))


def _with_keyframes_set(posed: list[_Posed]) -> mujoco.MjModel:
    model = copy.copy(posed[0][0].model)
    for world, row in posed:
        if (key := _keyframe_of(world)) is None:
            raise InputError(
                f"{world.state.origin}: has no {RESET_KEYFRAME!r} keyframe, and none can be added "
                "to a compiled model; repair its MJCF instead"
            )
        for name, values in row.items():
            getattr(model, f"key_{_KEY_ATTRIBUTES.get(name, name)}")[key] = values
    return model


def _document_of(state: State, folder: Path) -> Element:
    """Return the state's MJCF from its own text, since MuJoCo would write only six digits."""
    if state.file is None:
        return ElementTree.fromstring(mjcf_of(state))
    root = _read_document(mjcf_of(state), state.file, state.file.parent)
    _repoint_assets(root, state.file.parent, folder)
    return root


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


def _read_document(text: str, file: Path, home: Path) -> Element:
    """Parse an MJCF with its includes expanded, so that a keyframe is found wherever it was."""
    parser = ElementTree.XMLParser(target=ElementTree.TreeBuilder(insert_comments=True))
    try:
        root = ElementTree.fromstring(text.lstrip(), parser)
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
        parent[:] = [each for child in parent for each in _expanded(child, home)]
    return root


def _expanded(element: Element, home: Path) -> list[Element]:
    if element.tag != "include":
        return [element]
    file = home / element.attrib["file"]
    return list(_read_document(read_text(file), file, home))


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
    text: bytes, state: State, folder: Path, posed: list[_Posed], file: Path
) -> mujoco.MjModel:
    with NamedTemporaryFile(dir=folder, prefix=".", suffix=PARTIAL_SUFFIX) as trial:
        trial.write(text)
        trial.flush()
        try:
            with collecting_warnings():
                model = load_model(replace(state, file=Path(trial.name)))
        except InputError as error:
            cause = str(error).removeprefix(f"{trial.name}: ")
            raise InputError(f"{file}: not written, as {cause}") from error
    data = mujoco.MjData(model)
    for world, row in posed:
        key, wanted = _keyframe_of(world), copy.copy(world.start)
        for name in {"qpos", *_KEY_ATTRIBUTES} & row.keys():
            getattr(wanted, name).flat = row[name]
        mujoco.mj_resetDataKeyframe(
            model, data, model.key(RESET_KEYFRAME).id if key is None else key
        )
        if difference := first_difference(model, data, world.model, wanted):
            raise InputError(
                f"{file}: not written, as it would differ from the state: {difference}"
            )
    return model
