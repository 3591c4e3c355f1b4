"""The sampled gap: the nearest pair of surface samples, which is an upper bound.

It uses a mesh's own triangles, so it differs from the certified gap where a mesh is not convex.
Only samples that could belong to the nearest pair are generated.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import tee

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Vector,
    absolute,
    add,
    compiled,
    cross,
    highest,
    inner,
    length,
    lowest,
    put,
    row,
    scale,
    subtract,
    vector,
)
from openral_census.geometry.convex import Separation, region_of, separate
from openral_census.geometry.nearest import bounds_of, nearest_pair
from openral_census.geometry.patches import Region
from openral_census.geometry.pose import Pose
from openral_census.geometry.sampling import Skin, sample_skin, skin_of
from openral_census.geometry.shapes import Shape, Shapes
from openral_census.truth.pairs import ShapePair, pairs_nearest_first

LINK_SPACING_M = 0.004
WORLD_SPACING_M = 0.005
FINE_SPACING_M = 0.001
REFINE_UNDER_M = 0.025

_FIRST_TRY_M = 0.0005
_MAX_SAMPLES_ACROSS = 100
_ROUNDING_M = 1e-9


@dataclass(frozen=True, eq=False)
class SampledGap:
    gap_m: float
    part_index: int
    world_index: int
    on_part: Floats
    on_world: Floats


def sampled_gap(
    part: Sequence[Shape], world: Shapes, bounds: Floats | None = None
) -> SampledGap | None:
    """Return the least gap between samples of the part and the world; None if either is empty."""
    coarse, fine = tee(pairs_nearest_first(part, world, separate, bounds))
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
    slab_from_frame = frame_from_slab.inverse()
    first, second = (shape.moved(slab_from_frame) for shape in shapes)
    facing = (skin_of(first), skin_of(second), region_of(first), region_of(second))
    gap_m, *found = _search(*facing, *spacings_m, hulls.lower_m, limit_m)
    if gap_m >= limit_m:
        return None
    witnesses = frame_from_slab.apply(np.array(found))
    return gap_m, witnesses[0], witnesses[1]


@compiled
def _search(
    first: Skin,
    second: Skin,
    first_bounds: Region,
    second_bounds: Region,
    first_spacing_m: float,
    second_spacing_m: float,
    slab_m: float,
    limit_m: float,
) -> tuple[float, Vector, Vector]:
    """Sample ever further from the slab, which lies across z, until a pair is within reach."""
    if slab_m > 0:
        (x, y, _), upper = second_bounds
        second_bounds = ((x, y, first_bounds[1][2] + slab_m), upper)
    beyond_slab_m = _FIRST_TRY_M
    reach_m = 0.0
    while reach_m < limit_m:
        reach_m = min(slab_m + beyond_slab_m, limit_m)
        # Deep inside a large solid, every one of its faces is in reach.
        far_spacing_m = max(second_spacing_m, (reach_m - slab_m) / _MAX_SAMPLES_ACROSS)
        beyond_slab_m *= 3
        near = sample_skin(first, first_spacing_m, _within(first_bounds, second_bounds, reach_m))
        if not len(near):
            continue
        far = sample_skin(second, far_spacing_m, _within(second_bounds, bounds_of(near), reach_m))
        if not len(far):
            continue
        gap_m, on_first, on_second = nearest_pair(near, far, reach_m)
        if on_first >= 0 and gap_m < reach_m:
            return gap_m, row(near, on_first), row(far, on_second)
    return math.inf, first_bounds[0], second_bounds[0]


@inner
def _within(own: Region, other: Region, reach_m: float) -> Region:
    """Return the part of one box that can lie within `reach_m` of another."""
    rounding = (_ROUNDING_M, _ROUNDING_M, _ROUNDING_M)
    apart = highest(subtract(own[0], other[1]), subtract(other[0], own[1]))
    x, y, z = highest(subtract(apart, rounding), (0.0, 0.0, 0.0))
    slack = (
        math.sqrt(max(reach_m**2 - y * y - z * z, 0.0)),
        math.sqrt(max(reach_m**2 - x * x - z * z, 0.0)),
        math.sqrt(max(reach_m**2 - x * x - y * y, 0.0)),
    )
    lower, upper = highest(own[0], subtract(other[0], slack)), lowest(own[1], add(other[1], slack))
    return subtract(lower, rounding), add(upper, rounding)


@compiled
def _axes_along(normal: Floats) -> Floats:
    """Return a rotation whose z axis is this unit normal."""
    z = vector(normal)
    sizes = absolute(z)
    least = 0 if sizes[0] == min(sizes) else 1 if sizes[1] == min(sizes) else 2
    x = add(scale(z, -z[least]), (1.0 * (least == 0), 1.0 * (least == 1), 1.0 * (least == 2)))
    x = (x[0] / length(x), x[1] / length(x), x[2] / length(x))
    y = cross(z, x)
    rotation = np.empty((3, 3))
    for axis in range(3):
        put(rotation, axis, (x[axis], y[axis], z[axis]))
    return rotation
