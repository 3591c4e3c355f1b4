"""The search of sheets in a tree, against every sample and every cell that it may occupy."""

from itertools import product
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from hypothesis import given

from openral_census.geometry.pose import Pose
from openral_census.geometry.sampling import sample_region
from openral_census.geometry.shapes import Kind, Shape
from openral_census.geometry.sheets import sheets_in_region, sheets_of_points
from openral_census.geometry.slabs import box_axes
from openral_census.repair.point_tree import PointTree
from openral_census.repair.points import SPANS_SHAPE, SlabQuery, least_point_gap
from support.shapes import generators, random_pose, random_shape, together

CELL_M, SPACING_M, CAP_M = 0.025, 0.01, 0.3


@numba.njit
def search(question, tree):
    return least_point_gap(question, tree, CAP_M, np.empty(SPANS_SHAPE))


def gaps(axes, offsets):
    return (np.abs(offsets @ axes[:, :3].T - axes[:, 4]) - axes[:, 3]).max(axis=-1)


def box(pose, half_extents):
    return SimpleNamespace(
        axes=box_axes(pose.rotation, half_extents, CELL_M / 2), centre=pose.translation
    )


def plain_gap(link, points, footprint):
    steps = np.array(list(product((-1, 0, 1), repeat=3)))
    cells = (np.floor(points / CELL_M)[:, None] + steps + 0.5) * CELL_M
    occupied = cells[gaps(footprint, cells - points[:, None]) <= 0]
    return gaps(link.axes, occupied - link.centre).min(initial=CAP_M)


def question_of(link, grid_from_points, footprint, cell_m, floor_m):
    pose = np.array([*grid_from_points.rotation, grid_from_points.translation])
    return SlabQuery(link.axes, tuple(link.centre), pose, footprint, cell_m, floor_m)


@given(rng=generators)
def test_the_least_gap_is_that_of_the_samples_in_the_region(rng):
    kinds = rng.choice([Kind.BOX, Kind.BOX, Kind.CYLINDER, Kind.MESH], 4)
    floor = Shape(Kind.PLANE, np.ones(3), random_pose(rng))
    shapes = together([floor, *(random_shape(rng, Kind(kind)) for kind in kinds)])
    lower, upper = rng.uniform(-0.25, -0.05, 3), rng.uniform(0.05, 0.25, 3)
    found = [samples for _, samples in sample_region(shapes, SPACING_M, lower, upper)]
    points = np.concatenate([np.empty((0, 3)), *found])
    region = (tuple(lower), tuple(upper))
    tree = PointTree.of(sheets_in_region(shapes, SPACING_M, region), region)

    # One tree answers them all, growing and remembering as it goes.
    for _ in range(3):
        grid_from_points = random_pose(rng, 0.05)
        link = box(random_pose(rng, 0.4), rng.uniform(0.01, 0.1, 3))
        footprint = box(grid_from_points, np.full(3, 0.001)).axes
        least_m = plain_gap(link, grid_from_points.apply(points), footprint)
        for floor_m in (least_m + 1e-6, least_m - 1e-6, -np.inf):
            gap_m = search(question_of(link, grid_from_points, footprint, CELL_M, floor_m), tree)
            assert least_m - 1e-12 <= gap_m <= max(floor_m, least_m + 1e-12)


@pytest.mark.parametrize("count", [0, 1, 1000])
def test_points_in_one_place_count_as_one(count):
    region = ((-1.0,) * 3, (1.0,) * 3)
    tree = PointTree.of(sheets_of_points(np.full((count, 3), [0.2, 0, 0])), region)
    link = box(Pose(), np.full(3, 0.1))
    footprint = box(Pose(), np.zeros(3)).axes
    # Off any lattice, the point's cell may reach a whole side towards the link.
    expected_m = 0.2 - 0.1 - CELL_M if count else CAP_M
    gap_m = search(question_of(link, Pose(), footprint, 0.0, -np.inf), tree)
    assert gap_m == pytest.approx(expected_m)
