"""The sampled gap: the nearest pair of surface samples, which is an upper bound.

It uses a mesh's own triangles, so it differs from the certified gap where a mesh is not convex.
Only samples that could belong to the nearest pair are generated.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import tee

import numpy as np

from openral_census.geometry.arrays import Floats, compiled, cross, length, vector
from openral_census.geometry.convex import Separation, separate, tight_bounds
from openral_census.geometry.nearest import bounds_of, nearest_pair
from openral_census.geometry.pose import Pose
from openral_census.geometry.sampling import sample_surface
from openral_census.geometry.shapes import Shape, Shapes
from openral_census.truth.pairs import ShapePair, pairs_nearest_first

LINK_SPACING_M = 0.004
WORLD_SPACING_M = 0.005
FINE_SPACING_M = 0.001
REFINE_UNDER_M = 0.025

_FIRST_TRY_M = 0.0005
_MAX_SAMPLES_ACROSS = 100
_ROUNDING_M = 1e-9
_Bounds = tuple[Floats, Floats]


@dataclass(frozen=True, eq=False)
class SampledGap:
    gap_m: float
    part_index: int
    world_index: int
    on_part: Floats
    on_world: Floats


def sampled_gap(part: Sequence[Shape], world: Shapes) -> SampledGap | None:
    """Return the least gap between samples of the part and the world; None if either is empty."""
    coarse, fine = tee(pairs_nearest_first(part, world, separate))
    best = _improve(None, coarse, part, world, (LINK_SPACING_M, WORLD_SPACING_M))
    if best is not None and best.gap_m < REFINE_UNDER_M:
        best = _improve(best, fine, part, world, (FINE_SPACING_M, FINE_SPACING_M))
    return best


def _improve(
    best: SampledGap | None,
    pairs: Iterable[ShapePair],
    part: Sequence[Shape],
    world: Shapes,
    spacings_m: tuple[float, float],
) -> SampledGap | None:
    for pair in pairs:
        limit_m = best.gap_m if best else math.inf
        if pair.separation.lower_m >= limit_m:
            break
        shapes = (part[pair.part_index], world[pair.world_index])
        if found := _nearest_samples(shapes, spacings_m, pair.separation, limit_m):
            best = SampledGap(found[0], pair.part_index, pair.world_index, found[1], found[2])
    return best


def _nearest_samples(
    shapes: tuple[Shape, Shape], spacings_m: tuple[float, float], hulls: Separation, limit_m: float
) -> tuple[float, Floats, Floats] | None:
    """Return the gap and the nearest samples of two shapes, or None if not under `limit_m`."""
    # With z across the separating slab, an axis-aligned region cuts off just the facing caps.
    frame_from_slab = Pose(_axes_along(hulls.normal))
    first, second = (shape.moved(frame_from_slab.inverse()) for shape in shapes)
    first_bounds, second_bounds = tight_bounds(first), tight_bounds(second)
    if hulls.lower_m > 0:
        second_bounds[0][2] = first_bounds[1][2] + hulls.lower_m

    beyond_hulls_m = _FIRST_TRY_M
    reach_m = 0.0
    while reach_m < limit_m:
        reach_m = min(hulls.lower_m + beyond_hulls_m, limit_m)
        # Deep inside a large solid, every one of its faces is in reach.
        far_spacing_m = max(spacings_m[1], (reach_m - hulls.lower_m) / _MAX_SAMPLES_ACROSS)
        beyond_hulls_m *= 3
        near = sample_surface(first, spacings_m[0], *_within(first_bounds, second_bounds, reach_m))
        if not len(near):
            continue
        near_bounds = bounds_of(near)
        far = sample_surface(second, far_spacing_m, *_within(second_bounds, near_bounds, reach_m))
        if not len(far):
            continue
        gap_m, on_first, on_second = nearest_pair(near, far, reach_m)
        if on_first >= 0 and gap_m < reach_m:
            witnesses = frame_from_slab.apply(np.array([near[on_first], far[on_second]]))
            return gap_m, witnesses[0], witnesses[1]
    return None


@compiled
def _within(own: _Bounds, other: _Bounds, reach_m: float) -> _Bounds:
    """Return the part of one box that can lie within `reach_m` of another."""
    apart = np.maximum(np.maximum(own[0] - other[1], other[0] - own[1]) - _ROUNDING_M, 0.0) ** 2
    slack = np.sqrt(np.maximum(reach_m**2 - (apart.sum() - apart), 0.0))
    lower, upper = np.maximum(own[0], other[0] - slack), np.minimum(own[1], other[1] + slack)
    return lower - _ROUNDING_M, upper + _ROUNDING_M


@compiled
def _axes_along(z: Floats) -> Floats:
    least = np.argmin(np.abs(z))
    x = -z[least] * z
    x[least] += 1.0
    x /= length(vector(x))
    return np.column_stack((x, np.array(cross(vector(z), vector(x))), z))
