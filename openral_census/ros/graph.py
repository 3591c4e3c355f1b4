"""The list of nodes and their parameters, for the launch file and for `graph` alike."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from openral_census.base.errors import CensusError, InputError, unknown_name
from openral_census.census.setup import load_setup
from openral_census.monitor.log import default_folder, refuse_used_folder
from openral_census.monitor.stops import reference_state
from openral_census.ros.parameters import DESCRIPTIONS, Value, coerce, defaults_of
from openral_census.runs.plan import make_plan
from openral_census.runs.store import finished_records

LEAD_NODE = "stop_record"
NODE_NAMES = ("sim_bridge", "mapper", "kernel_mirror", LEAD_NODE)
CENSUS, MONITOR = "census", "monitor"
_NODES_OF = {CENSUS: NODE_NAMES, MONITOR: ("kernel_mirror", LEAD_NODE)}
# A node's exit codes. None is 1, which is Python's for a crash.
COMPLETE, COMPLETE_WITH_FAILURES, GAVE_UP, INTERRUPTED = 0, 2, 3, 130
GATE_STOP, GATE_UNKNOWN, GATE_CONTACT = 4, 5, 6
# The graph did its job, and the outcome is in the folder.
OUTCOMES = {
    COMPLETE: None,
    COMPLETE_WITH_FAILURES: "some states have no verdict",
    GATE_STOP: "the kernel would refuse this state",
    GATE_CONTACT: "a link is in contact in this state",
    GATE_UNKNOWN: "there was no verdict in time",
}

_MONITOR_ONLY = ("once", "map_topic", "camera_info_topic", "use_sim_time")
_USER_SETTINGS = (
    *("mode", "layouts", "seeds", "keyframe", "camera", "profile", "out", "robot", "overwrite"),
    *("timeout_s", "keep_alive", "odom_frame", *_MONITOR_ONLY),
)
LAUNCH_ARGUMENTS = {
    "scene": f"{DESCRIPTIONS['scene']} Put commas between several.",
    **{name: DESCRIPTIONS[name] for name in _USER_SETTINGS},
}


@dataclass(frozen=True)
class NodeSpec:
    name: str
    """Also its executable, and its module in `ros.nodes`."""
    parameters: dict[str, Value]
    """What differs from `config/nodes.yaml`, which the node reads for itself."""


@dataclass(frozen=True)
class Graph:
    """The graph ends as soon as any of its nodes does."""

    nodes: tuple[NodeSpec, ...]
    folder: Path
    mode: str

    def raise_unless_complete(self, first_to_exit: str, code: int) -> None:
        if first_to_exit == LEAD_NODE and code == COMPLETE:
            return
        if first_to_exit == LEAD_NODE and code in OUTCOMES:
            raise CensusError(f"{OUTCOMES[code]}; see {self.folder}")
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        how = "gave up" if code == GAVE_UP else how
        resumes = ", and the same command resumes" if self.mode == CENSUS else ""
        raise CensusError(
            f"node {first_to_exit} {how}; {self.folder} keeps what is finished{resumes}"
        )


def census_graph(scenes: Sequence[str], **settings: object) -> Graph:
    """Describe the graph, refusing bad input before any process starts.

    `settings` are node parameters; one that is None or empty keeps its packaged value.
    """
    defaults = defaults_of(LEAD_NODE) | defaults_of("kernel_mirror")
    given = {
        name: coerce(name, value, defaults[name])
        for name, value in settings.items()
        if value is not None and value != ""
    }
    values = defaults | given
    setup = load_setup(str(values["robot"]), str(values["profile"]), str(values["camera"]))
    mode, keyframe = str(values["mode"]), str(values["keyframe"]) or None
    if mode not in _NODES_OF:
        raise InputError(unknown_name("mode", mode, _NODES_OF))
    if mode == MONITOR:
        reference_state(scenes, str(values["layouts"]), setup, keyframe)
        folder = Path(str(values["out"]) or default_folder(MONITOR))
        if not values["overwrite"]:
            refuse_used_folder(folder)
    elif stray := [name for name in _MONITOR_ONLY if name in given]:
        raise InputError(f"{stray[0]} is only for the monitor (--monitor, mode:=monitor)")
    else:
        plan = make_plan(
            scenes, str(values["layouts"]), setup, str(values["seeds"]), keyframe=keyframe
        )
        folder = Path(str(values["out"]) or plan.default_folder)
        if not values["overwrite"]:
            finished_records(folder, plan)
    given |= {"out": str(folder.resolve()), "run_id": f"run-{uuid.uuid4().hex}"}
    if scenes:
        given["scene"] = list(scenes)
    nodes = tuple(
        NodeSpec(node, {name: value for name, value in given.items() if name in defaults_of(node)})
        for node in _NODES_OF[mode]
    )
    return Graph(nodes, folder, mode)


def graph_from_launch_arguments(arguments: Mapping[str, str]) -> Graph:
    """A shell expands no `~` after `:=`, so that is done here."""

    def expanded(text: str) -> str:
        return str(Path(text).expanduser()) if text.startswith("~/") else text

    scene = expanded(arguments["scene"])
    scenes = [scene] if Path(scene).exists() else [expanded(part) for part in scene.split(",")]
    settings = {name: expanded(arguments[name]) for name in _USER_SETTINGS}
    return census_graph([scene for scene in scenes if scene], **settings)
