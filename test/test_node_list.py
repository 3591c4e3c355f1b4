"""What the launch files and `graph` share, which needs neither ROS nor `launch`."""

import pytest
import yaml

from openral_census import InputError
from openral_census.base.files.packaged import config_folder
from openral_census.ros import names
from openral_census.ros.graph import NODE_NAMES
from openral_census.ros.parameters import DESCRIPTIONS, defaults_of
from openral_census.ros.plan_launch import graph_from_launch_arguments
from support.rig import manifest, write_yaml

RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def launched(namespace="/", **arguments):
    return graph_from_launch_arguments(arguments, namespace)


def params_file(text):
    with open("params.yaml", "w") as file:
        file.write(text)
    return file.name


def test_every_parameter_is_described_and_set_in_config():
    assert set(defaults_of(*NODE_NAMES)) == set(DESCRIPTIONS)


def test_with_empty_arguments_the_nodes_get_a_folder_and_a_new_run_id(tmp_path):
    graph = launched(**dict.fromkeys([*DESCRIPTIONS, "robot_yaml", "params_file"], ""))
    assert graph.executables == ("sim_bridge", "mapper", "kernel_mirror", "stop_record")
    assert graph.parameters.keys() == {"mode", "out", "run_id"}
    assert graph.parameters["out"] == str(tmp_path / graph.folder)
    assert launched(mode="monitor").parameters["run_id"] != graph.parameters["run_id"]


def test_launch_arguments_get_their_parameters_types():
    values = launched(
        scene="demo_sink,demo_fridge", layouts="3", timeout_s="9", overwrite="True"
    ).parameters
    assert (values["scene"], values["layouts"]) == (["demo_sink", "demo_fridge"], "3")
    assert (repr(values["timeout_s"]), values["overwrite"]) == ("9.0", True)


def test_the_monitor_is_one_process_on_the_shells_network_and_may_resume(tmp_path):
    (tmp_path / "stops.jsonl").touch()
    graph = launched(mode="monitor", joint_topic="/arm", folder_limit_mb="5", out=str(tmp_path))
    assert (graph.executables, graph.environment) == (("monitor",), {})
    assert (graph.parameters["joint_topic"], graph.parameters["folder_limit_mb"]) == ("/arm", 5.0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"overwrite": "maybe"}, "valid: true, false"),
        ({"mode": "watch"}, "valid: census, monitor"),
        ({"once": "true"}, "only for the monitor"),
        ({"joint_topic": "/arm"}, "only for the monitor"),
        ({"mode": "monitor", "discovery_range": "SUBNET"}, "only for a census"),
        ({"discovery_range": "world"}, "valid: LOCALHOST, SUBNET"),
        ({"namespace": "/my-robot"}, "namespace: '/my-robot' is not valid"),
        ({"params_file": "absent.yaml"}, "absent.yaml"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        launched(**arguments)


def test_an_argument_beats_the_params_file_which_beats_a_default():
    file = params_file("""
        stop_record: {ros__parameters: {timeout_s: 7, scene: [demo_sink], layouts: 2}}
        /**: {ros__parameters: {timeout_s: 8.0, profile: current, odom_frame: map, not_ours: 1}}
        /left/*: {ros__parameters: {keep_alive: true}}
        right: {mapper: {ros__parameters: {voxels_topic: cells}}}
        /amcl: {ros__parameters: {robot: another}}
    """)
    values = launched("/right", params_file=file, profile="census", odom_frame="").parameters
    assert {name: values[name] for name in values.keys() - {"mode", "out", "run_id"}} == {
        "timeout_s": 7.0,
        "scene": ["demo_sink"],
        "layouts": "2",
        "profile": "census",
        "odom_frame": "map",
        "voxels_topic": "cells",
    }


@pytest.mark.parametrize("mode", ["census", "monitor"])
def test_the_packaged_defaults_serve_as_a_params_file(mode):
    graph = launched(mode=mode, params_file=str(config_folder() / "nodes.yaml"))
    assert (graph.mode, graph.parameters["timeout_s"]) == (mode, 120.0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("profile: current", "expected a node's name, then ros__parameters"),
        ("mapper: {ros__parameters: {profil: current}}", "did you mean 'profile'"),
        ("mapper: {ros__parameters: {out: [a]}}", "give one string"),
        ("mapper: {ros__parameters: {out: a}}\nstop_record: {ros__parameters: {out: b}}", "agree"),
        ("mapper: [", "broken YAML"),
        ("- mapper", "expected a node's name"),
    ],
)
def test_a_bad_params_file_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        launched(params_file=params_file(text))


def test_a_parents_robot_is_used_only_if_there_is_no_other(tmp_path):
    rig = str(write_yaml(tmp_path / "rig.yaml", manifest()))
    file = params_file(f"kernel_mirror: {{ros__parameters: {{robot: {rig}}}}}")
    assert launched(mode="monitor", robot_yaml=rig).parameters["robot"] == rig
    for own in ({"robot": rig}, {"params_file": file}):
        assert launched(mode="monitor", robot_yaml="absent", **own).parameters["robot"] == rig


@pytest.mark.parametrize(
    ("exported", "asked", "expected"),
    [
        ({}, "", "LOCALHOST"),
        ({RANGE: "SUBNET"}, "", "SUBNET"),
        ({RANGE: "SUBNET", "ROS_DISTRO": "jazzy"}, "", "LOCALHOST"),
        ({RANGE: "SUBNET", "ROS_DISTRO": "jazzy"}, "SUBNET", "SUBNET"),
        ({RANGE: "SYSTEM_DEFAULT", "ROS_DISTRO": "jazzy"}, "", "SYSTEM_DEFAULT"),
    ],
)
def test_a_census_stays_on_this_machine_unless_told(monkeypatch, exported, asked, expected):
    for name in (RANGE, "ROS_DISTRO"):
        monkeypatch.delenv(name, raising=False)
    for name, value in exported.items():
        monkeypatch.setenv(name, value)
    graph = launched(scene="demo_sink", layouts="1", discovery_range=asked)
    assert graph.environment == {RANGE: expected}


def test_rviz_shows_the_topics_that_the_nodes_publish():
    view = yaml.safe_load((config_folder() / "census.rviz").read_text())["Visualization Manager"]
    topics = {display["Topic"]["Value"] for display in view["Displays"] if "Topic" in display}
    published = (names.MARKERS, names.GRID, defaults_of("mapper")["cloud_topic"])
    assert topics == set(published)
