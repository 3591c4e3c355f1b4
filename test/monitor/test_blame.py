"""Whether the measured pose or the command is to blame. The rig's box turns toward cell 3."""

import numpy as np
import pytest

from openral_census.geometry.pose import Pose
from openral_census.monitor.settings import CANDIDATE_ACTION, ESTOP, SAFE_ACTION
from support.august import check_map
from support.traffic import Bench, action, collision, joint_state, voxels
from support.twins import box_gaps

STILL, NEAR = joint_state(swivel=0.0), voxels([3])
POSITION, DELTA = 0, 5


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def gap_at(turn):
    rotation, cell = Pose.from_xyz_rpy((0, 0, 0), (0, 0, turn)).rotation, [[0.0875, 0.0125, 0.0125]]
    return float(box_gaps(rotation, np.zeros(3), np.full(3, 0.051), np.array(cell), 0.0125)[0])


def turning(*turns):
    """The damping takes a little of each."""
    return CANDIDATE_ACTION, action(DELTA, *([0, 0, 0, 0, 0, turn * 1.0025] for turn in turns))


def test_a_predicted_step_has_its_own_margin_and_check_repeats_it(bench, tmp_path):
    bench.send(
        STILL, NEAR, turning(0.1, 0.1, 0.25), collision(3, gap_at(0.45), horizon_step=2), ESTOP
    )
    (stop,) = bench.stops
    assert (stop["violation"], stop["blame"], stop["agrees"]) == ("during_episode", "command", True)
    assert stop["step"] == {"horizon_step": 2, "control_mode": DELTA, "extra_margin_m": 0.02}
    assert (stop["margin_m"], stop["live"]["stops"]) == (0.02, True)
    assert stop["joint_positions"] == {"swivel": pytest.approx(0.45)}
    assert (stop["measured"]["verdict"], stop["measured"]["kernel_min_m"]) == (
        "clear",
        pytest.approx(0.024),
    )
    assert (
        "the command is to blame, at step 2 of an action, with 20 mm more margin" in stop["detail"]
    )
    again = check_map(bench.folder / stop["capture"], robot=tmp_path / "rig.yaml")
    assert (again["verdict"], again["live"]) == ("stop", stop["live"])
    assert [start["verdict"] for start in bench.starts] == ["clear"]


@pytest.mark.parametrize(
    ("candidate", "step", "turn", "said"),
    [
        (turning(0.1, 0.1), 1, 0.2, "under profile"),
        (turning(0.7, 0, 0), 2, 0.7, "stops already at step 1"),
        ((CANDIDATE_ACTION, action(POSITION, [0], [0], [0.7])), 2, 0.7, "under profile"),
    ],
    ids=["beyond that step's margin", "an earlier step trips", "a position has no extra margin"],
)
def test_a_stop_that_the_steps_margin_does_not_explain_disagrees(
    bench, candidate, step, turn, said
):
    bench.send(STILL, NEAR, candidate, collision(3, gap_at(turn), horizon_step=step))
    (stop,) = bench.stops
    assert stop["agrees"] is False
    assert said in stop["detail"]


@pytest.mark.parametrize(
    ("inputs", "violation", "blame", "start"),
    [
        ((STILL, voxels([2])), "initial_configuration", "measured_pose", "stop"),
        ((voxels([2]),), "initial_configuration", None, "unknown"),
    ],
)
def test_a_command_is_not_blamed_unless_the_measured_pose_is_seen_to_pass(
    bench, inputs, violation, blame, start
):
    bench.send(*inputs, (CANDIDATE_ACTION, action(POSITION, [0.0])), collision(horizon_step=0))
    assert bench.summary("violation", "blame", "agrees") == [(violation, blame, True)]
    assert [each["verdict"] for each in bench.starts] == [start]


def test_the_refused_action_is_found_though_it_comes_after_its_stop(bench):
    passed = action(DELTA, [0] * 6, [0] * 6, [0] * 6, time_s=1.0)
    bench.send(STILL, NEAR, (CANDIDATE_ACTION, passed), (SAFE_ACTION, passed))
    bench.send(collision(3, gap_at(0.3) + 0.002, horizon_step=2), turning(0.1, 0.1, 0.1))
    assert bench.summary("agrees", "joint_positions") == [(False, {"swivel": pytest.approx(0.3)})]


def test_the_pose_at_a_stop_is_found_among_those_of_a_fast_arm(bench):
    bench.send(NEAR, SAFE_ACTION, joint_state(swivel=0.7), voxels([2]))
    bench.send(collision(2, gap_at(0.7) - 0.025))
    bench.send(*(joint_state(swivel=0.1 + step / 1000) for step in range(300)))
    assert bench.summary("joint_positions") == [({"swivel": 0.7},)]


@pytest.mark.parametrize(
    ("traffic", "agrees", "said"),
    [
        ([(SAFE_ACTION, action(DELTA, [0] * 6))], False, "THEY DISAGREE"),
        ([(SAFE_ACTION, action(POSITION, [0]))], None, "does not check the measured pose"),
        ([NEAR, (SAFE_ACTION, action(DELTA, [0] * 6))], None, "had become clear"),
    ],
)
def test_a_warning_admits_that_an_action_passed(bench, traffic, agrees, said):
    bench.send(STILL, voxels([2]), *traffic)
    (warning,) = bench.stops
    assert (warning["source"], warning["agrees"]) == ("mirror", agrees)
    assert said in warning["detail"]


@pytest.mark.parametrize(
    ("turn", "changes", "blame", "start"),
    [
        (0.0, {}, "measured_pose", "stop"),
        (0.1, {}, None, "unknown"),
        (0.1, {"link_a": "attached:cup"}, None, "unknown"),
    ],
    ids=["told to hold still", "the mirror passes both", "not mirrored"],
)
def test_a_stop_that_the_mirror_cannot_explain_leaves_no_clear_start(
    bench, turn, changes, blame, start
):
    candidate = CANDIDATE_ACTION, action(POSITION, [turn])
    bench.send(STILL, NEAR, candidate, collision(3, horizon_step=0, **changes), ESTOP)
    assert (bench.summary("blame"), bench.starts[0]["verdict"]) == ([(blame,)], start)
