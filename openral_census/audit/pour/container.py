"""What the objects are poured into, and the heights of what lies in it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import ndimage

from openral_census.audit.pour.items import Item, ItemGeom, read_parts
from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats, Mask
from openral_census.geometry.pose import Pose
from openral_census.geometry.rays import Pinhole, cast_rays
from openral_census.geometry.shapes import Kind, Shape, Shapes

DEFAULT_SIZE_M = (0.3, 0.2, 0.12)
_WALL_M = 0.02
_SIDES_M = (0.01, 5.0)
_CELLS_ACROSS = 80
# From so high up, a camera's rays are as good as vertical.
_CAMERA_HEIGHT_M = 1000.0
_MIN_DEPTH_M = 0.005
_CROSS = ndimage.generate_binary_structure(2, 1)


@dataclass(frozen=True, eq=False)
class Container:
    """A container that stands on the floor, centred on the origin. Its maps are [row, column]."""

    item: Item

    @cached_property
    def half_size_m(self) -> Floats:
        return np.asarray(self.item.corners[:, :2].max(axis=0))

    @cached_property
    def cell_m(self) -> float:
        return float(2 * self.half_size_m.max() / _CELLS_ACROSS)

    @cached_property
    def rim_m(self) -> float:
        """The level at which water would run out."""
        return float(self._water_levels[self.interior].max())

    @cached_property
    def interior(self) -> Mask:
        return np.asarray(self._water_levels > self.heights([]) + _MIN_DEPTH_M)

    def position_of(self, row: int, column: int) -> Floats:
        return np.asarray(self._camera.directions[row, column, :2] * _CAMERA_HEIGHT_M)

    def heights(self, placed: Iterable[tuple[Item, Pose]]) -> Floats:
        """Return the height [m] of the topmost solid over each cell."""
        hulls = [
            (part.hull.mesh, pose)
            for item, pose in [(self.item, Pose()), *placed]
            for part in item.solids
        ]
        shapes = Shapes(
            np.full(len(hulls), int(Kind.MESH)),
            np.zeros((len(hulls), 3)),
            np.array([pose.rotation for _, pose in hulls]),
            np.array([pose.translation for _, pose in hulls]),
            tuple(mesh for mesh, _ in hulls),
        )
        ranges = np.full(self._camera.directions.shape[:2], np.inf)
        cast_rays(self._camera, shapes, ranges)
        return np.asarray(_CAMERA_HEIGHT_M + ranges * self._camera.directions[..., 2]).clip(min=0)

    @cached_property
    def _camera(self) -> Pinhole:
        columns, rows = (2 * math.ceil(half / self.cell_m) + 4 for half in self.half_size_m)
        above = Pose(np.diag([1.0, -1.0, -1.0]), np.array([0, 0, _CAMERA_HEIGHT_M]))
        focal = _CAMERA_HEIGHT_M / self.cell_m
        return Pinhole(above, columns, rows, focal, focal, (columns - 1) / 2, (rows - 1) / 2, 1)

    @cached_property
    def _water_levels(self) -> Floats:
        """The level at which water would stand in each cell, or zero where it would run off.

        The map is flooded and then drained from its edges. Walls are thickened first, so that a
        thin one does not leak.
        """
        ground = self.heights([])
        for part in self.item.solids:
            self._mark_top_edges(ground, part)
        levels = np.pad(np.full(np.array(ground.shape) - 2, ground.max()), 1)
        while True:
            drained = np.maximum(ndimage.grey_erosion(levels, footprint=_CROSS), ground)
            if np.array_equal(drained, levels):
                return np.where(ground < levels, levels, 0.0)
            levels = drained

    def _mark_top_edges(self, ground: Floats, part: ItemGeom) -> None:
        """Raise `ground` along the part's edges, since a thin wall can fall between rays."""
        corners = part.hull.mesh.vertices[part.hull.mesh.faces]
        shares = np.linspace(0, 1, 4 * _CELLS_ACROSS)[:, None, None, None]
        x, y, z = (corners + shares * (np.roll(corners, 1, axis=1) - corners)).reshape(-1, 3).T
        rows = np.rint(self._camera.cy - y / self.cell_m).astype(int)
        np.maximum.at(ground, (rows, np.rint(self._camera.cx + x / self.cell_m).astype(int)), z)


def load_container(file_or_size: str | None) -> Container:
    """Return the container in an MJCF file, or an open box of this inner size [m]."""
    if file_or_size is not None and Path(file_or_size).is_file():
        parts = read_parts(Path(file_or_size))
    else:
        parts = _open_box(*(DEFAULT_SIZE_M if file_or_size is None else _size(file_or_size)))
    parts = [part for part in parts if not part.solid or part.hull.volume_m3]
    if any(part.solid for part in parts):
        corners = Item("", tuple(parts)).corners
        x, y, _ = (corners.min(axis=0) + corners.max(axis=0)) / 2
        standing = Pose(translation=-np.array([x, y, corners[:, 2].min()]))
        moved = tuple(replace(part, shape=part.shape.moved(standing)) for part in parts)
        if (container := Container(Item("container", moved))).interior.any():
            return container
    raise InputError(
        f"{file_or_size}: has no hollow open to +z; MuJoCo collides a mesh as its hull"
    )


def _size(text: str) -> tuple[float, ...]:
    try:
        size = tuple(float(side) for side in text.split(","))
    except ValueError:
        size = ()
    if len(size) != 3 or not all(_SIDES_M[0] <= side <= _SIDES_M[1] for side in size):
        raise InputError(
            f"container {text!r}: expected an MJCF file, or length,width,height in metres, "
            f"each from {_SIDES_M[0]:g} to {_SIDES_M[1]:g}"
        )
    return size


def _open_box(length: float, width: float, height: float) -> list[ItemGeom]:
    x, y, z, wall = length / 2, width / 2, height / 2, _WALL_M / 2
    slabs = [((0.0, 0.0, -wall), (x + 2 * wall, y + 2 * wall, wall))]
    for sign in (1, -1):
        slabs.append(((sign * (x + wall), 0, z), (wall, y + 2 * wall, z)))
        slabs.append(((0, sign * (y + wall), z), (x, wall, z)))
    return [
        ItemGeom(Shape(Kind.BOX, np.array(half), Pose.from_xyz_rpy(centre)), True, {})
        for centre, half in slabs
    ]
