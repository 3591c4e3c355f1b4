"""The results of `sweep`. The fields are JSON keys, defined in docs/repair.md."""

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from openral_census.records.joint_name import JointName

Value = TypeVar("Value")
# By link, a kernel minimum [m] at each position; None where the grid has no data for it.
Curves = dict[str, tuple[float | None, ...]]


@dataclass(frozen=True)
class ByGrid(Generic[Value]):
    ideal: Value
    live: Value


@dataclass(frozen=True, kw_only=True)
class JointSweep:
    """The figures as one joint moves across its range, while the others stay as at reset."""

    name: str
    unit: Literal["rad", "m"]
    reset: float
    positions: tuple[float, ...]
    minima_m: ByGrid[Curves]
    """The kernel minima of the links that the joint moves."""


@dataclass(frozen=True, kw_only=True)
class Ceiling:
    """The greatest kernel minimum found over all arm poses, for a link that few joints move."""

    link: str
    joints: tuple[str, ...]
    minimum_m: ByGrid[float | None]


@dataclass(frozen=True, kw_only=True)
class PoseCheck:
    positions: tuple[float, ...]
    minimum_m: ByGrid[float | None]
    link: ByGrid[str | None]
    clear: ByGrid[bool]
    self_collides: bool
    within_limits: bool


@dataclass(frozen=True, kw_only=True)
class Samples:
    """Counts over uniformly sampled arm poses. Self-colliding poses are left out of the rest."""

    count: int
    seed: int
    self_colliding: int
    clear: ByGrid[int]
    unknown: ByGrid[int]
    """The poses that do not stop, but have a link wholly outside the grid or an empty grid."""
    clear_on_both: int
    best_m: ByGrid[float | None]


@dataclass(frozen=True, kw_only=True)
class Sweep:
    status: Literal["ok", "unknown"]
    reason: str | None
    scene: str
    layout: int
    robot: str
    profile: str
    margin_m: float
    dominant_link: str | None
    """The link with the least minimum on either grid, at reset."""
    dominant_moved_by: tuple[str, ...]
    arm_can_help: bool | None
    """True if a tried pose is clear on both grids, False if a ceiling rules it out, else None."""
    ceilings: tuple[Ceiling, ...]
    joints: tuple[JointSweep, ...]
    poses: dict[str, PoseCheck]
    samples: Samples
    joint_names: tuple[JointName, ...]
    """The arm's joints, in the order of every pose's `positions`."""
    best: PoseCheck | None
    """The feasible pose with the greatest kernel minimum, of all that were tried."""
    warnings: tuple[str, ...]
