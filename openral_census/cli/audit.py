"""The `audit` command."""

import json
import math
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from openral_census.base.errors import CensusError, InputError
from openral_census.base.tables import counted
from openral_census.base.workers import Lost
from openral_census.cli import options
from openral_census.cli.terminal import complain, complain_of_each, progress_bar
from openral_census.records.audit import CheckResult

if TYPE_CHECKING:
    from openral_census.audit.settings import AuditSettings
    from openral_census.audit.summary import Audits
    from openral_census.census.setup import Setup
    from openral_census.scenes.state import State


def audit(
    scenes: Annotated[
        list[str],
        typer.Argument(metavar="SCENE...", help="Any MJCF; see `run --help`.", show_default=False),
    ],
    only: options.OnlyChecks = None,
    vary: Annotated[
        bool,
        typer.Option(
            "--vary", help="Also settle with other timesteps, solref, integrators, noslip."
        ),
    ] = False,
    keyframe: options.Keyframe = None,
    states: options.States = None,
    assets: options.Assets = None,
    camera: options.Camera = None,
    target: Annotated[
        str | None,
        typer.Option(metavar="BODY", help="For grasp: a free body, or one with a handle."),
    ] = None,
    against: Annotated[
        Path | None,
        typer.Option(metavar="DIR|FILE", help="For repeat: an earlier run, or an audit's JSON."),
    ] = None,
    picks: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Also pick this often from each bin.")
    ] = None,
    dataset: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also compare with this LeRobot dataset.")
    ] = None,
    write: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Save the settled state: a keyframe (.xml) or rows (.npy, .npz)."
        ),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let --write replace a file.")
    ] = False,
    settings_file: options.AuditSettings = None,
    layouts: options.Layouts = None,
    seeds: options.Seeds = None,
    robot: options.RobotOrAuto = None,
    root: options.Root = None,
    profile: options.ProfileName = None,
    kernel_params: options.KernelParams = None,
    overrides: options.Overrides = None,
    jobs: Annotated[int, typer.Option(min=1, metavar="N", help="Worker processes.")] = 1,
    as_json: options.Json = False,
) -> None:
    """Find what else spoils a start state. Exit 1 if a check fails, 2 with no verdict."""
    from openral_census.audit.dataset.lerobot import read_dataset
    from openral_census.audit.earlier import read_earlier
    from openral_census.audit.settings import AuditSettings, load_limits, pick_checks
    from openral_census.audit.spread import spreads
    from openral_census.audit.summary import as_document
    from openral_census.census.setup import load_setup
    from openral_census.cli.audit_output import complain_of_errors, show_many, show_one
    from openral_census.profile import parse_overrides
    from openral_census.repair.saving import check_changed_destination
    from openral_census.scenes.sources.catalogue import Selection

    requested = [name for name, given in (("picks", picks), ("dataset", dataset)) if given]
    settings = AuditSettings(
        checks=pick_checks(only, requested),
        limits=load_limits(settings_file),
        target=target,
        vary=vary,
        picks=picks or 0,
        dataset=read_dataset(dataset) if dataset else None,
        earlier=read_earlier(against) if against else None,
        robot_optional=robot is None,
    )
    needs = (
        ("--vary", vary, "settle"),
        ("--target", target, "grasp"),
        ("--against", against, "repeat"),
    )
    for flag, given, check in needs:
        if given and check not in settings.checks:
            raise InputError(f"{flag} is for {check}, which --only leaves out")
    selection = Selection(
        scenes, layouts, seeds, keyframe=keyframe, states_file=states, assets=assets or ()
    )
    if write:
        check_changed_destination(selection.states, write, overwrite=overwrite)
    elif overwrite:
        raise InputError("--overwrite needs --write")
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
    audits = _audit_all(selection.states, setup, settings, jobs)
    spread = spreads(audits, settings.limits.reach)

    complain_of_errors(audits)
    outcomes = {result.outcome for results in audits.values() for result in results.values()}
    if as_json:
        print(json.dumps(as_document(audits, settings.checks, spread), allow_nan=False))
    elif len(audits) > 1:
        show_many(audits, settings.checks, spread)
    elif outcomes != {"error"}:
        show_one(audits[selection.states[0]])
    if write:
        _write_settled(selection.states, setup, settings, write, overwrite)
    if "error" in outcomes:
        raise typer.Exit(options.NO_VERDICT)
    if "failed" in outcomes or any(each.findings for each in spread):
        raise typer.Exit(options.STOP)
    asked = ["grasp", *requested] if target else requested
    unjudged = [
        name for name in asked if any(each[name].passed is None for each in audits.values())
    ]
    for name in unjudged:
        complain(f"error: {name} was asked for, and gave no verdict")
    if not unjudged and outcomes == {"skipped"}:
        complain("error: every check was skipped, so there is no verdict")
        raise typer.Exit(options.NO_VERDICT)
    raise typer.Exit(options.NO_VERDICT if unjudged else options.DONE)


def _audit_all(
    states: Sequence["State"], setup: "Setup", settings: "AuditSettings", jobs: int
) -> "Audits":
    from openral_census.audit.runner import audit_state
    from openral_census.runs.local import LocalWorkers

    audit_one, audits = partial(audit_state, setup=setup, settings=settings), {}
    workers = LocalWorkers(jobs, math.inf)
    answers = (
        workers.map(audit_one, states)
        if jobs > 1
        else ((state, audit_one(state)) for state in states)
    )
    with closing(workers), progress_bar(0, len(states)) as advance:
        for state, answer in answers:
            if isinstance(answer, Lost):
                answer = dict.fromkeys(settings.checks, CheckResult(passed=False, error=answer.why))
            audits[state] = answer
            advance()
    return {state: audits[state] for state in states}


def _write_settled(
    states: Sequence["State"],
    setup: "Setup",
    settings: "AuditSettings",
    file: Path,
    overwrite: bool,
) -> None:
    from openral_census.audit.settled import settled_state
    from openral_census.base.files.writing import sole_writer
    from openral_census.repair.saving import drops_controls, save_changed_states

    rows = {}
    with progress_bar(0, len(states)) as advance:
        for state in states:
            try:
                settled = settled_state(state, setup, settings)
            except CensusError as error:
                raise CensusError(
                    f"{file}: not written, as {state.label} does not settle: {error}"
                ) from error
            for fault in settled.faults[:1]:
                complain(f"warning: {state.label} still fails start once settled: {fault.message}")
            rows[state] = settled.row
            advance()
    with sole_writer(file, overwrite=overwrite):
        save_changed_states(rows, file)
    if drops_controls(rows, file):
        complain(
            f"warning: {file} has no place for ctrl, so the robot may not hold the "
            "saved pose; a keyframe (.xml) keeps it"
        )
    complain(f"saved {counted(len(rows), 'settled state')} in {file}")
