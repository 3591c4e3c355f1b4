"""Today's kernel, from its parameters. The rig's box ends at x = 0.051, and cell 2 begins at 0.05."""

import json
from dataclasses import replace

import numpy as np
import pytest
import yaml

from openral_census import check_map
from openral_census.census.setup import load_setup
from openral_census.monitor import settings as topics
from openral_census.monitor.gate import StartGate
from openral_census.records.monitor_folder import read_lines, read_summary
from support.august import NO_PROFILE
from support.commands import census
from support.rig import write_yaml
from support.traffic import (
    Bench,
    action,
    clock,
    collision,
    failure,
    header,
    held,
    joint_state,
    make,
    region,
    replayed,
    safety_status,
    stamp,
    voxels,
    world_state,
    write_bag,
)

CARRIES = {"attached_collision_enabled": True}
GRASPS = CARRIES | {"grasp_allowance_enabled": True, "grasp_contact_links": ["head"]}
WORKS = CARRIES | {
    "workspace_contact_enabled": True,
    "workspace_contact_links": ["head"],
    "workspace_contact_max_speed_mps": 0.5,
    "workspace_contact_max_lead_m": 0.1,
    "workspace_contact_control_period_s": 0.05,
}


@pytest.fixture
def kernel(shared, tmp_path):
    """A monitor of the rig's kernel, with these parameters changed."""

    def bench(**changes):
        dump = yaml.safe_load((shared / "faults/bags/provider_stop/kernel_params.yaml").read_text())
        dump["/openral_safety_kernel"]["ros__parameters"] |= {"exemption_provider": ""} | changes
        file = write_yaml(tmp_path / "kernel_params.yaml", dump)
        return Bench(tmp_path, setup=load_setup(kernel_params=file, needs_a_sensor=False))

    return bench


def at(bench, time_s, cells, *more, swivel=0.0):
    bench.wait(0.05)
    now = (clock(time_s), joint_state(time_s, swivel=swivel), voxels(cells, time_s))
    return bench.send(*now, *more)


def box_round_cell_2(time_s, half_m=0.05):
    return region((0.06, 0.0, 0.5), (half_m,) * 3, round(time_s * 1e9))


@pytest.mark.parametrize(
    ("bag", "ends", "first_trip"),
    [
        ("world_state_only", "stop", ("payload_world", -0.005)),
        ("released", "clear", None),
        ("stale_region", "stop", ("payload_world", -0.005)),
        ("peer_in_link", "stop", ("peers", -0.026)),
        ("kernel_says_dropping", "unknown", None),
    ],
)
def test_a_bag_with_its_kernels_parameters(shared, tmp_path, bag, ends, first_trip):
    census("replay", shared / "faults/bags" / bag, *NO_PROFILE, "--out", tmp_path)
    trips = [stop["trips"][0] for stop in read_lines(tmp_path / "stops.jsonl")]
    assert [(t["check"], round(t["gap_m"], 6)) for t in trips] == [first_trip] * bool(first_trip)
    summary = read_summary(tmp_path)
    assert summary.last_verdict == ends
    assert ("clear" in summary.seconds) == (bag in ("released", "stale_region"))


def test_a_deeper_cell_that_a_provider_may_excuse_is_no_disagreement(shared, tmp_path):
    done = census("replay", shared / "faults/bags/provider_stop", "--json", cwd=tmp_path)
    assert (done.returncode, [stop["agrees"] for stop in json.loads(done.stdout)]) == (0, [True])


def test_a_manifest_gives_a_vendors_joint_names(shared, tmp_path):
    bag = shared / "faults/bags/vendor_names"
    assert replayed(bag, tmp_path / "with", bag / "rig.yaml")[2]["verdict"] == "clear"
    assert "sim_joint_name" in replayed(bag, tmp_path / "without", None)[2]["reason"]


@pytest.mark.parametrize("bag", ["raw_depth", "compressed_depth"])
def test_a_depth_image_is_the_map_and_a_colour_image_is_not(shared, tmp_path, bag):
    result, _, last = replayed(shared / "faults/bags" / bag, tmp_path, shared / "cases/rig.yaml")
    assert "depth" in result.map_topic
    assert last["verdict"] == "stop"
    assert last["min_m"] == {"head": pytest.approx(-0.026)}


def panda_bag(path, cell_m, cells_a_side, source_s=100.0, header_s=100.0):
    """The Panda at rest, in a grid that holds one far cell."""
    joints = dict(
        zip((f"panda_joint{n}" for n in range(1, 8)), (0, -1, 0, -2.3, 0, 1.5, 0.7), strict=True)
    )
    corner_m = -cell_m * cells_a_side / 2
    grid = voxels(
        [],
        header=header("base_link", header_s),
        source_stamp=stamp(source_s),
        origin=make("geometry_msgs/Point", x=corner_m, y=corner_m, z=corner_m + 0.4),
        resolution=cell_m,
        occupancy=(np.arange(cells_a_side**3) == 0).astype(np.uint8),
        **{f"size_{axis}": cells_a_side for axis in "xyz"},
    )
    state = joint_state(100.0, **joints, panda_gripper=0.0)
    sent = ((topics.CLOCK, clock(100.0)), (topics.JOINT_STATES, state), (topics.WORLD_VOXELS, grid))
    return write_bag(path, [(100.0 + n / 100, *each) for n, each in enumerate(sent)])


