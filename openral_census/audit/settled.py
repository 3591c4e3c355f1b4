"""The state in which a scene comes to rest, to be saved as its start."""

from dataclasses import dataclass, replace

import mujoco
import numpy as np

from openral_census.audit.checks import start
from openral_census.audit.settings import AuditSettings
from openral_census.audit.settling import settle
from openral_census.audit.subject import load_subject
from openral_census.base.errors import CensusError
from openral_census.census.setup import Setup
from openral_census.records.audit import Finding
from openral_census.scenes.loading import collecting_warnings
from openral_census.scenes.sources.mending import require_true_physics
from openral_census.scenes.sources.rows import Row
from openral_census.scenes.state import State
from openral_census.sim.stepping import held_at_start, undo_creep

_SAVED = ("qpos", "qvel", "ctrl", "act", "mocap_pos", "mocap_quat")


@dataclass(frozen=True)
class SettledState:
    row: Row
    """The state's arrays, with no velocity, and with the controls that hold it."""
    faults: tuple[Finding, ...]
    """What `start` still finds, such as a rigid arm inside a wall."""


def settled_state(state: State, setup: Setup | None, settings: AuditSettings) -> SettledState:
    """Let the scene come to rest, and return that state.

    Raise CensusError if it does not pass `settle`'s limits, and so is not fit to be a start.
    """
    with collecting_warnings():
        subject = load_subject(state, setup, settings)
        require_true_physics(subject.model)
        if not subject.model.nv:
            raise CensusError("nothing in the scene can move")
        simulation = held_at_start(subject.world)
        if findings := settle(subject, simulation, settings.limits.settle).findings:
            raise CensusError(f"{findings[0].message}: {findings[0].figure}")
        data = simulation.data
        data.qvel[:] = 0.0
        undo_creep(subject.world, data)
        mujoco.mj_fwdPosition(subject.model, data)
        world = replace(subject.world, start=data, geoms=subject.geoms.as_in(data))
        faults = start.check(replace(subject, world=world), settings).findings
    return SettledState({name: np.ravel(getattr(data, name)).copy() for name in _SAVED}, faults)
