"""Sweeps of the rig, whose cube shows a face or a corner to the wall as it turns."""

import math

import numpy as np
import pytest

from openral_census.repair.sweep import sweep_state
from openral_census.report.sweep import findings
from openral_census.report.sweep_plot import sweep_page
from openral_census.scenes.state import State
from support.august import load_setup
from support.rig import manifest, wall, write_rig

CORNER_FIRST = f'<keyframe><key name="reset" qpos="{math.pi / 4}"/></keyframe>'


def sweep_rig(folder, *arguments, poses=None, **options):
    scene, robot = write_rig(folder, *arguments, **options)
    # Under `overlap`, a slip of 2 µm would make every pose within a cell of the wall marginal.
    setup = load_setup(robot, overrides={"bridge.rule": "centre"})
    return sweep_state(State("rig", 1, file=scene), setup, samples=200, poses=poses)


def test_curves_ceiling_and_share_follow_the_geometry(tmp_path):
    robot = manifest()
    robot["collision_geometry"][0]["shape"]["half_extents_m"] = [0.06] * 3
    sweep = sweep_rig(tmp_path, wall(0.03), robot=robot, extra=CORNER_FIRST, poses={"far": [4.0]})

    def gap_m(turn):
        return 0.075 - 0.06 * (np.abs(np.cos(turn)) + np.abs(np.sin(turn)))

    (joint,) = sweep.joints
    assert (joint.positions[0], joint.positions[-1]) == (-3, 3)
    expected_m = gap_m(np.array(joint.positions))
    # An overlap may be shallower along another axis.
    assert np.maximum(joint.minima_m.ideal["head"], 0) == pytest.approx(np.maximum(expected_m, 0))
    assert sweep.ceilings[0].minimum_m.live == pytest.approx(0.015, abs=2e-5)
    turns = np.random.default_rng(0).uniform(-3, 3, 200)
    assert sweep.samples.clear_on_both == (gap_m(turns) > 0).sum() > 0
    assert (sweep.dominant_link, sweep.dominant_moved_by) == ("head", ("swivel",))
    assert (sweep.poses["reset"].clear.live, sweep.poses["zeros"].clear.live) == (False, True)
    assert not sweep.poses["far"].within_limits
    assert sweep.arm_can_help is True


def test_it_says_when_no_arm_pose_can_help(tmp_path):
    sweep = sweep_rig(tmp_path, wall(0.01))
    assert (sweep.arm_can_help, sweep.samples.clear_on_both) == (False, 0)
    assert findings(sweep)[0].startswith("NO ARM POSE CAN HELP: head")


def test_an_empty_map_clears_no_pose(tmp_path):
    sweep = sweep_rig(tmp_path, "")
    assert (sweep.status, sweep.arm_can_help) == ("unknown", None)
    assert (sweep.samples.clear.live, sweep.samples.unknown.live) == (0, 200)
    assert "UNKNOWN" in sweep_page(sweep, "empty")


def test_names_stay_text_in_the_plot(tmp_path):
    robot, name = manifest(), "</script><b>head"
    robot["joints"][0]["child_link"] = robot["collision_geometry"][0]["link_name"] = name
    page = sweep_page(sweep_rig(tmp_path, wall(0.01), robot=robot), "<i>title")
    assert "<i>title" not in page
    assert "<b>head" not in page
    assert r"\u003cb\u003ehead" not in page
    assert '"name":"&lt;\\u002fscript&gt;&lt;b&gt;head"' in page
    assert "<script src" not in page
