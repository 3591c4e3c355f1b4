"""`kernel_mirror` in monitor mode: it checks another graph's every grid and joint state."""

import math
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from std_msgs.msg import String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from openral_census.base.errors import CensusError, InputError
from openral_census.base.workers import reuse_freed_memory
from openral_census.census.setup import Setup
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.minima import tripping_cells
from openral_census.kernel.situation import Situation
from openral_census.mapping.bridges import bridge_lattice
from openral_census.monitor import settings as topics
from openral_census.monitor.clock import KernelClock
from openral_census.monitor.episode import JOINING_S
from openral_census.monitor.journal import Journal
from openral_census.monitor.settings import MonitorSettings
from openral_census.monitor.watch import Monitor
from openral_census.records.record import BasePose
from openral_census.ros import protocol
from openral_census.ros.graph import COMPLETE
from openral_census.ros.nodes import displays, messages
from openral_census.ros.nodes.inbox import as_string, watch_json
from openral_census.ros.nodes.listening import Listener
from openral_census.ros.nodes.process import Interrupted, NodeProcess
from openral_census.stops.events import Incident, Start, Status

_IDLE_S = 0.125
_REFRESH_S = 0.25
_DISPLAY_S = 0.5
# Room for the buffers of a few grids.
_SPARE_MB = 32
_INCIDENTS_LATCHED = 256


class _Watcher:
    def __init__(self, process: NodeProcess) -> None:
        self._process = process
        self._setup = process.setup
        values = process.parameters
        self._run_id = values["run_id"]
        self._started_s = time.monotonic()
        self._folder = Path(values["out"])
        self._now_s = 0.0
        map_topic, info_topic, joint_topic = (
            values[name] and process.node.resolve_topic_name(values[name])
            for name in ("map_topic", "camera_info_topic", "joint_topic")
        )
        settings = MonitorSettings(map_topic, info_topic, values["odom_frame"], joint_topic)
        clock = KernelClock(self._system_time, use_sim_time=values["use_sim_time"])
        self.monitor = Monitor(self._setup, settings, clock, Journal(self._folder), self._announce)
        self._listener = Listener(process.node, settings, self._setup.robot.name, self.catch_up)
        self._map_topic = map_topic
        self._said_it_is_alone = False
        self.monitor.observer.silences = self._listener.silences
        self._shown: Status | None = None
        self._sent: object = None

        process.advertise(String, protocol.CLEARANCE)
        process.advertise(String, protocol.STATUS, _INCIDENTS_LATCHED)
        process.advertise(String, protocol.INCIDENT, _INCIDENTS_LATCHED)
        process.advertise(DiagnosticArray, protocol.DIAGNOSTICS)
        process.advertise(MarkerArray, protocol.MARKERS)
        process.node.create_service(Trigger, protocol.SAVE, self._save)
        process.node.create_service(Trigger, protocol.NEW_EPISODE, self._new_episode)
        self._idle = process.node.create_timer(_IDLE_S, self.catch_up, clock=process.steady_clock)
        self._refresh()

    def catch_up(self) -> None:
        """Handle the queued messages at their arrival times, so that a delay changes nothing."""
        self._idle.reset()
        taken = self._listener.take()
        now_s = time.monotonic() - self._started_s
        system_s = time.time()
        for topic, kind, message, came_s in taken:
            self._now_s = min(max(self._now_s, now_s - (system_s - came_s)), now_s)
            self.monitor.receive(topic, kind, message, self._now_s)
            if self._shown is None or self.monitor.status.differs_from(self._shown):
                self._publish()
        self._now_s = now_s
        if now_s - self._refreshed_s >= _REFRESH_S:
            self._refresh()
        self.monitor.tick(now_s)
        self._publish()

    def _system_time(self) -> float:
        return time.time() - (time.monotonic() - self._started_s - self._now_s)

    def _refresh(self) -> None:
        self._refreshed_s = self._now_s
        self._listener.refresh()
        self.monitor.actions_are_visible = topics.SAFE_ACTION in self._listener.heard
        is_published = self._process.node.count_publishers(topics.ATTACHMENTS)
        if is_published and topics.ATTACHMENTS not in self._listener.heard:
            self.monitor.observer.attachments.problem = self._listener.silences[topics.ATTACHMENTS]
        if self._listener.is_alone and self._now_s > JOINING_S:
            advice = self._listener.where_else_to_listen()
            self._listener.silences[self._map_topic] += f"; {advice}"
            if not self._said_it_is_alone:
                self._said_it_is_alone = True
                self._process.log.warning(advice)

    def _publish(self) -> None:
        """Publish the minima when new, and the costlier displays on a change or twice a second."""
        status = self.monitor.status
        verdict = self.monitor.verdict
        shown = self._shown
        changed = shown is None or status.differs_from(shown)
        due = changed or (shown is not None and status.time_s - shown.time_s >= _DISPLAY_S)
        if not due and verdict is self._sent:
            return
        self._sent = verdict
        report = protocol.StatusReport(self._run_id, status)
        self._process.publish(protocol.CLEARANCE, as_string(report))
        if not due:
            return
        self._shown = status
        # Include the robot's state, so that a gate with a scene can look for contacts.
        base_pose = self.monitor.observer.odom_from_base()
        report = replace(
            report,
            joint_positions=dict(verdict.situation.joints),
            marginal_trips=verdict.marginal_trips,
            odom_from_base=BasePose.of(base_pose) if base_pose else None,
        )
        self._process.publish(protocol.STATUS, as_string(report))
        now = self._process.node.get_clock().now().seconds_nanoseconds()
        base = messages.header(now, self._setup.robot.base_frame)
        shown_check = displays.monitor_diagnostics(base, self._setup, verdict, status)
        self._process.publish(protocol.DIAGNOSTICS, shown_check)
        if not changed and not self._process.node.count_subscribers(protocol.MARKERS):
            return
        # A zero stamp lets RViz use the newest transform, whichever clock it is on.
        unstamped = messages.header((0, 0), base.frame_id)
        self._process.publish(protocol.MARKERS, displays.markers(unstamped, verdict))

    def _announce(self, event: Incident | Start) -> None:
        if isinstance(event, Incident):
            report = protocol.IncidentReport(self._run_id, event)
            self._process.publish(protocol.INCIDENT, as_string(report))

    def _save(self, _: Any, response: Any) -> Any:
        self.catch_up()
        incident = self.monitor.save(self._now_s)
        response.success = incident is not None
        response.message = (
            str(self._folder / str(incident.capture)) if incident else self.monitor.status.reason
        )
        return response

    def _new_episode(self, _: Any, response: Any) -> Any:
        self.catch_up()
        self.monitor.start_episode(self._now_s)
        response.success = True
        response.message = f"episode {self.monitor.status.episode}"
        return response


