"""The kernel's own answers, on OpenRAL's robots."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from openral_census import InputError
from openral_census.census.setup import load_setup
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.kernel.checks import CHECKS
from openral_census.kernel.checks.check import Case
from openral_census.kernel.engine.batch import checker_of
from openral_census.kernel.judge import judge
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.minima import check_grid
from openral_census.kernel.rules import Rules
from openral_census.kernel.self_gaps import self_gaps
from openral_census.kernel.situation import Situation
from openral_census.robot.sources.manifest import load_robot

JULY = ["h1", "panda_mobile", "so100_follower", "so101_follower", "ur5e"]


def cases_of(shared, name):
    return json.loads((shared / "openral" / "vectors" / f"{name}.json").read_text())["cases"]


def grid_of(case):
    given = case["grid"]
    pose = Pose(np.array(given.get("rotation", np.eye(3))), np.array(given["origin"]))
    lattice = Lattice(pose, given["resolution"], tuple(given["size"]))
    return Grid(lattice, np.array(sorted(given["occupied"]), np.int64))


def assert_answers(model, case, expected, *, clear_is_a_bound=False):
    grid = grid_of(case)
    for margin, theirs in expected["voxel"].items():
        settings = Rules(margin_m=float(margin), tight_geometry=True)
        ours = check_grid(model, case["joints"], grid, settings)
        pair = ours.kernel_pair
        assert ours.stops == theirs["hit"]
        assert (pair is None) == (theirs["distance_m"] is None)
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


@pytest.mark.parametrize("name", JULY)
def test_julys_kernel(shared, name):
    model = load_robot(shared / f"openral/fleet/july/{name}.yaml").model
    model = replace(model, self_margin_m=0.0)
    for case in cases_of(shared, name):
        situation = Situation(case["joints"], {LIVE: Map(grid_of(case))})
        for margin, theirs in case["july"]["voxel"].items():
            rules = Rules(version="july-2026", margin_m=float(margin))
            ours = Case(model, rules, situation)
            first, least = CHECKS["world"].measure(ours)[0], ours.minima.kernel_pair
            assert first.trips == theirs["hit"]
            assert (least and least.gap_m) == pytest.approx(theirs["distance_m"], abs=1e-8)
            assert not first.trips or (first.link, first.cell.index) == (
                theirs["link"],
                theirs["cell"],
            )

            rules = rules.model_copy(update={"checks": ("world",)})
            batch = checker_of(model, model.joints, situation, rules, believes_any_joints=True)
            rows = np.array([[case["joints"][joint.name] for joint in model.joints]])
            outcome = judge(model, situation, rules).outcome
            assert batch.stops(rows).tolist() == [outcome != "clear"]

        pairs, theirs = CHECKS["self"].measure(ours), case["july"]["self"]
        assert pairs[0].trips == theirs["hit"]
        assert min(pair.gap_m for pair in pairs) == pytest.approx(theirs["distance_m"], abs=1e-8)
        assert not pairs[0].trips or [pairs[0].link, pairs[0].other] == theirs["pair"]


def test_julys_kernel_has_no_boxes_and_starts_its_prediction_wider():
    with pytest.raises(InputError, match="has only capsules"):
        load_setup(overrides={"kernel.version": "july-2026"})
    rules = Rules(version="july-2026", margin_m=0.0)
    assert [rules.predicted_margin_m(step) for step in (0, 1)] == [0.01, 0.02]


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
