"""Lists the states that have no verdict, the steps that failed, and the warnings."""

from collections.abc import Sequence

from openral_census.base.tables import Table
from openral_census.records.record import Record
from openral_census.records.run_record import RunRecord
from openral_census.report.addresses import (
    StateCells,
)


def why_no_verdict(record: Record) -> str | None:
    if not record.lacks_an_answer:
        return None
    return record.message or f"{record.label}: {record.why_no_answer}"


def states_without_verdict(records: Sequence[Record]) -> Table:
    states = StateCells(records)
    rows = [
        (*states.of(record), record.status, record.why_no_answer)
        for record in records
        if record.lacks_an_answer
    ]
    return Table((*states.columns, "status", "why"), rows)


def failed_extras(records: Sequence[RunRecord]) -> list[str]:
    return [f"{r.label}: {step}: {why}" for r in records for step, why in r.failures.items()]


def warnings_of(records: Sequence[Record]) -> list[str]:
    """Return each distinct warning once, with the states that it came from."""
    places: dict[str, list[str]] = {}
    for record in records:
        for warning in record.warnings:
            places.setdefault(warning, []).append(record.label)
    return [
        f"{warning} ({labels[0]}{f' and {len(labels) - 1} more' if labels[1:] else ''})"
        for warning, labels in places.items()
    ]
