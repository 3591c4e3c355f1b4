"""The kernel's own answers, on OpenRAL's robots."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.kernel.minima import check_grid
from openral_census.kernel.rules import Rules
from openral_census.kernel.self_gaps import self_gaps
from openral_census.robot.sources.manifest import load_robot

JULY = ["h1", "panda_mobile", "so100_follower", "so101_follower", "ur5e"]


def cases_of(shared, name):
    return json.loads((shared / "openral" / "vectors" / f"{name}.json").read_text())["cases"]


def assert_answers(model, case, expected, *, clear_is_a_bound=False):
    given = case["grid"]
    pose = Pose(np.array(given.get("rotation", np.eye(3))), np.array(given["origin"]))
    lattice = Lattice(pose, given["resolution"], tuple(given["size"]))
    grid = Grid(lattice, np.array(sorted(given["occupied"]), np.int64))
    for margin, theirs in expected["voxel"].items():
        settings = Rules(margin_m=float(margin), tight_geometry=True)
        ours = check_grid(model, case["joints"], grid, settings)
        pair = ours.kernel_pair
        assert (ours.stops, pair is None) == (theirs["hit"], theirs["distance_m"] is None)
        if theirs["hit"]:
            assert (pair.link, pair.cell.index) == (theirs["link"], theirs["cell"])
        if pair and clear_is_a_bound and not theirs["hit"]:
            assert pair.gap_m >= theirs["distance_m"] - 1e-8
        elif pair:
            assert pair.gap_m == pytest.approx(theirs["distance_m"], abs=1e-8)

    ours, theirs = self_gaps(model, case["joints"]).least, expected["self"]
    assert (ours.stops, ours.gap_m) == (
        theirs["hit"],
        pytest.approx(theirs["distance_m"], abs=1e-8),
    )
    assert not ours.stops or list(ours.pair) == theirs["pair"]


@pytest.mark.parametrize("name", JULY)
def test_capsules_and_spheres(shared, name):
    model = load_robot(shared / f"openral/fleet/july/{name}.yaml").model
    cases = cases_of(shared, name)
    assert len(cases) == 40
    for case in cases:
        assert_answers(replace(model, self_margin_m=0.0), case, case["today"])


def test_boxes_with_and_without_tight_geometry(shared):
    model = load_robot(shared / "openral/robot.yaml").model
    boxes, cases = model.with_tight_geometry_on(()), cases_of(shared, "panda_mobile_boxes")
    assert len(cases) == 60
    for case in cases:
        assert_answers(boxes, case, case["today"]["boxes"])
        assert_answers(model, case, case["today"]["tight"], clear_is_a_bound=True)


@pytest.mark.parametrize(
    ("manifest", "has_hulls", "count"),
    [("openral/robot.yaml", False, 12_647), ("openral/robot.yaml", True, 967), (None, True, 967)],
)
def test_how_often_the_pandas_wrist_meets_itself(shared, manifest, has_hulls, count):
    model = load_robot(manifest and shared / manifest).model.only(["panda_link5", "panda_link7"])
    model = model if has_hulls else model.with_tight_geometry_on(())
    names = [joint.name for joint in model.joints]
    wrists = product(*(np.linspace(*joint.limits, 121) for joint in model.joints[-2:]))
    poses = (dict(zip(names, [0, 0, 0, -1, 0, *wrist], strict=True)) for wrist in wrists)
    assert sum(self_gaps(model, pose).least.stops for pose in poses) == count
