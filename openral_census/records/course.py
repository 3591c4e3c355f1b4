"""The record of an episode over time. The fields are JSON keys, defined in docs/episodes.md."""

from dataclasses import dataclass
from typing import Literal

from openral_census.base.outcome import Outcome

Source = Literal["trajectory", "demonstration", "physics"]


@dataclass(frozen=True)
class Span:
    """Consecutive steps, both ends included, that have one verdict or carry one object."""

    name: str
    first: int
    last: int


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
