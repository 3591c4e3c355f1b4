"""What to audit, and against which thresholds. A settings file changes only the keys it has."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from openral_census.audit.dataset.lerobot import Dataset
from openral_census.audit.earlier import EarlierRun
from openral_census.base.errors import InputError, unknown_name
from openral_census.base.files.yaml_file import (
    Count,
    NonNegative,
    Number,
    OwnSection,
    Positive,
    read_yaml,
)

CHECKS = ("start", "reach", "strike", "settle", "skin", "parts", "friction", "grasp", "repeat")
ON_REQUEST = ("picks", "dataset")
"""The checks that run only when the flag of their name is given."""

Seconds = Annotated[Positive, Field(le=600)]
JointUnit = Literal["radians", "degrees", "normalised"]
# YAML reads a joint that is named 1 as a number.
Name = Annotated[str, Field(coerce_numbers_to_str=True)]
Ratio = Annotated[Number, Field(ge=1)]


class StartLimits(OwnSection):
    penetration_m: Positive = 0.002
    wait_s: Seconds = 1.0
    moved_m: Positive = 0.003
    turned_rad: Positive = 0.1
    speed_m_s: Positive = 0.02
    spin_rad_s: Positive = 0.1
    range_m: NonNegative = 0.001
    range_rad: NonNegative = 0.01


class ReachLimits(OwnSection):
    drive_s: Seconds = 2.0
    hold_s: Seconds = 3.0
    error_rad: Positive = 0.035
    error_m: Positive = 0.003


class StrikeLimits(OwnSection):
    moved_m: NonNegative = 0.0


class SettleLimits(OwnSection):
    duration_s: Seconds = 8.0
    window_s: Seconds = 1.0
    speed_m_s: Positive = 0.02
    spin_rad_s: Positive = 0.5
    drift_m: Positive = 0.003
    penetration_m: Positive = 0.005
    ejected_m: Positive = 0.15
    fall_m: Positive = 0.5

    @model_validator(mode="after")
    def _fit_window(self) -> Self:
        if self.window_s > self.duration_s:
            raise ValueError("window_s is longer than duration_s")
        return self


class SkinLimits(OwnSection):
    volume_ratio: Ratio = 1.5
    phantom_p90_m: Positive = 0.004
    uncovered_m: Positive = 0.005
    uncovered_share: Annotated[NonNegative, Field(le=1)] = 0.1
    ignore: tuple[str, ...] = ()
    touched: tuple[str, ...] = ()


class PartsLimits(OwnSection):
    thickness_m: NonNegative = 0.004
    volume_m3: NonNegative = 2e-7
    vertices: Count = 6
    mass_ratio: Ratio = 1.5
    ignore: tuple[str, ...] = ()


class FrictionLimits(OwnSection):
    sliding: NonNegative = 0.3
    condim: Count = 3
    gripper: tuple[str, ...] = ()


class GraspLimits(OwnSection):
    opening_m: Positive = 0.1
    force_n: Annotated[Positive, Field(le=1000)] = 40.0
    pad_friction: NonNegative = 0.0
    pad_condim: Literal[3, 4, 6] = 3
    lift_m: Annotated[Number, Field(ge=0.02, le=1)] = 0.1
    hold_s: Seconds = 1.0
    penetration_m: Positive = 0.005
    tries: Count = 3
    nudge_m: Positive = 0.01
    slip_m: Positive = 0.005
    pivot_rad: Positive = 0.26
    tilt_rad: Positive = 0.17
    excess_speed_m_s: Positive = 0.5


class PickLimits(OwnSection):
    push_n: Annotated[Positive, Field(le=1000)] = 60.0
    penetration_m: Positive = 0.01


class DatasetSettings(OwnSection):
    """What the adapter between the scene and the policy does, which no file states."""

    unit: JointUnit = "radians"
    recorded_unit: JointUnit | None = None
    gripper_unit: JointUnit | None = None
    control_hz: Positive | None = None
    cameras: dict[str, Name] = Field(default_factory=dict)
    joints: dict[str, Name] = Field(default_factory=dict)
    rate_share: NonNegative = 0.01
    range_rad: NonNegative = 0.035
    range_m: NonNegative = 0.003


class PourSettings(OwnSection):
    drop_m: Positive = 0.06
    density_kg_m3: Positive = 300.0
    least_kg: Positive = 0.02
    most_kg: Positive = 2.0
    wait_s: Seconds = 3.0
    most_drops: Count = 200

    @model_validator(mode="after")
    def _order_masses(self) -> Self:
        if self.least_kg > self.most_kg:
            raise ValueError("least_kg is over most_kg")
        return self


class Limits(OwnSection):
    """A settings file's content."""

    start: StartLimits = StartLimits()
    reach: ReachLimits = ReachLimits()
    strike: StrikeLimits = StrikeLimits()
    settle: SettleLimits = SettleLimits()
    skin: SkinLimits = SkinLimits()
    parts: PartsLimits = PartsLimits()
    friction: FrictionLimits = FrictionLimits()
    grasp: GraspLimits = GraspLimits()
    picks: PickLimits = PickLimits()
    dataset: DatasetSettings = DatasetSettings()
    pour: PourSettings = PourSettings()


@dataclass(frozen=True, kw_only=True)
class AuditSettings:
    checks: tuple[str, ...] = CHECKS
    limits: Limits = field(default_factory=Limits)
    target: str | None = None
    """The body that `grasp` should try."""
    vary: bool = False
    picks: int = 0
    dataset: Dataset | None = None
    earlier: EarlierRun | None = None
    robot_optional: bool = False
    """Whether a scene that lacks the manifest's robot is audited without it, or refused."""


def load_limits(file: Path | None) -> Limits:
    return Limits() if file is None else read_yaml(file, Limits)


def pick_checks(only: str | None, requested: Collection[str] = ()) -> tuple[str, ...]:
    """Return the checks in a list such as `skin,parts` and those requested, in usual order."""
    names = CHECKS if only is None else [name.strip() for name in only.strip(", ").split(",")]
    for name in names:
        if name in ON_REQUEST and name not in requested:
            raise InputError(f"the check {name} needs audit --{name}")
        if name not in (*CHECKS, *ON_REQUEST):
            raise InputError(unknown_name("check", name, (*CHECKS, *requested)))
    return tuple(name for name in (*CHECKS, *ON_REQUEST) if name in (*names, *requested))
