"""What `sweep` finds. These are its JSON keys; docs/repair.md defines them."""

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
    """One joint across its range, with the others as at reset."""

    name: str
    unit: Literal["rad", "m"]
    reset: float
    positions: tuple[float, ...]
    minima_m: ByGrid[Curves]
    """Of the links that it moves."""


@dataclass(frozen=True, kw_only=True)
class Ceiling:
    """The greatest minimum that any arm pose was found to give a link that few joints move."""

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
    """Uniform arm poses. Those that self-collide are dropped before the rest are counted."""

    count: int
    seed: int
    self_colliding: int
    clear: ByGrid[int]
    unknown: ByGrid[int]
    """Not stopped, but with a link wholly outside the grid, or on an empty one."""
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
    """True if some pose seen is clear on both grids, False if a ceiling forbids it, else None."""
    ceilings: tuple[Ceiling, ...]
    joints: tuple[JointSweep, ...]
    poses: dict[str, PoseCheck]
    samples: Samples
    joint_names: tuple[JointName, ...]
    """The arm's, in the order of every pose's positions."""
    best: PoseCheck | None
    """Of all poses tried that the robot can take, the one with the greatest least minimum."""
    warnings: tuple[str, ...]
