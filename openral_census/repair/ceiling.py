"""The greatest gap that the arm can give a link that few joints move."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from operator import attrgetter

import numpy as np

from openral_census.geometry.arrays import Floats
from openral_census.repair.joints import Joints

# Steps across each joint's range, by the number of joints. More joints are too many to scan.
_STEPS = {0: 1, 1: 181, 2: 25}
_PEAKS, _HALVINGS = 3, 7
_GAP = attrgetter("gap_m")


@dataclass(frozen=True, eq=False)
class Peak:
    link: str
    gap_m: float
    positions: Floats


def can_scan(moving: tuple[str, ...]) -> bool:
    return len(moving) in _STEPS


def highest(
    link: str,
    gap_m: Callable[[Floats], float],
    joints: Joints,
    moving: tuple[str, ...],
    enough_m: float = math.inf,
) -> Peak:
    """Return the greatest gap found over the ranges of the `moving` joints.

    The scan begins nearest the start and ends at `enough_m`. Otherwise its highest points are
    refined.
    """
    columns = [joints.names.index(name) for name in moving]
    lower, upper, steps = joints.lower[columns], joints.upper[columns], _STEPS[len(moving)]

    def with_moving_at(values: Floats) -> Floats:
        positions = joints.start.copy()
        positions[columns] = np.clip(values, lower, upper)
        return positions

    def refined(peak: Peak) -> Peak:
        for halving in range(1, _HALVINGS + 1):
            step = (upper - lower) / steps / 2**halving
            signs = filter(any, product((-1, 0, 1), repeat=len(columns)))
            around = [with_moving_at(peak.positions[columns] + step * sign) for sign in signs]
            peak = max(
                [peak, *(Peak(link, gap_m(positions), positions) for positions in around)], key=_GAP
            )
        return peak

    scanned = []
    lattice = product(*np.linspace(lower, upper, steps).T)
    for positions in sorted(
        (with_moving_at(np.array(each)) for each in lattice), key=joints.change_m
    ):
        scanned.append(Peak(link, gap_m(positions), positions))
        if scanned[-1].gap_m >= enough_m:
            return scanned[-1]
    return max(map(refined, sorted(scanned, key=_GAP, reverse=True)[:_PEAKS]), key=_GAP)
