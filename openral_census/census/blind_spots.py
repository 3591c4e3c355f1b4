"""Where the kernel passes a link only because it cannot see what is beside it."""

from collections.abc import Mapping

import numpy as np

from openral_census.kernel.map import IDEAL, LIVE
from openral_census.kernel.verdict import Verdict
from openral_census.scenes.scene import Scene
from openral_census.truth.gaps import Gaps
from openral_census.truth.survey import Survey

# Nearer than this, a surface that the grid leaves out is worth a warning.
_NEAR_M = 0.1


def find_blind_spots(
    survey: Survey, verdict: Verdict, budgets_m: Mapping[str, float]
) -> dict[str, bool]:
    """Return, by link, whether it is near a solid surface that the live map lacks."""
    live, ideal = verdict.minima_on(LIVE), verdict.minima_on(IDEAL)
    if live is None:
        return {}

    def is_blind(link: str, gaps: Gaps) -> bool:
        pair = live.links[link]
        if pair is None or live.trips(pair) or gaps.sampled_gap_m is None:
            return False
        if gaps.contact_bodies or (ideal and ideal.trips(ideal.links[link])):
            return True
        # A minimum is a lower bound on the gap to all that the map holds.
        return gaps.sampled_gap_m < min(pair.gap_m, budgets_m[link])

    return {
        link: is_blind(link, truth.gaps)
        for link, truth in survey.links.items()
        if link not in live.payloads
    }


def surfaces_beyond_grid(scene: Scene, survey: Survey, verdict: Verdict) -> dict[str, list[str]]:
    """Return, by body, the links whose nearest point on it is close but outside the grid."""
    if (grid := verdict.grid_on(IDEAL)) is None:
        return {}
    lattice = grid.lattice
    found = dict[str, list[str]]()
    grid_from_odom = lattice.grid_from_base @ scene.odom_from_base.inverse()
    for link, truth in survey.links.items():
        gaps = truth.gaps
        if gaps.sampled_witnesses_m and gaps.nearest_body and (gaps.sampled_gap_m or 0.0) < _NEAR_M:
            point = grid_from_odom.apply(np.array(gaps.sampled_witnesses_m[1]))
            if (point < 0).any() or (point > lattice.extent_m).any():
                found.setdefault(gaps.nearest_body, []).append(link)
    return found
