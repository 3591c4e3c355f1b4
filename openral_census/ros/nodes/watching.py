"""The monitor's judging thread. Records are made in a third thread, as one can take seconds."""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from std_msgs.msg import String

from openral_census.base.errors import InputError, printable
from openral_census.base.workers import reuse_freed_memory
from openral_census.census.carried import with_payloads
from openral_census.census.given import GivenSettings, unknown_setup
from openral_census.census.setup import Setup
from openral_census.census.warm_up import compile_kernel
from openral_census.monitor import settings as topics
from openral_census.monitor.clock import KernelClock
from openral_census.monitor.gate import StartGate
from openral_census.monitor.journal import Journal, read_pending
from openral_census.monitor.log import MonitorLog, inputs_of, open_log
from openral_census.monitor.reporter import MonitorSnapshot
from openral_census.monitor.watch import Monitor
from openral_census.parameters.dump import Parameters
from openral_census.parameters.nodes import KERNEL
from openral_census.profile import parse_overrides
from openral_census.records.record import BasePose
from openral_census.ros import graph, names, protocol
from openral_census.ros.nodes import displays, messages
from openral_census.ros.nodes.asking import Deployment
from openral_census.ros.nodes.inbox import as_string
from openral_census.ros.nodes.listening import HeardBatch, Received
from openral_census.ros.planning import selection_of
from openral_census.ros.stop_report import stop_message
from openral_census.stops.events import MonitorStatus
from openral_census.stops.placing import only_state, posed_scene, world_of_state

if TYPE_CHECKING:
    from openral_census.ros.nodes.monitor import MonitorNode

_DISPLAY_S = 0.5
# Room for the buffers of a few grids.
_SPARE_MB = 32
_GATE_CODES = {
    "clear": graph.COMPLETE,
    "stop": graph.GATE_STOP,
    "contact": graph.GATE_CONTACT,
    "marginal": graph.GATE_MARGINAL,
    "unknown": graph.GATE_UNKNOWN,
}