@pytest.mark.parametrize(
    ("grid", "options", "verdict", "said"),
    [
        (
            (0.015, 140),
            NO_PROFILE,
            "clear",
            "taken to be current, and the robot to be panda_mobile",
        ),
        ((0.02, 105), ("--profile", "current"), "unknown", "its cells are 20 mm"),
        ((0.02, 105), ("--robot", "panda_mobile", *NO_PROFILE), "clear", "taken to be hardware"),
        ((0.015, 140, 1.0, 0.0), NO_PROFILE, "unknown", "source_stamp is over 1.5 s old"),
    ],
)
def test_a_grid_with_no_parameters(tmp_path, grid, options, verdict, said):
    done = census("replay", panda_bag(tmp_path / "bag", *grid), *options, "--out", tmp_path / "out")
    assert read_summary(tmp_path / "out").last_verdict == verdict
    assert said in done.stderr


def test_a_check_that_the_kernel_has_off_is_off_and_said_to_be(kernel):
    bench = kernel(world_voxel_enabled=False)
    assert at(bench, 5, [2]).verdict == "clear"
    assert "world check is off" in " ".join(bench.starts[0]["warnings"])


def test_a_grid_over_the_kernels_cap_is_never_clear(kernel):
    assert "over kernel.max_cells" in at(kernel(world_voxel_max_cells=15), 5, [10]).reason


def test_payloads_must_be_from_zero_to_their_deadline_old(kernel):
    bench = kernel(**CARRIES)
    assert at(bench, 20, [10]).verdict == "unknown"
    verdicts = [at(bench, 20, [10], world_state(time_s=s)).verdict for s in (15.1, 14.9, 21, 20)]
    assert verdicts == ["clear", "unknown", "unknown", "clear"]


@pytest.mark.parametrize(
    ("parameters", "changes", "verdict"),
    [
        (GRASPS, {}, "clear"),
        (CARRIES, {}, "stop"),
        (GRASPS, {"timeout_s": 121.0}, "stop"),
        (GRASPS, {"contact_links": ["stand"]}, "stop"),
        (GRASPS, {"region": box_round_cell_2(2.9)}, "stop"),
        (GRASPS, {"region": box_round_cell_2(5, half_m=0.16)}, "stop"),
        (GRASPS, {"region": region((0.0, 0.0, 0.5), (0.06,) * 3, 5 * 10**9)}, "stop"),
    ],
    ids=["live", "off", "too long", "another link", "lapsed", "too big", "cell's centre outside"],
)
def test_a_grasp_exempts_the_hand_in_its_box(kernel, parameters, changes, verdict):
    declared = world_state(grasp={"region": box_round_cell_2(5)} | changes, time_s=5)
    assert at(kernel(**parameters), 5, [2], declared).verdict == verdict


def test_a_grasp_ends_for_good_once_its_object_has_left_the_box(kernel):
    bench = kernel(**GRASPS)

    def verdict(swivel):
        grasp = {"region": box_round_cell_2(5), "stamp_ns": 5 * 10**9}
        cup = held("cup", 0.1, (0.005,) * 3, touch_links=["head"])
        return at(bench, 5, [2], world_state(cup, grasp=grasp, time_s=5), swivel=swivel).verdict

    at(bench, 5, [2], world_state(time_s=5))
    assert [verdict(n / 10) for n in (0, 2, 6, 2, 0)] == ["clear"] * 2 + ["stop"] * 3


@pytest.mark.parametrize(("to_rad", "agrees"), [(0.01, False), (1.5708, True)])
def test_a_workspace_exempts_only_a_gentle_command(kernel, to_rad, agrees):
    """A quarter turn leaves the cube as it was, and is a lead of 139 mm."""
    bench = kernel(**WORKS)
    box = {"region_valid": False, "workspace_region_valid": True}
    declared = world_state(grasp=box | {"workspace_region": box_round_cell_2(5)}, time_s=5)
    assert at(bench, 5, [2], declared).verdict == "clear"
    bench.send((topics.CANDIDATE_ACTION, action(0, [to_rad])), collision(horizon_step=0))
    assert bench.summary("agrees") == [(agrees,)]


