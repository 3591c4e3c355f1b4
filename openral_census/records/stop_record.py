"""A line of the monitor's `stops.jsonl`."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from openral_census.base.outcome import Outcome
from openral_census.records.logged import Adjudication, LogFacts, OpenralLabel
from openral_census.records.record import Record
from openral_census.robot.payload import PREFIX

# Controller failures that are about the action itself, and not about missing input.
_BAD_ACTION = re.compile(
    "nan_in_action|dim_mismatch|ndof_mismatch|envelope_unconfigured|invalid_scale|gripper_unresolved"
)
_NUMBER = re.compile(r"(?<![\w.])-?\d[\d.e+-]*")
# Watchdogs and people report on the same topic, with other kinds.
_KINDS_OF_THE_KERNEL = ("collision", "force", "workspace", "perception", "controller")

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


@dataclass(frozen=True)
class KernelFailure:
    kind: str
    severity: int
    evidence: dict[str, Any]
    """The evidence as the kernel sent it, or `{"unparsed": text}` if it was not a JSON object."""

    @property
    def is_world_collision(self) -> bool:
        return self.kind == "collision" and not self.is_self_collision

    @property
    def is_self_collision(self) -> bool:
        return self.kind == "collision" and self.evidence.get("collision_kind") == "self"

    @property
    def is_stale_input(self) -> bool:
        """Whether an input was missing or stale. The kernel drops the action without latching."""
        about_the_action = _BAD_ACTION.search(json.dumps(self.evidence))
        return self.kind in ("perception", "controller") and not about_the_action

    @property
    def is_the_kernels(self) -> bool:
        return self.kind in _KINDS_OF_THE_KERNEL

    @property
    def surely_latches(self) -> bool:
        """Whether the failure always latches. A payload's collision may be only advisory."""
        is_held = str(self.evidence.get("link_a")).startswith(PREFIX)
        return self.is_the_kernels and not (self.is_stale_input or is_held)

    @property
    def may_latch(self) -> bool:
        """Whether only an E-stop or the kernel's status can tell if the failure latched."""
        return not (self.surely_latches or self.is_stale_input)

    @property
    def reason(self) -> str:
        """A key shared by failures that differ only in a number, such as an input's age."""
        text = json.dumps([self.kind, self.evidence])
        return text if self.kind == "collision" else _NUMBER.sub("", text)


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
    log: LogFacts | None = None
    """`log`, `adjudication` and `openral` are for a stop from OpenRAL's logs (docs/logs.md)."""
    adjudication: Adjudication | None = None
    openral: OpenralLabel | None = None
