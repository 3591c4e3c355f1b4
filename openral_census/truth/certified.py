"""The certified gap: between the convex shapes that MuJoCo collides, with both bounds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from openral_census.geometry.arrays import Floats
from openral_census.geometry.convex import Separation, bounding_ball, separate
from openral_census.geometry.height_field import prisms_nearest_first
from openral_census.geometry.shapes import Kind, Shape, Shapes
from openral_census.truth.pairs import ShapePair, pairs_nearest_first

CERTIFIED_WITHIN_M = 1e-7
# A field's mesh only approximates its surface; it is trusted to lie within this share of its size.
_FIELD_MESH_ERROR = 0.1


@dataclass(frozen=True, eq=False)
class CertifiedGap:
    lower_m: float
    nearest: ShapePair
    """The pair with the least upper bound."""
    unresolved: tuple[int, ...]
    """The world shapes that may be nearer than `nearest`, but whose gap has no proof."""

    @property
    def upper_m(self) -> float | None:
        upper = self.nearest.separation.upper_m
        return upper if math.isfinite(upper) else None

    @property
    def gap_m(self) -> float | None:
        """The gap, or None unless its bounds meet: a bound is never given as the distance."""
        return None if self.unresolved else self.upper_m


def certified_gap(
    part: Sequence[Shape], world: Shapes, bounds: Floats | None = None
) -> CertifiedGap | None:
    """Return the least gap between the part's shapes and the world's; None if either is empty."""
    contenders: list[ShapePair] = []
    least_upper = math.inf
    for pair in pairs_nearest_first(
        [as_collided(shape) for shape in part], world, separate_as_collided, bounds
    ):
        if pair.separation.lower_m >= least_upper:
            break
        contenders.append(pair)
        least_upper = min(least_upper, pair.separation.upper_m)
    if not contenders:
        return None
    unresolved = {
        pair.world_index
        for pair in contenders
        if pair.separation.lower_m < least_upper - CERTIFIED_WITHIN_M
    }
    nearest = min(contenders, key=lambda pair: pair.separation.upper_m)
    return CertifiedGap(contenders[0].separation.lower_m, nearest, tuple(sorted(unresolved)))


def separate_as_collided(part: Shape, world: Shape) -> Separation:
    if fields := [shape.mesh for shape in (part, world) if shape.kind == Kind.SDF and shape.mesh]:
        hulls = separate(part, world)
        doubt_m = sum(_FIELD_MESH_ERROR * 2 * float(mesh.half_extents.max()) for mesh in fields)
        return replace(hulls, lower_m=max(0.0, hulls.lower_m - doubt_m), upper_m=math.inf)
    if world.kind == Kind.HEIGHT_FIELD:
        return _separate_from_terrain(part, world)
    return separate(part, as_collided(world))


def as_collided(shape: Shape) -> Shape:
    if shape.kind == Kind.SDF or shape.mesh is None or shape.mesh.hull_vertices is None:
        return shape
    return Shape(shape.kind, shape.size, shape.frame_from_shape, shape.mesh.hull)


def _separate_from_terrain(part: Shape, terrain: Shape) -> Separation:
    best, lower_m = None, math.inf
    for bound_m, prism in prisms_nearest_first(terrain, *bounding_ball(part)):
        if best is not None and max(bound_m, 0.0) >= best.upper_m:
            break
        found = separate(part, prism)
        lower_m = min(lower_m, found.lower_m)
        if best is None or found.upper_m < best.upper_m:
            best = found
    assert best is not None
    return replace(best, lower_m=lower_m)
