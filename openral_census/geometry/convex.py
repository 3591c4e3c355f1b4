"""The gap between two convex shapes, with its proof (GJK).

The lower bound is the width of a slab that separates them; the upper bound is the distance between
a point of each. Both hold however early the search stops. A mesh counts as its vertices' hull.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    Vector,
    add,
    as_vector,
    column,
    compiled,
    compiled_uncounted,
    dot,
    highest,
    inlined,
    inner,
    length,
    lowest,
    put,
    rotate,
    rotate_back,
    row,
    scale,
    subtract,
    vector,
)
from openral_census.geometry.extremes import direction_bin
from openral_census.geometry.shapes import BOUNDLESS_M, CORNER_SIGNS, Kind, Shape
from openral_census.geometry.simplex import nearest_in_simplex

_CONVERGED_M = 1e-11
_MAX_ITERATIONS = 300
_NO_VERTICES, _UNSORTED = np.empty((0, 3)), np.empty(0, np.int64)
_EVERYWHERE = ((-BOUNDLESS_M, -BOUNDLESS_M, -BOUNDLESS_M), (BOUNDLESS_M, BOUNDLESS_M, BOUNDLESS_M))
SIMPLEX_SHAPE = (3, 4, 3)

# A shape for compiled code: kind, size, rotation, position, vertices, and the bin starts if the
# vertices come from `sort_by_direction`.
Core = tuple[int, Floats, Floats, Floats, Floats, Ints]


@dataclass(frozen=True, eq=False)
class Separation:
    """Bounds on a gap. Both are 0 for shapes that overlap."""

    lower_m: float
    upper_m: float
    on_first: Floats
    on_second: Floats
    normal: Floats
    """The separating slab's normal, from first to second. Meaningful only if `lower_m` > 0."""


def separate(first: Shape, second: Shape) -> Separation:
    """Bound the gap between two shapes in one frame. Only `second` may be a plane."""
    if second.kind == Kind.PLANE:
        return _separate_from_half_space(first, second)
    found = np.empty((3, 3))
    lower_m, upper_m = _separate(_core(first), _core(second), found)
    return Separation(lower_m, upper_m, found[0], found[1], found[2])


def furthest_point(shape: Shape, direction: Floats) -> Floats:
    """Return the shape's support point: its furthest point along a unit direction."""
    on_core: Floats = np.array(_support(_core(shape), as_vector(direction)))
    return on_core + _padding_of(_core(shape)) * direction


def tight_bounds(shape: Shape) -> tuple[Floats, Floats]:
    """Return the lower and upper corners of the shape's smallest axis-aligned box."""
    lower, upper = region_of(shape)
    return np.array(lower), np.array(upper)


def region_of(shape: Shape) -> tuple[Vector, Vector]:
    """Return `tight_bounds` as plain numbers."""
    return _EVERYWHERE if shape.kind == Kind.PLANE else _core_bounds(_core(shape))


def bounding_ball(shape: Shape) -> tuple[Floats, float]:
    """Return the centre and radius [m] of a ball that holds the shape."""
    lower, upper = tight_bounds(shape)
    return (lower + upper) / 2, float(np.linalg.norm(upper - lower)) / 2


def _separate_from_half_space(shape: Shape, plane: Shape) -> Separation:
    up = np.ascontiguousarray(plane.frame_from_shape.rotation[:, 2])
    bottom = furthest_point(shape, -up)
    gap = max(0.0, float(up @ (bottom - plane.frame_from_shape.translation)))
    return Separation(gap, gap, bottom, bottom - gap * up, -up)


def _core(shape: Shape) -> Core:
    pose = shape.frame_from_shape
    vertices = _NO_VERTICES if shape.mesh is None else shape.mesh.vertices
    return int(shape.kind), shape.size, pose.rotation, pose.translation, vertices, _UNSORTED


@compiled_uncounted
def _padding_of(core: Core) -> float:
    """Return the radius of a sphere or capsule, and 0 for other shapes.

    GJK searches a sphere as a point and a capsule as a segment, which converges exactly.
    """
    is_padded = core[0] == Kind.SPHERE.value or core[0] == Kind.CAPSULE.value
    radius_m: float = core[1][0]
    return radius_m if is_padded else 0.0


