"""Reads a deploy log's launches and their stops."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from openral_census.base.files.yaml_file import first_problem
from openral_census.kernel.stop import ABORT, KernelFailure
from openral_census.openral.logs.acting import ACTING_MARKERS, FirstActionTracker
from openral_census.openral.logs.brakes import BRAKED, REFUSED
from openral_census.openral.logs.fields import (
    Evidence,
    collision_evidence,
    contact_force_evidence,
    force_limit_evidence,
    json_object,
    key_values,
    object_under,
    whole_pairs,
)
from openral_census.openral.logs.ground_truth import CellBacking
from openral_census.openral.logs.isaac import parse_truth
from openral_census.openral.logs.joining import SAME_STOP_S, join_reports
from openral_census.openral.logs.launch import PAYLOADS_REFUSED, HalReport, Launch, LoggedStop
from openral_census.openral.logs.lines import (
    MAX_ENTRY_CHARS,
    QUOTED_CHARS,
    SHORT_ENTRY_CHARS,
    LogEntry,
    find_entries,
)
from openral_census.robot.payload import PREFIX

_SNAPSHOT = "sim.estop_ground_truth_snapshot"
_EVIDENCE = "sim.estop_ground_truth_evidence"
_ON_THE_START = "sim.estop_initial_configuration"
# No other event starts with this, so it identifies a line that was cut in its name.
_START = "sim.estop_i"
_BANNER = "deploy sim → "
# A round's excerpts keep this line of the banner, and go on from the middle of the run.
_COMMAND = "argv: ros2 launch"
_HARNESS_ERRORS = ("Caught exception in launch", "did not advance the FSM", "Usage: openral")
_LOST_BOND = "Have not received a heartbeat"
_OF_THE_LAUNCH = (_BANNER, _COMMAND, _LOST_BOND, *_HARNESS_ERRORS)
_MARKERS = {"sim.estop_": MAX_ENTRY_CHARS} | dict.fromkeys(
    ("safety.", "sim.task_success_final", *_OF_THE_LAUNCH, *ACTING_MARKERS), SHORT_ENTRY_CHARS
)
_EVENT = re.compile(r"(?:safety|sim)\.\w+")
_STOP_SEQ = re.compile(r'"stop_seq":\s*(\d{1,9})\s*[,}]')
# Nav2 loses its bonds at every shutdown. Only an early loss voids the run.
_EARLY_BOND_LOSS_S = 120.0
_RECENT = 8


def read_deploy_log(file: Path, name: str) -> list[Launch]:
    """Return the log's launches: usually one, or one for each banner if it was appended to."""
    warnings: list[str] = []
    readers = [_Reader(Launch(name=name, file=file))]
    for entry in find_entries(file, _MARKERS, warnings, _BANNER):
        if readers[-1].is_ended_by(entry):
            readers.append(_Reader(Launch(name=f"{name} #{len(readers) + 1}", file=file)))
        readers[-1].read(entry)
    readers[-1].launch.warnings += warnings
    return [reader.finish() for reader in readers]


