"""Printing an audit's results."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import astuple

from openral_census.audit.spread import Spread
from openral_census.audit.summary import Audits, kinds_by_scene, tally
from openral_census.audit.totals import totals
from openral_census.cli.terminal import complain, say, show_table
from openral_census.records.audit import CheckResult, Finding, Row, Value, amount
from openral_census.scenes.state import State

_MAX_OF_A_KIND = 5
_MAX_NAMES = 5
_MAX_ROWS = 20
# Units, by the ending of a figure's name. The first that matches counts.
_UNITS = {
    "_m_s": "m/s",
    "_rad_s": "rad/s",
    "_m": "m",
    "_rad": "rad",
    "_s": "s",
    "_kg": "kg",
    "_n": "N",
}


def complain_of_errors(audits: Audits) -> None:
    for state, results in audits.items():
        errors = {name: result.error for name, result in results.items() if result.error}
        for error in dict.fromkeys(errors.values()):
            checks = ", ".join(name for name in errors if errors[name] == error)
            is_of_the_state = error.startswith((state.origin, state.label))
            complain(
                f"error: {error}"
                if is_of_the_state
                else f"error: {state.origin}: {checks}: {error}"
            )


def show_one(results: Mapping[str, CheckResult]) -> None:
    said: set[str] = set()
    for name, result in results.items():
        why = result.reason or result.error
        say(f"{name}: {result.outcome}" + (f": {why}" if why else ""))
        if result.figures:
            say(f"  {_in_a_line(result.figures)}")
        for note in result.notes:
            if note not in said:
                said.add(note)
                say(f"  note: {note}")
        _show_findings(result.findings)
        for table, rows in result.tables.items():
            # Comparisons are never cut short, lest an untold one be hidden.
            shown = rows if table == "comparisons" else rows[:_MAX_ROWS]
            _show_rows(shown)
            if more := len(rows) - len(shown):
                say(f"  {more} more rows are in --json")


def show_many(audits: Audits, checks: Sequence[str], spreads: Sequence[Spread]) -> None:
    kinds = [
        (*key, each.states, _label_of(each.worst_in), each.worst.message, each.worst.figure)
        for key, each in kinds_by_scene(audits).items()
    ]
    show_table(("scene", "check", "kind", "states", "worst in", "finding", "figure"), kinds)
    for spread in spreads:
        keyframe = f", keyframe {spread.keyframe}" if spread.keyframe else ""
        say(f"{spread.scene}{keyframe}: the pose at which the policy takes over")
        _show_findings(spread.findings)
        _show_rows(spread.joints)
    for name, table in totals(list(audits.values())).items():
        say(f"{name}, over all states")
        _show_rows(table)
    rows = []
    for name in checks:
        counts = tally(results[name] for results in audits.values())
        share = "n/a" if counts.failed_share is None else amount(counts.failed_share, "share")
        rows.append((name, *astuple(counts), share))
    show_table(("check", "passed", "failed", "skipped", "errors", "share failed"), rows)
    for name in checks:
        for reason, count in Counter(results[name].reason for results in audits.values()).items():
            if reason:
                say(f"{name} skipped {count}: {reason}")
    say("Audit one state for all its findings and what to change.")


def _label_of(state: State) -> str:
    return state.label if state.seed is None else f"{state.label} seed {state.seed}"


def _show_findings(findings: Sequence[Finding]) -> None:
    counts: Counter[str] = Counter()
    for finding in findings:
        counts[finding.kind] += 1
        if counts[finding.kind] <= _MAX_OF_A_KIND:
            say(f"  - {finding.message}" + (f": {finding.figure}" if finding.figure else ""))
            if not all(name in finding.message for name in finding.at_fault):
                more = len(finding.at_fault[_MAX_NAMES:])
                names = ", ".join(finding.at_fault[:_MAX_NAMES])
                say(f"    at fault: {names}" + (f" and {more} more" if more else ""))
            _show_related(finding)
    for kind, count in counts.items():
        if count > _MAX_OF_A_KIND:
            say(f"  {count - _MAX_OF_A_KIND} more findings of kind {kind} are in --json")


def _show_related(finding: Finding) -> None:
    shown = finding.related[:_MAX_OF_A_KIND]
    for each in shown:
        say(f"    with it: {each.message}" + (f": {each.figure}" if each.figure else ""))
    if more := len(finding.related) - len(shown):
        say(f"    and {more} more, in --json")
    first, *others = dict.fromkeys(each.advice for each in (finding, *shown))
    say(f"    to mend: {first}")
    for advice in others:
        say(f"    or: {advice}")


def _show_rows(rows: Sequence[Row]) -> None:
    columns = [key for key in rows[0] if key != "unit"] if rows else []
    cells = [[_cell(row, key) for key in columns] for row in rows]
    show_table([_label(key) for key in columns], cells)


def _in_a_line(figures: Row) -> str:
    return ", ".join(f"{_label(key)} {_cell(figures, key)}" for key in figures)


def _label(key: str) -> str:
    suffix = next((suffix for suffix in _UNITS if key.endswith(suffix)), "")
    return key.removesuffix(suffix).replace("_", " ")


def _cell(row: Row, key: str) -> str:
    value: Value = row[key]
    if value is None or isinstance(value, bool):
        return {None: "n/a", True: "yes", False: "no"}[value]
    if not isinstance(value, float):
        return str(value)
    units = (
        unit for suffix, unit in (_UNITS | {"_share": "share"}).items() if key.endswith(suffix)
    )
    return amount(round(value, 6) + 0.0, next(units, str(row.get("unit", ""))))
