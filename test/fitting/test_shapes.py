"""Each fitted shape against a second method, or a solid whose distances are known."""

from types import SimpleNamespace

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from openral_census.geometry.convex import furthest_point
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import CORNER_SIGNS, Kind, Mesh, Shape
from openral_census.geometry.surface import Surface
from openral_census.robot.shapes import DOP_AXES, LinkShape
from openral_census.shapes.fitting.covering import fit_spheres
from openral_census.shapes.fitting.covers import Cover, spread_over
from openral_census.shapes.fitting.solid import LinkSolid
from openral_census.shapes.polytopes import fit_polytopes

ASKEW = Pose.from_xyz_rpy([0.3, -0.2, 0.1], [0.4, -0.7, 1.1])
RING = np.array([[np.cos(a), np.sin(a), 0] for a in np.arange(400) * np.pi / 200]) * 0.1
DIRECTIONS = Rotation.random(500, random_state=0).apply([1, 0, 0])


def solid_of(mesh, voxel_m=0.0025):
    triangles = Mesh(np.array(mesh.vertices), np.array(mesh.faces))
    return LinkSolid.of("link", [Shape(Kind.MESH, np.zeros(3), ASKEW, triangles)], voxel_m)


def spheres_of(solid):
    shapes = [each.shape for each in fit_spheres("link", solid)]
    return SimpleNamespace(
        centres_m=np.array([shape.frame_from_shape.translation for shape in shapes]),
        radii_m=np.array([shape.size[0] for shape in shapes]),
    )


def held(spheres, points):
    return (cdist(points, spheres.centres_m) <= spheres.radii_m).any(axis=1)


@given(st.integers(0, 2**32), st.integers(1, 40))
def test_surface_distances_are_trimeshs(seed, count):
    random = np.random.default_rng(seed)
    corners = random.normal(size=(count, 1, 3)) + random.normal(0, 0.4, (count, 3, 3))
    soup = trimesh.Trimesh(**trimesh.triangles.to_kwargs(corners), process=False)
    points = random.normal(size=(20, 3))
    found = Surface(np.array(soup.triangles)).distances(points)
    assert found == pytest.approx(trimesh.proximity.closest_point_naive(soup, points)[1], abs=1e-9)


@pytest.mark.parametrize(
    "points",
    [
        DIRECTIONS * [0.05, 0.08, 0.2],
        np.vstack([RING, RING + [0, 0, 0.3]]),
        np.vstack([RING, [[0, 0, 0.2]]]),
        RING,
        np.eye(3) * 0.1,
    ],
    ids=["ellipsoid", "cylinder", "cone", "flat disc", "one triangle"],
)
def test_the_mesh_is_in_the_hull_in_the_dop_in_the_box(points):
    points = ASKEW.apply(points)
    entry = fit_polytopes("link", points)
    origin, tight = entry.origin_xyz_rpy, entry.tight_geometry
    in_box = Pose.from_xyz_rpy(origin[:3], origin[3:]).inverse().apply(points)
    hull, half = np.array(tight.hull_vertices_m), np.array(entry.shape.half_extents_m)
    assert len(hull) <= 320
    blends = np.vstack([hull.T, np.ones(len(hull))])
    assert max(nnls(blends, [*point, 1], maxiter=9999)[1] for point in in_box) < 1e-9
    assert ((hull @ DOP_AXES.T >= tight.dop_lo_m) & (hull @ DOP_AXES.T <= tight.dop_hi_m)).all()
    assert ((-half <= tight.dop_lo_m[:3]) & (tight.dop_hi_m[:3] <= half)).all()
    overhang = (hull @ DIRECTIONS.T).max(axis=0) - (in_box @ DIRECTIONS.T).max(axis=0)
    assert overhang.max() < 0.004


def test_a_turned_block_gets_its_own_box():
    entry = fit_polytopes("link", ASKEW.apply(CORNER_SIGNS * [0.02, 0.05, 0.11]))
    assert sorted(entry.shape.half_extents_m) == pytest.approx([0.02, 0.05, 0.11], abs=3e-6)


@pytest.mark.parametrize(
    "kind", [Kind.SPHERE, Kind.CAPSULE, Kind.ELLIPSOID, Kind.CYLINDER, Kind.BOX]
)
def test_a_primitives_triangles_lie_just_outside_it(kind):
    shape = Shape(kind, np.array([0.1, 0.06, 0.03]), ASKEW)
    reach = (LinkSolid.of("link", [shape], 0.01).whole.vertices @ DIRECTIONS.T).max(axis=0)
    excess = reach - [furthest_point(shape, direction) @ direction for direction in DIRECTIONS]
    assert -1e-12 <= excess.min() <= excess.max() <= 0.005 * 0.1


@pytest.mark.parametrize("bulge_m", [0.01, 0.02])
def test_spheres_fill_a_torus_and_keep_to_the_bulge(bulge_m):
    solid = solid_of(trimesh.creation.torus(0.07, 0.03, 64, 32), bulge_m / 4)
    spheres = spheres_of(solid)

    def outside_m(points):
        x, y, z = ASKEW.inverse().apply(points).T
        return np.hypot(np.hypot(x, y) - 0.07, z) - 0.03

    points = ASKEW.apply(np.random.default_rng(0).uniform(-0.11, 0.11, (100_000, 3)))
    assert held(spheres, points[outside_m(points) <= 0]).all()
    assert (outside_m(spheres.centres_m) + spheres.radii_m).max() <= bulge_m + 1e-4
    assert len(spheres.radii_m) < 50
    assert np.array_equal(spheres_of(solid).centres_m, spheres.centres_m)


def test_spheres_cover_an_open_sheet():
    sheet = trimesh.Trimesh([[0, 0, 0], [0.1, 0, 0], [0, 0.1, 0]], [[0, 1, 2]])
    spheres = spheres_of(solid := solid_of(sheet))
    assert solid.has_holes
    assert held(spheres, spread_over(solid.whole, 20_000)).all()
    assert spheres.radii_m.max() <= 0.01


@pytest.mark.parametrize(("spare_m", "contains"), [(1e-5, True), (-1e-5, False)])
def test_the_proof_finds_a_hole_that_samples_miss(spare_m, contains):
    """Spheres on a triangle's corners meet last at its circumcentre."""
    corners = RING[[0, 120, 270]]
    triangle = trimesh.Trimesh(corners, [[0, 1, 2]])
    spheres = (
        LinkShape.capsule("link", 0.1 + spare_m, 0.0, Pose(translation=at)) for at in corners
    )
    union = Cover(capsules=tuple(each.shape for each in spheres))
    assert union.holds(spread_over(triangle, 2000)).all()
    assert union.contains(triangle) is contains
