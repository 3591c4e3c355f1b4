"""The monitor, as real processes over DDS."""

import json
import signal
from functools import partial
from importlib.util import find_spec

import numpy as np
import pytest
import yaml

from openral_census import read_run
from openral_census.records.monitor_folder import read_lines
from support.august import check_map, check_scene
from support.commands import PATIENCE_S, census
from support.data import require
from support.forks import fork_module
from support.kernel_traffic import STOPS, assert_are_the_stops_of, robot_and_profile
from support.rig import manifest, write_yaml
from support.time_outs import LONG_S, time_out_the_gate


def state(shared, layout):
    return shared / "robocasa" / "states" / f"fridge_L{layout}.xml.gz"


@pytest.fixture
def gate_that_times_out(started, tmp_path):
    """Run the gate, and end its wait once it has this to say. Give its exit code and last line."""

    def run(*words, with_minima=False, env=None):
        hook = partial(time_out_the_gate, *words, with_minima=with_minima)
        command = ("graph", "--monitor", "--once", "--timeout", LONG_S)
        gate = started(*command, forked=True, cwd=tmp_path, env=env, preexec_fn=hook)
        said = gate.communicate(timeout=PATIENCE_S)[1]
        return gate.returncode, said.splitlines()[-1]

    return run


def test_a_deployment_from_warning_to_silence_and_its_replay(peer, started, shared, tmp_path):
    from diagnostic_msgs.msg import DiagnosticArray
    from std_msgs.msg import String
    from std_srvs.srv import Trigger

    from support.peer import StandIn

    announced = peer.collect(String, "/census/stop")
    statuses = peer.collect(String, "/census/status")
    diagnostics = peer.collect(DiagnosticArray, "/diagnostics")

    def stop_number(count):
        return json.loads(peer.spin_until(lambda: announced[count - 1 :])[0].data)

    def until(**expected):
        statuses.clear()
        peer.spin_until(
            lambda: statuses and expected.items() <= json.loads(statuses[-1].data)["status"].items()
        )

    with StandIn(tmp_path / "bag") as deployment:
        monitor = started(
            "graph", "--monitor", "--out", tmp_path / "out", env=deployment.environment
        )
        until(verdict="unknown")
        deployment.do("load", state(shared, 30))
        warning = stop_number(1)
        assert (warning["violation"], warning["source"]) == ("initial_configuration", "mirror")
        assert warning["live"]["kernel_min_m"] == pytest.approx(-0.02347, abs=1e-5)
        until(verdict="stop")
        deployment.do("refuse")
        assert (stop_number(2)["stop_seq"], stop_number(2)["agrees"]) == (1, True)

        deployment.do("reset")
        deployment.do("load", state(shared, 47))
        until(episode=2, verdict="clear")
        assert len(announced) == 2
        deployment.do("act")
        until(before_first_action=False)
        deployment.do("move", {"panda_joint2": 0.0})
        until(verdict="stop")
        deployment.do("refuse", -0.003)
        assert (stop_number(3)["violation"], stop_number(3)["agrees"]) == ("during_episode", False)

        saved = peer.call(Trigger, "/census/save", Trigger.Request())
        assert saved.success
        assert check_map(saved.message)["links"] == stop_number(3)["links"]

        deployment.do("lose_grid")
        until(verdict="unknown")
        peer.spin_until(
            lambda: "/openral/world_voxels: the map is stale" in diagnostics[-1].status[0].message
        )
        published = dict(peer.node.get_publisher_names_and_types_by_node("monitor", "/"))
        others = {topic for topic in published if not topic.startswith("/census/")}
        assert others == {"/rosout", "/parameter_events", "/diagnostics"}
        monitor.send_signal(signal.SIGINT)
        monitor.communicate(timeout=PATIENCE_S)
        assert monitor.returncode == 0

    def timeless(records):
        timing = ("time_s", "map_age_s", "frames_used", "cell_history", "detail")
        return [{key: value for key, value in r.items() if key not in timing} for r in records]

    *live, on_demand = map(json.loads, (tmp_path / "out/stops.jsonl").read_text().splitlines())
    assert on_demand["violation"] == "on_demand"
    replayed = census("replay", tmp_path / "bag", "--json", cwd=tmp_path)
    assert timeless(json.loads(replayed.stdout)) == timeless(live)
    assert [start["verdict"] for start in read_run(tmp_path / "out")] == ["stop", "clear"]


@pytest.mark.waits
@pytest.mark.parametrize("of_boxes", [False, True])
def test_the_real_kernels_traffic_played_over_dds(started, shared, tmp_path, of_boxes):
    from support.peer import with_openral_msgs

    def start_time(bag):
        metadata = yaml.safe_load((bag / "metadata.yaml").read_text())
        return metadata["rosbag2_bagfile_information"]["starting_time"]["nanoseconds_since_epoch"]

    bags = [
        shared / "openral/traffic" / name for name in STOPS if name.startswith("boxes") == of_boxes
    ]
    # Newest first, so that the clock jumps back between them.
    bags.sort(key=start_time, reverse=True)
    robot, profile = robot_and_profile(shared, bags[0].name)
    environment, settings = (
        with_openral_msgs("census_era"),
        ("--robot", robot, "--profile", profile),
    )
    monitor = started(
        "graph", "--monitor", *settings, "--out", tmp_path, env=environment, forked=True
    )
    assert fork_module("support.player", *bags, env=environment).wait(timeout=PATIENCE_S) == 0
    monitor.send_signal(signal.SIGINT)
    monitor.communicate(timeout=PATIENCE_S)
    stops = read_lines(tmp_path / "stops.jsonl")
    for bag in bags:
        own, stops = stops[: len(STOPS[bag.name])], stops[len(STOPS[bag.name]) :]
        assert_are_the_stops_of(bag.name, own, episodes_before=own[0]["episode"] - 1)
    assert stops == []


