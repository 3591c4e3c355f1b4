"""What the monitor reports: its status at each moment, start states and incidents."""

from dataclasses import dataclass
from typing import Literal

from openral_census.base.outcome import Outcome
from openral_census.kernel.checks.self_collision import SelfCheck
from openral_census.records.record import BasePose
from openral_census.records.stop_record import (
    Blame,
    CheckedStep,
    KernelFailure,
    MeasuredPose,
    Violation,
)
from openral_census.robot.payload import Payload


@dataclass(frozen=True, kw_only=True)
class Status:
    """docs/monitor.md defines these keys."""

    time_s: float
    episode: int
    verdict: Outcome
    reason: str | None
    before_first_action: bool
    min_m: dict[str, float]
    least_m: dict[str, float]
    frames_used: int
    invalid_points: int
    map_age_s: float | None
    self_collision: SelfCheck | None = None
    latched: bool = False

    def differs_from(self, other: "Status") -> bool:
        """In what a person would want to be told at once."""
        return (self.verdict, self.episode, self.latched) != (
            other.verdict,
            other.episode,
            other.latched,
        )


@dataclass(frozen=True, kw_only=True)
class Moment:
    """The robot and its map at one time, to be made a record."""

    status: Status
    odom_from_base: BasePose | None
    capture: str | None = None
    """The saved grid and joints, relative to the output folder."""
    joint_positions: dict[str, float] | None = None
    """For a self stop, which can be judged again with no grid."""
    extra_margin_m: float = 0.0
    payloads: tuple[Payload, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Start(Moment):
    """An episode's start state. A later one of the same episode takes its place."""

    refused: bool = False
    """By the kernel, whatever the mirror says."""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Incident(Moment):
    """A stop. One with an earlier incident's `stop_seq` takes its place."""

    stop_seq: int
    violation: Violation
    source: Literal["mirror", "kernel", "request"]
    warned: bool
    candidate_chunks_seen: int
    kernel: KernelFailure | None = None
    agrees: bool | None = None
    comparison: str | None = None
    blame: Blame | None = None
    step: CheckedStep | None = None
    measured: MeasuredPose | None = None
