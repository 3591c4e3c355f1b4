"""Find the start states that OpenRAL's safety kernel refuses, and why.

The names in `__all__` and `gym.KernelWrapper` are the whole public API. All else is internal.
"""

from typing import TYPE_CHECKING

from openral_census.base.errors import CensusError, InputError

if TYPE_CHECKING:
    from openral_census.api import check_map, check_scene, check_simulation, read_run, run_census
    from openral_census.mirror import Mirror
    from openral_census.simulation_monitor import SimulationMonitor

__version__ = "0.4.0"
__all__ = [
    "CensusError",
    "InputError",
    "Mirror",
    "SimulationMonitor",
    "check_map",
    "check_scene",
    "check_simulation",
    "read_run",
    "run_census",
]


def __getattr__(name: str) -> object:
    # Imported on first use: MuJoCo and numba take a second to import, and `--help` needs neither.
    if name == "Mirror":
        from openral_census.mirror import Mirror

        return Mirror
    if name == "SimulationMonitor":
        from openral_census.simulation_monitor import SimulationMonitor

        return SimulationMonitor
    if name in __all__:
        from openral_census import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
