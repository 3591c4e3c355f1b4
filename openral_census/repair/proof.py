"""A pose judged as `check` judges it, from a capture of its own, and again over lattice offsets."""

import math
from dataclasses import dataclass, replace

import numpy as np

from openral_census.census.assemble import links_outside, why_unknown
from openral_census.census.setup import Setup
from openral_census.geometry.grid import Grid
from openral_census.kernel.mirror import Pair, check_grid
from openral_census.mapping.depth import Cloud
from openral_census.mapping.ideal import ideal_grid
from openral_census.mapping.live import LiveMap, lattice_offsets, map_cloud
from openral_census.repair.result import Clearance
from openral_census.scenes.scene import Scene

LATTICE_OFFSETS = 8
# In cells: a return lies in a leaf, which meets a cell, and each is this wide corner to corner.
_CELL_FROM_RETURN = 2 * math.sqrt(3)


@dataclass(frozen=True)
class Proof:
    clearance: Clearance
    unknown: str | None
    """Why the maps cannot call the pose clear, whatever the figures."""

    def holds(self, clearance_m: float) -> bool:
        least_m = self.clearance.least_m
        return not self.unknown and least_m is not None and least_m > 0 and least_m >= clearance_m


class Prover:
    """For poses of one scene. A capture equal to an earlier one is not mapped again."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._maps: dict[bytes, tuple[LiveMap, Grid]] = {}

    def prove(self, scene: Scene, cloud: Cloud) -> Proof:
        setup, (live, ideal) = self._setup, self._map(scene, cloud)
        unknown = why_unknown(live.evidence, live.grid, setup)
        on_live = self._least(scene, live.grid)
        shifted = on_live and self._least_over_offsets(scene, cloud, on_live)
        pairs = (self._least(scene, ideal), on_live, shifted)
        if outside := links_outside(ideal.lattice, scene.joint_positions, setup)[0]:
            unknown = f"the profile's grid does not reach {', '.join(outside)}"
        margin_m = setup.profile.kernel.margin_m
        ideal_m, live_m, offsets_m = (pair.gap_m - margin_m if pair else None for pair in pairs)
        least = min(filter(None, pairs), key=lambda pair: pair.gap_m, default=None)
        link = least.link if least else None
        return Proof(
            Clearance(ideal_m=ideal_m, live_m=live_m, offsets_m=offsets_m, link=link), unknown
        )

    def _map(self, scene: Scene, cloud: Cloud) -> tuple[LiveMap, Grid]:
        base, setup = scene.odom_from_base, self._setup
        inputs = (
            cloud.points,
            cloud.odom_from_optical.translation,
            base.rotation,
            base.translation,
        )
        key = b"".join(array.tobytes() for array in inputs)
        if key not in self._maps:
            live = map_cloud(cloud, base, setup.sensor, setup.profile)
            self._maps[key] = live, ideal_grid(scene, live.grid.lattice)
        return self._maps[key]

    def _least(self, scene: Scene, grid: Grid) -> Pair | None:
        setup = self._setup
        return check_grid(setup.robot, scene.joint_positions, grid, setup.profile.kernel).dominant

    def _least_over_offsets(self, scene: Scene, cloud: Cloud, unshifted: Pair) -> Pair:
        setup, least = self._setup, unshifted
        near = self._near_links(scene, cloud, max(unshifted.gap_m, setup.profile.kernel.margin_m))
        for offset_m in lattice_offsets(LATTICE_OFFSETS, setup.profile.map.resolution_m):
            live = map_cloud(near, scene.odom_from_base, setup.sensor, setup.profile, offset_m)
            if (pair := self._least(scene, live.grid)) and pair.gap_m < least.gap_m:
                least = pair
        return least

    def _near_links(self, scene: Scene, cloud: Cloud, gap_m: float) -> Cloud:
        """The returns that could give a gap under `gap_m`.

        The others cannot clear their cells either, since in one frame a hit beats a miss.
        """
        robot, settings = self._setup.robot, self._setup.profile.map
        if settings.filter_speckles:
            return cloud
        reach_m = gap_m + _CELL_FROM_RETURN * settings.resolution_m
        poses = robot.base_from_boxes(scene.joint_positions)
        points, near = cloud.points.astype(np.float64), np.zeros(len(cloud.points), np.bool_)
        for box in robot.boxes:
            local = (scene.odom_from_base @ poses[box.link]).inverse().apply(points)
            near |= (np.abs(local) <= box.half_extents_m + reach_m).all(axis=1)
        return replace(cloud, points=cloud.points[near])
