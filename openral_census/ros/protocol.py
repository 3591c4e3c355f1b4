"""What the nodes say to each other.

`stop_record` asks for a layout with a `Reset` and a new stamp. Everything made from that layout
carries the stamp, and the next `Reset` is the acknowledgement that its record is on disk.
Values with no standard message type travel as JSON in a `std_msgs/String`.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter

from openral_census.geometry.arrays import Vector, as_vector
from openral_census.geometry.grid import Lattice
from openral_census.geometry.pose import Pose
from openral_census.kernel.mirror import Minima
from openral_census.mapping.live import Evidence
from openral_census.scenes.state import State

RESET = "/census/reset"
FAULT = "/census/fault"
BASE_POSE = "/census/base_pose"
CAMERA_POSE = "/census/camera_pose"
GRID = "/census/grid"
GRID_INFO = "/census/grid_info"
MINIMA = "/census/minima"
MARKERS = "/census/markers"
RECORD = "/census/record"
STOP = "/census/stop"
JOINT_STATES = "/joint_states"
DIAGNOSTICS = "/diagnostics"

# Seconds and nanoseconds of simulated time.
Stamp = tuple[int, int]


@dataclass(frozen=True)
class Stamped:
    stamp: Stamp


@dataclass(frozen=True)
class Reset(Stamped):
    run_id: str
    state: State | None
    """None after the last layout."""
    capture: Path | None = None
    """Where the mapper saves the octree."""


@dataclass(frozen=True)
class Fault(Stamped):
    """This layout failed; the graph goes on to the next."""

    message: str


@dataclass(frozen=True)
class GridInfo(Stamped):
    """The lattice that the cell indices on the grid topic belong to."""

    origin_m: Vector
    rotation: tuple[Vector, Vector, Vector]
    resolution_m: float
    size: tuple[int, int, int]
    evidence: Evidence

    @staticmethod
    def describe(stamp: Stamp, lattice: Lattice, evidence: Evidence) -> "GridInfo":
        pose = lattice.base_from_grid
        first, second, third = map(as_vector, pose.rotation)
        origin, rotation = as_vector(pose.translation), (first, second, third)
        return GridInfo(stamp, origin, rotation, lattice.resolution_m, lattice.size, evidence)

    @property
    def lattice(self) -> Lattice:
        pose = Pose(np.array(self.rotation), np.array(self.origin_m))
        return Lattice(pose, self.resolution_m, self.size)


@dataclass(frozen=True)
class MinimaReport(Stamped):
    unknown: str | None
    """Why the minima mean nothing, if they do not."""
    minima: Minima


Message = TypeVar("Message", bound=Stamped)


_adapter: Callable[[type], TypeAdapter[Any]] = cache(TypeAdapter)


def encode(message: Stamped) -> str:
    return json.dumps(_adapter(type(message)).dump_python(message, mode="json"), allow_nan=False)


def decode(kind: type[Message], text: str) -> Message:
    message: Message = _adapter(kind).validate_python(json.loads(text))
    return message