class Watcher:
    """Judges what the node hears, and publishes and records the results.

    Its constructor checks the input, opens the output folder until `folder` is closed, and
    compiles.
    """

    def __init__(self, node: "MonitorNode", folder: ExitStack) -> None:
        self._node = node
        values = node.parameters
        overrides = parse_overrides(filter(None, values["set"]))
        self._given = GivenSettings(
            values["robot"], values["profile"], overrides, values["kernel_params"]
        )
        self._given.check()
        self._state = only_state(selection_of(values))
        self._deployment = Deployment()
        self._had = (
            None if values["once"] or values["overwrite"] else inputs_of(Path(values["out"]))
        )
        """The settings of an earlier monitor whose folder this one carries on."""
        self._cell_m: float | None = (
            self._had.profile_settings["map"]["resolution_m"] if self._had else None
        )
        self._setup = self._setup_now()
        if self._state and not self._setup.problem:
            world_of_state(self._state, self._setup.robot)
        self._open_folder(folder)
        reuse_freed_memory(_SPARE_MB)
        _warm_up()
        self._now_s = 0.0
        clock = KernelClock(self._system_time, use_sim_time=values["use_sim_time"])
        journal = Journal(self._log.folder)
        self._monitor = Monitor(
            self._setup, node.settings, clock, journal, lambda _: self._record()
        )
        self._shown: MonitorStatus | None = None
        self._sent: object = None
        self._gate: StartGate | None = None
        self._is_ready = False

    @property
    def robot(self) -> str:
        return self._setup.robot.name

    def catch_up(self, heard: HeardBatch) -> int | None:
        """Judge messages at their times of arrival. Return the gate's exit code if it has one."""
        monitor = self._monitor
        until_s = heard.until_s - self._node.started_s
        self._follow(heard)
        if not self._is_ready:
            self._say_it_is_ready(until_s)
        monitor.actions_are_visible = heard.actions_are_visible
        monitor.observer.silences = heard.silences
        if heard.unread_attachments:
            monitor.observer.attachments.problem = heard.unread_attachments
        started_s = time.time() - (time.monotonic() - self._node.started_s)
        for topic, kind, message, came_s in heard.messages:
            self._now_s = min(max(self._now_s, came_s - started_s), until_s)
            monitor.receive(topic, kind, message, self._now_s)
            if self._shown is None or monitor.status.differs_from(self._shown):
                self._publish()
        self._now_s = until_s
        monitor.tick(until_s)
        self._publish()
        while self._recording and self._recording[0].done():
            self._recording.popleft().result()
        decided = self._gate.decision() if self._gate else None
        return self._end_the_gate(decided) if decided else None

    def save(self) -> tuple[bool, str]:
        if incident := self._monitor.save(self._now_s):
            return True, str(self._log.folder / str(incident.capture))
        return False, self._monitor.status.reason or "there is no grid"

    def new_episode(self) -> tuple[bool, str]:
        self._monitor.start_episode(self._now_s)
        return True, f"episode {self._monitor.status.episode}"

    def finish(self) -> None:
        self._monitor.finish()
        self._later(self._log.add_status, self._decided or self._monitor.status)
        self._wait_for_records()

    def _open_folder(self, folder: ExitStack) -> None:
        values = self._node.parameters
        out = Path(values["out"])
        # What a killed monitor left to be recorded was seen under the settings that it had then.
        setup = self._setup
        if self._had and self._had.kernel_params and any(read_pending(out)):
            setup = self._given.setup_for(out / self._had.kernel_params, None)
        self._log: MonitorLog = folder.enter_context(
            open_log(
                out,
                setup,
                self._state,
                overwrite=values["overwrite"],
                resume=not values["once"],
                limit_mb=values["folder_limit_mb"],
            )
        )
        self._recorder = folder.enter_context(ThreadPoolExecutor(max_workers=1))
        self._recording: deque[Future[Any]] = deque()
        self._decided: MonitorStatus | None = None
        self._record()
        self._wait_for_records()
        self._log.use(self._setup)

    def _setup_now(self) -> Setup:
        deployment = self._deployment
        found = None
        if KERNEL in deployment.parameters:
            found = Parameters(deployment.parameters, f"the parameters of /{KERNEL}")
        try:
            if deployment.problem:
                raise InputError(deployment.problem)
            return self._given.setup_for(found, self._cell_m)
        except InputError as error:
            if self._given.kernel_params or (
                self._given.profile and not (found or deployment.problem)
            ):
                raise
            return unknown_setup(str(error))

    def _follow(self, heard: HeardBatch) -> None:
        """Take up a kernel's parameters, or else the size of its cells, before judging by them."""
        before, self._deployment = self._deployment, heard.deployment
        is_guessed = not (self._setup.parameters or self._given.profile)
        cell_m = (
            is_guessed and _cell_m_of(heard.messages, self._node.settings.map_topic)
        ) or self._cell_m
        if (heard.deployment, cell_m) == (before, self._cell_m):
            return
        self._cell_m = cell_m
        if heard.deployment.kernel_starts != before.kernel_starts:
            self._monitor.note_another_kernel(self._now_s)
        setup = self._setup_now()
        if (
            _identity(setup) == _identity(self._setup)
            and before.joint_topic == heard.deployment.joint_topic
        ):
            self._setup = replace(self._setup, choices=setup.choices)
            return
        self._monitor.flush()
        self._wait_for_records()
        self._log.use(setup)
        self._setup = setup
        settings = self._node.settings
        joint_topic = settings.joint_topic or heard.deployment.joint_topic
        self._monitor.configure(setup, replace(settings, joint_topic=joint_topic), self._now_s)
        if self._gate:
            self._gate.forget()
        if self._is_ready:
            self._say_what_is_mirrored()

    def _say_it_is_ready(self, now_s: float) -> None:
        self._is_ready = True
        self._node.log.info(f"ready after {now_s:.1f} s; what was heard meanwhile is judged too")
        self._say_what_is_mirrored()
        if self._node.parameters["once"]:
            self._gate = StartGate(now_s + self._node.parameters["timeout_s"])

    def _say_what_is_mirrored(self) -> None:
        for choice in self._setup.choices:
            self._node.log.info(printable(choice))
        for warning in () if self._setup.problem else self._setup.warnings:
            self._node.log.warning(printable(warning))

    def _system_time(self) -> float:
        return time.time() - (time.monotonic() - self._node.started_s - self._now_s)

    def _publish(self) -> None:
        """Publish the minima when new, and the costlier displays on a change or twice a second."""
        node, shown = self._node, self._shown
        status, verdict = self._monitor.status, self._monitor.verdict
        if self._gate:
            self._gate.note(self._monitor.seen(), self._monitor.refusal)
        changed = shown is None or status.differs_from(shown)
        due = changed or (shown is not None and status.time_s - shown.time_s >= _DISPLAY_S)
        if not due and verdict is self._sent:
            return
        self._sent = verdict
        report = protocol.StatusReport(node.parameters["run_id"], status)
        node.publish(names.CLEARANCE, as_string(report))
        if not due:
            return
        self._shown = status
        self._later(self._log.add_status, status)
        if changed:
            why = f": {status.reason}" if status.reason else ""
            node.log.info(printable(f"episode {status.episode}: {status.verdict}{why}"))
        base_pose = self._monitor.observer.odom_from_base()
        report = replace(
            report,
            joint_positions=dict(verdict.situation.joints),
            marginal_trips=verdict.marginal_trips,
            odom_from_base=BasePose.of(base_pose) if base_pose else None,
        )
        node.publish(names.STATUS, as_string(report))
        base = messages.header(node.now(), self._setup.robot.base_frame)
        node.publish(
            names.DIAGNOSTICS, displays.monitor_diagnostics(base, self._setup, verdict, status)
        )
        if changed or node.is_watched(names.MARKERS):
            # A zero stamp lets RViz use the newest transform, whichever clock it is on.
            unstamped = messages.header((0, 0), base.frame_id)
            node.publish(names.MARKERS, displays.markers(unstamped, verdict))

    def _end_the_gate(self, seen: MonitorSnapshot) -> int:
        """Note the gate's final status, and return its exit code.

        A state that the kernel passes is clear only if it fits the scene and touches nothing.
        """
        status, verdict = seen.status, seen.verdict
        if status.verdict in ("clear", "marginal") and self._state:
            self._wait_for_records()
            now, setup = verdict.situation, self._setup
            scene = posed_scene(self._state, now.joints, seen.odom_from_base, setup)
            scene, _ = with_payloads(scene, verdict.model)
            verdict = setup.judge_in(scene, now, answer=verdict.answer)
            status = replace(status, verdict=verdict.outcome, reason=verdict.reason)
        self._decided = replace(status, time_s=self._now_s)
        return _GATE_CODES[status.verdict]

    def _record(self) -> None:
        def record(cell_m: float) -> None:
            for stop in self._log.record_pending():
                self._node.publish(names.STOP, String(data=stop_message(stop, cell_m)))
                self._node.log.warning(printable(f"{stop.violation}: {stop.detail}"))

        self._later(record, self._setup.cell_m)

    def _later(self, work: Callable[[Any], object], argument: object) -> None:
        self._recording.append(self._recorder.submit(work, argument))

    def _wait_for_records(self) -> None:
        while self._recording:
            self._recording.popleft().result()


def _cell_m_of(heard: list[Received], map_topic: str) -> float | None:
    """Return the cell size of the newest grid or octree, if one has come."""
    kinds = (topics.VOXELS, topics.OCTOMAP)
    maps = (each for each in reversed(heard) if each.topic == map_topic and each.kind in kinds)
    return next(
        (float(each.message.resolution) for each in maps if each.message.resolution > 0), None
    )


def _identity(setup: Setup) -> object:
    digest = setup.parameters.digest if setup.parameters else None
    return setup.problem, digest, setup.robot.sha256, setup.profile.name


def _warm_up() -> None:
    """Compile now, so that the first verdict and the first stop are not late."""
    _ = compile_kernel().tripping_cells
