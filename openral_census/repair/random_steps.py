"""The seeded steps of a search."""

import math

import numpy as np

from openral_census.geometry.arrays import Floats, Mask


class RandomSteps:
    def __init__(self, free: Mask) -> None:
        self._joints = len(free)
        self._free: list[int] = np.flatnonzero(free).tolist()
        self._random = np.random.default_rng(0)

    def draw(self, count: int, before: int = 0, after: int = 0) -> tuple[Floats, Floats]:
        """Return unit steps that each move a few free joints, since most fixes need only a few.

        Each comes with a row of random numbers from 0 to 1: `before` of them are drawn before the
        step, and `after` of them after it. The order of the draws decides every search's answer.
        """
        random, joints = self._random, self._joints
        rays, shares = [0.0] * (count * joints), []
        for start in range(0, count * joints, joints):
            for _ in range(before):
                shares.append(random.random())
            chosen = self._free.copy()
            random.shuffle(chosen)
            moved = chosen[: 1 + random.geometric(0.5)]
            steps = [random.standard_normal() for _ in moved]
            length = math.hypot(*steps)
            for joint, step in zip(moved, steps, strict=True):
                rays[start + joint] = step / length
            for _ in range(after):
                shares.append(random.random())
        return np.array(rays).reshape(count, joints), np.array(shares).reshape(
            count, before + after
        )
