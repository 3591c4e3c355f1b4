"""Scenes through the cache, which holds their geometry and never a result.

Compiling MJCF is half of a state's time. A compiled model is too large to keep, mostly for the
robot's meshes, so the arrays that a census reads are kept instead, and each mesh once.
"""

import hashlib
import json
import platform
from dataclasses import fields
from typing import Any
from weakref import WeakKeyDictionary

import mujoco
import numpy as np
from numpy.typing import NDArray

from openral_census import __version__
from openral_census.base.errors import InputError
from openral_census.base.files.cache import Cache, user_cache
from openral_census.base.files.json_file import adapter_for
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Mesh, Shapes
from openral_census.robot.model import Robot
from openral_census.scenes.binding import Binding
from openral_census.scenes.geoms import Geoms
from openral_census.scenes.recent import hasher, keep_meshes
from openral_census.scenes.scene import Bodies, Linkage, Scene, SceneCamera, SceneJoint
from openral_census.scenes.state import State
from openral_census.sim.world import Loader, load_world

# Raise this when what is stored, or how it is read from MuJoCo, changes.
_CACHE_VERSION = 7
_PLAIN_OF_A_BINDING = ("link_joints", "read_from", "link_geoms", "link_bodies", "base_body")
_ARRAYS_OF_SHAPES = ("kinds", "sizes", "rotations", "positions")
_ARRAYS_OF_A_MESH = ("vertices", "faces", "hull_vertices")
_ARRAYS_OF_BODIES = ("parents", "welds", "rotations", "positions")
_Arrays = dict[str, NDArray[Any]]

# The cache keys of the meshes that are still in memory.
_mesh_keys: WeakKeyDictionary[Mesh, str] = WeakKeyDictionary()


def open_scene(
    state: State, robot: Robot, expected_sha256: str | None = None, load: Loader | None = None
) -> Scene:
    """Return a state's start scene, from the cache if possible, which saves compiling it.

    With `expected_sha256`, it is the scene of the files that had that hash.
    """
    load = load or load_world
    # A states file's model is compiled once, after which a row is quicker than the cache.
    cache = None if state.rows else user_cache()
    if cache and expected_sha256 and (stored := _fetch(cache, state, robot, expected_sha256)):
        return stored
    sha256, covers_all = hasher.fingerprint(state)
    _require_hash(state, sha256, expected_sha256)
    if cache is None or sha256 is None or not covers_all:
        return load(state, robot).at()
    if stored := _fetch(cache, state, robot, sha256):
        return stored
    scene = load(state, robot).at()
    # Distance fields and flexes are not stored. And a file may have changed while it loaded.
    if not (scene.cast_on_fields or scene.flexes) and hasher.sha256(state) == sha256:
        _store(cache, _key_of(state, robot, sha256), scene)
    return scene


def require_unchanged(state: State, expected_sha256: str | None) -> None:
    """Raise InputError if the state's files no longer have the hash that a run began with."""
    if expected_sha256:
        _require_hash(state, hasher.sha256(state), expected_sha256)


def _require_hash(state: State, sha256: str | None, expected_sha256: str | None) -> None:
    if expected_sha256 and sha256 != expected_sha256:
        raise InputError(
            f"{state.origin}: on {platform.node()}, its files are missing or are not those "
            "that the run began with"
        )


def _key_of(state: State, robot: Robot, sha256: str) -> str:
    inputs = (
        _CACHE_VERSION,
        __version__,
        mujoco.__version__,
        platform.machine(),
        robot.sha256,
        sha256,
    )
    return hashlib.sha256(repr((inputs, state.keyframe)).encode()).hexdigest()


