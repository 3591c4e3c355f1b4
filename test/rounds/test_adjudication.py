"""Classes and OpenRAL's labels. The rig's budget is 10 mm of slop and 21.65 mm of cell."""

import pytest

from openral_census.base.errors import InputError
from support.logs import (
    BUDGET,
    CERTIFIED,
    collision,
    evidence,
    kernel_says,
    pair,
    replayed,
    task_result,
    truth,
    write_run,
)
from support.rig import mjcf, wall

UNCERTIFIED = {"distmax_m": 0.1, "truncated": False, "probed_pairs": 5}
HELD = {"a": "attached:sim:cup"}
PAYLOAD = {
    "nearest_payload_world_coverage": CERTIFIED,
    "nearest_payload_robot_coverage": CERTIFIED,
    "nearest_payload_world_pairs": [pair(0.09, "cup")],
    "adjudication_budget": BUDGET
    | {"self_collision": {"admissible_gap_m": 0.03, "max_payload_corner_slop_m": 0.004}},
}


def probed(**changes):
    return {"nearest_probe_coverage": CERTIFIED | changes}


@pytest.mark.parametrize(
    ("kernel", "pairs", "changes", "ours", "theirs"),
    [
        ({}, [pair(-0.002)], {}, "real_contact", "real"),
        ({}, [pair(0.031)], {}, "within_envelope", "within-quantization"),
        ({}, [pair(0.032)], {}, "UNEXPLAINED", "within-quantization"),
        ({}, [pair(0.09)], {}, "UNEXPLAINED", "false-positive"),
        ({}, [], {}, "UNEXPLAINED", "false-positive"),
        ({}, [], probed(distmax_m=0.02), "only a lower bound", "within-quantization"),
        ({"step": 0}, [pair(0.09)], {}, "where the robot stood", "false-positive"),
        ({"step": 1}, [pair(0.04)], {}, "within_envelope", "within-quantization"),
        ({}, [pair(0.0, certified=False)], probed(uncertified_pairs=1), "not certified", "unadjudicated"),
        ({}, [pair(0.02)], probed(uncertified_pairs=1), "not certified", "unadjudicated"),
        ({}, [pair(0.0)], probed(noncollidable_side_geoms_excluded=None), "not solid", "unadjudicated"),
        ({}, [pair(0.02)], probed(truncated=True), "cut short", "unadjudicated"),
        ({}, [pair(-0.002)], probed(truncated=True), "real_contact", "real"),
        ({}, [pair(0.05, "robot0_other")], {}, "cannot be matched", "unadjudicated"),
        ({}, [pair(0.02)], {"adjudication_budget": None}, "corner slop of head", "unadjudicated"),
        ({"figure": 0.015}, [pair(0.04)], {}, "within_envelope", "within-quantization"),
        ({"figure": 0.015}, [pair(0.05)], {}, "over the profile's margin", "within-quantization"),
        ({"b": "peer_voxel_2"}, [pair(0.02)], {}, "no distance from head", "unadjudicated"),
        (HELD, [pair(0.02)], PAYLOAD, "UNEXPLAINED", "false-positive"),
        (
            HELD | {"b": "head", "kind": "self"},
            [],
            PAYLOAD | {"nearest_payload_robot_pairs": [pair(0.013, "cup", "robot0_head")]},
            "within_envelope",
            "within-quantization",
        ),
    ],
)  # fmt: skip
def test_what_a_log_proves(replay, kernel, pairs, changes, ours, theirs):
    (stop,) = replay(collision(**kernel), truth(*pairs, **changes))
    found = stop["adjudication"]
    if " " in ours:
        assert found["classification"] == "unadjudicated"
        assert ours in " ".join(found["missing"])
    else:
        assert (found["classification"], found["basis"], found["missing"]) == (ours, "log", [])
    assert stop["openral"]["outcome"] == f"estop-collision-{theirs}"


