"""Finding and reading the meshes that a URDF names. No mesh is ever matched by its base name."""

import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import trimesh

from openral_census.base.errors import InputError, describe
from openral_census.geometry.arrays import Floats
from openral_census.geometry.hulls import hull_of_points
from openral_census.geometry.shapes import Mesh

_OBJ_VERTEX = re.compile(rb"^[ \t]*v[ \t]+(\S+)[ \t]+(\S+)[ \t]+(\S+)(?=\s)", re.MULTILINE)
_OBJ_FACE = re.compile(rb"^[ \t]*f[ \t]", re.MULTILINE)
_SAME_VOLUME = 1.0001

# Else trimesh prints a traceback for each missing texture, though none is needed.
logging.getLogger("trimesh").addHandler(logging.NullHandler())


def find_mesh(name: str, urdf: Path, packages: Mapping[str, Path]) -> Path:
    """Return the path of a URDF's mesh. `packages` gives folders by name, overriding the search."""
    scheme, _, rest = name.strip().rpartition("://")
    advice = ""
    if scheme == "package":
        package, _, rest = rest.partition("/")
        folders = [packages[package]] if package in packages else [*folders_for(package, urdf)]
        advice = f"; name the package's folder with --package {package}=DIR"
    elif scheme in ("", "file"):
        folders = [urdf.absolute().parent]
    else:
        raise InputError(f"mesh {name!r}: only package://, file:// and plain paths are read")
    inside = rest.lstrip("/") if scheme == "package" else rest
    places = dict.fromkeys(
        folder / spelling
        for folder in folders
        for spelling in (inside, unquote(inside).replace("\\", "/"))
    )
    for place in places:
        if place.is_file():
            return place
    raise InputError(f"mesh {name!r} is at none of: {', '.join(map(str, places))}{advice}")


def read_mesh(file: Path) -> Mesh:
    """Read a mesh with its nodes' transforms applied, in metres if the format states a unit."""
    try:
        scene = trimesh.load_scene(file, process=False, skip_materials=True)
        whole = scene.to_mesh()
        scale = trimesh.units.unit_conversion(scene.units, "meters") if scene.units else 1.0
        used, faces = np.unique(whole.faces, return_inverse=True)
        listed = np.array(whole.vertices) * scale
        ends_in_vertices = False
        vertices = listed[used]
        if file.suffix.lower() == ".obj":
            listed, ends_in_vertices = _obj_vertices(file.read_bytes())
    except Exception as error:  # Each format's parser fails in its own way.
        raise InputError(f"{file}: not a readable mesh: {describe(error)}") from error
    if not len(used):
        raise InputError(f"{file}: holds no triangle; is it cut short, or a Git LFS pointer?")
    # One short line makes trimesh shorten every vertex.
    if vertices.shape[1] != 3 or not np.isfinite(vertices).all():
        raise InputError(f"{file}: a vertex is not three finite numbers; is it cut short?")
    mesh = Mesh(vertices, faces.reshape(-1, 3).astype(np.int64))
    # A truncated text format still parses, but a sound file may also have a stray vertex or two.
    if (ends_in_vertices or is_open(mesh)) and _reach_beyond(listed, vertices):
        raise InputError(
            f"{file}: seems cut short: it lists vertices that no face uses, outside its faces; "
            "if it is whole, delete its loose vertices"
        )
    return mesh


def _obj_vertices(text: bytes) -> tuple[Floats, bool]:
    """Return all of an OBJ file's vertices, and whether any follows the last face.

    They are read here because trimesh drops the unused ones.
    """
    last_face = max((face.end() for face in _OBJ_FACE.finditer(text)), default=0)
    vertices = np.array(_OBJ_VERTEX.findall(text), np.float64).reshape(-1, 3)
    return vertices, bool(_OBJ_VERTEX.search(text, last_face))


def _reach_beyond(listed: Floats, used: Floats) -> bool:
    both = np.concatenate([listed[np.isfinite(listed).all(axis=1)], used])
    return hull_of_points(both).volume_m3 > hull_of_points(used).volume_m3 * _SAME_VOLUME


def folders_for(package: str, urdf: Path) -> Iterator[Path]:
    """Yield the folders that may be this package, the likeliest first.

    These are the package that holds the URDF, a sourced ROS's, then one in any folder above it.
    """
    above = [*Path(os.path.abspath(urdf)).parents, *urdf.resolve().parents]
    yield from (folder for folder in above if package in (folder.name, _package_name(folder)))
    for variable, below in (("AMENT_PREFIX_PATH", "share"), ("ROS_PACKAGE_PATH", "")):
        for entry in filter(None, os.environ.get(variable, "").split(os.pathsep)):
            yield Path(entry) if Path(entry).name == package else Path(entry, below, package)
    yield from (folder / package for folder in above)


def _package_name(folder: Path) -> str | None:
    with suppress(OSError, ElementTree.ParseError):
        return ElementTree.parse(folder / "package.xml").findtext("name", "").strip()
    return None


def is_open(mesh: Mesh) -> bool:
    """Return whether some edge belongs to one triangle only."""
    merged = trimesh.Trimesh(mesh.vertices, mesh.faces)
    return bool((np.bincount(merged.edges_unique_inverse) == 1).any())
