"""Summarises the findings of `run --audit` in sentences and tables."""

from collections.abc import Iterator, Sequence
from dataclasses import astuple

from openral_census.audit.summary import tally
from openral_census.base.tables import Table, counted
from openral_census.records.audit import Finding
from openral_census.records.run_record import RunRecord
from openral_census.report.addresses import state_link
from openral_census.report.blocks import Block, PageLink

_MAX_SHOWN_OF_A_CHECK = 5


def summary(records: Sequence[RunRecord]) -> str | None:
    audits = [record.audit for record in records if record.audit]
    if not audits:
        return None
    counts = tally(result for audit in audits for result in audit.values())
    failed = {name: tally(audit[name] for audit in audits).failed for name in audits[0]}
    which = ", ".join(f"{name} in {count}" for name, count in failed.items() if count)
    return (
        f"In the audit of {counted(len(audits), 'state')}, {counted(counts.passed, 'check')} "
        f"passed, {counts.failed} failed{f' ({which})' if which else ''}, "
        f"{counts.skipped} did not apply and {counts.error} broke."
    )


def blocks(records: Sequence[RunRecord]) -> Iterator[Block]:
    audits = [record.audit for record in records if record.audit]
    if not audits:
        return
    rows = []
    for name in audits[0]:
        results = [audit[name] for audit in audits]
        why = next((r.error or r.reason for r in results if r.error or r.reason), "")
        rows.append((name, *astuple(tally(results)), why))
    yield Table(("check", "passed", "failed", "skipped", "errors", "why not judged"), rows)
    yield "Each kind of finding, with its first instance:"
    yield _kinds(records)


def _kinds(records: Sequence[RunRecord]) -> Table:
    seen: dict[tuple[str, str], tuple[Finding, dict[object, PageLink]]] = {}
    for record in records:
        for name, result in (record.audit or {}).items():
            for finding in result.findings:
                seen.setdefault((name, finding.kind), (finding, {}))[1][record.key] = state_link(
                    record
                )
    rows = [
        (*kind, len(states), next(iter(states.values())), *_described(first))
        for kind, (first, states) in seen.items()
    ]
    return Table(("check", "kind", "states", "first in", "finding", "figure", "to mend"), rows)


def findings_table(record: RunRecord) -> Table:
    rows: list[Sequence[object]] = []
    for name, result in (record.audit or {}).items():
        rows += [(name, *_described(each)) for each in result.findings[:_MAX_SHOWN_OF_A_CHECK]]
        if more := len(result.findings[_MAX_SHOWN_OF_A_CHECK:]):
            rows.append((name, f"{more} more are in census.jsonl", "", ""))
    return Table(("audit check", "finding", "figure", "to mend"), rows)


def _described(finding: Finding) -> tuple[str, str, str]:
    return finding.message, finding.figure, finding.advice