ARMED = kernel_says("safety.support_witness_armed object=sim:cup support=sim:counter", 90)
SEPARATED = kernel_says("safety.support_witness_separated live=0x0 was=0x1", 95)
RESTING, BY_THE_WALL = pair(-0.001, "cup", "counter"), pair(0.02, "cup")


@pytest.mark.parametrize(
    ("earlier", "other", "pairs", "found"),
    [
        ([ARMED], "voxel_2", [RESTING, BY_THE_WALL], "within_envelope"),
        ([ARMED, SEPARATED], "voxel_2", [RESTING, BY_THE_WALL], "real_contact"),
        ([ARMED], "voxel_2", [pair(-0.02, "cup", "counter")], "real_contact"),
        ([ARMED], "voxel_2", [RESTING], "rests on counter"),
        ([], "place:sim:wall#2", [BY_THE_WALL], "within_envelope"),
        ([], "place:sim:wall#2", [RESTING, BY_THE_WALL], "cup and counter are nearer"),
        ([], "voxel_2", [pair(-0.001, "fork"), BY_THE_WALL], "fork and wall are nearer"),
        ([], "voxel_2", [pair(-0.001, "handle"), BY_THE_WALL], "real_contact"),
    ],
)
def test_a_held_object_is_judged_by_the_pair_that_stopped_it(replay, earlier, other, pairs, found):
    places = {"cup": 1, "handle": 1, "fork": 2}
    held = [{"name": name, "world_xyz": [x, 0, 0]} for name, x in places.items()]
    probes = PAYLOAD | {"nearest_payload_world_pairs": pairs, "attached_bodies": held}
    (stop,) = replay(*earlier, collision(**HELD, b=other), truth(**probes))
    adjudication = stop["adjudication"]
    assert found in " ".join((adjudication["classification"], *adjudication["missing"]))
    assert (adjudication["classification"] == "unadjudicated") == (" " in found)


@pytest.mark.parametrize(
    ("line", "start_state"),
    [
        ("sim.estop_initial_configuration {", True),
        ("sim.estop_initial_con", True),
        ("sim.est", None),
    ],
)
def test_a_start_state_whose_line_is_cut_is_not_called_a_later_stop(replay, line, start_state):
    (stop,) = replay(collision(), truth(pair(0.02)), kernel_says(line, 100.6), task_result())
    assert stop["log"]["start_state"] is start_state


def test_two_links_are_judged_by_their_own_pair(tmp_path):
    slops = {f"panda_link{n}": {"corner_slop_m": 0.02, "hull_overhang_m": 1e-4} for n in (5, 7)}
    links = truth(
        pair(0.09, "robot0_link5"),
        nearest_link_link_coverage=CERTIFIED,
        nearest_link_link_pairs=[
            pair(-0.03, "robot0_link5", "robot0_link6"),
            pair(0.035, "robot0_link7", "robot0_link5"),
        ],
        adjudication_budget={"collision_model_slop": {"links": slops}, "link_link": {}},
    )
    run = write_run(tmp_path / "run", collision("panda_link5", "panda_link7", kind="self"), links)
    (stop,) = replayed(run, tmp_path / "out")
    found = stop["adjudication"]
    assert (found["classification"], found["gap_m"]) == ("within_envelope", 0.035)
    assert stop["openral"]["verdict"] == "false-positive"


def test_a_task_that_succeeded_is_completed_whatever_stopped_it_later(replay):
    (stop,) = replay(collision(), truth(pair(-0.002)), task_result(succeeded=True))
    assert (stop["openral"]["outcome"], stop["openral"]["verdict"]) == ("completed", "real-contact")


@pytest.fixture
def scene(tmp_path):
    def write(name, world):
        (tmp_path / f"{name}.xml").write_text(mjcf(world))
        return str(tmp_path / f"{name}.xml")

    return write


def old_probe(gap_m, body="wall", **changes):
    return truth(pair(gap_m, "block", body, False), nearest_probe_coverage=UNCERTIFIED, **changes)


