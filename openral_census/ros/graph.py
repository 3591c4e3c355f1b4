"""The nodes of a graph and their exit codes, shared by the launch files and `graph`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from openral_census.base.errors import CensusError

if TYPE_CHECKING:  # `executables` imports this module where yaml may be missing.
    from openral_census.ros.parameters import Value

LEAD_NODE = "stop_record"
CENSUS = "census"
MONITOR = "monitor"
# The nodes of each mode. The last one's exit code is the outcome.
EXECUTABLES = {CENSUS: ("sim_bridge", "mapper", "kernel_mirror", LEAD_NODE), MONITOR: (MONITOR,)}
NODE_NAMES = (*EXECUTABLES[CENSUS], MONITOR)
# A node's exit codes. They avoid 1, which Python uses for a crash.
COMPLETE = 0
COMPLETE_WITH_FAILURES = 2
GAVE_UP = 3
INTERRUPTED = 130
GATE_STOP = 4
GATE_UNKNOWN = 5
GATE_CONTACT = 6
GATE_MARGINAL = 7
# Exit codes that mean that the graph did its job, and that the outcome is in the folder.
OUTCOMES = {
    COMPLETE: None,
    COMPLETE_WITH_FAILURES: "some states have no verdict",
    GATE_STOP: "the kernel would refuse this state",
    GATE_CONTACT: "the robot is in contact in this state",
    GATE_MARGINAL: "the kernel passes this state, but would refuse it on a map as good",
    GATE_UNKNOWN: "there was no verdict in time",
}


@dataclass(frozen=True)
class Graph:
    """A graph of nodes to launch. It ends as soon as any of its processes does."""

    mode: str
    folder: Path
    parameters: "dict[str, Value]"
    """Overrides of `config/nodes.yaml`. Each node takes those that it declares."""
    environment: dict[str, str]
    """Variables to set for the nodes, and for nothing else."""
    choices: tuple[str, ...] = ()
    """What was chosen for a derived robot."""

    @property
    def executables(self) -> tuple[str, ...]:
        """The graph's executables, each of which is also a module in `ros.nodes`."""
        return EXECUTABLES[self.mode]

    @property
    def what_is_kept(self) -> str:
        return f"{self.folder} keeps what is finished, and the same command resumes"

    def early_end(self, executable: str, code: int) -> CensusError:
        how = f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"
        how = "gave up" if code == GAVE_UP else how
        return CensusError(f"node {executable} {how}; {self.what_is_kept}")
