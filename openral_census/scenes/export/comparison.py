"""Whether two simulations hold the same geometry, in the same place, seen by the same cameras."""

import copy

import mujoco
import numpy as np

# Metres, or a rotation matrix's entries: far below a cell, and above single-precision rounding.
_TOLERANCE = 1e-6
_MODEL_ARRAYS = (
    "geom_type",
    "geom_bodyid",
    "geom_dataid",
    "geom_matid",
    "geom_size",
    "geom_rgba",
    "geom_contype",
    "geom_conaffinity",
    "geom_group",
    "mat_rgba",
    "cam_fovy",
    "mesh_vert",
    "mesh_face",
    "hfield_size",
    "hfield_data",
)
_DATA_ARRAYS = ("qpos", "xpos", "xmat", "geom_xpos", "geom_xmat", "cam_xpos", "cam_xmat")
_NAMED_BY_PREFIX = {"geom_": "geom", "cam_": "camera", "mat_": "material", "x": "body"}


def first_difference(
    model: mujoco.MjModel, data: mujoco.MjData, live: mujoco.MjModel, live_data: mujoco.MjData
) -> str | None:
    posed, live_posed = _posed(model, data), _posed(live, live_data)
    arrays = [(name, getattr(model, name), getattr(live, name)) for name in _MODEL_ARRAYS]
    arrays += [(name, getattr(posed, name), getattr(live_posed, name)) for name in _DATA_ARRAYS]
    for name, ours, theirs in arrays:
        if ours.shape != theirs.shape:
            return f"{name} has {len(ours)} rows, not {len(theirs)}"
        # The comparison is negated so that a NaN counts as a difference.
        if len(differing := np.argwhere(~(np.abs(ours - theirs) <= _TOLERANCE))):
            row = int(differing[0, 0])
            return f"{name} of {_owner(live, name, row)} is {ours[row]}, not {theirs[row]}"
    return None


def _posed(model: mujoco.MjModel, data: mujoco.MjData) -> mujoco.MjData:
    """Return a copy of `data` with fresh poses; the model may have changed since the last step."""
    posed = copy.copy(data)
    mujoco.mj_kinematics(model, posed)
    mujoco.mj_comPos(model, posed)
    mujoco.mj_camlight(model, posed)
    return posed


def _owner(model: mujoco.MjModel, array: str, row: int) -> str:
    for prefix, kind in _NAMED_BY_PREFIX.items():
        if array.startswith(prefix):
            return f"{kind} {getattr(model, kind)(row).name or f'#{row}'}"
    return f"row {row}"
