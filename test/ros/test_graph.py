"""`graph`, as real processes over DDS."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter
from functools import partial
from importlib.util import find_spec

import numpy as np
import pytest

from openral_census.kernel.map import Map
from openral_census.kernel.situation import Situation
from support.arm import AJAR, arm_manifest, write_arm
from support.august import load_setup, run_census
from support.commands import (
    PATIENCE_S,
    census,
    children_of,
    is_running,
    read_records,
    stored_count,
    wait_for,
)
from support.data import require
from support.rig import BACKDROP, manifest, mjcf, wall, write_yaml
from support.time_outs import LONG_S, time_out_on_the_minima


def test_the_graph_gives_runs_records_and_captures_on_real_layouts(shared, real_run, tmp_path):
    done = census("graph", shared / "robocasa", "--layouts", "1,21,40", "--out", tmp_path, "--json")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["states"] == 12
    records = read_records(tmp_path)
    assert records == [r for r in read_records(real_run) if r["layout"] in (1, 21, 40)]
    for capture in (record["capture"] for record in records):
        assert (tmp_path / capture).read_bytes() == (real_run / capture).read_bytes()


def test_what_a_late_subscriber_finds(peer, started, tmp_path):
    require(find_spec("tf2_msgs"), "tf2_msgs, which scripts/test generates")
    from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
    from rcl_interfaces.srv import DescribeParameters
    from rosgraph_msgs.msg import Clock
    from sensor_msgs.msg import JointState, PointCloud2
    from std_msgs.msg import String
    from tf2_msgs.msg import TFMessage
    from visualization_msgs.msg import MarkerArray

    process = started(
        "graph", "demo_fridge", "--layouts", "3", "--out", tmp_path, "--keep-alive", forked=True
    )
    wait_for((tmp_path / "report.md").exists)
    topics = {
        "/census/stop": String,
        "/census/minima": String,
        "/census/markers": MarkerArray,
        "/diagnostics": DiagnosticArray,
        "/joint_states": JointState,
        "/tf": TFMessage,
        "/clock": Clock,
        "/openral/cameras/front_depth/points": PointCloud2,
    }
    inboxes = [peer.collect(kind, topic) for topic, kind in topics.items()]
    peer.spin_until(lambda: all(inboxes))
    stop, minima, markers, diagnostics, joints, tf, clock, cloud = (box[0] for box in inboxes)
    (record,) = read_records(tmp_path)
    link = record["links"]["panda_link2"]

    stop = json.loads(stop.data)
    assert (stop["violation"], stop["stop_seq"], stop["candidate_chunks_seen"]) == (
        "initial_configuration",
        1,
        0,
    )
    assert "panda_link2" in stop["detail"]
    assert stop["sim_time_s"] == pytest.approx(clock.clock.sec + clock.clock.nanosec / 1e9)
    pair = stop["nearest_robot_world_pair"]
    assert (pair["body_a"], pair["body_b"]) == ("robot0_link2", "fridge_drawer")
    assert pair["distance_m"] == pytest.approx(0.005, abs=1e-6)
    assert stop["classification"] == "within_envelope"
    assert stop["budgets_m"]["panda_link2"] == link["budget_m"]

    assert json.loads(minima.data)["minima"]["links"]["panda_link2"]["gap_m"] == link["live_min_m"]
    levels = {status.name: status.level for status in diagnostics.status}
    assert levels["kernel_mirror: panda_link2"] == DiagnosticStatus.ERROR
    assert levels["kernel_mirror: panda_link4"] == DiagnosticStatus.OK
    boxes = [marker for marker in markers.markers if marker.ns == "link_boxes"]
    assert len(boxes) == 7
    assert boxes[1].color != boxes[3].color
    assert next(marker for marker in markers.markers if marker.ns == "tripping_cells").points

    assert dict(zip(joints.name, joints.position, strict=True)) == record["joint_positions"]
    frames = [(t.header.frame_id, t.child_frame_id) for t in tf.transforms]
    assert frames == [("odom", "base_link"), ("base_link", "front_depth_optical_frame")]
    assert tf.transforms[0].transform.translation.z == pytest.approx(0.7)
    assert (cloud.header.frame_id, cloud.width) == ("odom", record["cloud_points"])
    assert cloud.header.stamp == joints.header.stamp == clock.clock

    request = DescribeParameters.Request(names=["profile", "voxels_topic"])
    described = peer.call(DescribeParameters, "/mapper/describe_parameters", request)
    assert [bool(descriptor.description) for descriptor in described.descriptors] == [True, True]

    process.send_signal(signal.SIGINT)
    output, _ = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0
    assert "verdict: stop" in output


READ_VOXELS = """
import json, numpy
from openral_msgs.msg import OccupancyVoxels
from support.peer import Peer
with Peer() as peer:
    grids = peer.collect(OccupancyVoxels, "/openral/world_voxels")
    grid = peer.spin_until(lambda: grids)[0]
