"""Matching the HAL's reports to the kernel's lines. The two share no identifier."""

from bisect import bisect
from pathlib import Path

from openral_census.openral.logs.fields import are_one_stop
from openral_census.openral.logs.launch import HalReport, LoggedStop

# The HAL writes after probing the scene, which takes up to 3 s in the known logs.
SAME_STOP_S = 30.0
# Nodes flush at their own times, so a few stops' lines may be out of order.
_NEIGHBOURS = 8


def join_reports(stops: list[LoggedStop], reports: list[HalReport], file: Path) -> list[LoggedStop]:
    """Attach each report to its stop and return the stops in log order.

    A report with no kernel line becomes a stop of its own.
    """
    latches = [stop for stop in stops if stop.latches]
    alone = []
    lines = [stop.line for stop in latches]
    # Reports that name their pair are matched first.
    for report in sorted(reports, key=lambda report: not report.evidence):
        at = bisect(lines, report.line)
        near = latches[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]
        possible = [stop for stop in near if stop.hal is None and _may_be(stop, report)]
        if possible:
            stop = min(possible, key=lambda stop: _distance(stop, report))
        else:
            stop = LoggedStop(file=file, line=report.line, stamp_s=report.stamp_s, is_heard=False)
            alone.append(stop)
        stop.hal = report
        if report.evidence:
            stop.add_evidence(report.evidence)
    return sorted([*stops, *alone], key=lambda stop: stop.line)


def _may_be(stop: LoggedStop, report: HalReport) -> bool:
    if report.evidence and not (stop.is_collision and are_one_stop(stop.evidence, report.evidence)):
        return False
    if stop.stamp_s is None or report.stamp_s is None:
        return True
    return abs(report.stamp_s - stop.stamp_s) <= SAME_STOP_S


def _distance(stop: LoggedStop, report: HalReport) -> tuple[bool, float]:
    """Return a sort key that puts the nearest stop before the report first."""
    later_by: float = report.line - stop.line
    if stop.stamp_s is not None and report.stamp_s is not None:
        later_by = report.stamp_s - stop.stamp_s
    return later_by < 0, abs(later_by)
