"""Shapes as few triangles, for drawing only."""

from functools import lru_cache

import numpy as np

from openral_census.geometry.arrays import Floats, Ints, Vector, as_vector
from openral_census.geometry.convex import furthest_point, tight_bounds
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import BOX_FACES, CORNER_SIGNS, Kind, Mesh, Shape

_MAX_FACES = 1500
_FIRST_CLUSTER_M = 0.002
_AZIMUTHS, _ELEVATIONS = np.meshgrid(
    np.linspace(0, 2 * np.pi, 16, endpoint=False), np.linspace(-1.5, 1.5, 9)
)
_DIRECTIONS = np.column_stack(
    [
        (np.cos(_ELEVATIONS) * np.cos(_AZIMUTHS)).ravel(),
        (np.cos(_ELEVATIONS) * np.sin(_AZIMUTHS)).ravel(),
        np.sin(_ELEVATIONS).ravel(),
    ]
)


def tessellate(shape: Shape, lower: Floats, upper: Floats) -> Mesh:
    """Return triangles in the shape's own frame.

    Those outside the region, which is given in the parent frame, may be left out.
    """
    if shape.mesh is not None:
        return _coarsened(_within(shape.mesh, shape, lower, upper))
    if shape.kind == Kind.PLANE:
        region = shape.frame_from_shape.inverse().apply(np.where(CORNER_SIGNS < 0, lower, upper))
        corners = np.where(CORNER_SIGNS[::2] < 0, region.min(axis=0), region.max(axis=0))
        return Mesh(corners * [1, 1, 0], np.array([[0, 1, 2], [1, 3, 2]]))
    if shape.kind == Kind.BOX:
        return Mesh(CORNER_SIGNS * shape.size, BOX_FACES)
    return _round_shape(shape.kind, as_vector(shape.size))


@lru_cache(maxsize=256)
def _round_shape(kind: Kind, size: Vector) -> Mesh:
    unplaced = Shape(kind, np.array(size), Pose())
    points = np.array([furthest_point(unplaced, direction) for direction in _DIRECTIONS])
    return Mesh.convex(np.unique(points.round(9), axis=0))


def _within(mesh: Mesh, shape: Shape, lower: Floats, upper: Floats) -> Mesh:
    least, greatest = tight_bounds(shape)
    if (least >= lower).all() and (greatest <= upper).all():
        return mesh
    placed = shape.frame_from_shape.apply(mesh.vertices)
    beyond = np.packbits(np.hstack([placed < lower, placed > upper]), axis=1)[:, 0]
    faces = mesh.faces[np.bitwise_and.reduce(beyond[mesh.faces], axis=1) == 0]
    used, renumbered = np.unique(faces, return_inverse=True)
    return Mesh(mesh.vertices[used], renumbered.reshape(-1, 3))


@lru_cache(maxsize=64)
def _coarsened(mesh: Mesh) -> Mesh:
    """Merge neighbouring vertices, ever more widely, until few enough triangles are left."""
    cluster_m = _FIRST_CLUSTER_M
    while len(mesh.faces) > _MAX_FACES:
        cells = np.round(mesh.vertices / cluster_m).astype(np.int64)
        _, kept, cluster = np.unique(_row_keys(cells), return_index=True, return_inverse=True)
        faces = np.sort(cluster[mesh.faces], axis=1)
        faces = faces[(faces[:, 0] < faces[:, 1]) & (faces[:, 1] < faces[:, 2])]
        mesh = Mesh(mesh.vertices[kept], faces[np.unique(_row_keys(faces), return_index=True)[1]])
        cluster_m *= 1.5
    return mesh


def _row_keys(triples: Ints) -> Ints:
    """Return one integer key per row; numpy finds unique numbers far faster than unique rows."""
    return np.asarray(triples[:, 0] * (1 << 42) + triples[:, 1] * (1 << 21) + triples[:, 2])
