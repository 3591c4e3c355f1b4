"""The search for a pose near the start pose that the robot can be driven to and hold."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from openral_census.audit.drive import at_qpos0, drive, is_slide
from openral_census.audit.settings import ReachLimits
from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Floats, Ints
from openral_census.sim.actuation import targets_for
from openral_census.sim.stepping import held_at_start

_MAX_TRIES = 8


@dataclass(frozen=True, eq=False)
class PoseHolder:
    """Finds the poses that the robot can hold. A pose is the positions of `joints`."""

    subject: Subject
    joints: Ints
    limits: ReachLimits

    @cached_property
    def addresses(self) -> Ints:
        return np.asarray(self.subject.model.jnt_qposadr[self.joints])

    @cached_property
    def wanted(self) -> Floats:
        return np.asarray(self.subject.start.qpos[self.addresses])

    @cached_property
    def tolerances(self) -> Floats:
        slides = is_slide(self.subject.model, self.joints)
        return np.where(slides, self.limits.error_m, self.limits.error_rad)

    @cached_property
    def held_if_placed(self) -> Floats:
        """Where the robot ends if it is put in the start pose, with no drive."""
        simulation = held_at_start(self.subject.world)
        simulation.run(self.limits.hold_s)
        return np.asarray(simulation.data.qpos[self.addresses])

    def agree(self, pose: Floats, other: Floats) -> bool:
        return bool((np.abs(pose - other) <= self.tolerances).all())

    def nearest_held(self) -> Floats | None:
        """Return the nearest pose found that the robot holds after a drive, or None.

        The search is local: it asks for wherever the robot ended, until the robot ends where it was
        asked.
        """
        found = [self._held_from(seed) for seed in (self.wanted, self.held_if_placed)]
        return min(
            (pose for pose in found if pose is not None),
            key=lambda pose: float(np.linalg.norm((pose - self.wanted) / self.tolerances)),
            default=None,
        )

    def _held_from(self, pose: Floats) -> Floats | None:
        for _ in range(_MAX_TRIES):
            reached = self._reached(pose)
            if self.agree(pose, reached):
                return pose
            pose = reached
        return None

    def _reached(self, pose: Floats) -> Floats:
        subject, actuation = self.subject, self.subject.actuation
        qpos = subject.start.qpos.copy()
        qpos[self.addresses] = pose
        asked = targets_for(subject.model, actuation.servos, qpos)
        targets = np.where(actuation.servos, asked, actuation.targets)
        simulation = at_qpos0(subject)
        for _ in drive(subject, simulation, targets, self.limits.drive_s):
            pass
        simulation.run(self.limits.hold_s)
        return np.asarray(simulation.data.qpos[self.addresses])
