"""A pinhole camera's rays against shapes.

Each shape or triangle is tried only on the pixels that its outline covers.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    Vector,
    add,
    compiled,
    cross,
    dot,
    rotate,
    rotate_back,
    row,
    subtract,
    vector,
)
from openral_census.geometry.pose import Pose
from openral_census.geometry.ray_hits import range_to_primitive
from openral_census.geometry.shapes import Kind, Shapes

_OUTLINE_SLACK_PIXELS = 1e-4
_CAMERA_PLANE_M = 1e-9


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
        """Unit vectors, indexed [row, column]."""
        x, y = np.meshgrid(
            (np.arange(0, self.width, self.stride) - self.cx) / self.fx,
            (np.arange(0, self.height, self.stride) - self.cy) / self.fy,
        )
        optical: Floats = np.stack([x, y, np.ones_like(x)], axis=-1)
        optical /= np.linalg.norm(optical, axis=-1, keepdims=True)
        return optical @ self.frame_from_optical.rotation.T

    @cached_property
    def projection(self) -> Floats:
        """The matrix that takes an offset from the origin to (column, row, 1) times depth."""
        intrinsics = np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, self.stride]])
        return np.asarray(intrinsics / self.stride @ self.frame_from_optical.rotation.T)


def cast_rays(camera: Pinhole, shapes: Shapes, ranges: Floats) -> None:
    """Lower each pixel's range [m] to the nearest surface along its ray, if there is a nearer."""
    offsets = shapes.positions - camera.origin
    view = (camera.directions, camera.projection, ranges)
    placed = (shapes.half_extents, shapes.rotations, offsets)
    in_view = _cast_primitives(shapes.kinds, shapes.sizes, *placed, *view)
    for index in np.flatnonzero(in_view).tolist():
        if (mesh := shapes.meshes[index]) is not None:
            _cast_mesh(mesh.vertices, mesh.faces, shapes.rotations[index], offsets[index], *view)


@compiled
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
def _put(array: Floats, index: int, value: Vector) -> None:
    array[index, 0], array[index, 1], array[index, 2] = value


@compiled
def _cast_primitives(
    kinds: Ints,
    sizes: Floats,
    half_extents: Floats,
    rotations: Floats,
    offsets: Floats,
    directions: Floats,
    projection: Floats,
    ranges: Floats,
) -> Ints:
    """Cast rays against every primitive, and return a flag for each mesh that may be in view."""
    meshes_in_view = np.zeros(len(kinds), np.int64)
    corners = np.empty((8, 3))
    for shape in range(len(kinds)):
        kind = kinds[shape]
        rotation = rotations[shape]
        half = row(half_extents, shape)
        for corner in range(8):
            local = (
                half[0] if corner & 1 else -half[0],
                half[1] if corner & 2 else -half[1],
                half[2] if corner & 4 else -half[2],
            )
            offset = add(rotate(rotation, local), row(offsets, shape))
            _put(corners, corner, rotate(projection, offset))
        left, right = _pixel_span(corners, 0, ranges.shape[1])
        top, bottom = _pixel_span(corners, 1, ranges.shape[0])
        if kind in (Kind.MESH.value, Kind.HEIGHT_FIELD.value, Kind.SDF.value):
            meshes_in_view[shape] = left < right and top < bottom
            continue
        origin = rotate_back(rotation, subtract((0.0, 0.0, 0.0), row(offsets, shape)))
        size = row(sizes, shape)
        for v in range(top, bottom):
            for u in range(left, right):
                ray = (directions[v, u, 0], directions[v, u, 1], directions[v, u, 2])
                hit = range_to_primitive(kind, size, origin, rotate_back(rotation, ray))
                ranges[v, u] = min(ranges[v, u], hit)
    return meshes_in_view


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
        _put(placed, index, add(rotate(rotation, row(vertices, index)), vector(offset)))
    for face in range(len(faces)):
        for corner in range(3):
            _put(corners, corner, rotate(projection, row(placed, faces[face, corner])))
        left, right = _pixel_span(corners, 0, ranges.shape[1])
        if left >= right:
            continue
        top, bottom = _pixel_span(corners, 1, ranges.shape[0])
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
