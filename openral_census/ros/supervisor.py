"""Start a graph's nodes as processes and see them all end, without `launch`."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import yaml

from openral_census.errors import CensusError
from openral_census.ros.graph import COMPLETE, COMPLETE_WITH_FAILURES, LEAD_NODE, Graph, NodeSpec

_POLL_S = 0.05
_GRACE_S = 5.0
_FINISHED = (COMPLETE, COMPLETE_WITH_FAILURES)


def run_graph(graph: Graph) -> None:
    """Return once every state has a record; raise if the graph ends before that."""
    if find_spec("rclpy") is None:
        raise CensusError(
            "graph needs ROS 2, and rclpy cannot be imported: source Jazzy's setup.bash, "
            "or use scripts/census graph. `run` gives the same records without ROS"
        )
    processes: dict[str, subprocess.Popen[bytes]] = {}
    with tempfile.TemporaryDirectory(prefix="openral_census_") as scratch:
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            for node in graph.nodes:
                processes[node.name] = _start(node, Path(scratch))
            name, code = _first_to_exit(processes)
        except KeyboardInterrupt:
            _stop(processes)
            # Ctrl-C is how a graph that was kept alive ends.
            if LEAD_NODE in processes and processes[LEAD_NODE].returncode in _FINISHED:
                return
            raise
        finally:
            _stop(processes)
            signal.signal(signal.SIGTERM, previous)
    if name != LEAD_NODE or code not in _FINISHED:
        graph.raise_unless_complete(name, code)


def _start(node: NodeSpec, scratch: Path) -> subprocess.Popen[bytes]:
    # Through a file, with every string quoted, so that ROS takes a path as it is.
    overrides = scratch / f"{node.name}.yaml"
    document = {node.name: {"ros__parameters": node.parameters}}
    overrides.write_text(yaml.dump(document, Dumper=_QuotingDumper), encoding="utf-8")
    command = [sys.executable, "-m", f"openral_census.ros.nodes.{node.name}", "--ros-args"]
    command += ["--params-file", str(overrides)]
    # Unless told otherwise, keep simulated joints and maps off the lab's network.
    environment = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", **os.environ}
    return subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=2, env=environment, start_new_session=True
    )


class _QuotingDumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style='"')


_QuotingDumper.add_representer(str, _QuotingDumper.represent_str)


def _first_to_exit(processes: dict[str, subprocess.Popen[bytes]]) -> tuple[str, int]:
    while True:
        for name, process in processes.items():
            if (code := process.poll()) is not None:
                return name, code
        time.sleep(_POLL_S)


def _stop(processes: dict[str, subprocess.Popen[bytes]]) -> None:
    for process in processes.values():
        process.terminate()
    deadline = time.monotonic() + _GRACE_S
    for process in processes.values():
        try:
            process.wait(max(0.0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
