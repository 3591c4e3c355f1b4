import contextlib
from itertools import product

import numpy as np
import octomap
import pytest
from hypothesis import given
from hypothesis import strategies as st

from openral_census import InputError
from openral_census.geometry.pose import Pose
from openral_census.mapping.bridges import bridge, own_cells
from openral_census.mapping.cloud import Cloud
from openral_census.mapping.mapper import Mapper
from openral_census.mapping.octree_file import parse_octree
from openral_census.profile import BaseAlignedBridge
from support.octrees import make_tree
from support.shapes import generators

# Eight of these merge into one leaf.
CELLS = [*product((4, 5), (-2, -1), (0, 1)), (-7, 300, 2)]


def cells_of(content):
    grid = own_cells(parse_octree(content, "tree"), Pose(), "tree")
    centres = grid.lattice.centres_in_base(grid.occupied) / grid.lattice.resolution_m
    return set(map(tuple, np.floor(centres).astype(int).tolist()))


@given(generators)
def test_leaves_are_those_that_octomap_lists(rng):
    occupied = rng.integers(-3, 3, (rng.integers(1, 500), 3)) + rng.integers(-9000, 9000, 3)
    tree = make_tree(occupied, rng.integers(-40, 40, (30, 3)))
    leaves = parse_octree(tree.writeBinary(), "tree")
    listed = {
        (*np.round(leaf.getCoordinate() / 0.0125).tolist(), round(leaf.getSize() / 0.025))
        for leaf in tree.begin_leafs()
        if tree.isNodeOccupied(leaf)
    }
    found = np.column_stack([np.round(leaves.centres_m / 0.0125), leaves.spans])
    assert set(map(tuple, found.tolist())) == listed


def both_formats(tmp_path):
    tree = make_tree(CELLS, free=[(9, 9, 9)])
    tree.write(str(tmp_path / "full.ot"))
    return tree.writeBinary(), (tmp_path / "full.ot").read_bytes()


def test_binary_and_full_files_hold_the_same_cells(tmp_path):
    assert [cells_of(content) for content in both_formats(tmp_path)] == [set(CELLS)] * 2


def test_a_coloured_tree_reads_too(tmp_path):
    tree = octomap.ColorOcTree(0.05)
    tree.updateNode(np.array([0.07, -0.01, 0.12]), True)
    tree.write(str(tmp_path / "colour.ot"))
    assert cells_of((tmp_path / "colour.ot").read_bytes()) == {(1, -1, 2)}


def test_a_file_cut_anywhere_is_refused(tmp_path):
    for content in both_formats(tmp_path):
        for length in range(len(content)):
            with pytest.raises(InputError, match="cut: "):
                parse_octree(content[:length], "cut")


@given(st.booleans(), st.binary(max_size=200), st.integers(0, 60))
def test_any_bytes_give_a_tree_or_a_message(binary, body, nodes):
    title = b"# Octomap OcTree binary file" if binary else b"# Octomap OcTree file"
    with contextlib.suppress(InputError):
        leaves = parse_octree(title + b"\nid OcTree\nsize %d\nres 0.1\ndata\n" % nodes + body, "f")
        assert len(leaves.spans) <= nodes


def test_a_point_at_the_sensors_limit_only_clears(setup):
    points = np.array([[3.0, 0, 0], [0, 1.01, 0], [0, 0, 4.5]], np.float32)
    for sensor_range_m, expected in ((3.0, {(0, 40, 0)}), (5.0, {(0, 40, 0), (120, 0, 0)})):
        mapper = Mapper(setup.profile)
        mapper.insert(Cloud(points, Pose(), (0.0, sensor_range_m)))
        assert cells_of(mapper.finish(Pose()).capture) == expected


@pytest.mark.parametrize(
    ("shift", "cells"),
    # 10 m from the origin, the bridge ignores an overlap under 11 micrometres.
    [((0, 0, 0), 1), ((1.0e-5, 0, 0), 1), ((1.2e-5, 0, 0), 2), ((0.01,) * 3, 8)],
)
def test_the_overlap_bridge_dilates_only_off_the_lattice(shift, cells):
    leaves = parse_octree(make_tree([(403, -397, 3)]).writeBinary(), "tree")
    odom_from_base = Pose.from_xyz_rpy(np.add((10, -10, 0), shift))
    grid = bridge(
        leaves,
        odom_from_base,
        BaseAlignedBridge(rule="overlap", origin_m=(0, 0, 0), size=(8, 8, 8)),
        0.025,
    )
    assert len(grid.occupied) == cells
    assert grid.occupied[-1] == 3 + 8 * (3 + 8 * 3)
