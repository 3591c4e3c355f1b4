"""The nodes of a graph and how they end, for the launch files and for `graph` alike."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from openral_census.base.errors import CensusError

if TYPE_CHECKING:  # `executables` imports this module where yaml may be missing.
    from openral_census.ros.parameters import Value

MIRROR_NODE, LEAD_NODE = "kernel_mirror", "stop_record"
NODE_NAMES = ("sim_bridge", "mapper", MIRROR_NODE, LEAD_NODE)
CENSUS, MONITOR = "census", "monitor"
# The last of each gives the outcome. `monitor` holds the mirror and the lead node in one process.
EXECUTABLES = {CENSUS: NODE_NAMES, MONITOR: ("monitor",)}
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


@dataclass(frozen=True)
class Graph:
    """The graph ends as soon as any of its processes does."""

    mode: str
    folder: Path
    parameters: "dict[str, Value]"
    """What overrides `config/nodes.yaml`. Each node takes those that it has."""
    environment: dict[str, str]
    """Variables to set for the nodes, and for nothing else."""
    choices: tuple[str, ...] = ()
    """What was chosen for a derived robot."""

    @property
    def executables(self) -> tuple[str, ...]:
        """Each is also a module in `ros.nodes`."""
        return EXECUTABLES[self.mode]

    @property
    def what_is_kept(self) -> str:
        return f"{self.folder} keeps what is finished, and the same command resumes"

    def early_end(self, executable: str, code: int) -> CensusError:
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        how = "gave up" if code == GAVE_UP else how
        return CensusError(f"node {executable} {how}; {self.what_is_kept}")
