"""`monitor`: both of the monitor's nodes in one process, which halves its memory."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from openral_census.monitor.log import default_folder
from openral_census.ros.graph import INTERRUPTED, LEAD_NODE, MIRROR_NODE, MONITOR
from openral_census.ros.nodes.mirror_monitor import watch_deployment
from openral_census.ros.nodes.process import (
    Condition,
    Interrupted,
    NodeProcess,
    ros_running,
    run_process,
)
from openral_census.ros.nodes.stop_monitor import record_deployment
from openral_census.ros.parameters import Value
from openral_census.ros.planning import new_run_id


def monitor_here(parameters: Mapping[str, Value]) -> int:
    """Run the monitor in the calling process, until a signal or the gate's verdict."""
    with ros_running(arguments=[]) as is_signalled:
        try:
            return _host_nodes(is_signalled, parameters)
        except Interrupted:
            return INTERRUPTED


def _host_nodes(should_end: Condition, parameters: Mapping[str, Value]) -> int:
    """Run the mirror, with the recorder in a thread, as classifying a stop can take seconds.

    The recorder is interrupted only once the mirror has ended, so it hears the last stops.
    """
    overrides = {**parameters, "mode": MONITOR}
    mirror_has_ended = False
    mirror = NodeProcess(MIRROR_NODE, lambda: should_end() or recording.done(), overrides)
    recorder = NodeProcess(LEAD_NODE, lambda: mirror_has_ended, overrides)
    shared = {
        "out": recorder.parameters["out"] or str(default_folder(MONITOR)),
        "run_id": recorder.parameters["run_id"] or new_run_id(),
    }
    mirror.parameters |= shared
    recorder.parameters |= shared
    recorder.log.info(f"recording in {Path(shared['out']).resolve()}")
    with ThreadPoolExecutor(max_workers=1) as thread:
        recording = thread.submit(record_deployment, recorder)
        try:
            watch_deployment(mirror)
        finally:
            mirror_has_ended = True
    return recording.result()


def main() -> None:
    run_process("monitor", lambda should_end: _host_nodes(should_end, {}))


if __name__ == "__main__":
    main()