@partial(compiled_uncounted, forceinline=True)
def _support(core: Core, direction: Vector) -> Vector:
    kind, size, rotation, position, vertices, starts = core
    x, y, z = along = rotate_back(rotation, direction)
    point = (0.0, 0.0, 0.0)
    if kind == Kind.BOX.value:
        point = (math.copysign(size[0], x), math.copysign(size[1], y), math.copysign(size[2], z))
    elif kind == Kind.CAPSULE.value:
        point = (0.0, 0.0, math.copysign(size[1], z))
    elif kind == Kind.CYLINDER.value:
        outward = size[0] / max(math.hypot(x, y), 1e-300)
        point = (x * outward, y * outward, math.copysign(size[1], z))
    elif kind == Kind.ELLIPSOID.value:
        x, y, z = stretched = (x * size[0], y * size[1], z * size[2])
        point = scale((x * size[0], y * size[1], z * size[2]), 1.0 / length(stretched))
    else:
        first = 0
        end = len(vertices)
        furthest = -math.inf
        if len(starts):
            own = direction_bin(along)
            first, end = starts[own], starts[own + 1]
        for index in range(first, end):
            if dot(row(vertices, index), along) > furthest:
                point = row(vertices, index)
                furthest = dot(point, along)
    return add(rotate(rotation, point), vector(position))


@compiled_uncounted
def _core_bounds(core: Core) -> tuple[Vector, Vector]:
    rotation, vertices = core[2], core[4]
    lower, upper = (math.inf, math.inf, math.inf), (-math.inf, -math.inf, -math.inf)
    for index in range(len(vertices)):
        point = rotate(rotation, row(vertices, index))
        lower, upper = lowest(lower, point), highest(upper, point)
    lower, upper = add(lower, vector(core[3])), add(upper, vector(core[3]))
    for side in range(0 if len(vertices) else 6):
        axis = (1.0 * (side % 3 == 0), 1.0 * (side % 3 == 1), 1.0 * (side % 3 == 2))
        point = _support(core, scale(axis, 1.0 if side < 3 else -1.0))
        lower, upper = lowest(lower, point), highest(upper, point)
    padding = scale((1.0, 1.0, 1.0), _padding_of(core))
    return subtract(lower, padding), add(upper, padding)


@compiled
def _separate(first: Core, second: Core, found: Floats) -> tuple[float, float]:
    """Return the bounds on a gap, and fill `found` with the two witnesses and the normal."""
    lower, on_first, on_second, normal = _iterate_gjk(
        first, second, (1.0, 0.0, 0.0), math.nan, np.zeros(SIMPLEX_SHAPE)
    )
    put(found, 2, normal)
    across = subtract(on_second, on_first)
    upper = length(across)
    first_m, second_m = _padding_of(first), _padding_of(second)
    padding = first_m + second_m
    if upper <= padding + _CONVERGED_M:
        inside = add(on_first, scale(across, first_m / padding if padding else 0.0))
        put(found, 0, inside)
        put(found, 1, inside)
        return 0.0, 0.0
    put(found, 0, add(on_first, scale(across, first_m / upper)))
    put(found, 1, subtract(on_second, scale(across, second_m / upper)))
    return max(0.0, min(lower, upper) - padding), upper - padding


@inner
def cores_apart(first: Core, second: Core, decided_at_m: float, simplex: Floats) -> float:
    """Return a lower bound on the gap between two boxes or hulls. `simplex` is scratch space.

    The search ends once the gap is known to be over or under `decided_at_m`; NaN disables that.
    """
    across = subtract(vector(second[3]), vector(first[3]))
    start = scale(across, 1.0 / length(across)) if length(across) > 0.0 else (1.0, 0.0, 0.0)
    lower, on_first, on_second, _ = _iterate_gjk(first, second, start, decided_at_m, simplex)
    return max(lower, 0.0) if length(subtract(on_second, on_first)) > _CONVERGED_M else 0.0