print(json.dumps({
    "cells": numpy.flatnonzero(grid.occupancy).tolist(),
    "lattice": [grid.header.frame_id, grid.origin.z, grid.resolution, grid.size_x, len(grid.occupancy)],
    "stamped": getattr(grid, "source_stamp", grid.header.stamp).sec,
}))
"""


@pytest.mark.parametrize("form", ["census_era", "oriented", "newest"])
def test_occupancy_voxels_is_published_where_it_is_installed(started, tmp_path, form, request):
    from support.peer import with_openral_msgs

    options = {"env": with_openral_msgs(form), "cwd": request.config.rootpath / "test"}
    graph = ("graph", "demo_fridge", "--layouts", "3", "--out", tmp_path, "--keep-alive")
    started(*graph, forked=True, **options)
    grid = json.loads(subprocess.check_output([sys.executable, "-c", READ_VOXELS], **options))
    wait_for((tmp_path / "report.md").exists)
    live = read_records(tmp_path)[0]["live"]
    assert grid["lattice"] == ["base_link", -0.3, 0.025, 64, 64**3]
    assert (len(grid["cells"]), grid["stamped"]) == (live["cell_count"], 1)
    assert live["kernel_pair"]["cell"]["index"] in grid["cells"]


def test_bad_and_blind_layouts_are_recorded_as_run_records_them(tmp_path):
    scenes = tmp_path / "it's: a [folder], 30"
    scenes.mkdir()
    no_camera = mjcf().replace('name="eye"', 'name="side"')
    for layout, text in enumerate(
        [mjcf(wall(0.01)), "<mujoco", no_camera, mjcf(""), mjcf(BACKDROP)]
    ):
        (scenes / f"rig_L{layout}.xml").write_text(text)
    robot = write_yaml(tmp_path / "rig.yaml", manifest())
    for command in ("run", "graph"):
        assert (
            census(command, scenes, "--robot", robot, "--out", tmp_path / command).returncode == 2
        )
    records = read_records(tmp_path / "graph")
    assert [record["status"] for record in records] == ["ok", "error", "error", "unknown", "ok"]
    assert records == read_records(tmp_path / "run")


def test_two_graphs_on_one_domain_take_nothing_from_each_other(started, tmp_path, demo_run):
    scenes = ("demo_fridge", "demo_drawers")
    processes = [
        started("graph", scene, "--out", tmp_path / scene, forked=True) for scene in scenes
    ]
    assert [process.wait(timeout=PATIENCE_S) for process in processes] == [0, 0]
    records = [record for scene in scenes for record in read_records(tmp_path / scene)]
    assert records == read_records(demo_run)[:30]


@pytest.mark.parametrize(
    ("node", "how", "message"),
    [
        ("mapper", signal.SIGKILL, "node mapper was killed by signal 9"),
        (
            "kernel_mirror",
            signal.SIGSTOP,
            f"waited {LONG_S} s for /census/minima from kernel_mirror",
        ),
    ],
)
def test_a_lost_node_ends_the_graph_and_run_resumes(
    started, tmp_path, demo_run, node, how, message
):
    out, node_is_lost = tmp_path / "out", tmp_path / "node_is_lost"
    graph = ("graph", "demo_fridge", "--out", out, "--timeout", LONG_S)
    process = started(*graph, forked=True, preexec_fn=partial(time_out_on_the_minima, node_is_lost))
    wait_for(lambda: stored_count(out) >= 2)
    nodes = children_of(process)
    os.kill(children_of(process, node)[0], how)
    if how == signal.SIGSTOP:
        node_is_lost.touch()
    _, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 2
    assert message in errors
    assert "Traceback" not in errors
    assert [is_running(pid) for pid in nodes] == [False] * 4
    finished = read_records(out)
    assert finished == read_records(demo_run)[: len(finished)]
    assert f"{len(finished)} of 15 states" in census("run", "demo_fridge", "--out", out).stderr


def test_nodes_do_not_outlive_a_killed_supervisor(started, tmp_path):
    process = started("graph", "--out", tmp_path, "--keep-alive")
    wait_for(lambda: stored_count(tmp_path))
    nodes = children_of(process, "openral_census.ros.nodes.")
    process.kill()
    assert len(nodes) == 4
    wait_for(lambda: not any(map(is_running, nodes)))


def test_the_graph_will_not_feed_a_real_kernel(peer, started, tmp_path):
    from std_msgs.msg import String

    peer.publisher(String, "/openral/safety_status")
    process = started("graph", "--out", tmp_path, forked=True)
    _, errors = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 2
    assert "use another ROS_DOMAIN_ID" in errors


def test_the_graph_gives_runs_verdicts_for_every_shape_and_a_chosen_sensor(
    arm_run, common_folder, tmp_path
):
    scenes, robot = common_folder / "arm_scenes", arm_manifest(("box", "spheres", "capsule"))
    placements = [
        {"parent_body": "mount", "pos": [0.3, y, 1.2], "target": [0.3, 0, 0.1]} for y in (-0.5, 0.5)
    ]
    robot["sensors"] = [
        manifest()["sensors"][0]
        | {"name": f"eye_{n}", "frame_id": f"eye_{n}", "sim_placement": placement}
        for n, placement in enumerate(placements)
    ]
    file = write_yaml(tmp_path / "arm.yaml", robot)
    options = ("--robot", file, "--set", "sensor.name=eye_1", "--out", tmp_path / "graph")
    assert census("graph", scenes, *options).returncode == 0
    records = read_records(tmp_path / "graph")
    assert records == run_census(
        scenes, tmp_path / "run", robot=file, jobs=1, overrides={"sensor.name": "eye_1"}
    )
    assert [record["verdict"] for record in records] == [
        r["verdict"] for r in read_records(arm_run)
    ]
    assert records[0]["cameras"] == ["eye_1"]


def test_markers_show_every_kind_of_shape_and_the_pair_that_meets(tmp_path):
    from visualization_msgs.msg import Marker

    from openral_census.ros.nodes import displays, messages

    setup = load_setup(
        write_yaml(tmp_path / "arm.yaml", arm_manifest(("box", "spheres", "capsule")))
    )
    shown = displays.markers(
        messages.header((0, 0), "mount"), setup.judge(Situation(AJAR, {"live": Map(None)}))
    )
    shapes = [marker for marker in shown.markers if marker.ns == "link_boxes"]
    assert Counter(marker.type for marker in shapes) == {
        Marker.CUBE: 1,
        Marker.CYLINDER: 1,
        Marker.SPHERE: 11,
    }
    colours = {marker.type: marker.color for marker in reversed(shapes)}
    assert colours[Marker.CUBE] == colours[Marker.CYLINDER] != colours[Marker.SPHERE]


def test_the_graph_gives_runs_records_for_rows_of_a_derived_robot(tmp_path):
    scene, _ = write_arm(tmp_path)
    np.save(tmp_path / "rows.npy", [[0, -1.5, 0], [0.3, 0.9, -1.2]])
    flags = ("--states", "rows.npy", "--robot", "auto", "--root", "mount", "--camera", "above")
    for command in ("run", "graph"):
        done = census(command, scene, *flags, "--out", tmp_path / command)
        assert done.returncode == 0, done.stderr
        assert "as --root says" in done.stderr, done.stderr
    records = read_records(tmp_path / "graph")
    assert [record["verdict"] for record in records] == ["clear", "stop"]
    assert records == read_records(tmp_path / "run")
