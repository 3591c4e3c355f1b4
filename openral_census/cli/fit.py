"""The `fit` command."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from openral_census.base.errors import InputError
from openral_census.cli import options
from openral_census.cli.packages import Packages, parse_packages
from openral_census.cli.terminal import complain, complain_of_each, progress_bar, say, show_table
from openral_census.episodes.options import EpisodeOptions

if TYPE_CHECKING:
    from openral_census.comparisons.finished_run import FinishedRun
    from openral_census.comparisons.tally import Tally
    from openral_census.comparisons.what_if import GridOutcome
    from openral_census.scenes.sources.catalogue import Selection
    from openral_census.scenes.state import State
    from openral_census.shapes.fitting.fidelity import Fidelity
    from openral_census.shapes.fitting.source import FitSource

_FIDELITY_LEGEND = (
    "Bulges are sampled, so the greatest is a lower bound. Containment is proved to 0.001 mm."
)
_NO_MISSES = (
    "no reach could be tried from the run's states, so it is not known what these shapes would "
    "miss; do not choose one by the stops that it clears"
)
_WHAT_IF_LEGEND = (
    "By link, best first: the stops in which it no longer trips and, in brackets, those that "
    "changing it alone clears. Spheres and the exact mesh are not the kernel's model, and the "
    "times are this mirror's."
)


def fit(
    source: Annotated[
        str | None,
        typer.Argument(
            metavar="[SCENE|URDF]",
            help="A scene or URDF with the robot's meshes.",
            show_default=False,
        ),
    ] = None,
    write: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="A .yaml gets a manifest, a .urdf spheres. May repeat."),
    ] = None,
    judge: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Judge this manifest or sphere URDF; fit nothing."),
    ] = None,
    what_if: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Check this finished run again with each shape."),
    ] = None,
    reaches: Annotated[
        int, typer.Option(metavar="N", help="For --what-if: reaches from each of four states.")
    ] = 50,
    bulge: Annotated[
        float, typer.Option(metavar="M", help="How far spheres may stand out from the mesh.")
    ] = 0.01,
    package: Packages = None,
    layouts: Annotated[
        str | None, typer.Option(metavar="N", help="The scene's layout. Default: its first.")
    ] = None,
    keyframe: options.Keyframe = None,
    states: options.States = None,
    assets: options.Assets = None,
    robot: Annotated[
        str | None,
        typer.Option(
            metavar="FILE|auto",
            help="The manifest whose links are fitted; auto derives one. Default: panda_mobile "
            "for a scene, none for a URDF, the run's with --what-if.",
        ),
    ] = None,
    root: options.Root = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let --write replace a file.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Fit a box, a 26-DOP with a hull, and spheres round each link.

    Exit 1 if a shape does not contain its mesh, or misses a contact that the run stopped on.
    """
    from openral_census.robot.sources.extra import require_extra

    require_extra("fit")
    from openral_census.comparisons import what_if as again
    from openral_census.comparisons.finished_run import open_finished_run
    from openral_census.comparisons.tally import as_plain
    from openral_census.scenes.sources.catalogue import Selection
    from openral_census.shapes.fitting.fidelity import judge_model
    from openral_census.shapes.fitting.model import fit_model, read_model
    from openral_census.shapes.fitting.output import require_writable, write_model

    if judge and write:
        raise InputError("--judge fits nothing, so there is nothing to --write")
    EpisodeOptions(reaches=reaches)
    require_writable(files := write or [], overwrite)
    selection = Selection(
        [source] if source else [],
        layouts,
        keyframe=keyframe,
        states_file=states,
        assets=assets or (),
    )
    origin = _find_origin(selection)
    packages = parse_packages(package)
    manifest = _find_manifest(robot, root, origin, packages)
    run = open_finished_run(what_if, manifest) if what_if else None
    meshes = _load_source(origin, manifest, run, packages, bulge)
    model = read_model(judge, meshes.robot, meshes.solids) if judge else fit_model(meshes)
    links = judge_model(model, meshes.solids)
    warnings = [*meshes.warnings, *model.warnings]
    grids, errors = {}, {}
    if run:
        with progress_bar(0, len(run.judged)) as advance:
            outcome = again.what_if(run, model, meshes.solids, advance)
        warnings = [*warnings, *outcome.warnings]
        grids = outcome.grids
        errors = again.errors_on_reaches(run, model, reaches)
        warnings += [] if errors else [_NO_MISSES]

    failures = _failures(links, grids)
    write_model(written := [] if failures else files, meshes, model, overwrite=overwrite)
    for warning in warnings:
        complain(f"warning: {warning}")
    if as_json:
        result = {"robot": meshes.robot.name, "links": links, "what_if": grids or None}
        notes = {
            "settings": as_plain(errors) if run else None,
            "written": list(map(str, written)),
            "warnings": warnings,
        }
        print(json.dumps({**result, **notes}, default=asdict, allow_nan=False))
    else:
        _show(links, grids, errors, written)
    for failure in failures + ["nothing was written"] * bool(failures and files):
        complain(f"failed: {failure}")
    raise typer.Exit(options.STOP if failures else options.DONE)


