"""A pinhole camera's rays against shapes.

Each shape or triangle is tried only on the pixels that its outline covers.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    Vector,
    add,
    as_variable,
    column,
    compiled,
    cross,
    dot,
    inner,
    put,
    rotate,
    rotate_back,
    row,
    subtract,
    vector,
)
from openral_census.geometry.pose import Pose
from openral_census.geometry.ray_hits import range_to_primitive
from openral_census.geometry.shapes import Kind, Shapes, gap_to_point

_OUTLINE_SLACK_PIXELS = 1e-4
_CAMERA_PLANE_M = _ROUNDING_M = 1e-9
_COLUMNS, _ROWS = as_variable(0), as_variable(1)


@dataclass(frozen=True, eq=False)
class Pinhole:
    """A ray through every `stride`th pixel. The optical frame is x right, y down, z forward."""

    frame_from_optical: Pose
    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    stride: int

    @property
    def origin(self) -> Floats:
        return self.frame_from_optical.translation

    @cached_property
    def directions(self) -> Floats:
        """The rays' unit vectors, indexed [row, column]."""
        return self.optical_directions @ self.frame_from_optical.rotation.T

    @property
    def optical_directions(self) -> Floats:
        lens = (self.width, self.height, self.fx, self.fy, self.cx, self.cy, self.stride)
        return _optical_directions(*lens)

    @cached_property
    def projection(self) -> Floats:
        """The matrix that takes an offset from the origin to (column, row, 1) times depth."""
        intrinsics = np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, self.stride]])
        return np.asarray(intrinsics / self.stride @ self.frame_from_optical.rotation.T)


@lru_cache(maxsize=8)
def _optical_directions(
    width: int, height: int, fx: float, fy: float, cx: float, cy: float, stride: int
) -> Floats:
    x = (np.arange(0, width, stride) - cx) / fx
    y = (np.arange(0, height, stride)[:, None] - cy) / fy
    lengths = np.sqrt(x * x + y * y + 1.0)
    return np.stack([x / lengths, y / lengths, 1.0 / lengths], axis=-1)


def cast_rays(camera: Pinhole, shapes: Shapes, ranges: Floats, among: Ints | None = None) -> None:
    """Lower each pixel's range [m] to any nearer surface of the shapes, or of those `among`."""
    among = np.arange(len(shapes)) if among is None else among
    # The nearest go first, so that most of the others are already hidden.
    among = among[np.argsort(shapes.gap_bounds_to_ball(camera.origin, 0.0)[among])]
    offsets = shapes.positions - camera.origin
    view = (camera.directions, camera.projection, ranges)
    placed = (shapes.half_extents, shapes.rotations, offsets)
    for index in _cast_primitives(among, shapes.kinds, shapes.sizes, *placed, *view).tolist():
        if (mesh := shapes.meshes[index]) is not None:
            _cast_mesh(mesh.vertices, mesh.faces, shapes.rotations[index], offsets[index], *view)


@inner
def _pixel_span(projected: Floats, axis: int, pixels: int) -> tuple[int, int]:
    """Return the range of columns (axis 0) or rows (axis 1) that the points' hull can cover."""
    low, high = math.inf, -math.inf
    for front in range(len(projected)):
        depth = projected[front, 2]
        if depth < -_CAMERA_PLANE_M:
            continue
        if depth <= _CAMERA_PLANE_M:
            return 0, pixels
        low = min(low, projected[front, axis] / depth)
        high = max(high, projected[front, axis] / depth)
        for back in range(len(projected)):
            if projected[back, 2] < 0.0:
                # An edge through the camera's plane runs off the image on this side.
                side = projected[back, axis] * depth - projected[front, axis] * projected[back, 2]
                low = -math.inf if side <= _CAMERA_PLANE_M else low
                high = math.inf if side >= -_CAMERA_PLANE_M else high
    low = max(low - _OUTLINE_SLACK_PIXELS, 0.0)
    high = min(high + _OUTLINE_SLACK_PIXELS, pixels - 1.0)
    return (math.ceil(low), math.floor(high) + 1) if low <= high else (0, 0)