def _store(cache: Cache, key: str, scene: Scene) -> None:
    geoms = scene.geoms
    shapes = scene.geoms.shapes
    binding = scene.binding
    bodies = scene.bodies
    mesh_keys = {mesh: _store_mesh(cache, mesh) for mesh in set(shapes.meshes) if mesh}
    facts = {
        "meshes": [mesh and mesh_keys[mesh] for mesh in shapes.meshes],
        "binding": {name: getattr(binding, name) for name in _PLAIN_OF_A_BINDING},
        "body_from_base": _as_lists(binding.body_from_base),
        "cameras": {
            name: [_as_lists(camera.odom_from_optical), camera.fovy_deg, camera.rigid_with]
            for name, camera in scene.cameras.items()
        },
        "joints": {link: vars(joint) for link, joint in scene.joints.items()},
        "body_names": bodies.names,
        **{name: getattr(scene, name) for name in ("geom_names", "joint_positions", "warnings")},
    }
    arrays = {
        **{name: getattr(shapes, name) for name in _ARRAYS_OF_SHAPES},
        **{name: getattr(geoms, name) for name in ("bodies", "solid", "opaque")},
        **{f"body_{name}": getattr(bodies, name) for name in _ARRAYS_OF_BODIES},
        **{f"linkage_{name}": array for name, array in vars(scene.linkage).items()},
        "contact_geoms": scene.contact_geoms,
        "contact_gaps_m": scene.contact_gaps_m,
        "robot_bodies": binding.robot_bodies,
    }
    cache.put(key, _pack(facts, arrays))


def _as_lists(pose: Pose) -> list[object]:
    return [pose.rotation.tolist(), pose.translation.tolist()]


def _store_mesh(cache: Cache, mesh: Mesh) -> str:
    key = _mesh_keys[mesh] = _mesh_keys.get(mesh) or _hash_of(mesh)
    if not cache.keep(key):
        cache.put(key, _pack({}, _arrays_of(mesh)))
    return key


def _arrays_of(mesh: Mesh) -> _Arrays:
    arrays = {name: getattr(mesh, name) for name in _ARRAYS_OF_A_MESH}
    return {name: array for name, array in arrays.items() if array is not None}


def _hash_of(mesh: Mesh) -> str:
    arrays = _arrays_of(mesh).values()
    digest = hashlib.sha256(repr([_CACHE_VERSION, *(array.shape for array in arrays)]).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _fetch(cache: Cache, state: State, robot: Robot, sha256: str) -> Scene | None:
    if (content := cache.get(_key_of(state, robot, sha256))) is None:
        return None
    facts, arrays = _unpack(content)
    meshes = {}
    known = {key: mesh for mesh, key in _mesh_keys.items()}
    for mesh_key in set(facts["meshes"]) - {None}:
        if mesh_key in known and cache.keep(mesh_key):
            meshes[mesh_key] = known[mesh_key]
        elif (content := cache.get(mesh_key)) is not None:
            meshes[mesh_key] = Mesh(**_unpack(content)[1])
        else:
            return None
    _mesh_keys.update({mesh: key for key, mesh in meshes.items()})
    keep_meshes(meshes.values())
    kinds, sizes, rotations, positions = (arrays[name] for name in _ARRAYS_OF_SHAPES)
    shapes = Shapes(kinds, sizes, rotations, positions, tuple(map(meshes.get, facts["meshes"])))
    body_from_base = Pose(*facts["body_from_base"])
    return Scene(
        state=state,
        binding=Binding(arrays["robot_bodies"], **facts["binding"], body_from_base=body_from_base),
        bodies=Bodies(facts["body_names"], *(arrays[f"body_{name}"] for name in _ARRAYS_OF_BODIES)),
        linkage=Linkage(*(arrays[f"linkage_{each.name}"] for each in fields(Linkage))),
        geoms=Geoms(shapes, arrays["bodies"], arrays["solid"], arrays["opaque"]),
        geom_names=facts["geom_names"],
        cameras={
            name: SceneCamera(Pose(*pose), fovy_deg, body)
            for name, (pose, fovy_deg, body) in facts["cameras"].items()
        },
        joints=adapter_for(dict[str, SceneJoint]).validate_python(facts["joints"]),
        joint_positions=facts["joint_positions"],
        contact_geoms=arrays["contact_geoms"],
        contact_gaps_m=arrays["contact_gaps_m"],
        warnings=tuple(facts["warnings"]),
    )


def _pack(facts: dict[str, Any], arrays: _Arrays) -> bytes:
    """Return a line of JSON, then the arrays as one record. An `.npz` takes 2 ms longer to read."""
    columns = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    record = np.array(tuple(arrays.values()), columns)
    return json.dumps([facts, columns]).encode() + b"\n" + record.tobytes()


def _unpack(content: bytes) -> tuple[dict[str, Any], _Arrays]:
    end = content.index(b"\n")
    facts, columns = json.loads(content[:end])
    record = np.frombuffer(content, list(map(tuple, columns)), 1, end + 1)[0]
    return facts, {name: record[name].copy() for name, _, _ in columns}
