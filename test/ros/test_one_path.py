"""A stop gets one answer however it arrives, and a census records what its nodes sent."""

import signal

import pytest

from openral_census.monitor import settings as topics
from openral_census.records.monitor_folder import STOPS, read_lines
from support import logs, traffic
from support.commands import PATIENCE_S, read_records
from support.forks import fork_module
from support.rig import BACKDROP, wall, write_rig

CARTESIAN_DELTA, JOINT_POSITION = 5, 0
TURNED, GAP_M = 0.785, 0.022
# The grid's origin along x, its cells, the action, the kernel's step and figure, and the answer.
STOPS_SENT = {
    "start": (0.0, [2], CARTESIAN_DELTA, -1, -0.001, ("initial_configuration", "measured_pose")),
    "first command": (0.01, [2], JOINT_POSITION, 0, -0.012125, ("during_episode", "command")),
    "mirror passes": (
        0.0,
        [11],
        CARTESIAN_DELTA,
        -1,
        -0.001,
        ("initial_configuration", "measured_pose"),
    ),
}


def write_bag(folder, origin, cells, mode, evidence):
    corner = traffic.make("geometry_msgs/Point", **dict(zip("xyz", origin, strict=True)))
    entries = []
    for tick in range(12):
        at = 100 + tick / 10
        entries.append((at, topics.JOINT_STATES, traffic.joint_state(at, swivel=0.0)))
        entries.append((at, topics.WORLD_VOXELS, traffic.voxels(cells, at, origin=corner)))
    row = [TURNED] if mode == JOINT_POSITION else [0.0] * 6
    entries += [
        (100.62, topics.CANDIDATE_ACTION, traffic.action(mode, row, time_s=100.62)),
        (100.63, topics.FAILURES, traffic.failure(**evidence)),
    ]
    return traffic.write_bag(folder, sorted(entries, key=lambda entry: entry[0]))


def write_log(folder, origin, cells, mode, evidence):
    step, figure = evidence["horizon_step"], evidence["min_distance_m"]
    logs.write_snapshot(folder / "run_snapshots/collision_00.npz", cells, origin)
    return logs.write_run(
        folder,
        logs.collision(step=step, figure=figure, mode=mode),
        logs.truth(logs.pair(GAP_M, "block"), collision_evidence=evidence),
        logs.hal_says("initial_configuration"),
    )


@pytest.mark.parametrize("name", STOPS_SENT)
def test_a_stop_is_the_same_over_dds_from_a_bag_and_from_a_log(started, tmp_path, name):
    from support.peer import with_openral_msgs

    x, cells, mode, step, figure, expected = STOPS_SENT[name]
    joints = {"joint_names": ["swivel"], "joint_positions_rad": [TURNED * (step == 0)]}
    sent = ((x, -0.0125, 0.4875), cells, mode, logs.evidence(step=step, figure=figure, **joints))
    scene, robot = write_rig(tmp_path, BACKDROP + wall(GAP_M))
    bag = write_bag(tmp_path / "bag", *sent)

    environment = with_openral_msgs("newest")
    watch = ("graph", scene, "--monitor", "--robot", robot, "--out", tmp_path / "live")
    monitor = started(*watch, env=environment, forked=True)
    assert fork_module("support.player", bag, env=environment).wait(timeout=PATIENCE_S) == 0
    monitor.send_signal(signal.SIGINT)
    monitor.communicate(timeout=PATIENCE_S)
    found = [
        read_lines(tmp_path / "live" / STOPS),
        traffic.replayed(bag, tmp_path / "of_bag", robot, scenes=[scene])[1],
        logs.replayed(write_log(tmp_path / "log", *sent), tmp_path / "of_log", robot, [scene]),
    ]
    for (stop,) in found:
        assert (stop["verdict"], stop["violation"], stop["blame"]) == ("stop", *expected)
        assert stop["agrees"] == (name != "mirror passes")
        classes = (stop["live"]["classification"], stop["adjudication"]["classification"])
        assert classes == ("within_envelope",) * 2


def test_the_census_records_the_minima_that_kernel_mirror_sent(tmp_path):
    scene, robot = write_rig(tmp_path, BACKDROP + wall(0.11))
    given = {"scene": f"[{scene}]", "robot": robot, "profile": "census", "out": tmp_path / "out"}

    def start(node, **own):
        words = (word for key, value in (given | own).items() for word in ("-p", f"{key}:={value}"))
        return fork_module(f"openral_census.ros.nodes.{node}", "--ros-args", *words)

    others = [
        start("sim_bridge"),
        start("mapper"),
        start("kernel_mirror", set="[kernel.margin_m=0.2]"),
    ]
    try:
        start("stop_record").wait(timeout=PATIENCE_S)
    finally:
        for node in others:
            node.kill()
    (record,) = read_records(tmp_path / "out")
    assert (record["verdict"], record["trips"][0]["threshold_m"]) == ("stop", 0.2)
