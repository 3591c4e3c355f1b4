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
    compiled,
    compiled_uncounted,
    dot,
    inlined,
    length,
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
_PADDED = (Kind.SPHERE, Kind.CAPSULE)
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
    lower, *found = _gjk(_core(first), _core(second))
    on_first, on_second, normal = (np.array(point) for point in found)
    across = on_second - on_first
    upper = math.sqrt(across @ across)
    padding = _padding(first) + _padding(second)
    if upper <= padding + _CONVERGED_M:
        inside = on_first + across * (_padding(first) / padding if padding else 0.0)
        return Separation(0.0, 0.0, inside, inside, normal)
    return Separation(
        max(0.0, min(lower, upper) - padding),
        upper - padding,
        on_first + across * (_padding(first) / upper),
        on_second - across * (_padding(second) / upper),
        normal,
    )


def gaps_to_cubes(hull: Shape, centres: Floats, half_m: float) -> Floats:
    """Return a lower bound on the gap from a mesh's hull to each axis-aligned cube."""
    return _gaps_to_cubes(_core(hull), np.ascontiguousarray(centres), half_m)


@compiled
def _gaps_to_cubes(hull: Core, centres: Floats, half_m: float) -> Floats:
    gaps, simplex = np.empty(len(centres)), np.empty(SIMPLEX_SHAPE)
    half = np.full(3, half_m)
    upright = np.eye(3)
    for at in range(len(centres)):
        cube = (Kind.BOX.value, half, upright, centres[at], hull[4], hull[5])
        gaps[at] = cores_apart(hull, cube, math.nan, simplex)
    return gaps


def furthest_point(shape: Shape, direction: Floats) -> Floats:
    """Return the shape's support point: its furthest point along a unit direction."""
    on_core: Floats = np.array(_support(_core(shape), as_vector(direction)))
    return on_core + _padding(shape) * direction


def tight_bounds(shape: Shape) -> tuple[Floats, Floats]:
    """Return the lower and upper corners of the shape's smallest axis-aligned box."""
    if shape.kind == Kind.PLANE:
        return np.full(3, -BOUNDLESS_M), np.full(3, BOUNDLESS_M)
    lower, upper = _core_bounds(_core(shape))
    return np.array(lower) - _padding(shape), np.array(upper) + _padding(shape)


def bounding_ball(shape: Shape) -> tuple[Floats, float]:
    """Return the centre and radius [m] of a ball that holds the shape."""
    lower, upper = tight_bounds(shape)
    return (lower + upper) / 2, float(np.linalg.norm(upper - lower)) / 2


def _separate_from_half_space(shape: Shape, plane: Shape) -> Separation:
    up = np.ascontiguousarray(plane.frame_from_shape.rotation[:, 2])
    lowest = furthest_point(shape, -up)
    gap = max(0.0, float(up @ (lowest - plane.frame_from_shape.translation)))
    return Separation(gap, gap, lowest, lowest - gap * up, -up)


def _core(shape: Shape) -> Core:
    pose = shape.frame_from_shape
    vertices = _NO_VERTICES if shape.mesh is None else shape.mesh.vertices
    return int(shape.kind), shape.size, pose.rotation, pose.translation, vertices, _UNSORTED


def _padding(shape: Shape) -> float:
    """Return the radius of a sphere or capsule, and 0 for other shapes.

    GJK searches a sphere as a point and a capsule as a segment, which converges exactly.
    """
    return float(shape.size[0]) if shape.kind in _PADDED else 0.0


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


@compiled
def _core_bounds(core: Core) -> tuple[Vector, Vector]:
    x, y, z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
    lower = (
        _support(core, scale(x, -1.0))[0],
        _support(core, scale(y, -1.0))[1],
        _support(core, scale(z, -1.0))[2],
    )
    return lower, (_support(core, x)[0], _support(core, y)[1], _support(core, z)[2])


@compiled
def _gjk(first: Core, second: Core) -> tuple[float, Vector, Vector, Vector]:
    return _iterate_gjk(first, second, (1.0, 0.0, 0.0), math.nan, np.zeros(SIMPLEX_SHAPE))


@compiled_uncounted
def cores_apart(first: Core, second: Core, decided_at_m: float, simplex: Floats) -> float:
    """Return a lower bound on the gap between two boxes or hulls. `simplex` is scratch space.

    The search ends once the gap is known to be over or under `decided_at_m`; NaN disables that.
    """
    across = subtract(vector(second[3]), vector(first[3]))
    start = scale(across, 1.0 / length(across)) if length(across) > 0.0 else (1.0, 0.0, 0.0)
    lower, on_first, on_second, _ = _iterate_gjk(first, second, start, decided_at_m, simplex)
    return max(lower, 0.0) if length(subtract(on_second, on_first)) > _CONVERGED_M else 0.0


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
    return shape.frame_from_shape.apply(points), _padding(shape)


def outside_by(shape: Shape, points: Floats) -> Floats:
    """Return each point's distance beyond a capsule or a box's furthest face; negative inside."""
    local = np.abs(shape.frame_from_shape.inverse().apply(points))
    if shape.kind == Kind.BOX:
        return np.asarray((local - shape.size).max(axis=1))
    local[:, 2] = np.maximum(local[:, 2] - shape.size[1], 0.0)
    return np.asarray(np.linalg.norm(local, axis=1) - shape.size[0])
