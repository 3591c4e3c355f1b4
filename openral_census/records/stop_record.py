"""A line of the monitor's `stops.jsonl`."""

from dataclasses import dataclass, field
from typing import Literal

from openral_census.base.outcome import Outcome
from openral_census.kernel.stop import KernelFailure
from openral_census.records.cell_history import CellHistory
from openral_census.records.logged import Adjudication, LogFacts, OpenralLabel
from openral_census.records.record import Record

Violation = Literal[
    "initial_configuration",
    "during_episode",
    "collision",
    "self_collision",
    "stale_input",
    "other_failure",
    "external_estop",
    "unheard",
    "advisory",
    "on_demand",
]
Blame = Literal["measured_pose", "command"]


@dataclass(frozen=True, kw_only=True)
class CheckedStep:
    """The step of an action at which the kernel stopped. An unknown value is None."""

    horizon_step: int
    control_mode: int | None
    extra_margin_m: float | None


@dataclass(frozen=True, kw_only=True)
class MeasuredPose:
    """The robot's measured state, when the kernel refused a pose that it had not yet reached."""

    verdict: Outcome
    joint_positions: dict[str, float]
    kernel_min_m: float | None


@dataclass(frozen=True, kw_only=True)
class StopRecord(Record):
    """A census record with the extra keys of a stop, defined in docs/monitor.md."""

    violation: Violation
    source: str
    stop_seq: int
    episode: int
    time_s: float
    detail: str
    before_first_action: bool
    warned: bool
    candidate_chunks_seen: int
    kernel: KernelFailure | None
    agrees: bool | None
    frames_used: int
    map_age_s: float | None
    least_m: dict[str, float] = field(default_factory=dict)
    self_observed_links: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    blame: Blame | None = None
    step: CheckedStep | None = None
    measured: MeasuredPose | None = None
    cell_history: CellHistory | None = None
    log: LogFacts | None = None
    """`log`, `adjudication` and `openral` are for a stop from OpenRAL's logs (docs/logs.md)."""
    adjudication: Adjudication | None = None
    openral: OpenralLabel | None = None
