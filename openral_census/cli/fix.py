"""The `fix` command."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from openral_census.base.errors import InputError
from openral_census.cli import options
from openral_census.cli.terminal import complain, complain_of_each, progress_bar, say, show_table
from openral_census.records.repair import DEFAULT_TARGET, FixOptions, Move, Repair
from openral_census.scenes.state import State

if TYPE_CHECKING:
    from openral_census.census.setup import Setup

_EXIT_CODES = {"no_fix": options.STOP, "unknown": options.NO_VERDICT}


def fix(
    scene: Annotated[
        str,
        typer.Argument(
            help="One start state, or many of one file; see `run --help`.", show_default=False
        ),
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
        typer.Option(
            metavar="FILE",
            help="Save the repair: .xml, .xml.gz or .mjb; with --states, .npy or .npz.",
        ),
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
    states: options.States = None,
    assets: options.Assets = None,
    camera: options.Camera = None,
    robot: options.RobotOrAuto = None,
    root: options.Root = None,
    profile: options.ProfileName = None,
    kernel_params: options.KernelParams = None,
    overrides: options.Overrides = None,
    as_json: options.Json = False,
) -> None:
    """Find the least change of base or arm that the kernel accepts. Exit 1 if there is none."""
    from openral_census.base.files.writing import sole_writer, write_atomically
    from openral_census.base.files.yaml_edit import as_block, check_yaml_destination, edited_copy
    from openral_census.census.setup import load_setup
    from openral_census.profile import parse_overrides
    from openral_census.repair.fix import fix_state
    from openral_census.repair.saving import check_destination, save_states
    from openral_census.repair.scene_yaml import open_scene_yaml
    from openral_census.repair.snippet import snippet
    from openral_census.scenes.sources.catalogue import Selection

    selection = Selection(
        [scene], layouts, keyframe=keyframe, states_file=states, assets=assets or ()
    )
    chosen = [selection.one] if scene_yaml else selection.of_one_file
    if write and scene_yaml:
        check_yaml_destination(write, overwrite=overwrite)
    elif write:
        check_destination(chosen, write, overwrite=overwrite)
    setup = load_setup(
        robot,
        profile,
        camera,
        root=root,
        selection=selection,
        overrides=parse_overrides(overrides or ()),
        kernel_params=kernel_params,
    )
    complain_of_each(setup.choices)
    state = chosen[0]
    posed = open_scene_yaml(scene_yaml, state, setup.robot) if scene_yaml else None
    move = posed.allowed_move(move) if posed else move
    asked = FixOptions(clearance_m=clearance, move=cast(Move | None, move), target=target)
    if chosen[1:]:
        raise typer.Exit(_fix_each(chosen, setup, asked, write, overwrite, as_json))
    repair = fix_state(state, setup, asked)

    for warning in repair.warnings:
        complain(f"warning: {warning}")
    if repair.status == "unknown":
        complain(f"unknown: {repair.reason}")
    changes = posed.changes(repair.accepted) if posed and repair.accepted else None
    # Write before printing, since a closed pipe would cut printing short.
    if write and scene_yaml and changes is not None:
        with sole_writer(write, overwrite=overwrite):
            write_atomically(write, edited_copy(scene_yaml, changes))
        complain(f"wrote {write}")
    elif write and repair.accepted:
        with sole_writer(write, overwrite=overwrite):
            save_states({state: repair.accepted}, write)
        complain(f"wrote {write}")
    elif write:
        complain(f"{write} is not written")
    code = snippet(repair)
    if as_json:
        added = {"scene_yaml": changes} if posed else {}
        print(json.dumps(_as_plain(repair) | added, allow_nan=False))
    elif changes:
        _show(repair, None, demonstration=state.file is None)
        say(f"To apply it, in {scene_yaml}:")
        print(f"\n{as_block(changes)}")
    else:
        _show(repair, code, demonstration=state.file is None)
    raise typer.Exit(_EXIT_CODES.get(repair.status, options.DONE))


def _fix_each(
    states: list[State],
    setup: "Setup",
    asked: FixOptions,
    write: Path | None,
    overwrite: bool,
    as_json: bool,
) -> int:
    from openral_census.base.files.writing import sole_writer
    from openral_census.repair.fix import fix_state
    from openral_census.repair.saving import save_states
    from openral_census.report.repair import overview

    repairs = {}
    errors = {}
    with progress_bar(0, len(states)) as advance:
        for state in states:
            try:
                repairs[state] = fix_state(state, setup, asked)
            except InputError as error:
                errors[state] = str(error)
            advance()
    if not repairs:
        raise InputError(errors[states[0]])
    for warning in dict.fromkeys(w for repair in repairs.values() for w in repair.warnings):
        complain(f"warning: {warning}")
    for state, repair in repairs.items():
        complain_of_each(
            f"{state.label}: {note}" for note in (repair.chosen.notes if repair.chosen else ())
        )
    starts = {state: repair.accepted for state, repair in repairs.items() if repair.accepted}
    for state in (state for state in states if state not in starts):
        complain(f"left as it was: {state.label}: {errors.get(state) or repairs[state].reason}")
    if write and starts:
        with sole_writer(write, overwrite=overwrite):
            save_states(starts, write)
    if write:
        complain(f"wrote {write}" if starts else f"{write} is not written")
    if as_json:
        each = [_as_plain(repair) | {"keyframe": s.keyframe} for s, repair in repairs.items()]
        failed = [
            {"layout": s.layout, "keyframe": s.keyframe, "message": m} for s, m in errors.items()
        ]
        print(json.dumps({"states": each, "errors": failed}, allow_nan=False))
    else:
        table = overview({state.label: repair for state, repair in repairs.items()})
        show_table(table.columns, table.rows)
        say("Fix one state for its answers in full.")
    if errors:
        return options.NO_VERDICT
    return max(_EXIT_CODES.get(repair.status, options.DONE) for repair in repairs.values())


def _as_plain(repair: Repair) -> dict[str, object]:
    from openral_census.base.files.json_file import adapter_for
    from openral_census.repair.snippet import snippet

    return {**adapter_for(Repair).dump_python(repair, mode="json"), "snippet": snippet(repair)}


def _show(repair: Repair, code: str | None, *, demonstration: bool) -> None:
    from openral_census.report import repair as report

    say(report.heading(repair.label or repair.scene, repair.profile, demonstration=demonstration))
    say(report.verdict_line(repair))
    for table in report.tables(repair):
        show_table(table.columns, table.rows)
    for line in report.remarks(repair):
        say(line)
    if code:
        say("To apply it after a reset, with MuJoCo's model and data:")
        print(f"\n{code}")
