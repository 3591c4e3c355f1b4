"""The last scene's model and meshes, kept since the next scene mostly shares them."""

from collections.abc import Iterable
from dataclasses import replace

import mujoco
import numpy as np

from openral_census.geometry.shapes import Mesh
from openral_census.scenes.geoms import Geoms, read_geoms
from openral_census.scenes.loading import collecting_warnings
from openral_census.scenes.sources.mending import why_geometry_only
from openral_census.scenes.sources.snapshot import ContentHasher, load_model
from openral_census.scenes.state import State

hasher = ContentHasher()
_model: dict[str, tuple[mujoco.MjModel, list[str]]] = {}
_geoms: dict[str, Geoms] = {}
_meshes: set[Mesh] = set()


def compiled_model(state: State) -> tuple[mujoco.MjModel, list[str]]:
    """Return a state's model and MuJoCo's warnings. The model may be shared: do not edit it."""
    sha256, covers_all = hasher.of_model(state) if state.shares_its_model else (None, False)
    if sha256 and covers_all and sha256 in _model:
        return _model[sha256]
    _model.clear()
    with collecting_warnings() as warnings:
        model = load_model(state)
    warnings += filter(None, [why_geometry_only(model)])
    if sha256 and covers_all:
        _model[sha256] = model, warnings
    return model, warnings


def geoms_of(model: mujoco.MjModel, data: mujoco.MjData) -> Geoms:
    """Return a model's geoms. Only the last compiled model's are reused; others may be edited."""
    sha256 = next((key for key, (known, _) in _model.items() if known is model), None)
    if sha256 in _geoms:
        return _geoms[sha256].as_in(data)
    geoms = _with_recent_meshes(read_geoms(model, data))
    _geoms.clear()
    if sha256:
        _geoms[sha256] = geoms
    return geoms


def _with_recent_meshes(geoms: Geoms) -> Geoms:
    """Replace each mesh by an equal one from the last scene, to reuse its cached properties."""
    recent: dict[bytes, list[Mesh]] = {}
    for mesh in _meshes:
        recent.setdefault(mesh.vertices[:2].tobytes(), []).append(mesh)

    def first_equal(mesh: Mesh) -> Mesh:
        similar = recent.get(mesh.vertices[:2].tobytes(), ())
        return next((other for other in similar if _are_equal(mesh, other)), mesh)

    chosen = {mesh: first_equal(mesh) for mesh in set(geoms.shapes.meshes) if mesh}
    keep_meshes(chosen.values())
    meshes = tuple(mesh and chosen[mesh] for mesh in geoms.shapes.meshes)
    return replace(geoms, shapes=replace(geoms.shapes, meshes=meshes))


def keep_meshes(meshes: Iterable[Mesh]) -> None:
    _meshes.clear()
    _meshes.update(meshes)


def _are_equal(first: Mesh, second: Mesh) -> bool:
    names = ("vertices", "faces", "hull_vertices")
    return all(np.array_equal(getattr(first, name), getattr(second, name)) for name in names)
