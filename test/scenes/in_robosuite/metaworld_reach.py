"""Run in the robosuite environment: pushes MetaWorld's hand down, and prints how that ended."""

import json

import gymnasium
import metaworld  # noqa: F401
import numpy as np

from openral_census.gym import KernelWrapper

DOWN = np.array([0.3, 0, -1, 0], np.float32)
plain, env = (gymnasium.make("Meta-World/MT1", env_name="reach-v3", seed=0) for _ in range(2))
env = KernelWrapper(env, robot="auto", terminate=True)
plain.reset(seed=0)
verdicts, is_undisturbed, terminated = (
    [env.reset(seed=0)[1]["openral_census"]["verdict"]],
    True,
    False,
)
while not terminated and len(verdicts) < 100:
    observation, _, terminated, _, info = env.step(DOWN)
    is_undisturbed &= np.array_equal(observation, plain.step(DOWN)[0])
    verdicts.append(info["openral_census"]["verdict"])
again = env.reset(seed=0)[1]["openral_census"]
print(json.dumps([verdicts, bool(terminated), bool(is_undisturbed), again["latched"]]))
