"""OpenRAL's published figures on repair, and fixes of RoboCasa states.

`benchmarks/fix.py` confirms a fix for every stop of the 240.
"""

from dataclasses import replace

import pytest

from openral_census.census.posing import assess_state
from openral_census.records.conversion import record_of
from openral_census.records.repair import FixOptions
from openral_census.repair.fix import fix_state
from openral_census.repair.saving import save_states
from openral_census.repair.sweep import sweep_state
from openral_census.scenes.sources.catalogue import Selection


def real_state(shared, name):
    return Selection([shared / "robocasa" / "states" / f"{name}.xml.gz"]).one


def mm(figure):
    return pytest.approx(figure / 1000, abs=1e-5)


@pytest.fixture(scope="module")
def fridge(shared, setup, once):
    state = real_state(shared, "fridge_L30")
    return once("fridge_sweep", lambda: sweep_state(state, setup, samples=1500))


@pytest.fixture(scope="module")
def utensil(shared, setup, once):
    state = real_state(shared, "utensil_L02")
    return once("utensil_sweep", lambda: sweep_state(state, setup, samples=1500))


def test_few_joints_move_the_dominant_links(fridge, utensil):
    assert (utensil.dominant_link, utensil.dominant_moved_by) == ("panda_link1", ("panda_joint1",))
    assert fridge.dominant_link == "panda_link2"
    assert fridge.dominant_moved_by == ("panda_joint1", "panda_joint2")


def test_the_base_sets_the_ceiling(fridge):
    assert max(fridge.joints[0].minima_m.ideal["panda_link1"]) == mm(19.77)
    # The peak itself lies between two steps of the sweep.
    assert fridge.ceilings[0].minimum_m.ideal == mm(19.78)


def test_named_poses(fridge, utensil):
    for sweep, ready, zeros in ((fridge, -7.75, 19.77), (utensil, -5.22, -5.22)):
        assert sweep.poses["ready"].minimum_m.ideal == mm(ready)
        assert sweep.poses["zeros"].minimum_m.ideal == mm(zeros)
        assert sweep.poses["zeros"].self_collides
        assert not sweep.poses["ready"].self_collides


def test_random_poses(fridge, utensil):
    assert (fridge.samples.best_m.ideal, fridge.samples.clear.ideal) == (mm(16.12), 9)
    assert utensil.samples.best_m.ideal == mm(23.85)
    # The published 481 ± 18 is of another draw, and counts poses with the hand in a cabinet.
    assert utensil.samples.clear.ideal == 456


@pytest.mark.parametrize(
    ("name", "arm_fixes"),
    [
        pytest.param("fridge_L30", False, id="under a ceiling"),
        pytest.param("fridge_L02", True, id="a link in contact"),
        pytest.param("fridge_L09", False, id="the column in contact"),
        pytest.param("utensil_L01", False, id="only on the live map"),
    ],
)
def test_check_calls_the_written_fix_clear(shared, setup, tmp_path, name, arm_fixes):
    state = real_state(shared, name)
    repair = fix_state(state, setup, FixOptions())
    assert [answer.fixed for answer in repair.answers] == [arm_fixes, True, True]
    assert repair.chosen.displacement.change_m < 0.075
    assert repair.chosen.keeps_reach

    save_states({state: repair.accepted}, tmp_path / "fixed.xml")
    record = record_of(
        assess_state(fixed := replace(state, file=tmp_path / "fixed.xml"), setup), fixed
    )
    assert (record.status, record.stops) == ("ok", False)
    assert record.live.kernel_min_m == repair.accepted.clearance.live_m >= 0.0125
    assert record.ideal.kernel_min_m == repair.accepted.clearance.ideal_m >= 0.0125
    assert record.verdict == "clear"


def test_the_base_steps_round_a_stool_behind_it(shared, setup):
    answer = fix_state(real_state(shared, "fridge_L14"), setup, FixOptions(move="base")).chosen
    assert answer.after.contacts == ()
    assert abs(answer.displacement.joints["mobilebase0_joint_mobile_side"]) > 0.1
