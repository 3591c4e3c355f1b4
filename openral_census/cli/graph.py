"""The `graph` command."""

import json
from pathlib import Path
from typing import Annotated

import typer

from openral_census.cli import options
from openral_census.cli.replay import show_stops
from openral_census.cli.summary import Gate, show_run
from openral_census.cli.terminal import complain, complain_of_each, say


def graph(
    scenes: options.Scenes = None,
    out: options.Out = None,
    layouts: options.Layouts = None,
    seeds: options.Seeds = None,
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
    timeout: Annotated[
        float | None,
        typer.Option(metavar="S", help="The longest wait for a layout or a verdict. Default: 120."),
    ] = None,
    keep_alive: Annotated[
        bool,
        typer.Option("--keep-alive", help="Stay up after the last layout, for RViz, until Ctrl-C."),
    ] = False,
    monitor: Annotated[
        bool,
        typer.Option("--monitor", help="Watch a running deployment; a SCENE classifies its stops."),
    ] = False,
    once: Annotated[
        bool,
        typer.Option("--once", help="With --monitor: exit 0 clear, 2 unknown, else 1."),
    ] = False,
    map_topic: options.MapTopic = None,
    camera_info_topic: options.CameraInfoTopic = None,
    joint_topic: options.JointTopic = None,
    folder_limit_mb: Annotated[
        float | None,
        typer.Option(
            metavar="MB",
            help="Beyond this, the monitor saves no grids of clear starts. Default: 1024.",
        ),
    ] = None,
    odom_frame: options.OdomFrame = None,
    discovery_range: Annotated[
        str | None,
        typer.Option(
            metavar="LOCALHOST|SUBNET|SYSTEM_DEFAULT",
            help="How far a census's simulated robot can be heard. Default: on this machine.",
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Take the census through the ROS 2 nodes, or watch a deployment, without `ros2 launch`."""
    from openral_census.records.run_folder import load_lean_run
    from openral_census.ros.planning import plan_graph
    from openral_census.ros.supervisor import run_graph

    settings = {
        "mode": "monitor" if monitor else None,
        "scene": scenes,
        "layouts": layouts,
        "seeds": seeds,
        "keyframe": keyframe,
        "states": states,
        "assets": assets,
        "camera": camera,
        "root": root,
        "robot": robot,
        "profile": profile,
        "kernel_params": kernel_params,
        "set": overrides,
        "out": out,
        "overwrite": overwrite,
        "timeout_s": timeout,
        "keep_alive": keep_alive,
        "once": once,
        "map_topic": map_topic,
        "camera_info_topic": camera_info_topic,
        "joint_topic": joint_topic,
        "folder_limit_mb": folder_limit_mb,
        "odom_frame": odom_frame,
    }
    described = plan_graph(settings, discovery_range)
    complain_of_each(described.choices)
    run_graph(described)
    if once:
        raise typer.Exit(_show_gate(described.folder, as_json))
    if monitor:
        show_stops(described.folder, as_json)
    else:
        raise typer.Exit(show_run(load_lean_run(described.folder), as_json, Gate((), None)))


def _show_gate(folder: Path, as_json: bool) -> int:
    from openral_census.base.tables import millimetres
    from openral_census.records.monitor_folder import CLEARANCE, STOPS, read_lines

    status = read_lines(folder / CLEARANCE)[-1]
    if as_json:
        print(json.dumps({**status, "out": str(folder), "stops": read_lines(folder / STOPS)}))
    if status["verdict"] == "unknown":
        complain(f"unknown: {status['reason']}")
        return options.NO_VERDICT
    if not as_json:
        figures = [
            f"{trip['link']} against {trip['other']} {millimetres(trip['gap_m'], signed=True)} mm"
            for trip in status["trips"][:1]
            if trip["map"] != "live"
        ]
        if status["min_m"]:
            link = min(status["min_m"], key=status["min_m"].get)
            minimum = millimetres(status["min_m"][link], signed=True)
            basis = (
                f"{status['frames_used']} map frame(s), the last {status['map_age_s']:.2f} s old"
            )
            figures.append(f"least minimum {minimum} mm on {link}, from {basis}")
        say(f"{status['verdict']}: {'; '.join(figures)}")
        show_stops(folder, as_json)
    return options.EXIT_CODES[status["verdict"]]
