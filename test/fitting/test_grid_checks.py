"""Spheres and exact meshes against grids, each beside a plain search of every pair."""

from dataclasses import replace

import coal
import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st

from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh, Shape
from openral_census.kernel.minima import check_grid
from openral_census.kernel.rules import Rules
from openral_census.robot.shapes import LinkShape
from openral_census.shapes.fitting.exact import tripping_meshes
from openral_census.shapes.fitting.solid import LinkSolid

LINK = "panda_link3"


def check_spheres(model, centres_m, radii_m, joints, grid, margin_m):
    spheres = (
        LinkShape.capsule(LINK, r, 0.0, Pose(translation=at))
        for at, r in zip(centres_m, radii_m, strict=True)
    )
    return check_grid(replace(model, shapes=tuple(spheres)), joints, grid, Rules(margin_m=margin_m))


def random_case(random, robot, cells, side=24):
    """Joints, a turned grid about the link, and the link's pose in it."""
    joints = {joint.name: random.uniform(-2, 2) for joint in robot.model.joints}
    grid_from_link = Pose.from_xyz_rpy(np.full(3, side * 0.0125), random.uniform(-3, 3, 3))
    base_from_grid = robot.kinematics.base_from_links(joints)[LINK] @ grid_from_link.inverse()
    occupied = np.unique(random.integers(0, side**3, cells))
    return joints, Grid(Lattice(base_from_grid, 0.025, (side,) * 3), occupied), grid_from_link


@given(st.integers(0, 2**32), st.integers(1, 150), st.sampled_from([1, 10, 100, 2000]))
def test_the_search_equals_trying_every_sphere_on_every_cell(setup, seed, count, cells):
    random = np.random.default_rng(seed)
    joints, grid, grid_from_link = random_case(random, setup.robot, cells)
    centres_m, radii_m = random.normal(0, 0.06, (count, 3)), random.uniform(0.002, 0.05, count)
    centres = (grid.lattice.coordinates(grid.occupied) + 0.5) * 0.025
    beyond = np.abs(centres[:, None] - grid_from_link.apply(centres_m)) - 0.0125
    gaps = (np.linalg.norm(np.maximum(beyond, 0), axis=2) - radii_m).min(axis=1)

    minima = check_spheres(setup.model, centres_m, radii_m, joints, grid, 0.02)
    assert minima.links[LINK].gap_m == pytest.approx(gaps.min(), abs=1e-12)
    assert minima.links[LINK].cell.index == grid.occupied[gaps.argmin()]
    assert minima.stops == (gaps.min() <= 0.02)


def test_an_empty_grid_has_no_sphere_minimum(setup):
    joints, grid, _ = random_case(np.random.default_rng(0), setup.robot, 0)
    assert check_spheres(setup.model, np.zeros((1, 3)), [1.0], joints, grid, 0.0).links == {
        LINK: None
    }


@pytest.fixture(scope="module")
def torus():
    """As our solid and as coal's mesh. No cell fits inside its tube."""
    ring = trimesh.creation.torus(0.06, 0.012, 16, 8)
    vertices, faces = np.array(ring.vertices), np.array(ring.faces)
    model = coal.BVHModelOBBRSS()
    model.beginModel(len(faces), len(vertices))
    model.addVertices(vertices)
    model.addTriangles(faces)
    model.endModel()
    shape = Shape(Kind.MESH, np.zeros(3), Pose(), Mesh(vertices, faces))
    return LinkSolid.of(LINK, [shape], 0.0025), model


@settings(max_examples=3 * settings().max_examples)
@given(st.integers(0, 2**32), st.sampled_from([0.0, 0.02]))
def test_the_exact_mesh_trips_where_coal_says(setup, torus, seed, margin_m):
    joints, grid, pose = random_case(np.random.default_rng(seed), setup.robot, 1, side=6)
    centre = (grid.lattice.coordinates(grid.occupied)[0] + 0.5) * 0.025
    apart_m = coal.distance(
        *(torus[1], coal.Transform3s(pose.rotation, pose.translation)),
        *(coal.Box(0.025, 0.025, 0.025), coal.Transform3s(np.eye(3), centre)),
        *(coal.DistanceRequest(), coal.DistanceResult()),
    )
    tripping = tripping_meshes(setup.robot, {LINK: torus[0]}, joints, grid, margin_m)
    assert bool(tripping) == (apart_m <= margin_m)


def test_a_cell_wholly_inside_a_mesh_trips(setup):
    joints, grid, _ = random_case(np.random.default_rng(0), setup.robot, 1, side=1)
    block = LinkSolid.of(LINK, [Shape(Kind.BOX, np.full(3, 0.08), Pose())], 0.005)
    assert tripping_meshes(setup.robot, {LINK: block}, joints, grid, 0.0) == {LINK}
