"""Logs as they really are."""

import gzip
import json
import random
import tracemalloc

import pytest

from openral_census.openral.logs.deploy_log import read_deploy_log
from support.logs import collision, evidence, hal_says, kernel_says, pair, task_result, truth

BANNER = "  argv: ros2 launch openral_rskill_ros sim_e2e.launch.py\n"
START = hal_says("initial_configuration")


@pytest.fixture
def read(tmp_path):
    def launches(*lines):
        (tmp_path / "a.log").write_text("".join(lines))
        return read_deploy_log(tmp_path / "a.log", "a")

    return launches


@pytest.mark.parametrize("follows", ["", "\n", "[nav-2] [INFO] [1.0] [nav]: a=1 step=7\n"])
def test_a_line_cut_anywhere_gives_no_wrong_field(read, follows):
    line = collision(b="voxel_76001", step=12, figure=-0.0172764).strip()
    whole = read(line)[0].stops[0].evidence
    for length in range(line.index(" kind="), line.index(" rskill_id")):
        (stop,) = read(line[:length] + follows)[0].stops or [None]
        assert stop or follows.startswith("[")
        assert not stop or stop.evidence.items() <= whole.items()
    assert stop.figure_m == -0.0172764


def test_the_hals_evidence_makes_up_for_a_cut_kernel_line(read):
    cut = collision().partition("min_distance_m=-0.0")
    whole = hal_says("ground_truth_evidence", collision_evidence=evidence())
    (stop,) = read(cut[0], cut[1], "\n", truth(), whole)[0].stops
    assert (stop.figure_m, stop.before_first_action) == (-0.001, None)


def test_each_snapshot_goes_to_its_own_stop_though_lines_are_late_or_lost(read):
    (launch,) = read(
        collision(b="voxel_1", at=100),
        collision(b="voxel_2", at=110),
        collision(b="voxel_3", at=120),
        truth(pair(0.01), at=100.5, stop_seq=1),
        truth(pair(0.03), at=120.5, stop_seq=3),
        START,
        truth(pair(0.04), at=900, stop_seq=4, collision_evidence=evidence(b="voxel_1")),
    )
    found = [
        (s.parties[1], s.truth and s.truth.outside_pairs[0].distance_m, s.before_first_action)
        for s in launch.stops
    ]
    assert found == [
        ("voxel_1", 0.01, True),
        ("voxel_2", None, None),
        ("voxel_3", 0.03, None),
        ("voxel_1", 0.04, None),
    ]


def test_an_appended_log_keeps_its_launches_apart(read):
    first, second = read(
        *(BANNER, collision(), truth(), START, task_result()),
        *(BANNER, collision(at=105), truth(at=105.5), task_result(succeeded=True)),
    )
    assert [(each.succeeded, each.stops[0].before_first_action) for each in (first, second)] == [
        (False, True),
        (True, None),
    ]


def test_stops_of_other_kinds_and_lines_that_are_none(replay):
    advisory = collision(a="attached:cup").replace("collision ", "collision_advisory ")
    stops = replay(
        kernel_says("safety.world_unavailable reason=no_voxels rskill_id=x", 1) * 3,
        kernel_says("safety.collision_scaled scale=0.5 a=head"),
        "see safety.collision depth_is_box_bound=1 and sim.estop_initial_configuration for more\n",
        advisory * 2,
        kernel_says("safety.envelope_violation kind=workspace field=joint value=9", 200),
        kernel_says("safety.external_estop_received: latching node", 200),
        truth(at=200.5),
        kernel_says("safety.external_estop_received: latching kernel", 300),
        truth(at=400, stop_seq=3),
        collision(at=500),
    )
    assert [(s["violation"], s["verdict"], s["log"]["repeats"], s["episode"]) for s in stops] == [
        ("stale_input", "unknown", 3, 1),
        ("advisory", "stop", 2, 1),
        ("other_failure", "unknown", 1, 1),
        ("external_estop", "unknown", 1, 2),
        ("unheard", "unknown", 1, 3),
        ("collision", "stop", 1, 4),
    ]


def test_a_broken_gzip_keeps_what_came_before_the_break(tmp_path):
    noise = random.Random(0).randbytes(40_000).hex()
    packed = gzip.compress((collision() + noise + "\n" + collision(at=200)).encode())
    (tmp_path / "a.gz").write_bytes(packed[: len(packed) // 2])
    (launch,) = read_deploy_log(tmp_path / "a.gz", "a")
    assert len(launch.stops) == 1
    assert "broken gzip" in launch.warnings[0]


def test_a_long_log_with_a_long_line_takes_little_memory(tmp_path):
    with gzip.open(tmp_path / "a.gz", "wt", compresslevel=1) as log:
        log.writelines(["[nav-2] [INFO] planning\n" * 100_000] * 4)
        log.writelines(["x" * 1_000_000] * 12 + [collision().strip(), " "] + ["y" * 1_000_000] * 12)
        log.write("\n" + truth(pair(0.02)))
    tracemalloc.start()
    (launch,) = read_deploy_log(tmp_path / "a.gz", "a")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    (stop,) = launch.stops
    assert (stop.line, stop.hal.line, stop.figure_m) == (400_001, 400_002, -0.001)
    assert peak < 8e6


def test_no_stop_is_lost_or_doubled_where_two_blocks_meet(read):
    lines = [f"{'.' * (n % 97)}{collision(b=f'voxel_{n}', at=n)}" for n in range(1500)]
    assert [stop.line for stop in read(*lines)[0].stops] == list(range(1, 1501))


@pytest.mark.parametrize(
    "change",
    [
        {"nearest_robot_world_pairs": "none"},
        {"base_frame_tf": {"world_xyz": [0, 0, 0], "world_quat_wxyz": [0, 0, 0, 0]}},
        {"nearest_robot_world_pairs": [pair(float("nan"))]},
        {"nearest_probe_coverage": None, "collision_evidence": evidence(figure=float("inf"))},
        {"collision_evidence": evidence(a=["head"], step="x", mode=[], note="\ud800")},
        {"collision_evidence": evidence(b="voxel_9", x=json.loads("[" * 300 + "]" * 300))},
        {"robot_joint_state": {"name": ["\ud800"], "position": [1]}, "adjudication_budget": 3},
    ],
)
def test_a_malformed_snapshot_costs_only_the_class(replay, change):
    stops = replay(collision(), truth(pair(0.02), **change))
    assert stops[0]["adjudication"]["classification"] == "unadjudicated"
    assert stops[0]["kernel"]["evidence"]["link_b_or_object"] == "voxel_2"
