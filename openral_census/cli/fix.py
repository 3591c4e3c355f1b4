"""`fix`."""

import json
from pathlib import Path
from typing import Annotated, cast

import typer

from openral_census.cli import options
from openral_census.cli.terminal import complain, say, show_table
from openral_census.records.repair import DEFAULT_TARGET, FixOptions, Move, Repair

_EXIT_CODES = {"no_fix": options.STOP, "unknown": options.NO_VERDICT}


def fix(
    scene: Annotated[
        str, typer.Argument(help="One start state; see `run --help`.", show_default=False)
    ],
    layouts: options.Layouts = None,
    clearance: options.Clearance = None,
    move: Annotated[
        str | None, typer.Option(metavar="arm|base|both", help="What may move. Default: try each.")
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(
            metavar="BODY", help=f"To keep in view and in reach. Default: {DEFAULT_TARGET}."
        ),
    ] = None,
    write: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save the repaired state: .xml, .xml.gz or .mjb."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let --write replace a file.")
    ] = False,
    keyframe: options.Keyframe = None,
    camera: options.Camera = None,
    robot: options.RobotFile = None,
    profile: options.ProfileName = "census",
    as_json: options.Json = False,
) -> None:
    """Find the least change of base or arm that the kernel accepts. Exit 1 if there is none."""
    from openral_census.base.files.json_file import adapter_for
    from openral_census.census.setup import load_setup
    from openral_census.repair.fix import fix_state
    from openral_census.repair.saving import check_destination, save_state, snippet
    from openral_census.scenes.sources.catalogue import one_state

    setup, state = load_setup(robot, profile, camera), one_state(scene, layouts, keyframe)
    if write:
        check_destination(state, write, overwrite=overwrite)
    asked = FixOptions(clearance_m=clearance, move=cast(Move | None, move), target=target)
    repair = fix_state(state, setup, asked)

    for warning in repair.warnings:
        complain(f"warning: {warning}")
    if repair.status == "unknown":
        complain(f"unknown: {repair.reason}")
    # Before printing, which a closed pipe would cut short.
    if write and repair.accepted:
        save_state(state, repair.accepted, write)
        complain(f"wrote {write}")
    elif write:
        complain(f"{write} is not written")
    code = snippet(repair.accepted) if repair.chosen and repair.accepted else None
    if as_json:
        plain = adapter_for(Repair).dump_python(repair, mode="json")
        print(json.dumps(plain | {"snippet": code}, allow_nan=False))
    else:
        _show(repair, code, demonstration=state.file is None)
    raise typer.Exit(_EXIT_CODES.get(repair.status, options.DONE))


def _show(repair: Repair, code: str | None, *, demonstration: bool) -> None:
    from openral_census.report import repair as report

    say(report.heading(repair.scene, repair.layout, repair.profile, demonstration=demonstration))
    say(report.verdict_line(repair))
    for table in (report.clearance_table(repair), report.displacement_table(repair)):
        show_table(table.columns, table.rows)
    for line in report.remarks(repair):
        say(line)
    if code:
        say("To apply it after a reset, with MuJoCo's model and data:")
        print(f"\n{code}")
