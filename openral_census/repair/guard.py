"""The functions that a fix's snippet is made of. Their source is printed, and runs on its own."""

import copy

import mujoco
import numpy as np


def fingerprint(model: mujoco.MjModel, data: mujoco.MjData) -> np.ndarray:
    """Return weighted sums of the positions, rotations, sizes and kinds of all solid geoms."""
    data = copy.copy(data)
    mujoco.mj_kinematics(model, data)
    mujoco.mj_flex(model, data)
    masked = np.flatnonzero(model.geom_contype | model.geom_conaffinity)
    paired = np.setdiff1d([model.pair_geom1, model.pair_geom2], masked)
    solid = np.concatenate([masked, paired])
    rows = np.hstack([data.geom_xpos[solid], data.geom_xmat[solid], model.geom_size[solid]])
    slants = np.array([[1, 1, 1], [1, 1, -1], [1, -1, 1], [-1, 1, 1]])
    rest = [model.geom_type[solid], model.hfield_size, model.hfield_data, data.flexvert_xpos]
    for index in np.flatnonzero(model.geom_type[solid] == int(mujoco.mjtGeom.mjGEOM_MESH)):
        # By its vertices, since a mesh's own frame differs between versions of MuJoCo.
        geom, mesh = solid[index], model.geom_dataid[solid[index]]
        own = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        points = data.geom_xmat[geom].reshape(3, 3) @ own.T + data.geom_xpos[geom][:, None]
        turn = data.xmat[model.geom_bodyid[geom]]
        rows[index] = np.concatenate([points.min(axis=1), points.max(axis=1), turn])
        rest += [(slants @ points).min(axis=1), (slants @ points).max(axis=1)]
    # Stored fixes may have only the first four sums.
    groups = rows[: len(masked)], np.concatenate([rows[len(masked) :], *rest], axis=None)
    waves = [(values.ravel(), k) for values in groups for k in (1, 2, 3, 4)]
    return np.array([np.sum(values * np.cos(k * np.arange(values.size))) for values, k in waves])


def move_joints(
    model: mujoco.MjModel, data: mujoco.MjData, moves: dict[str, tuple[float, float]]
) -> None:
    """Move each joint from its first position to its second, if all are at their first."""
    joints = {model.joint(n).name or f"joint #{n}": data.joint(n) for n in range(model.njnt)}
    for name, (start, _) in moves.items():
        if name not in joints or not abs(joints[name].qpos[0] - start) <= 1e-4:
            raise ValueError(f"this fix is for another state, in which {name} is at {start}")
    for name, (_, position) in moves.items():
        joints[name].qpos, joints[name].qvel = position, 0.0
    mujoco.mj_forward(model, data)
