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
    """The monitor's status at one moment. docs/monitor.md defines these keys."""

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
        """Return whether the verdict, episode or latch differs: the changes to report at once."""
        return (self.verdict, self.episode, self.latched) != (
            other.verdict,
            other.episode,
            other.latched,
        )


@dataclass(frozen=True, kw_only=True)
class Moment:
    """The robot and its map at one time, from which a record is made."""

    status: Status
    odom_from_base: BasePose | None
    capture: str | None = None
    """The saved grid and joints, relative to the output folder."""
    joint_positions: dict[str, float] | None = None
    """The joint positions of a self-collision, which can be judged again without a grid."""
    extra_margin_m: float = 0.0
    payloads: tuple[Payload, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Start(Moment):
    """An episode's start state. A later start of the same episode replaces it."""

    refused: bool = False
    """Whether the kernel refused the state, whatever the mirror says."""
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Incident(Moment):
    """A stop. It replaces any earlier incident with the same `stop_seq`."""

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
