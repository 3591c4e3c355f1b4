"""A seeded search for the acceptable joint positions nearest to the start.

A minimum is a step function of the base's position, so no gradient is used. The search looks
outward in shells until candidates are accepted, then pulls the nearest of them back in.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from openral_census.geometry.arrays import Floats, Mask
from openral_census.repair.joints import Joints
from openral_census.repair.random_steps import RandomSteps

_FIRST_SHELL_M, _SHELL_GROWTH = 0.004, 1.35
_RANDOM_RAYS = 24
_CLIMBS, _CLIMB_STEPS = 3, 120
_RIVALS, _ROUGH_STEPS, _FINE_STEPS = 4, 30, 120
# When no candidate is acceptable, the best may lose this much gap to lie nearer the start.
TIE_M = 0.0005
# A move of fewer joints is easier to read and to apply, so it may be this much longer.
_PLAINER = 1.02


class FoundPose(NamedTuple):
    row: int
    positions: Floats
    shortfall_m: float


# Works as `Estimate.passing` does: lazily yields the rows whose shortfall is at most the given one.
Screen = Callable[[Floats, float], Iterator[FoundPose]]


class Search:
    """A search that moves only the `free` joints, and keeps them within their limits."""

    def __init__(self, joints: Joints, free: Mask, screen: Screen) -> None:
        self._joints, self._screen = joints, screen
        self._lower = np.where(free, joints.lower, joints.start)
        self._upper = np.where(free, joints.upper, joints.start)
        self._home = self._limited(joints.start)
        self._steps = RandomSteps(free)
        alone = np.eye(len(free))[free]
        self._alone = np.concatenate([alone, -alone])

    def nearest(self, hints: Sequence[Floats], within_m: float = math.inf) -> Floats | None:
        """Return the acceptable positions of least change found from the start or the hints."""
        candidates = self._accepted(self._limited(np.reshape(hints, (-1, len(self._home)))))
        within_m = min([within_m, *map(self._joints.change_m, candidates)])
        for radius_m in self._shells(self._home):
            if radius_m > within_m * _SHELL_GROWTH:
                break
            if accepted := self._accepted(self._shell(self._home, radius_m)):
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
            if accepted := self._accepted(self._shell(positions, radius_m)):
                return self._finish(min(accepted, key=self._joints.change_m), 0.0, _ROUGH_STEPS)
        return None

    def climb(self, hints: Sequence[Floats]) -> Floats | None:
        """Return the positions of least shortfall, for when sampling finds no acceptable ones."""
        shells = (self._shell(self._home, radius_m) for radius_m in self._shells(self._home))
        rows = np.concatenate([self._limited(np.array([self._home, *hints])), *shells])
        starts: list[FoundPose] = []
        most_m = math.inf
        while found := self._first_under(rows, most_m):
            rows = rows[found.row + 1 :]
            starts = sorted([*starts, found], key=lambda each: each.shortfall_m)[:_CLIMBS]
            most_m = starts[-1].shortfall_m if len(starts) == _CLIMBS else math.inf
        if not starts:
            return None
        best = min(map(self._climb_from, starts), key=self._rank)
        allowed_m = best.shortfall_m + TIE_M if best.shortfall_m else 0.0
        return self._finish(best.positions, allowed_m)

    def _rank(self, found: FoundPose) -> tuple[float, float]:
        return found.shortfall_m, self._joints.change_m(found.positions)

    def _accepted(self, rows: Floats) -> list[Floats]:
        return [found.positions for found in self._screen(rows, 0.0)]

    def _accepts(self, positions: Floats, allowed_m: float) -> bool:
        return any(self._screen(positions[None], allowed_m))

    def _first_under(self, rows: Floats, most_m: float) -> FoundPose | None:
        return next(
            (each for each in self._screen(rows, most_m) if each.shortfall_m < most_m), None
        )

    def _limited(self, positions: Floats) -> Floats:
        return np.minimum(np.maximum(positions, self._lower), self._upper)

    def _shells(self, centre: Floats) -> Iterator[float]:
        room = np.maximum(self._upper - centre, centre - self._lower) * self._joints.levers_m
        radius_m = _FIRST_SHELL_M
        while radius_m < max(math.hypot(*room), _FIRST_SHELL_M) * _SHELL_GROWTH:
            yield radius_m
            radius_m *= _SHELL_GROWTH

    def _shell(self, centre: Floats, radius_m: float) -> Floats:
        """Return positions at this radius: each joint alone both ways, then a few at once."""
        rays, _ = self._steps.draw(_RANDOM_RAYS if len(self._alone) > 2 else 0)
        rays = np.concatenate([self._alone, rays])
        return self._limited(centre + rays * radius_m / self._joints.levers_m)

    def _climb_from(self, best: FoundPose) -> FoundPose:
        for _ in range(_CLIMB_STEPS):
            if not best.shortfall_m:
                break
            ray, share = self._steps.draw(1, before=1)
            move = ray * 10 ** (2 * share - 2.5) / self._joints.levers_m
            best = self._first_under(self._limited(best.positions + move), best.shortfall_m) or best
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
        """Return a shorter move, by turning it a little and keeping each result that is accepted.

        Few results are accepted, so all the remaining steps are tried as one batch, up to the first
        that is.
        """
        levers_m = self._joints.levers_m
        positions = self._trim(positions, allowed_m)
        rays, shares = self._steps.draw(steps if self._moved(positions) else 0, before=1, after=1)
        turns = 10 ** (1.3 * shares[:, :1] - 1.3)
        turned, kept = rays * turns, 1 - turns * (0.01 + 0.19 * shares[:, 1:])
        while length_m := math.hypot(*(move := (positions - self._home) * levers_m)):
            moves = move + turned * length_m
            moves *= length_m * kept / np.sqrt((moves * moves).sum(axis=1, keepdims=True))
            trials = self._limited(self._home + moves / levers_m)
            if (found := next(self._screen(trials, allowed_m), None)) is None:
                break
            positions, turned, kept = (
                found.positions,
                turned[found.row + 1 :],
                kept[found.row + 1 :],
            )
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
