"""Whether a hand is slow enough, and pushes little enough, for the workspace's exemption."""

import math
from collections.abc import Mapping

import numpy as np

from openral_census.geometry.convex import extreme_points
from openral_census.kernel.rules import WorkspaceRules
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions


class HandMotion:
    """Judges commanded poses against the measured one."""

    def __init__(
        self,
        model: CollisionModel,
        rules: WorkspaceRules,
        measured: JointPositions,
        velocities: Mapping[str, float],
        *,
        is_touching: bool = False,
    ) -> None:
        self._model, self._rules, self._measured = model, rules, measured
        self._is_touching = is_touching
        self._jaws = {name: measured[name] for name in rules.jaw_joints if name in measured}
        self.measured_speed_mps = None
        if not all(map(math.isfinite, velocities.values())):
            self.measured_speed_mps = math.inf
        elif velocities:
            soon = {n: at + velocities.get(n, 0.0) * rules.period_s for n, at in measured.items()}
            self.measured_speed_mps = self._speed_mps(measured, soon | self._jaws)

    @property
    def may_hold_still(self) -> bool:
        """Whether a command to stay at the measured pose is exempt, or only braked."""
        return self._rules.brakes or (self.measured_speed_mps or 0.0) <= self._rules.max_speed_mps

    def is_gentle(self, step: int, positions: JointPositions, before: JointPositions) -> bool:
        """Return whether an action's row is slow and light enough to be exempt.

        `before` is the row before it, or the last that was commanded.
        """
        rules, measured_mps = self._rules, self.measured_speed_mps
        speed_mps = self._speed_mps(before, positions)
        if measured_mps is not None:
            speed_mps = max(measured_mps, speed_mps) if step else measured_mps
        # A free hand will have followed the earlier rows by the time that this one is due.
        followed_m = 0.0 if self._is_touching else step * rules.max_speed_mps * rules.period_s
        lead_m = self._displacement_m(self._measured, {**positions, **self._jaws}) - followed_m
        return speed_mps <= rules.max_speed_mps and lead_m <= rules.max_lead_m

    def _speed_mps(self, first: JointPositions, second: JointPositions) -> float:
        return self._displacement_m(first, second) / self._rules.period_s

    def _displacement_m(self, first: JointPositions, second: JointPositions) -> float:
        """Return a bound on how far any point of the hand moves between two poses."""
        start, end = map(self._model.kinematics.base_from_links, (first, second))
        most_m = 0.0
        for link in self._rules.links:
            motion = start[link].inverse() @ end[link]
            turn_rad = np.arccos(np.clip((np.trace(motion.rotation) - 1) / 2, -1, 1))
            shift_m = np.linalg.norm(motion.translation)
            most_m = max(most_m, float(shift_m + turn_rad * self._reach_m(link)))
        return most_m

    def _reach_m(self, link: str) -> float:
        extremes = (extreme_points(each.shape) for each in self._model.shapes_on(link))
        reaches_m = (np.linalg.norm(points, axis=1).max() + radius for points, radius in extremes)
        return float(max(reaches_m, default=0.0))
