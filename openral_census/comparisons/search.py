"""The search for a setting that misses fewer collisions, and stops few free motions."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import product

import numpy as np

from openral_census.comparisons.settings import Changes, Variants
from openral_census.comparisons.tally import Tally
from openral_census.geometry.arrays import Floats
from openral_census.robot.reach import reach_of

# Unseen kitchens usually have more false stops, so the search aims at this share of the limit.
_SAFETY = 0.75
# A change must lower the cost by this much. A smaller gain is noise, and not worth deploying.
_WORTHWHILE = 0.005
_MOST_ROUNDS = 6
_CELLS_M = (0.005, 0.0075, 0.01, 0.0125, 0.014, 0.015, 0.02, 0.025, 0.03)
_MARGINS_M = (0.0, 0.005, 0.01, 0.02)
# The widest is that of common depth cameras across their longer side.
_FIELDS_DEG = (60, 75, 90, 105)
# A camera's bearing from behind the arm, and its distance and height in radii of the arm's reach.
_BEARINGS_DEG, _OUT, _UP = (0, -45, 45), (0.25, 0.5, 0.75), (0.25, 0.5, 0.75)
_STEP = 0.12

# Gives each setting's tally, or None if it is unusable.
Measure = Callable[[Sequence[Changes]], list[Tally | None]]


def cost_of(tally: Tally, false_stops: float = math.inf) -> float:
    """Return the share of collisions missed, plus a price on false stops that rises at a limit."""
    over = max(0.0, tally.share_not_passed - _SAFETY * false_stops)
    return tally.missed / max(tally.colliding, 1) + tally.share_not_passed + 20 * over


def search(variants: Variants, measure: Measure, false_stops: float) -> list[Changes]:
    """Return the search's steps: the given setting, and then each that beat the last."""
    way: list[Changes] = [{}]

    def costs_of(tried: Sequence[Changes]) -> list[float]:
        return [cost_of(each, false_stops) if each else math.inf for each in measure(tried)]

    def improve(options: Iterator[Changes]) -> bool:
        tried = [way[-1], *({**way[-1], **each} for each in options)]
        costs = costs_of(tried)
        if is_better := min(costs) < costs[0] - _WORTHWHILE:
            way.append(tried[int(np.argmin(costs))])
        return is_better

    improve(_shapes(variants))
    improve({"camera.fov_deg": each} for each in _FIELDS_DEG)
    improve(_viewpoints(variants))
    for _ in range(_MOST_ROUNDS):
        if not improve(_neighbours(variants, way[-1])):
            break
    return way


def _shapes(variants: Variants) -> Iterator[Changes]:
    if variants.setup.robot.model_source == "mjcf":
        return
    parts = [{"shapes.parts": True}] if variants.parts else []
    hulls = [{"shapes.hulls": True}] if variants.setup.profile.kernel.tight_geometry else []
    yield from (*parts, *hulls, *(a | b for a, b in product(parts, hulls)))


def _viewpoints(variants: Variants) -> Iterator[Changes]:
    """Yield wide cameras on a mast behind the arm, which look at its hand."""
    reach, mounting = reach_of(variants.setup.robot.model), variants.mounting
    centre, up, hands = (np.array(v) for v in (reach.centre_m, mounting.up, mounting.hands_m))
    ahead = _level(hands - centre, up)
    for bearing, out, height in product(map(math.radians, _BEARINGS_DEG), _OUT, _UP):
        behind = -ahead * math.cos(bearing) + np.cross(up, ahead) * math.sin(bearing)
        yield {
            "camera.fov_deg": _FIELDS_DEG[-2],
            "camera.position_m": _point(centre + reach.radius_m * (out * behind + height * up)),
            "camera.target_m": _point(hands),
        }


def _neighbours(variants: Variants, best: Changes) -> Iterator[Changes]:
    yield from _shapes(variants)
    yield from ({"map.resolution_m": each} for each in _CELLS_M)
    # A real robot's margin covers errors of calibration that no scene has, so it is never lowered.
    margin_m = variants.setup.profile.kernel.margin_m
    yield from ({"kernel.margin_m": round(margin_m + each, 6)} for each in _MARGINS_M)
    yield from ({"camera.fov_deg": each} for each in _FIELDS_DEG)
    reach = reach_of(variants.setup.robot.model)
    for key in filter(best.get, ("camera.position_m", "camera.target_m")):
        for step in np.vstack([np.eye(3), -np.eye(3)]) * _STEP * reach.radius_m:
            if math.dist(best[key] + step, reach.centre_m) <= 1.2 * reach.radius_m:
                yield {key: _point(best[key] + step)}


def _level(direction: Floats, up: Floats) -> Floats:
    """Return a direction without its upward part, or any level one if it has no other."""
    levelled = (each - (each @ up) * up for each in (direction, *np.eye(3)))
    found = next(each for each in levelled if np.linalg.norm(each) > 1e-3)
    return np.asarray(found / np.linalg.norm(found))


def _point(metres: Floats) -> list[float]:
    return list((metres.round(2) + 0.0).tolist())
