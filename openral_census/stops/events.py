"""The inputs of records: a deployment's status at a moment, start states and incidents."""

from dataclasses import dataclass, field
from typing import Any, Literal

from openral_census.base.outcome import Outcome
from openral_census.kernel.actions import MEASURED
from openral_census.kernel.exemptions import Exemption
from openral_census.kernel.self_gaps import SelfCheck
from openral_census.kernel.stop import ABORT, KernelFailure, KernelStop
from openral_census.kernel.trip import Trip
from openral_census.records.cell_history import CellHistory
from openral_census.records.record import BasePose
from openral_census.records.stop_record import (
    Blame,
    CheckedStep,
    MeasuredPose,
    Violation,
)
from openral_census.robot.payload import Payload
from openral_census.stops.agreement import Agreement
from openral_census.stops.violation import violation_of


@dataclass(frozen=True, kw_only=True)
class MonitorStatus:
    """The monitor's status at one moment. docs/monitor.md defines these keys."""

    time_s: float
    episode: int
    verdict: Outcome = "unknown"
    reason: str | None = None
    before_first_action: bool
    min_m: dict[str, float] = field(default_factory=dict)
    least_m: dict[str, float] = field(default_factory=dict)
    frames_used: int = 0
    invalid_points: int = 0
    map_age_s: float | None = None
    trips: tuple[Trip, ...] = ()
    self_collision: SelfCheck | None = None
    latched: bool = False

    def differs_from(self, other: "MonitorStatus") -> bool:
        """Return whether the verdict, episode or latch differs: the changes to report at once."""
        return (self.verdict, self.episode, self.latched) != (
            other.verdict,
            other.episode,
            other.latched,
        )


@dataclass(frozen=True, kw_only=True)
class Moment:
    """The robot and its map at one time, from which a record is made."""

    status: MonitorStatus
    odom_from_base: BasePose | None
    capture: str | None = None
    """The saved grid and joints, relative to the output folder."""
    joint_positions: dict[str, float] | None = None
    """The joint positions, if they can be judged without a grid."""
    extra_margin_m: float = 0.0
    payloads: tuple[Payload, ...] = ()
    exemptions: tuple[Exemption, ...] = ()
    doubts: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class EpisodeStart(Moment):
    """An episode's start state. A later start of the same episode replaces it."""

    refused: bool = False
    """Whether the kernel refused the state, whatever the mirror says."""
    kernel: KernelFailure | None = None
    warnings: tuple[str, ...] = ()

    @property
    def said(self) -> KernelStop | None:
        failure = self.kernel or KernelFailure("collision", ABORT, {})
        return KernelStop(failure=failure, before_first_action=True) if self.refused else None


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
    pose_is_known: bool = True
    cell_history: CellHistory | None = None

    @property
    def said(self) -> KernelStop | None:
        if self.source != "kernel":
            return None
        return KernelStop(
            failure=self.kernel,
            latches=self.violation not in ("advisory", "stale_input"),
            before_first_action=self.status.before_first_action,
            pose_is_known=self.pose_is_known,
        )


def findings_of(stop: KernelStop, comparison: Agreement | None) -> dict[str, Any]:
    """Return the fields of an `Incident` that a real kernel's stop and its comparison decide."""
    found = comparison or Agreement(None, "")
    step = found.step
    return {
        "source": "kernel",
        "kernel": stop.failure,
        "violation": violation_of(stop, found.blame),
        "agrees": found.agrees,
        "comparison": found.text or None,
        "blame": found.blame,
        "step": step,
        "measured": found.measured_pose,
        "extra_margin_m": (step and step.extra_margin_m) or 0.0,
        "pose_is_known": found.checked is not None or stop.step == MEASURED,
    }
