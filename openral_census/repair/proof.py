"""The proof of a fix: judged as `check` does from a new capture, and over lattice offsets."""

import math
from dataclasses import dataclass, replace

import numpy as np

from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Floats, Mask, compiled, row, subtract
from openral_census.geometry.shapes import gap_to_point
from openral_census.kernel.map import IDEAL, LIVE, Map
from openral_census.kernel.minima import Pair, check_grid
from openral_census.kernel.rules import WORLD
from openral_census.kernel.situation import Situation
from openral_census.kernel.verdict import Verdict
from openral_census.mapping.cloud import Cloud, map_from_base
from openral_census.mapping.ideal import ideal_map
from openral_census.mapping.mapper import lattice_offsets, map_cloud
from openral_census.records.repair import Clearance
from openral_census.scenes.scene import Scene

LATTICE_OFFSETS = 8
# How far a return can affect the grid, in cells: it lies in a leaf, which meets a cell, and each
# has a diagonal of sqrt(3).
_CELL_FROM_RETURN = 2 * math.sqrt(3)


@dataclass(frozen=True)
class Proof:
    clearance: Clearance
    verdict: Verdict

    @property
    def unknown(self) -> str | None:
        """Why the state cannot be called clear whatever its gaps are, or None."""
        return self.verdict.reason or self.verdict.answer.problem

    def holds(self, clearance_m: float) -> bool:
        least_m = self.clearance.least_m
        is_clear = self.verdict.outcome == "clear"
        if WORLD not in self.verdict.rules.checks:
            return is_clear
        return is_clear and least_m is not None and least_m > 0 and least_m >= clearance_m


class Prover:
    """Proves candidates in one scene. A capture equal to an earlier one is not mapped again."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._maps: dict[bytes, dict[str, Map]] = {}

    def prove(self, scene: Scene, cloud: Cloud | None) -> Proof:
        setup = self._setup
        maps = self._map(scene, cloud)
        truth = replace(setup.inspect(scene).truth, ideal=maps[IDEAL])
        verdict = setup.judge(Situation(scene.joint_positions, {LIVE: maps[LIVE]}), truth)
        on_ideal, on_live = (
            minima.dominant if (minima := verdict.minima_on(grid)) else None
            for grid in (IDEAL, LIVE)
        )
        pairs = (on_ideal, on_live, on_live and self._least_over_offsets(scene, cloud, on_live))
        margin_m = setup.profile.kernel.margin_m
        ideal_m, live_m, offsets_m = (pair.gap_m - margin_m if pair else None for pair in pairs)
        least = min(filter(None, pairs), key=lambda pair: pair.gap_m, default=None)
        link = least.link if least else None
        return Proof(
            Clearance(ideal_m=ideal_m, live_m=live_m, offsets_m=offsets_m, link=link), verdict
        )

    def _map(self, scene: Scene, cloud: Cloud | None) -> dict[str, Map]:
        base = scene.odom_from_base
        profile = self._setup.profile
        key = fingerprint(cloud) + base.rotation.tobytes() + base.translation.tobytes()
        if key not in self._maps:
            self._maps[key] = {
                LIVE: map_cloud(cloud, base, profile),
                IDEAL: ideal_map(scene, self._setup.lattice_in(scene)),
            }
        return self._maps[key]

    def _least_over_offsets(self, scene: Scene, cloud: Cloud | None, unshifted: Pair) -> Pair:
        setup = self._setup
        least = unshifted
        gap_m = max(unshifted.gap_m, setup.profile.kernel.margin_m)
        near = cloud and self._near_links(scene, cloud, gap_m)
        for offset_m in lattice_offsets(LATTICE_OFFSETS, setup.cell_m):
            grid = map_cloud(near, scene.odom_from_base, setup.profile, offset_m).grid
            assert grid is not None
            pair = check_grid(
                setup.model, scene.joint_positions, grid, setup.profile.kernel
            ).dominant
            if pair and pair.gap_m < least.gap_m:
                least = pair
        return least

    def _near_links(self, scene: Scene, cloud: Cloud, gap_m: float) -> Cloud:
        """Return the cloud with only the points that could give a gap under `gap_m`.

        The others cannot clear their cells either, since in one frame a hit beats a miss.
        """
        if self._setup.profile.map.filter_speckles:
            return cloud
        reach_m = gap_m + _CELL_FROM_RETURN * self._setup.cell_m
        model = self._setup.model
        rotations, centres = model.placements(scene.joint_positions)
        base = map_from_base(self._setup.profile.map, scene.odom_from_base)
        points = base.inverse().apply(cloud.points.astype(np.float64))
        near = _in_any_box(points, rotations, centres, model.half_extents + reach_m)
        return replace(cloud, points=cloud.points[near])


@compiled
def _in_any_box(points: Floats, rotations: Floats, centres: Floats, half_extents: Floats) -> Mask:
    inside = np.zeros(len(points), np.bool_)
    for box in range(len(centres)):
        rotation, centre, half = rotations[box], row(centres, box), row(half_extents, box)
        for point in range(len(points)):
            inside[point] |= gap_to_point(rotation, half, subtract(row(points, point), centre)) == 0
    return inside


def fingerprint(cloud: Cloud | None) -> bytes:
    return cloud.points.tobytes() + cloud.map_from_optical.translation.tobytes() if cloud else b""
