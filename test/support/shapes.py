"""Random shapes from a seed, and the same shapes for coal."""

import numpy as np
import pytest
from hypothesis import strategies as st
from scipy.spatial import ConvexHull
from scipy.spatial.transform import Rotation

from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh, Shape, Shapes

CONVEX_KINDS = [Kind.SPHERE, Kind.CAPSULE, Kind.ELLIPSOID, Kind.CYLINDER, Kind.BOX, Kind.MESH]
generators = st.integers(0, 2**32).map(np.random.default_rng)
convex_kinds = st.sampled_from(CONVEX_KINDS)


def random_pose(rng, spread=0.2):
    """A third are square to the axes and some nearly so, where parallel edges are the trap."""
    rotation = Rotation.from_quat(rng.normal(size=4))
    if rng.random() < 0.45:
        tilt = rng.choice([0.0, 0.0, 1e-7]) * rng.normal(size=3)
        rotation = Rotation.from_euler("xyz", rng.integers(0, 4, 3) * np.pi / 2 + tilt)
    return Pose(rotation.as_matrix(), rng.uniform(-spread, spread, 3))


def random_shape(rng, kind, spread=0.2, largest=0.08):
    size, mesh = rng.uniform(0.005, largest, 3), None
    if kind == Kind.MESH:
        vertices = rng.uniform(-1, 1, (20, 3)) * size
        mesh = Mesh(vertices, ConvexHull(vertices).simplices.astype(np.int64))
    return Shape(kind, size, random_pose(rng, spread), mesh)


def together(shapes):
    return Shapes(
        np.array([shape.kind for shape in shapes], np.int64),
        np.array([shape.size for shape in shapes]),
        np.array([shape.frame_from_shape.rotation for shape in shapes]),
        np.array([shape.frame_from_shape.translation for shape in shapes]),
        tuple(shape.mesh for shape in shapes),
    )


def random_grid(rng, base_from_grid=None, largest=20):
    size = tuple(rng.integers(1, largest, 3).tolist())
    lattice = Lattice(base_from_grid or Pose(), float(rng.choice([0.015, 0.025, 0.0625])), size)
    return Grid.from_occupancy(lattice, rng.random(size[::-1]) < rng.choice([0.005, 0.1, 0.9]))


def coal_gap(first, second):
    coal = pytest.importorskip("coal", reason="coal needs numpy 2")

    def convert(shape):
        x, y, z = shape.size
        if shape.kind == Kind.MESH:
            points = coal.StdVec_Vec3s()
            points.extend(shape.mesh.vertices)
            geometry = coal.Convex.convexHull(points, False, None)
        else:
            geometry = {
                Kind.PLANE: lambda: coal.Halfspace(np.array([0.0, 0.0, 1.0]), 0.0),
                Kind.SPHERE: lambda: coal.Sphere(x),
                Kind.CAPSULE: lambda: coal.Capsule(x, 2 * y),
                Kind.ELLIPSOID: lambda: coal.Ellipsoid(x, y, z),
                Kind.CYLINDER: lambda: coal.Cylinder(x, 2 * y),
                Kind.BOX: lambda: coal.Box(2 * x, 2 * y, 2 * z),
            }[shape.kind]()
        pose = shape.frame_from_shape
        return geometry, coal.Transform3s(pose.rotation, pose.translation)

    request = coal.DistanceRequest()
    request.gjk_tolerance, request.gjk_max_iterations = 1e-10, 1000
    return max(
        0.0, coal.distance(*convert(first), *convert(second), request, coal.DistanceResult())
    )
