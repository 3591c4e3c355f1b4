"""Checks and notes on the part of a target's path that a pinch did not try."""

import math
from collections.abc import Iterator

from openral_census.audit.grasping.pinch import PinchPlan
from openral_census.audit.grasping.trial import FREE_IT, MIN_PROGRESS
from openral_census.audit.settings import GraspLimits
from openral_census.audit.subject import Subject
from openral_census.records.audit import Finding, amount
from openral_census.sim.stepping import held_at_start

_PUSH_S = 3.0


def travel_notes(plan: PinchPlan, limits: GraspLimits) -> Iterator[str]:
    name, path = plan.target.name, plan.path
    tried, wanted = amount(plan.travel, path.unit), amount(_wanted(plan, limits), path.unit)
    if _is_shortened(plan, limits):
        what = "lift" if plan.target.is_loose else "pull"
        yield f"the {what} is shortened from {wanted} to {tried}, for lack of reach or room"
    if not plan.target.is_loose and plan.travel < path.room - 1e-6:
        whole = f" of {amount(path.room, path.unit)}" if math.isfinite(path.room) else ""
        yield f"{name} is pulled {tried}{whole}; a pull through the rest of its range is untested"


def blockage(subject: Subject, plan: PinchPlan, limits: GraspLimits) -> Iterator[Finding]:
    """Yield a finding if a door or drawer whose pull was shortened jams further on.

    Its joint is pushed directly, with the robot's contacts turned off.
    """
    if plan.target.is_loose or not _is_shortened(plan, limits):
        return
    simulation, path, name = held_at_start(subject.world), plan.path, plan.target.name
    model, data = simulation.model, simulation.data
    of_robot = subject.robot_bodies[model.geom_bodyid] & ~plan.target.moving
    model.geom_contype[of_robot] = model.geom_conaffinity[of_robot] = 0
    push = path.sign * limits.force_n * path.metres_per_unit
    began, least, gone = data.qpos[path.address], MIN_PROGRESS * _wanted(plan, limits), 0.0
    for time_s in simulation.steps(_PUSH_S):
        # A sudden push would carry it through a soft stop.
        data.qfrc_applied[model.body_dofadr[plan.target.body]] = push * min(time_s, 1.0)
        if (gone := path.sign * (data.qpos[path.address] - began)) >= least:
            return
    message = f"{name} stops early when it is pushed with {amount(limits.force_n, 'N')}"
    yield Finding("stuck", message, gone, least, path.unit, (name,), FREE_IT)


def _wanted(plan: PinchPlan, limits: GraspLimits) -> float:
    return plan.path.wanted_m(limits.lift_m) / plan.path.metres_per_unit


def _is_shortened(plan: PinchPlan, limits: GraspLimits) -> bool:
    return plan.travel < _wanted(plan, limits) - 1e-6
