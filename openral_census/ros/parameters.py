"""The nodes' parameters. Their values are set in `config/nodes.yaml`."""

import math

import yaml

from openral_census.base.errors import InputError
from openral_census.base.files.packaged import config_folder

Value = str | float | bool | list[str]

DESCRIPTIONS = {
    "mode": "census, or monitor to watch a running deployment. Empty: census.",
    "once": "true ends the monitor at its first verdict, as a gate.",
    "map_topic": "The monitor's map: OccupancyVoxels, an Octomap, a PointCloud2 or a depth Image.",
    "camera_info_topic": "For a depth image. Empty: camera_info beside it.",
    "use_sim_time": "true makes the monitor insist on /clock; it follows one in any case.",
    "scene": "Scene files, indexes, folders or built-in kitchens. Empty: all built-in kitchens.",
    "layouts": "Only these layouts, as in 1-10,30,47. Empty: all.",
    "seeds": "Only these seeds; a scene YAML is built once with each. Empty: all, or the YAML's.",
    "keyframe": "The start state, by name or number, or all. Empty: reset.",
    "camera": (
        "The scene's camera, for a manifest with no depth sensor. Empty: the first fixed one."
    ),
    "robot": "An OpenRAL robot manifest. Empty: panda_mobile.",
    "profile": "A profile's name or file. Empty: census.",
    "out": "The run's folder. Empty: one in census-runs/.",
    "overwrite": "true replaces the run in the folder instead of resuming it.",
    "timeout_s": "The longest wait for a layout or a gate's verdict, in wall seconds.",
    "keep_alive": "true stays up after the last layout, for RViz, until Ctrl-C.",
    "run_id": "Nodes answer only resets that carry their own run_id.",
    "odom_frame": "The name of the scene's fixed frame.",
    "cloud_topic": "Where the first depth sensor's cloud is published.",
    "voxels_topic": "Where OccupancyVoxels is published, if openral_msgs is installed.",
}


def defaults_of(node: str) -> dict[str, Value]:
    """The parameters that a node has, with their packaged values."""
    sections = yaml.safe_load((config_folder() / "nodes.yaml").read_bytes())
    values: dict[str, Value] = sections["/**"]["ros__parameters"]
    if node in sections:
        values |= sections[node]["ros__parameters"]
    return values


def coerce(name: str, value: object, default: Value) -> Value:
    """Give `value` the default's type: ROS reads `30` as an integer whatever was meant."""
    if isinstance(default, bool):
        if str(value).lower() not in ("true", "false"):
            raise InputError(f"{name}: {value!r} is not valid; valid: true, false")
        return str(value).lower() == "true"
    if isinstance(default, float):
        try:
            number = float(str(value))
        except ValueError:
            number = math.nan
        if not 0 < number < math.inf:
            raise InputError(f"{name}: {value!r} is not a positive number")
        return number
    if isinstance(default, list):
        return [str(item) for item in value] if isinstance(value, list) else [str(value)]
    return str(value)
