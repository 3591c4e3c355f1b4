"""How a command ends once it has a run: the summary, the gate and the exit code."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from openral_census.base.errors import InputError
from openral_census.base.files.writing import write_atomically
from openral_census.cli import options
from openral_census.cli.terminal import complain, say, say_under_heading, show_table

if TYPE_CHECKING:
    from openral_census.records.monitor_folder import Logs
    from openral_census.records.record import Record
    from openral_census.records.run_folder import Run

_MAX_LINES_SHOWN = 10


@dataclass(frozen=True)
class Gate:
    conditions: tuple[str, ...]
    junit: Path | None

    @staticmethod
    def of(fail_on: list[str] | None, junit: Path | None) -> "Gate":
        """Return the gate, checking its options now, since the run may be long."""
        from openral_census.records.run_folder import INPUTS, RECORDS, REPORTS
        from openral_census.report.gate import parse_conditions

        if junit and junit.exists() and not (junit.is_file() and _is_replaceable(junit)):
            raise InputError(f"--junit {junit}: exists and is not a JUnit file; choose another")
        if junit and (
            junit.name in (INPUTS, RECORDS, *REPORTS) or any(map(Path.is_file, junit.parents))
        ):
            raise InputError(f"--junit {junit}: is a run's own file, or is not in a folder")
        return Gate(parse_conditions(fail_on or ()), junit)

    def apply(self, run: "Run") -> int:
        """Say what fails, write the JUnit file, and return the exit code."""
        from openral_census.report.gate import conditions_met
        from openral_census.report.junit import junit_xml
        from openral_census.report.problems import failed_extras, why_no_verdict

        if self.junit:
            write_atomically(self.junit, junit_xml(run, self.conditions))
        met = [(record, conditions_met(record, self.conditions)) for record in run.records]
        failed = [f"{record.label}: {', '.join(names)}" for record, names in met if names]
        _complain_of("failed", failed)
        unjudged = [record for record in run.records if record.lacks_an_answer]
        for record in unjudged:
            complain(f"{'error' if record.message else 'unknown'}: {why_no_verdict(record)}")
        _complain_of("error", broken := failed_extras(run.records))
        if self.conditions and not run.records:
            complain(f"unknown: {run.folder}: holds no start state to judge")
        if run.why_unfinished:
            complain(f"unknown: {run.folder}: is unfinished: {run.why_unfinished}")
        if unjudged or broken or not run.records or run.why_unfinished:
            return options.NO_VERDICT
        return options.STOP if failed else options.DONE


def _is_replaceable(file: Path) -> bool:
    with file.open("rb") as stream:
        start = stream.read(1024)
    return not start or b"<testsuite" in start


def show_run(run: "Run", as_json: bool, gate: Gate) -> int:
    """Print a run's summary and return its exit code."""
    from openral_census.records.report_files import report_path
    from openral_census.records.run_folder import HTML_REPORT
    from openral_census.report import outcome
    from openral_census.report.lead import truth_of_stops
    from openral_census.report.sections import summaries

    records = run.records
    note = outcome.demonstration_note(run.records)
    complain_of_warnings(records)
    if as_json:
        scenes = outcome.by_scene(records).items()
        summary = {
            "out": str(run.folder),
            "demonstration": note is not None,
            **asdict(outcome.count_outcomes(records)),
            "causes": outcome.count_causes(records),
            "scenes": {scene: asdict(outcome.count_outcomes(group)) for scene, group in scenes},
        }
        print(json.dumps(summary))
    elif run.logs:
        show_logs(run.logs)
        say(f"Report: {report_path(run.folder, HTML_REPORT)}")
    else:
        if len(run.inputs.states) == len(records) == 1 and not (run.inputs.episode or run.watch):
            show_lead(records[0])
            say_under_heading("checked", records[0].label)
        else:
            truth = None if run.inputs.episode else truth_of_stops(records)
            say(" ".join(filter(None, [outcome.headline(run), truth])))
            for table in (outcome.outcome_table(records), outcome.class_table(records)):
                show_table(table.columns, table.rows)
        for line in filter(None, (*summaries(run), note)):
            say(line)
        say(f"Report: {report_path(run.folder, HTML_REPORT)}")
    return gate.apply(run)


def show_lead(record: "Record") -> None:
    from openral_census.report.lead import lead_lines

    for heading, text in lead_lines(record):
        say_under_heading(heading, text)


def complain_of_warnings(records: "Sequence[Record]") -> None:
    from openral_census.report.problems import warnings_of

    _complain_of("warning", warnings_of(records))


def show_logs(logs: "Logs") -> None:
    from openral_census.report.logs import headline, runs_table, stops_table

    for table in (runs_table(logs.runs), stops_table(logs.stops)):
        show_table(table.columns, table.rows)
    say(headline(logs))


def _complain_of(kind: str, lines: list[str]) -> None:
    for line in lines[:_MAX_LINES_SHOWN]:
        complain(f"{kind}: {line}")
    if lines[_MAX_LINES_SHOWN:]:
        complain(f"{kind}: {len(lines) - _MAX_LINES_SHOWN} more are in the report")
