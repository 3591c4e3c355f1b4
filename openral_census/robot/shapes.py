"""The shapes that the kernel puts round links."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from openral_census.geometry.arrays import Floats
from openral_census.geometry.convex import tight_bounds
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh, Shape

_DIRECTIONS = np.array(
    [
        *[(1, 0, 0), (0, 1, 0), (0, 0, 1)],
        *[(1, 1, 1), (1, 1, -1), (1, -1, 1), (1, -1, -1)],
        *[(1, 1, 0), (1, -1, 0), (1, 0, 1), (1, 0, -1), (0, 1, 1), (0, 1, -1)],
    ]
)
DOP_AXES: Floats = _DIRECTIONS / np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class TightGeometry:
    """A tighter shape in a box's frame: bounds on each of `DOP_AXES`, and perhaps a hull."""

    lower_m: Floats
    upper_m: Floats
    hull: Mesh | None

    @cached_property
    def dop_vertices(self) -> Floats:
        normals = np.vstack([DOP_AXES, -DOP_AXES])
        limits = np.concatenate([self.upper_m, -self.lower_m])
        triples = np.array(list(combinations(range(len(normals)), 3)))
        triples = triples[np.abs(np.linalg.det(normals[triples])) > _ROUNDING]
        meetings = np.linalg.solve(normals[triples], limits[triples][..., None])[..., 0]
        return np.asarray(meetings[(meetings @ normals.T <= limits + _ROUNDING).all(axis=1)])

    @cached_property
    def mesh(self) -> Mesh:
        """The hull with its faces, or else the DOP."""
        return Mesh.convex(self.hull.vertices if self.hull else self.dop_vertices)


@dataclass(frozen=True, eq=False)
class LinkShape:
    """A box or a capsule, posed in its link's frame. A sphere is a capsule of no length."""

    link: str
    shape: Shape
    tight: TightGeometry | None = None

    @staticmethod
    def capsule(link: str, radius_m: float, half_length_m: float, pose: Pose) -> "LinkShape":
        return LinkShape(link, Shape(Kind.CAPSULE, np.array([radius_m, half_length_m, 0.0]), pose))

    @property
    def link_from_shape(self) -> Pose:
        return self.shape.frame_from_shape

    @cached_property
    def half_extents_m(self) -> Floats:
        """The half-extents of the smallest box round the shape, in its own frame."""
        return tight_bounds(self.at(Pose()))[1]

    def at(self, pose: Pose) -> Shape:
        return Shape(self.shape.kind, self.shape.size, pose)

    def tightest_at(self, pose: Pose) -> Shape:
        """Return the tightest shape that the kernel has (hull, DOP or primitive) at this pose."""
        return (
            Shape(Kind.MESH, self.shape.size, pose, self.tight.mesh)
            if self.tight
            else self.at(pose)
        )
