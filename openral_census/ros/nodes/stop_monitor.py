"""`stop_record` in monitor mode: it classifies, stores and announces what the mirror saw."""

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from std_msgs.msg import String

from openral_census.base.errors import CensusError, printable
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.situation import Situation
from openral_census.kernel.verdict import Answer
from openral_census.monitor.log import MonitorLog, open_log
from openral_census.ros import protocol
from openral_census.ros.graph import COMPLETE, GATE_CONTACT, GATE_MARGINAL, GATE_STOP, GATE_UNKNOWN
from openral_census.ros.nodes.inbox import as_string, watch_json
from openral_census.ros.nodes.process import Interrupted, NodeProcess
from openral_census.ros.planning import selection_of
from openral_census.ros.stop_report import stop_message
from openral_census.scenes.state import State
from openral_census.stops.events import Status
from openral_census.stops.placing import posed_scene, reference_state

_STOPS_LATCHED = 256
# The mirror gets the same signal, and then sends the stops that it was still settling.
_LAST_STOPS_S = 0.5
_DISCOVERY_S = 1.0
_GATE_CODES = {
    "clear": COMPLETE,
    "stop": GATE_STOP,
    "contact": GATE_CONTACT,
    "marginal": GATE_MARGINAL,
    "unknown": GATE_UNKNOWN,
}


class _Recorder:
    def __init__(self, process: NodeProcess, log: MonitorLog, state: State | None) -> None:
        self._process = process
        self._log = log
        self._state = state
        self._statuses = watch_json(process, protocol.StatusReport, protocol.STATUS)
        self._incidents = watch_json(process, protocol.IncidentReport, protocol.INCIDENT)
        self._last: Status | None = None
        process.advertise(String, protocol.STOP, _STOPS_LATCHED)
        self._record_pending()  # Record what a killed monitor left in the journal.
        process.advertise(String, protocol.FOLDER_READY)
        ready = protocol.FolderReady(process.parameters["run_id"])
        process.publish(protocol.FOLDER_READY, as_string(ready))

    def watch(self) -> int:
        with suppress(Interrupted):
            while True:
                self._next_report()
        self._process.linger(_LAST_STOPS_S)
        while self._statuses:
            self._log.add_status(self._statuses.popleft().status)
        self._record_pending()
        return COMPLETE

    def gate(self, timeout_s: float) -> int:
        """Return the first verdict's exit code. The timeout starts once the mirror is listening."""
        report = self._next_report()
        deadline = time.monotonic() + timeout_s
        while True:
            if report.status.verdict == "clear":
                report = self._confirm_clear(report)
            if report.status.verdict != "unknown" or time.monotonic() >= deadline:
                break
            report = self._next_report()
        status = report.status
        if status.verdict in ("clear", "marginal") and self._state:
            status = self._in_the_scene(self._state, report)
        self._log.add_status(status)
        return _GATE_CODES[status.verdict]

    def _confirm_clear(self, clear: protocol.StatusReport) -> protocol.StatusReport:
        """Confirm a `clear` verdict, waiting for a latch or a stop to be discovered.

        A later `unknown` is ignored, since a map that was sent once may go stale meanwhile.
        """
        while True:
            status = (later := self._next_report()).status
            if status.latched or status.verdict == "stop":
                return later
            if status.time_s - clear.status.time_s >= _DISCOVERY_S:
                return replace(clear, status=replace(clear.status, time_s=status.time_s))

    def _in_the_scene(self, state: State, report: protocol.StatusReport) -> Status:
        """Check a passed state in the scene. It is clear only if it fits and touches nothing."""
        setup = self._process.setup
        joints = report.joint_positions or {}
        scene = posed_scene(state, joints, report.odom_from_base, setup)
        passed = Answer(borderline_trips=report.marginal_trips)
        verdict = setup.judge_in(scene, Situation(joints, {LIVE: Map(None)}), answer=passed)
        return replace(report.status, verdict=verdict.outcome, reason=verdict.reason)

    def _next_report(self) -> protocol.StatusReport:
        def arrived() -> bool:
            # An incident message only signals that the journal, the real record, has grown.
            if self._incidents or self._statuses:
                self._incidents.clear()
                self._record_pending()
            return bool(self._statuses)

        if not self._process.spin_until(arrived, protocol.PEER_PATIENCE_S):
            raise CensusError(f"kernel_mirror has been silent for {protocol.PEER_PATIENCE_S:g} s")
        report = self._statuses.popleft()
        before = self._last
        self._last = status = report.status
        self._log.add_status(status)
        if before is None or status.differs_from(before):
            why = f": {status.reason}" if status.reason else ""
            self._process.log.info(printable(f"episode {status.episode}: {status.verdict}{why}"))
        return report

    def _record_pending(self) -> None:
        for record in self._log.record_pending():
            self._process.publish(
                protocol.STOP, String(data=stop_message(record, self._process.setup.cell_m))
            )
            self._process.log.warning(printable(f"{record.violation}: {record.detail}"))


def record_deployment(process: NodeProcess) -> int:
    values = process.parameters
    if not values["out"]:
        raise CensusError("out: the monitor's two nodes must be given the same folder")
    state = reference_state(selection_of(values), process.setup)
    with open_log(
        Path(values["out"]),
        process.setup,
        state,
        overwrite=values["overwrite"],
        resume=not values["once"],
        limit_mb=values["folder_limit_mb"],
    ) as log:
        recorder = _Recorder(process, log, state)
        code = recorder.gate(values["timeout_s"]) if values["once"] else recorder.watch()
    process.flush()
    return code
