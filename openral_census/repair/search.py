"""A seeded search for the acceptable pose nearest to the start.

A minimum is a step function of the base's position, so no gradient is used. The search looks
outward in shells until poses are accepted, then pulls the nearest of them back in.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import Floats, Mask
from openral_census.repair.joints import Joints

_FIRST_SHELL_M, _SHELL_GROWTH = 0.004, 1.35
_RANDOM_RAYS = 24
_CLIMBS, _CLIMB_STEPS = 3, 120
_RIVALS, _ROUGH_STEPS, _FINE_STEPS = 4, 30, 120
# What the best of the poses that fall short may give up in order to lie nearer.
TIE_M = 0.0005
# A move of fewer joints is easier to read and to apply, so it may be this much longer.
_PLAINER = 1.02

# As `Estimate.shortfall_m`: 0 for an acceptable pose, infinite over the second argument.
Shortfall = Callable[[Floats, float], float]


@dataclass(frozen=True, eq=False)
class _Found:
    pose: Floats
    shortfall_m: float


class Search:
    """Moves only the `free` joints, and keeps them within their limits."""

    def __init__(self, joints: Joints, free: Mask, shortfall: Shortfall) -> None:
        self._joints, self._shortfall = joints, shortfall
        self._free = np.flatnonzero(free)
        self._lower = np.where(free, joints.lower, joints.start)
        self._upper = np.where(free, joints.upper, joints.start)
        self._home = self._limited(joints.start)
        self._random = np.random.default_rng(0)

    def nearest(self, hints: Sequence[Floats], within_m: float = math.inf) -> Floats | None:
        """The acceptable pose of least change that shells round the start or the hints lead to."""
        poses = [pose for pose in map(self._limited, hints) if self._accepts(pose)]
        within_m = min([within_m, *map(self._joints.change_m, poses)])
        for radius_m in self._shells(self._home):
            if radius_m > within_m * _SHELL_GROWTH:
                break
            if accepted := list(filter(self._accepts, self._shell(self._home, radius_m))):
                poses += accepted
                within_m = min(within_m, radius_m)
        poses.sort(key=self._joints.change_m)
        rivals = [self._pull_in(pose, 0.0, _ROUGH_STEPS) for pose in poses[:_RIVALS]]
        if not rivals:
            return None
        return self._finish(min(rivals, key=self._joints.change_m), 0.0)

    def beside(self, pose: Floats) -> Floats | None:
        """An acceptable pose near one that has just proved not to be."""
        for radius_m in self._shells(pose):
            if accepted := list(filter(self._accepts, self._shell(pose, radius_m))):
                return self._finish(min(accepted, key=self._joints.change_m), 0.0, _ROUGH_STEPS)
        return None

    def climb(self, hints: Sequence[Floats]) -> Floats | None:
        """The pose that falls least short, for when the acceptable ones are too few to hit."""
        starts: list[_Found] = []
        shells = (self._shell(self._home, radius_m) for radius_m in self._shells(self._home))
        for poses in (map(self._limited, [self._home, *hints]), *shells):
            for pose in poses:
                most_m = starts[-1].shortfall_m if len(starts) == _CLIMBS else math.inf
                if (shortfall_m := self._shortfall(pose, most_m)) < most_m:
                    starts.append(_Found(pose, shortfall_m))
                    starts = sorted(starts, key=lambda found: found.shortfall_m)[:_CLIMBS]
        if not starts:
            return None
        best = min(map(self._climb_from, starts), key=self._rank)
        allowed_m = best.shortfall_m + TIE_M if best.shortfall_m else 0.0
        return self._finish(best.pose, allowed_m)

    def _rank(self, found: _Found) -> tuple[float, float]:
        return found.shortfall_m, self._joints.change_m(found.pose)

    def _accepts(self, pose: Floats, allowed_m: float = 0.0) -> bool:
        return self._shortfall(pose, allowed_m) <= allowed_m

    def _limited(self, pose: Floats) -> Floats:
        return np.minimum(np.maximum(pose, self._lower), self._upper)

    def _shells(self, centre: Floats) -> Iterator[float]:
        room = np.maximum(self._upper - centre, centre - self._lower) * self._joints.levers_m
        radius_m = _FIRST_SHELL_M
        while radius_m < max(math.hypot(*room), _FIRST_SHELL_M) * _SHELL_GROWTH:
            yield radius_m
            radius_m *= _SHELL_GROWTH

    def _shell(self, centre: Floats, radius_m: float) -> Iterator[Floats]:
        """Each joint alone in both directions, then a few joints at once."""
        alone = np.eye(len(centre))[self._free]
        count = _RANDOM_RAYS if len(self._free) > 1 else 0
        for ray in (*alone, *-alone, *(self._ray() for _ in range(count))):
            yield self._limited(centre + ray * radius_m / self._joints.levers_m)

    def _ray(self) -> Floats:
        """A unit step of a few joints. Most fixes need few, and most joints are no help."""
        chosen = self._random.permutation(self._free)[: 1 + self._random.geometric(0.5)]
        ray = np.zeros(len(self._home))
        ray[chosen] = self._random.standard_normal(len(chosen))
        return ray / math.hypot(*ray)

    def _climb_from(self, best: _Found) -> _Found:
        for _ in range(_CLIMB_STEPS):
            if not best.shortfall_m:
                break
            step_m = 10 ** self._random.uniform(-2.5, -0.5)
            pose = self._limited(best.pose + self._ray() * step_m / self._joints.levers_m)
            if (shortfall_m := self._shortfall(pose, best.shortfall_m)) < best.shortfall_m:
                best = _Found(pose, shortfall_m)
        return best

    def _finish(self, pose: Floats, allowed_m: float, steps: int = _FINE_STEPS) -> Floats:
        pose = self._pull_in(pose, allowed_m, steps)
        longest_m = self._joints.change_m(pose) * _PLAINER
        for joint in self._moved(pose):
            move = self._without(pose, joint) - self._home
            if length_m := math.hypot(*move * self._joints.levers_m):
                trial = self._limited(self._home + move * longest_m / length_m)
                pose = trial if self._accepts(trial, allowed_m) else pose
        return self._trim(pose, allowed_m)

    def _pull_in(self, pose: Floats, allowed_m: float, steps: int) -> Floats:
        """Turn the move a little while shortening it, and keep each result that is accepted."""
        levers_m = self._joints.levers_m
        pose = self._trim(pose, allowed_m)
        for _ in range(steps):
            move = (pose - self._home) * levers_m
            if not (length_m := math.hypot(*move)):
                break
            turn = 10 ** self._random.uniform(-1.3, 0.0)
            move += self._ray() * length_m * turn
            move *= length_m * (1 - turn * self._random.uniform(0.01, 0.2)) / math.hypot(*move)
            if self._accepts(trial := self._limited(self._home + move / levers_m), allowed_m):
                pose = trial
        return self._trim(pose, allowed_m)

    def _trim(self, pose: Floats, allowed_m: float) -> Floats:
        """Put back each joint that need not move, then shorten the whole move by bisection."""
        for joint in self._moved(pose):
            if self._accepts(trial := self._without(pose, joint), allowed_m):
                pose = trial
        refused = self._home
        for _ in range(7):
            middle = (refused + pose) / 2
            refused, pose = (
                (refused, middle) if self._accepts(middle, allowed_m) else (middle, pose)
            )
        return pose

    def _moved(self, pose: Floats) -> list[int]:
        """The least moved first."""
        arcs_m = np.abs(pose - self._home) * self._joints.levers_m
        return sorted(np.flatnonzero(arcs_m).tolist(), key=lambda joint: arcs_m[joint])

    def _without(self, pose: Floats, joint: int) -> Floats:
        return np.where(np.arange(len(pose)) == joint, self._home, pose)
