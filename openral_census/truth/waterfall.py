"""Where a link's clearance went, from its mesh gap to the kernel's minimum."""

import math
from dataclasses import astuple, dataclass
from enum import StrEnum
from itertools import accumulate, pairwise

import numpy as np

from openral_census.geometry.arrays import Floats
from openral_census.geometry.convex import tight_bounds
from openral_census.geometry.sampling import sample_region
from openral_census.geometry.shapes import Shape, Shapes
from openral_census.truth.certified import certified_gap
from openral_census.truth.sampled import FINE_SPACING_M, sampled_gap


class Cause(StrEnum):
    CONTACT = "contact"
    LINK_SHAPE = "link_shape"
    QUANTISATION = "quantisation"
    DECORATION = "decoration"
    BRIDGE_DILATION = "bridge_dilation"
    SELF_OBSERVATION = "self_observation"
    PHANTOM = "phantom"


@dataclass(frozen=True)
class Waterfall:
    """The mesh gap, and what each approximation adds to it [m]."""

    mesh_gap: float
    link_shape: float
    quantisation: float
    unseen: float
    decoration: float
    bridge_dilation: float
    remainder: float

    @staticmethod
    def through(totals_m: list[float]) -> "Waterfall":
        """A step that leaves no cell has no figure, so the total is carried over it."""
        carried = totals_m[:1]
        for total in totals_m[1:]:
            carried.append(carried[-1] if math.isinf(total) else total)
        return Waterfall(totals_m[0], *(after - before for before, after in pairwise(carried)))

    @property
    def totals_m(self) -> list[float]:
        return list(accumulate(astuple(self)))


# By step. Leaving out unseen cells only gives clearance, so the cells that are left get the blame.
_STEP_CAUSES = (
    Cause.LINK_SHAPE,
    Cause.QUANTISATION,
    Cause.QUANTISATION,
    Cause.DECORATION,
    Cause.BRIDGE_DILATION,
    Cause.PHANTOM,
)


def deciding_step(totals_m: list[float], margin_m: float) -> Cause:
    """The step after which the total stays at or under the margin, as the last must be."""
    over = [step for step, total in enumerate(totals_m[1:], 1) if total > margin_m]
    return _STEP_CAUSES[max(over, default=0)]


def polytope_gap_m(polytope: Shape, world: Shapes) -> float:
    """The gap to the world's shapes, or minus the depth of their deepest point in the polytope.

    A cell that holds that point is at least as deep, so quantising can only take clearance.
    """
    certified = certified_gap([polytope], world)
    if certified is None:
        return math.inf
    if certified.gap_m:
        return certified.gap_m
    faces = _face_planes(polytope)
    outside_m = math.inf
    for _, samples in sample_region(world, FINE_SPACING_M, *tight_bounds(polytope)):
        beyond_faces = np.full(len(samples), -math.inf)
        for face in faces:
            np.maximum(beyond_faces, samples @ face[:3] + face[3], out=beyond_faces)
        outside_m = min(outside_m, float(beyond_faces.min()))
    if outside_m <= 0 or certified.gap_m == 0:
        return min(outside_m, 0.0)
    sampled = sampled_gap([polytope], world)
    return sampled.gap_m if sampled else math.inf


def _face_planes(polytope: Shape) -> Floats:
    """Rows of an outward unit normal and an offset. Each touches the polytope, however thin."""
    assert polytope.mesh is not None
    vertices = polytope.frame_from_shape.apply(polytope.mesh.vertices)
    a, b, c = vertices[polytope.mesh.faces].transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    normals *= np.where(((a - vertices.mean(axis=0)) * normals).sum(axis=1) < 0, -1, 1)[:, None]
    normals = normals[normals.any(axis=1)]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return np.column_stack([normals, -(vertices @ normals.T).max(axis=0)])
