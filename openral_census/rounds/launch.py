"""One launch of OpenRAL and its stops, as read from its files."""

from dataclasses import dataclass, field
from pathlib import Path

from openral_census.kernel.actions import MEASURED
from openral_census.records.stop_record import KernelFailure
from openral_census.robot.payload import PREFIX
from openral_census.rounds.fields import Evidence, figure_of
from openral_census.rounds.ground_truth import CellBacking, GroundTruth

ABORT = 3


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
class LoggedStop:
    file: Path
    line: int
    stamp_s: float | None = None
    failure: KernelFailure | None = None
    """The kernel's failure, or None for an E-stop that no failure explains."""
    latches: bool = True
    is_external: bool = False
    repeats: int = 1
    hal: HalReport | None = None
    start_state: bool | None = None
    supports: dict[str, str] = field(default_factory=dict)
    """The body that the kernel took each held object to rest on at the time."""
    snapshots: list[Path] = field(default_factory=list)

    @property
    def evidence(self) -> Evidence:
        return self.failure.evidence if self.failure else {}

    @property
    def truth(self) -> GroundTruth | None:
        return self.hal.truth if self.hal else None

    @property
    def backing(self) -> CellBacking | None:
        in_the_snapshot = self.truth.evidence_voxel_backing if self.truth else None
        return (self.hal and self.hal.backing) or in_the_snapshot

    @property
    def is_collision(self) -> bool:
        return self.failure is not None and self.failure.kind == "collision"

    @property
    def is_self_collision(self) -> bool:
        return self.failure is not None and self.failure.is_self_collision

    @property
    def parties(self) -> tuple[str, str] | None:
        """The two things that the kernel names as colliding, with any held object first."""
        first, second = self.evidence.get("link_a"), self.evidence.get("link_b_or_object")
        if not (isinstance(first, str) and isinstance(second, str)):
            return None
        return (second, first) if second.startswith(PREFIX) else (first, second)

    @property
    def is_of_a_held_object(self) -> bool:
        return self.parties is not None and self.parties[0].startswith(PREFIX)

    @property
    def exempt_support(self) -> str | None:
        """The body that supports the colliding object, if that body's cells were exempt."""
        if self.parties is None or self.is_self_collision:
            return None
        return self.supports.get(self.parties[0])

    @property
    def figure_m(self) -> float | None:
        return figure_of(self.evidence)

    @property
    def step(self) -> int | None:
        step = self.evidence.get("horizon_step")
        return step if isinstance(step, int) and MEASURED <= step < 2**16 else None

    @property
    def mode(self) -> int | None:
        mode = self.evidence.get("mode")
        return mode if isinstance(mode, int) else None

    def add_evidence(self, evidence: Evidence) -> None:
        """Merge in a trigger's evidence, which adds the joints and more digits to the log line."""
        flat = {key: value for key, value in evidence.items() if _is_flat(value)}
        self.failure = KernelFailure("collision", ABORT, self.evidence | flat)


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
    harness_error: str | None = None
    recorded_outcome: str | None = None
    resolution_m: float | None = None
    place_targets: set[str] = field(default_factory=set)
    """The bodies that the kernel accepted as place targets."""
    warnings: list[str] = field(default_factory=list)
