"""A line of the monitor's `stops.jsonl`."""

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from openral_census.records.record import Record

# Controller failures that are about the action itself, and not about missing input.
_BAD_ACTION = re.compile("nan_in_action|dim_mismatch|ndof_mismatch|envelope_unconfigured")

Violation = Literal[
    "initial_configuration",
    "during_episode",
    "self_collision",
    "stale_input",
    "other_failure",
    "external_estop",
    "on_demand",
]


@dataclass(frozen=True)
class KernelFailure:
    kind: str
    severity: int
    evidence: dict[str, Any]
    """As the kernel sent it; `{"unparsed": text}` if that was not a JSON object."""

    @property
    def is_world_collision(self) -> bool:
        return self.kind == "collision" and not self.is_self_collision

    @property
    def is_self_collision(self) -> bool:
        return self.kind == "collision" and self.evidence.get("collision_kind") == "self"

    @property
    def is_stale_input(self) -> bool:
        """These drop the action without latching."""
        about_the_action = _BAD_ACTION.search(json.dumps(self.evidence))
        return self.kind in ("perception", "controller") and not about_the_action


@dataclass(frozen=True, kw_only=True)
class StopRecord(Record):
    """A census record with these keys besides; docs/monitor.md defines them."""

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
