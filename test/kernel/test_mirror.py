import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.kernel.minima import check_grid, tripping_cells
from openral_census.kernel.rules import Rules
from openral_census.robot.sources.manifest import load_robot
from support.rig import manifest, write_yaml
from support.shapes import generators, random_grid, random_pose
from support.twins import box_gaps, cell_centres


def kernel_twin(model, joints, grid, margin):
    """Each link's gaps to every cell, and the least among the cells that the kernel visits."""
    lattice, resolution = grid.lattice, grid.lattice.resolution_m
    centres = cell_centres(lattice, grid.occupied)
    gaps, visited = {}, [np.inf]
    for box, pose in model.placed(joints, lattice.base_from_grid.inverse()):
        half = box.half_extents_m
        gaps[box.link] = box_gaps(pose.rotation, pose.translation, half, centres, resolution / 2)
        inside = np.ones(len(centres), bool)
        for axis in range(3):
            reach = np.abs(pose.rotation[axis]) @ half + margin + resolution / 2
            ends = [np.floor((pose.translation[axis] + d) / resolution) for d in (-reach, reach)]
            first, last = np.clip(ends, 0, lattice.size[axis] - 1)
            inside &= (first <= centres[:, axis] // resolution) & (
                centres[:, axis] // resolution <= last
            )
        visited += gaps[box.link][inside].tolist()
    return gaps, min(visited)


@given(rng=generators, margin=st.sampled_from([0.0, 0.02]))
def test_the_mirror_agrees_with_a_plain_kernel_on_oriented_grids(setup, rng, margin):
    model, grid = setup.model, random_grid(rng, random_pose(rng, 0.4))
    joints = {joint.name: rng.uniform(*joint.limits) for joint in model.joints}
    settings = Rules(margin_m=margin)
    minima = check_grid(model, joints, grid, settings)
    gaps, kernel_least = kernel_twin(model, joints, grid, margin)

    for link, pair in minima.links.items():
        assert (pair.gap_m if pair else np.inf) == pytest.approx(gaps[link].min(initial=np.inf))
    assert (minima.kernel_pair.gap_m if minima.kernel_pair else np.inf) == pytest.approx(
        kernel_least
    )
    trips = np.min(list(gaps.values()), axis=0) <= margin
    assert minima.stops == trips.any()
    for link, cells in tripping_cells(model, joints, grid, settings).items():
        assert list(cells) == list(grid.occupied[gaps[link] <= margin])


@pytest.fixture
def twin_links(tmp_path):
    """Two links with the same box, 0.25 m to each side of (0, 0, 0.5). All exact in binary."""
    document = manifest()
    document["joints"].append(
        {"name": "weld", "joint_type": "fixed", "parent_link": "head", "child_link": "cap"}
    )
    shape = {"shape": "box", "half_extents_m": [0.25] * 3}
    document["collision_geometry"] = [{"link_name": n, "shape": shape} for n in ("head", "cap")]
    return load_robot(write_yaml(tmp_path / "r.yaml", document)).model


def check_row(model, cells, margin=0.0):
    """A row of 0.125 m cells along +x from the boxes' centre."""
    lattice = Lattice(Pose.from_xyz_rpy((0, 0, 0.5)), 0.125, (16, 1, 1))
    grid = Grid(lattice, np.array(cells, np.int64))
    return check_grid(model, {"swivel": 0.0}, grid, Rules(margin_m=margin))


def test_touching_trips_and_the_first_link_wins_a_tie(twin_links):
    minima = check_row(twin_links, [2])
    assert minima.stops
    assert (minima.kernel_pair.link, minima.kernel_pair.gap_m) == ("head", 0.0)
    assert minima.kernel_pair.cell.centre_m == (0.3125, 0.0625, 0.5625)


def test_a_cell_beyond_the_kernels_window_still_gives_the_true_minimum(twin_links):
    minima = check_row(twin_links, [10])
    assert (minima.stops, minima.kernel_pair) == (False, None)
    assert minima.dominant.gap_m == 1.0


def test_the_margin_widens_the_window_and_the_verdict(twin_links):
    assert check_row(twin_links, [10], margin=1.0).stops
    assert not check_row(twin_links, [10], margin=0.999).stops
