"""Making a check's result."""

from collections.abc import Iterable, Mapping
from typing import Any

from openral_census.records.audit import CheckResult, Finding, Row, plain_value


class NotApplicableError(Exception):
    """The scene has nothing for this check to measure; the message says why."""


def judged(
    findings: Iterable[Finding],
    figures: Mapping[str, Any],
    notes: Iterable[str] = (),
    **tables: Iterable[Mapping[str, Any]],
) -> CheckResult:
    """The result of a check that ran: it passes if it found nothing."""
    found = tuple(findings)
    return CheckResult(
        passed=not found,
        findings=found,
        notes=tuple(notes),
        figures=plain_row(figures),
        tables={name: tuple(map(plain_row, rows)) for name, rows in tables.items()},
    )


def plain_row(row: Mapping[str, Any]) -> Row:
    return {key: plain_value(value) for key, value in row.items()}
