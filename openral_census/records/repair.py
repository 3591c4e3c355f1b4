"""What `fix` is asked and what it answers. These are its JSON keys; docs/repair.md defines them."""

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
    """Half a cell if None."""
    move: Move | None = None
    """All three if None."""
    target: str | None = None
    """A body that the scene must have. If None, `DEFAULT_TARGET` where there is one."""


@dataclass(frozen=True, kw_only=True)
class Clearance:
    """The least kernel minimum less the margin: a lower bound when positive. None without data."""

    ideal_m: float | None
    live_m: float | None
    offsets_m: float | None
    """The least on the live map over the lattice offsets."""
    link: str | None
    """The link with the least of the three."""

    @property
    def least_m(self) -> float | None:
        measured = (self.ideal_m, self.live_m, self.offsets_m)
        return min((each for each in measured if each is not None), default=None)


@dataclass(frozen=True, kw_only=True)
class Start:
    """A pose of the robot, and what a capture from it showed."""

    verdict: Outcome | None = None
    """None in a record from before there were verdicts."""
    joint_positions: dict[str, float]
    """The base's and the arm's, by their names in the scene."""
    readings: dict[str, float] | None = None
    """The same, by the manifest's names and as the kernel reads them. None in an old record."""
    base_xyz_yaw: tuple[float, float, float, float]
    clearance: Clearance
    contacts: tuple[tuple[str, str], ...]
    """Bodies that touch: one of the robot, and one of the world or the robot."""
    visible_share: float | None
    in_reach: bool | None


@dataclass(frozen=True, kw_only=True)
class Displacement:
    change_m: float
    """What the search makes least: the root sum of squares of every joint's arc."""
    base_m: float
    base_rad: float
    hand_m: float
    hand_rad: float
    joints: dict[str, float]
    """Of those that moved [rad or m]."""


@dataclass(frozen=True, kw_only=True)
class Answer:
    """One kind of move. Unless `fixed`, `after` is only the best found, if there is any."""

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
    """`clear` if the state has the clearance as it is."""
    scene: str
    layout: int
    robot: str
    profile: str
    margin_m: float
    clearance_m: float
    target: str | None
    before: Start
    joint_names: tuple[JointName, ...] = ()
    fingerprint: tuple[float, ...] | None = None
    """Of where everything solid is at the start. None in an old record."""
    answers: tuple[Answer, ...] = ()
    best: Move | None = None
    """The answer to use. None unless `fixed`."""
    reason: str | None = None
    warnings: tuple[str, ...] = ()

    @property
    def chosen(self) -> Answer | None:
        return next((answer for answer in self.answers if answer.move == self.best), None)

    @property
    def accepted(self) -> Start | None:
        """The pose that is proved to have the clearance."""
        if self.chosen:
            return self.chosen.after
        return self.before if self.status == "clear" else None
