"""Distances from a line segment, which is a capsule without its radius."""

from openral_census.geometry.arrays import (
    Floats,
    Vector,
    add,
    compiled,
    cross,
    dot,
    inner,
    length,
    scale,
    subtract,
)

_TRISECTIONS = 48
_NO_LENGTH_SQUARED = 1e-12


@inner
def segment_ends(rotation: Floats, centre: Vector, half_length_m: float) -> tuple[Vector, Vector]:
    """Return the two ends of a segment along the frame's z axis."""
    half = scale((rotation[0, 2], rotation[1, 2], rotation[2, 2]), half_length_m)
    return subtract(centre, half), add(centre, half)


@inner
def _share_nearest(start: Vector, along: Vector, point: Vector) -> float:
    squared = dot(along, along)
    if squared <= _NO_LENGTH_SQUARED:
        return 0.0
    return min(max(dot(subtract(point, start), along) / squared, 0.0), 1.0)


@inner
def segment_to_point(start: Vector, end: Vector, point: Vector) -> float:
    along = subtract(end, start)
    return length(subtract(add(start, scale(along, _share_nearest(start, along, point))), point))


@compiled
def segment_to_segment(a: Vector, b: Vector, c: Vector, d: Vector) -> float:
    """Return the distance between segments ab and cd.

    The nearest pair is at an end of one of them, or else on their common normal.
    """
    least = min(
        segment_to_point(a, b, c),
        segment_to_point(a, b, d),
        segment_to_point(c, d, a),
        segment_to_point(c, d, b),
    )
    first, second = subtract(b, a), subtract(d, c)
    normal = cross(first, second)
    if dot(normal, normal) > 0.0:
        share = dot(cross(subtract(c, a), second), normal) / dot(normal, normal)
        if 0.0 < share < 1.0:
            least = min(least, segment_to_point(c, d, add(a, scale(first, share))))
    return least


@inner
def point_to_box(point: Vector, half: Vector) -> float:
    """Return the distance to a solid box centred on the origin, which is 0 inside it."""
    x, y, z = abs(point[0]) - half[0], abs(point[1]) - half[1], abs(point[2]) - half[2]
    return length((max(x, 0.0), max(y, 0.0), max(z, 0.0)))


@compiled
def segment_to_box(start: Vector, end: Vector, half: Vector) -> float:
    """Return the distance from a segment to a box, by the kernel's own ternary search.

    The search is copied because its last digits decide which cell a deep stop reports.
    """
    along = subtract(end, start)
    low = 0.0
    high = 1.0
    for _ in range(_TRISECTIONS if dot(along, along) > 0.0 else 0):
        first, second = low + (high - low) / 3.0, high - (high - low) / 3.0
        at_first = point_to_box(add(start, scale(along, first)), half)
        if at_first < point_to_box(add(start, scale(along, second)), half):
            high = second
        else:
            low = first
    return point_to_box(add(start, scale(along, 0.5 * (low + high))), half)


@compiled
def segment_to_box_directly(start: Vector, end: Vector, half: Vector) -> float:
    """Return the distance of `segment_to_box` to within a few nanometres, much faster.

    The squared distance's slope is linear between the points where the segment crosses a face's
    plane.
    """
    along = subtract(end, start)
    low = 0.0
    high = 1.0
    at_low, at_high = _slope(start, along, half, low), _slope(start, along, half, high)
    if at_low >= 0.0:
        return point_to_box(start, half)
    if at_high <= 0.0:
        return point_to_box(end, half)
    for axis in range(3):
        if along[axis] != 0.0:
            for face in (-half[axis], half[axis]):
                share = min(max((face - start[axis]) / along[axis], low), high)
                slope = _slope(start, along, half, share)
                low, at_low = (share, slope) if slope < 0.0 else (low, at_low)
                high, at_high = (high, at_high) if slope < 0.0 else (share, slope)
    share = low + (high - low) * at_low / (at_low - at_high)
    return point_to_box(add(start, scale(along, share)), half)


@inner
def _slope(start: Vector, along: Vector, half: Vector, share: float) -> float:
    x, y, z = point = add(start, scale(along, share))
    a, b, c = half
    in_box = (min(max(x, -a), a), min(max(y, -b), b), min(max(z, -c), c))
    return dot(subtract(point, in_box), along)