@compiled
def _cast_primitives(
    among: Ints,
    kinds: Ints,
    sizes: Floats,
    half_extents: Floats,
    rotations: Floats,
    offsets: Floats,
    directions: Floats,
    projection: Floats,
    ranges: Floats,
) -> Ints:
    """Cast rays against every primitive, and return the meshes that may be in view."""
    meshes, count = np.empty(len(among), np.int64), 0
    corners = np.empty((8, 3))
    for shape in among:
        kind, rotation, half = kinds[shape], rotations[shape], row(half_extents, shape)
        _project_corners(rotation, half, row(offsets, shape), projection, corners)
        left, right = _pixel_span(corners, _COLUMNS, ranges.shape[1])
        if left >= right:
            continue
        top, bottom = _pixel_span(corners, _ROWS, ranges.shape[0])
        to_camera = subtract((0.0, 0.0, 0.0), row(offsets, shape))
        nearest_m = gap_to_point(rotation, half, to_camera) - _ROUNDING_M
        if kind in (Kind.MESH.value, Kind.HEIGHT_FIELD.value, Kind.SDF.value):
            meshes[count] = shape
            count += _has_range_beyond(ranges[top:bottom, left:right], nearest_m)
            continue
        origin, size = rotate_back(rotation, to_camera), row(sizes, shape)
        for v in range(top, bottom):
            _cast_row(
                kind,
                size,
                rotation,
                origin,
                nearest_m,
                directions[v, left:right],
                ranges[v, left:right],
            )
    return meshes[:count]


@inner
def _has_range_beyond(ranges: Floats, range_m: float) -> bool:
    for v in range(ranges.shape[0]):
        for u in range(ranges.shape[1]):
            if ranges[v, u] > range_m:
                return True
    return False


@inner
def _project_corners(
    rotation: Floats, half: Vector, offset: Vector, projection: Floats, corners: Floats
) -> None:
    for corner in range(8):
        local = (
            half[0] if corner & 1 else -half[0],
            half[1] if corner & 2 else -half[1],
            half[2] if corner & 4 else -half[2],
        )
        put(corners, corner, rotate(projection, add(rotate(rotation, local), offset)))


@inner
def _cast_row(
    kind: int,
    size: Vector,
    rotation: Floats,
    origin: Vector,
    nearest_m: float,
    rays: Floats,
    ranges: Floats,
) -> None:
    """Lower a row's ranges to one primitive, none of which is nearer than `nearest_m`."""
    x, y, z = column(rotation, 0), column(rotation, 1), column(rotation, 2)
    for u in range(len(ranges)):
        if ranges[u] > nearest_m:
            ray = row(rays, u)
            ray = (dot(x, ray), dot(y, ray), dot(z, ray))
            ranges[u] = min(ranges[u], range_to_primitive(kind, size, origin, ray))


@compiled
def _cast_mesh(
    vertices: Floats,
    faces: Ints,
    rotation: Floats,
    offset: Floats,
    directions: Floats,
    projection: Floats,
    ranges: Floats,
) -> None:
    placed = np.empty_like(vertices)
    corners = np.empty((3, 3))
    for index in range(len(vertices)):
        put(placed, index, add(rotate(rotation, row(vertices, index)), vector(offset)))
    for face in range(len(faces)):
        for corner in range(3):
            put(corners, corner, rotate(projection, row(placed, faces[face, corner])))
        left, right = _pixel_span(corners, _COLUMNS, ranges.shape[1])
        if left >= right:
            continue
        top, bottom = _pixel_span(corners, _ROWS, ranges.shape[0])
        a, b = row(placed, faces[face, 0]), row(placed, faces[face, 1])
        c = row(placed, faces[face, 2])
        normal = cross(subtract(b, a), subtract(c, a))
        for v in range(top, bottom):
            for u in range(left, right):
                ray = (directions[v, u, 0], directions[v, u, 1], directions[v, u, 2])
                # Neighbours compute a shared edge's side alike, so no ray slips between them.
                sides = (dot(ray, cross(a, b)), dot(ray, cross(b, c)), dot(ray, cross(c, a)))
                if min(sides) >= 0.0 or max(sides) <= 0.0:
                    hit = dot(a, normal) / dot(ray, normal)
                    if 0.0 <= hit < ranges[v, u]:
                        ranges[v, u] = hit
