"""How well a link's box fits the link's shapes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import Floats, Vector, as_vector
from openral_census.geometry.convex import tight_bounds
from openral_census.geometry.nearest import nearest_pair
from openral_census.geometry.sampling import sample_surface
from openral_census.geometry.shapes import CORNER_SIGNS, Shape

_PRIMITIVE_SPACING_M = 0.002


@dataclass(frozen=True)
class Slop:
    corner_m: float
    """The greatest distance from a box corner to its nearest mesh vertex."""
    face_m: Vector
    """Per axis, the half-extent less the greatest |coordinate|; negative if a shape pokes out."""


def measure_slop(half_extents_m: Floats, shapes_in_box: Sequence[Shape]) -> Slop:
    """Measure shapes given in the box's frame. A primitive's surface samples are its vertices."""
    bounds = np.array([tight_bounds(shape) for shape in shapes_in_box])
    lower, upper = bounds[:, 0].min(axis=0), bounds[:, 1].max(axis=0)
    vertices = np.concatenate(
        [
            sample_surface(shape, _PRIMITIVE_SPACING_M, lower - 1.0, upper + 1.0)
            if shape.mesh is None
            else shape.frame_from_shape.apply(shape.mesh.vertices)
            for shape in shapes_in_box
        ]
    )
    corners = CORNER_SIGNS * half_extents_m
    corner_m = max(nearest_pair(corner[None], vertices, math.inf)[0] for corner in corners)
    return Slop(float(corner_m), as_vector(half_extents_m - np.maximum(-lower, upper)))
