import numpy as np
import pytest
from hypothesis import given

from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from openral_census.geometry.slabs import mark_overlapped_cells
from openral_census.kernel.engine.posed import Posed
from openral_census.kernel.minima import check_grid
from openral_census.kernel.rules import Rules
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import Kinematics, Link
from openral_census.robot.shapes import LinkShape
from support.shapes import coal_gap, generators, random_grid, random_pose
from support.twins import box_gaps, cell_centres

RULES = Rules(margin_m=0)


def lone_box(pose, half, grid):
    """A robot that is one box, at this pose in the grid's frame."""
    box = LinkShape("box", Shape(Kind.BOX, half, grid.lattice.base_from_grid @ pose))
    return CollisionModel(Kinematics((), {"box": Link("box", None, Pose())}), (box,))


def least_cell_gap(pose, half, grid):
    pair = check_grid(lone_box(pose, half, grid), {}, grid, RULES).links["box"]
    return pair and (pair.gap_m, pair.cell.index)


def random_case(rng):
    grid, pose, half = random_grid(rng), random_pose(rng, 0.6), rng.uniform(0.01, 0.2, 3)
    centres = cell_centres(grid.lattice, grid.occupied)
    gaps = box_gaps(pose.rotation, pose.translation, half, centres, grid.lattice.resolution_m / 2)
    return grid, pose, half, gaps


@given(generators)
def test_the_least_gap_is_the_least_over_every_cell(rng):
    grid, pose, half, gaps = random_case(rng)
    found = least_cell_gap(pose, half, grid)
    if not len(gaps):
        assert found is None
        return
    assert found[0] == pytest.approx(gaps.min(), abs=1e-12)
    assert gaps[list(grid.occupied).index(found[1])] == pytest.approx(gaps.min(), abs=1e-12)


@given(generators)
def test_cells_within_a_gap_are_all_found(rng):
    grid, pose, half, gaps = random_case(rng)
    assert list(Posed(lone_box(pose, half, grid), {}, RULES, grid).cells_within(0, 0.02)) == list(
        grid.occupied[gaps <= 0.02]
    )


@given(generators)
def test_a_positive_gap_never_exceeds_the_distance(rng):
    lattice = Lattice(Pose(), 0.025, (1, 1, 1))
    pose = random_pose(rng)
    half = rng.uniform(0.01, 0.1, 3)
    gap, _ = least_cell_gap(pose, half, Grid(lattice, np.array([0])))
    cell = Shape(Kind.BOX, np.full(3, 0.0125), Pose(translation=np.full(3, 0.0125)))
    distance = coal_gap(Shape(Kind.BOX, half, pose), cell)
    assert gap <= distance + 1e-8
    assert (gap > 0) == (distance > 0)


def test_the_lowest_index_wins_a_tie_whichever_block_is_searched_first():
    lattice = Lattice(Pose(), 0.25, (16, 16, 2))
    floor = Grid(lattice, np.arange(256))
    box = Pose(translation=np.array([2.0, 2.0, 1.0]))
    assert least_cell_gap(box, np.array([2.0, 2.0, 0.25]), floor) == (0.5, 0)


@given(generators)
def test_cubes_mark_the_cells_that_they_enter(rng):
    lattice = random_grid(rng, largest=10).lattice
    resolution, rotation = lattice.resolution_m, random_pose(rng).rotation
    half = resolution * rng.choice([0.5, 1.0, 2.0])
    # Half of the cases sit on the lattice, where faces touch without overlapping.
    centres = rng.integers(-4, 24, (12, 3)) * resolution / 2
    centres += rng.choice([0.0, 1.0]) * rng.uniform(0, resolution, 3)
    occupancy = lattice.empty_occupancy()
    mark_overlapped_cells(
        centres, rotation, half, resolution, np.full(len(centres), 1e-9), occupancy
    )

    cells = cell_centres(lattice, np.arange(occupancy.size))
    gaps = [
        box_gaps(rotation, centre, np.full(3, half), cells, resolution / 2) for centre in centres
    ]
    assert occupancy.ravel().tolist() == (np.min(gaps, axis=0) < -1e-9).tolist()
