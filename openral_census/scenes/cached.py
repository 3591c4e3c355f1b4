"""Scenes through the cache, which holds their geometry and never a result.

Compiling MJCF is half of a state's time. A compiled model is too large to keep, mostly for the
robot's meshes, so the arrays that a census reads are kept instead, and each mesh once.
"""

import hashlib
import json
import platform
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from openral_census import __version__
from openral_census.errors import InputError
from openral_census.files.cache import Cache, user_cache
from openral_census.geometry.arrays import Floats, Ints
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh, Shapes
from openral_census.robot.model import Robot
from openral_census.scenes.binding import Binding
from openral_census.scenes.geometry import SceneGeometry
from openral_census.scenes.geoms import Geoms
from openral_census.scenes.scene import Scene, load_scene
from openral_census.scenes.snapshot import ContentHasher
from openral_census.scenes.state import State

# Raise it when what is stored, or how it is read from MuJoCo, changes.
_LAYOUT = 1
_Arrays = dict[str, NDArray[Any]]

_hasher = ContentHasher()
# Those of the last scene fetched, since the next has mostly the same.
_recent_meshes: dict[str, Mesh] = {}


def open_scene(state: State, robot: Robot, expected_sha256: str | None = None) -> SceneGeometry:
    """What `load_scene` gives, without the simulation if the scene has been seen before."""
    cache, (sha256, covers_all) = user_cache(), _hasher.fingerprint(state)
    if expected_sha256 and sha256 != expected_sha256:
        raise InputError(
            f"{state.origin}: on {platform.node()}, its files are missing or are not those "
            "that the run began with"
        )
    if cache is None or not covers_all:
        return load_scene(state, robot)
    inputs = (_LAYOUT, __version__, mujoco.__version__, platform.machine(), robot.sha256, sha256)
    key = hashlib.sha256(repr(inputs).encode()).hexdigest()
    if stored := _fetch(cache, key, state):
        return stored
    scene = load_scene(state, robot)
    # Only MuJoCo can cast rays on a distance field. And a file may have changed while it loaded.
    if Kind.SDF not in scene.geoms.shapes.kinds and _hasher.sha256(state) == sha256:
        _store(cache, key, scene)
    return scene


@dataclass(frozen=True, eq=False)
class _StoredScene(SceneGeometry):
    state: State
    geoms: Geoms
    binding: Binding
    warnings: tuple[str, ...]
    facts: dict[str, Any]
    arrays: _Arrays

    @property
    def joint_positions(self) -> dict[str, float]:
        return dict(self.facts["joint_positions"])

    @property
    def contacts(self) -> tuple[Ints, Floats]:
        return self.arrays["contact_geoms"], self.arrays["contact_gaps"]

    @property
    def odom_from_cameras(self) -> dict[str, Pose]:
        return {name: Pose(*pose) for name, pose in self.facts["cameras"].items()}

    @property
    def body_names(self) -> list[str]:
        names: list[str] = self.facts["body_names"]
        return names

    @property
    def geom_names(self) -> list[str]:
        names: list[str] = self.facts["geom_names"]
        return names

    def odom_from_body(self, body: int) -> Pose:
        return Pose(self.arrays["body_rotations"][body], self.arrays["body_positions"][body])


def _store(cache: Cache, key: str, scene: Scene) -> None:
    geoms, shapes, binding = scene.geoms, scene.geoms.shapes, scene.binding
    mesh_keys = {mesh: _store_mesh(cache, mesh) for mesh in set(shapes.meshes) if mesh}
    cameras = scene.odom_from_cameras.items()
    facts = {
        "meshes": [mesh and mesh_keys[mesh] for mesh in shapes.meshes],
        "binding": [binding.joints, binding.link_bodies, binding.base_body],
        "warnings": scene.warnings,
        "joint_positions": scene.joint_positions,
        "cameras": {n: [pose.rotation.tolist(), pose.translation.tolist()] for n, pose in cameras},
        "body_names": scene.body_names,
        "geom_names": scene.geom_names,
    }
    arrays = {
        **{name: getattr(shapes, name) for name in ("kinds", "sizes", "rotations", "positions")},
        **{name: getattr(geoms, name) for name in ("bodies", "solid", "opaque")},
        **dict(zip(("contact_geoms", "contact_gaps"), scene.contacts, strict=True)),
        "robot_bodies": binding.robot_bodies,
        "body_rotations": scene.data.xmat.reshape(-1, 3, 3),
        "body_positions": scene.data.xpos,
    }
    cache.put(key, _pack(facts, arrays))


def _store_mesh(cache: Cache, mesh: Mesh) -> str:
    arrays = {name: getattr(mesh, name) for name in ("vertices", "faces", "hull_vertices")}
    arrays = {name: array for name, array in arrays.items() if array is not None}
    digest = hashlib.sha256(repr([array.shape for array in arrays.values()]).encode())
    for array in arrays.values():
        digest.update(np.ascontiguousarray(array).data)
    if not cache.keep(key := digest.hexdigest()):
        cache.put(key, _pack({}, arrays))
    return key


def _fetch(cache: Cache, key: str, state: State) -> _StoredScene | None:
    if (content := cache.get(key)) is None:
        return None
    facts, arrays = _unpack(content)
    meshes = {}
    for mesh_key in set(facts["meshes"]) - {None}:
        if mesh_key in _recent_meshes and cache.keep(mesh_key):
            meshes[mesh_key] = _recent_meshes[mesh_key]
        elif (content := cache.get(mesh_key)) is not None:
            meshes[mesh_key] = Mesh(**_unpack(content)[1])
        else:
            return None
    _recent_meshes.clear()
    _recent_meshes.update(meshes)
    placed = (arrays[name] for name in ("kinds", "sizes", "rotations", "positions"))
    kinds, sizes, rotations, positions = placed
    shapes = Shapes(kinds, sizes, rotations, positions, tuple(map(meshes.get, facts["meshes"])))
    geoms = Geoms(shapes, arrays["bodies"], arrays["solid"], arrays["opaque"])
    joints, link_bodies, base_body = facts["binding"]
    binding = Binding(joints, link_bodies, base_body, arrays["robot_bodies"])
    return _StoredScene(state, geoms, binding, tuple(facts["warnings"]), facts, arrays)


def _pack(facts: dict[str, Any], arrays: _Arrays) -> bytes:
    """A line of JSON, then the arrays' bytes. Nothing in it can run code."""
    layout = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    return b"".join(
        [json.dumps([facts, layout]).encode(), b"\n", *(a.tobytes() for a in arrays.values())]
    )


def _unpack(content: bytes) -> tuple[dict[str, Any], _Arrays]:
    offset = content.index(b"\n") + 1
    facts, layout = json.loads(content[:offset])
    arrays = {}
    for name, (dtype, shape) in layout.items():
        array = np.frombuffer(content, dtype, int(np.prod(shape)), offset)
        arrays[name], offset = array.reshape(shape).copy(), offset + array.nbytes
    return facts, arrays