def test_a_stop_while_the_monitor_was_dead_is_recorded_and_the_gate_stays_shut(
    peer, started, gate_that_times_out, shared, tmp_path
):
    from support.peer import StandIn

    def stops():
        return [stop["violation"] for stop in read_lines(tmp_path / "out/stops.jsonl")]

    with StandIn() as deployment:
        watch = ("graph", "--monitor", "--out", tmp_path / "out")
        killed = started(*watch, env=deployment.environment, forked=True)
        deployment.do("load", state(shared, 30))
        peer.spin_until(stops)
        killed.kill()
        killed.communicate()
        deployment.do("refuse")
        deployment.do("load", state(shared, 47))
        started(*watch, env=deployment.environment, forked=True)
        latched = "the kernel is latched (collision)"
        code, said = gate_that_times_out(latched, with_minima=True, env=deployment.environment)
        peer.spin_until(lambda: stops() == ["initial_configuration", "unheard"])
    assert latched in said
    assert code == 2


def test_a_monitor_that_hears_nothing_names_its_domain_and_openrals(
    gate_that_times_out, own_domain
):
    _, said = gate_that_times_out("ROS domain")
    assert f"on ROS domain {own_domain}; OpenRAL's `deploy sim` uses 77" in said


@pytest.mark.parametrize(("layout", "code", "verdict"), [(30, 1, "stop"), (47, 0, "clear")])
def test_the_gate_with_a_scene_gives_the_censuss_figures(shared, tmp_path, layout, code, verdict):
    from support.peer import StandIn

    with StandIn() as deployment:
        deployment.do("load", state(shared, layout))
        gate = ("graph", state(shared, layout), "--monitor", "--once", "--json")
        done = census(*gate, cwd=tmp_path, env=deployment.environment)
    result, expected = json.loads(done.stdout), check_scene(state(shared, layout))
    assert (done.returncode, result["verdict"], len(result["stops"])) == (code, verdict, code)
    assert result["min_m"] == {name: link["live_min_m"] for name, link in expected["links"].items()}
    for stop in result["stops"]:
        assert stop["live"] == expected["live"]
        assert stop["links"]["panda_link2"]["certified_gap_m"] == pytest.approx(0.03697, abs=1e-5)


def test_the_gates_wait_ends_by_naming_the_topic_and_its_policies(peer, gate_that_times_out):
    from rclpy.qos import qos_profile_sensor_data
    from sensor_msgs.msg import JointState

    peer.publisher(JointState, "/joint_states", qos_profile_sensor_data)
    code, said = gate_that_times_out("sensor_msgs/msg/JointState")
    assert code == 2
    assert "/openral/world_voxels: no map has arrived (it has no publisher" in said
    assert "sensor_msgs/msg/JointState, best_effort, volatile" in said


@pytest.mark.parametrize("policy", ["best_effort", "reliable", "transient_local"])
def test_a_cloud_is_received_from_every_kind_of_publisher(peer, started, tmp_path, policy):
    require(find_spec("tf2_msgs"), "tf2_msgs, which scripts/test generates")
    from rclpy.qos import qos_profile_sensor_data
    from sensor_msgs.msg import JointState, PointCloud2
    from tf2_msgs.msg import TFMessage

    from openral_census.geometry.pose import Pose
    from openral_census.ros.nodes import messages
    from support.peer import LATCHED

    odom, eye = (messages.header((0, 0), frame) for frame in ("odom", "eye_optical"))
    poses = {"stand": Pose(), "eye_optical": Pose.from_xyz_rpy((-0.4, 0, 0.51))}
    frames = [messages.transform_message(odom, child, pose) for child, pose in poses.items()]
    peer.publisher(TFMessage, "/tf_static").publish(TFMessage(transforms=frames))
    peer.publisher(TFMessage, "/tf_static", 10)  # One that is volatile must not hide the other.
    qos = {"best_effort": qos_profile_sensor_data, "reliable": 5, "transient_local": LATCHED}[
        policy
    ]
    clouds = peer.publisher(PointCloud2, "/points", qos)
    joints = peer.publisher(JointState, "/joint_states", qos)
    cloud = messages.points_message(eye, np.array([[0.51, 0.01, 0]], np.float32))
    clouds.publish(cloud)

    robot = write_yaml(tmp_path / "rig.yaml", manifest())
    gate = started(
        "graph",
        "--monitor",
        "--once",
        "--json",
        "--map-topic",
        "/points",
        "--robot",
        robot,
        cwd=tmp_path,
        forked=True,
    )

    def publish_until_it_ends():
        joints.publish(JointState(name=["swivel"], position=[0.0]))
        if policy != "transient_local":
            clouds.publish(cloud)
        return gate.poll() is not None

    peer.spin_until(publish_until_it_ends)
    assert json.loads(gate.communicate()[0])["min_m"] == {"head": pytest.approx(0.049)}