def _find_origin(selection: "Selection") -> "State | Path | None":
    """Return the state or the URDF that has the meshes, or None if neither is named."""
    from openral_census.robot.sources.urdf_names import is_urdf

    if selection.scenes and not is_urdf(selection.scenes[0]):
        return selection.states[0]
    selection.refuse_choices()
    return Path(selection.scenes[0]) if selection.scenes else None


def _find_manifest(
    robot: str | None, root: str | None, origin: "State | Path | None", packages: dict[str, Path]
) -> Path | None:
    from openral_census.shapes.deriving.manifest import derive_from_state, derive_from_urdf

    if robot != "auto":
        if root is not None:
            raise InputError("--root is for --robot auto")
        return Path(robot) if robot else None
    if origin is None:
        raise InputError("--robot auto needs a SCENE or a URDF; --what-if alone takes the run's")
    if isinstance(origin, Path):
        derived = derive_from_urdf(origin, root=root, packages=packages)
    else:
        derived = derive_from_state(origin, root=root)
    complain_of_each(derived.choices)
    return derived.file


def _load_source(
    origin: "State | Path | None",
    robot_file: Path | None,
    run: "FinishedRun | None",
    packages: dict[str, Path],
    bulge_m: float,
) -> "FitSource":
    from openral_census.robot.sources.manifest import load_robot
    from openral_census.shapes.fitting.source import scene_source, urdf_source

    robot = run.setup.robot if run else load_robot(robot_file)
    if isinstance(origin, Path):
        return urdf_source(origin, robot if run or robot_file else None, packages, bulge_m)
    if origin is not None:
        return scene_source(origin, robot, bulge_m)
    if run is None:
        raise InputError("give a SCENE, a URDF or --what-if DIR")
    return scene_source(run.any_state(), robot, bulge_m)


def _failures(
    links: "dict[str, dict[str, Fidelity]]", grids: "dict[str, GridOutcome | None]"
) -> list[str]:
    failures = [
        f"{link}: its mesh is not inside its {shape}"
        for link, shapes in links.items()
        for shape, fidelity in shapes.items()
        if not fidelity.contains_mesh
    ]
    return failures + [
        f"on the {name} grid, shape {shape!r} misses a real contact: {'; '.join(contacts)}"
        for name, grid in grids.items()
        for shape, contacts in (grid.newly_missed.items() if grid else ())
    ]


def _show(
    links: "dict[str, dict[str, Fidelity]]",
    grids: "dict[str, GridOutcome | None]",
    errors: "dict[str, Tally]",
    written: list[Path],
) -> None:
    from openral_census.base.tables import counted
    from openral_census.comparisons import tables, tally

    table = tables.fidelity_table(links)
    show_table(table.columns, table.rows)
    say(_FIDELITY_LEGEND)
    for name, grid in grids.items():
        say("")
        if grid is None:
            say(f"On the {name} grid no state was checked again.")
            continue
        states = counted(grid.states, "state")
        contacts = counted(grid.contacts, "real contact")
        say(f"On the {name} grid: {states} checked again, with {contacts}.")
        for table in (tables.shape_table(grid), tables.link_table(grid)):
            show_table(table.columns, table.rows)
    if grids:
        say(_WHAT_IF_LEGEND)
    if errors:
        say("")
        say("Both errors, on the same random reaches from up to four of its states:")
        table = tally.comparison_table(errors)
        show_table(table.columns, table.rows)
        say(tally.NO_POLICY)
    for file in written:
        say(f"Wrote {file}")