def test_a_scene_is_posed_as_logged_and_settles_a_false_zero(replay, scene):
    base = {"world_xyz": [0.02, 0, 0], "world_quat_wxyz": [1, 0, 0, 0]}
    probe = old_probe(0.0, swivel=0.7853981634, base_frame_tf=base)
    (stop,) = replay(collision(), probe, scenes=[scene("s", wall(0.05))])
    # The cube's edge is 70.71 mm from its axis, and the wall 80 mm.
    assert stop["links"]["head"]["certified_gap_m"] == pytest.approx(0.00929, abs=1e-5)
    assert (stop["adjudication"]["classification"], stop["adjudication"]["basis"]) == (
        "within_envelope",
        "scene",
    )


def test_a_certified_log_outranks_a_scene_and_both_gaps_are_given(replay, scene):
    (stop,) = replay(collision(), truth(pair(-0.002, "block")), scenes=[scene("s", wall(0.015))])
    assert (stop["adjudication"]["classification"], stop["adjudication"]["basis"]) == (
        "real_contact",
        "log",
    )
    assert "15.00 mm from wall in the scene, but the log has -2.00 mm" in stop["warnings"][-1]


def test_a_refused_step_is_measured_at_its_own_joints_where_the_log_has_them(replay, scene):
    ahead = evidence(step=0, joint_positions_rad=[0.7853981634])
    probe = truth(pair(0.04, "block"), collision_evidence=ahead)
    (stop,) = replay(collision(step=0), probe, scenes=[scene("s", wall(0.04))])
    assert stop["adjudication"]["classification"] == "within_envelope"
    assert stop["adjudication"]["gap_m"] == pytest.approx(0.01929, abs=1e-5)
    both = stop["log"]["links"]["head"]
    assert (both["scene_m"], both["differs"]) == (pytest.approx(0.04), False)


def test_what_is_carried_is_not_met_where_the_scene_has_it(replay, scene):
    cup = '<body name="cup" pos="0 0.05 0.5"><freejoint/><geom size="0.02"/></body>'
    probe = old_probe(0.015, attached_bodies=[{"name": "cup"}])
    (stop,) = replay(collision(), probe, scenes=[scene("s", wall(0.015) + cup)])
    assert stop["adjudication"]["classification"] == "within_envelope"
    assert stop["links"]["head"]["certified_body"] == "wall"


def test_a_log_with_no_pose_is_not_measured_at_the_scenes_own(replay, scene):
    (stop,) = replay(collision(), scenes=[scene("s", wall(0.015))])
    assert (stop["links"], stop["adjudication"]["classification"]) == ({}, "unadjudicated")
    assert "lacks the joints" in stop["detail"]


def test_the_runs_of_a_round_take_their_own_scenes(tmp_path, robot, scene):
    write_run(tmp_path / "round/near", collision(), old_probe(0.015))
    write_run(tmp_path / "round/shelf", collision(), old_probe(0.02, "shelf"))
    write_run(tmp_path / "round/quiet", kernel_says("safety.place_region_dropped"))
    near, shelf = scene("a", wall(0.015)), scene("b", wall(0.02).replace('"wall"', '"shelf"'))

    def bodies(*scenes):
        stops = replayed(tmp_path / "round", tmp_path / "out", robot, scenes)
        return [stop["adjudication"]["body"] for stop in stops]

    assert bodies(f"near={near}", f"shelf={shelf}") == ["wall", "shelf"]
    assert bodies(shelf, near) == ["wall", "shelf"]
    assert bodies(shelf) == [None, "shelf"]
    for scenes, cause in (
        ([f"near={shelf}"], "lacks bodies .*: wall"),
        ([scene("c", "")], "lacks bodies"),
        ([f"naer={near}"], "did you mean 'near'"),
        ([near, scene("d", wall(0.03))], "2 states may be its scene"),
    ):
        with pytest.raises(InputError, match=cause):
            bodies(*scenes)
    assert "shelf" in (tmp_path / "out/stops.jsonl").read_text()
