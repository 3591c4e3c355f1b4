"""A seeded search for the acceptable joint positions nearest to the start.

A minimum is a step function of the base's position, so no gradient is used. The search looks
outward in shells until candidates are accepted, then pulls the nearest of them back in.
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
# When no candidate is acceptable, the best may lose this much gap to lie nearer the start.
TIE_M = 0.0005
# A move of fewer joints is easier to read and to apply, so it may be this much longer.
_PLAINER = 1.02

# As `Estimate.shortfall_m`: 0 for acceptable positions, infinite if over the second argument.
Shortfall = Callable[[Floats, float], float]


@dataclass(frozen=True, eq=False)
class _Found:
    positions: Floats
    shortfall_m: float


class Search:
    """A search that moves only the `free` joints, and keeps them within their limits."""

    def __init__(self, joints: Joints, free: Mask, shortfall: Shortfall) -> None:
        self._joints, self._shortfall = joints, shortfall
        self._free = np.flatnonzero(free)
        self._lower = np.where(free, joints.lower, joints.start)
        self._upper = np.where(free, joints.upper, joints.start)
        self._home = self._limited(joints.start)
        alone = np.eye(len(free))[self._free]
        self._alone = [*alone, *-alone]
        self._random = np.random.default_rng(0)

    def nearest(self, hints: Sequence[Floats], within_m: float = math.inf) -> Floats | None:
        """Return the acceptable positions of least change found from the start or the hints."""
        candidates = list(filter(self._accepts, map(self._limited, hints)))
        within_m = min([within_m, *map(self._joints.change_m, candidates)])
        for radius_m in self._shells(self._home):
            if radius_m > within_m * _SHELL_GROWTH:
                break
            if accepted := list(filter(self._accepts, self._shell(self._home, radius_m))):
                candidates += accepted
                within_m = min(within_m, radius_m)
        candidates.sort(key=self._joints.change_m)
        rivals = [self._pull_in(positions, 0.0, _ROUGH_STEPS) for positions in candidates[:_RIVALS]]
        if not rivals:
            return None
        return self._finish(min(rivals, key=self._joints.change_m), 0.0)

    def beside(self, positions: Floats) -> Floats | None:
        """Return acceptable positions near ones that have just been refused, or None."""
        for radius_m in self._shells(positions):
            if accepted := list(filter(self._accepts, self._shell(positions, radius_m))):
                return self._finish(min(accepted, key=self._joints.change_m), 0.0, _ROUGH_STEPS)
        return None

    def climb(self, hints: Sequence[Floats]) -> Floats | None:
        """Return the positions of least shortfall, for when sampling finds no acceptable ones."""
        starts: list[_Found] = []
        shells = (self._shell(self._home, radius_m) for radius_m in self._shells(self._home))
        for candidates in (map(self._limited, [self._home, *hints]), *shells):
            for positions in candidates:
                most_m = starts[-1].shortfall_m if len(starts) == _CLIMBS else math.inf
                if (shortfall_m := self._shortfall(positions, most_m)) < most_m:
                    starts.append(_Found(positions, shortfall_m))
                    starts = sorted(starts, key=lambda found: found.shortfall_m)[:_CLIMBS]
        if not starts:
            return None
        best = min(map(self._climb_from, starts), key=self._rank)
        allowed_m = best.shortfall_m + TIE_M if best.shortfall_m else 0.0
        return self._finish(best.positions, allowed_m)

    def _rank(self, found: _Found) -> tuple[float, float]:
        return found.shortfall_m, self._joints.change_m(found.positions)

    def _accepts(self, positions: Floats, allowed_m: float = 0.0) -> bool:
        return self._shortfall(positions, allowed_m) <= allowed_m

    def _limited(self, positions: Floats) -> Floats:
        return np.minimum(np.maximum(positions, self._lower), self._upper)

    def _shells(self, centre: Floats) -> Iterator[float]:
        room = np.maximum(self._upper - centre, centre - self._lower) * self._joints.levers_m
        radius_m = _FIRST_SHELL_M
        while radius_m < max(math.hypot(*room), _FIRST_SHELL_M) * _SHELL_GROWTH:
            yield radius_m
            radius_m *= _SHELL_GROWTH

    def _shell(self, centre: Floats, radius_m: float) -> Floats:
        """Return rows of positions at this radius: each joint alone both ways, then a few at once."""
        count = _RANDOM_RAYS if len(self._free) > 1 else 0
        rays = np.array([*self._alone, *(self._ray() for _ in range(count))])
        return self._limited(centre + rays * radius_m / self._joints.levers_m)

    def _ray(self) -> Floats:
        """Return a random unit step of a few joints, since most fixes need only a few."""
        chosen = self._free.tolist()
        self._random.shuffle(chosen)
        del chosen[1 + self._random.geometric(0.5) :]
        steps = self._random.standard_normal(len(chosen)).tolist()
        ray, length = np.zeros(len(self._home)), math.hypot(*steps)
        for joint, step in zip(chosen, steps, strict=True):
            ray[joint] = step / length
        return ray

    def _uniform(self, low: float, high: float) -> float:
        """Draw as `Generator.uniform` does, in a fifth of its time."""
        return low + (high - low) * self._random.random()

    def _climb_from(self, best: _Found) -> _Found:
        for _ in range(_CLIMB_STEPS):
            if not best.shortfall_m:
                break
            step_m = 10 ** self._uniform(-2.5, -0.5)
            positions = self._limited(best.positions + self._ray() * step_m / self._joints.levers_m)
            if (shortfall_m := self._shortfall(positions, best.shortfall_m)) < best.shortfall_m:
                best = _Found(positions, shortfall_m)
        return best

    def _finish(self, positions: Floats, allowed_m: float, steps: int = _FINE_STEPS) -> Floats:
        positions = self._pull_in(positions, allowed_m, steps)
        longest_m = self._joints.change_m(positions) * _PLAINER
        for joint in self._moved(positions):
            move = self._without(positions, joint) - self._home
            if length_m := math.hypot(*move * self._joints.levers_m):
                trial = self._limited(self._home + move * longest_m / length_m)
                positions = trial if self._accepts(trial, allowed_m) else positions
        return self._trim(positions, allowed_m)

    def _pull_in(self, positions: Floats, allowed_m: float, steps: int) -> Floats:
        """Turn the move a little while shortening it, and keep each result that is accepted."""
        levers_m = self._joints.levers_m
        positions = self._trim(positions, allowed_m)
        for _ in range(steps):
            move = (positions - self._home) * levers_m
            if not (length_m := math.hypot(*move.tolist())):
                break
            turn = 10 ** self._uniform(-1.3, 0.0)
            move += self._ray() * length_m * turn
            move *= length_m * (1 - turn * self._uniform(0.01, 0.2)) / math.hypot(*move.tolist())
            if self._accepts(trial := self._limited(self._home + move / levers_m), allowed_m):
                positions = trial
        return self._trim(positions, allowed_m)

    def _trim(self, positions: Floats, allowed_m: float) -> Floats:
        """Put back each joint that need not move, then shorten the whole move by bisection."""
        for joint in self._moved(positions):
            if self._accepts(trial := self._without(positions, joint), allowed_m):
                positions = trial
        refused = self._home
        for _ in range(7):
            middle = (refused + positions) / 2
            refused, positions = (
                (refused, middle) if self._accepts(middle, allowed_m) else (middle, positions)
            )
        return positions

    def _moved(self, positions: Floats) -> list[int]:
        """Return the indices of the joints that have moved, the least moved first."""
        arcs_m = np.abs(positions - self._home) * self._joints.levers_m
        return sorted(np.flatnonzero(arcs_m).tolist(), key=lambda joint: arcs_m[joint])

    def _without(self, positions: Floats, joint: int) -> Floats:
        return np.where(np.arange(len(positions)) == joint, self._home, positions)
