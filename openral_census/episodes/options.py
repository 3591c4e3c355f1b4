"""The options of `episode`."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from openral_census.base.errors import InputError

DEFAULT_RATE_HZ = 20.0
DEFAULT_SENSOR_RATE_HZ = 10.0
DEFAULT_DURATION_S = 3.0
MAX_DURATION_S = 3600.0
MAX_STEPS = 1_000_000
NOTHING = "none"

_CARRY = re.compile(r"(.+?)(?::(\d{1,9})-(\d{1,9})?)?", re.DOTALL)


@dataclass(frozen=True)
class Carry:
    """A body that is carried at these steps, whatever the gripper does."""

    body: str
    first: int
    last: int | None

    def covers(self, step: int) -> bool:
        return self.first <= step and (self.last is None or step <= self.last)


@dataclass(frozen=True, kw_only=True)
class EpisodeOptions:
    trajectory: Path | None = None
    rate_hz: float | None = None
    """The rate of the steps. If None, the states' own times are used, or else the default."""
    sensor_rate_hz: float = DEFAULT_SENSOR_RATE_HZ
    duration_s: float | None = None
    """How long to simulate physics."""
    carry: tuple[Carry, ...] | None = None
    """The bodies to carry, or None to carry whatever the gripper holds."""
    place: str | None = None

    def __post_init__(self) -> None:
        for flag, value in (
            ("--rate", self.rate_hz),
            ("--sensor-rate", self.sensor_rate_hz),
            ("--duration", self.duration_s),
        ):
            if value is not None and not (0 < value < math.inf):
                raise InputError(f"{flag} {value:g}: expected a positive number")
        if self.trajectory and self.duration_s:
            raise InputError("--duration is for physics; a trajectory runs to its end")
        duration_s = self.duration_s or 0.0
        if (
            duration_s > MAX_DURATION_S
            or duration_s * (self.rate_hz or DEFAULT_RATE_HZ) > MAX_STEPS
        ):
            raise InputError(
                f"--duration {duration_s:g}: the limits are {MAX_DURATION_S:g} s "
                f"and {MAX_STEPS:,} steps"
            )


def parse_carry(arguments: list[str]) -> tuple[Carry, ...] | None:
    """Parse `--carry` values: `BODY`, `BODY:FIRST-`, `BODY:FIRST-LAST`, or `none` for nothing."""
    if arguments in ([], [NOTHING]):
        return () if arguments else None
    found = []
    for text in arguments:
        match = _CARRY.fullmatch(text)
        if not match or (match[3] and int(match[3]) < int(match[2])):
            raise InputError(f"--carry {text!r}: expected BODY or BODY:FIRST-LAST, in rising steps")
        found.append(Carry(match[1], int(match[2] or 0), int(match[3]) if match[3] else None))
    return tuple(found)
