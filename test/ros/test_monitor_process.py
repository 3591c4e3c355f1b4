"""The monitor's process, without `launch`."""

import json
import os
import signal
import subprocess
import sys

import pytest

from openral_census.ros.graph import GATE_UNKNOWN
from support.commands import PATIENCE_S, census, wait_for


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
    published = dict(peer.node.get_publisher_names_and_types_by_node("monitor", "/left"))
    outside = {topic for topic in published if not topic.startswith("/left/")}
    assert outside == {"/rosout", "/parameter_events"}
    assert ("monitor", "/left") in (nodes := peer.node.get_node_names_and_namespaces())
    assert len(nodes) == 2
    wait_for(lambda: any(file.read_text() for file in tmp_path.glob("census-runs/*/clearance*")))
    monitor.send_signal(signal.SIGTERM)
    assert monitor.wait(timeout=PATIENCE_S) == 0


def test_another_venv_on_the_path_does_not_shadow_its_libraries(node, tmp_path, monkeypatch):
    """`deploy sim` puts its own first."""
    theirs = tmp_path / "venv/lib/python3.12/site-packages"
    theirs.mkdir(parents=True)
    (tmp_path / "venv/pyvenv.cfg").touch()
    for name in ("numpy", "yaml", "pydantic"):
        (theirs / f"{name}.py").write_text("raise SystemExit(9)")
    monkeypatch.setenv("PYTHONPATH", str(theirs), prepend=os.pathsep)
    gate = node("monitor", "-p", "once:=true", "-p", "timeout_s:=0.1")
    assert gate.wait(timeout=PATIENCE_S) == GATE_UNKNOWN


def test_a_second_monitor_on_the_same_folder_gets_one_line(started, tmp_path):
    log = tmp_path / "clearance.jsonl"
    first = started("graph", "--monitor", "--out", tmp_path, "--json", forked=True)
    wait_for(lambda: log.exists() and log.read_text())
    second = census("graph", "--monitor", "--out", tmp_path)
    assert (second.returncode, second.stderr.count("error")) == (2, 1)
    assert "another census is writing here" in second.stderr.splitlines()[-1]
    first.terminate()
    assert (first.communicate(timeout=PATIENCE_S)[0], first.returncode) == ("[]\n", 0)
