"""Run a graph without `launch`: a census as processes, and the monitor in this one."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

from openral_census.base.errors import CensusError
from openral_census.ros.graph import INTERRUPTED, LEAD_NODE, MONITOR, OUTCOMES, Graph
from openral_census.ros.params_file import write_params_file

_POLL_S = 0.05
_GRACE_S = 5.0


def run_graph(graph: Graph) -> None:
    """Return once the graph has done its job; raise if it ends before that."""
    if find_spec("rclpy") is None:
        raise CensusError(
            "graph needs ROS 2, and rclpy cannot be imported: source Jazzy's setup.bash, "
            "or use scripts/census graph. `run` gives the same records without ROS"
        )
    if graph.mode == MONITOR:
        _run_monitor(graph)
    else:
        _run_census(graph)


def _run_monitor(graph: Graph) -> None:
    """Run the monitor in this process, since another would load every library a second time."""
    from openral_census.ros.nodes.monitor import monitor_here

    # The standard output is the command's result.
    os.environ["RCUTILS_LOGGING_USE_STDOUT"] = "0"
    if monitor_here(graph.parameters) == INTERRUPTED:
        raise KeyboardInterrupt


def _run_census(graph: Graph) -> None:
    processes: dict[str, subprocess.Popen[bytes]] = {}
    with tempfile.TemporaryDirectory(prefix="openral_census_") as scratch:
        previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            params_file = Path(scratch, "parameters.yaml")
            write_params_file(params_file, graph.parameters)
            for name in graph.executables:
                processes[name] = _start(name, params_file, os.environ | graph.environment)
            name, code = _first_to_exit(processes)
        except KeyboardInterrupt:
            _stop(processes)
            # Ctrl-C is how a graph that was kept alive ends.
            if LEAD_NODE in processes and processes[LEAD_NODE].returncode in OUTCOMES:
                return
            raise
        finally:
            _stop(processes)
            signal.signal(signal.SIGTERM, previous)
    if name != LEAD_NODE or code not in OUTCOMES:
        raise graph.early_end(name, code)


def _start(name: str, params_file: Path, environment: dict[str, str]) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-m", f"openral_census.ros.nodes.{name}", "--ros-args"]
    command += ["--params-file", str(params_file)]
    return subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=2, env=environment, start_new_session=True
    )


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
