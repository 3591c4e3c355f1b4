"""Making a check's result."""

from collections.abc import Iterable, Mapping
from typing import Any

from openral_census.records.audit import CheckResult, Finding, Row, plain_value
from openral_census.sim.stepping import DivergedError


def blow_up(error: DivergedError) -> Finding:
    advice = "shorten the timestep, use the implicitfast integrator, or soften what is stiff"
    return Finding("not_finite", str(error), error.time_s, None, "s", (error.joint,), advice)


def judged(
    findings: Iterable[Finding],
    figures: Mapping[str, Any],
    notes: Iterable[str] = (),
    **tables: Iterable[Mapping[str, Any]],
) -> CheckResult:
    """Return the result of a check that ran. It passes if it found nothing."""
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
