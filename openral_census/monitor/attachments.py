"""What the robot carries, as last heard of."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from openral_census.base.errors import InputError
from openral_census.census.setup import Setup
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.kernel.checks.joints import why_unusable
from openral_census.kernel.exemptions import Exemptions
from openral_census.monitor.clock import Heard, KernelClock
from openral_census.monitor.decoders.attachment import decode_attachments
from openral_census.monitor.history import History
from openral_census.robot.kinematics import JointPositions
from openral_census.robot.payload import Payload

# Moving the base by this much, in metres or radians, ends a place declaration.
_MAX_BASE_MOTION = 0.02


class AttachmentFeed:
    """The topic is latched, so its last message holds until the next, through any reset."""

    def __init__(self, setup: Setup, clock: KernelClock) -> None:
        self._setup, self._exemptions = setup, Exemptions()
        self.declared: tuple[Payload, ...] = ()
        self.problem: str | None = None
        """Why it is not known what the kernel checks."""
        self.history = History[tuple[Payload, ...]](clock, math.inf)
        self._current: tuple[Payload, ...] = ()
        self._declared_from: dict[int, Pose | None] = {}
        """By a place declaration's stamp, where the base was; None once it has moved."""

    def receive(self, message: Any) -> None:
        try:
            self.declared, self.problem = (
                decode_attachments(message, self._setup.robot.base_frame),
                None,
            )
            self._setup.model.attach(self.declared)
        except InputError as error:
            self.declared, self.problem = (), f"the kernel drops every action, as {error}"

    def current(
        self, joints: JointPositions, grid: Grid | None, odom_from_base: Pose | None, now_s: float
    ) -> tuple[Payload, ...]:
        """With the exemptions that hold at this pose, on this grid."""
        payloads, model = self._with_live_places(odom_from_base), self._setup.model
        if not payloads or (grid and not why_unusable(model.attach(payloads), joints)):
            payloads = self._exemptions.update(model, payloads, joints, grid)
        if payloads != self._current:
            self._current = payloads
            self.history.add(Heard(now_s), payloads)
        return payloads

    def _with_live_places(self, base: Pose | None) -> tuple[Payload, ...]:
        stamps = {each.place.stamp_ns for each in self.declared if each.place}
        if base:
            firsts = {stamp: self._declared_from.get(stamp, base) for stamp in stamps}
            self._declared_from = {
                s: at if at and _is_near(at, base) else None for s, at in firsts.items()
            }
        ended = {stamp for stamp, at in self._declared_from.items() if at is None}
        return tuple(
            replace(each, place=None) if each.place and each.place.stamp_ns in ended else each
            for each in self.declared
        )


def _is_near(first: Pose, second: Pose) -> bool:
    motion = first.inverse() @ second
    turn_rad = 2 * math.acos(min(1.0, abs(motion.quaternion_wxyz[0])))
    return max(float(np.linalg.norm(motion.translation)), turn_rad) < _MAX_BASE_MOTION