def watch_deployment(process: NodeProcess) -> int:
    if not process.parameters["out"]:
        raise InputError("out: the monitor's two nodes must be given the same folder")
    reuse_freed_memory(_SPARE_MB)
    _warm_up(process.setup)
    # Grids are saved into the folder, so wait until stop_record has opened it.
    opened = watch_json(process, protocol.FolderReady, protocol.FOLDER_READY)
    watcher = None
    try:
        if not process.spin_until(lambda: opened, protocol.PEER_PATIENCE_S):
            raise CensusError(f"stop_record did not start in {protocol.PEER_PATIENCE_S:g} s")
        watcher = _Watcher(process)
        process.spin_until(lambda: False)
    except Interrupted:
        if watcher:
            watcher.catch_up()
            watcher.monitor.finish()
            process.flush()
    return COMPLETE


def _warm_up(setup: Setup) -> None:
    """Compile before listening, or the first messages would go stale in the queue."""
    profile = setup.profile
    joints = {joint.name: sum(joint.limits or (0.0, 0.0)) / 2 for joint in setup.model.joints}
    joints = {name: at if math.isfinite(at) else 0.0 for name, at in joints.items()}
    lattice = bridge_lattice(profile.bridge, profile.map.resolution_m, Pose())
    grid = Grid(lattice, np.arange(0, math.prod(lattice.size), 101))
    tripping_cells(setup.model, joints, grid, profile.kernel)
    setup.judge(Situation(joints, {LIVE: Map(grid)}))
