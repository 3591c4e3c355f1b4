"""What the launch file and `graph` share, which needs no ROS."""

import pytest
import yaml

from openral_census import InputError
from openral_census.base.files.packaged import config_folder
from openral_census.ros import protocol
from openral_census.ros.graph import LAUNCH_ARGUMENTS, NODE_NAMES, graph_from_launch_arguments
from openral_census.ros.parameters import DESCRIPTIONS, defaults_of


def launched(**arguments):
    graph = graph_from_launch_arguments(dict.fromkeys(LAUNCH_ARGUMENTS, "") | arguments)
    return graph, {node.name: node.parameters for node in graph.nodes}


def test_every_parameter_is_described_and_set_in_config():
    assert {name for node in NODE_NAMES for name in defaults_of(node)} == set(DESCRIPTIONS)


def test_with_no_arguments_the_nodes_share_a_folder_and_a_new_run_id(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph, nodes = launched()
    assert list(nodes) == ["sim_bridge", "mapper", "kernel_mirror", "stop_record"]
    assert {values["out"] for values in nodes.values()} == {str(tmp_path / graph.folder)}
    assert len({values["run_id"] for values in nodes.values()}) == 1
    assert launched()[1]["mapper"]["run_id"] != nodes["mapper"]["run_id"]


def test_launch_arguments_get_their_parameters_types(tmp_path):
    _, nodes = launched(
        scene="demo_sink,demo_fridge",
        layouts="3",
        timeout_s="9",
        overwrite="True",
        out=str(tmp_path),
    )
    lead = nodes["stop_record"]
    assert (lead["scene"], lead["layouts"]) == (["demo_sink", "demo_fridge"], "3")
    assert (repr(lead["timeout_s"]), lead["overwrite"]) == ("9.0", True)
    assert "scene" not in nodes["mapper"]
    with pytest.raises(InputError, match="valid: true, false"):
        launched(overwrite="maybe")


def test_the_monitor_starts_only_its_two_nodes(tmp_path):
    _, nodes = launched(mode="monitor", map_topic="/octomap_binary", out=str(tmp_path))
    assert list(nodes) == ["kernel_mirror", "stop_record"]
    assert nodes["kernel_mirror"]["map_topic"] == "/octomap_binary"
    for arguments, message in (
        ({"mode": "watch"}, "valid: census, monitor"),
        ({"once": "true"}, "only for the monitor"),
        ({"mode": "monitor", "scene": "demo_sink"}, "pick one with --layouts"),
    ):
        with pytest.raises(InputError, match=message):
            launched(**arguments)


def test_rviz_shows_the_topics_that_the_nodes_publish():
    view = yaml.safe_load((config_folder() / "census.rviz").read_text())["Visualization Manager"]
    topics = {display["Topic"]["Value"] for display in view["Displays"] if "Topic" in display}
    assert topics == {protocol.MARKERS, protocol.GRID, defaults_of("mapper")["cloud_topic"]}
