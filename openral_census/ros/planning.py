"""Plans a graph from a user's settings, refusing bad input before any node starts."""

import os
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from openral_census.base.errors import InputError, unknown_name
from openral_census.census.setup import Setup, is_auto, load_setup
from openral_census.monitor.log import default_folder
from openral_census.profile import parse_overrides
from openral_census.ros.graph import MONITOR, NODE_NAMES, Graph
from openral_census.ros.parameters import CHOICES, MONITOR_ONLY, Value, coerce, defaults_of
from openral_census.runs.plan import make_plan
from openral_census.runs.store import finished_records
from openral_census.scenes.sources.catalogue import Selection
from openral_census.stops.placing import reference_state

_DISCOVERY_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"


def plan_graph(settings: Mapping[str, object], discovery_range: str | None = None) -> Graph:
    """Plan a graph from node parameters. One that is None or empty keeps its packaged value."""
    defaults = defaults_of(*NODE_NAMES)
    given = {
        name: coerce(name, value, defaults[name])
        for name, value in settings.items()
        if value not in (None, "", [])
    }
    values: dict[str, Value] = defaults | given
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
    folder, setup = _check_inputs(values)
    if is_auto(str(values["robot"])):
        # Derived once, here, so that every node has the same robot.
        given |= {"robot": str(setup.robot.source), "camera": "", "root": ""}
    run_id = values["run_id"] or new_run_id()
    given |= {"mode": mode, "out": str(folder.resolve()), "run_id": run_id}
    return Graph(mode, folder, given, environment, setup.choices)


def new_run_id() -> str:
    return f"run-{uuid.uuid4().hex}"


def selection_of(values: Mapping[str, Any]) -> Selection:
    # ROS cannot hold an empty list, so the packaged ones hold one empty string.
    scenes, assets = (list(filter(None, values[name])) for name in ("scene", "assets"))
    keyframe = values["keyframe"] or None
    states = values["states"] or None
    return Selection(
        scenes,
        values["layouts"],
        values["seeds"],
        keyframe=keyframe,
        states_file=states,
        assets=assets,
    )


def _check_inputs(values: Mapping[str, Any]) -> tuple[Path, Setup]:
    """Load what the nodes will load. Return the folder that they will write, and their setup."""
    selection = selection_of(values)
    is_monitor = values["mode"] == MONITOR
    setup = load_setup(
        *(values[name] for name in ("robot", "profile", "camera")),
        root=values["root"] or None,
        selection=None if is_monitor else selection,
        overrides=parse_overrides(filter(None, values["set"])),
    )
    if is_monitor:
        reference_state(selection, setup)
        return Path(values["out"] or default_folder(MONITOR)), setup
    plan = make_plan(selection, setup)
    folder = Path(values["out"] or plan.default_folder)
    if not values["overwrite"]:
        finished_records(folder, plan)
    return folder, setup


def _census_range(asked: str | None) -> str:
    """Return the discovery range. By default it keeps simulated data off the lab's network."""
    if asked:
        _refuse_unknown("discovery_range", asked)
        return asked
    exported = os.environ.get(_DISCOVERY_RANGE)
    # Jazzy's setup.bash exports SUBNET itself, so in a sourced shell the user did not choose it.
    is_stock = exported == "SUBNET" and "ROS_DISTRO" in os.environ
    return exported if exported and not is_stock else "LOCALHOST"


def _refuse_unknown(name: str, value: str) -> None:
    if value not in CHOICES[name]:
        raise InputError(unknown_name(name, value, filter(None, CHOICES[name])))
