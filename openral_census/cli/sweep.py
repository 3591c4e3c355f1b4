"""The `sweep` command."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from openral_census.base.errors import InputError
from openral_census.base.files.writing import refuse_to_replace
from openral_census.cli import options
from openral_census.cli.check import parse_numbers
from openral_census.cli.terminal import complain, complain_of_each, say, show_table

if TYPE_CHECKING:
    from openral_census.records.sweep import Sweep


def sweep(
    scene: Annotated[
        str, typer.Argument(help="One start state; see `run --help`.", show_default=False)
    ],
    layouts: options.Layouts = None,
    pose: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=Q1,...,Qn", help="Also check this arm pose. May be repeated."),
    ] = None,
    samples: Annotated[int, typer.Option(metavar="N", help="Random arm poses to check.")] = 1500,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of the random poses.")] = 0,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the curves in one offline .html file.")
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let --plot replace a file.")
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
    """Move each joint across its range, and say whether any arm pose clears the state."""
    from openral_census.base.files.json_file import adapter_for
    from openral_census.base.files.writing import sole_writer, write_atomically
    from openral_census.census.setup import load_setup
    from openral_census.profile import parse_overrides
    from openral_census.repair.sweep import sweep_state
    from openral_census.report.repair import heading
    from openral_census.report.sweep_plot import sweep_page
    from openral_census.scenes.sources.catalogue import Selection

    if plot and (plot.is_dir() or plot.suffix.lower() not in (".html", ".htm")):
        raise InputError(f"{plot}: expected a file's name that ends in .html")
    if plot:
        refuse_to_replace(plot, overwrite=overwrite)
    selection = Selection(
        [scene], layouts, keyframe=keyframe, states_file=states, assets=assets or ()
    )
    poses = _poses(pose or [])
    state = selection.one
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
    result = sweep_state(state, setup, samples=samples, seed=seed, poses=poses)

    for warning in result.warnings:
        complain(f"warning: {warning}")
    if result.reason:
        complain(f"unknown: {result.reason}")
    title = heading(state.label, result.profile, demonstration=state.file is None)
    # Write before printing, since a closed pipe would cut printing short.
    if plot:
        with sole_writer(plot, overwrite=overwrite):
            write_atomically(plot, sweep_page(result, title).encode())
        complain(f"wrote {plot}")
    if as_json:
        plain = adapter_for(type(result)).dump_python(result, mode="json")
        print(json.dumps(plain, allow_nan=False))
    else:
        _show(result, title)
    raise typer.Exit(options.NO_VERDICT if result.reason else options.DONE)


def _poses(arguments: list[str]) -> dict[str, list[float]]:
    poses: dict[str, list[float]] = {}
    for argument in arguments:
        name, _, numbers = argument.rpartition("=")
        if not name or name in poses:
            raise InputError(f"--pose {argument!r}: expected NAME=Q1,...,Qn, each name once")
        poses[name] = parse_numbers("--pose", numbers) or []
    return poses


def _show(result: "Sweep", title: str) -> None:
    from openral_census.report import sweep as report

    for line in (title, *report.findings(result)):
        say(line)
    for caption, table in report.tables(result).items():
        if table.rows:
            say(caption)
            show_table(table.columns, table.rows)
    say(report.LEGEND)
