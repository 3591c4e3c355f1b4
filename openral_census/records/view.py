"""A view holds what the report draws of a state, so that a run's folder needs no scene.

Everything is in millimetres, in the base frame of the state or of the step that is shown.
"""

import gzip
from dataclasses import dataclass, field
from typing import Literal

from openral_census.base.files.json_file import adapter_for, parse_json
from openral_census.geometry.arrays import Vector

FORMAT = 1

# The top three rows of a homogeneous transform.
Placement = list[float]
Role = Literal[
    "stopping_link",
    "other_party",
    "touched",
    "robot",
    "solid",
    "decoration",
    "soft_body",
    "stopping_box",
    "box",
    "tight",
]
Layer = Literal["live", "ideal", "octree", "tripping"]


@dataclass(frozen=True)
class Triangles:
    vertices: list[float]
    faces: list[int]


@dataclass(frozen=True)
class DrawnPart:
    name: str
    role: Role
    mesh: str
    placement: Placement
    track: int | None = None
    """The index of the part's track in the animation, if it moves."""


@dataclass(frozen=True)
class Cubes:
    side: float
    placement: Placement
    corners: list[int]
    """The x, y and z of each cube's corner, in cube sides from the placement's origin."""


@dataclass(frozen=True)
class Track:
    """How one body moves in an episode."""

    pivot: Vector
    moves: list[list[float] | None]
    """For each frame, a shift (x, y, z) and a turn about the pivot (w, x, y, z) from where the body
    is drawn. It is None while a carried object's shape does not exist."""


@dataclass(frozen=True)
class Animation:
    """An episode's motion. Its frames are these steps, then the view's own pose, then each spot."""

    steps: list[int]
    tracks: list[Track]


@dataclass(frozen=True, kw_only=True)
class Spot:
    """Another place that the view can look at: a further contact, or an event of an episode."""

    link: str
    other: str | None
    focus: Vector
    meets: bool
    parts: list[int]
    """The indices of the link's meshes in the view's `parts`."""
    other_parts: list[int]
    cubes: dict[Layer, Cubes]
    event: int | None
    """The event's index in the course's `events`."""


@dataclass(frozen=True)
class View:
    link: str
    meshes: dict[str, Triangles]
    """The meshes, keyed by a hash of their content so that a report holds each once."""
    parts: list[DrawnPart]
    cubes: dict[Layer, Cubes]
    witnesses: tuple[Vector, Vector] | None
    focus: Vector
    """The point where the tripping cell meets the link's shape, or two shapes or bodies meet."""
    region: tuple[Vector, Vector]
    other: str | None = None
    """The link or the body that `link` meets. It is None for a cell."""
    meets: bool = True
    """If False, nothing meets in this pose, so there is no slice to draw."""
    spots: list[Spot] = field(default_factory=list)
    animation: Animation | None = None
    format: int = FORMAT

    def as_file(self) -> bytes:
        return gzip.compress(adapter_for(View).dump_json(self), compresslevel=3, mtime=0)


def parse_view(text: bytes, where: str) -> View:
    view: View = parse_json(text, adapter_for(View).validate_python, where, FORMAT)
    return view
