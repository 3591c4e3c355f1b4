"""What begins an episode, what counts as one stop, and how old an input is."""

import pytest

from openral_census.monitor.clock import KernelClock
from openral_census.monitor.settings import ESTOP, SAFE_ACTION, TF
from support.traffic import (
    Bench,
    action,
    clock,
    collision,
    failure,
    header,
    joint_state,
    safety_status,
    transforms,
    voxels,
)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def inputs(time_s=0.0, cell=10):
    return joint_state(time_s, swivel=0.0), voxels([cell], time_s)


@pytest.mark.parametrize("stamps", [[39.9], [39.5] * 5, [3], [3, 3.1], [900]])
def test_a_late_or_wild_stamp_begins_no_episode(bench, stamps):
    bench.send(*inputs(39.9), *inputs(40), SAFE_ACTION)
    bench.send(*(joint_state(time_s, swivel=0.0) for time_s in stamps))
    status = bench.send(*(message for time_s in (40.1, 40.2, 40.3) for message in inputs(time_s)))
    assert (status.episode, status.verdict, status.before_first_action) == (1, "clear", False)


def test_stamps_that_all_start_again_do_and_lose_nothing(bench):
    status = bench.send(*inputs(40), SAFE_ACTION, *inputs(0.1, cell=2), inputs(0.2)[0])
    assert (status.episode, status.verdict) == (2, "stop")
    assert [start["verdict"] for start in bench.starts] == ["clear", "stop"]


@pytest.mark.parametrize(("then_s", "episode"), [(40.1, 1), (70, 2), (0.5, 2)])
def test_a_silence_begins_one_unless_time_was_only_paused(bench, then_s, episode):
    bench.send(clock(40), *inputs(40), SAFE_ACTION)
    bench.wait(30)
    status = bench.send(*inputs(then_s), clock(then_s), *inputs(then_s))
    assert (status.episode, status.verdict) == (episode, "clear")


def test_one_reset_that_shows_in_two_ways_is_one(bench):
    bench.send(clock(40), *inputs(40), ESTOP, safety_status(True), safety_status(False))
    assert bench.send(clock(0.1), *inputs(0.1)).episode == 2


def test_a_transform_from_before_a_reset_does_not_shut_out_the_new_ones(bench):
    def base_at(x, time_s):
        return TF, transforms(("odom", "stand", (x, 0, 0)), time_s=time_s)

    bench.send(clock(40), *inputs(40), clock(0.1), base_at(9, 40), base_at(1, 0.1))
    assert bench.monitor.observer.odom_from_base().translation[0] == 1


def test_inputs_age_by_simulated_time_and_go_stale_when_it_stops(bench):
    bench.send(clock(10), *inputs(10))
    for step in range(1, 6):
        bench.wait(0.5)
        assert bench.send(clock(10 + step / 20)).verdict == "clear"
    assert bench.wait(1.1).verdict == "unknown"
    assert bench.send(*inputs(10.25)).verdict == "clear"
    assert "stale" in bench.send(clock(11.5)).reason


def test_a_stop_is_compared_though_stamps_are_on_another_clock(bench):
    assert bench.send(clock(500), *inputs(40, cell=2), collision()).verdict == "unknown"
    assert bench.summary("violation", "agrees") == [("initial_configuration", True)]


def test_two_stops_that_a_backlog_brings_together_are_two(bench):
    first, second = collision(), collision()
    first.header, second.header = header("", 40), header("", 42)
    bench.send(*inputs(cell=2), first, first, second)
    assert bench.summary("episode", "warned") == [(1, True), (2, False)]


def test_a_stream_of_estops_is_one_stop_and_so_is_one_while_known_to_be_latched(bench):
    bench.send(*inputs())
    for _ in range(10):
        bench.wait(0.2)
        bench.send(ESTOP)
    bench.send(safety_status(True, 106))
    bench.wait(3)
    bench.send(ESTOP)
    assert bench.summary("violation") == [("external_estop",)]


def test_a_refusal_is_one_for_each_reason_whatever_its_figures_and_hides_no_estop(bench):
    bench.send(*(failure(3, sensor_id=s, staleness_ms=1000 + n) for n in range(30) for s in "ab"))
    bench.send(ESTOP)
    assert bench.summary("violation") == [("stale_input",)] * 2 + [("external_estop",)]


def test_an_advisory_does_not_latch_so_the_next_action_is_no_reset(bench):
    bench.send(*inputs(), SAFE_ACTION, collision(link_a="attached:cup"))
    bench.wait(0.6)
    assert (bench.send(SAFE_ACTION).episode, len(bench.stops)) == (1, 1)


