"""Round surfaces as rings of samples. A ring is an ellipse about the shape's z axis."""

import math

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Vector,
    add,
    compiled,
    inner,
    put,
    rotate,
    row,
    vector,
)
from openral_census.geometry.patches import ROUNDING, Region, is_inside, steps_over
from openral_census.geometry.shapes import Kind


@compiled
def rings_of(kind: int, size: Floats, spacing_m: float) -> Floats:
    """Return a round shape as rows of (x radius, y radius, height)."""
    radius, half_length, _ = x, y, z = vector(size)
    if kind == Kind.SPHERE.value or kind == Kind.ELLIPSOID.value:
        if kind == Kind.SPHERE.value:
            y = z = x
        steps = steps_over(math.pi * max(x, y, z), spacing_m)
        rings = np.empty((steps + 1, 3))
        for step in range(steps + 1):
            polar = _between(0.0, math.pi, step, steps)
            put(rings, step, (x * math.sin(polar), y * math.sin(polar), z * math.cos(polar)))
        return rings
    is_flat = kind == Kind.CYLINDER.value
    along = steps_over(2 * half_length, spacing_m)
    over_cap = steps_over(radius if is_flat else math.pi / 2 * radius, spacing_m)
    rings = np.empty((along + 1 + 2 * over_cap, 3))
    for step in range(along + 1):
        put(rings, step, (radius, radius, _between(-half_length, half_length, step, along)))
    for step in range(over_cap):
        across, height = _between(0.0, radius, step, over_cap), half_length
        if not is_flat:
            polar = _between(0.0, math.pi / 2, step, over_cap)
            across, height = radius * math.sin(polar), half_length + radius * math.cos(polar)
        put(rings, along + 1 + step, (across, across, height))
        put(rings, along + 1 + over_cap + step, (across, across, -height))
    return rings


@inner
def _between(start: float, end: float, step: int, steps: int) -> float:
    if step == 0:
        return start
    return end if step == steps else step * ((end - start) / steps) + start


@inner
def sweep_rings(
    rings: Floats,
    spacing_m: float,
    rotation: Floats,
    translation: Floats,
    region: Region,
    own_region: Region,
    points: Floats,
) -> int:
    """Count the samples in the region, and put as many as there is room for in `points`.

    `own_region` holds the region, in the shape's own frame.
    """
    count = 0
    for number in range(len(rings)):
        ring = row(rings, number)
        first_rad, last_rad = _arc_reaching(ring, own_region)
        if first_rad > last_rad:
            continue
        steps = max(1, steps_over(math.tau * max(ring[0], ring[1]), spacing_m))
        first = math.floor(first_rad / math.tau * steps)
        for index in range(first, min(math.ceil(last_rad / math.tau * steps) + 1, first + steps)):
            angle = math.tau * (index % steps) / steps
            local = (ring[0] * math.cos(angle), ring[1] * math.sin(angle), ring[2])
            point = add(rotate(rotation, local), vector(translation))
            if is_inside(point, region):
                if count < len(points):
                    put(points, count, point)
                count += 1
    return count


@inner
def _arc_reaching(ring: Vector, region: Region) -> tuple[float, float]:
    """Return the range of angles at which a ring may be in a region; a reversed one if none."""
    lower, upper = region
    if not lower[2] <= ring[2] <= upper[2]:
        return 1.0, 0.0
    # Scaled so that the ring is the unit circle.
    x_radius, y_radius = max(ring[0], ROUNDING**2), max(ring[1], ROUNDING**2)
    x0, x1 = lower[0] / x_radius, upper[0] / x_radius
    y0, y1 = lower[1] / y_radius, upper[1] / y_radius
    nearest = math.hypot(min(max(0.0, x0), x1), min(max(0.0, y0), y1))
    if not nearest <= 1.0 <= math.hypot(max(-x0, x1), max(-y0, y1)):
        return 1.0, 0.0
    if nearest == 0:
        return 0.0, math.tau
    first = last = middle = math.atan2(y0 + y1, x0 + x1)
    cosine, sine = math.cos(middle), math.sin(middle)
    for x, y in ((x0, y0), (x1, y0), (x0, y1), (x1, y1)):
        angle = middle + math.atan2(y * cosine - x * sine, x * cosine + y * sine)
        first, last = min(first, angle), max(last, angle)
    return first, last
