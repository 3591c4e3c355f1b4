import numpy as np
from hypothesis import given

from openral_census.geometry.pose import Pose
from openral_census.mapping.bridges import bridge
from openral_census.mapping.octree_file import parse_octree
from openral_census.profile import BaseAlignedBridge, LatticeBridge
from support.august import load_setup
from support.octrees import make_tree
from support.rig import check_rig, wall, write_profile
from support.shapes import generators, random_pose


def random_leaves(rng):
    cells = rng.integers(-4, 4, (600, 3))
    return set(map(tuple, cells.tolist())), parse_octree(make_tree(cells).writeBinary(), "tree")


def octree_cells(lattice, indices, odom_from_base):
    centres = odom_from_base.apply(lattice.centres_in_base(indices))
    return list(map(tuple, np.floor(centres / 0.025).astype(int).tolist()))


@given(generators)
def test_the_lattice_bridge_keeps_the_octrees_own_cells(rng):
    (cells, leaves), odom_from_base = random_leaves(rng), random_pose(rng, 0.05)
    grid = bridge(
        leaves,
        odom_from_base,
        LatticeBridge(rule="lattice", centre_m=(0, 0, 0.05), radius_m=0.3),
        0.025,
    )
    assert sorted(octree_cells(grid.lattice, grid.occupied, odom_from_base)) == sorted(cells)


@given(generators)
def test_the_centre_bridge_keeps_the_cells_whose_centre_is_in_a_leaf(rng):
    (cells, leaves), odom_from_base = random_leaves(rng), random_pose(rng, 0.05)
    grid = bridge(
        leaves,
        odom_from_base,
        BaseAlignedBridge(rule="centre", origin_m=(-0.1,) * 3, size=(9, 9, 9)),
        0.025,
    )
    every = octree_cells(grid.lattice, np.arange(9**3), odom_from_base)
    assert list(grid.occupied) == [index for index, cell in enumerate(every) if cell in cells]


def test_the_packaged_grids_are_openrals_sizes_and_within_their_kernels_limits():
    leaves = parse_octree(make_tree([(0, 0, 0)]).writeBinary(), "tree")
    for name, side in (("current", 140), ("hardware", 105)):
        profile = load_setup(profile=name).profile
        assert profile.bridge.most_cells(profile.map.resolution_m) == side**3
        assert profile.kernel.max_cells == side**3
        assert (side + 1) ** 3 < profile.most_cells_received < 1.5 * side**3
    assert bridge(leaves, Pose(), profile.bridge, 0.025).lattice.size == (84,) * 3


def test_the_speckle_filter_drops_only_lone_cells():
    leaves = parse_octree(make_tree([(0, 0, 0), (1, 1, -1), (5, 5, 5)]).writeBinary(), "tree")
    assert sorted(leaves.without_speckles().corners.tolist()) == [[0, 0, 0], [1, 1, -1]]


def test_the_unconfirmed_map_settings_take_effect(tmp_path):
    def status(**settings):
        return check_rig(tmp_path, wall(0.01), profile=write_profile(tmp_path, map=settings))[
            "status"
        ]

    assert status(occupied_above=0.8, frames=2) == "ok"
    assert status(clip_m=[[-1, -1, 0], [1, 1, 1]]) == "ok"
    assert status(clip_m=[[3, 3, 0], [5, 5, 1]]) == "unknown"


def test_a_finer_octree_does_not_shrink_a_base_aligned_grid(setup):
    leaves = parse_octree(make_tree([(70, 0, 100)], resolution=0.01).writeBinary(), "tree")
    grid = bridge(leaves, Pose(), setup.profile.bridge, 0.025)
    assert grid.lattice.centres_in_base(grid.occupied).round(4).tolist() == [
        [0.7125, 0.0125, 1.0125]
    ]
