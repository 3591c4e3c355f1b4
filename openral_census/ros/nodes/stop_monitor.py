"""`stop_record` in monitor mode: it classifies, stores and announces what the mirror saw."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from std_msgs.msg import String

from openral_census.base.errors import CensusError, printable
from openral_census.kernel.verdict import outcome_of
from openral_census.monitor.events import Status
from openral_census.monitor.log import MonitorLog, open_log
from openral_census.monitor.stops import posed_scene, record_incident, reference_state
from openral_census.ros import protocol
from openral_census.ros.graph import COMPLETE, GATE_CONTACT, GATE_STOP, GATE_UNKNOWN
from openral_census.ros.nodes.inbox import as_string, watch_json
from openral_census.ros.nodes.process import Interrupted, NodeProcess
from openral_census.scenes.state import State

_STOPS_LATCHED = 256
# The mirror gets the same signal, and then sends the stops that it was still settling.
_LAST_WORDS_S = 0.5
_GATE_CODES = {
    "clear": COMPLETE,
    "stop": GATE_STOP,
    "contact": GATE_CONTACT,
    "unknown": GATE_UNKNOWN,
}


class _Recorder:
    def __init__(self, process: NodeProcess, log: MonitorLog, state: State | None) -> None:
        self._process, self._log, self._state = process, log, state
        self._statuses = watch_json(process, protocol.StatusReport, protocol.STATUS)
        self._incidents = watch_json(process, protocol.IncidentReport, protocol.INCIDENT)
        self._last: protocol.StatusReport | None = None
        self._recorded = 0
        process.advertise(String, protocol.STOP, _STOPS_LATCHED)
        process.advertise(String, protocol.FOLDER_READY)
        ready = protocol.FolderReady(process.parameters["run_id"])
        process.publish(protocol.FOLDER_READY, as_string(ready))

    def watch(self) -> int:
        with suppress(Interrupted):
            while True:
                self._next_status()
        self._process.linger(_LAST_WORDS_S)
        self._record_incidents()
        return COMPLETE

    def gate(self, timeout_s: float) -> int:
        """The wait for a verdict starts once the mirror is listening."""
        status, deadline = self._next_status(), time.monotonic() + timeout_s
        while status.verdict == "unknown" and time.monotonic() < deadline:
            status = self._next_status()
        if status.verdict == "stop" and status.before_first_action and not self._recorded:
            self._process.spin_until(lambda: self._incidents, 2 * _LAST_WORDS_S)
            self._record_incidents()
        if status.verdict == "clear" and self._state and self._last:
            status = self._in_the_scene(self._state, self._last)
            self._log.add_status(status)
        return _GATE_CODES[status.verdict]

    def _in_the_scene(self, state: State, report: protocol.StatusReport) -> Status:
        """A state that the kernel passes is clear only if it fits the scene and touches nothing."""
        setup = self._process.setup
        scene = posed_scene(state, report.joint_positions or {}, report.odom_from_base, setup)
        findings = setup.inspect(scene).findings
        reason = findings.misfit or findings.unproved
        outcome = outcome_of(stops=False, touches=findings.touches, is_supported=reason is None)
        return replace(report.status, verdict=outcome, reason=reason)

    def _next_status(self) -> Status:
        def arrived() -> bool:
            self._record_incidents()
            return bool(self._statuses)

        if not self._process.spin_until(arrived, protocol.PEER_PATIENCE_S):
            raise CensusError(f"kernel_mirror has been silent for {protocol.PEER_PATIENCE_S:g} s")
        before = self._last.status if self._last else None
        self._last = self._statuses.popleft()
        status = self._last.status
        self._log.add_status(status)
        if before is None or status.differs_from(before):
            why = f": {status.reason}" if status.reason else ""
            self._process.log.info(printable(f"episode {status.episode}: {status.verdict}{why}"))
        return status

    def _record_incidents(self) -> None:
        while self._incidents:
            incident = self._incidents.popleft().incident
            record = record_incident(incident, self._log.folder, self._process.setup, self._state)
            self._log.add_stop(record)
            self._recorded += 1
            self._process.publish(protocol.STOP, String(data=record.as_json()))
            self._process.log.warning(printable(f"{record.violation}: {record.detail}"))


def record_deployment(process: NodeProcess) -> int:
    values = process.parameters
    if not values["out"]:
        raise CensusError("out: the monitor's two nodes must be given the same folder")
    scenes = [scene for scene in values["scene"] if scene]
    state = reference_state(scenes, values["layouts"], process.setup, values["keyframe"] or None)
    with open_log(Path(values["out"]), overwrite=values["overwrite"]) as log:
        recorder = _Recorder(process, log, state)
        code = recorder.gate(values["timeout_s"]) if values["once"] else recorder.watch()
    process.flush()
    return code
