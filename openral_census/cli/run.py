"""`run` and `report`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from openral_census.cli import options
from openral_census.cli.terminal import complain, progress_bar, say, show_table

if TYPE_CHECKING:
    from openral_census.runs.folder import Run

_MOST_WARNINGS_SHOWN = 10


def run(
    scenes: options.Scenes = None,
    out: options.Out = None,
    layouts: options.Layouts = None,
    seeds: options.Seeds = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Worker processes. Default: all cores.")
    ] = None,
    robot: options.RobotFile = None,
    profile: options.ProfileName = "census",
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Take the census. Run again with the same inputs, it resumes."""
    from openral_census.census.setup import load_setup
    from openral_census.report.document import write_report
    from openral_census.runs.plan import make_plan
    from openral_census.runs.store import open_store
    from openral_census.runs.workers import measure_pending

    plan = make_plan(scenes or [], layouts, load_setup(robot, profile), seeds)
    with open_store(out or plan.default_folder, plan, overwrite=overwrite) as store:
        total = len(plan.states)
        if finished := total - len(store.pending):
            complain(f"resuming {store.folder}: {finished} of {total} states are already measured")
        try:
            with progress_bar(finished, total) as advance:
                for _ in measure_pending(store, jobs):
                    advance()
        except KeyboardInterrupt:
            complain(f"interrupted: {store.folder} keeps what is finished; run again to resume")
            raise
        result = store.finish()
        write_report(result)
    raise typer.Exit(show_run(result, as_json))


def report(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder.")],
    as_json: options.Json = False,
) -> None:
    """Write a run's report.md again from its records, and print its summary."""
    from openral_census.report.document import write_report
    from openral_census.runs.folder import load_run

    stored = load_run(folder)
    write_report(stored)
    show_run(stored, as_json)


def show_run(result: "Run", as_json: bool) -> int:
    """Print a run's summary and return its exit code."""
    from openral_census.report import outcome, problems
    from openral_census.runs.folder import REPORT

    records = result.records
    warnings = problems.warnings_of(records)
    for warning in warnings[:_MOST_WARNINGS_SHOWN]:
        complain(f"warning: {warning}")
    if warnings[_MOST_WARNINGS_SHOWN:]:
        complain(f"warning: {len(warnings) - _MOST_WARNINGS_SHOWN} more are in the report")
    failures = [record for record in records if record.status != "ok"]
    for record in failures:
        complain(f"{record.status}: {problems.why_no_verdict(record)}")

    demonstration = any(record.demonstration for record in records)
    if as_json:
        scenes = outcome.by_scene(records).items()
        summary = {
            "out": str(result.folder),
            "demonstration": demonstration,
            **asdict(outcome.count_outcomes(records)),
            "scenes": {scene: asdict(outcome.count_outcomes(group)) for scene, group in scenes},
        }
        print(json.dumps(summary))
    else:
        say(outcome.headline(result))
        for table in (outcome.outcome_table(records), outcome.class_table(records)):
            show_table(table.columns, table.rows)
        if demonstration:
            say(outcome.DEMONSTRATION_NOTE)
        say(f"Report: {result.folder / REPORT}")
    return options.NO_VERDICT if failures else options.DONE
