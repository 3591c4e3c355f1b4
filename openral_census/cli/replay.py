"""The `replay` command."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from openral_census.base.errors import CensusError, InputError
from openral_census.cli import options
from openral_census.cli.summary import show_logs
from openral_census.cli.terminal import complain, complain_of_each, say, show_table

if TYPE_CHECKING:
    from openral_census.census.given import GivenSettings
    from openral_census.monitor.settings import MonitorSettings
    from openral_census.scenes.sources.catalogue import Selection


def replay(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="BAG|LOG|ROUND",
            help="A rosbag2 folder or its .mcap or .db3 file; OpenRAL's deploy log, gzipped or "
            "not; or the folder of a validation round.",
        ),
    ],
    scene: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[RUN=]SCENE",
            help="Classify stops against this start state's meshes. A round takes several.",
        ),
    ] = None,
    layouts: options.Layouts = None,
    out: options.Out = None,
    map_topic: options.MapTopic = None,
    camera_info_topic: options.CameraInfoTopic = None,
    joint_topic: options.JointTopic = None,
    odom_frame: options.OdomFrame = None,
    keyframe: options.Keyframe = None,
    states: options.States = None,
    assets: options.Assets = None,
    robot: options.RobotFile = None,
    profile: options.ProfileName = None,
    kernel_params: options.KernelParams = None,
    overrides: options.Overrides = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Explain the stops in a recording, or in OpenRAL's logs."""
    from openral_census.base.files.writing import dated_folder
    from openral_census.census.given import GivenSettings
    from openral_census.monitor.log import replacing_records
    from openral_census.monitor.settings import MonitorSettings
    from openral_census.profile import parse_overrides
    from openral_census.rounds.folders import is_bag
    from openral_census.rounds.replay import replay_logs
    from openral_census.scenes.sources.catalogue import Selection

    given = GivenSettings(robot, profile, parse_overrides(overrides or ()), kernel_params)
    given.check()
    folder = out or dated_folder("replay")
    named = list(filter(None, scene or ()))
    scenes = Selection(named, layouts, keyframe=keyframe, states_file=states, assets=assets or ())
    if is_bag(source):
        settings = MonitorSettings(
            map_topic or "", camera_info_topic or "", odom_frame or "", joint_topic or ""
        )
        _replay_bag(source, given, settings, scenes, folder, overwrite=overwrite, as_json=as_json)
        return
    if map_topic or camera_info_topic or joint_topic or odom_frame:
        raise InputError(f"{source}: is no bag, so it has no topic or frame to choose")
    with replacing_records(folder, overwrite=overwrite) as new:
        complain_of_each(replay_logs(source, given, scenes, new, overwrite=overwrite).choices)
        failure = _why_logs_say_nothing(source, new)
        _keep_earlier_records(failure, folder, new)
    _report_logs(folder, as_json)
    if failure:
        raise CensusError(failure)


def _keep_earlier_records(failure: str | None, folder: Path, new: Path) -> None:
    if failure and new != folder:
        raise CensusError(f"{failure}; the earlier records are kept")


def _why_logs_say_nothing(source: Path, folder: Path) -> str | None:
    from openral_census.records.monitor_folder import read_logs

    logs = read_logs(folder)
    assert logs is not None
    if logs.stops or any(each.outcome not in (None, "harness-error") for each in logs.runs):
        return None
    why = logs.runs[0].harness_error or "it ends before the run does"
    return f"{source}: holds no stop and no outcome of a task: {why}"


def _report_logs(folder: Path, as_json: bool) -> None:
    from openral_census.records.monitor_folder import STOPS
    from openral_census.records.run_folder import load_lean_run
    from openral_census.report.document import write_report
    from openral_census.report.logs import headline

    run = load_lean_run(folder)
    assert run.logs is not None
    runs = run.logs.runs
    stops = run.logs.stops
    page = write_report(run)
    for warning in dict.fromkeys(warning for each in runs for warning in each.warnings):
        complain(f"warning: {warning}")
    _list_stops(folder, as_json)
    if not as_json:
        for assumption in dict.fromkeys(each for stop in stops for each in stop.assumptions):
            numbers = ", ".join(str(s.stop_seq) for s in stops if assumption in s.assumptions)
            say(f"For stop {numbers}: {assumption}.")
        show_logs(run.logs)
        say(f"Records: {folder / STOPS}. Report: {page}")
    elif not all(each.stops for each in runs):
        # An empty list must not be mistaken for a run that had clearance.
        complain(headline(run.logs))


def _replay_bag(
    bag: Path,
    given: "GivenSettings",
    settings: "MonitorSettings",
    scenes: "Selection",
    folder: Path,
    *,
    overwrite: bool,
    as_json: bool,
) -> None:
    from openral_census.base.tables import millimetres
    from openral_census.monitor.bags import replay_bag
    from openral_census.monitor.log import replacing_records
    from openral_census.records.monitor_folder import read_summary

    # As with any option that takes one value, the last counts.
    scenes = replace(scenes, scenes=scenes.scenes[-1:])
    with replacing_records(folder, overwrite=overwrite) as new:
        result = replay_bag(bag, given, settings, scenes, new, overwrite=overwrite)
        failure = None
        if not result.had_a_verdict:
            failure = f"{bag}: no verdict at any time: {result.last_reason}"
        _keep_earlier_records(failure, folder, new)
    setup = result.setup
    complain_of_each(setup.choices)
    for warning in result.warnings:
        complain(f"warning: {warning}")
    if not as_json:
        say(f"{bag}: map from {result.map_topic}, profile {setup.profile.name}")
        rows = [(link, millimetres(gap_m, signed=True)) for link, gap_m in result.least_m.items()]
        show_table(("link", "least minimum (mm)"), rows)
    show_stops(folder, as_json, setup.warnings)
    if failure:
        raise CensusError(failure)
    summary = read_summary(folder)
    # An empty list must not be mistaken for a recording that was clear throughout.
    if as_json and (summary.last_verdict != "clear" or summary.seconds.get("unknown", 0) > 1):
        complain(summary.text)


def _list_stops(folder: Path, as_json: bool, warnings: Sequence[str] = ()) -> None:
    from openral_census.records.monitor_folder import STOPS, read_lines

    stops = read_lines(folder / STOPS)
    for warning in dict.fromkeys(
        [*warnings, *(each for stop in stops for each in stop["warnings"])]
    ):
        complain(f"warning: {warning}")
    if as_json:
        print(json.dumps(stops))
        return
    for stop in stops:
        when = f"{stop['time_s']:.1f} s, episode {stop['episode']}"
        if log := stop.get("log"):
            when = f"{log['run']}, line {log['line']}"
        say(f"{stop['stop_seq']}. {stop['violation']} ({when}): {stop['detail']}")
        if stop["capture"]:
            say(f"   saved as {folder / stop['capture']}, for `check --map`")


def show_stops(folder: Path, as_json: bool, warnings: Sequence[str] = ()) -> None:
    from openral_census.records.monitor_folder import CLEARANCE, STOPS, read_watch
    from openral_census.report.deployment import disagreement, tally

    watch = read_watch(folder)
    if warning := disagreement(watch.stops):
        (complain if as_json else say)(warning)
    _list_stops(folder, as_json, warnings)
    if as_json:
        return
    say(tally(watch) if watch.stops else "No stop was recorded.")
    say(watch.summary.text)
    say(f"Records: {folder / STOPS}. Clearance over time: {folder / CLEARANCE}")
    say(f"For each episode's start state: openral-census report {shlex.quote(str(folder))}")
