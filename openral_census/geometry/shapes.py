"""The kinds of shape that a scene holds, singly and as arrays."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from itertools import product

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    Mask,
    Vector,
    absolute,
    as_vector,
    compiled,
    dot,
    highest,
    inlined,
    length,
    rotate_back,
    row,
    subtract,
    vector,
)
from openral_census.geometry.pose import Pose

CORNER_SIGNS: Floats = np.array(list(product((-1.0, 1.0), repeat=3)))
BOX_FACES: Ints = np.array(
    [(0, 1, 3, 2), (4, 5, 7, 6), (0, 1, 5, 4), (2, 3, 7, 6), (0, 2, 6, 4), (1, 3, 7, 5)]
)[:, [[0, 1, 2], [0, 2, 3]]].reshape(12, 3)
# Stands in for infinity in a bound, where 0 * inf would give NaN.
BOUNDLESS_M = 1e9
_NO_TURN = np.eye(3)


class Kind(IntEnum):
    """MuJoCo's geom types, with its numbers and its meaning of `size`."""

    PLANE = 0
    HEIGHT_FIELD = 1
    SPHERE = 2
    CAPSULE = 3
    ELLIPSOID = 4
    CYLINDER = 5
    BOX = 6
    MESH = 7
    SDF = 8


_KINDS = tuple(Kind)


@dataclass(frozen=True, eq=False)
class Mesh:
    """Triangles, and the vertices whose hull is collided (all of them, if not given)."""

    vertices: Floats
    faces: Ints
    hull_vertices: Floats | None = None

    @cached_property
    def half_extents(self) -> Floats:
        return np.array([np.abs(column).max() for column in self.vertices.T])

    @cached_property
    def hull(self) -> "Mesh":
        """The mesh as it is collided, without faces."""
        return Mesh.hull_of(self.vertices if self.hull_vertices is None else self.hull_vertices)

    @cached_property
    def triangles(self) -> Floats:
        """The (n, 3, 3) corners, ordered so that each triangle starts with its shortest edge."""
        corners = self.vertices[self.faces]
        edges = np.roll(corners, -1, axis=1) - corners
        shortest = np.einsum("ijk,ijk->ij", edges, edges).argmin(axis=1)
        order = (shortest[:, None] + np.arange(3)) % 3
        return np.take_along_axis(corners, order[:, :, None], axis=1)

    @staticmethod
    def convex(vertices: Floats) -> "Mesh":
        """Return the convex hull with faces. Qhull joggles the input, so a flat hull has some."""
        # Imported late: it would add a tenth to the time of a `check`, which seldom needs it.
        from scipy.spatial import ConvexHull

        return Mesh(vertices, ConvexHull(vertices, qhull_options="QJ").simplices.astype(np.int64))

    @staticmethod
    def hull_of(vertices: Floats) -> "Mesh":
        """Return a mesh without faces, for a convex shape that is only used for collision."""
        return Mesh(vertices, np.empty((0, 3), np.int64))


@dataclass(frozen=True, eq=False)
class Shape:
    """One geom. Meshes, height fields and signed distance fields carry a `mesh`."""

    kind: Kind
    size: Floats
    frame_from_shape: Pose
    mesh: Mesh | None = None

    def moved(self, target_from_frame: Pose) -> "Shape":
        return Shape(self.kind, self.size, target_from_frame @ self.frame_from_shape, self.mesh)


