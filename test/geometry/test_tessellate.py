import numpy as np
import pytest
from scipy.spatial import ConvexHull

from openral_census.geometry.convex import tight_bounds
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh, Shape
from openral_census.geometry.tessellate import tessellate

EVERYWHERE = (np.full(3, -9.0), np.full(3, 9.0))


@pytest.mark.parametrize(
    "kind", [Kind.SPHERE, Kind.CAPSULE, Kind.ELLIPSOID, Kind.CYLINDER, Kind.BOX]
)
def test_a_primitive_is_drawn_at_its_size(kind):
    shape = Shape(kind, np.array([0.1, 0.12, 0.15]), Pose())
    drawn = tessellate(shape, *EVERYWHERE)
    assert drawn.vertices[drawn.faces].max(axis=(0, 1)) == pytest.approx(
        tight_bounds(shape)[1], rel=0.04
    )


def test_a_fine_mesh_is_thinned_and_cut_to_the_region():
    points = np.random.default_rng(0).normal(size=(5000, 3))
    points *= 0.2 / np.linalg.norm(points, axis=1, keepdims=True)
    ball = Shape(Kind.MESH, np.zeros(3), Pose(), Mesh(points, ConvexHull(points).simplices))
    half = tessellate(ball, np.array([0.0, -9, -9]), EVERYWHERE[1])
    assert 300 < len(half.faces) <= 1500
    assert half.vertices.min(axis=0) == pytest.approx([0, -0.2, -0.2], abs=0.04)