def test_a_released_object_spares_the_hand_for_three_seconds(kernel):
    bench = kernel(**CARRIES)
    let_go = {"attach_link": "stand", "released_by_link": "head", "stamp_ns": 5 * 10**9}
    cup = held("cup", 0.06, (0.02, 0.02, 0.6), **let_go)
    statuses = [at(bench, s, [10], world_state(cup, time_s=s)) for s in (5, 7.9, 8.1)]
    assert [status.verdict for status in statuses] == ["clear", "clear", "stop"]
    assert statuses[-1].trips[0].check == "payload_self"


def test_a_release_is_timed_from_when_it_is_seen_whatever_its_stamp(kernel):
    bench = kernel(**CARRIES)
    at(bench, 5, [10], world_state(held("cup", 0.06, (0.02,) * 3, touch_links=["head"]), time_s=5))

    def verdict(time_s):
        let_go = {"attach_link": "stand", "released_by_link": "head", "stamp_ns": int(time_s * 1e9)}
        cup = held("cup", 0.06, (0.02, 0.02, 0.6), **let_go)
        return at(bench, time_s, [10], world_state(cup, time_s=time_s)).verdict

    assert [verdict(time_s) for time_s in (6, 8.9, 9.1)] == ["clear", "clear", "stop"]


def test_a_speed_that_is_not_a_number_gets_no_workspace(kernel):
    bench = kernel(**WORKS)
    box = {"workspace_region_valid": True, "workspace_region": box_round_cell_2(5)}
    assert at(bench, 5, [2], world_state(grasp=box, time_s=5)).verdict == "clear"
    assert bench.send(replace(joint_state(5, swivel=1e-6), velocity=[np.nan])).verdict == "stop"


@pytest.mark.parametrize(("use_sim_time", "verdict"), [(True, "clear"), (False, "unknown")])
def test_a_grid_ages_by_the_kernels_own_clock(kernel, use_sim_time, verdict):
    bench = kernel(use_sim_time=use_sim_time)
    at(bench, 5, [10])
    for tenth in range(1, 16):
        bench.wait(0.1)
        status = bench.send(clock(5 + tenth / 50), joint_state(5 + tenth / 50, swivel=0.0))
    assert status.verdict == verdict


def test_a_saved_grid_keeps_why_it_had_no_verdict(kernel):
    bench = kernel(peer_voxel_enabled=True)
    at(bench, 5, [10])
    again = check_map(bench.folder / bench.monitor.save(bench.now_s).capture)
    assert again["verdict"] == "unknown"
    assert "peer_voxels" in again["reason"]


@pytest.mark.parametrize(
    ("heard", "verdict"),
    [
        ((), "clear"),
        ((collision(10), topics.ESTOP), "stop"),
        ((topics.ESTOP,), "unknown"),
        ((replace(safety_status(False), drop_reason=102),), "unknown"),
        ((joint_state(5, swivel=np.nan),), "unknown"),
    ],
)
def test_the_gate_is_clear_only_if_nothing_follows(kernel, heard, verdict):
    bench, gate = kernel(), StartGate(deadline_s=1.0)
    at(bench, 5, [10])
    for messages in ((), heard, heard[-1:]):
        bench.send(joint_state(5, swivel=0.0), *messages)
        gate.note(bench.monitor.seen(), bench.monitor.refusal)
        bench.wait(0.6)
    assert gate.decision().status.verdict == verdict


def test_the_predicted_stop_of_openrals_own_build(shared, tmp_path):
    folder = shared / "openral/fixtures/evidence"
    inputs = yaml.safe_load((folder / "planar_2r_inputs.yaml").read_text())
    setup = load_setup(kernel_params=folder / "planar_2r_inputs.yaml", needs_a_sensor=False)
    occupancy = np.zeros((3, 20, 20), np.uint8)
    occupancy[:, inputs["grid"]["occupied_from_y_index"] :] = 1
    grid = voxels(
        [],
        origin=make("geometry_msgs/Point", x=0.0, y=0.0, z=-0.15),
        **{"resolution": 0.1, "size_x": 20, "size_y": 20, "size_z": 3},
        occupancy=occupancy.ravel(),
    )
    evidence = json.loads((folder / "kernel_predictive_collision_evidence.json").read_text())
    # Without them the mirror has to predict the step itself.
    joints = evidence.pop("joint_positions_rad")
    bench = Bench(tmp_path, setup=setup)
    sent = action(5, *[inputs["action"]["every_row"]] * 10)
    bench.send(joint_state(**inputs["measured"]), grid, (topics.CANDIDATE_ACTION, sent))
    bench.send(failure(**evidence))
    (stop,) = bench.stops
    assert (stop["agrees"], stop["blame"], stop["step"]["horizon_step"]) == (True, "command", 5)
    assert list(stop["joint_positions"].values()) == pytest.approx(joints, abs=1e-9)
    trip = stop["trips"][0]
    assert (trip["link"], trip["other"]) == ("ee", "voxel_269")
    assert trip["gap_m"] == pytest.approx(-0.045184894669796, abs=1e-11)
