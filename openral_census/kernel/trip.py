"""What the kernel refuses, and what the robot really touches. Records hold both as they are."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from openral_census.geometry.arrays import Vector

Meant = Literal["standing", "handling"]


@dataclass(frozen=True, slots=True)
class Cell:
    index: int
    centre_m: Vector
    """The cell's centre, in the base frame."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Trip:
    """One pair of a check, with the kernel's figure. It trips at its threshold or under."""

    check: str
    link: str
    other: str
    """A link or a cell, by the name that the kernel gives it."""
    gap_m: float
    threshold_m: float
    latches: bool = True
    map: str | None = None
    """The map that `cell` is in."""
    cell: Cell | None = None
    source: Literal["mirror", "kernel"] = "mirror"
    """It is "kernel" only for a real kernel's stop that the mirror does not repeat."""

    @property
    def trips(self) -> bool:
        return self.gap_m <= self.threshold_m


@dataclass(frozen=True, slots=True)
class Touch:
    """A part of the robot, or what it carries, overlapping a body or another part."""

    part: str
    other: str
    depth_m: float | None
    meant: Meant | None = None
    """Why the touch is no collision, if it is none."""
    between_steps: bool = False
    """Whether it is this deep only on the way from an episode's last step to this one."""


def gravest_first(touches: Iterable[Touch]) -> tuple[Touch, ...]:
    """Return the collisions and then the touches that are meant, the deepest of each first."""
    return tuple(sorted(touches, key=lambda each: (bool(each.meant), -(each.depth_m or 0.0))))
