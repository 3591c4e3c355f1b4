"""Where one ray meets one primitive, in the primitive's own frame.

A solid is an interval along the ray; it is empty when it ends before it starts.
"""

import math

from openral_census.geometry.arrays import Vector, dot, inlined, inner
from openral_census.geometry.shapes import Kind

Interval = tuple[float, float]
_EMPTY = (math.inf, -math.inf)
_WHOLE_RAY = (-math.inf, math.inf)
_PARALLEL = 1e-15


@inlined
def range_to_primitive(kind: int, size: Vector, origin: Vector, ray: Vector) -> float:
    """Return the range to the first surface (the exit, from inside), or infinity for a miss."""
    if kind == Kind.PLANE.value:
        return _range_to_plane(size, origin, ray)
    if kind == Kind.BOX.value:
        span = _intersection(_slab(size[0], origin[0], ray[0]), _slab(size[1], origin[1], ray[1]))
        span = _intersection(span, _slab(size[2], origin[2], ray[2]))
    elif kind == Kind.SPHERE.value:
        span = _ball(size[0], origin, ray)
    elif kind == Kind.ELLIPSOID.value:
        span = _ball(1.0, _divide(origin, size), _divide(ray, size))
    else:
        tube = _ball(size[0], (origin[0], origin[1], 0.0), (ray[0], ray[1], 0.0))
        span = _intersection(tube, _slab(size[1], origin[2], ray[2]))
        if kind == Kind.CAPSULE.value:
            for end in (-size[1], size[1]):
                cap = _ball(size[0], (origin[0], origin[1], origin[2] - end), ray)
                span = (min(span[0], cap[0]), max(span[1], cap[1]))
    if span[1] < 0.0:
        return math.inf
    return span[0] if span[0] >= 0.0 else span[1]


@inner
def _range_to_plane(size: Vector, origin: Vector, ray: Vector) -> float:
    """Return the range to a plane as it is drawn: one-sided, and finite if it has a size."""
    if ray[2] > -_PARALLEL or origin[2] < 0.0:
        return math.inf
    hit = -origin[2] / ray[2]
    for axis in range(2):
        if 0.0 < size[axis] < abs(origin[axis] + hit * ray[axis]):
            return math.inf
    return hit


@inner
def _slab(half: float, origin: float, ray: float) -> Interval:
    if abs(ray) <= _PARALLEL:
        return _WHOLE_RAY if abs(origin) <= half else _EMPTY
    one, other = (-half - origin) / ray, (half - origin) / ray
    return min(one, other), max(one, other)


@inner
def _ball(radius: float, origin: Vector, ray: Vector) -> Interval:
    speed, approach = dot(ray, ray), dot(origin, ray)
    outside = dot(origin, origin) - radius * radius
    if speed <= _PARALLEL:
        return _WHOLE_RAY if outside <= 0.0 else _EMPTY
    discriminant = approach * approach - speed * outside
    if discriminant < 0.0:
        return _EMPTY
    root = math.sqrt(discriminant)
    return (-approach - root) / speed, (-approach + root) / speed


@inner
def _intersection(one: Interval, other: Interval) -> Interval:
    start, end = max(one[0], other[0]), min(one[1], other[1])
    return (start, end) if start <= end else _EMPTY


@inner
def _divide(a: Vector, b: Vector) -> Vector:
    return a[0] / b[0], a[1] / b[1], a[2] / b[2]
