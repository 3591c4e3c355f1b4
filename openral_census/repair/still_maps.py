"""Arm configurations against the two grids taken at reset, with the base where it stands."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from openral_census.base.errors import InputError
from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Floats
from openral_census.geometry.grid import Grid
from openral_census.kernel.engine.batch import checker_of
from openral_census.kernel.map import IDEAL, LIVE, Map
from openral_census.kernel.minima import check_grid
from openral_census.kernel.rules import SELF
from openral_census.kernel.self_gaps import self_gaps
from openral_census.kernel.situation import Situation
from openral_census.mapping.camera import capture_cloud
from openral_census.mapping.ideal import ideal_map
from openral_census.mapping.mapper import map_cloud
from openral_census.records.sweep import ByGrid, Ceiling, PoseCheck
from openral_census.repair.ceiling import highest
from openral_census.repair.contacts import touches
from openral_census.repair.joints import movable_joints
from openral_census.sim.world import World

# The least gap by link; None if the grid is empty, or the link is wholly outside it and trips on no
# cell.
LinkMinima = dict[str, float | None]


class StillMaps:
    """One state's maps at reset. An `arm` is a position for each arm joint, in manifest order."""

    def __init__(self, world: World, setup: Setup) -> None:
        self.setup = setup
        scene = world.at()
        self.joints = joints = movable_joints(world, setup.robot)
        self.names = tuple(compress(joints.names, ~joints.of_base))
        self.reset, self.lower, self.upper = (
            values[~joints.of_base] for values in (joints.start, joints.lower, joints.upper)
        )
        cloud = capture_cloud(scene, setup.robot, setup.profile)
        live = map_cloud(cloud, scene.odom_from_base, setup.profile)
        ideal = ideal_map(scene, setup.lattice_in(scene))
        assert live.grid and ideal.grid
        self._maps = {LIVE: live, IDEAL: ideal}
        self._grids = ByGrid(ideal.grid, live.grid)
        truth = replace(setup.inspect(scene).truth, ideal=ideal)
        if truth.misfit:
            raise InputError(f"{world.state.origin}: {truth.misfit}")
        at_reset = setup.judge(Situation(scene.joint_positions, {LIVE: live}), truth)
        self.unknown = at_reset.reason or at_reset.answer.problem
        # The checkers only give gaps. Only `judge` may call a configuration clear.
        self._checkers = [
            checker_of(
                setup.model,
                setup.model.joints,
                Situation({}, {LIVE: Map(grid, is_complete=True)}),
                setup.profile.kernel,
                believes_any_joints=True,
            )
            for grid in (ideal.grid, live.grid)
        ]

    def minima(self, arms: Sequence[Floats]) -> Iterator[ByGrid[LinkMinima]]:
        model = self.setup.model
        readings = (self.joints.readings(self._with_base(arm)) for arm in arms)
        rows = np.array([[each[joint.name] for joint in model.joints] for each in readings])
        rows = rows.reshape(len(arms), len(model.joints))

        def named(gaps_m: Floats) -> LinkMinima:
            pairs = zip(model.links, gaps_m.tolist(), strict=True)
            return {link: gap_m if math.isfinite(gap_m) else None for link, gap_m in pairs}

        return map(ByGrid, *(map(named, checker.minima(rows)) for checker in self._checkers))

    def check_all(self, arms: Sequence[Floats]) -> Iterator[PoseCheck]:
        return map(self.check, arms, self.minima(arms))

    def check(self, arm: Floats, minima: ByGrid[LinkMinima]) -> PoseCheck:
        positions = self._with_base(arm)
        (ideal_m, ideal_link) = self._least(minima.ideal)
        (live_m, live_link) = self._least(minima.live)
        checks_itself = SELF in self.setup.profile.kernel.checks
        readings = self.joints.readings(positions)
        stops_itself = checks_itself and self_gaps(self.setup.model, readings).least.stops
        self.joints.place(positions)
        is_robot = self.joints.world.binding.robot_bodies
        meets_itself = any(is_robot[other] for _, other in touches(self.joints))
        # Judging includes the slow search for contacts, so skip it when the kernel stops anyway.
        passes = any(
            m is not None and m > self.setup.profile.kernel.margin_m for m in (ideal_m, live_m)
        )
        return PoseCheck(
            positions=tuple(arm.tolist()),
            minimum_m=ByGrid(ideal_m, live_m),
            link=ByGrid(ideal_link, live_link),
            clear=self._clear(positions) if passes and not stops_itself else ByGrid(False, False),
            self_collides=stops_itself or meets_itself,
            within_limits=bool(((arm >= self.lower) & (arm <= self.upper)).all()),
        )

    def ceiling(self, link: str) -> Ceiling:
        model = self.setup.model.only([link])
        moving = self.joints.above(self.setup.model, link)

        def on(grid: Grid) -> float | None:
            def gap_m(positions: Floats) -> float:
                minima = check_grid(
                    model, self.joints.readings(positions), grid, self.setup.profile.kernel
                )
                return minima.dominant.gap_m if minima.dominant else math.inf

            most_m = highest(link, gap_m, self.joints, moving).gap_m
            return most_m if math.isfinite(most_m) else None

        minimum_m = ByGrid(on(self._grids.ideal), on(self._grids.live))
        return Ceiling(link=link, joints=moving, minimum_m=minimum_m)

    def _clear(self, positions: Floats) -> ByGrid[bool]:
        """Return whether each grid is clear. First place the robot and find its contacts."""
        scene = self.joints.world.scene_of(self.joints.rig.data)
        truth = self.setup.inspect(scene).truth
        ideal, live = (
            self.setup.judge(
                Situation(self.joints.readings(positions), {LIVE: self._maps[name]}), truth
            )
            for name in (IDEAL, LIVE)
        )
        return ByGrid(ideal.outcome == "clear", live.outcome == "clear")

    def _least(self, minima: LinkMinima) -> tuple[float | None, str | None]:
        """Return the least gap and its link, or Nones if a link has no gap and no other stops."""
        known = {link: gap_m for link, gap_m in minima.items() if gap_m is not None}
        if not known:
            return None, None
        link = min(known, key=known.__getitem__)
        stops = known[link] <= self.setup.profile.kernel.margin_m
        return (known[link], link) if stops or len(known) == len(minima) else (None, None)

    def _with_base(self, arm: Floats) -> Floats:
        positions = self.joints.start.copy()
        positions[~self.joints.of_base] = arm
        return positions
