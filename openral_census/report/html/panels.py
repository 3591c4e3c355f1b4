"""Builds the content of the page's panel for one state or stop, as plain data."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from openral_census.base.errors import printable
from openral_census.base.tables import Table, millimetres
from openral_census.records.course import Course, Event, Miss, Span
from openral_census.records.record import Record
from openral_census.records.repair import Repair
from openral_census.records.run_record import RunRecord
from openral_census.records.stop_record import StopRecord
from openral_census.repair.snippet import snippet
from openral_census.report import audits, causes, contacts, errors, logs, reality, repair, state
from openral_census.report.commands import RunCommands
from openral_census.report.html import agreement
from openral_census.report.wording import grid_word, stop_without_cells
from openral_census.truth.classes import Classification
from openral_census.truth.waterfall import SELF_COLLISION


@dataclass(frozen=True, kw_only=True)
class MissRecord(Record):
    """The pose of a missed collision, with what its episode says of it."""

    miss: Miss | None


def panel_of(record: Record, commands: RunCommands | None = None) -> dict[str, Any]:
    live = record.live
    steps = causes.steps_of(live.waterfall_m) if live and live.waterfall_m else []
    story = causes.story(record)
    notes = [*state.trial_lines(record), *_close_parts(record), *record.warnings]
    tables = [causes.waterfall_table(record), state.kernel_table(record), state.mesh_table(record)]
    facts = _facts(record)
    extras: dict[str, Any] = {}
    if isinstance(record, StopRecord):
        # With no figure, the story would only say that there is no verdict.
        story = story if record.links or record.self_stop else []
        story[:0] = filter(None, [_as_sentence(record.detail), agreement.why_they_agree(record)])
        notes += record.assumptions
        tables += [logs.both_gaps(record.log)] if record.log else []
        facts = _facts_of_a_stop(record)
        extras["named"] = list(map(printable, agreement.links_named_by_kernel(record)))
    elif isinstance(record, MissRecord) and record.miss:
        story = [errors.miss_sentence(record.miss), "This is the pose in which they meet.", *story]
    elif isinstance(record, RunRecord):
        findings = audits.findings_table(record)
        extras["audit"] = _plain(findings) if findings.rows else None
        extras["fix"] = _fix(record.fix) if record.fix else None
        extras["commands"] = [vars(each) for each in commands.for_state(record)] if commands else []
        if course := record.course:
            story = [errors.outcome_sentence(course), _which_step(record, course), *story]
            facts = {"outcome": course.outcome, **facts}
            extras["course"] = _course(course)
    return {
        "facts": {name: printable(str(value)) for name, value in facts.items() if value},
        "story": [printable(paragraph) for paragraph in story],
        "notes": [printable(note) for note in notes],
        "threshold_m": causes.threshold_m(record),
        "steps": [[step.name, round(step.change_m, 7), round(step.total_m, 7)] for step in steps],
        "tables": [_plain(table) for table in tables if table.rows],
        **extras,
    }


def _as_sentence(clauses: str) -> str:
    return f"{clauses[:1].upper()}{clauses[1:]}."


def _facts(record: Record) -> dict[str, str | None]:
    """Return the few words that stand under the panel's title."""
    found = record.live.classification if record.live and record.stops else None
    if any(reality.unexplained(record)):
        found = Classification.UNEXPLAINED
    return {"verdict": record.outcome, "class": found, "cause": causes.cause_label(record)}


def _facts_of_a_stop(stop: StopRecord) -> dict[str, str | None]:
    facts = _facts(stop)
    return {
        "class": stop.adjudication.classification if stop.adjudication else facts["class"],
        "cause": facts["cause"],
        "kernel and mirror": {True: "agree", False: "DISAGREE", None: None}[stop.agrees],
    }


def _close_parts(record: Record) -> list[str]:
    """Return a line for each part that is within 1 mm of something, unless the story has it."""
    told = {touch.part for touch in record.collisions} or {record.nearest_part or ""}
    close = {name: gaps for name, gaps in record.parts.items() if contacts.is_close(gaps)}
    return [f"{name}: {contacts.settle(gaps)}" for name, gaps in close.items() if name not in told]


def point_of(record: Record) -> list[object] | None:
    """Return a point for the chart of ideal against live: both minima [mm], and the cause."""
    live = record.live
    ideal = record.ideal
    if not (live and ideal) or live.kernel_min_m is None or ideal.kernel_min_m is None:
        return None
    # The two minima say nothing of such a stop.
    if stop_without_cells(record):
        return None
    cause = (live.cause or "stop") if live.stops else grid_word(live)
    return [round(ideal.kernel_min_m * 1000, 2), round(live.kernel_min_m * 1000, 2), cause]


def _which_step(record: Record, course: Course) -> str:
    what = {
        "stop": "first stop",
        "contact": "first contact",
        "marginal": "first marginal step",
        "clear": "nearest step to a stop",
    }
    which = what.get(record.verdict, "first step without a verdict")
    return (
        f"The rest of this text describes the episode's {which}: "
        f"step {course.step} of {course.steps}, at {course.time_s:.2f} s."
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
        "events": [_event(event) for event in course.events or ()],
    }


def _event(event: Event) -> dict[str, Any]:
    steps = (
        f"steps {event.first}-{event.last}" if event.last > event.first else f"step {event.first}"
    )
    if event.verdict == "contact":
        depth = "" if event.depth_m is None else f", up to {millimetres(event.depth_m)} mm deep"
        text = f"{event.link} touches {event.other}{depth}"
    else:
        other = event.body if event.body and event.cause != SELF_COLLISION else event.other
        text = f"{event.link} stops on {other}"
        text += "".join(f", {each}" for each in (event.cause, event.classification) if each)
    return {
        "first": event.first,
        "last": event.last,
        "verdict": event.verdict,
        "onTheWay": event.between_steps,
        "text": printable(f"{'on the way to ' * event.between_steps}{steps}: {text}"),
    }


def _fix(found: Repair) -> dict[str, Any]:
    tables = repair.tables(found)
    return {
        "verdict": repair.verdict_line(found),
        "tables": [_plain(table) for table in tables if table.rows],
        "remarks": [printable(remark) for remark in repair.notes(found)],
        "snippet": snippet(found),
    }


def _plain(table: Table) -> list[list[str]]:
    return [[printable(str(cell)) for cell in row] for row in (table.columns, *table.rows)]
