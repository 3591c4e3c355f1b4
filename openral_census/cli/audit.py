"""`audit`."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import astuple
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from openral_census.base.errors import InputError
from openral_census.cli import options
from openral_census.cli.terminal import complain, complain_of_each, progress_bar, say, show_table
from openral_census.records.audit import CheckResult, Row, Value, amount

if TYPE_CHECKING:
    from openral_census.audit.summary import Audits

_MOST_OF_A_KIND = 5
_MOST_ROWS = 20
# By the end of a figure's name; the first that matches.
_UNITS = {"_m_s": "m/s", "_rad_s": "rad/s", "_m": "m", "_rad": "rad", "_s": "s", "_kg": "kg"}


def audit(
    scenes: Annotated[
        list[str],
        typer.Argument(metavar="SCENE...", help="Any MJCF; see `run --help`.", show_default=False),
    ],
    only: options.OnlyChecks = None,
    vary: Annotated[
        bool,
        typer.Option(
            "--vary", help="Also settle with other timesteps, solref, integrators, noslip."
        ),
    ] = False,
    keyframe: options.Keyframe = None,
    states: options.States = None,
    assets: options.Assets = None,
    camera: options.Camera = None,
    target: Annotated[
        str | None, typer.Option(metavar="BODY", help="The free body for grasp to lift.")
    ] = None,
    against: Annotated[
        Path | None,
        typer.Option(metavar="DIR|FILE", help="For repeat: an earlier run, or an audit's JSON."),
    ] = None,
    settings_file: options.AuditSettings = None,
    layouts: options.Layouts = None,
    seeds: options.Seeds = None,
    robot: options.RobotOrAuto = None,
    root: options.Root = None,
    profile: options.ProfileName = "census",
    as_json: options.Json = False,
) -> None:
    """Find what else spoils a start state. Exit 1 if a check fails, 2 if one breaks."""
    from openral_census.audit.earlier import read_earlier
    from openral_census.audit.runner import audit_state
    from openral_census.audit.settings import AuditSettings, load_limits, pick_checks
    from openral_census.audit.summary import as_document
    from openral_census.census.setup import load_setup
    from openral_census.scenes.sources.catalogue import Selection

    settings = AuditSettings(
        checks=pick_checks(only),
        limits=load_limits(settings_file),
        target=target,
        vary=vary,
        earlier=read_earlier(against) if against else None,
        robot_optional=robot is None,
    )
    needs = (
        ("--vary", vary, "settle"),
        ("--target", target, "grasp"),
        ("--against", against, "repeat"),
    )
    for flag, given, check in needs:
        if given and check not in settings.checks:
            raise InputError(f"{flag} is for {check}, which --only leaves out")
    selection = Selection(
        scenes, layouts, seeds, keyframe=keyframe, states_file=states, assets=assets or ()
    )
    setup = load_setup(robot, profile, camera, root=root, selection=selection)
    complain_of_each(setup.choices)
    audits = {}
    with progress_bar(0, len(selection.states)) as advance:
        for state in selection.states:
            audits[state] = audit_state(state, setup, settings)
            advance()

    _complain_of_errors(audits)
    outcomes = {result.outcome for results in audits.values() for result in results.values()}
    if as_json:
        print(json.dumps(as_document(audits, settings.checks), allow_nan=False))
    elif len(audits) > 1:
        _show_many(audits, settings.checks)
    elif outcomes != {"error"}:
        _show_one(audits[selection.states[0]])
    if "error" in outcomes:
        raise typer.Exit(options.NO_VERDICT)
    raise typer.Exit(options.STOP if "failed" in outcomes else options.DONE)


def _complain_of_errors(audits: "Audits") -> None:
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


def _show_one(results: Mapping[str, CheckResult]) -> None:
    said: set[str] = set()
    for name, result in results.items():
        why = result.reason or result.error
        say(f"{name}: {result.outcome}" + (f": {why}" if why else ""))
        if result.figures:
            say(
                "  "
                + ", ".join(f"{_label(key)} {_cell(result.figures, key)}" for key in result.figures)
            )
        for note in result.notes:
            if note not in said:
                said.add(note)
                say(f"  note: {note}")
        _show_findings(result)
        for rows in result.tables.values():
            columns = [key for key in rows[0] if key != "unit"] if rows else []
            cells = [[_cell(row, key) for key in columns] for row in rows[:_MOST_ROWS]]
            show_table([_label(key) for key in columns], cells)
            if rows[_MOST_ROWS:]:
                say(f"  {len(rows) - _MOST_ROWS} more rows are in --json")


def _show_findings(result: CheckResult) -> None:
    counts: Counter[str] = Counter()
    for finding in result.findings:
        counts[finding.kind] += 1
        if counts[finding.kind] <= _MOST_OF_A_KIND:
            say(f"  - {finding.message}" + (f": {finding.figure}" if finding.figure else ""))
            if not all(name in finding.message for name in finding.at_fault):
                say(f"    at fault: {', '.join(finding.at_fault)}")
            say(f"    to mend: {finding.advice}")
    for kind, count in counts.items():
        if count > _MOST_OF_A_KIND:
            say(f"  {count - _MOST_OF_A_KIND} more findings of kind {kind} are in --json")


def _show_many(audits: "Audits", checks: tuple[str, ...]) -> None:
    from openral_census.audit.summary import tally

    failures = []
    for state, results in audits.items():
        label = state.label if state.seed is None else f"{state.label} seed {state.seed}"
        for name, result in results.items():
            for first in result.findings[:1]:
                failures.append((label, name, len(result.findings), first.message, first.figure))
    show_table(("state", "check", "findings", "the first", "figure"), failures)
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
