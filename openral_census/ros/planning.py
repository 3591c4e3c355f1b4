"""From a user's settings to a graph, refusing bad input before any node starts."""

import os
import uuid
from collections.abc import Mapping
from pathlib import Path

from openral_census.base.errors import InputError, unknown_name
from openral_census.census.setup import load_setup
from openral_census.monitor.log import default_folder
from openral_census.monitor.stops import reference_state
from openral_census.ros.graph import MONITOR, NODE_NAMES, Graph
from openral_census.ros.parameters import CHOICES, MONITOR_ONLY, Value, coerce, defaults_of
from openral_census.runs.plan import make_plan
from openral_census.runs.store import finished_records

_DISCOVERY_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"


def plan_graph(settings: Mapping[str, object], discovery_range: str | None = None) -> Graph:
    """`settings` are node parameters; one that is None or empty keeps its packaged value."""
    defaults = defaults_of(*NODE_NAMES)
    given = {
        name: coerce(name, value, defaults[name])
        for name, value in settings.items()
        if value not in (None, "", [])
    }
    # ROS cannot hold an empty list, so the packaged `scene` is a list of one empty string.
    values: dict[str, Value] = {**defaults, "scene": [], **given}
    mode = str(values["mode"])
    _refuse_unknown("mode", mode)
    if mode == MONITOR:
        if discovery_range:
            raise InputError("discovery_range is only for a census; the monitor follows the shell")
        environment = {}
    else:
        for name in MONITOR_ONLY:
            if values[name] != defaults[name]:
                raise InputError(f"{name} is only for the monitor (--monitor, mode:=monitor)")
        environment = {_DISCOVERY_RANGE: _census_range(discovery_range)}
    folder = _check_inputs(values)
    run_id = values["run_id"] or new_run_id()
    given |= {"mode": mode, "out": str(folder.resolve()), "run_id": run_id}
    return Graph(mode, folder, given, environment)


def new_run_id() -> str:
    return f"run-{uuid.uuid4().hex}"


def _check_inputs(values: dict[str, Value]) -> Path:
    """Load what the nodes will load. Return the folder that they will write."""
    setup = load_setup(str(values["robot"]), str(values["profile"]), str(values["camera"]))
    scenes = values["scene"]
    assert isinstance(scenes, list)
    layouts, keyframe = str(values["layouts"]), str(values["keyframe"]) or None
    if values["mode"] == MONITOR:
        reference_state(scenes, layouts, setup, keyframe)
        return Path(str(values["out"]) or default_folder(MONITOR))
    plan = make_plan(scenes, layouts, setup, str(values["seeds"]), keyframe=keyframe)
    folder = Path(str(values["out"]) or plan.default_folder)
    if not values["overwrite"]:
        finished_records(folder, plan)
    return folder


def _census_range(asked: str | None) -> str:
    """Unless told otherwise, keep simulated joints and maps off the lab's network."""
    if asked:
        _refuse_unknown("discovery_range", asked)
        return asked
    exported = os.environ.get(_DISCOVERY_RANGE)
    # Jazzy's setup.bash exports SUBNET by itself, so in a sourced shell that is nobody's choice.
    is_stock = exported == "SUBNET" and "ROS_DISTRO" in os.environ
    return exported if exported and not is_stock else "LOCALHOST"


def _refuse_unknown(name: str, value: str) -> None:
    if value not in CHOICES[name]:
        raise InputError(unknown_name(name, value, filter(None, CHOICES[name])))
