"""Joint states, merged by name from any number of publishers."""

import math
from dataclasses import dataclass
from typing import Any

from openral_census.base.errors import InputError
from openral_census.robot.collision_model import CollisionModel


@dataclass(frozen=True)
class _Reading:
    position: float
    received_s: float


class JointTable:
    """The newest reading of each of the manifest's joints, each aged separately."""

    def __init__(self, model: CollisionModel, deadline_s: float) -> None:
        self._needed = [joint.name for joint in model.joints]
        self._of_the_arm = {*self._needed, *(joint.name for joint in model.kinematics.arm_joints)}
        self._known = {joint.name for joint in model.kinematics.joints}
        self._deadline_s = deadline_s
        self._readings: dict[str, _Reading] = {}

    def concerns_arm(self, message: Any) -> bool:
        return any(name in self._of_the_arm for name in message.name)

    def update(self, message: Any, now_s: float) -> None:
        if len(message.position) == 0:
            return  # Only velocities or efforts.
        matched = len(message.position) == len(message.name)
        for index, name in enumerate(message.name):
            if name in self._known:
                position = float(message.position[index]) if matched else math.nan
                self._readings[name] = _Reading(position, now_s)

    def positions(self, now_s: float) -> dict[str, float]:
        """Every fresh, finite reading.

        Raises:
            InputError: A joint that moves a shape has none. It is never taken as zero.
        """
        if missing := [name for name in self._needed if name not in self._readings]:
            raise InputError(f"no position for {', '.join(missing)}")
        usable = {}
        for name, reading in self._readings.items():
            age_s = now_s - reading.received_s
            if math.isfinite(reading.position) and age_s <= self._deadline_s:
                usable[name] = reading.position
            elif name in self._needed and age_s > self._deadline_s:
                raise InputError(f"{name} is stale: over {self._deadline_s:g} s old")
            elif name in self._needed:
                raise InputError(
                    f"{name} is NaN or infinite, or names and positions differ in number"
                )
        return usable