@inner
def gap_within(first: Core, second: Core, reach_m: float, simplex: Floats) -> float:
    """Return a lower bound on a gap, which is tight up to `reach_m`. `second` may be a plane."""
    padding_m = _padding_of(first) + _padding_of(second)
    if second[0] == Kind.PLANE.value:
        up = column(second[2], 2)
        bottom = _support(first, scale(up, -1.0))
        return max(dot(up, subtract(bottom, vector(second[3]))) - padding_m, 0.0)
    gap_m = cores_apart(first, second, reach_m + padding_m, simplex) - padding_m
    if gap_m <= reach_m:
        gap_m = cores_apart(first, second, math.nan, simplex) - padding_m
    return max(gap_m, 0.0)


@inlined
def _iterate_gjk(
    first: Core, second: Core, direction: Vector, decided_at_m: float, simplex: Floats
) -> tuple[float, Vector, Vector, Vector]:
    """Run GJK. Return the lower bound, a witness point on each shape, and the bound's normal."""
    on_first, differences, weights = simplex[0], simplex[1], simplex[2, :, 0]
    normal = direction
    witness = across = (0.0, 0.0, 0.0)
    lower, upper, corners = -math.inf, math.inf, 0
    for _ in range(_MAX_ITERATIONS):
        point = _support(first, direction)
        difference = subtract(_support(second, scale(direction, -1.0)), point)
        if dot(difference, direction) > lower:
            lower, normal = dot(difference, direction), direction
        if corners == 0:
            witness, across = point, difference
        if upper - lower <= _CONVERGED_M or lower > decided_at_m or upper < decided_at_m:
            break
        for axis in range(3):
            on_first[corners, axis], differences[corners, axis] = point[axis], difference[axis]
        nearest = nearest_in_simplex(differences, corners + 1, weights)

        kept = 0
        blend = (0.0, 0.0, 0.0)
        blended_difference = (0.0, 0.0, 0.0)
        for corner in range(corners + 1):
            if weights[corner] > 0.0:
                blend = add(blend, scale(row(on_first, corner), weights[corner]))
                part = scale(row(differences, corner), weights[corner])
                blended_difference = add(blended_difference, part)
                for axis in range(3):
                    on_first[kept, axis] = on_first[corner, axis]
                    differences[kept, axis] = differences[corner, axis]
                kept += 1
        if length(blended_difference) < upper:
            upper, witness, across = length(blended_difference), blend, blended_difference
        if kept == 4 or length(nearest) <= _CONVERGED_M:
            break
        corners = kept
        direction = scale(nearest, 1.0 / length(nearest))
    return lower, witness, add(witness, across), normal


def extreme_points(shape: Shape) -> tuple[Floats, float]:
    """Return the points and radius whose padded hull is this box, capsule or mesh."""
    if shape.mesh is not None:
        points = shape.mesh.vertices
    elif shape.kind == Kind.CAPSULE:
        points = np.outer([-1.0, 1.0], [0.0, 0.0, shape.size[1]])
    else:
        points = CORNER_SIGNS * shape.size
    return shape.frame_from_shape.apply(points), _padding_of(_core(shape))


def outside_by(shape: Shape, points: Floats) -> Floats:
    """Return each point's distance beyond a capsule or a box's furthest face; negative inside."""
    local = np.abs(shape.frame_from_shape.inverse().apply(points))
    if shape.kind == Kind.BOX:
        return np.asarray((local - shape.size).max(axis=1))
    local[:, 2] = np.maximum(local[:, 2] - shape.size[1], 0.0)
    return np.asarray(np.linalg.norm(local, axis=1) - shape.size[0])


def distances_to(shape: Shape, points: Floats) -> Floats:
    """Return each point's distance to a solid capsule or box, which is 0 inside it."""
    if shape.kind != Kind.BOX:
        return np.maximum(outside_by(shape, points), 0.0)
    beyond = np.abs(shape.frame_from_shape.inverse().apply(points)) - shape.size
    return np.asarray(np.linalg.norm(np.maximum(beyond, 0.0), axis=1))
