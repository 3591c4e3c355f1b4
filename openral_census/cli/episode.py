"""The `episode` command."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from openral_census.base.errors import InputError
from openral_census.cli import options
from openral_census.cli.run import complete_run
from openral_census.cli.summary import Gate, complain_of_warnings
from openral_census.cli.terminal import say, show_table
from openral_census.episodes.options import DEFAULT_SENSOR_RATE_HZ, EpisodeOptions, parse_carry

if TYPE_CHECKING:
    from openral_census.records.run_folder import Run
    from openral_census.records.run_record import RunRecord

_MAX_ROWS = 40


def episode(
    scenes: Annotated[
        list[str],
        typer.Argument(
            metavar="SCENE...",
            help="Start states, or demonstrations; see `run --help`.",
            show_default=False,
        ),
    ],
    trajectory: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="A row for each step, as for --states. Default: physics.",
        ),
    ] = None,
    reaches: Annotated[
        int | None,
        typer.Option(metavar="N", help="Generate N random reaches from each start state."),
    ] = None,
    reach_seed: options.ReachSeed = None,
    rate: Annotated[
        float | None,
        typer.Option(
            metavar="HZ", help="Steps a second. Default: the rows' own times, or else 20."
        ),
    ] = None,
    sensor_rate: Annotated[
        float, typer.Option(metavar="HZ", help="Depth frames a second.")
    ] = DEFAULT_SENSOR_RATE_HZ,
    duration: Annotated[
        float | None, typer.Option(metavar="S", help="Of physics. Default: 3.")
    ] = None,
    carry: Annotated[
        list[str] | None,
        typer.Option(
            metavar="BODY[:FIRST-LAST]|none",
            help="Carried at these steps. May repeat. Default: what the gripper holds.",
        ),
    ] = None,
    place: Annotated[
        str | None,
        typer.Option(metavar="BODY", help="Declare this as where carried objects are to go."),
    ] = None,
    try_profile: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|FILE",
            help="Follow episodes again under this. May repeat. Default: current, if stopped.",
        ),
    ] = None,
    try_robot: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE|hulls",
            help="And with these shapes. May repeat. Default: hulls, fitted to the scene's meshes.",
        ),
    ] = None,
    no_alternatives: Annotated[
        bool, typer.Option("--no-alternatives", help="Follow each episode only once.")
    ] = False,
    out: options.Out = None,
    layouts: options.Layouts = None,
    seeds: options.Seeds = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    timeout: Annotated[
        float | None,
        typer.Option(metavar="S", help="The longest wait for an episode. Default: 3600."),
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
    as_json: options.Json = False,
) -> None:
    """Run the kernel over time. Exit 0 if all is clear, 1 for a stop or a contact, else 2."""
    from openral_census.profile import parse_overrides
    from openral_census.runs.census import Request
    from openral_census.runs.extras import Extras
    from openral_census.scenes.sources.catalogue import Selection

    if no_alternatives and (try_profile or try_robot):
        raise InputError("--no-alternatives leaves nothing for --try-profile or --try-robot to do")
    asked = EpisodeOptions(
        trajectory=trajectory and trajectory.resolve(),
        rate_hz=rate,
        sensor_rate_hz=sensor_rate,
        duration_s=duration,
        carry=parse_carry(carry or []),
        place=place,
        reaches=reaches,
        reach_seed=reach_seed or 0,
    )
    if reach_seed is not None and reaches is None:
        raise InputError("--reach-seed needs --reaches")
    # For reaches, `tune` is the quick way to other settings.
    no_alternatives |= bool(reaches) and not (try_profile or try_robot)
    alternatives = None if no_alternatives else (try_profile or [], try_robot or [])
    request = Request(
        selection=Selection(
            scenes, layouts, seeds, keyframe=keyframe, states_file=states, assets=assets or ()
        ),
        robot=robot,
        profile=profile,
        overrides=parse_overrides(overrides or ()),
        kernel_params=kernel_params,
        camera=camera,
        root=root,
        extras=Extras(episode=asked, alternatives=alternatives),
        out=out,
        overwrite=overwrite,
        jobs=jobs,
        scheduler=scheduler,
        timeout_s=timeout,
    )
    run = complete_run(request)
    complain_of_warnings(run.records)
    if as_json:
        print(json.dumps(_as_plain(run), allow_nan=False))
    else:
        _show(run)
    code = Gate((), None).apply(run)
    raise typer.Exit(max(code, *(options.EXIT_CODES[record.verdict] for record in run.records)))


def _as_plain(run: "Run") -> dict[str, Any]:
    from openral_census.comparisons.tally import as_plain
    from openral_census.records.run_folder import read_records
    from openral_census.report import episodes, errors

    tally = errors.tally_of(run.records)
    verdicts = [record.verdict for record in run.records]
    has_verdicts = set(verdicts) != {"unknown"}
    return {
        "out": str(run.folder),
        "stopped_share": verdicts.count("stop") / len(verdicts) if has_verdicts else None,
        "outcomes": tally.counts,
        "outcome_intervals": tally.as_dict()["intervals"],
        "missed_by_cause": errors.missed_by(run.records, "cause"),
        "settings": as_plain(errors.compared(run)),
        "stops_by_link": episodes.stops_by_link(run.records),
        "alternatives": episodes.alternatives(run.records),
        "episodes": [_one_as_plain(record) for record, _ in read_records(run.folder)],
    }


def _one_as_plain(record: "RunRecord") -> dict[str, Any]:
    plain = record.as_dict()
    course = plain.pop("course") or {"steps": 0, "events": [], "outcome": None}
    at = {key: course.pop(key, None) for key in ("step", "time_s")}
    return {
        **{
            key: plain[key]
            for key in (
                "scene",
                "layout",
                "style",
                "seed",
                "keyframe",
                "demo",
                "episode",
                "verdict",
            )
        },
        "reason": record.message or record.reason,
        **course,
        "first_stop": at | {"record": plain} if record.stops else None,
    }


def _show(run: "Run") -> None:
    from openral_census.base.tables import Table
    from openral_census.records.report_files import report_path
    from openral_census.records.run_folder import HTML_REPORT
    from openral_census.report import causes, episodes, errors, outcome, state

    say(episodes.headline(run))
    one_by_one = () if errors.is_of_reaches(run) else episodes.blocks(run.records)
    for block in (*errors.blocks(run), *one_by_one):
        if isinstance(block, Table):
            show_table(block.columns, block.rows[:_MAX_ROWS])
            if block.rows[_MAX_ROWS:]:
                say(f"{len(block.rows) - _MAX_ROWS} more are in the report.")
        else:
            say(str(block))
    if len(run.records) == 1 and (record := run.records[0]).course:
        say(f"verdict: {record.verdict}")
        for line in state.detail_lines(record):
            say(line)
        table = causes.waterfall_table(record)
        show_table(table.columns, table.rows)
    if note := outcome.demonstration_note(run.records):
        say(note)
    say(f"Report: {report_path(run.folder, HTML_REPORT)}")
