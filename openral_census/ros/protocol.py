"""What the nodes say to each other.

`stop_record` asks for a layout with a `Reset` and a new stamp. Everything made from that layout
carries the stamp, and the next `Reset` is the acknowledgement that its record is on disk.
Values with no standard message type travel as JSON in a `std_msgs/String`.
"""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from openral_census.base.files.json_file import adapter_for
from openral_census.base.outcome import Outcome
from openral_census.geometry.grid import Grid
from openral_census.kernel.map import Map
from openral_census.kernel.minima import Minima
from openral_census.kernel.self_gaps import SelfCheck
from openral_census.kernel.trip import Trip
from openral_census.kernel.verdict import Answer, Verdict
from openral_census.records.grid_file import PlainLattice
from openral_census.records.record import BasePose
from openral_census.scenes.state import State
from openral_census.stops.events import MonitorStatus

# Seconds and nanoseconds of simulated time.
Stamp = tuple[int, int]


@dataclass(frozen=True)
class Stamped:
    stamp: Stamp


@dataclass(frozen=True)
class Reset(Stamped):
    run_id: str
    state: State | None
    """The state to reset to, or None after the last layout."""
    capture: Path | None = None
    """Where the mapper saves the octree."""


@dataclass(frozen=True)
class Fault(Stamped):
    """A message that this layout failed. The graph goes on to the next."""

    message: str


@dataclass(frozen=True)
class Cameras(Stamped):
    """The name and range of the camera whose cloud is sent, if there is one."""

    ranges_m: list[tuple[str, tuple[float, float]]]


@dataclass(frozen=True)
class Evidence:
    cloud_points: int | None
    occupied_leaves: int | None
    problem: str | None = None


@dataclass(frozen=True)
class GridInfo(Stamped):
    """The lattice that the cell indices on the grid topic belong to."""

    lattice: PlainLattice
    evidence: Evidence
    borderline: list[int] = field(default_factory=list)

    def map_of(self, grid: Grid, capture: bytes | None = None) -> Map:
        borderline = Grid(grid.lattice, np.array(self.borderline, np.int64))
        return Map(grid, borderline=lambda: borderline, capture=capture, **vars(self.evidence))


@dataclass(frozen=True)
class MinimaReport(Stamped):
    unknown: str | None
    """Why the minima are not valid, or None if they are."""
    minima: Minima
    verdict: Outcome = "unknown"
    """The verdict on the live map alone, with no scene."""
    self_collision: SelfCheck | None = None
    trips: tuple[Trip, ...] = ()
    marginal_trips: tuple[Trip, ...] = ()
    leaving: tuple[str, ...] = ()
    """The links with a part outside the grid."""
    excusable_trips: tuple[Trip, ...] = ()

    @staticmethod
    def of(stamp: Stamp, verdict: Verdict) -> "MinimaReport":
        answer, grid = verdict.answer, verdict.situation.live.grid
        cells = len(grid.occupied) if grid else 0
        no_minima = Minima(dict.fromkeys(verdict.model.links), None, verdict.rules.margin_m, cells)
        return MinimaReport(
            stamp,
            answer.problem,
            answer.minima or no_minima,
            verdict.outcome,
            answer.self_check,
            answer.trips,
            answer.borderline_trips,
            answer.leaving,
            answer.excusable_trips,
        )

    @property
    def answer(self) -> Answer:
        return Answer(
            trips=self.trips,
            excusable_trips=self.excusable_trips,
            borderline_trips=self.marginal_trips,
            self_check=self.self_collision,
            minima=None if self.unknown else self.minima,
            problem=self.unknown,
            leaving=self.leaving,
        )


@dataclass(frozen=True)
class StatusReport:
    run_id: str
    status: MonitorStatus
    joint_positions: dict[str, float] | None = None
    odom_from_base: BasePose | None = None
    marginal_trips: tuple[Trip, ...] = ()


Message = TypeVar("Message", bound=Stamped)


def encode(message: Stamped | StatusReport) -> str:
    return json.dumps(adapter_for(type(message)).dump_python(message, mode="json"), allow_nan=False)


def decode(kind: type[Message], text: str) -> Message:
    message: Message = adapter_for(kind).validate_python(json.loads(text))
    return message
