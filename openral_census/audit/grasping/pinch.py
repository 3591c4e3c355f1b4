"""A planned pinch, and the interface by which the pads or the robot's jaws carry it out.

A pinch's frame has the closing direction along x, and z towards the hand.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from openral_census.audit.grasping.targets import GraspTarget, TargetPath
from openral_census.geometry.pose import Pose
from openral_census.records.audit import Finding
from openral_census.sim.stepping import Simulation

MIN_TRAVEL_M = 0.015


@dataclass(frozen=True, eq=False)
class PinchPlan:
    target: GraspTarget
    path: TargetPath
    width_m: float
    travel: float
    """How far the target is taken, in the path's unit."""
    reach_error_m: float | None
    """How far the arm puts the jaws from where they were wanted; None for pads."""


class Pinch(Protocol):
    """A gripper that stands open round its target."""

    @property
    def plan(self) -> PinchPlan: ...

    @property
    def simulation(self) -> Simulation: ...

    @property
    def gripper(self) -> str:
        """`pads`, or the name of the body that carries the jaws."""

    @property
    def sides(self) -> tuple[frozenset[int], frozenset[int]]:
        """The geoms of each jaw."""

    @property
    def world_from_pinch(self) -> Pose: ...

    def closing(self) -> Iterator[float]:
        """Close the jaws, and yield the time after each step."""

    def go_to(self, share: float) -> None:
        """Command the gripper to be at this share of the path after the next step."""

    def weaknesses(self) -> list[Finding]:
        """Return a finding for each force limit that the gripper is at now."""
