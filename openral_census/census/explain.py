"""Why the live map stops a state."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from openral_census.census.carried import obstacle_cells, obstacles_of
from openral_census.census.setup import Setup
from openral_census.geometry.convex import tight_bounds
from openral_census.geometry.grid import Grid
from openral_census.kernel.map import IDEAL, LIVE
from openral_census.kernel.minima import Pair, check_grid
from openral_census.kernel.self_observation import self_observed_links
from openral_census.kernel.verdict import Verdict
from openral_census.mapping.camera import visible_world
from openral_census.mapping.cloud import Sight
from openral_census.scenes.scene import Scene
from openral_census.truth.backing import Backing, geom_inside, geom_seen_at, picked_from_cell
from openral_census.truth.stages import Stages, stages_from_map, stages_from_sight
from openral_census.truth.survey import Survey
from openral_census.truth.waterfall import Cause, Waterfall, deciding_step, shape_gap_m

# How far the bridge can move a surface, in cells: a cell's diagonal plus a leaf's.
_BRIDGE_REACH_CELLS = 2 * math.sqrt(3)


@dataclass(frozen=True)
class Explanation:
    cause: Cause
    waterfall: Waterfall | None
    backing: Backing | None


def explain_live_stop(
    scene: Scene,
    survey: Survey,
    verdict: Verdict,
    setup: Setup,
    sight: Sight | None,
) -> dict[str, Explanation]:
    """Explain each link that stops on the live map. Without `sight`, its history is unknown."""
    minima, live, ideal = verdict.minima_on(LIVE), verdict.grid_on(LIVE), verdict.grid_on(IDEAL)
    if minima is None or live is None:
        return {}
    stopping = {
        n: pair
        for n, pair in minima.links.items()
        if pair and minima.trips(pair) and n in survey.links
    }
    if not stopping:
        return {}
    model = verdict.model
    kernel = setup.profile.kernel
    positions = verdict.situation.joints
    placed = [
        (s, pose) for s, pose in model.placed(positions, scene.odom_from_base) if s.link in stopping
    ]
    if sight and ideal:
        stages = stages_from_sight(scene, ideal, sight, setup.profile)
    else:
        bounds = np.concatenate([tight_bounds(each.at(pose)) for each, pose in placed])
        reach_m = minima.margin_m + _BRIDGE_REACH_CELLS * live.lattice.resolution_m
        region = (bounds.min(axis=0) - reach_m, bounds.max(axis=0) + reach_m)
        stages = stages_from_map(scene, live, region, setup.profile)
    grids = (stages.solid, stages.seen_solid, stages.seen, stages.bridged)

    @cache
    def pairs_on(grid: Grid) -> Mapping[str, Pair | None]:
        now = verdict.situation
        return check_grid(model, positions, grid, kernel, now.extra_margin_m, now.exemptions).links

    explanations = {}
    for link, pair in stopping.items():
        gaps = survey.links[link].gaps
        mesh_m = gaps.sampled_gap_m if gaps.certified_gap_m is None else gaps.certified_gap_m
        shapes = [
            s.tightest_at(p) if kernel.tight_geometry or link in model.payloads else s.at(p)
            for s, p in placed
            if s.link == link
        ]
        against = scene.geoms.shapes.select(obstacles_of(link, scene, verdict))
        on_grids = [pairs_on(obstacle_cells(link, grid, verdict)) for grid in grids]
        totals_m = [
            math.inf if mesh_m is None else mesh_m,
            min(shape_gap_m(shape, against) for shape in shapes),
            *(found.gap_m if (found := pairs[link]) else math.inf for pairs in on_grids),
            pair.gap_m,
        ]
        cause = deciding_step(totals_m, minima.threshold_m(link))
        cell = pair.cell.index
        backing = _world_backing(scene, stages, cell, setup)
        if cause is Cause.PHANTOM and verdict.situation.live.is_gathered:
            picked = picked_from_cell(scene, live.lattice, cell)
            cause, backing = (
                Cause.PAYLOAD_LEFTOVER if picked else Cause.STALE_MAP,
                picked or backing,
            )
        elif cause is Cause.PHANTOM:
            backing = geom_inside(scene, np.flatnonzero(scene.robot_geoms), live.lattice, cell)
            if backing or link in self_observed_links(model.unladen, positions, live, kernel):
                cause = Cause.SELF_OBSERVATION
        waterfall = Waterfall.through(totals_m) if math.isfinite(totals_m[0]) else None
        explanations[link] = Explanation(
            Cause.CONTACT if gaps.contact_bodies else cause, waterfall, backing
        )
    return explanations


def _world_backing(scene: Scene, stages: Stages, cell: int, setup: Setup) -> Backing | None:
    if cell not in stages.bridged.occupied:
        return None
    geoms = visible_world(scene, setup.profile.sensor)
    lattice = stages.seen.lattice
    is_solid = cell in stages.solid.occupied
    if cell in stages.seen.occupied and not is_solid:
        geoms &= ~scene.geoms.solid
    else:
        geoms |= scene.geoms.solid & ~scene.robot_geoms
    seen = geom_seen_at(scene, geoms, stages.returns, lattice, cell)
    if is_solid and not (seen and seen.solid):
        return geom_inside(scene, scene.solid_world_geoms, lattice, cell) or seen
    return seen
