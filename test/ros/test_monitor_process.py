"""The ways to host the monitor's two nodes, without `launch`."""

import json
import signal
import subprocess
import sys
import threading

import pytest

from openral_census import CensusError
from support.commands import census, wait_for


@pytest.fixture
def node(tmp_path):
    """Starts an executable as `ros2 run` does."""
    processes = []

    def start(name, *ros_arguments):
        script = f"from openral_census.ros.executables import {name} as main; main()"
        command = [sys.executable, "-c", script, "--ros-args", *ros_arguments]
        processes.append(subprocess.Popen(command, cwd=tmp_path))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_under_a_namespace_it_speaks_there_and_listens_to_the_deployment(peer, node, tmp_path):
    from std_msgs.msg import String

    statuses = peer.collect(String, "/left/census/status")
    monitor = node("monitor", "-r", "__ns:=/left", "-p", "use_sim_time:=true")
    peer.spin_until(lambda: statuses and peer.node.count_subscribers("/joint_states"))
    assert json.loads(statuses[0].data)["status"]["verdict"] == "unknown"
    for name in ("kernel_mirror", "stop_record"):
        published = dict(peer.node.get_publisher_names_and_types_by_node(name, "/left"))
        outside = {topic for topic in published if not topic.startswith("/left/")}
        assert outside == {"/rosout", "/parameter_events"}
    assert "/clock" not in dict(
        peer.node.get_subscriber_names_and_types_by_node("stop_record", "/left")
    )
    wait_for(lambda: any(file.read_text() for file in tmp_path.glob("census-runs/*/clearance*")))
    monitor.send_signal(signal.SIGTERM)
    assert monitor.wait(60) == 0


def test_its_nodes_still_run_as_two_processes(node):
    gate = ("mode:=monitor", "out:=out", "once:=true", "timeout_s:=0.1")
    arguments = [word for setting in gate for word in ("-p", setting)]
    mirror, recorder = node("kernel_mirror", *arguments), node("stop_record", *arguments)
    assert recorder.wait(180) == 5
    mirror.terminate()
    assert mirror.wait(60) == 0


def test_a_second_monitor_on_the_same_folder_gets_one_line(started, tmp_path):
    log = tmp_path / "clearance.jsonl"
    first = started("graph", "--monitor", "--out", tmp_path, "--json", forked=True)
    wait_for(lambda: log.exists() and log.read_text())
    second = census("graph", "--monitor", "--out", tmp_path)
    assert (second.returncode, second.stderr.count("error")) == (2, 1)
    assert "another census is writing here" in second.stderr.splitlines()[-1]
    first.terminate()
    assert (first.communicate(60)[0], first.returncode) == ("[]\n", 0)


def test_the_recorder_is_interrupted_only_once_the_mirror_has_ended(monkeypatch):
    from openral_census.ros.nodes import monitor
    from openral_census.ros.nodes.process import Interrupted

    recorder_ended, order = threading.Event(), []

    def watch(process):
        signal.raise_signal(signal.SIGTERM)
        with pytest.raises(Interrupted):
            process.spin_until(lambda: False, 60)
        recorder_ended.wait(0.5)
        order.append("mirror")
        raise CensusError("the last flush failed")

    def record(process):
        with pytest.raises(Interrupted):
            process.spin_until(lambda: False, 60)
        order.append("recorder")
        recorder_ended.set()

    monkeypatch.setattr(monitor, "watch_deployment", watch)
    monkeypatch.setattr(monitor, "record_deployment", record)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with pytest.raises(CensusError, match="the last flush failed"):
            monitor.monitor_here({})
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    assert order == ["mirror", "recorder"]
