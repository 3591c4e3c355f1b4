"""Where a link's clearance went, from its mesh gap to the kernel's minimum."""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass, replace
from enum import StrEnum
from itertools import accumulate, pairwise

import numpy as np

from openral_census.geometry.arrays import Floats
from openral_census.geometry.convex import outside_by, tight_bounds
from openral_census.geometry.sampling import sample_region
from openral_census.geometry.shapes import BOX_FACES, CORNER_SIGNS, Kind, Mesh, Shape, Shapes
from openral_census.truth.certified import certified_gap
from openral_census.truth.sampled import FINE_SPACING_M, sampled_gap

# In place of a cause, for a stop of one link on another.
SELF_COLLISION = "self_collision"
_SCOUTS = 512


class Cause(StrEnum):
    CONTACT = "contact"
    LINK_SHAPE = "link_shape"
    QUANTISATION = "quantisation"
    DECORATION = "decoration"
    BRIDGE_DILATION = "bridge_dilation"
    SELF_OBSERVATION = "self_observation"
    STALE_MAP = "stale_map"
    PAYLOAD_LEFTOVER = "payload_leftover"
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
        """Build a waterfall from running totals. An infinite step has no cell, and adds nothing."""
        carried = totals_m[:1]
        for total in totals_m[1:]:
            carried.append(carried[-1] if math.isinf(total) else total)
        return Waterfall(totals_m[0], *(after - before for before, after in pairwise(carried)))

    @property
    def totals_m(self) -> list[float]:
        return list(accumulate(astuple(self)))


# The cause for each step. Leaving out unseen cells only adds clearance, so a stop at that step is
# blamed on the quantisation of the cells that remain.
_STEP_CAUSES = (
    Cause.LINK_SHAPE,
    Cause.QUANTISATION,
    Cause.QUANTISATION,
    Cause.DECORATION,
    Cause.BRIDGE_DILATION,
    Cause.PHANTOM,
)


def deciding_step(totals_m: list[float], margin_m: float) -> Cause:
    """Return the cause of the step after which the total stays at or under the margin."""
    over = [step for step, total in enumerate(totals_m[1:], 1) if total > margin_m]
    return _STEP_CAUSES[max(over, default=0)]


def shape_gap_m(shape: Shape, world: Shapes) -> float:
    """Return the gap to the world, or minus the depth of its deepest point in the shape.

    A cell that holds that point is at least as deep, so quantising can only take clearance.
    """
    if shape.kind == Kind.BOX:
        shape = replace(shape, kind=Kind.MESH, mesh=Mesh(CORNER_SIGNS * shape.size, BOX_FACES))
    certified = certified_gap([shape], world)
    if certified is None:
        return math.inf
    if certified.gap_m:
        return certified.gap_m
    inside = sample_region(world, FINE_SPACING_M, *tight_bounds(shape))
    outside_m = _least_outside_m(shape, (samples for _, samples in inside))
    if outside_m <= 0 or certified.gap_m == 0:
        return min(outside_m, 0.0)
    sampled = sampled_gap([shape], world)
    return sampled.gap_m if sampled else math.inf


def _least_outside_m(shape: Shape, batches: Iterable[Floats]) -> float:
    if shape.mesh is None:
        return min((float(outside_by(shape, points).min()) for points in batches), default=math.inf)
    faces = _face_planes(shape)
    least_m = math.inf

    def least_of(points: Floats) -> float:
        return float((points @ faces[:, :3].T + faces[:, 3]).max(axis=1).min(initial=least_m))

    for points in batches:
        # A few points give a depth that most of the others soon fail to beat.
        least_m = least_of(points[:: len(points) // _SCOUTS + 1])
        for face in faces:
            points = points[points @ face[:3] + face[3] < least_m]
        least_m = least_of(points)
    return least_m


def _face_planes(polytope: Shape) -> Floats:
    """Return rows of an outward unit normal and an offset. Each plane touches the polytope."""
    assert polytope.mesh is not None
    vertices = polytope.frame_from_shape.apply(polytope.mesh.vertices)
    a, b, c = vertices[polytope.mesh.faces].transpose(1, 0, 2)
    normals = np.cross(b - a, c - a)
    normals *= np.where(((a - vertices.mean(axis=0)) * normals).sum(axis=1) < 0, -1, 1)[:, None]
    normals = normals[normals.any(axis=1)]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    return np.column_stack([normals, -(vertices @ normals.T).max(axis=0)])
