"""The record of one state. docs/records.md defines each key; what was not measured is None."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from openral_census.files.json_file import adapter_for
from openral_census.geometry.arrays import Vector
from openral_census.kernel.mirror import Cell, Pair
from openral_census.truth.backing import Backing
from openral_census.truth.classes import Classification
from openral_census.truth.gaps import Gaps
from openral_census.truth.waterfall import Cause, Waterfall

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What the kernel does on one grid."""

    stops: bool
    dominant_link: str | None
    kernel_min_m: float | None
    classification: Classification | None
    kernel_pair: Pair | None
    cell_count: int
    cause: Cause | None = None
    waterfall_m: Waterfall | None = None
    backing: Backing | None = None


@dataclass(frozen=True, kw_only=True)
class LinkRecord(Gaps):
    ideal_min_m: float | None = None
    ideal_cell: Cell | None = None
    ideal_classification: Classification | None = None
    live_min_m: float | None = None
    live_cell: Cell | None = None
    live_classification: Classification | None = None
    cause: Cause | None = None
    waterfall_m: Waterfall | None = None
    backing: Backing | None = None
    blind_spot: bool | None = None
    body: str | None = None
    corner_slop_m: float | None = None
    face_slop_m: Vector | None = None
    budget_m: float | None = None
    kinematics_error_m: float | None = None


@dataclass(frozen=True)
class BasePose:
    xyz_m: Vector
    quaternion_wxyz: tuple[float, float, float, float]


@dataclass(frozen=True, kw_only=True)
class Trials:
    """The live minimum over repeated captures. Its figures leave out the `unknown` trials."""

    count: int
    stops: int
    unknown: int
    least_m: float | None = None
    median_m: float | None = None
    greatest_m: float | None = None
    stop_share: float | None = None
    stop_share_interval: tuple[float, float] | None = None
    worst_link: str | None = None


@dataclass(frozen=True, kw_only=True)
class Record:
    format: int = FORMAT
    status: Literal["ok", "unknown", "error"]
    scene: str
    layout: int | None = None
    style: int | None = None
    seed: int | None = None
    population: Literal["pinned", "unpinned"] | None = None
    demonstration: bool = False
    robot: str
    profile: str
    margin_m: float
    tight_geometry_links: tuple[str, ...] = ()
    message: str | None = None
    reason: str | None = None
    warnings: tuple[str, ...] = ()
    ideal: Verdict | None = None
    live: Verdict | None = None
    trials: Trials | None = None
    links: dict[str, LinkRecord] = field(default_factory=dict)
    unchecked_parts: dict[str, Gaps] = field(default_factory=dict)
    cloud_points: int | None = None
    occupied_leaves: int | None = None
    ideal_share_in_live: float | None = None
    joint_positions: dict[str, float] | None = None
    odom_from_base: BasePose | None = None
    capture: str | None = None
    view: str | None = None

    @property
    def key(self) -> tuple[str, int | None, int | None, int | None]:
        return self.scene, self.layout, self.style, self.seed

    @property
    def label(self) -> str:
        return self.scene if self.layout is None else f"{self.scene} layout {self.layout}"

    @property
    def stops(self) -> bool:
        """On either grid."""
        return any(verdict.stops for verdict in (self.ideal, self.live) if verdict)

    @property
    def telling_link(self) -> str | None:
        """The one to show: a link that touches, or else the dominant link of a grid that stops."""
        touching = (name for name, link in self.links.items() if link.contact_bodies)
        verdicts = sorted(filter(None, (self.live, self.ideal)), key=lambda v: not v.stops)
        return next(touching, verdicts[0].dominant_link if verdicts else None)

    @property
    def files(self) -> list[str]:
        """What it names in its run's folder."""
        return [name for name in (self.capture, self.view) if name]

    def as_dict(self) -> dict[str, Any]:
        plain: dict[str, Any] = adapter_for(type(self)).dump_python(self, mode="json")
        return plain

    def as_json(self) -> str:
        return json.dumps(self.as_dict(), allow_nan=False)
