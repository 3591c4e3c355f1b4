"""The options and results of `fix`. The fields are JSON keys, defined in docs/repair.md."""

from dataclasses import dataclass
from typing import Literal

from openral_census.base.outcome import Outcome
from openral_census.records.joint_name import JointName

Move = Literal["arm", "base", "both"]
MOVES: tuple[Move, ...] = ("arm", "base", "both")
DEFAULT_TARGET = "obj_main"


@dataclass(frozen=True, kw_only=True)
class FixOptions:
    clearance_m: float | None = None
    """The clearance to reach, or None for half a cell."""
    move: Move | None = None
    """The kind of move to try, or None for all three."""
    target: str | None = None
    """The body to keep in view and reach. If None, `DEFAULT_TARGET` where the scene has one."""


@dataclass(frozen=True, kw_only=True)
class Clearance:
    """The smallest kernel minimum minus the margin: a lower bound if positive, None if no data."""

    ideal_m: float | None
    live_m: float | None
    offsets_m: float | None
    """The smallest clearance on the live map over all lattice offsets."""
    link: str | None
    """The link that has the smallest of the three clearances."""

    @property
    def least_m(self) -> float | None:
        measured = (self.ideal_m, self.live_m, self.offsets_m)
        return min((each for each in measured if each is not None), default=None)


@dataclass(frozen=True, kw_only=True)
class Start:
    """A start configuration of the robot, and what a capture from it showed."""

    verdict: Outcome | None = None
    """The verdict, or None in a record written before verdicts existed."""
    joint_positions: dict[str, float]
    """The positions of the base and arm joints, by their names in the scene."""
    readings: dict[str, float] | None = None
    """The joint positions as the kernel reads them, by manifest name. None in an old record."""
    base_xyz_yaw: tuple[float, float, float, float]
    clearance: Clearance
    contacts: tuple[tuple[str, str], ...]
    """Pairs of bodies that touch: one of the robot, and one of the world or the robot."""
    visible_share: float | None
    in_reach: bool | None


@dataclass(frozen=True, kw_only=True)
class Displacement:
    change_m: float
    """The cost that the search minimises: the root sum of squares of every joint's arc."""
    base_m: float
    base_rad: float
    hand_m: float
    hand_rad: float
    joints: dict[str, float]
    """The change of each joint that moved [rad or m]."""


@dataclass(frozen=True, kw_only=True)
class MoveResult:
    """The result of one kind of move. Unless `fixed`, `after` is only the best attempt, if any."""

    move: Move
    fixed: bool
    reason: str | None = None
    after: Start | None = None
    displacement: Displacement | None = None
    keeps_view: bool | None = None
    keeps_reach: bool | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Repair:
    status: Literal["fixed", "clear", "no_fix", "unknown"]
    """The outcome. It is `clear` if the state already has the clearance."""
    scene: str
    layout: int
    label: str | None = None
    """The state's name as people read it. It is None in an old record."""
    robot: str
    profile: str
    margin_m: float
    clearance_m: float
    target: str | None
    before: Start
    joint_names: tuple[JointName, ...] = ()
    fingerprint: tuple[float, ...] | None = None
    """A fingerprint of where all solid geoms are at the start. None in an old record."""
    answers: tuple[MoveResult, ...] = ()
    best: Move | None = None
    """The move whose answer to use. None unless the status is `fixed`."""
    reason: str | None = None
    warnings: tuple[str, ...] = ()

    @property
    def chosen(self) -> MoveResult | None:
        return next((answer for answer in self.answers if answer.move == self.best), None)

    @property
    def accepted(self) -> Start | None:
        """The start configuration that is proved to have the clearance, if there is one."""
        if self.chosen:
            return self.chosen.after
        return self.before if self.status == "clear" else None