@dataclass(frozen=True, eq=False)
class Shapes:
    """Many shapes in one frame, as parallel arrays."""

    kinds: Ints
    sizes: Floats
    rotations: Floats
    positions: Floats
    meshes: tuple[Mesh | None, ...]

    def __len__(self) -> int:
        return len(self.kinds)

    def __getitem__(self, index: int) -> Shape:
        pose = Pose(self.rotations[index], self.positions[index])
        return Shape(_KINDS[self.kinds[index]], self.sizes[index], pose, self.meshes[index])

    def select(self, indices: Ints) -> "Shapes":
        meshes = tuple(map(self.meshes.__getitem__, indices.tolist()))
        placed = (self.rotations[indices], self.positions[indices])
        return Shapes(self.kinds[indices], self.sizes[indices], *placed, meshes)

    def at(self, rotations: Floats, positions: Floats) -> "Shapes":
        """Return the same shapes in other poses."""
        placed = Shapes(self.kinds, self.sizes, rotations, positions, self.meshes)
        vars(placed)["half_extents"] = self.half_extents
        return placed

    def moved(self, target_from_frame: Pose) -> "Shapes":
        rotations = target_from_frame.rotation @ self.rotations
        return replace(self, rotations=rotations, positions=target_from_frame.apply(self.positions))

    @cached_property
    def half_extents(self) -> Floats:
        """The half-extents of a box round each shape, centred on the shape's origin."""
        half = _half_extents(self.kinds, self.sizes)
        if meshed := [index for index, mesh in enumerate(self.meshes) if mesh]:
            half[meshed] = [mesh.half_extents for mesh in self.meshes if mesh]
        return half

    def bounds(self, target_from_frame: Pose) -> tuple[Floats, Floats]:
        """Return the lower and upper corners of each shape's axis-aligned box in another frame."""
        centres = target_from_frame.apply(self.positions)
        reach = _reaches(target_from_frame.rotation, self.rotations, self.half_extents)
        return centres - reach, centres + reach

    @cached_property
    def own_bounds(self) -> tuple[Floats, Floats]:
        reach = _reaches(_NO_TURN, self.rotations, self.half_extents)
        return self.positions - reach, self.positions + reach

    def reaching(self, lower: Floats, upper: Floats) -> Ints:
        """Return the indices of the shapes that may enter an axis-aligned region."""
        return np.flatnonzero(self.gap_bounds_to_box(lower, upper) == 0)

    def is_as(self, earlier: "Shapes", among: Mask) -> bool:
        """Return whether the shapes in `among` are exactly where they were in `earlier`."""
        poses = (self.rotations, self.positions, earlier.rotations, earlier.positions)
        return not _any_differs(*poses, among)

    def near_any_box(self, boxes: Floats) -> Mask:
        """Return which shapes may enter any of these regions, each a lower and an upper corner."""
        return _near_any_box(*self.own_bounds, boxes)

    def gap_bounds_to_box(self, lower: Floats, upper: Floats) -> Floats:
        """Return a lower bound on each shape's gap to an axis-aligned box; 0 if they may meet."""
        return _gaps_to_box(*self.own_bounds, lower, upper)

    def gap_bounds_to_ball(self, centre: Floats, radius_m: float) -> Floats:
        """Return a lower bound on each shape's gap to a ball; 0 if they may meet."""
        placed = (self.rotations, self.positions, self.half_extents)
        return _gaps_to_ball(*placed, as_vector(centre), radius_m)


@inlined
def gap_to_point(rotation: Floats, half_extents: Vector, offset: Vector) -> float:
    """Return the distance from a box to a point at `offset` from its centre."""
    outside = subtract(absolute(rotate_back(rotation, offset)), half_extents)
    return length(highest(outside, (0.0, 0.0, 0.0)))


@inlined
def gap_between_bounds(
    lower: Vector, upper: Vector, other_lower: Vector, other_upper: Vector
) -> float:
    """Return the distance between two axis-aligned boxes."""
    apart = highest(subtract(other_lower, upper), subtract(lower, other_upper))
    return length(highest(apart, (0.0, 0.0, 0.0)))


@compiled
def _gaps_to_ball(
    rotations: Floats, positions: Floats, half_extents: Floats, centre: Vector, radius_m: float
) -> Floats:
    gaps = np.empty(len(positions))
    for index in range(len(gaps)):
        offset = subtract(centre, row(positions, index))
        gaps[index] = max(
            gap_to_point(rotations[index], row(half_extents, index), offset) - radius_m, 0.0
        )
    return gaps


@compiled
def _gaps_to_box(lowers: Floats, uppers: Floats, lower: Floats, upper: Floats) -> Floats:
    gaps = np.empty(len(lowers))
    for index in range(len(gaps)):
        gaps[index] = gap_between_bounds(
            vector(lower), vector(upper), row(lowers, index), row(uppers, index)
        )
    return gaps


@compiled
def _any_differs(
    rotations: Floats, positions: Floats, old_rotations: Floats, old_positions: Floats, among: Mask
) -> bool:
    differs = False
    for index in range(len(among)):
        for axis in range(3 if among[index] else 0):
            differs |= positions[index, axis] != old_positions[index, axis]
            for column in range(3):
                differs |= rotations[index, axis, column] != old_rotations[index, axis, column]
    return differs


@compiled
def _near_any_box(lowers: Floats, uppers: Floats, boxes: Floats) -> Mask:
    is_near = np.zeros(len(lowers), np.bool_)
    for box in boxes:
        lower, upper = row(box, 0), row(box, 1)
        for index in range(len(is_near)):
            apart = highest(
                subtract(row(lowers, index), upper), subtract(lower, row(uppers, index))
            )
            is_near[index] |= max(apart) <= 0
    return is_near


@compiled
def _half_extents(kinds: Ints, sizes: Floats) -> Floats:
    half = np.empty((len(kinds), 3))
    for index, kind in enumerate(kinds):
        x, y, z = row(sizes, index)
        if kind == Kind.PLANE.value:
            x = y = z = BOUNDLESS_M
        elif kind == Kind.SPHERE.value:
            y = z = x
        elif kind == Kind.CYLINDER.value:
            y, z = x, y
        elif kind == Kind.CAPSULE.value:
            y, z = x, y + x
        half[index, 0], half[index, 1], half[index, 2] = x, y, z
    return half


@compiled
def _reaches(turn: Floats, rotations: Floats, half_extents: Floats) -> Floats:
    reaches = np.empty((len(rotations), 3))
    for index in range(len(rotations)):
        for axis in range(3):
            along = rotate_back(rotations[index], row(turn, axis))
            reaches[index, axis] = dot(absolute(along), row(half_extents, index))
    return reaches
