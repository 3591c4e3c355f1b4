"""Points on a shape's surface, no further apart than a given spacing, edges included.

A shape has one fixed set of samples per spacing. A region only chooses among them.
"""

import math
from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Vector,
    add,
    as_vector,
    compiled,
    rotate,
    vector,
)
from openral_census.geometry.patches import (
    BOX_PATCHES,
    ROUNDING,
    corners_of,
    count_rows,
    is_inside,
    placement_of,
    sample_at,
    sample_row,
    steps_over,
)
from openral_census.geometry.shapes import CORNER_SIGNS, Kind, Shape, Shapes


def sample_surface(shape: Shape, spacing_m: float, lower: Floats, upper: Floats) -> Floats:
    """Return the shape's (n, 3) samples inside an axis-aligned region of its parent frame."""
    pose = shape.frame_from_shape
    sweep: Callable[[Floats, float, Floats, Floats, Floats, Floats, Floats], int]
    if shape.mesh is not None:
        outline, sweep = shape.mesh.triangles, _sweep_patches
    elif shape.kind == Kind.BOX:
        outline, sweep = np.ascontiguousarray(BOX_PATCHES * shape.size), _sweep_patches
    else:
        local = pose.inverse().apply(np.where(CORNER_SIGNS < 0, lower, upper))
        if shape.kind == Kind.PLANE:
            outline, sweep = _plane_patch(local, spacing_m), _sweep_patches
        else:
            outline = _arcs_reaching(local, _rings(shape.kind, as_vector(shape.size), spacing_m))
            sweep = _sweep_rings
    arguments = (outline, spacing_m, pose.rotation, pose.translation, lower, upper)
    points = np.empty((sweep(*arguments, np.empty((0, 3))), 3))
    return points[: sweep(*arguments, points)] if len(points) else points


def sample_region(
    shapes: Shapes, spacing_m: float, lower: Floats, upper: Floats
) -> Iterator[tuple[int, Floats]]:
    """Yield the index and the samples of each shape that has samples in the region."""
    for index in shapes.reaching(lower, upper).tolist():
        if len(samples := sample_surface(shapes[index], spacing_m, lower, upper)):
            yield index, samples


def _plane_patch(region_corners: Floats, spacing_m: float) -> Floats:
    """Return a patch of the plane that spans the region, as MuJoCo collides planes as endless."""
    x0, y0, _ = np.floor(region_corners.min(axis=0) / spacing_m) * spacing_m
    x1, y1, _ = np.ceil(region_corners.max(axis=0) / spacing_m) * spacing_m
    return np.array([[[x0, y0, 0.0], [x1, y0, 0.0], [x0, y1, 0.0], [x1, y1, 0.0]]])


@lru_cache(maxsize=256)
def _rings(kind: Kind, size: Vector, spacing_m: float) -> Floats:
    """Return a round shape as ellipses about its z axis: rows of (x radius, y radius, height)."""

    def spaced(start: float, end: float, span_m: float) -> Floats:
        return np.linspace(start, end, steps_over(span_m, spacing_m) + 1)

    if kind in (Kind.SPHERE, Kind.ELLIPSOID):
        radii = np.array(size) if kind == Kind.ELLIPSOID else np.full(3, size[0])
        polar = spaced(0.0, math.pi, math.pi * radii.max())
        return np.column_stack([*np.outer(radii[:2], np.sin(polar)), radii[2] * np.cos(polar)])
    radius, half_length = size[:2]
    heights = spaced(-half_length, half_length, 2 * half_length)
    side = np.column_stack([np.full((len(heights), 2), radius), heights])
    if kind == Kind.CYLINDER:
        across = spaced(0.0, radius, radius)[:-1]
        rise = np.zeros_like(across)
    else:
        polar = spaced(0.0, math.pi / 2, math.pi / 2 * radius)[:-1]
        across, rise = radius * np.sin(polar), radius * np.cos(polar)
    cap = np.column_stack([across, across, half_length + rise])
    return np.concatenate([side, cap, cap * [1.0, 1.0, -1.0]])


