"""Shapes as few triangles, for drawing only."""

import numpy as np
from scipy.spatial import ConvexHull

from openral_census.geometry.arrays import Floats
from openral_census.geometry.convex import furthest_point
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import CORNER_SIGNS, Kind, Mesh, Shape

_MOST_FACES = 1500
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
    """In the shape's own frame. What misses the region, given in its parent's, may be left out."""
    if shape.mesh is not None:
        return _coarsened(_within(shape.mesh, shape.frame_from_shape, lower, upper))
    if shape.kind == Kind.PLANE:
        region = shape.frame_from_shape.inverse().apply(np.where(CORNER_SIGNS < 0, lower, upper))
        corners = np.where(CORNER_SIGNS[::2] < 0, region.min(axis=0), region.max(axis=0))
        return Mesh(corners * [1, 1, 0], np.array([[0, 1, 2], [1, 3, 2]]))
    if shape.kind == Kind.BOX:
        vertices = CORNER_SIGNS * shape.size
    else:
        unplaced = Shape(shape.kind, shape.size, Pose())
        points = np.array([furthest_point(unplaced, direction) for direction in _DIRECTIONS])
        vertices = np.unique(points.round(9), axis=0)
    # Scaled to a cube first, so that a sheet has a hull too.
    extent = np.maximum(np.abs(vertices).max(axis=0), 1e-12)
    return Mesh(vertices, ConvexHull(vertices / extent).simplices.astype(np.int64))


def _within(mesh: Mesh, pose: Pose, lower: Floats, upper: Floats) -> Mesh:
    corners = pose.apply(mesh.vertices)[mesh.faces]
    faces = mesh.faces[((corners.max(axis=1) >= lower) & (corners.min(axis=1) <= upper)).all(1)]
    used, renumbered = np.unique(faces, return_inverse=True)
    return Mesh(mesh.vertices[used], renumbered.reshape(-1, 3))


def _coarsened(mesh: Mesh) -> Mesh:
    """Merge neighbouring vertices, ever more widely, until few enough triangles are left."""
    cluster_m = _FIRST_CLUSTER_M
    while len(mesh.faces) > _MOST_FACES:
        cells = np.round(mesh.vertices / cluster_m)
        _, kept, cluster = np.unique(cells, axis=0, return_index=True, return_inverse=True)
        faces = np.unique(np.sort(cluster.ravel()[mesh.faces], axis=1), axis=0)
        mesh = Mesh(mesh.vertices[kept], faces[(np.diff(faces, axis=1) > 0).all(axis=1)])
        cluster_m *= 1.5
    return mesh
