"""The extra keys of a record that comes from OpenRAL's logs, defined in docs/logs.md."""

from dataclasses import dataclass, field
from typing import Final, Literal

from openral_census.base.tables import millimetres
from openral_census.records.record import FORMAT
from openral_census.truth.classes import Classification

UNADJUDICATED: Final = "unadjudicated"

OpenralVerdict = Literal["real-contact", "false-positive", "within-quantization", "unadjudicated"]


@dataclass(frozen=True, kw_only=True)
class LoggedGap:
    """The simulator's figure for one part: a gap, a lower bound, a separation, or none."""

    gap_m: float | None = None
    at_least_m: float | None = None
    separation_m: float | None = None
    """PhysX's figure for two colliders in its last step. It is no certified distance."""
    body: str | None = None
    doubts: tuple[str, ...] = ()
    """The reasons why the gap is not a certified distance between solid geoms."""

    @property
    def text(self) -> str:
        caveat = " (uncertified)" if self.doubts else ""
        if self.gap_m is not None:
            return f"{millimetres(self.gap_m)} mm to {self.body}{caveat}"
        if self.at_least_m is not None:
            return f"nothing within {millimetres(self.at_least_m)} mm{caveat}"
        if self.separation_m is not None:
            kind = "a near miss" if self.separation_m > 0 else "a penetration"
            size = millimetres(abs(self.separation_m))
            return f"{kind} of {self.body} by {size} mm, in PhysX's last step"
        return "no figure"

    @property
    def has_a_figure(self) -> bool:
        return (self.gap_m, self.at_least_m, self.separation_m) != (None, None, None)


@dataclass(frozen=True, kw_only=True)
class ComparedGap:
    """One link's gap to the world in the scene and in the log, with the robot as it stood."""

    scene_m: float | None
    scene_body: str | None
    logged: LoggedGap
    differs: bool


@dataclass(frozen=True, kw_only=True)
class LogFacts:
    run: str
    file: str
    line: int
    task: str | None
    start_state: bool | None
    resolution_m: float | None
    gap: LoggedGap | None
    """The gap between the two parties that the kernel names."""
    cell_backing: str | None
    repeats: int
    snapshot: str | None
    comparison: str | None
    links: dict[str, ComparedGap] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Adjudication:
    """This package's classification of the pair that the kernel names."""

    classification: Classification | Literal["unadjudicated"] = UNADJUDICATED
    basis: Literal["log", "scene"] | None = None
    gap_m: float | None = None
    body: str | None = None
    budget_m: float | None = None
    missing: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class OpenralLabel:
    """The label that OpenRAL's own rules give to the same log lines."""

    outcome: str | None
    recorded_outcome: str | None = None
    verdict: OpenralVerdict | None = None
    nearest_any_m: float | None = None
    discrepancy_m: float | None = None
    admissible_gap_m: float | None = None


@dataclass(frozen=True, kw_only=True)
class LoggedRun:
    """One launch of OpenRAL, whether or not it stopped."""

    name: str
    file: str
    task: str | None
    scene: str | None
    stops: int
    outcome: str | None
    recorded_outcome: str | None
    harness_error: str | None
    warnings: tuple[str, ...]
    brakes: int = 0
    """A lower bound on the number of actions that the workspace brake slowed or held."""
    brakes_refused: int = 0
    """A lower bound on the number of actions that braking could not save, which became stops."""


@dataclass(frozen=True, kw_only=True)
class LoggedRuns:
    """The content of `logs.json`."""

    format: int = FORMAT
    runs: tuple[LoggedRun, ...]
