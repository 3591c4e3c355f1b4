"""Why the live map stops a state, and where it fails to."""

import math
from dataclasses import replace
from typing import TypeVar

import numpy as np

from openral_census.census.assemble import Baseline
from openral_census.census.record import LinkRecord, Record
from openral_census.census.setup import Setup
from openral_census.geometry.grid import Grid
from openral_census.geometry.shapes import CORNER_SIGNS
from openral_census.kernel.mirror import check_grid
from openral_census.kernel.self_observation import self_observed_links
from openral_census.kernel.tight import tightest_shape
from openral_census.mapping.depth import visible_world
from openral_census.scenes.geometry import SceneGeometry
from openral_census.truth.backing import Backing, geom_inside, geom_seen_at
from openral_census.truth.stages import Stages, stages_from_camera, stages_from_map
from openral_census.truth.waterfall import Cause, Waterfall, deciding_step, polytope_gap_m

_BLIND_SPOT = "near a solid surface that the live map does not hold"
# A cell's diagonal and a leaf's.
_BRIDGE_REACH_CELLS = 2 * math.sqrt(3)

AnyRecord = TypeVar("AnyRecord", bound=Record)


def explain_capture(record: AnyRecord, baseline: Baseline, live: Grid, setup: Setup) -> AnyRecord:
    """For the census's own map."""
    scene, record = baseline.scene, _mark_blind_spots(record)
    if not (record.live and record.live.stops):
        return record
    stages = stages_from_camera(scene, baseline.ideal_grid, setup.sensor, setup.profile)
    return _explain_stop(record, scene, stages, live, setup)


def explain_in_map(record: AnyRecord, scene: SceneGeometry, live: Grid, setup: Setup) -> AnyRecord:
    """For a map that someone else made."""
    record = _mark_blind_spots(record)
    if not (record.live and record.live.stops):
        return record
    poses = setup.robot.base_from_boxes(scene.joint_positions)
    corners = np.concatenate(
        [
            (scene.odom_from_base @ poses[box.link]).apply(CORNER_SIGNS * box.half_extents_m)
            for box in setup.robot.boxes
            if _trips(record.links[box.link].live_min_m, record.margin_m)
        ]
    )
    reach_m = record.margin_m + _BRIDGE_REACH_CELLS * live.lattice.resolution_m
    region = (corners.min(axis=0) - reach_m, corners.max(axis=0) + reach_m)
    stages = stages_from_map(scene, live, region, setup.profile)
    return _explain_stop(record, scene, stages, live, setup)


def _explain_stop(
    record: AnyRecord, scene: SceneGeometry, stages: Stages, live: Grid, setup: Setup
) -> AnyRecord:
    """Give each link that stops its waterfall, cause and backing."""
    assert record.live is not None and record.live.dominant_link is not None
    links = dict(record.links)
    for name, totals_m in _running_totals(record, scene, stages, setup).items():
        link = links[name]
        assert link.live_cell is not None
        cause, cell = deciding_step(totals_m, record.margin_m), link.live_cell.index
        backing = _world_backing(scene, stages, cell, setup)
        if cause is Cause.PHANTOM:
            backing = geom_inside(scene, np.flatnonzero(scene.robot_geoms), live.lattice, cell)
            if backing or name in self_observed_links(setup.robot, scene.joint_positions, live):
                cause = Cause.SELF_OBSERVATION
        links[name] = replace(
            link,
            cause=Cause.CONTACT if link.contact_bodies else cause,
            waterfall_m=Waterfall.through(totals_m) if math.isfinite(totals_m[0]) else None,
            backing=backing,
        )
    dominant = links[record.live.dominant_link]
    touches = any(link.cause is Cause.CONTACT for link in links.values())
    verdict = replace(
        record.live,
        cause=Cause.CONTACT if touches else dominant.cause,
        waterfall_m=dominant.waterfall_m,
        backing=dominant.backing,
    )
    return replace(record, live=verdict, links=links)


def _mark_blind_spots(record: AnyRecord) -> AnyRecord:
    """Flag the links that the kernel passes only because it cannot see what is beside them."""
    if record.live is None:
        return record
    links = {
        name: replace(link, blind_spot=_is_blind(link, record.margin_m))
        for name, link in record.links.items()
    }
    warnings = (f"{name}: {_BLIND_SPOT}" for name, link in links.items() if link.blind_spot)
    return replace(record, links=links, warnings=(*record.warnings, *warnings))


def _is_blind(link: LinkRecord, margin_m: float) -> bool:
    live_m, gap_m = link.live_min_m, link.sampled_gap_m
    if live_m is None or live_m <= margin_m or gap_m is None or link.budget_m is None:
        return False
    if link.contact_bodies:
        return True
    # A minimum is a lower bound on the gap to all that the map holds.
    return _trips(link.ideal_min_m, margin_m) or gap_m < min(live_m, link.budget_m)


def _trips(minimum_m: float | None, margin_m: float) -> bool:
    return minimum_m is not None and minimum_m <= margin_m


def _running_totals(
    record: Record, scene: SceneGeometry, stages: Stages, setup: Setup
) -> dict[str, list[float]]:
    """By stopping link, its clearance before the first step and after each one."""
    robot, kernel, joints = setup.robot, setup.profile.kernel, scene.joint_positions
    grids = (stages.solid, stages.seen_solid, stages.seen, stages.bridged)
    on_grids = [check_grid(robot, joints, grid, kernel).links for grid in grids]
    world, poses = scene.solid_world, robot.base_from_boxes(joints)
    totals = {}
    for box in robot.boxes:
        link = record.links[box.link]
        if link.live_min_m is None or link.live_min_m > record.margin_m:
            continue
        shape = tightest_shape(box, kernel).moved(scene.odom_from_base @ poses[box.link])
        mesh_m = link.sampled_gap_m if link.certified_gap_m is None else link.certified_gap_m
        totals[box.link] = [
            math.inf if mesh_m is None else mesh_m,
            polytope_gap_m(shape, world),
            *(pair.gap_m if (pair := pairs[box.link]) else math.inf for pairs in on_grids),
            link.live_min_m,
        ]
    return totals


def _world_backing(scene: SceneGeometry, stages: Stages, cell: int, setup: Setup) -> Backing | None:
    if cell not in stages.bridged.occupied:
        return None
    geoms, lattice = visible_world(scene, setup.profile.sensor), stages.seen.lattice
    is_solid = cell in stages.solid.occupied
    if cell in stages.seen.occupied and not is_solid:
        geoms &= ~scene.geoms.solid
    else:
        geoms |= scene.geoms.solid & ~scene.robot_geoms
    seen = geom_seen_at(scene, geoms, stages.returns, lattice, cell)
    if is_solid and not (seen and seen.solid):
        return geom_inside(scene, scene.solid_world_geoms, lattice, cell) or seen
    return seen
