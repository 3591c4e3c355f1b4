import gzip
import json
from pathlib import Path

import pytest

from openral_census import InputError
from openral_census.monitor.clock import KernelClock
from openral_census.monitor.settings import CANDIDATE_ACTION, ESTOP, SAFE_ACTION, TF
from openral_census.scenes.state import State
from support.august import check_map
from support.rig import mjcf, wall
from support.traffic import (
    Bench,
    clock,
    collision,
    failure,
    joint_state,
    safety_status,
    transforms,
    voxels,
)

STILL = joint_state(swivel=0.0)
TOUCHING, FAR = voxels([2]), voxels([10])


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def test_the_warning_comes_once_and_before_any_command(bench):
    assert bench.send(STILL, FAR).verdict == "clear"
    assert bench.send(TOUCHING, STILL, voxels([2, 3])).verdict == "stop"
    assert bench.summary("violation", "source", "agrees") == [
        ("initial_configuration", "mirror", None)
    ]
    assert bench.stops[0]["live"]["classification"] is None


def test_the_least_clearance_is_kept_as_the_map_changes(bench):
    status = bench.send(STILL, FAR, voxels([4]), FAR)
    assert status.min_m == {"head": pytest.approx(0.199)}
    assert status.least_m == {"head": pytest.approx(0.049)}
    assert (status.frames_used, bench.wait(0.3).map_age_s) == (3, pytest.approx(0.3))


@pytest.mark.parametrize("order", [(collision(), ESTOP), (ESTOP, collision())])
def test_the_kernels_stop_confirms_the_warning_as_one_record(bench, order):
    bench.send(STILL, TOUCHING, CANDIDATE_ACTION, *order)
    keys = ("violation", "source", "warned", "agrees", "candidate_chunks_seen")
    assert bench.summary(*keys) == [("initial_configuration", "kernel", True, True, 1)]
    assert bench.stops[0]["kernel"]["evidence"]["link_b_or_object"] == "voxel_2"


def test_a_stop_after_an_action_is_not_initial(bench):
    bench.send(STILL, FAR, SAFE_ACTION, TOUCHING)
    assert bench.stops == []
    bench.send(collision(), ESTOP)
    assert bench.summary("violation", "agrees") == [("during_episode", True)]


@pytest.mark.parametrize(
    ("turn", "violation"), [(0.01, "initial_configuration"), (0.3, "during_episode")]
)
def test_where_actions_cannot_be_seen_motion_stands_in(tmp_path, turn, violation):
    bench = Bench(tmp_path, actions_are_visible=False)
    bench.send(joint_state(swivel=turn), FAR, STILL, TOUCHING, collision())
    assert bench.summary("violation") == [(violation,)]


@pytest.mark.parametrize(
    ("trigger", "agrees"),
    [
        (collision(gap_m=-0.004), False),
        (collision(voxel=9), False),
        (collision(link_a="tail"), False),
        (collision(link_a="attached:cup"), None),
        (collision(horizon_step=3), None),
        (collision(world_grid_origin_m=[0, 0, 0.5]), True),
        (collision(world_grid_origin_m=[0, 0, 0.515]), None),
        (collision(gap_m=float("nan")), None),
        (failure(10, "{not json"), None),
    ],
)
def test_agreement(bench, trigger, agrees):
    bench.send(STILL, TOUCHING, trigger)
    (stop,) = bench.stops
    assert stop["agrees"] is agrees
    assert ("DISAGREE" in stop["detail"]) == (agrees is False)
    assert stop["live"]["kernel_min_m"] == pytest.approx(-0.001)


def test_a_predicted_step_is_compared_at_the_kernels_joints_and_margin(bench):
    diagonal = 0.075 - 0.051 * 2**0.5
    trigger = collision(3, diagonal, horizon_step=2, joint_positions_rad=[0.7853981634])
    bench.send(STILL, voxels([3]), SAFE_ACTION, trigger)
    assert bench.summary("agrees", "joint_positions") == [(True, {"swivel": 0.7853981634})]


@pytest.mark.parametrize("traffic", [(FAR, collision(), TOUCHING), (TOUCHING, FAR, collision())])
def test_the_kernels_grid_is_found_though_topics_are_not_ordered(bench, traffic):
    bench.send(STILL, SAFE_ACTION, *traffic)
    assert bench.summary("agrees") == [(True,)]


@pytest.mark.parametrize(
    ("traffic", "violation"),
    [
        ([failure(kind="collision", collision_kind="self"), ESTOP], "self_collision"),
        ([failure(5, detail="field=voxel_unavailable")] * 3, "stale_input"),
        ([failure(3, detail="voxel_stale"), failure(254)], "stale_input"),
        ([failure(5, state="nan_in_action"), ESTOP], "other_failure"),
        ([failure(1, measured_n=200), ESTOP], "other_failure"),
        ([ESTOP, ESTOP], "external_estop"),
    ],
)
def test_other_stops_are_named_for_what_they_are(bench, traffic, violation):
    bench.send(STILL, FAR, *traffic)
    assert bench.summary("violation", "agrees") == [(violation, None)]


def test_a_stop_with_no_map_is_recorded_as_unknown(bench):
    bench.send(STILL, collision())
    assert bench.summary("status", "live", "agrees", "capture") == [("unknown", None, None, None)]


