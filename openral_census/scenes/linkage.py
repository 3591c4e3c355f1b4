"""Reads a model's joints, excludes, pairs and equalities into a scene's `Linkage`."""

import mujoco
import numpy as np

from openral_census.geometry.arrays import Floats, Ints
from openral_census.scenes.scene import Linkage

FREE, BALL, SLIDE, HINGE = (
    int(getattr(mujoco.mjtJoint, f"mjJNT_{kind}")) for kind in ("FREE", "BALL", "SLIDE", "HINGE")
)
_JOINS_BODIES = (int(mujoco.mjtEq.mjEQ_CONNECT), int(mujoco.mjtEq.mjEQ_WELD))
_PARALLEL = 0.9999


def linkage_of(model: mujoco.MjModel, data: mujoco.MjData) -> Linkage:
    limits = np.where(model.jnt_limited[:, None], model.jnt_range, [-np.inf, np.inf])
    return Linkage(
        bodies=model.jnt_bodyid.astype(np.int64),
        kinds=model.jnt_type.astype(np.int64),
        anchors=data.xanchor.copy(),
        axes=data.xaxis.copy(),
        travels=limits - data.qpos[model.jnt_qposadr, None],
        moved=(data.qpos - model.qpos0)[model.jnt_qposadr],
        excluded=excluded_bodies(model),
        tied=np.array([*tied_bodies(model, data).values()], np.int64).reshape(-1, 2),
        paired=np.column_stack([model.pair_geom1, model.pair_geom2]).astype(np.int64),
        masks=np.column_stack([model.geom_contype, model.geom_conaffinity]).astype(np.int64),
    )


def is_a_telescope(kinds: Ints, axes: Floats) -> bool:
    """Return whether joints in a row are several slides along one direction."""
    if len(kinds) < 2 or (kinds != SLIDE).any():
        return False
    return bool((np.abs(axes @ axes[0]) > _PARALLEL).all())


def excluded_bodies(model: mujoco.MjModel) -> Ints:
    signatures = model.exclude_signature.astype(np.int64)
    return np.column_stack([signatures >> 16, signatures & 0xFFFF])


def tied_bodies(model: mujoco.MjModel, data: mujoco.MjData) -> dict[int, list[int]]:
    """Return the two bodies of each active equality that connects or welds them."""
    pairs = {}
    for equality in np.flatnonzero(data.eq_active).tolist():
        if int(model.eq_type[equality]) in _JOINS_BODIES:
            ends = [model.eq_obj1id[equality], model.eq_obj2id[equality]]
            of_sites = int(model.eq_objtype[equality]) == int(mujoco.mjtObj.mjOBJ_SITE)
            pairs[equality] = list(map(int, model.site_bodyid[ends] if of_sites else ends))
    return pairs
