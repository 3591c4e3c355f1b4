"""`plan_launch`: tells the launch files what to start, as their Python may lack our libraries.

It reads a request as JSON on its standard input, and answers in files in the request's `scratch`
folder. For bad input it prints one line and exits with `GAVE_UP`.
"""

import json
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from openral_census.base.errors import CensusError, InputError, describe, printable
from openral_census.ros.graph import GAVE_UP, OUTCOMES, Graph
from openral_census.ros.params_file import read_params_file, write_params_file
from openral_census.ros.planning import plan_graph

_NAMESPACE = re.compile(r"/|(/[A-Za-z_][A-Za-z0-9_]*)+")
# A value may be a list, with commas of its own.
_BETWEEN_ASSIGNMENTS = re.compile(r",(?=\s*[\w.]+\s*=)")


def graph_from_launch_arguments(arguments: Mapping[str, str], namespace: str = "/") -> Graph:
    """Plan a graph. Arguments override the params file, which overrides the defaults."""
    if not _NAMESPACE.fullmatch(namespace):
        raise InputError(
            f"namespace: {namespace!r} is not valid; between slashes, use letters, digits and _, "
            "and no digit first"
        )
    given = {name: _expanded(text) for name, text in arguments.items() if text}
    params_file = given.pop("params_file", "")
    discovery_range = given.pop("discovery_range", "")
    openrals_robot = given.pop("robot_yaml", "")
    from_file = read_params_file(Path(params_file), namespace) if params_file else {}
    settings = {
        name: _expanded(value) if isinstance(value, str) else value
        for name, value in from_file.items()
    }
    settings |= given
    settings["robot"] = settings.get("robot") or openrals_robot
    settings |= {name: _paths(settings.get(name) or []) for name in ("scene", "assets")}
    if isinstance(assignments := settings.get("set"), str):
        settings["set"] = _BETWEEN_ASSIGNMENTS.split(assignments)
    return plan_graph(settings, discovery_range)


def _paths(value: object) -> list[str]:
    if not isinstance(value, list):
        value = [value] if os.path.exists(str(value)) else str(value).split(",")
    return [_expanded(str(path)) for path in value if path]


def _expanded(text: str) -> str:
    """Expand a leading `~/`, which a shell does not do after `:=`."""
    return str(Path(text).expanduser()) if text.startswith("~/") else text


def main() -> None:
    request = json.load(sys.stdin)
    scratch = Path(request.pop("scratch"))
    try:
        graph = graph_from_launch_arguments(**request)
    except (CensusError, OSError) as error:
        print(printable(describe(error)), file=sys.stderr)
        sys.exit(GAVE_UP)
    write_params_file(scratch / "parameters.yaml", graph.parameters)
    plan = {
        "executables": graph.executables,
        "choices": list(map(printable, graph.choices)),
        "environment": graph.environment,
        "outcomes": [
            (code, text and f"{text}; see {graph.folder}") for code, text in OUTCOMES.items()
        ],
        "is_gate": graph.parameters.get("once", False),
        "gave_up": GAVE_UP,
        "what_is_kept": graph.what_is_kept,
    }
    (scratch / "plan.json").write_text(json.dumps(plan), encoding="utf-8")
