import numpy as np
import pytest
from hypothesis import given
from scipy.spatial import ConvexHull, KDTree

from openral_census.geometry.grid import Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.sampling import patches_of, sample_surface, skin_of
from openral_census.geometry.shapes import CORNER_SIGNS, Kind, Shape
from openral_census.geometry.voxelise import voxelise_surfaces
from support.shapes import (
    CONVEX_KINDS,
    convex_kinds,
    generators,
    random_pose,
    random_shape,
    together,
)
from support.twins import all_samples


def outside(shape, points):
    """Zero on the surface, negative within."""
    local, (x, y, _) = shape.frame_from_shape.inverse().apply(points), shape.size
    radial, axial = np.hypot(local[:, 0], local[:, 1]), np.abs(local[:, 2])
    if shape.kind == Kind.MESH:
        planes = ConvexHull(shape.mesh.vertices).equations
        return (local @ planes[:, :3].T + planes[:, 3]).max(axis=1)
    return {
        Kind.SPHERE: np.hypot(radial, axial) - x,
        Kind.CAPSULE: np.hypot(radial, np.maximum(axial - y, 0)) - x,
        Kind.ELLIPSOID: np.linalg.norm(local / shape.size, axis=1) - 1,
        Kind.CYLINDER: np.maximum(radial - x, axial - y),
        Kind.BOX: (np.abs(local) - shape.size).max(axis=1),
    }[shape.kind]


@given(generators, convex_kinds)
def test_samples_lie_on_the_surface_and_leave_no_hole(rng, kind):
    shape = random_shape(rng, kind)
    samples = all_samples(shape, 0.005)
    assert np.abs(outside(shape, samples)).max() < 1e-9

    # Find surface points another way: by bisection outward from inside.
    centre, rays = samples.mean(axis=0), rng.normal(size=(300, 3))
    near, far = np.zeros((300, 1)), np.full((300, 1), 100.0)
    for _ in range(40):
        middle = (near + far) / 2
        is_out = outside(shape, centre + middle * rays)[:, None] > 0
        near, far = np.where(is_out, near, middle), np.where(is_out, middle, far)
    assert KDTree(samples).query(centre + near * rays)[0].max() < 0.005


def test_a_box_is_sampled_at_its_corners_and_along_its_edges():
    size = np.array([0.011, 0.02, 0.0001])
    samples = all_samples(Shape(Kind.BOX, size, Pose()), 0.005)
    assert KDTree(samples).query(CORNER_SIGNS * size)[0].max() < 1e-15
    on_edge = samples[np.isclose(samples[:, 1:], size[1:]).all(axis=1), 0]
    assert np.unique(on_edge.round(9)) == pytest.approx(np.linspace(-0.011, 0.011, 6))


@given(generators, convex_kinds)
def test_a_region_only_chooses_among_the_samples(rng, kind):
    shape = random_shape(rng, kind, spread=0.03)
    lower, upper = np.sort(rng.uniform(-0.1, 0.1, (2, 3)), axis=0)
    every = all_samples(shape, 0.004)
    expected = every[((every >= lower) & (every <= upper)).all(axis=1)]
    assert sorted(sample_surface(shape, 0.004, lower, upper).tolist()) == sorted(expected.tolist())


def test_a_plane_is_sampled_far_from_its_origin_and_beyond_its_drawn_size():
    plane = Shape(Kind.PLANE, np.ones(3), Pose.from_xyz_rpy((500, -300, 0.01), (0, 0, 0.7)))
    samples = sample_surface(plane, 0.005, np.zeros(3), np.full(3, 0.1))
    assert samples[:, 2] == pytest.approx(0.01)
    assert 380 <= len(samples) <= 420


def test_a_planes_patch_is_no_wider_than_the_region_needs():
    """A wider one rounds its samples differently, which can move a plane on a cell's face."""
    region = ((-0.8, -0.8, -0.8), (0.8, 0.8, 0.8))
    (patch,) = patches_of(skin_of(Shape(Kind.PLANE, np.ones(3), Pose())), 0.005, region)
    assert np.abs(patch).max() == pytest.approx(0.8)


@given(generators)
def test_voxelising_marks_the_cell_of_every_sample(rng):
    shapes = [random_shape(rng, kind, spread=0.3, largest=0.12) for kind in CONVEX_KINDS]
    lattice = Lattice(random_pose(rng), 0.025, tuple(rng.integers(4, 24, 3).tolist()))
    base_from_frame = random_pose(rng, 0.1)

    grid_from_frame = lattice.base_from_grid.inverse() @ base_from_frame
    points = np.concatenate([grid_from_frame.apply(all_samples(shape, 0.005)) for shape in shapes])
    cells = np.floor(points / 0.025).astype(int)
    x, y, z = cells[((cells >= 0) & (cells < lattice.size)).all(axis=1)].T
    expected = np.unique(x + lattice.size[0] * (y + lattice.size[1] * z))

    grid = voxelise_surfaces(together(shapes), base_from_frame, lattice, 0.005)
    assert np.array_equal(grid.occupied, expected)