def test_clearing_the_latch_starts_an_episode_and_drops_the_old_inputs(bench):
    bench.send(STILL, FAR, SAFE_ACTION, TOUCHING, collision(), ESTOP, safety_status(True))
    status = bench.send(joint_state(swivel=0.5), safety_status(False))
    assert (status.episode, status.verdict, status.least_m) == (2, "unknown", {})
    bench.send(STILL, TOUCHING)
    assert bench.summary("episode", "violation") == [
        (1, "during_episode"),
        (2, "initial_configuration"),
    ]


def test_a_latch_that_is_cleared_with_the_pose_unchanged_is_no_reset(bench):
    bench.send(STILL, FAR, SAFE_ACTION, TOUCHING, collision(), ESTOP, safety_status(True))
    bench.wait(0.6)
    bench.send(safety_status(False), STILL, TOUCHING, collision(), ESTOP, safety_status(True))
    assert bench.summary("episode", "violation") == [(1, "during_episode")] * 2
    assert [start["verdict"] for start in bench.starts] == ["clear"]


def test_a_monitor_started_beside_a_latched_kernel_sees_its_reset(bench):
    bench.send(safety_status(True), STILL, TOUCHING, safety_status(False), STILL, TOUCHING)
    assert bench.summary("episode", "source") == [(1, "mirror"), (2, "mirror")]


def test_an_action_after_a_stop_shows_that_the_kernel_was_reset(bench):
    bench.send(STILL, FAR, ESTOP)
    bench.wait(0.6)
    assert bench.send(SAFE_ACTION).episode == 2


def test_a_clock_that_jumps_back_drops_the_old_map_even_one_still_in_flight(bench):
    bench.send(joint_state(40.0, swivel=0.0), voxels([10], 40.0), SAFE_ACTION)
    status = bench.send(clock(40.0), clock(0.1), joint_state(0.1, swivel=0.0), voxels([2], 40.1))
    assert (status.episode, status.verdict, status.before_first_action) == (2, "unknown", True)
    status = bench.send(voxels([10], 0.2))
    assert (status.episode, status.verdict, bench.stops) == (2, "clear", [])


def test_simulated_stamps_need_a_clock_and_the_message_shows_both_times(tmp_path):
    traffic = (joint_state(12.0, swivel=0.0), voxels([10], 12.0))
    for use_sim_time, now in ((False, "1800000000.0 s"), (True, "0.0 s")):
        bench = Bench(tmp_path, clock=KernelClock(lambda: 1.8e9, use_sim_time=use_sim_time))
        status = bench.send(*traffic)
        assert status.verdict == "unknown"
        assert "stamped 12.0 s" in status.reason
        assert status.reason.endswith(now)
        assert bench.send(clock(12.0), *traffic).verdict == "clear"


def test_check_repeats_a_saved_grid(bench, tmp_path):
    assert bench.monitor.save(0.0) is None
    bench.send(joint_state(swivel=0.3), voxels([4, 9]))
    bench.monitor.save(bench.now_s)
    (stop,) = bench.stops
    repeated = check_map(bench.folder / stop["capture"], robot=tmp_path / "rig.yaml")
    assert stop["violation"] == "on_demand"
    assert (repeated["live"], repeated["links"]) == (stop["live"], stop["links"])
    turned = check_map(bench.folder / stop["capture"], [0.0], robot=tmp_path / "rig.yaml")
    assert turned["live"]["kernel_min_m"] == pytest.approx(0.049)


@pytest.mark.parametrize(
    ("turn", "base_x", "gap_m", "name"),
    [
        (0.0, None, 0.015, "within_envelope"),
        (0.0, -0.1, 0.115, "UNEXPLAINED"),
        (0.0, 0.02, 0.0, "real_contact"),
        (0.785, None, 0.0, "real_contact"),
    ],
)
def test_a_scene_classifies_at_the_reported_base_and_arm(tmp_path, turn, base_x, gap_m, name):
    (tmp_path / "s.xml").write_text(mjcf(wall(0.015)))
    bench = Bench(tmp_path, state=State("s", 1, file=tmp_path / "s.xml"))
    if base_x is not None:
        bench.send((TF, transforms(("odom", "stand", (base_x, 0, 0)))))
    bench.send(joint_state(swivel=turn), TOUCHING)
    (stop,) = bench.stops
    assert stop["live"]["classification"] == name
    assert stop["links"]["head"]["certified_gap_m"] == pytest.approx(gap_m)
    assert "assumed to be where they were at reset" in stop["assumptions"][0]


def test_the_first_formats_saved_grid_opens(bench, tmp_path):
    record = check_map(Path(__file__).with_name("format_1.json.gz"), robot=tmp_path / "rig.yaml")
    assert record["live"]["kernel_min_m"] == pytest.approx(0.049)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2 is newer"),
        ({"occupied": [16]}, "outside the 16 cells"),
        ({"joint_positions": {}}, "no position for joint swivel"),
        ({"lattice": None}, "lattice"),
    ],
)
def test_a_damaged_saved_grid_is_refused(bench, tmp_path, change, message):
    saved = json.loads(gzip.decompress(Path(__file__).with_name("format_1.json.gz").read_bytes()))
    (tmp_path / "grid.json").write_text(json.dumps(saved | change))
    with pytest.raises(InputError, match=f"grid.json: .*{message}"):
        check_map(tmp_path / "grid.json", robot=tmp_path / "rig.yaml")
