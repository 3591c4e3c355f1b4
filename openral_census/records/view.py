"""What the report draws of a stopping state, kept so that a run's folder needs no scene.

Everything is in the base frame, in millimetres.
"""

import gzip
from dataclasses import dataclass
from typing import Literal

from openral_census.base.files.json_file import adapter_for, parse_json
from openral_census.geometry.arrays import Vector

FORMAT = 1

# The top three rows of a homogeneous transform.
Placement = list[float]
Role = Literal[
    "stopping_link", "other_party", "robot", "solid", "decoration", "stopping_box", "box", "tight"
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


@dataclass(frozen=True)
class Cubes:
    side: float
    placement: Placement
    corners: list[int]
    """The x, y and z of each cube's corner, in cube sides from the placement's origin."""


@dataclass(frozen=True)
class View:
    link: str
    meshes: dict[str, Triangles]
    """The meshes, keyed by a hash of their content so that a report holds each once."""
    parts: list[DrawnPart]
    cubes: dict[Layer, Cubes]
    witnesses: tuple[Vector, Vector] | None
    focus: Vector
    """Where the tripping cell meets the link's shape, or two shapes or bodies meet."""
    region: tuple[Vector, Vector]
    other: str | None = None
    """The link that `link` meets, in a self-collision."""
    format: int = FORMAT

    def as_file(self) -> bytes:
        return gzip.compress(adapter_for(View).dump_json(self), compresslevel=3, mtime=0)


def parse_view(text: bytes, where: str) -> View:
    view: View = parse_json(text, adapter_for(View).validate_python, where, FORMAT)
    return view
