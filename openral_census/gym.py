"""A Gymnasium wrapper round `SimulationMonitor`. It needs the `gym` extra."""

from typing import Any, SupportsFloat

import gymnasium
import mujoco
from gymnasium.utils import RecordConstructorArgs

from openral_census.base.errors import InputError
from openral_census.simulation_monitor import SimulationMonitor

INFO_KEY = "openral_census"


class KernelWrapper(gymnasium.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Puts each step's status in `info["openral_census"]`.

    Args:
        terminate: End the episode when the kernel latches, as a deployment's would end.
        options: Those of `SimulationMonitor`, which is `self.monitor`.
    """

    def __init__(
        self, env: gymnasium.Env[Any, Any], *, terminate: bool = False, **options: Any
    ) -> None:
        RecordConstructorArgs.__init__(self, terminate=terminate, **options)
        gymnasium.Wrapper.__init__(self, env)
        self._terminates = terminate
        self.monitor = SimulationMonitor(_data_of(env).model, **options)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        status = self.monitor.reset(_data_of(self.env))
        return observation, {**info, INFO_KEY: status.as_dict()}

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        status = self.monitor.step(_data_of(self.env))
        terminated = terminated or (self._terminates and status.latched)
        return observation, reward, terminated, truncated, {**info, INFO_KEY: status.as_dict()}


def _data_of(env: gymnasium.Env[Any, Any]) -> mujoco.MjData:
    """Return the environment's data as it is now, since a hard reset replaces it."""
    inner: Any = env.unwrapped
    data = inner.sim.data._data if hasattr(inner, "sim") else getattr(inner, "data", None)
    if not isinstance(data, mujoco.MjData):
        raise InputError(
            f"{type(inner).__name__} has neither MuJoCo's `data` nor robosuite's `sim`; "
            "call SimulationMonitor in your own loop"
        )
    return data
