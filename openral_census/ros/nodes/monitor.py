"""`monitor`: one node, which listens from its first moment and judges in another thread.

Loading the libraries takes seconds, and compiling them the first time up to a minute. So this
module imports none of them, and what it hears meanwhile waits with its time of arrival.
"""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from openral_census.base.files.writing import dated_folder
from openral_census.monitor import settings as topics
from openral_census.monitor.settings import MonitorSettings
from openral_census.ros import names
from openral_census.ros.graph import COMPLETE, INTERRUPTED, MONITOR
from openral_census.ros.nodes import shared_memory
from openral_census.ros.nodes.asking import Asker, Deployment
from openral_census.ros.nodes.backlog import Backlog
from openral_census.ros.nodes.listening import HeardBatch, Listener
from openral_census.ros.nodes.process import (
    Condition,
    Interrupted,
    NodeProcess,
    ros_running,
    run_process,
)
from openral_census.ros.parameters import Value
from openral_census.ros.planning import new_run_id

if TYPE_CHECKING:
    from openral_census.ros.nodes.watching import Watcher

_IDLE_S = 0.125
_REFRESH_S = 0.25
# DDS has discovered every running node after this long.
_DISCOVERY_S = 1.0
_LATCHED = 256


class MonitorNode:
    """The ROS side of the monitor. Only `publish`, `is_watched` and `now` are for other threads."""

    def __init__(self, should_end: Condition, overrides: Mapping[str, Value]) -> None:
        self.started_s = time.monotonic()
        self._new_process = partial(NodeProcess, MONITOR, should_end, overrides)
        self._lock = Lock()
        self._backlog = Backlog()
        self._earlier: list[HeardBatch] = []
        """What was heard under kernels that have since been replaced, and is still to be judged."""
        self._first_heard_s: float | None = None
        self._worker = ThreadPoolExecutor(max_workers=1)
        self._watcher: Watcher | None = None
        self._job: Future[Any] | None = None
        self._code: int | None = None
        self._said_it_is_alone = False
        self._open(Deployment())
        self.log = self._process.log
        self.parameters = values = self._process.parameters
        values["out"] = values["out"] or str(dated_folder(MONITOR))
        values["run_id"] = values["run_id"] or new_run_id()

    def run(self) -> int:
        """Watch until a signal, or the gate's verdict."""
        domain = self._process.node.context.get_domain_id()
        out = Path(self.parameters["out"]).resolve()
        self.log.info(f"listening on ROS domain {domain}; recording in {out}")
        with self._worker, ExitStack() as folder:
            self._job = self._worker.submit(self._start, folder)
            with suppress(Interrupted):
                while self._code is None:
                    self._process.spin_until(lambda: self._code is not None or self._is_deaf)
                    if self._is_deaf:
                        self._reopen()
            if not (self._watcher or self._job.done()):
                self.log.info("ending once it has started, so as to record what it has heard")
            self._job.result()
            self._in_turn(lambda watcher: watcher.finish())
        self._process.flush()
        if self._code is None and self.parameters["once"]:
            raise Interrupted
        return self._code or COMPLETE

    def publish(self, topic: str, message: object) -> None:
        with self._lock:
            self._process.publish(topic, message)

    def is_watched(self, topic: str) -> bool:
        with self._lock:
            return bool(self._process.node.count_subscribers(topic))

    def now(self) -> tuple[int, int]:
        with self._lock:
            seconds, nanoseconds = self._process.node.get_clock().now().seconds_nanoseconds()
        return seconds, nanoseconds

    def _open(self, known: Deployment) -> None:
        self._process = process = self._new_process()
        node, values = process.node, process.parameters
        map_topic, info_topic, joint_topic = (
            values[name] and node.resolve_topic_name(values[name])
            for name in ("map_topic", "camera_info_topic", "joint_topic")
        )
        self.settings = MonitorSettings(map_topic, info_topic, values["odom_frame"], joint_topic)
        self._listener = Listener(node, self.settings, self._pass_on)
        self._asker = Asker(node, known)
        self._opened_s = self._refreshed_s = time.monotonic()
        self._is_deaf = False
        self._listener.refresh()
        process.advertise(String, names.CLEARANCE)
        process.advertise(String, names.STATUS, _LATCHED)
        process.advertise(String, names.STOP, _LATCHED)
        process.advertise(DiagnosticArray, names.DIAGNOSTICS)
        process.advertise(MarkerArray, names.MARKERS)
        node.create_service(Trigger, names.SAVE, partial(self._serve, lambda w: w.save()))
        node.create_service(
            Trigger, names.NEW_EPISODE, partial(self._serve, lambda w: w.new_episode())
        )
        self._idle = node.create_timer(_IDLE_S, self._pass_on, clock=process.steady_clock)

    def _reopen(self) -> None:
        """Join the graph anew. The process's last node takes its DDS participant with it."""
        self.log.warning(
            "Fast DDS's shared memory was deleted, as by OpenRAL's deploy; joining anew"
        )
        self._backlog.add(self._listener.take())
        with self._lock:
            self._process.destroy()
            self._open(self._asker.deployment)

    def _start(self, folder: ExitStack) -> None:
        from openral_census.ros.nodes.watching import Watcher

        self._watcher = Watcher(self, folder)

    def _pass_on(self) -> None:
        """Take what has arrived, and give it to the other thread if that is free."""
        self._idle.reset()
        now_s = time.monotonic()
        taken = self._listener.take()
        if taken and self._first_heard_s is None:
            self._first_heard_s = now_s
        # A stop may come from a kernel that has appeared since the last refresh.
        is_urgent = self._asker.is_waiting or any(each.topic == topics.FAILURES for each in taken)
        if is_urgent or now_s - self._refreshed_s >= _REFRESH_S:
            self._refresh(now_s)
        self._backlog.add(taken)
        if not (self._job and self._job.done()):
            return
        self._code = self._job.result()
        since_s = max(self._opened_s, self._first_heard_s or 0.0)
        is_settled = now_s - since_s >= _DISCOVERY_S and not self._asker.is_waiting
        if self._code is None and self._watcher and (self._earlier or is_settled):
            heard = self._earlier.pop(0) if self._earlier else self._heard(self._asker.deployment)
            self._job = self._worker.submit(self._watcher.catch_up, heard)

    def _refresh(self, now_s: float) -> None:
        self._refreshed_s = now_s
        listener = self._listener
        before = self._asker.deployment
        self._asker.refresh(with_parameters=not self.parameters["kernel_params"])
        if self._asker.deployment.kernel_starts != before.kernel_starts:
            self._earlier.append(self._heard(before))
        listener.kernels_joint_topic = self._asker.deployment.joint_topic
        listener.robot = self._watcher.robot if self._watcher else ""
        listener.refresh()
        self._is_deaf = shared_memory.was_deleted()
        if listener.is_alone and now_s - self._opened_s > 2 * _DISCOVERY_S:
            advice = listener.where_else_to_listen()
            listener.silences[self.settings.map_topic] += f"; {advice}"
            if not self._said_it_is_alone:
                self._said_it_is_alone = True
                self.log.warning(advice)

    def _heard(self, deployment: Deployment) -> HeardBatch:
        listener, node = self._listener, self._process.node
        carried = [topic for topic in topics.CARRIED_TOPICS if node.count_publishers(topic)]
        is_unread = topics.ATTACHMENTS in carried and listener.heard.isdisjoint(carried)
        return HeardBatch(
            self._backlog.take(),
            time.monotonic(),
            deployment,
            dict(listener.silences),
            actions_are_visible=topics.SAFE_ACTION in listener.heard,
            unread_attachments=listener.silences[topics.ATTACHMENTS] if is_unread else None,
        )

    def _in_turn(self, work: Callable[["Watcher"], Any]) -> Any:
        """Have the other thread judge all that has been heard, and then do this."""
        assert self._watcher is not None
        self._backlog.add(self._listener.take())
        earlier, self._earlier = self._earlier, []
        for heard in (*earlier, self._heard(self._asker.deployment)):
            self._worker.submit(self._watcher.catch_up, heard).result()
        return self._worker.submit(work, self._watcher).result()

    def _serve(self, work: Callable[["Watcher"], tuple[bool, str]], _: Any, response: Any) -> Any:
        answer = self._in_turn(work) if self._watcher else (False, "the monitor is still starting")
        response.success, response.message = answer
        return response


def monitor_here(parameters: Mapping[str, Value]) -> int:
    """Run the monitor in the calling process, until a signal or the gate's verdict."""
    with ros_running(arguments=[]) as is_signalled:
        try:
            return MonitorNode(is_signalled, parameters).run()
        except Interrupted:
            return INTERRUPTED


def main() -> None:
    run_process(MONITOR, lambda should_end: MonitorNode(should_end, {}).run())


if __name__ == "__main__":
    main()
