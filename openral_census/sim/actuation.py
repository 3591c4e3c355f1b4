"""How a model's actuators hold a pose. A servo is an actuator with a position in its bias."""

from dataclasses import dataclass

import mujoco
import numpy as np

from openral_census.base.errors import NotApplicableError
from openral_census.geometry.arrays import Floats, Mask
from openral_census.sim.welds import MocapWeld, mocap_welds


@dataclass(frozen=True, eq=False)
class Actuation:
    servos: Mask
    moves: Mask
    """Whether each actuator moves each dof, as [actuator, dof]."""
    driven_dofs: Mask
    servo_dofs: Mask
    torque_dofs: Mask
    welds: list[MocapWeld]
    welded_dofs: Mask
    """The dofs that a mocap body moves through a weld."""
    pinned_dofs: Mask
    """The dofs that only a controller outside the MJCF could hold."""
    targets: Floats
    """The keyframe's controls or, if it sets none, the controls that ask for its pose."""
    targets_inferred: bool


def read_actuation(
    model: mujoco.MjModel, start: mujoco.MjData, manifest_joints: list[int]
) -> Actuation:
    if not model.nu == len(model.actuator_trntype) == len(start.moment_rownnz):
        raise NotApplicableError("actuators with several inputs or outputs are not supported")
    moves = np.zeros((model.nu, model.nv), np.bool_)
    # What an adhesion actuator moves is whatever touches it.
    for actuator in np.flatnonzero(model.actuator_trntype != int(mujoco.mjtTrn.mjTRN_BODY)):
        entries = start.moment_rowadr[actuator] + np.arange(start.moment_rownnz[actuator])
        moves[actuator, start.moment_colind[entries]] = start.actuator_moment[entries] != 0
    affine = model.actuator_biastype == int(mujoco.mjtBias.mjBIAS_AFFINE)
    servos = affine & (model.actuator_biasprm[:, 1] < 0) & (model.actuator_gainprm[:, 0] != 0)
    servo_dofs, driven = moves[servos].any(axis=0), np.asarray(moves.any(axis=0))

    targets = start.ctrl.copy()
    integrating = servos & _integrates(model)
    targets[integrating] = start.act[model.actuator_actadr[integrating]]
    of_manifest = np.isin(model.dof_jntid, manifest_joints)
    # A robot's saved torques are one instant of its controller. Held constant, they swing it away.
    commanded = moves[targets != 0].any(axis=0) & ~of_manifest
    if unset := not targets[servos].any():
        targets[servos] = targets_for(model, servos, start.qpos)[servos]
    welds, welded = _arm_welds(model, start, driven), np.zeros(model.nv, np.bool_)
    welded[[dof for weld in welds for dof in dofs_moving(model, weld.body)]] = True
    held = servo_dofs | commanded | welded
    pinned = (driven | of_manifest) & ~held
    # A legged robot's controller balances it too, so its unactuated root is held as well.
    pinned[[dof for own in np.flatnonzero(pinned) for dof in dofs_above(model, int(own))]] = True
    pinned &= ~held
    torque = moves[~affine].any(axis=0) & ~servo_dofs
    inferred = unset and not np.allclose(targets[servos], 0.0)
    return Actuation(
        servos, moves, driven | welded, servo_dofs, torque, welds, welded, pinned, targets, inferred
    )


def _arm_welds(model: mujoco.MjModel, start: mujoco.MjData, actuated: Mask) -> list[MocapWeld]:
    """Return the mocap welds that drive an arm. A welded plain free body is only being carried."""
    trees = {*model.dof_treeid[actuated], *model.body_treeid[model.body_dofnum == 1]}
    return [weld for weld in mocap_welds(model, start) if model.body_treeid[weld.body] in trees]


def dofs_moving(model: mujoco.MjModel, body: int) -> list[int]:
    weld = model.body_weldid[body]
    return dofs_above(model, int(model.body_dofadr[weld] + model.body_dofnum[weld]) - 1)


def dofs_above(model: mujoco.MjModel, dof: int) -> list[int]:
    """Return this dof and those between it and the world."""
    chain = []
    while dof >= 0:
        chain.append(dof)
        dof = int(model.dof_parentid[dof])
    return chain


def targets_for(model: mujoco.MjModel, servos: Mask, qpos: Floats) -> Floats:
    """Return the controls at which each servo exerts no force in this pose."""
    data = mujoco.MjData(model)
    data.qpos[:] = qpos
    mujoco.mj_fwdPosition(model, data)
    bias = model.actuator_biasprm[:, 0] + model.actuator_biasprm[:, 1] * data.actuator_length
    return np.where(servos, -bias / np.where(servos, model.actuator_gainprm[:, 0], 1.0), 0.0)


def command(model: mujoco.MjModel, data: mujoco.MjData, servos: Mask, targets: Floats) -> None:
    """Set the actuators' controls to `targets`.

    A servo with a state, such as `intvelocity`, gets its target in `act`.
    """
    stateful = servos & (model.actuator_actadr >= 0)
    data.ctrl[:] = np.where(servos & _integrates(model), 0.0, targets)
    data.act[model.actuator_actadr[stateful]] = allowed(model, targets)[stateful]


def allowed(model: mujoco.MjModel, targets: Floats) -> Floats:
    """Return the targets, clamped to the actuators' control ranges."""
    integrates = _integrates(model)
    clamping = not model.opt.disableflags & int(mujoco.mjtDisableBit.mjDSBL_CLAMPCTRL)
    limited = np.where(integrates, model.actuator_actlimited, model.actuator_ctrllimited & clamping)
    ranges = np.where(integrates[:, None], model.actuator_actrange, model.actuator_ctrlrange)
    return np.where(limited, np.clip(targets, ranges[:, 0], ranges[:, 1]), targets)


def _integrates(model: mujoco.MjModel) -> Mask:
    return np.asarray(model.actuator_dyntype == int(mujoco.mjtDyn.mjDYN_INTEGRATOR))
