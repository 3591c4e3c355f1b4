"""The staged test against a cell-by-cell transcription of it, with coal for the hull."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from openral_census.kernel.minima import check_grid, tripping_cells
from openral_census.kernel.rules import Rules
from openral_census.robot.shapes import DOP_AXES
from openral_census.robot.sources.manifest import load_robot
from support.rig import check_rig, manifest, wall, write_profile
from support.shapes import coal_gap, generators, random_pose
from support.twins import box_gaps, cell_centres


@pytest.fixture(scope="module")
def model(shared):
    return load_robot(shared / "openral" / "robot.yaml").model


def staged_twin(model, joints, grid, margin, calls):
    half, gaps = grid.lattice.resolution_m / 2, {}
    centres = cell_centres(grid.lattice, grid.occupied)
    for box, pose in model.placed(joints, grid.lattice.grid_from_base):
        by_box = box_gaps(pose.rotation, pose.translation, box.half_extents_m, centres, half)
        gaps[box.link] = by_box.copy()
        for index, centre in enumerate(centres if box.tight else ()):
            low, high = box.tight.lower_m, box.tight.upper_m
            along = DOP_AXES @ pose.inverse().apply(centre)
            reach = half * np.abs(DOP_AXES @ pose.rotation.T).sum(axis=1)
            middle = pose.apply((low + high)[:3] / 2)
            spread = np.abs(pose.rotation) @ (high - low)[:3] / 2
            d = max(
                *(low - along - reach),
                *(along - reach - high),
                *(np.abs(centre - middle) - spread - half),
            )
            if d <= margin and box.tight.hull and calls:
                calls -= 1
                cube = Shape(Kind.BOX, np.full(3, half), Pose(translation=centre))
                apart = coal_gap(Shape(Kind.MESH, np.zeros(3), pose, box.tight.hull), cube)
                d = max(d, apart) if apart > 0 else d
            gaps[box.link][index] = max(d, by_box[index]) if d <= margin else d
    return gaps


@settings(max_examples=40)
@given(rng=generators, margin=st.sampled_from([0.0, 0.02]), calls=st.sampled_from([0, 3, 32]))
def test_the_mirror_equals_the_staged_twin_and_only_removes_stops(model, rng, margin, calls):
    joints = {joint.name: rng.uniform(*joint.limits) for joint in model.joints}
    lattice = Lattice(
        random_pose(rng, 0.01) @ Pose.from_xyz_rpy([-1.5] * 3), 0.015, (200, 200, 200)
    )
    near_boxes = [
        pose.translation + rng.normal(0, 0.09, (25, 3)) for _, pose in model.placed(joints)
    ]
    x, y, z = (lattice.grid_from_base.apply(np.concatenate(near_boxes)) // 0.015).astype(int).T
    grid = Grid(lattice, np.unique(x + 200 * (y + 200 * z)))
    tight = Rules(margin_m=margin, tight_geometry=True, hull_calls=calls)

    minima = check_grid(model, joints, grid, tight)
    trips = tripping_cells(model, joints, grid, tight)
    by_boxes = tripping_cells(model, joints, grid, Rules(margin_m=margin))
    for link, gaps in staged_twin(model, joints, grid, margin, calls).items():
        assert minima.links[link].gap_m == pytest.approx(gaps.min(), abs=1e-6)
        assert list(trips[link]) == list(grid.occupied[gaps <= margin])
        assert set(trips[link]) <= set(by_boxes[link])


def test_the_axes_are_in_the_order_of_openrals_manifest(model):
    hulls = [box.tight for box in model.shapes if box.tight and box.tight.hull]
    assert len(hulls) == 3
    for tight in hulls:
        along = tight.hull.vertices @ DOP_AXES.T
        assert along.min(axis=0) == pytest.approx(tight.lower_m, abs=1e-6)
        assert along.max(axis=0) == pytest.approx(tight.upper_m, abs=1e-6)


def test_a_record_names_the_links_that_had_tight_geometry(tmp_path):
    ball, document = '<geom size="0.03"/>', manifest()
    document["collision_geometry"][0]["tight_geometry"] = {
        "dop_lo_m": [-0.03] * 13,
        "dop_hi_m": [0.03] * 13,
    }
    in_range = {"max_range_m": 2.0}
    profile = write_profile(tmp_path, "current", map=in_range)
    current = check_rig(tmp_path, wall(0.002), link=ball, robot=document, profile=profile)
    assert current["tight_geometry_links"] == ["head"]
    assert current["live"]["kernel_min_m"] == pytest.approx(0.045 - 0.03)

    boxes_only = write_profile(tmp_path, "current", map=in_range, kernel={"tight_geometry": False})
    record = check_rig(tmp_path, wall(0.002), link=ball, robot=document, profile=boxes_only)
    assert (record["tight_geometry_links"], record["live"]["stops"]) == ([], True)
    assert "the manifest has none" in check_rig(tmp_path, profile="current")["warnings"][0]
