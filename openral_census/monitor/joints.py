"""Joint states, merged by name from any number of publishers."""

import math
from dataclasses import dataclass
from typing import Any

from openral_census.base.errors import InputError
from openral_census.monitor.clock import ArrivalTime, KernelClock
from openral_census.monitor.history import History
from openral_census.openral.messages.fields import seconds
from openral_census.robot.collision_model import CollisionModel

_OTHER_NAMES_SHOWN = 3


@dataclass(frozen=True, slots=True)
class _Reading:
    position: float
    heard: ArrivalTime
    mistimed: str | None


class JointTable:
    """The newest reading of each of the robot's joints, each aged separately."""

    def __init__(self, model: CollisionModel, clock: KernelClock, deadline_s: float) -> None:
        self._needed = [joint.name for joint in model.joints]
        self._of_the_arm = {*self._needed, *(joint.name for joint in model.kinematics.arm_joints)}
        self._known = {joint.name for joint in model.kinematics.joints}
        drives = filter(None, (link.drive for link in model.kinematics.links.values()))
        self._aliases = {
            alias: drive.joint.name
            for drive in drives
            for alias in drive.sim_names
            if not drive.mimics and alias not in self._known
        }
        """Other names for joints, such as a vendor's, until a joint comes under its own name."""
        self._clock = clock
        self._deadline_s = deadline_s
        self._readings: dict[str, _Reading] = {}
        self._other_names: list[str] = []
        self.history: History[dict[str, float]] = History(clock, deadline_s)
        self.newest: dict[str, float] = {}
        """The last complete joint positions, whatever their stamps, which the kernel ignores."""
        self.velocities: dict[str, float] = {}
        """The velocities in the last message for the arm, if it had any."""

    def concerns_arm(self, message: Any) -> bool:
        return not self._of_the_arm.isdisjoint(self._aliases.get(n, n) for n in message.name)

    def named(self, message: Any) -> dict[str, float]:
        """Return a message's positions by the robot's own names for its joints."""
        names = (self._aliases.get(name, name) for name in message.name)
        return dict(zip(names, map(float, message.position), strict=False))

    def update(self, message: Any, now_s: float) -> None:
        if len(message.position) == 0:
            return  # Only velocities or efforts.
        stamp_s = seconds(message.header.stamp)
        heard = self._clock.hear(stamp_s, now_s)
        mistimed = self._clock.mismatch(stamp_s, now_s)
        matched = len(message.position) == len(message.name)
        if self._aliases and not set(self._aliases.values()).isdisjoint(message.name):
            self._aliases = {a: n for a, n in self._aliases.items() if n not in message.name}
        names = [self._aliases.get(name, name) for name in message.name]
        for index, name in enumerate(names):
            if name in self._known:
                position = float(message.position[index]) if matched else math.nan
                self._readings[name] = _Reading(position, heard, mistimed)
        if self.concerns_arm(message):
            self.velocities = dict(zip(names, map(float, message.velocity), strict=False))
        else:
            self._other_names = list(message.name[:_OTHER_NAMES_SHOWN])
        if (positions := self._usable(now_s)).keys() >= set(self._needed):
            self.newest = positions
            self.history.add(heard, positions)

    def positions(self, now_s: float) -> dict[str, float]:
        """Return the position of every joint that has a fresh, finite reading.

        Raises:
            InputError: A joint that moves a shape has none. It is never taken as zero.
        """
        if missing := [name for name in self._needed if name not in self._readings]:
            others = ", ".join(self._other_names) if missing == self._needed else ""
            hint = (
                f"; it has other names, such as {others}, so give the kernel's joint topic, or a "
                "manifest with each sim_joint_name"
            )
            raise InputError(f"no position for {', '.join(missing)}{hint if others else ''}")
        usable = self._usable(now_s)
        for name in self._needed:
            reading = self._readings[name]
            if reading.mistimed:
                raise InputError(reading.mistimed)
            if name not in usable and math.isfinite(reading.position):
                raise InputError(f"{name} is stale: over {self._deadline_s:g} s old")
            if name not in usable:
                raise InputError(
                    f"{name} is NaN or infinite, or names and positions differ in number"
                )
        return usable

    def _usable(self, now_s: float) -> dict[str, float]:
        return {
            name: reading.position
            for name, reading in self._readings.items()
            if math.isfinite(reading.position)
            and self._clock.age_s(reading.heard, now_s) <= self._deadline_s
        }
