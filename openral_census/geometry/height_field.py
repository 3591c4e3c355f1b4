"""A height field as a closed mesh, and as the prisms that MuJoCo collides."""

from collections.abc import Iterator

import numpy as np

from openral_census.geometry.arrays import Floats
from openral_census.geometry.shapes import Kind, Mesh, Shape


def height_field_mesh(heights: Floats, half_x_m: float, half_y_m: float, base_m: float) -> Mesh:
    """Return a mesh of the terrain `heights[y, x]` [m], its walls, and a base at -`base_m`."""
    rows, columns = heights.shape
    x, y = np.meshgrid(
        np.linspace(-half_x_m, half_x_m, columns), np.linspace(-half_y_m, half_y_m, rows)
    )
    top = np.stack([x, y, heights], axis=-1).reshape(-1, 3)
    ids = np.arange(len(top)).reshape(rows, columns)
    rim = np.concatenate([ids[0, :-1], ids[:-1, -1], ids[-1, :0:-1], ids[:0:-1, 0]])
    foot = len(top) + np.arange(len(rim))
    corner_steps = np.cumsum([0, columns - 1, rows - 1, columns - 1])
    quads = np.concatenate(
        [
            np.stack([ids[:-1, :-1], ids[:-1, 1:], ids[1:, 1:], ids[1:, :-1]], -1).reshape(-1, 4),
            np.stack([foot, np.roll(foot, -1), np.roll(rim, -1), rim], -1),
            foot[corner_steps[::-1]][None],
        ]
    )
    bottom = np.column_stack([top[rim, :2], np.full(len(rim), -base_m)])
    faces = np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]])
    return Mesh(np.concatenate([top, bottom]), np.ascontiguousarray(faces, np.int64))


def prisms_nearest_first(
    field: Shape, centre: Floats, radius_m: float
) -> Iterator[tuple[float, Shape]]:
    """Yield (gap bound to a ball, prism) for the prism under each triangle, nearest first."""
    assert field.mesh is not None
    triangles = field.mesh.triangles
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    tops = triangles[normals[:, 2] > 0]
    feet = tops.copy()
    feet[:, :, 2] = field.mesh.vertices[:, 2].min()
    local = field.frame_from_shape.inverse().apply(centre)
    outside = np.maximum(np.maximum(feet.min(axis=1) - local, local - tops.max(axis=1)), 0.0)
    bounds = np.linalg.norm(outside, axis=1) - radius_m
    for index in np.argsort(bounds, kind="stable"):
        prism = Mesh.hull_of(np.concatenate([tops[index], feet[index]]))
        yield float(bounds[index]), Shape(Kind.MESH, field.size, field.frame_from_shape, prism)
