"""The record of an episode over time. The fields are JSON keys, defined in docs/episodes.md."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from openral_census.base.outcome import Outcome
from openral_census.geometry.arrays import Vector
from openral_census.records.record import Record
from openral_census.truth.classes import Classification

Source = Literal["trajectory", "demonstration", "physics", "reach"]
EpisodeOutcome = Literal["passed", "false_stop", "caught", "missed"]


def episode_outcome(
    stop: int | None, collision: int | None, *, lacks_a_verdict: bool, lacks_the_truth: bool
) -> EpisodeOutcome | None:
    """Return the outcome, given the steps of the first stop and of the first collision.

    Return None if a missing verdict or true gap could change it.
    """
    if collision is not None:
        return "caught" if stop is not None and stop <= collision else "missed"
    if stop is not None:
        return None if lacks_the_truth else "false_stop"
    return None if lacks_a_verdict or lacks_the_truth else "passed"


class MissCause(StrEnum):
    NO_SHAPE = "no_shape"
    OUTSIDE_SHAPE = "outside_shape"
    EXEMPT = "exempt"
    BETWEEN_STEPS = "between_steps"
    OUTSIDE_GRID = "outside_grid"
    OUTSIDE_VIEW = "outside_view"
    TOO_NEAR = "too_near"
    TOO_FAR = "too_far"
    HIDDEN = "hidden"
    NOT_DRAWN = "not_drawn"
    BETWEEN_RAYS = "between_rays"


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
    """The body that is touched, or the cell or link that the kernel names at the first step."""
    body: str | None
    """The body in the cell of a stop or, if there is none, the body nearest to the link."""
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
    outcome: EpisodeOutcome | None = None


@dataclass(frozen=True, kw_only=True)
class Miss:
    """An episode's first collision, which came before any stop."""

    step: int
    part: str
    other: str
    depth_m: float | None
    cause: MissCause
    point_m: Vector | None
    """The point where they meet, in the base frame. It is None for a soft body."""
    record: Record | None = None
    """The record of the collision's pose, if the episode's own record is of another pose."""


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """The surfaces within the arm's reach, as coarse cells: x, y, z from the base's origin."""

    cell_m: float
    seen: tuple[int, ...]
    unseen: tuple[int, ...]
    camera_m: Vector | None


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
    """Every stop and contact. It is None only in a record from before 0.4."""
    outcome: EpisodeOutcome | None = None
    miss: Miss | None = None
    surroundings: Surroundings | None = None

    @property
    def is_refused_at_once(self) -> bool:
        return self.verdicts[0].name == "stop"
