"""A grid and the joint positions it was checked at, saved so that `check` can repeat the check."""

import gzip
import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field, TypeAdapter

from openral_census.base.errors import InputError
from openral_census.base.files.json_file import parse_json
from openral_census.base.files.writing import write_atomically
from openral_census.base.profile import MAX_GRID_CELLS
from openral_census.geometry.arrays import Vector, as_vector
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.robot.payload import Payload

GRID_FORMAT = 1


@dataclass(frozen=True)
class PlainLattice:
    """A lattice in plain numbers. The rotation is a matrix, so that it is restored exactly."""

    origin_m: Vector
    rotation: tuple[Vector, Vector, Vector]
    resolution_m: float
    size: tuple[int, int, int]

    @staticmethod
    def of(lattice: Lattice) -> "PlainLattice":
        pose = lattice.base_from_grid
        first, second, third = map(as_vector, pose.rotation)
        origin = as_vector(pose.translation)
        return PlainLattice(origin, (first, second, third), lattice.resolution_m, lattice.size)

    def restore(self) -> Lattice:
        pose = Pose(np.array(self.rotation), np.array(self.origin_m))
        return Lattice(pose, self.resolution_m, self.size)


@dataclass(frozen=True)
class _GridFile:
    format: int
    joint_positions: dict[str, float]
    lattice: PlainLattice
    occupied: list[int]
    extra_margin_m: Annotated[float, Field(ge=0, le=1000)] = 0.0
    payloads: tuple[Payload, ...] = ()


class SavedCheck(NamedTuple):
    grid: Grid
    joint_positions: dict[str, float]
    extra_margin_m: float = 0.0
    """Margin added to the profile's margins, for a step that the kernel predicted."""
    payloads: tuple[Payload, ...] = ()


_ADAPTER = TypeAdapter(_GridFile)


def is_grid_file(content: bytes) -> bool:
    return content.lstrip().startswith(b"{")


def write_grid_file(path: Path, check: SavedCheck) -> None:
    lattice = PlainLattice.of(check.grid.lattice)
    occupied = check.grid.occupied.tolist()
    saved = _GridFile(
        GRID_FORMAT, check.joint_positions, lattice, occupied, check.extra_margin_m, check.payloads
    )
    text = json.dumps(_ADAPTER.dump_python(saved, mode="json"), allow_nan=False)
    write_atomically(path, gzip.compress(text.encode(), compresslevel=1, mtime=0))


def parse_grid_file(content: bytes, source: str) -> SavedCheck:
    saved = parse_json(content, _ADAPTER.validate_python, source, GRID_FORMAT)
    lattice = saved.lattice.restore()
    pose = lattice.base_from_grid
    cells = math.prod(lattice.size)
    rigid = np.allclose(pose.rotation @ pose.rotation.T, np.eye(3), atol=1e-5)
    if not (rigid and np.isfinite(pose.translation).all() and 0 < lattice.resolution_m < math.inf):
        raise InputError(f"{source}: lattice: needs a rotation, an origin and a resolution over 0")
    if min(lattice.size) < 1 or cells > MAX_GRID_CELLS:
        raise InputError(f"{source}: lattice.size: must give 1 to {MAX_GRID_CELLS:,} cells")
    if not all(0 <= index < cells for index in saved.occupied):
        raise InputError(f"{source}: occupied: an index is outside the {cells:,} cells")
    grid = Grid(lattice, np.unique(np.array(saved.occupied, np.int64)))
    return SavedCheck(grid, saved.joint_positions, saved.extra_margin_m, saved.payloads)
