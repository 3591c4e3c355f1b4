"""MJCF that names its meshes by the paths of another machine."""

import os
import posixpath
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from openral_census.base.errors import InputError
from openral_census.base.tables import counted

_PLAIN_TEXTURE = {"builtin": "flat", "width": "1", "height": "1"}


def relocated(text: str, home: Path, folders: Sequence[Path]) -> str:
    """Return the MJCF with each asset pointing at a local file.

    A missing texture becomes a plain one, since depth needs none.
    """
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"its MJCF is not strict XML: {error}") from error
    compiler = {key: value for each in root.iter("compiler") for key, value in each.items()}
    missing = []
    for asset in root.iterfind("asset/*[@file]"):
        own = compiler.get("texturedir" if asset.tag == "texture" else "meshdir")
        folder = "" if asset.tag == "model" else own or compiler.get("assetdir", "")
        written = posixpath.join(folder, asset.attrib["file"].replace("\\", "/"))
        as_written = os.path.join(home, written)
        if found := (
            (os.path.isfile(as_written) and as_written)
            or _by_longest_ending(written, folders)
            or _by_longest_ending(written, [home])
        ):
            asset.set("file", found)
        elif asset.tag == "texture":
            name = asset.get("name", Path(written).stem)
            asset.attrib = {"name": name, "type": asset.get("type", "cube"), **_PLAIN_TEXTURE}
        elif asset.tag != "skin":
            missing.append(written)
    if missing:
        where = f"under {' or '.join(map(str, folders))}" if folders else "on this machine"
        raise InputError(
            f"{counted(len(missing), 'file')} of its model not found {where}, such as "
            f"{missing[0]}; give --assets DIR for each folder that has some, "
            "such as robosuite's models/assets. A file must be in a folder of the same name"
        )
    for each in root.iter("compiler"):
        each.attrib.pop("strippath", None)
    return ElementTree.tostring(root, encoding="unicode")


def _by_longest_ending(path: str, folders: Sequence[Path]) -> str | None:
    """Return the file under `folders` that matches the longest ending of `path`, or None.

    Many robots have a `link0.stl`, so at least its folder's name must match too.
    """
    parts = [part for part in posixpath.normpath(path).split("/") if part not in ("", "..")]
    places = (Path(folder, *parts[n:]) for n in range(len(parts)) for folder in folders)
    ending = tuple(parts[-2:])
    return next(
        (str(p) for p in places if p.parts[-len(ending) :] == ending and os.path.isfile(p)), None
    )
