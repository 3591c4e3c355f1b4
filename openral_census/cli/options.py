"""The arguments that commands share, and the exit codes."""

from pathlib import Path
from typing import Annotated

import typer

DONE, STOP, NO_VERDICT = 0, 1, 2
EXIT_CODES = {"clear": DONE, "stop": STOP, "contact": STOP, "marginal": STOP, "unknown": NO_VERDICT}

Scenes = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[SCENE]...",
        help="MJCF files (.xml, .xml.gz, .mjb), demonstrations (.hdf5), index.csv files, folders "
        "of those, OpenRAL scene YAML files, or built-in kitchens by name. Default: all the "
        "built-in kitchens.",
        show_default=False,
    ),
]
Layouts = Annotated[
    str | None,
    typer.Option(
        metavar="LIST",
        help="Only these layouts, as in 1-10,30,47. For a scene YAML, also: unpinned.",
    ),
]
Seeds = Annotated[
    str | None,
    typer.Option(metavar="LIST", help="Only these seeds; a scene YAML is built once with each."),
]
Keyframe = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|NUMBER|all", help="The start state. Default: reset, home or the first."
    ),
]
States = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Many states of the model, as rows in an .npy or an .npz. Row n is layout n + 1.",
    ),
]
Assets = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="DIR", help="Has the meshes that a model names by other paths. May repeat."
    ),
]
Camera = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help=(
            "The scene's camera, for a manifest with no depth sensor. Default: the first fixed one."
        ),
    ),
]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The run's folder. Default: one in census-runs/."),
]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Worker processes. Default: all cores.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Use this dask.distributed cluster.")
]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace the run in the folder instead of resuming it.")
]
RobotFile = Annotated[
    Path | None,
    typer.Option("--robot", metavar="FILE", help="An OpenRAL manifest. Default: panda_mobile."),
]
RobotOrAuto = Annotated[
    str | None,
    typer.Option(
        "--robot",
        metavar="FILE|auto",
        help="An OpenRAL manifest, or auto to derive one from the scene. Default: panda_mobile.",
    ),
]
Root = Annotated[
    str | None, typer.Option(metavar="BODY", help="The robot's base, for --robot auto.")
]
ProfileName = Annotated[
    str | None,
    typer.Option(
        "--profile", metavar="NAME|FILE", help="Sensor, map and kernel settings. Default: current."
    ),
]
KernelParams = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="A `ros2 param dump` of the kernel, and of its bridge and server, or a monitor's "
        "folder. It decides the shapes and the rules.",
    ),
]
Overrides = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Override a profile's key, as in map.resolution_m=0.01. May repeat.",
    ),
]
MapTopic = Annotated[
    str | None,
    typer.Option(
        metavar="TOPIC",
        help="The monitor's map: OccupancyVoxels, an Octomap, a PointCloud2 or a depth Image.",
    ),
]
CameraInfoTopic = Annotated[
    str | None, typer.Option(metavar="TOPIC", help="For a depth image. Default: the one beside it.")
]
JointTopic = Annotated[
    str | None,
    typer.Option(
        metavar="TOPIC", help="The kernel's joints. Default: a HAL's own, or /joint_states."
    ),
]
OdomFrame = Annotated[
    str | None, typer.Option(metavar="FRAME", help="The scene's fixed frame. Default: odom.")
]
Clearance = Annotated[
    float | None,
    typer.Option(metavar="M", help="Wanted above the margin, in metres. Default: half a cell."),
]
OnlyChecks = Annotated[
    str | None,
    typer.Option(
        metavar="NAME,...",
        help="Of start, reach, strike, settle, skin, parts, friction, grasp and repeat.",
    ),
]
AuditSettings = Annotated[
    Path | None,
    typer.Option("--settings", metavar="FILE", help="YAML that changes thresholds, by section."),
]
FailOn = Annotated[
    list[str] | None,
    typer.Option(
        metavar="WHAT",
        help="Exit 1 if a state has one: stop (which covers marginal), contact or unexplained.",
    ),
]
Junit = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE",
        help="Write a JUnit test for each state, failing as --fail-on, or unless clear.",
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON, and nothing else.")]
