"""Planning a pinch with the ideal pads, and the path after it. No approach is planned."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from openral_census.audit.grasping.grips import TargetSolid, frame_across
from openral_census.audit.grasping.pads import CLOSING_M_S, PAD_HALF_SIZE_M, Pads
from openral_census.audit.grasping.pinch import MIN_TRAVEL_M, PinchPlan
from openral_census.audit.grasping.targets import UP, GraspTarget, TargetPath, path_of
from openral_census.audit.settings import GraspLimits
from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Floats
from openral_census.geometry.pose import Pose
from openral_census.records.audit import Finding
from openral_census.sim.stepping import Simulation

CLEARANCE_M = 0.002
_STEP_M = 0.005
_SQUEEZE_S = 0.2


@dataclass(frozen=True, eq=False)
class PadPinch:
    plan: PinchPlan
    pads: Pads
    origin: Pose
    force_n: float
    gripper = "pads"

    @property
    def simulation(self) -> Simulation:
        return self.pads.simulation

    @property
    def sides(self) -> tuple[frozenset[int], frozenset[int]]:
        return frozenset(self.pads.geoms[:1]), frozenset(self.pads.geoms[1:])

    @property
    def world_from_pinch(self) -> Pose:
        return self.pads.world_from_pinch

    def closing(self) -> Iterator[float]:
        self.pads.squeeze(self.force_n)
        return self.simulation.steps(self.plan.width_m / 2 / CLOSING_M_S + _SQUEEZE_S)

    def go_to(self, share: float) -> None:
        target = self.plan.target
        mass_kg = self.simulation.model.body_subtreemass[target.body] if target.is_loose else 0.0
        goal = self.plan.path.motion(share * self.plan.travel) @ self.origin
        self.pads.pull_to(goal, share * mass_kg)

    def weaknesses(self) -> list[Finding]:
        return []


def plan_with_pads(
    subject: Subject, pads: Pads, target: GraspTarget, limits: GraspLimits
) -> PadPinch | None:
    """Return a pinch that fits the pads and has room to move the target, or None.

    It is as near the target's middle as the pads fit, or else on a rim or a bar.
    """
    path = path_of(target, pads.simulation)
    for pose, width_m in pad_poses(TargetSolid(subject, pads.simulation, target), path.outward):
        opening_m = width_m + 2 * CLEARANCE_M
        if width_m > limits.opening_m or pads.touched(pose, opening_m):
            continue
        openings = np.arange(width_m - CLEARANCE_M, 0, -2 * PAD_HALF_SIZE_M[0])
        if not any(pads.touched(pose, o).intersection(target.geoms) for o in (*openings, 0.0)):
            continue
        travel_m = _headroom_m(subject, pads, target, path, pose, opening_m, limits)
        if travel_m >= MIN_TRAVEL_M:
            pads.place(pose, opening_m)
            plan = PinchPlan(target, path, width_m, travel_m / path.metres_per_unit, None)
            return PadPinch(plan, pads, pose, limits.force_n)
    return None


def pad_poses(solid: TargetSolid, outward: Floats) -> Iterator[tuple[Pose, float]]:
    """Yield poses for the pads, each with the target's width there [m].

    They are across the whole target at its middle, then higher up, then on its parts.
    """
    points, grips = solid.hull.mesh.vertices - solid.middle, solid.whole_grips()
    for share in (0.0, 0.5, 1.0):
        for grip in grips:
            rotation = frame_across(grip.axis, UP)
            lower, upper = (bound(points @ rotation, axis=0) for bound in (np.min, np.max))
            lowest = lower[2] + PAD_HALF_SIZE_M[2] + CLEARANCE_M
            height = max(share * (upper[2] - PAD_HALF_SIZE_M[2]), lowest)
            centre = solid.middle + rotation @ ((lower[0] + upper[0]) / 2, 0, height)
            yield Pose(rotation, centre), float(upper[0] - lower[0])
    for grip in solid.part_grips(outward):
        if span := solid.span(grip.centre, grip.axis, whole=False):
            centre = grip.centre + (span.enters + span.width_m / 2) * grip.axis
            pose = Pose(frame_across(grip.axis, outward), centre)
            # A curved wall needs more room than its thickness.
            for more_m in (0.0, PAD_HALF_SIZE_M[1]):
                yield pose, span.width_m + more_m


def _headroom_m(
    subject: Subject,
    pads: Pads,
    target: GraspTarget,
    path: TargetPath,
    pose: Pose,
    opening_m: float,
    limits: GraspLimits,
) -> float:
    """Return how far pads and target can go [m] before they meet something fixed."""
    model, data = pads.simulation.model, pads.simulation.data
    moving = np.append(target.moving, (True, True))
    fixed = ~moving & ~np.isin(model.body_rootid[model.geom_bodyid], subject.objects)
    # A door that jams in its frame should become a finding, so it does not shorten the pull.
    watched = moving if target.is_loose else np.isin(np.arange(model.ngeom), pads.geoms)
    resting, wanted_m = data.qpos[path.address], path.wanted_m(limits.lift_m)
    try:
        for gone_m in np.arange(2 * _STEP_M, wanted_m + 1.5 * _STEP_M, _STEP_M):
            travel = gone_m / path.metres_per_unit
            data.qpos[path.address] = resting + path.sign * travel
            pads.place(path.motion(travel) @ pose, opening_m)
            for pair, depth_m in pads.simulation.penetrations().items():
                meets = watched[list(pair)].any() and fixed[list(pair)].any()
                if meets and depth_m > CLEARANCE_M / 2:
                    return float(gone_m - 2 * _STEP_M)
        return wanted_m
    finally:
        data.qpos[path.address] = resting
