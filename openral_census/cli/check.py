"""`check`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from openral_census.cli import options
from openral_census.cli.terminal import complain, say, show_table
from openral_census.errors import InputError

if TYPE_CHECKING:
    from openral_census.census.record import Record
    from openral_census.census.setup import Setup
    from openral_census.fitting.sphere_check import SphereCheck, Verdicts

_LEGEND = (
    "A positive minimum is a lower bound and a sampled gap an upper bound; "
    "only a certified gap is a distance."
)


def check(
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
        typer.Option(metavar="Q1,...,Qn", help="With --map: the arm's joints, in manifest order."),
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="X,Y,Z,YAW", help="With --map: the base frame in the map's frame."),
    ] = None,
    spheres: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Also check with this sphere URDF, which the kernel cannot."
        ),
    ] = None,
    robot: options.RobotFile = None,
    profile: options.ProfileName = "census",
    as_json: options.Json = False,
) -> None:
    """Check one state, link by link. Exit 1 if it stops on either grid."""
    from openral_census.census.map_check import check_map_file
    from openral_census.census.measure import measure_state
    from openral_census.census.setup import load_setup
    from openral_census.scenes.catalogue import one_state

    setup = load_setup(robot, profile)
    beside = _sphere_check(spheres, setup) if spheres else None
    if scene is not None and octree is None and joints is None and base is None:
        measured = measure_state(one_state(scene, layouts), setup)
        record = measured.record
        verdicts = beside.of_state(measured) if beside else None
    elif scene is None and layouts is None and octree is not None:
        record = check_map_file(
            octree, parse_numbers("--joints", joints), parse_numbers("--base", base), setup
        )
        verdicts = beside.of_map(octree, record) if beside else None
    else:
        raise InputError("give a SCENE, or else --map FILE --joints Q1,...,Qn [--base X,Y,Z,YAW]")

    for warning in record.warnings + (beside.model.warnings if beside else ()):
        complain(f"warning: {warning}")
    if record.reason:
        complain(f"unknown: {record.reason}")
    if as_json:
        added = {"spheres": {"kernel_model": False, **verdicts}} if verdicts else {}
        print(json.dumps(record.as_dict() | added, default=asdict, allow_nan=False))
    else:
        _show(record)
        if verdicts:
            _show_spheres(verdicts)
    if record.status != "ok":
        raise typer.Exit(options.NO_VERDICT)
    raise typer.Exit(options.STOP if record.stops else options.DONE)


def _sphere_check(file: Path, setup: "Setup") -> "SphereCheck":
    from openral_census.fitting.extra import require_extra

    require_extra("--spheres")
    from openral_census.fitting.sphere_check import SphereCheck

    return SphereCheck.read(file, setup)


def parse_numbers(flag: str, text: str | None) -> list[float] | None:
    if text is None:
        return None
    try:
        return [
            float(part.replace("\N{MINUS SIGN}", "-")) for part in text.strip("[]() ").split(",")
        ]
    except ValueError as error:
        raise InputError(f"{flag} {text!r}: expected numbers with commas between") from error


def _show(record: "Record") -> None:
    from openral_census.report import causes, state

    kind = " (a built-in demonstration scene)" if record.demonstration else ""
    say(f"{record.label}{kind}, profile {record.profile}")
    for line in state.verdict_lines(record):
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
    from openral_census.fitting.tables import sphere_sentence, sphere_table

    say("")
    say(sphere_sentence(verdicts))
    table = sphere_table(verdicts)
    show_table(table.columns, table.rows)
