"""`report`, `pin` and `diff`, which read finished runs."""

import json
import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from openral_census.base.errors import InputError, unknown_name
from openral_census.cli import options
from openral_census.cli.summary import Gate, show_run
from openral_census.cli.terminal import complain, say, show_table

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder, or a monitor's.")]


def report(
    folder: Folder,
    as_csv: Annotated[
        bool, typer.Option("--csv", help="Print a row for each state, and write no report.")
    ] = False,
    fail_on: options.FailOn = None,
    junit: options.Junit = None,
    as_json: options.Json = False,
) -> None:
    """Write a run's reports again from its folder, and print its summary."""
    from openral_census.records.run_folder import load_lean_run
    from openral_census.report import spreadsheet
    from openral_census.report.document import write_report

    if as_csv and as_json:
        raise InputError("--csv and --json both need the standard output; give one")
    gate = Gate.of(fail_on, junit)
    run = load_lean_run(folder)
    if as_csv:
        print(spreadsheet.as_csv(run.records), end="")
        code = gate.apply(run)
    else:
        write_report(run)
        code = show_run(run, as_json, gate)
    raise typer.Exit(code if fail_on or junit else options.DONE)


def pin(
    folder: Folder,
    clearance: options.Clearance = None,
    scene: Annotated[str | None, typer.Option(metavar="NAME", help="Only this scene.")] = None,
    top: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many pins to print for a scene.")
    ] = 3,
    scene_yaml: Annotated[
        Path | None, typer.Option(metavar="FILE", help="OpenRAL's scene YAML, for --write to copy.")
    ] = None,
    write: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the copy, with the best pin in it.")
    ] = None,
    layout: Annotated[
        int | None, typer.Option(metavar="N", help="Write this layout's pin instead of the best.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let --write replace a file.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Rank layouts by their worst trial. Exit 1 if a scene has none fit to pin."""
    from openral_census.base.files.writing import sole_writer
    from openral_census.base.files.yaml_edit import check_yaml_destination
    from openral_census.records.run_folder import load_lean_run
    from openral_census.report import outcome, pin_file, pins

    if (write is None) != (scene_yaml is None) or (layout is not None and write is None):
        raise InputError("to write a pin, give both --scene-yaml FILE and --write COPY")
    if write:
        check_yaml_destination(write, overwrite=overwrite)
    run = load_lean_run(folder)
    if run.inputs.trials is None:
        raise InputError(
            f"{folder}: has no trials, and one capture does not show that a layout stays clear; "
            "take the census with --trials 16"
        )
    clearance_m = pins.default_clearance_m(run) if clearance is None else clearance
    _require_length("--clearance", clearance_m)
    rankings = pins.rank_layouts(run, clearance_m)
    if scene is None and scene_yaml:
        scene = pin_file.scene_named_by(scene_yaml, rankings)
    if scene is not None:
        if scene not in rankings:
            raise InputError(f"{folder}: {unknown_name('scene', scene, rankings)}")
        rankings = {scene: rankings[scene]}
    if note := outcome.demonstration_note(run.records):
        complain(note)
    # Write before printing, since a closed pipe would cut printing short.
    if write and scene_yaml and scene is not None:
        with sole_writer(write, overwrite=overwrite):
            lines = pin_file.write_pin(run, scene, rankings[scene], layout, scene_yaml, write)
        for line in lines:
            complain(line)
    if as_json:
        scenes = {name: asdict(ranking) for name, ranking in rankings.items()}
        print(
            json.dumps({"clearance_m": clearance_m, "trials": run.inputs.trials, "scenes": scenes})
        )
    else:
        for name, ranking in rankings.items():
            say(name)
            table = pins.ranking_table(ranking)
            show_table(table.columns, table.rows)
        for name, ranking in rankings.items():
            for line in pins.pin_lines(name, ranking, clearance_m, top):
                say(line)
    has_answer = all(r.pins if write else r.layout_ids for r in rankings.values())
    raise typer.Exit(options.DONE if has_answer else options.STOP)


def diff(
    first: Annotated[Path, typer.Argument(metavar="A", help="The earlier run's folder.")],
    second: Annotated[Path, typer.Argument(metavar="B", help="The later run's folder.")],
    tolerance: Annotated[
        float, typer.Option(metavar="M", help="A minimum that moves no more is unchanged.")
    ] = 1e-6,
    as_json: options.Json = False,
) -> None:
    """List the changes from run A to B. Exit 1 on a new stop or contact, 2 on a lost verdict."""
    from openral_census.base.tables import counted
    from openral_census.records.run_folder import load_lean_run
    from openral_census.report.difference import (
        absence_lines,
        compare_runs,
        inputs_table,
        is_merely_absent,
        states_table,
    )

    _require_length("--tolerance", tolerance)
    earlier, later = load_lean_run(first), load_lean_run(second)
    found = compare_runs(earlier, later, tolerance)
    new_stops = sum(state.new_stop for state in found.states)
    new_contacts = sum(state.new_contact for state in found.states)
    lost = sum(state.lost_verdict for state in found.states)
    if as_json:
        print(
            json.dumps(
                {
                    "new_stops": new_stops,
                    "new_contacts": new_contacts,
                    "lost_verdicts": lost,
                    **asdict(found),
                }
            )
        )
    else:
        changed = sum(not is_merely_absent(state) for state in found.states)
        say(
            f"{counted(changed, 'state')} changed: {counted(new_stops, 'new stop')}, "
            + f"{counted(new_contacts, 'new contact')}, " * bool(new_contacts)
            + f"{counted(lost, 'lost verdict')}."
        )
        say(
            f"Both runs have {counted(found.states_in_both, 'state')}. The scene files differ for "
            f"{found.changed_scene_files} of them, and the runs in "
            f"{counted(len(found.inputs), 'other input')}."
        )
        for line in absence_lines(found):
            say(line)
        for table in (inputs_table(found), states_table(found)):
            show_table(table.columns, table.rows)
    if later.why_unfinished:
        complain(f"unknown: {second}: is unfinished: {later.why_unfinished}")
    if new_stops or new_contacts:
        raise typer.Exit(options.STOP)
    raise typer.Exit(options.NO_VERDICT if lost or later.why_unfinished else options.DONE)


def _require_length(flag: str, metres: float) -> None:
    if not 0 <= metres < math.inf:
        raise InputError(f"{flag} {metres}: expected metres, zero or more")
