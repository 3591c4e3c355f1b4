"""The `run` command."""

import logging
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from openral_census.base.progress import with_progress
from openral_census.base.workers import import_lean_libraries
from openral_census.cli import options
from openral_census.cli.summary import Gate, show_run
from openral_census.cli.terminal import complain, complain_of_each, progress_bar

if TYPE_CHECKING:
    from openral_census.records.run_folder import Run
    from openral_census.runs.census import Request


def run(
    context: typer.Context,
    scenes: options.Scenes = None,
    out: options.Out = None,
    layouts: options.Layouts = None,
    seeds: options.Seeds = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    timeout: Annotated[
        float | None,
        typer.Option(metavar="S", help="The longest wait for a state. Default: 300 and up."),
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
    overwrite: options.Overwrite = False,
    trials: Annotated[
        int | None,
        typer.Option(metavar="N", help="Repeat each capture N times, to see how firm it is."),
    ] = None,
    vary: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="What trials vary. Default: lattice,depth,frames,pose."),
    ] = None,
    trial_seed: Annotated[
        int | None, typer.Option(metavar="N", help="Seeds the trials. Default: 0.")
    ] = None,
    fix: Annotated[
        bool, typer.Option("--fix", help="Look for a fix for every stop and contact.")
    ] = False,
    clearance: options.Clearance = None,
    target: Annotated[
        str | None, typer.Option(metavar="BODY", help="The task's object, for --fix and --audit.")
    ] = None,
    audit: Annotated[bool, typer.Option("--audit", help="Audit every state too.")] = False,
    only: options.OnlyChecks = None,
    settings: options.AuditSettings = None,
    fail_on: options.FailOn = None,
    junit: options.Junit = None,
    as_json: options.Json = False,
) -> None:
    """Take the census. Run again with the same inputs, it resumes."""
    from openral_census.runs.local import Worker

    # The worker imports the libraries while this process does, which saves a second.
    first_worker = None if scheduler else Worker("openral_census.runs.job")
    if first_worker:
        context.call_on_close(first_worker.close)
    import_lean_libraries()
    from openral_census.census.trials import plan_trials
    from openral_census.profile import parse_overrides
    from openral_census.runs.census import Request
    from openral_census.runs.extras import plan_extras
    from openral_census.scenes.sources.catalogue import Selection

    gate = Gate.of(fail_on, junit)
    extras = plan_extras(
        plan_trials(trials, vary, trial_seed),
        fix=fix,
        clearance_m=clearance,
        target=target,
        audit=audit,
        only=only,
        settings=settings,
    )
    request = Request(
        selection=Selection(
            scenes or [], layouts, seeds, keyframe=keyframe, states_file=states, assets=assets or ()
        ),
        robot=robot,
        profile=profile,
        overrides=parse_overrides(overrides or ()),
        kernel_params=kernel_params,
        camera=camera,
        root=root,
        extras=extras,
        out=out,
        overwrite=overwrite,
        jobs=jobs,
        scheduler=scheduler,
        timeout_s=timeout,
        first_worker=first_worker,
    )
    raise typer.Exit(show_run(complete_run(request), as_json, gate))


def complete_run(request: "Request") -> "Run":
    """Take or resume a census with a progress bar, write its reports, and return the run."""
    from openral_census.report.document import write_report
    from openral_census.runs.census import open_census

    if request.scheduler:
        # dask logs a traceback for each failure that it also raises.
        logging.disable(logging.ERROR)
    with open_census(request) as (store, records):
        complain_of_each(store.plan.setup.choices)
        total = len(store.plan.states)
        if finished := total - len(store.pending):
            complain(f"resuming {store.folder}: {finished} of {total} states are already measured")
        try:
            with progress_bar(finished, total) as advance:
                lines = with_progress(records, "states", f"of {total - finished} done")
                for _ in records if sys.stderr.isatty() else lines:
                    advance()
        except KeyboardInterrupt:
            complain(f"interrupted: {store.folder} keeps what is finished; run again to resume")
            raise
        result = store.finish()
        write_report(result)
    return result
