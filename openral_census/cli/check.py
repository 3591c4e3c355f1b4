"""The `check` command."""

import json
import math
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from openral_census.base.cores import available_cores
from openral_census.base.errors import InputError
from openral_census.base.workers import import_lean_libraries
from openral_census.cli import options
from openral_census.cli.next_steps import next_steps
from openral_census.cli.summary import show_lead
from openral_census.cli.terminal import (
    complain,
    complain_of_each,
    say,
    say_under_heading,
    show_table,
)

if TYPE_CHECKING:
    from openral_census.census.setup import Setup
    from openral_census.comparisons.sphere_check import Verdicts
    from openral_census.records.record import Record
    from openral_census.shapes.fitting.model import FittedModel

_LEGEND = (
    "A positive minimum is a lower bound and a sampled gap an upper bound; "
    "only a certified gap is a distance."
)


def check(
    context: typer.Context,
    scene: Annotated[
        str | None, typer.Argument(help="One start state; see `run --help`.", show_default=False)
    ] = None,
    layouts: options.Layouts = None,
    octree: Annotated[
        Path | None,
        typer.Option("--map", metavar="FILE", help="An OctoMap or a saved grid, not a scene."),
    ] = None,
    joints: Annotated[
        str | None,
        typer.Option(
            metavar="Q1,...|NAME=Q,...", help="Pose the arm: in manifest order, or by name."
        ),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="X,Y,Z,YAW", help="Pose the base frame, in the scene's or the map's."),
    ] = None,
    spheres: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Also check with this sphere URDF, which the kernel cannot."
        ),
    ] = None,
    keyframe: options.Keyframe = None,
    states: options.States = None,
    assets: options.Assets = None,
    camera: options.Camera = None,
    robot: options.RobotOrAuto = None,
    root: options.Root = None,
    profile: options.ProfileName = None,
    kernel_params: options.KernelParams = None,
    overrides: options.Overrides = None,
    details: Annotated[
        bool, typer.Option("--details", help="Add each link's figures, and the cause step by step.")
    ] = False,
    save_mjcf: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Save the state with the kernel's shapes and cells, for MuJoCo's viewer.",
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let --save-mjcf replace a file that it wrote.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Say what the kernel does, and whether rightly. Exit 0 if clear, 2 if unknown, else 1."""
    import_lean_libraries()
    _share_the_first_compile(context)
    from openral_census.census.given import GivenSettings
    from openral_census.census.posing import assess_state
    from openral_census.census.setup import is_auto, load_setup
    from openral_census.profile import parse_overrides
    from openral_census.records.conversion import record_of
    from openral_census.records.map_file import assess_map_file, setup_for_map
    from openral_census.records.viewer_file import check_destination, save_for_viewer
    from openral_census.scenes.sources.catalogue import Selection

    if bool(octree) == bool(scene) or (
        octree and (layouts or keyframe or camera or states or assets)
    ):
        raise InputError("give a SCENE, or else --map FILE --joints Q1,...,Qn [--base X,Y,Z,YAW]")
    if save_mjcf:
        check_destination(save_mjcf, overwrite=overwrite)
    selection = (
        Selection([scene], layouts, keyframe=keyframe, states_file=states, assets=assets or ())
        if scene
        else None
    )
    state = selection.one if selection else None
    given = GivenSettings(robot, profile, parse_overrides(overrides or ()), kernel_params)
    if octree and not root:
        setup = setup_for_map(octree, given)
    else:
        setup = load_setup(camera=camera, root=root, selection=selection, **vars(given))
    # A derived robot's choices fill half a screen, so the lead lines give only the first.
    if as_json or details or not is_auto(robot):
        complain_of_each(setup.choices)
    sphere_model = _read_spheres(spheres, setup) if spheres else None
    positions = _parse_joints(joints)
    base_pose = parse_numbers("--base", base)
    if state:
        assessment = assess_state(state, setup, positions, base_pose)
        record = record_of(assessment, state)
    else:
        assert octree is not None
        assessment = assess_map_file(octree, positions, base_pose, setup)
        record = record_of(assessment, octree.name)
    verdicts = None
    if sphere_model:
        from openral_census.comparisons.sphere_check import check_with_spheres

        verdicts = check_with_spheres(sphere_model, assessment)

    if save_mjcf:
        save_for_viewer(assessment, save_mjcf, overwrite=overwrite)
    if as_json:
        added = {"spheres": {"kernel_model": False, **verdicts}} if verdicts else {}
        print(json.dumps(record.as_dict() | added, default=asdict, allow_nan=False))
    else:
        _show_lead(record, setup, context.params)
        if details:
            _show_details(record)
        if verdicts:
            _show_spheres(verdicts)
    for warning in record.warnings + (sphere_model.warnings if sphere_model else ()):
        complain(f"warning: {warning}")
    # In a terminal the lead lines have just shown the reason.
    if record.reason and (as_json or not sys.stdout.isatty()):
        complain(f"unknown: {record.reason}")
    raise typer.Exit(options.EXIT_CODES[record.verdict])


def _share_the_first_compile(context: typer.Context) -> None:
    """Have a second core compile the later half of a first check."""
    from openral_census.geometry.code_cache import is_first_compile

    if is_first_compile() and available_cores() > 1:
        from openral_census.census.warm_up import compile_end_of_check
        from openral_census.runs.local import Worker

        worker = Worker()
        context.call_on_close(worker.close)
        worker.ask(compile_end_of_check, None, math.inf)


def _read_spheres(file: Path, setup: "Setup") -> "FittedModel":
    from openral_census.robot.sources.extra import require_extra

    require_extra("--spheres")
    from openral_census.shapes.fitting.model import read_spheres

    return read_spheres(file, setup.robot, setup.model.links)


def _parse_joints(text: str | None) -> list[float] | dict[str, float] | None:
    if text is None or "=" not in text:
        return parse_numbers("--joints", text)
    positions: dict[str, float] = {}
    for part in text.split(","):
        name, _, number = (piece.strip() for piece in part.rpartition("="))
        if not name or name in positions:
            raise InputError(
                f"--joints {text!r}: expected NAME=Q with commas between, each name once"
            )
        (positions[name],) = parse_numbers("--joints", number) or []
    return positions


def parse_numbers(flag: str, text: str | None) -> list[float] | None:
    if text is None:
        return None
    try:
        return [
            float(part.replace("\N{MINUS SIGN}", "-")) for part in text.strip("[]() ").split(",")
        ]
    except ValueError as error:
        raise InputError(f"{flag} {text!r}: expected numbers with commas between") from error


def _show_lead(record: "Record", setup: "Setup", given: dict[str, Any]) -> None:
    from openral_census.census.setup import is_auto
    from openral_census.records.viewer_file import LEGEND

    show_lead(record)
    for heading, (advice, command) in zip(("next", "or"), next_steps(record, given), strict=False):
        say_under_heading(heading, advice)
        if command:
            say(f"  {command}")
    if file := given["save_mjcf"]:
        say_under_heading("saved", f"{LEGEND} To open it:")
        say(f"  python -m mujoco.viewer {shlex.quote(f'--mjcf={file}')}")
    say("")
    say_under_heading("checked", _what_was_checked(record))
    if is_auto(given["robot"]) and not given["details"]:
        say(setup.choices[0])
    if not (given["details"] or given["save_mjcf"]):
        say("Add --details for every figure, or --save-mjcf FILE to see it.")


def _what_was_checked(record: "Record") -> str:
    kind = " (a built-in demonstration scene)" if record.demonstration else ""
    seen_by = f", camera {' and '.join(record.cameras)}" if record.cameras else ""
    changed = "".join(f", {key}={json.dumps(value)}" for key, value in record.overrides.items())
    model = ", the model of assets.mjcf" if record.collision_model == "mjcf" else ""
    return f"{record.label}{kind}, profile {record.profile}{changed}{seen_by}{model}"


def _show_details(record: "Record") -> None:
    from openral_census.report import causes, state

    say("")
    for line in state.detail_lines(record):
        say(line)
    for table in (
        causes.waterfall_table(record),
        state.kernel_table(record),
        state.mesh_table(record),
    ):
        show_table(table.columns, table.rows)
    if record.unchecked_parts:
        say("* not checked by the kernel")
    if record.links:
        say(_LEGEND)


def _show_spheres(verdicts: "Verdicts") -> None:
    from openral_census.comparisons.tables import sphere_sentence, sphere_table

    say("")
    say(sphere_sentence(verdicts))
    table = sphere_table(verdicts)
    show_table(table.columns, table.rows)
