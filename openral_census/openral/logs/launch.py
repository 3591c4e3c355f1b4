"""One launch of OpenRAL and its stops, as read from its files."""

from dataclasses import dataclass, field
from pathlib import Path

from openral_census.kernel.stop import ABORT, KernelFailure, KernelStop
from openral_census.openral.logs.brakes import BrakeCounts
from openral_census.openral.logs.fields import Evidence
from openral_census.openral.logs.ground_truth import CellBacking, GroundTruth

PAYLOADS_REFUSED = "attachment_fail_closed"


@dataclass(kw_only=True)
class HalReport:
    """The HAL's lines that share a `stop_seq`."""

    line: int
    stamp_s: float | None
    stop_seq: int | None
    events: dict[str, int] = field(default_factory=dict)
    """The hash of each event's line, to tell a duplicate line from another stop's."""
    truth: GroundTruth | None = None
    why_no_truth: str | None = None
    evidence: Evidence = field(default_factory=dict)
    backing: CellBacking | None = None
    on_the_start: bool = False
    candidate_chunks_seen: int | None = None


@dataclass(kw_only=True)
class LoggedStop(KernelStop):
    file: Path
    line: int
    stamp_s: float | None = None
    repeats: int = 1
    start_caveat: str | None = None
    """What `before_first_action` assumes, or why it is not known."""
    hal: HalReport | None = None
    supports: dict[str, str] = field(default_factory=dict)
    """The body that the kernel took each held object to rest on at the time."""
    snapshots: list[Path] = field(default_factory=list)

    @property
    def truth(self) -> GroundTruth | None:
        return self.hal.truth if self.hal else None

    @property
    def backing(self) -> CellBacking | None:
        in_the_snapshot = self.truth.evidence_voxel_backing if self.truth else None
        return (self.hal and self.hal.backing) or in_the_snapshot

    @property
    def force_target(self) -> str | None:
        """What a held object pressed on, if the contact force gate made this stop."""
        second = self.parties[1] if self.parties else ""
        return second.removeprefix("force:") if second.startswith("force:") else None

    @property
    def exempt_support(self) -> str | None:
        """The body that supports the colliding object, if that body's cells were exempt."""
        if self.parties is None or self.is_self_collision:
            return None
        return self.supports.get(self.parties[0])

    def add_evidence(self, evidence: Evidence) -> None:
        """Merge in a trigger's evidence, which adds the joints and more digits to the log line."""
        flat = {key: value for key, value in evidence.items() if _is_flat(value)}
        self.failure = KernelFailure("collision", ABORT, self.evidence | flat)
        self.is_heard = True


def _is_flat(value: object) -> bool:
    """Return whether a value is a scalar or a flat list, as all of the kernel's values are.

    Deeper values are dropped, since a record cannot store unlimited nesting.
    """
    items = value if isinstance(value, list) else [value]
    return not any(isinstance(item, list | dict) for item in items)


@dataclass(kw_only=True)
class Launch:
    name: str
    file: Path
    stops: list[LoggedStop] = field(default_factory=list)
    is_openrals: bool = False
    """Whether any line of the log came from OpenRAL."""
    first_stamp_s: float | None = None
    task: str | None = None
    succeeded: bool | None = None
    """Whether the task succeeded, or None if the log ends before the HAL's last line."""
    grasped: bool = False
    brakes: BrakeCounts = field(default_factory=BrakeCounts)
    harness_error: str | None = None
    recorded_outcome: str | None = None
    resolution_m: float | None = None
    place_targets: set[str] = field(default_factory=set)
    """The bodies that the kernel accepted as place targets."""
    warnings: list[str] = field(default_factory=list)

    def cell_m_at(self, stop: LoggedStop) -> float | None:
        """Return the size of the grid's cells, if the logs give it."""
        known_m = (stop.backing and stop.backing.resolution_m) or self.resolution_m
        return known_m or (stop.truth and stop.truth.resolution_m) or None
