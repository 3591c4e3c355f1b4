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

from openral_census.base.errors import CensusError
from openral_census.ros.graph import CENSUS, LEAD_NODE, OUTCOMES, Graph, NodeSpec

_POLL_S = 0.05
_GRACE_S = 5.0


def run_graph(graph: Graph) -> None:
    """Return once the graph has done its job; raise if it ends before that."""
    if find_spec("rclpy") is None:
        raise CensusError(
            "graph needs ROS 2, and rclpy cannot be imported: source Jazzy's setup.bash, "
            "or use scripts/census graph. `run` gives the same records without ROS"
        )
    environment = dict(os.environ)
    if graph.mode == CENSUS:
        # Unless told otherwise, keep simulated joints and maps off the lab's network.
        environment.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    processes: dict[str, subprocess.Popen[bytes]] = {}
    with tempfile.TemporaryDirectory(prefix="openral_census_") as scratch:
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            for node in graph.nodes:
                processes[node.name] = _start(node, Path(scratch), environment)
            name, code = _first_to_exit(processes)
        except KeyboardInterrupt:
            _stop(processes)
            # Ctrl-C is how the monitor ends, and a graph that was kept alive.
            if LEAD_NODE in processes and processes[LEAD_NODE].returncode in OUTCOMES:
                return
            raise
        finally:
            _stop(processes)
            signal.signal(signal.SIGTERM, previous)
    if name != LEAD_NODE or code not in OUTCOMES:
        graph.raise_unless_complete(name, code)


def _start(node: NodeSpec, scratch: Path, environment: dict[str, str]) -> subprocess.Popen[bytes]:
    # Through a file, with every string quoted, so that ROS takes a path as it is.
    overrides = scratch / f"{node.name}.yaml"
    document = {node.name: {"ros__parameters": node.parameters}}
    overrides.write_text(yaml.dump(document, Dumper=_QuotingDumper), encoding="utf-8")
    command = [sys.executable, "-m", f"openral_census.ros.nodes.{node.name}", "--ros-args"]
    command += ["--params-file", str(overrides)]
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