def _arcs_reaching(region_corners: Floats, rings: Floats) -> Floats:
    """Return the rings that may enter the region, each with the range of angles where it can."""
    lower, upper = region_corners.min(axis=0) - ROUNDING, region_corners.max(axis=0) + ROUNDING
    arcs = np.empty((len(rings), 5))
    return arcs[: _fill_arcs(rings, lower, upper, arcs)]


@compiled
def _fill_arcs(rings: Floats, lower: Floats, upper: Floats, arcs: Floats) -> int:
    count = 0
    for ring in rings:
        # Scaled so that the ring is the unit circle.
        x_radius, y_radius = max(ring[0], ROUNDING**2), max(ring[1], ROUNDING**2)
        x0, x1 = lower[0] / x_radius, upper[0] / x_radius
        y0, y1 = lower[1] / y_radius, upper[1] / y_radius
        nearest = math.hypot(min(max(0.0, x0), x1), min(max(0.0, y0), y1))
        furthest = math.hypot(max(-x0, x1), max(-y0, y1))
        if not (lower[2] <= ring[2] <= upper[2] and nearest <= 1.0 <= furthest):
            continue
        first, last = 0.0, 2 * math.pi
        if nearest > 0:
            first = last = middle = math.atan2(y0 + y1, x0 + x1)
            cosine, sine = math.cos(middle), math.sin(middle)
            for x, y in ((x0, y0), (x1, y0), (x0, y1), (x1, y1)):
                angle = middle + math.atan2(y * cosine - x * sine, x * cosine + y * sine)
                first, last = min(first, angle), max(last, angle)
        arcs[count, 0], arcs[count, 1], arcs[count, 2] = ring[0], ring[1], ring[2]
        arcs[count, 3], arcs[count, 4] = first, last
        count += 1
    return count


@compiled
def _sweep_patches(
    patches: Floats,
    spacing_m: float,
    rotation: Floats,
    translation: Floats,
    lower: Floats,
    upper: Floats,
    points: Floats,
) -> int:
    """Fill `points` with the patches' samples and count them. If it is empty, only count."""
    count = 0
    placement = placement_of(rotation, translation)
    region = (vector(lower), vector(upper))
    for patch in patches:
        corners = corners_of(patch)
        rows = count_rows(corners, spacing_m, placement, region)
        for number in range(rows):
            start, step, first, end = sample_row(
                corners, number, rows, spacing_m, placement, region
            )
            for index in range(first, end if len(points) else first):
                at = count + index - first
                points[at, 0], points[at, 1], points[at, 2] = sample_at(start, step, index)
            count += end - first
    return count


@compiled
def _sweep_rings(
    rings: Floats,
    spacing_m: float,
    rotation: Floats,
    translation: Floats,
    lower: Floats,
    upper: Floats,
    points: Floats,
) -> int:
    """Fill `points` with the arcs' samples and return their count.

    If `points` is empty, return an upper bound on the count.
    """
    count = 0
    for ring in rings:
        steps = max(1, steps_over(2.0 * math.pi * max(ring[0], ring[1]), spacing_m))
        first = math.floor(ring[3] / (2.0 * math.pi) * steps)
        end = min(math.ceil(ring[4] / (2.0 * math.pi) * steps) + 1, first + steps)
        if len(points) == 0:
            count += end - first
            continue
        for index in range(first, end):
            angle = 2.0 * math.pi * (index % steps) / steps
            local = (ring[0] * math.cos(angle), ring[1] * math.sin(angle), ring[2])
            point = add(rotate(rotation, local), vector(translation))
            if is_inside(point, (vector(lower), vector(upper))):
                points[count, 0], points[count, 1], points[count, 2] = point
                count += 1
    return count
