"""Plans a graph from a user's settings, refusing a census's bad input before any node starts.

The monitor checks its own input, so that it starts to listen before any library is loaded.
"""

import os
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from openral_census.base.errors import InputError, unknown_name
from openral_census.base.files.writing import dated_folder
from openral_census.ros.graph import CENSUS, MONITOR, NODE_NAMES, Graph
from openral_census.ros.parameters import CHOICES, MONITOR_ONLY, Value, coerce, defaults_of

if TYPE_CHECKING:
    from openral_census.scenes.sources.catalogue import Selection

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
    given |= {"mode": mode, "run_id": values["run_id"] or new_run_id()}
    if mode == MONITOR:
        if discovery_range:
            raise InputError("discovery_range is only for a census; the monitor follows the shell")
        folder = Path(str(values["out"]) or dated_folder(MONITOR))
        return Graph(mode, folder, given | {"out": str(folder.resolve())}, {})
    for name in MONITOR_ONLY:
        if values[name] != defaults[name]:
            raise InputError(f"{name} is only for the monitor (--monitor, mode:=monitor)")
    return _plan_census(values, given, {_DISCOVERY_RANGE: _census_range(discovery_range)})


def new_run_id() -> str:
    return f"run-{uuid.uuid4().hex}"


def selection_of(values: Mapping[str, Any]) -> "Selection":
    from openral_census.scenes.sources.catalogue import Selection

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


def _plan_census(
    values: Mapping[str, Any], given: dict[str, Value], environment: dict[str, str]
) -> Graph:
    """Load what the nodes will load, and find the folder that they will write."""
    from openral_census.census.setup import is_auto, load_setup
    from openral_census.profile import parse_overrides
    from openral_census.runs.plan import make_plan
    from openral_census.runs.store import finished_records

    selection = selection_of(values)
    setup = load_setup(
        *(values[name] for name in ("robot", "profile", "camera")),
        root=values["root"] or None,
        selection=selection,
        overrides=parse_overrides(filter(None, values["set"])),
        kernel_params=values["kernel_params"],
    )
    plan = make_plan(selection, setup)
    folder = Path(values["out"] or plan.default_folder)
    if not values["overwrite"]:
        finished_records(folder, plan)
    if is_auto(values["robot"]):
        # Derived once, here, so that every node has the same robot.
        given = given | {"robot": str(setup.robot.source), "camera": "", "root": ""}
    return Graph(CENSUS, folder, given | {"out": str(folder.resolve())}, environment, setup.choices)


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
