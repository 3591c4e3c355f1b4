"""Saves and reads a situation with its grids, so that `check` can repeat the check."""

import gzip
import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter

from openral_census.base.errors import InputError
from openral_census.base.files.json_file import parse_json
from openral_census.base.files.writing import write_atomically
from openral_census.geometry.arrays import Vector, as_vector
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.kernel.exemptions import Exemption
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.situation import Situation
from openral_census.profile import MAX_GRID_CELLS
from openral_census.robot.collision_model import CollisionModel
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
class _Cells:
    lattice: PlainLattice
    occupied: list[int]


@dataclass(frozen=True)
class _GridFile:
    format: int
    joint_positions: dict[str, float]
    lattice: PlainLattice
    occupied: list[int]
    extra_margin_m: Annotated[float, Field(ge=0, le=1000)] = 0.0
    payloads: tuple[Payload, ...] = ()
    borderline: list[int] = field(default_factory=list)
    other_maps: dict[str, _Cells] = field(default_factory=dict)
    exemptions: tuple[Exemption, ...] = ()
    doubts: tuple[str, ...] = ()
    kernel_params: str | None = None
    """The file of the kernel's parameters at the time, relative to the monitor's folder."""


_ADAPTER = TypeAdapter(_GridFile)


def is_grid_file(content: bytes) -> bool:
    return content.lstrip().startswith(b"{")


def can_be_saved(situation: Situation, model: CollisionModel) -> bool:
    """Return whether the situation has a grid, and every joint that moves a shape."""
    return bool(situation.live.grid) and all(j.name in situation.joints for j in model.joints)


def write_grid_file(path: Path, situation: Situation, kernel_params: str | None = None) -> None:
    live = situation.live
    cells = {
        name: _Cells(PlainLattice.of(each.grid.lattice), each.grid.occupied.tolist())
        for name, each in situation.maps.items()
        if each.grid
    }
    saved = _GridFile(
        format=GRID_FORMAT,
        joint_positions=dict(situation.joints),
        **vars(cells.pop(LIVE)),
        extra_margin_m=situation.extra_margin_m,
        payloads=situation.payloads,
        borderline=live.borderline().occupied.tolist() if live.borderline else [],
        other_maps=cells,
        exemptions=situation.exemptions,
        doubts=situation.doubts,
        kernel_params=kernel_params,
    )
    text = json.dumps(_ADAPTER.dump_python(saved, mode="json"), allow_nan=False)
    write_atomically(path, gzip.compress(text.encode(), compresslevel=1, mtime=0))


def parse_grid_file(content: bytes, source: str) -> Situation:
    saved = parse_json(content, _ADAPTER.validate_python, source, GRID_FORMAT)
    live = _grid(saved.lattice, saved.occupied, source)
    borderline = _grid(saved.lattice, saved.borderline, source)
    problem = None if saved.occupied else f"{source}: the map has no occupied cell"
    maps = {
        name: Map(_grid(**vars(each), source=source)) for name, each in saved.other_maps.items()
    }
    maps[LIVE] = Map(live, problem, borderline=lambda: borderline)
    return Situation(
        saved.joint_positions,
        maps,
        saved.payloads,
        saved.extra_margin_m,
        saved.doubts,
        exemptions=saved.exemptions,
    )


def parse_grid_origin(content: bytes, source: str) -> tuple[float, str | None]:
    """Return a saved grid's cell size [m], and the file of its deployment's parameters."""
    saved = parse_json(content, _ADAPTER.validate_python, source, GRID_FORMAT)
    return saved.lattice.resolution_m, saved.kernel_params


def _grid(lattice: PlainLattice, occupied: list[int], source: str) -> Grid:
    restored = lattice.restore()
    pose = restored.base_from_grid
    cells = math.prod(lattice.size)
    rigid = np.allclose(pose.rotation @ pose.rotation.T, np.eye(3), atol=1e-5)
    if not (rigid and np.isfinite(pose.translation).all() and 0 < lattice.resolution_m < math.inf):
        raise InputError(f"{source}: lattice: needs a rotation, an origin and a resolution over 0")
    if min(lattice.size) < 1 or cells > MAX_GRID_CELLS:
        raise InputError(f"{source}: lattice.size: must give 1 to {MAX_GRID_CELLS:,} cells")
    if not all(0 <= index < cells for index in occupied):
        raise InputError(f"{source}: occupied: an index is outside the {cells:,} cells")
    return Grid(restored, np.unique(np.array(occupied, np.int64)))
