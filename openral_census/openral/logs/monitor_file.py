"""A round's `run_monitor.jsonl`: the kernel's full evidence, and which snapshot goes with it."""

from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from openral_census.openral.logs.fields import Evidence, are_one_stop
from openral_census.openral.logs.launch import Launch, LoggedStop
from openral_census.openral.logs.lines import json_lines

_COLLISION = 10
# The trigger and the E-stop are two topics, and either may be heard first.
_SAME_STOP_S = 2.0


@dataclass
class _MonitorLine:
    line: int
    time_s: float
    evidence: Evidence
    snapshots: list[str] = field(default_factory=list)
    has_estop: bool = False


def add_monitor_file(launch: Launch, file: Path, snapshots: Path) -> None:
    """Add a monitor file's evidence and snapshots to the launch, and any stop only it has."""
    collisions: list[_MonitorLine] = []
    estops: list[_MonitorLine] = []
    for line, event in json_lines(file, launch.warnings):
        if event is None:
            launch.warnings.append(f"{file}: line {line} is cut")
            continue
        name = event.get("event")
        time_s = _number(event.get("t")) or 0.0
        if name == "failure_safety" and event.get("kind") == _COLLISION:
            if isinstance(evidence := event.get("evidence"), dict):
                collisions.append(_MonitorLine(line, time_s, evidence))
        elif name == "estop":
            estops.append(_MonitorLine(line, time_s, {}))
        elif name == "snapshot" and event.get("tag") in ("collision", "estop"):
            earlier = collisions if event["tag"] == "collision" else estops
            if earlier:
                # The path is from another machine, so only its name is used.
                earlier[-1].snapshots.append(PurePosixPath(str(event.get("path"))).name)
        elif name == "world_voxels":
            launch.resolution_m = launch.resolution_m or _number(event.get("resolution"))
        elif name == "attachment_state":
            launch.grasped |= bool(event.get("objects"))
    for estop in estops:
        nearest = min(collisions, key=lambda each: abs(each.time_s - estop.time_s), default=None)
        if nearest and abs(nearest.time_s - estop.time_s) <= _SAME_STOP_S:
            nearest.has_estop = True
            nearest.snapshots += estop.snapshots
    unmatched = [stop for stop in launch.stops if stop.is_collision or _is_unexplained(stop)]
    # A run of advisories ends in a latch with the same values, so match the latch first.
    for heard in sorted(collisions, key=lambda heard: not heard.has_estop):
        if stop := _stop_for(heard, unmatched, launch, file):
            stop.add_evidence(heard.evidence)
            stop.snapshots = [snapshots / name for name in heard.snapshots]


def _stop_for(
    heard: _MonitorLine, unmatched: list[LoggedStop], launch: Launch, file: Path
) -> LoggedStop | None:
    """Return the matching stop or add a new one. Return None for an advisory already counted."""
    own = LoggedStop(file=file, line=heard.line)
    own.add_evidence(heard.evidence)
    own.latches = heard.has_estop or not own.is_of_a_held_object
    for stop in unmatched:
        may_be = stop.latches if own.latches else stop.parties is not None
        if may_be and are_one_stop(stop.evidence, heard.evidence):
            unmatched.remove(stop)
            return stop
    if not own.latches and any(stop.is_collision and not stop.latches for stop in launch.stops):
        return None
    own.before_first_action = False if own.is_of_a_held_object else None
    launch.stops.append(own)
    launch.is_openrals = True
    return own


def _is_unexplained(stop: LoggedStop) -> bool:
    return not stop.is_heard


def _number(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 <= value < 1e12 else None
