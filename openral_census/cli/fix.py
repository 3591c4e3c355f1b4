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
    scene_yaml: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="OpenRAL's scene YAML that poses this state. The answer is then its base_pose and "
            "initial_joint_positions, and --write saves a copy of it.",
        ),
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
    from openral_census.base.files.writing import write_atomically
    from openral_census.base.files.yaml_edit import as_block, check_yaml_destination, edited_copy
    from openral_census.census.setup import load_setup
    from openral_census.repair.fix import fix_state
    from openral_census.repair.saving import check_destination, save_state
    from openral_census.repair.scene_yaml import open_scene_yaml
    from openral_census.repair.snippet import snippet
    from openral_census.scenes.sources.catalogue import one_state

    setup, state = load_setup(robot, profile, camera), one_state(scene, layouts, keyframe)
    if write and scene_yaml:
        check_yaml_destination(write, overwrite=overwrite)
    elif write:
        check_destination(state, write, overwrite=overwrite)
    posed = open_scene_yaml(scene_yaml, state, setup.robot) if scene_yaml else None
    move = posed.allowed_move(move) if posed else move
    asked = FixOptions(clearance_m=clearance, move=cast(Move | None, move), target=target)
    repair = fix_state(state, setup, asked)

    for warning in repair.warnings:
        complain(f"warning: {warning}")
    if repair.status == "unknown":
        complain(f"unknown: {repair.reason}")
    changes = posed.changes(repair.accepted) if posed and repair.accepted else None
    # Before printing, which a closed pipe would cut short.
    if write and scene_yaml and changes is not None:
        write_atomically(write, edited_copy(scene_yaml, changes))
        complain(f"wrote {write}")
    elif write and repair.accepted:
        save_state(state, repair.accepted, write)
        complain(f"wrote {write}")
    elif write:
        complain(f"{write} is not written")
    code = snippet(repair)
    if as_json:
        plain = adapter_for(Repair).dump_python(repair, mode="json")
        added = {"snippet": code} | ({"scene_yaml": changes} if posed else {})
        print(json.dumps(plain | added, allow_nan=False))
    elif changes:
        _show(repair, None, demonstration=state.file is None)
        say(f"To apply it, in {scene_yaml}:")
        print(f"\n{as_block(changes)}")
    else:
        _show(repair, code, demonstration=state.file is None)
    raise typer.Exit(_EXIT_CODES.get(repair.status, options.DONE))


def _show(repair: Repair, code: str | None, *, demonstration: bool) -> None:
    from openral_census.report import repair as report

    say(report.heading(repair.scene, repair.layout, repair.profile, demonstration=demonstration))
    say(report.verdict_line(repair))
    for table in report.tables(repair):
        show_table(table.columns, table.rows)
    for line in report.remarks(repair):
        say(line)
    if code:
        say("To apply it after a reset, with MuJoCo's model and data:")
        print(f"\n{code}")
