"""Stepping a copy of the start state with its robot held."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass

import mujoco
import numpy as np

from openral_census.base.errors import CensusError
from openral_census.geometry.arrays import Ints
from openral_census.sim.actuation import command
from openral_census.sim.rig import Rig
from openral_census.sim.world import World

# A joint this heavy stays where it is, and its contacts are as soft as before.
_PINNING_ARMATURE = 1e9
# The solver's tolerance is relative to the inertia, so it would give up on a rigid arm's contacts.
_RIGID_TOLERANCE = 1e-8 / _PINNING_ARMATURE
_CREEP = 1e-6
_MAX_STEPS = 2_000_000
_BAD_POSITION = int(mujoco.mjtWarning.mjWARN_BADQPOS)
_BAD_NUMBERS = (
    _BAD_POSITION,
    int(mujoco.mjtWarning.mjWARN_BADQVEL),
    int(mujoco.mjtWarning.mjWARN_BADQACC),
)
_OUT_OF_ROOM = (int(mujoco.mjtWarning.mjWARN_CONTACTFULL), int(mujoco.mjtWarning.mjWARN_CNSTRFULL))
_INFERRED = (
    "the start state's servo controls are all zero, so those that ask for its pose are used; "
    "unless your reset sets them too, the robot leaves this pose"
)
_CARRIED = ("qpos", "qvel", "act", "mocap_pos", "mocap_quat")


class DivergedError(CensusError):
    """The simulation blew up. MuJoCo would reset the scene and go on, and it would look calm."""

    def __init__(self, joint: str, time_s: float) -> None:
        super().__init__(f"the simulation blew up at {joint} after {time_s:.3g} s")
        self.joint, self.time_s = joint, time_s


@dataclass(frozen=True, eq=False)
class Simulation(Rig):
    """A rig that is stepped."""

    def steps(self, duration_s: float) -> Iterator[float]:
        """Yield after each step the time [s] since the call."""
        timestep = self.model.opt.timestep
        if not timestep > 0 or duration_s / timestep > _MAX_STEPS:
            raise CensusError(f"{duration_s:g} s cannot be simulated at timestep {timestep:g}")
        counts = self.data.warning.number
        for step in range(1, max(1, round(duration_s / timestep)) + 1):
            before_s = self.data.time
            mujoco.mj_step(self.model, self.data)
            if counts.any():
                self._raise_for_warnings(before_s + timestep)
            yield step * timestep

    def copied(self) -> "Simulation":
        return Simulation(copy.copy(self.model), copy.copy(self.data))

    def run(self, duration_s: float) -> None:
        for _ in self.steps(duration_s):
            pass

    def _raise_for_warnings(self, time_s: float) -> None:
        model, warnings = self.model, self.data.warning
        for kind in _BAD_NUMBERS:
            if warnings.number[kind]:
                addresses = model.jnt_qposadr if kind == _BAD_POSITION else model.jnt_dofadr
                joint = int(np.searchsorted(addresses, warnings.lastinfo[kind], side="right")) - 1
                owner = model.body(model.jnt_bodyid[joint]).name
                raise DivergedError(model.joint(joint).name or owner or f"joint #{joint}", time_s)
        if any(warnings.number[kind] for kind in _OUT_OF_ROOM):
            raise CensusError('MuJoCo dropped contacts for lack of room; raise <size memory="">')


def held_at_start(world: World, extended: mujoco.MjModel | None = None) -> Simulation:
    """Return a simulation of the start state, with the robot held in its pose.

    `extended` is the world's model with further bodies added last, which have no actuators.
    """
    model = copy.copy(world.model) if extended is None else extended
    simulation, actuation = _at_start(world, model), world.actuation
    make_rigid(simulation, np.flatnonzero(actuation.pinned_dofs))
    command(model, simulation.data, actuation.servos, actuation.targets)
    mujoco.mj_fwdPosition(model, simulation.data)
    return simulation


def rigid_at_start(world: World) -> Simulation:
    """Return a simulation of the start state, with every joint of the robot made rigid."""
    simulation = _at_start(world, copy.copy(world.model))
    make_rigid(simulation, np.flatnonzero(world.binding.robot_bodies[world.model.dof_bodyid]))
    return simulation


def _at_start(world: World, model: mujoco.MjModel) -> Simulation:
    data = mujoco.MjData(model)
    for name in _CARRIED:
        values = getattr(world.start, name)
        getattr(data, name)[: len(values)] = values
    return Simulation(model, data)


def make_rigid(simulation: Simulation, dofs: Ints) -> None:
    """Stop these dofs, and make them so heavy that they keep any velocity they are given."""
    simulation.model.dof_armature[dofs] += _PINNING_ARMATURE
    simulation.model.dof_M0[dofs] += _PINNING_ARMATURE
    simulation.data.qvel[dofs] = 0.0
    if len(dofs):
        options = simulation.model.opt
        options.tolerance = min(options.tolerance, _RIGID_TOLERANCE)
        options.noslip_tolerance = min(options.noslip_tolerance, _RIGID_TOLERANCE)


def undo_creep(world: World, data: mujoco.MjData) -> None:
    """Put held joints back exactly at their start.

    They give by nanometres, which can move a surface into the next cell of a map.
    """
    model = world.model
    joint_of = np.searchsorted(model.jnt_qposadr, np.arange(model.nq), side="right") - 1
    rigid = world.actuation.pinned_dofs[model.jnt_dofadr][joint_of]
    held = rigid | (np.abs(data.qpos - world.start.qpos) < _CREEP)
    data.qpos[held] = world.start.qpos[held]


def release(world: World, simulation: Simulation, dofs: Ints) -> None:
    """Undo `make_rigid`."""
    simulation.model.dof_armature[dofs] = world.model.dof_armature[dofs]
    simulation.model.dof_M0[dofs] = world.model.dof_M0[dofs]


def holding_notes(world: World) -> list[str]:
    joints = np.unique(world.model.dof_jntid[world.actuation.pinned_dofs])
    names = ", ".join(world.joint_names[joint] for joint in joints)
    note = f"these joints are held rigid, since the MJCF lacks their controller: {names}"
    notes = [note] if names else []
    if world.actuation.targets_inferred:
        notes.append(_INFERRED)
    return notes
