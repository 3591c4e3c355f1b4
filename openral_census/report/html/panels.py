"""What the page's panel says of one state or stop, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from openral_census.base.errors import printable
from openral_census.base.tables import Table
from openral_census.records.course import Course, Miss, Span
from openral_census.records.record import Record
from openral_census.records.repair import Repair
from openral_census.records.run_record import RunRecord
from openral_census.records.stop_record import StopRecord
from openral_census.repair.snippet import snippet
from openral_census.report import audits, causes, errors, logs, repair, state
from openral_census.report.wording import grid_word


@dataclass(frozen=True, kw_only=True)
class MissRecord(Record):
    """The pose of a missed collision, with what its episode says of it."""

    miss: Miss | None


def panel_of(record: Record) -> dict[str, Any]:
    live = record.live
    steps = causes.steps_of(live.waterfall_m) if live and live.waterfall_m else []
    story = causes.story(record)
    notes = [*state.trial_lines(record), *state.contact_lines(record), *record.warnings]
    tables = [causes.waterfall_table(record), state.kernel_table(record), state.mesh_table(record)]
    extras: dict[str, Any] = {}
    if isinstance(record, StopRecord):
        # With no figure, the story would only say that there is no verdict.
        story = [f"{record.detail}.", *(story if record.links or record.self_stop else ())]
        notes += record.assumptions
        tables += [logs.both_gaps(record.log)] if record.log else []
    elif isinstance(record, MissRecord) and record.miss:
        story = [errors.miss_sentence(record.miss), "This is the pose in which they meet.", *story]
    elif isinstance(record, RunRecord):
        findings = audits.findings_table(record)
        extras["audit"] = _plain(findings) if findings.rows else None
        extras["fix"] = _fix(record.fix) if record.fix else None
        if course := record.course:
            missed = [errors.miss_sentence(course.miss)] if course.miss else []
            story = [*missed, _which_step(record, course), *story]
            extras["course"] = _course(course)
    return {
        "story": [printable(paragraph) for paragraph in story],
        "notes": [printable(note) for note in notes],
        "threshold_m": causes.threshold_m(record),
        "steps": [[step.name, round(step.change_m, 7), round(step.total_m, 7)] for step in steps],
        "tables": [_plain(table) for table in tables if table.rows],
        **extras,
    }


def point_of(record: Record) -> list[object] | None:
    """Return a point for the chart of ideal against live: both minima [mm], and the cause."""
    live = record.live
    ideal = record.ideal
    if not (live and ideal) or live.kernel_min_m is None or ideal.kernel_min_m is None:
        return None
    cause = (live.cause or "stop") if live.stops else grid_word(live)
    return [round(ideal.kernel_min_m * 1000, 2), round(live.kernel_min_m * 1000, 2), cause]


def _which_step(record: Record, course: Course) -> str:
    what = {
        "stop": "first stop",
        "contact": "first contact",
        "marginal": "first marginal step",
        "clear": "nearest step",
    }
    return (
        f"This is the episode's {what.get(record.verdict, 'first step without a verdict')}: step "
        f"{course.step} of {course.steps}, at {course.time_s:.2f} s."
    )


def _course(course: Course) -> dict[str, Any]:
    def spans(each: Sequence[Span]) -> list[list[object]]:
        return [[printable(span.name), span.first, span.last] for span in each]

    return {
        "step": course.step,
        "times_s": [round(time_s, 3) for time_s in course.times_s],
        "clearance_mm": [gap_m and round(gap_m * 1000, 2) for gap_m in course.clearance_m],
        "verdicts": spans(course.verdicts),
        "carried": spans(course.carried),
    }


def _fix(found: Repair) -> dict[str, Any]:
    tables = repair.tables(found)
    return {
        "verdict": repair.verdict_line(found),
        "tables": [_plain(table) for table in tables if table.rows],
        "remarks": [printable(remark) for remark in repair.remarks(found)],
        "snippet": snippet(found),
    }


def _plain(table: Table) -> list[list[str]]:
    return [[printable(str(cell)) for cell in row] for row in (table.columns, *table.rows)]
