"""Objects and containers, read from MJCF or mesh files as rigid sets of geoms."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from openral_census.audit.degeneracy import degeneracies
from openral_census.audit.settings import Limits
from openral_census.audit.source import load_spec
from openral_census.base.errors import InputError
from openral_census.base.files.reading import read_bytes
from openral_census.geometry.arrays import Floats
from openral_census.geometry.hulls import CONVEX_KINDS, Hull, hull_of, hull_of_points
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Shape
from openral_census.scenes.geoms import read_geoms
from openral_census.scenes.loading import collecting_warnings
from openral_census.scenes.sources.snapshot import may_be_a_model
from openral_census.scenes.state import State

_MESH_SUFFIXES = (".obj", ".stl", ".msh")
_KEPT = ("friction", "condim", "solref", "solimp", "priority", "group", "rgba")


@dataclass(frozen=True, eq=False)
class ItemGeom:
    shape: Shape
    solid: bool
    attributes: dict[str, Any]
    """Its contact settings and its look, by MJCF attribute."""

    @cached_property
    def hull(self) -> Hull:
        return hull_of(self.shape)

    @cached_property
    def mesh_file(self) -> tuple[str, bytes]:
        """The mesh as an OBJ file: its name, which is a hash, and its content."""
        assert self.shape.mesh is not None
        lines = [f"v {x:.9g} {y:.9g} {z:.9g}" for x, y, z in self.shape.mesh.vertices.tolist()]
        lines += [f"f {a} {b} {c}" for a, b, c in (self.shape.mesh.faces + 1).tolist()]
        content = "\n".join([*lines, ""]).encode()
        return f"{hashlib.sha256(content).hexdigest()[:24]}.obj", content


@dataclass(frozen=True, eq=False)
class Item:
    name: str
    parts: tuple[ItemGeom, ...]
    mass_kg: float = 0.0

    @cached_property
    def solids(self) -> tuple[ItemGeom, ...]:
        return tuple(part for part in self.parts if part.solid)

    @cached_property
    def corners(self) -> Floats:
        return np.concatenate([part.hull.mesh.vertices for part in self.solids])


def read_objects(folder: Path, limits: Limits, warnings: list[str]) -> list[Item]:
    """Return the folder's objects, each centred, given a mass, and without its degenerate parts."""
    items = []
    for file in _object_files(folder):
        name = "_".join(file.relative_to(folder).with_suffix("").parts).removesuffix("_model")
        parts = read_parts(file)
        kept = [p for p in parts if not (p.solid and degeneracies(p.shape, p.hull, limits.parts))]
        if not any(part.solid for part in kept):
            warnings.append(f"{file}: left out, having no solid part that is thick enough")
            continue
        if len(kept) < len(parts):
            warnings.append(f"{file}: {len(parts) - len(kept)} degenerate part(s) left out")
        corners, pour = Item(name, tuple(kept)).corners, limits.pour
        mass_kg = hull_of_points(corners).volume_m3 * pour.density_kg_m3
        centring = Pose(translation=-(corners.min(axis=0) + corners.max(axis=0)) / 2)
        centred = tuple(replace(part, shape=part.shape.moved(centring)) for part in kept)
        items.append(Item(name, centred, min(max(mass_kg, pour.least_kg), pour.most_kg)))
    if not items:
        raise InputError(
            f"{folder}: no object has a solid part that is thick enough; is it in metres?"
        )
    return items


def read_parts(file: Path) -> list[ItemGeom]:
    """Return every geom of the file at its default pose, except planes and fields."""
    try:
        with collecting_warnings():
            spec = _mesh_spec(file) if file.suffix.lower() in _MESH_SUFFIXES else _mjcf_spec(file)
            # MuJoCo refuses to collide or weigh a flat mesh, and those are to be found and dropped.
            solid = [(geom, bool(geom.contype or geom.conaffinity)) for geom in spec.geoms]
            for geom, _ in solid:
                geom.contype = geom.conaffinity = 0
            for mesh in spec.meshes:
                mesh.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
            model = spec.compile()
    except (ValueError, mujoco.FatalError) as error:
        raise InputError(f"{file}: MuJoCo cannot load it: {error}") from error
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    geoms = read_geoms(model, data)
    return [
        ItemGeom(geoms.shapes[geom.id], is_solid, _attributes(model, geom.id))
        for geom, is_solid in solid
        if geoms.shapes.kinds[geom.id] in CONVEX_KINDS and (is_solid or geoms.opaque[geom.id])
    ]


def _object_files(folder: Path) -> list[Path]:
    """Return the MJCF files in the folder or one level down, or else the mesh files."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    files = sorted(file for pattern in ("[!.]*", "[!.]*/[!.]*") for file in folder.glob(pattern))
    models = [f for f in files if f.suffix.lower() == ".xml" and may_be_a_model(f)]
    if found := models or [file for file in files if file.suffix.lower() in _MESH_SUFFIXES]:
        return found
    raise InputError(f"{folder}: holds no object: .xml, {', '.join(_MESH_SUFFIXES)}")


def _mjcf_spec(file: Path) -> mujoco.MjSpec:
    if file.suffix.lower() != ".xml":
        raise InputError(f"{file}: unknown kind of file; valid: .xml, {', '.join(_MESH_SUFFIXES)}")
    spec = load_spec(State(file.stem, 1, file=file.resolve()))
    spec.compiler.discardvisual = False
    return spec


def _mesh_spec(file: Path) -> mujoco.MjSpec:
    content = read_bytes(file)
    # MuJoCo caches a mesh by its file's name.
    name = hashlib.sha256(content).hexdigest()[:24] + file.suffix.lower()
    return mujoco.MjSpec.from_string(
        f'<mujoco><asset><mesh name="mesh" file="{name}"/></asset>'
        '<worldbody><geom type="mesh" mesh="mesh"/></worldbody></mujoco>',
        assets={name: content},
    )


def _attributes(model: mujoco.MjModel, geom: int) -> dict[str, Any]:
    attributes = {name: getattr(model, f"geom_{name}")[geom].copy() for name in _KEPT}
    if (material := model.geom_matid[geom]) >= 0:
        attributes["rgba"] = model.mat_rgba[material].copy()
    return attributes
