"""`replay`."""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from openral_census.base.errors import CensusError
from openral_census.cli import options
from openral_census.cli.terminal import complain, say, show_table


def replay(
    bag: Annotated[Path, typer.Argument(help="A rosbag2 folder, or its .mcap or .db3 file.")],
    scene: Annotated[
        str | None, typer.Option(help="Classify stops against this start state's meshes.")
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
    profile: options.ProfileName = "census",
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Do the monitor's job on a recording: its stops, and its clearance over time."""
    from openral_census.base.tables import millimetres
    from openral_census.census.setup import load_setup
    from openral_census.monitor.bags import replay_bag
    from openral_census.monitor.log import default_folder
    from openral_census.monitor.settings import MonitorSettings
    from openral_census.monitor.stops import reference_state
    from openral_census.records.monitor_folder import read_summary
    from openral_census.scenes.sources.catalogue import Selection

    setup, folder = load_setup(robot, profile), out or default_folder("replay")
    state = reference_state(
        Selection(
            [scene] if scene else [],
            layouts,
            keyframe=keyframe,
            states_file=states,
            assets=assets or (),
        ),
        setup,
    )
    settings = MonitorSettings(
        map_topic or "", camera_info_topic or "", odom_frame or "odom", joint_topic or ""
    )
    result = replay_bag(bag, setup, settings, state, folder, overwrite=overwrite)
    for warning in result.warnings:
        complain(f"warning: {warning}")
    if not as_json:
        say(f"{bag}: map from {result.map_topic}, profile {setup.profile.name}")
        rows = [(link, millimetres(gap_m, signed=True)) for link, gap_m in result.least_m.items()]
        show_table(("link", "least minimum (mm)"), rows)
    show_stops(folder, as_json)
    if not result.had_a_verdict:
        raise CensusError(f"{bag}: no verdict at any time: {result.last_reason}")
    summary = read_summary(folder)
    # An empty list must not pass for a recording that was clear throughout.
    if as_json and (summary.last_verdict != "clear" or summary.seconds.get("unknown", 0) > 1):
        complain(summary.text)


def show_stops(folder: Path, as_json: bool) -> None:
    from openral_census.records.monitor_folder import CLEARANCE, STOPS, read_lines, read_summary

    stops = read_lines(folder / STOPS)
    for warning in dict.fromkeys(warning for stop in stops for warning in stop["warnings"]):
        complain(f"warning: {warning}")
    if as_json:
        print(json.dumps(stops))
        return
    for stop in stops:
        when = f"{stop['time_s']:.1f} s, episode {stop['episode']}"
        say(f"{stop['stop_seq']}. {stop['violation']} ({when}): {stop['detail']}")
        if stop["capture"]:
            say(f"   saved as {folder / stop['capture']}, for `check --map`")
    if not stops:
        say("No stop was recorded.")
    say(read_summary(folder).text)
    say(f"Records: {folder / STOPS}. Clearance over time: {folder / CLEARANCE}")
    say(f"For each episode's start state: openral-census report {shlex.quote(str(folder))}")
