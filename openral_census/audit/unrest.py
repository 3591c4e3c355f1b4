"""What moves when the start state is left alone."""

from collections.abc import Iterator

import mujoco
import numpy as np

from openral_census.audit.settings import StartLimits
from openral_census.audit.subject import FREE_JOINT, Subject
from openral_census.geometry.arrays import Floats, Ints
from openral_census.records.audit import Finding
from openral_census.sim.actuation import dofs_above
from openral_census.sim.stepping import Simulation, held_at_start, make_rigid, release

PIN_IT = "start from the settled state, which --write saves"
_TRANSLATING = (FREE_JOINT, int(mujoco.mjtJoint.mjJNT_SLIDE))


def displacements(subject: Subject, limits: StartLimits) -> Iterator[Finding]:
    """Yield how far objects, doors and drawers move by themselves. `reach` checks the robot."""
    bodies = np.flatnonzero(~subject.robot_bodies & (subject.model.body_dofnum > 0))
    return _watch(subject, held_at_start(subject.world), bodies, limits)


def robot_falls(subject: Subject, limits: StartLimits) -> Iterator[Finding]:
    """Yield how far a robot's undriven base falls.

    The rest of the robot is made rigid, so that a sagging leg does not count as a fall.
    """
    model = subject.model
    held = subject.actuation.driven_dofs | np.isin(
        model.dof_jntid, list(subject.world.binding.joints.values())
    )
    own = np.flatnonzero(subject.robot_bodies[model.dof_bodyid])
    loose = np.array([d for d in own.tolist() if not held[dofs_above(model, d)].any()], np.int64)
    translating = loose[np.isin(model.jnt_type[model.dof_jntid[loose]], _TRANSLATING)]
    if len(translating):
        simulation = held_at_start(subject.world)
        release(subject.world, simulation, loose)
        make_rigid(simulation, np.setdiff1d(own, loose))
        moves = _watch(subject, simulation, np.unique(model.dof_bodyid[translating]), limits)
        # Only falls count, since a robot that its controller balances will topple or roll without
        # it.
        yield from (each for each in moves if each.kind == "falls")


def _watch(
    subject: Subject, simulation: Simulation, bodies: Ints, limits: StartLimits
) -> Iterator[Finding]:
    """Run the simulation, and yield how far each body moves or turns.

    A body is measured where it ends or, if it comes back near its start, at its furthest.
    """
    data, origins = simulation.data, subject.start.xipos[bodies]
    attitudes, alike = subject.start.xquat[bodies], np.ones(len(bodies))
    offsets, furthest = np.zeros((2, len(bodies), 3))
    for _ in simulation.steps(limits.wait_s):
        offsets = data.xipos[bodies] - origins
        further = (offsets**2).sum(axis=1) > (furthest**2).sum(axis=1)
        furthest[further] = offsets[further]
        np.minimum(alike, np.abs((data.xquat[bodies] * attitudes).sum(axis=1)), out=alike)
    for body, last, peak, turned_rad in zip(
        bodies.tolist(), offsets, furthest, 2 * np.arccos(alike), strict=True
    ):
        returned = np.linalg.norm(last) <= limits.moved_m < np.linalg.norm(peak)
        yield (move := _move(subject, body, peak if returned else last, limits))
        if (move.value or 0.0) <= limits.moved_m:
            name, figure = subject.body_name(body), (turned_rad, limits.turned_rad, "rad")
            yield Finding("turns", f"{name} turns by itself", *figure, (name,), PIN_IT)


def _move(subject: Subject, body: int, offset: Floats, limits: StartLimits) -> Finding:
    model, name = subject.model, subject.body_name(body)
    drop_m = float(offset @ model.opt.gravity / (np.linalg.norm(model.opt.gravity) or 1.0))
    kind, verb, moved_m = "shifts", "moves by itself", float(np.linalg.norm(offset))
    can_fall = np.isin(model.jnt_type[model.jnt_bodyid == body], _TRANSLATING).any()
    # One that goes further sideways than down has slid or toppled.
    if can_fall and drop_m > 0 and 2 * drop_m**2 > moved_m**2:
        kind, verb, moved_m = "falls", "begins unsupported, and falls", drop_m
    return Finding(kind, f"{name} {verb}", moved_m, limits.moved_m, "m", (name,), PIN_IT)