@pytest.mark.parametrize(
    ("traffic", "violation"),
    [((), "unheard"), ((ESTOP,), "external_estop"), ((ESTOP, collision()), "during_episode")],
)
def test_a_latch_is_a_stop_even_if_its_trigger_is_lost(bench, traffic, violation):
    bench.send(safety_status(False), *inputs(), SAFE_ACTION, safety_status(True), *traffic)
    assert (bench.wait(0.3).verdict, bench.summary("violation")) == ("unknown", [(violation,)])


def test_once_the_hal_speaks_the_vendors_joints_are_not_read(bench):
    assert "other names, such as j1" in bench.send(joint_state(j1=0.0), voxels([3])).reason
    hal = ("/openral_hal_rig/joint_states", joint_state(swivel=0.0))
    assert bench.send(hal, joint_state(swivel=0.7)).min_m["head"] == pytest.approx(0.024)
    bench.wait(1.1)
    assert "/openral_hal_rig/joint_states: swivel is stale" in bench.send(*inputs()).reason


@pytest.mark.parametrize(("time", "late_s"), [("simulated", 30), ("system", 3)])
def test_a_backlog_of_every_sender_is_no_reset_where_a_clock_tells_the_time(tmp_path, time, late_s):
    bench = Bench(tmp_path, clock=KernelClock(lambda: 40.0 if time == "system" else 1.8e9))
    bench.send(*[clock(40)] * (time == "simulated"), *inputs(39.9), *inputs(40), SAFE_ACTION)
    bench.send(*inputs(40 - late_s), *inputs(40.1 - late_s))
    status = bench.send(*inputs(40.1))
    assert (status.episode, status.verdict, status.before_first_action) == (1, "clear", False)


def test_a_sender_with_no_stamps_hides_no_reset(bench):
    bench.send(voxels([10], 39.9), voxels([10], 40), SAFE_ACTION)
    for time_s in (0.1, 0.2, 0.3):
        status = bench.send(voxels([2], time_s), joint_state(swivel=0.0))
    assert (status.episode, status.verdict) == (2, "stop")


def test_a_kernel_that_is_reset_before_its_scene_begins_one_episode(bench):
    bench.send(clock(40), *inputs(40), SAFE_ACTION, *inputs(40, cell=2), collision())
    bench.send(safety_status(True), joint_state(40, swivel=0.06), safety_status(False))
    bench.send(*inputs(40.1, cell=2))
    bench.send(clock(0.1), *inputs(0.1), SAFE_ACTION)
    assert [start["verdict"] for start in bench.starts] == ["clear", "clear"]
    assert "the scene was then reset" in bench.stops[1]["detail"]


def test_a_jump_of_a_simulated_arm_is_a_reset_and_a_fast_motion_is_not(bench):
    def episode_at(time_s, position):
        bench.wait(0.03)
        joints = joint_state(time_s, swivel=position)
        return bench.send(clock(time_s), joints, voxels([10], time_s), SAFE_ACTION).episode

    assert [episode_at(5 + n * 0.03, n * 0.1) for n in range(8)] == [1] * 8
    assert episode_at(5.24, 0.0) == 2


def test_an_action_from_before_a_reset_is_not_the_first_after_it(bench):
    bench.send(clock(40), *inputs(40), SAFE_ACTION, clock(0.1))
    bench.send((SAFE_ACTION, action(0, [0.0], time_s=40)), *inputs(0.1, cell=2), collision())
    assert bench.summary("episode", "violation") == [(2, "initial_configuration")]


@pytest.mark.parametrize("order", [(failure(7), ESTOP), (ESTOP, failure(7))])
def test_a_person_who_stops_the_robot_twice_in_one_way_makes_two_stops(bench, order):
    for traffic in (order, order, (failure(7),)):
        bench.send(*inputs(), *traffic)
        bench.wait(1)
    assert [stop["kernel"]["kind"] for stop in bench.stops] == ["human"] * 2
    assert "other than the kernel" in bench.stops[0]["detail"]


@pytest.mark.parametrize("apart_s", [0.01, 0.3])
def test_advisories_are_one_record_and_the_one_that_latches_is_another(bench, apart_s):
    bench.send(safety_status(False), *inputs(), SAFE_ACTION)
    for gap_m in (-0.001, -0.002, -0.002, -0.002):
        bench.wait(apart_s)
        bench.send(collision(gap_m=gap_m, link_a="attached:cup"))
    bench.send(ESTOP, safety_status(True))
    assert bench.summary("violation") == [("advisory",), ("during_episode",)]


@pytest.mark.parametrize(
    ("then", "violation"), [((), "during_episode"), ((SAFE_ACTION,), "advisory")]
)
def test_with_no_status_only_the_next_action_shows_an_advisory(bench, then, violation):
    bench.send(*inputs(), SAFE_ACTION, collision(link_a="attached:cup"), *then)
    assert bench.summary("violation") == [(violation,)]
