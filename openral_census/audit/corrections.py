"""Corrections that are made to a state before it is audited, lest it mislead every check."""

import copy
import math
from contextlib import suppress
from dataclasses import replace

import mujoco
import numpy as np

from openral_census.audit.turns import turn_between
from openral_census.base.errors import NotApplicableError
from openral_census.geometry.pose import Pose
from openral_census.records.audit import Finding
from openral_census.scenes.binding import body_pose
from openral_census.sim.welds import MocapWeld
from openral_census.sim.world import World

_FAR_M, _FAR_RAD = 0.05, math.radians(20)
_TORQUE_SCALE = 10
_SET_IT = (
    "nothing, if the environment moves it there at its first step, as gymnasium-robotics does; "
    "otherwise save mocap_pos and mocap_quat with the state"
)


def centre_wrappers(model: mujoco.MjModel, data: mujoco.MjData) -> None:
    """Give each jointed body with no mass the centre of mass of what is fixed to it.

    MuJoCo leaves such a body's centre at an arbitrary point, which may be metres away. No force
    depends on it. The positions in `data` must have been computed.
    """
    for body in _wrappers(model):
        masses = model.body_mass * (model.body_weldid == body)
        data.xipos[body] = masses @ data.xipos / masses.sum()
        centre = body_pose(data, body).inverse().apply(data.xipos[body])
        # The boxes round its own geoms are in the frame of that centre.
        boxes = model.body_bvhadr[body] + np.arange(model.body_bvhnum[body])
        axes = Pose.from_quaternion(np.zeros(3), model.body_iquat[body]).rotation
        model.bvh_aabb[boxes, :3] -= (centre - model.body_ipos[body]) @ axes
        model.body_ipos[body], model.body_sameframe[body] = centre, 0


def _wrappers(model: mujoco.MjModel) -> list[int]:
    carried_kg = np.bincount(model.body_weldid, model.body_mass, model.nbody)
    is_wrapper = (model.body_dofnum > 0) & (model.body_mass == 0) & (carried_kg > 0)
    return list(np.flatnonzero(is_wrapper).tolist())


def with_wrappers_centred(world: World) -> World:
    if not _wrappers(world.model):
        return world
    model, start = copy.copy(world.model), copy.copy(world.start)
    centre_wrappers(model, start)
    return replace(world, model=model, start=start)


def with_mocaps_placed(world: World) -> tuple[World, list[Finding]]:
    """Move each mocap body that was left unset, far from its arm, to where its weld is at rest.

    Return the corrected world, and a finding for each body that was moved.
    """
    model, welds = world.model, []
    with suppress(NotApplicableError):
        welds = world.actuation.welds if model.nmocap else []
    strays = [(weld, each) for weld in welds if (each := _if_unset(model, world.start, weld))]
    if not strays:
        return world, []
    start = copy.copy(world.start)
    for weld, _ in strays:
        held, holding = _ends(model, world.start, weld)
        pose = held @ holding.inverse() @ body_pose(world.start, weld.leader)
        mocap = model.body_mocapid[weld.leader]
        start.mocap_pos[mocap], start.mocap_quat[mocap] = pose.translation, pose.quaternion_wxyz
    mujoco.mj_fwdPosition(model, start)
    notes = [
        f"{each.at_fault[0]} is taken to be where its weld rests, as an environment that moves it "
        "there at its first step has it"
        for _, each in strays
    ]
    geoms, warnings = world.geoms.as_in(start), (*world.warnings, *notes)
    placed = replace(world, start=start, geoms=geoms, warnings=warnings)
    return placed, [finding for _, finding in strays]


def _if_unset(model: mujoco.MjModel, start: mujoco.MjData, weld: MocapWeld) -> Finding | None:
    mocap, leader = model.body_mocapid[weld.leader], weld.leader
    now = np.concatenate([start.mocap_pos[mocap], start.mocap_quat[mocap]])
    if not np.allclose(now, np.concatenate([model.body_pos[leader], model.body_quat[leader]])):
        return None
    held, holding = _ends(model, start, weld)
    apart_m = float(np.linalg.norm(held.translation - holding.translation))
    turned_rad = float(np.linalg.norm(turn_between(held, holding)))
    if apart_m > _FAR_M:
        figure = (apart_m, _FAR_M, "m")
    elif turned_rad > _FAR_RAD and model.eq_data[weld.equality, _TORQUE_SCALE]:
        figure = (turned_rad, _FAR_RAD, "rad")
    else:
        return None
    names = tuple(model.body(body).name or f"body #{body}" for body in (leader, weld.body))
    message = f"the mocap body {names[0]} is left at its default, away from {names[1]}"
    return Finding("mocap_unset", message, *figure, names, _SET_IT)


def _ends(model: mujoco.MjModel, data: mujoco.MjData, weld: MocapWeld) -> tuple[Pose, Pose]:
    """Return the two frames that a weld holds together: the arm's, then the mocap body's."""
    ids = int(model.eq_obj1id[weld.equality]), int(model.eq_obj2id[weld.equality])
    if model.eq_objtype[weld.equality] == int(mujoco.mjtObj.mjOBJ_SITE):
        first, second = (Pose(data.site_xmat[n].reshape(3, 3), data.site_xpos[n]) for n in ids)
        first_body = int(model.site_bodyid[ids[0]])
    else:
        values, first_body = model.eq_data[weld.equality], ids[0]
        first = body_pose(data, ids[0]) @ Pose.from_quaternion(values[3:6], values[6:10])
        second = body_pose(data, ids[1]) @ Pose.from_xyz_rpy(values[:3])
    return (first, second) if first_body == weld.body else (second, first)
