"""`graph`."""

from typing import Annotated

import typer

from openral_census.cli import options
from openral_census.cli.run import show_run


def graph(
    scenes: options.Scenes = None,
    out: options.Out = None,
    layouts: options.Layouts = None,
    seeds: options.Seeds = None,
    robot: options.RobotFile = None,
    profile: options.ProfileName = "census",
    overwrite: options.Overwrite = False,
    timeout: Annotated[
        float | None,
        typer.Option(metavar="S", help="The longest wait for one layout. Default: 120 s."),
    ] = None,
    keep_alive: Annotated[
        bool,
        typer.Option("--keep-alive", help="Stay up after the last layout, for RViz, until Ctrl-C."),
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Take the census through the ROS 2 nodes, started without `ros2 launch`."""
    from openral_census.ros.graph import census_graph
    from openral_census.ros.supervisor import run_graph
    from openral_census.runs.folder import load_run

    described = census_graph(
        scenes or [],
        layouts=layouts,
        seeds=seeds,
        robot=robot,
        profile=profile,
        out=out,
        overwrite=overwrite,
        timeout_s=timeout,
        keep_alive=keep_alive,
    )
    run_graph(described)
    raise typer.Exit(show_run(load_run(described.folder), as_json))
