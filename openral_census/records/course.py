"""The record of an episode over time. The fields are JSON keys, defined in docs/episodes.md."""

from dataclasses import dataclass
from typing import Literal

from openral_census.base.outcome import Outcome
from openral_census.truth.classes import Classification

Source = Literal["trajectory", "demonstration", "physics"]
EpisodeOutcome = Literal["passed", "false_stop", "caught", "missed"]


@dataclass(frozen=True)
class Span:
    """Consecutive steps, both ends included, that have one verdict or carry one object."""

    name: str
    first: int
    last: int


@dataclass(frozen=True, kw_only=True)
class Event:
    """Consecutive steps, both ends included, in which one link trips or one pair collides."""

    first: int
    last: int
    time_s: float
    verdict: Literal["stop", "contact"]
    link: str
    other: str
    """For a stop, as the kernel names it at the first step."""
    body: str | None
    """What is in the cell of a stop or, failing that, nearest to the link."""
    classification: Classification | None
    cause: str | None
    check: str | None = None
    gap_m: float | None = None
    """The kernel's least figure."""
    depth_m: float | None = None
    worst_step: int
    between_steps: bool = False
    """Whether the pair collides only on the way to these steps."""


@dataclass(frozen=True, kw_only=True)
class Alternative:
    """The episode's result under another profile, or with other shapes."""

    name: str
    verdict: Outcome
    step: int | None
    link: str | None
    reason: str | None = None


@dataclass(frozen=True, kw_only=True)
class Course:
    source: Source
    steps: int
    step: int
    """The step that the rest of the record describes: the first stop, if there is one."""
    time_s: float
    latching_step: int | None
    depth_frames: int
    verdicts: tuple[Span, ...]
    carried: tuple[Span, ...]
    times_s: tuple[float, ...]
    clearance_m: tuple[float | None, ...]
    alternatives: tuple[Alternative, ...] = ()
    events: tuple[Event, ...] | None = None
    """None only in a record from before 0.4."""
    outcome: EpisodeOutcome | None = None
