"""The mirror on the grid that a round saved."""

import json
import math

import pytest

from support.august import check_map
from support.logs import collision, evidence, pair, truth, write_snapshot
from support.rig import mjcf, wall


@pytest.fixture
def snapshots(tmp_path):
    return tmp_path / "round/rig/run_snapshots"


def heard(number, t, **fields):
    return [
        {"event": "failure_safety", "kind": 10, "t": t, "evidence": evidence(**fields)},
        {"event": "snapshot", "tag": "collision", "path": f"/far/away/collision_{number}.npz"},
        {"event": "estop", "t": t},
    ]


def test_the_mirror_agrees_and_its_capture_repeats_the_check(replay, snapshots, tmp_path, robot):
    write_snapshot(snapshots / "carry_01.npz", [9])
    write_snapshot(snapshots / "collision_02.npz")
    (tmp_path / "s.xml").write_text(mjcf(wall(0.015)))
    (stop,) = replay(collision(), truth(pair(0.015, "block")), scenes=[tmp_path / "s.xml"])
    assert (stop["agrees"], stop["live"]["classification"]) == (True, "within_envelope")
    assert stop["live"]["waterfall_m"]["mesh_gap"] == pytest.approx(0.015)
    again = check_map(tmp_path / "out" / stop["capture"], robot=robot)
    assert again["live"]["kernel_min_m"] == stop["live"]["kernel_min_m"] == pytest.approx(-0.001)


@pytest.mark.parametrize(("speed", "agrees"), [(0.0, False), (0.3, None)])
def test_another_figure_is_a_disagreement_only_if_the_joints_are_sure(
    replay, snapshots, speed, agrees
):
    write_snapshot(snapshots / "estop_01.npz")
    (stop,) = replay(collision(figure=-0.02), truth(speed=speed))
    assert stop["agrees"] is agrees
    assert "-20.00 mm; the mirror has head at voxel_2, -1.00 mm" in stop["detail"]


def test_the_monitors_file_gives_each_stop_its_grid_and_its_joints(replay, snapshots):
    write_snapshot(snapshots / "collision_07.npz", [3])
    write_snapshot(snapshots / "collision_11.npz", [1])
    write_snapshot(snapshots / "collision_12.npz", [2])
    turned = 0.05 - 0.051 * math.sqrt(2)
    monitor = [
        *heard("11", 10, b="voxel_1", figure=-0.026, joint_positions_rad=[0.0]),
        *heard("12", 20, step=0, figure=turned, joint_positions_rad=[math.pi / 4]),
    ]
    first, second = replay(collision(step=0, figure=turned, mode=0), truth(), monitor=monitor)
    assert (first["agrees"], first["joint_positions"]) == (True, {"swivel": math.pi / 4})
    assert first["measured"]["kernel_min_m"] == pytest.approx(-0.001)
    assert (second["agrees"], second["log"]["file"][-13:]) == (True, "monitor.jsonl")


def test_advisories_just_before_a_latch_do_not_take_its_grid(replay, snapshots):
    held = collision(a="attached:cup")
    monitor = [event for n in range(4) for event in heard(n, n / 10, a="attached:cup")[:2]]
    for number in range(4):
        write_snapshot(snapshots / f"collision_{number}.npz")
    advisories = held.replace("collision ", "collision_advisory ") * 3
    stops = replay(advisories, held, monitor=[*monitor, {"event": "estop", "t": 0.31}])
    assert [(stop["violation"], stop["log"]["snapshot"][-5:]) for stop in stops] == [
        ("advisory", "0.npz"),
        ("during_episode", "3.npz"),
    ]


def test_a_grid_on_odoms_lattice_is_turned_by_the_bases_yaw(replay, snapshots):
    # With the base turned a quarter, odom's x is the base's -y.
    write_snapshot(snapshots / "collision_01.npz", origin=(-0.0125, 0, 0.4875), yaw=math.pi / 2)
    (stop,) = replay(collision(), truth())
    assert stop["agrees"] is True
    assert stop["live"]["kernel_pair"]["cell"]["centre_m"] == pytest.approx([0, -0.0625, 0.5])
    assert "odom's axes" in stop["assumptions"][0]


def saved_cup(x):
    turn = {"quat_xyzw": [0, 0, 0, 1]}
    box = {"shape_type": 3, "dims": [0.02] * 3, "pos": [0, 0, 0], **turn}
    held = {"object_id": "sim:cup", "attach_link": "head", "touch_links": [], "primitives": [box]}
    return json.dumps([held | {"pose_in_link": {"pos": [x, 0, 0], **turn}}])


def test_a_payload_is_mirrored_and_classified_by_its_own_mesh(replay, snapshots, tmp_path, robot):
    write_snapshot(snapshots / "collision_01.npz", [9], attached_objects_json=saved_cup(0.21))
    cup = '<body name="cup" pos="0 3 0"><freejoint/><geom size="0.02"/></body>'
    (tmp_path / "s.xml").write_text(mjcf(wall(0.19) + cup))
    line = collision(a="attached:sim:cup", b="voxel_9", figure=-0.005)
    (stop,) = replay(line, truth(), scenes=[tmp_path / "s.xml"])
    found = stop["adjudication"]
    assert (stop["agrees"], found["classification"]) == (True, "within_envelope")
    assert found["gap_m"] == pytest.approx(0.01)
    assert check_map(tmp_path / "out" / stop["capture"], robot=robot)["verdict"] == "stop"


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        (saved_cup(0.22), "lacks an object's hulls"),
        ("[{}]", "cannot be read"),
        ("[]", "not received"),
    ],
)
def test_a_payload_that_gives_another_figure_is_no_disagreement(replay, snapshots, saved, said):
    write_snapshot(snapshots / "collision_01.npz", [9], attached_objects_json=saved)
    (stop,) = replay(collision(a="attached:sim:cup", b="voxel_9", figure=-0.005), truth())
    assert (stop["verdict"], stop["agrees"], stop["payloads"]) == ("stop", None, {})
    assert said in stop["detail"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"grid_dims": (5, 1, 1)}, "12 values for a size of"),
        ({"grid_resolution": 0.0}, "resolution is 0"),
        ({"grid_frame_id": "odom"}, "not 'stand'"),
        ({"tf_json": "{"}, "is no grid snapshot"),
        ({"attached_objects_json": {"pickled": 1}}, "allow_pickle"),
        (None, "not a zip file"),
    ],
)
def test_a_broken_snapshot_costs_only_the_mirror(replay, snapshots, change, cause):
    write_snapshot(file := snapshots / "collision_01.npz", **change or {})
    if change is None:
        file.write_bytes(file.read_bytes()[:200])
    (stop,) = replay(collision(), truth(pair(0.02)))
    assert (stop["agrees"], stop["adjudication"]["classification"]) == (None, "within_envelope")
    assert cause in stop["warnings"][0]


def test_snapshots_that_cannot_be_told_apart_are_not_guessed_at(replay, snapshots, tmp_path):
    for number in (1, 2):
        write_snapshot(snapshots / f"collision_0{number}.npz")
    (stop,) = replay(collision(), truth())
    assert (stop["agrees"], stop["capture"]) == (None, None)
    assert "which snapshot goes with which stop" in (tmp_path / "out/logs.json").read_text()