class _Reader:
    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self._reports: list[HalReport] = []
        self._drops: dict[str, LoggedStop] = {}
        self._supports: dict[str, str] = {}
        self._contact_force: Evidence = {}
        self._acting = FirstActionTracker()
        self._saw_the_banner = False
        self._handlers: dict[str, Callable[[LogEntry, str, str], None]] = {
            "safety.collision": self._collision,
            "safety.collision_advisory": self._collision,
            "safety.envelope_violation": self._envelope_violation,
            "safety.force_limit": self._force_limit,
            "safety.contact_force_gate": self._force_gate,
            "safety.attachment_fail_closed": self._payloads_refused,
            "safety.world_unavailable": self._unavailable,
            "safety.external_estop_received": self._external_estop,
            "safety.estop_reset": self._reset,
            "safety.support_witness_armed": self._support,
            "safety.support_witness_separated": self._separation,
            "safety.place_region_armed": self._declaration,
            "sim.task_success_final": self._task_result,
            **dict.fromkeys((BRAKED, REFUSED), launch.brakes.read),
            **dict.fromkeys((_SNAPSHOT, _EVIDENCE, _ON_THE_START), self._hal_line),
        }

    @property
    def has_run(self) -> bool:
        return bool(self.launch.stops or self._reports) or self.launch.succeeded is not None

    def is_ended_by(self, entry: LogEntry) -> bool:
        """Return whether the entry is the start of another launch."""
        if entry.text.startswith(_BANNER):
            return self.has_run or self._saw_the_banner or bool(self.launch.harness_error)
        return self.has_run and entry.text.startswith(_COMMAND)

    def read(self, entry: LogEntry) -> None:
        launch = self.launch
        if launch.first_stamp_s is None:
            launch.first_stamp_s = entry.stamp_s
        if event := _EVENT.match(entry.text):
            launch.is_openrals |= "openral" in entry.prefix
            is_cut_in_its_name = event[0].startswith(_START) and _ON_THE_START.startswith(event[0])
            if handle := self._handlers.get(event[0]):
                handle(entry, event[0], entry.text[event.end() :])
            elif is_cut_in_its_name:
                self._hal_line(entry, _ON_THE_START, "")
        elif entry.text.startswith(_BANNER):
            launch.is_openrals = self._saw_the_banner = True
        elif entry.text.startswith(_COMMAND):
            launch.is_openrals = True
        elif entry.text.startswith(_HARNESS_ERRORS) or self._is_early_bond_loss(entry):
            launch.harness_error = launch.harness_error or entry.text[:QUOTED_CHARS].strip()
        else:
            self._acting.read(entry)

    def finish(self) -> Launch:
        launch = self.launch
        launch.stops = join_reports(launch.stops, self._reports, launch.file)
        launch.is_openrals |= self.has_run
        self._acting.finish(launch.stops)
        return launch

    def _is_early_bond_loss(self, entry: LogEntry) -> bool:
        began_s = self.launch.first_stamp_s
        now_s = entry.stamp_s
        if not entry.text.startswith(_LOST_BOND) or began_s is None or now_s is None:
            return False
        return self._saw_the_banner and not self.has_run and now_s - began_s <= _EARLY_BOND_LOSS_S

    def _collision(self, entry: LogEntry, event: str, rest: str) -> None:
        if not _is_the_event(entry, rest, "kind="):
            return
        evidence = collision_evidence(rest)
        if str(evidence.get("link_b_or_object")).startswith("force:"):
            evidence |= self._contact_force
        failure = KernelFailure("collision", ABORT, evidence)
        if event == "safety.collision":
            self._latch(entry, failure)
        else:
            self._drop(entry, failure, event)

    def _envelope_violation(self, entry: LogEntry, _: str, rest: str) -> None:
        if kind := (evidence := key_values(rest)).get("kind"):
            self._latch(entry, KernelFailure(kind.strip("'"), ABORT, dict(evidence)))

    def _force_limit(self, entry: LogEntry, _: str, rest: str) -> None:
        if _is_the_event(entry, rest, "joint="):
            self._latch(entry, KernelFailure("force", ABORT, force_limit_evidence(rest)))

    def _force_gate(self, _entry: LogEntry, _event: str, rest: str) -> None:
        self._contact_force = contact_force_evidence(rest)

    def _payloads_refused(self, entry: LogEntry, _: str, rest: str) -> None:
        if _is_the_event(entry, rest, "reason="):
            evidence = {"state": PAYLOADS_REFUSED} | whole_pairs(rest)
            self._supports = {}
            self._drop(entry, KernelFailure("controller", ABORT, evidence), str(evidence))

    def _unavailable(self, entry: LogEntry, _: str, rest: str) -> None:
        if reason := (evidence := key_values(rest)).get("reason"):
            self._drop(entry, KernelFailure("controller", ABORT, dict(evidence)), reason)

    def _external_estop(self, entry: LogEntry, _: str, rest: str) -> None:
        # Another safety node says this when it hears the kernel's own E-stop.
        if rest.startswith(": latching kernel"):
            self._latch(entry, None)

    def _latch(self, entry: LogEntry, failure: KernelFailure | None) -> None:
        stop = self._stop(entry, failure)
        recent = self.launch.stops[-_RECENT:]
        if stop.stamp_s and any((s.stamp_s, s.failure) == (stop.stamp_s, failure) for s in recent):
            return  # The same line, written to two streams.
        self.launch.stops.append(stop)
        self._acting.note_stop(stop)
        self._drops.clear()

    def _drop(self, entry: LogEntry, failure: KernelFailure, reason: str) -> None:
        """Record a dropped action. These repeat, so an episode gets one stop for each reason."""
        if known := self._drops.get(reason):
            known.repeats += 1
            return
        self._drops[reason] = stop = self._stop(entry, failure)
        stop.latches = False
        self.launch.stops.append(stop)

    def _stop(self, entry: LogEntry, failure: KernelFailure | None) -> LoggedStop:
        return LoggedStop(
            file=self.launch.file,
            line=entry.line,
            stamp_s=entry.stamp_s,
            failure=failure,
            supports=self._supports,
        )

    def _reset(self, _entry: LogEntry, _event: str, _rest: str) -> None:
        self._acting.note_unlatched()
        self._contact_force = {}
        self._drops.clear()

    def _support(self, _entry: LogEntry, _event: str, rest: str) -> None:
        self.launch.grasped = True
        pairs = key_values(rest)
        if "object" in pairs and "support" in pairs:
            body = pairs["support"].removeprefix("sim:")
            self._supports = self._supports | {PREFIX + pairs["object"]: body}

    def _separation(self, _entry: LogEntry, _event: str, rest: str) -> None:
        """Clear the supports once none is live. The line's mask does not identify the objects."""
        if key_values(rest).get("live") == "0x0":
            self._supports = {}

    def _declaration(self, _entry: LogEntry, _event: str, rest: str) -> None:
        self.launch.grasped = True
        pairs = key_values(rest)
        # With nothing after it, the name may have been cut.
        if pairs.get("target", "").startswith("sim:") and list(pairs)[-1] != "target":
            self.launch.place_targets.add(pairs["target"].removeprefix("sim:"))

    def _task_result(self, _entry: LogEntry, _event: str, rest: str) -> None:
        """Read the task's result, which is logged twice: as JSON and as `key=value` pairs."""
        result: dict[str, Any] = json_object(rest) or key_values(rest)
        ever = str(result.get("ever_succeeded")).lower()
        if ever in ("true", "false") and "steps" in result:
            self.launch.succeeded = ever == "true"
            self.launch.task = str(result.get("scene_id") or "") or None

    def _hal_line(self, entry: LogEntry, event: str, rest: str) -> None:
        is_cut_at_once = entry.prefix.endswith("]: ") and not rest.strip()
        if not (is_cut_at_once or rest.lstrip().startswith("{")):
            return
        content = json_object(rest)
        report = self._report_for(entry, event, rest, is_whole=content is not None)
        if report is None:
            return
        report.evidence |= object_under("collision_evidence", rest) or {}
        if event == _ON_THE_START:
            report.on_the_start = True
            seen = (content or {}).get("candidate_chunks_seen")
            report.candidate_chunks_seen = seen if isinstance(seen, int) else None
        if content is None:
            self.launch.warnings.append(
                f"{self.launch.file}: line {entry.line}: {event} is not whole JSON"
            )
            if event == _SNAPSHOT:
                report.why_no_truth = f"the HAL's snapshot on line {entry.line} is cut or garbled"
            return
        try:
            if event == _SNAPSHOT:
                report.truth = parse_truth(content)
                report.why_no_truth = None
            elif backing := content.get("evidence_voxel_backing"):
                report.backing = CellBacking.model_validate(backing)
        except ValidationError as error:
            problem = f"line {entry.line}: {event}: {first_problem(error)}"
            self.launch.warnings.append(f"{self.launch.file}: {problem}")
            if event == _SNAPSHOT:
                report.why_no_truth = f"the HAL's snapshot cannot be read: {problem}"

    def _report_for(
        self, entry: LogEntry, event: str, rest: str, *, is_whole: bool
    ) -> HalReport | None:
        """Return the report that this HAL line belongs to, or None if the line is a duplicate."""
        # `stop_seq` is the last key, so a cut line has lost it.
        found = _STOP_SEQ.search(rest) if is_whole else None
        stop_seq = int(found[1]) if found else None
        digest = hash((entry.stamp_s, rest.rstrip()))
        recent = self._reports[: -_RECENT - 1 : -1]
        if entry.stamp_s and any(report.events.get(event) == digest for report in recent):
            return None
        report = next((r for r in recent if stop_seq is not None and r.stop_seq == stop_seq), None)
        if report is None and recent and None in (stop_seq, recent[0].stop_seq):
            report = recent[0]
        if report is None or event in report.events or _is_long_after(entry, report):
            report = HalReport(line=entry.line, stamp_s=entry.stamp_s, stop_seq=stop_seq)
            self._reports.append(report)
        report.events[event] = digest
        if stop_seq is not None:
            report.stop_seq = stop_seq
        return report


def _is_the_event(entry: LogEntry, rest: str, first_key: str) -> bool:
    """Return whether the line has the event's first key or is cut. Others only mention its name."""
    is_cut = entry.prefix.endswith("]: ") and first_key.startswith(rest.strip())
    return is_cut or rest.lstrip().startswith(first_key)


def _is_long_after(entry: LogEntry, report: HalReport) -> bool:
    return bool(
        entry.stamp_s and report.stamp_s and abs(entry.stamp_s - report.stamp_s) > SAME_STOP_S
    )
