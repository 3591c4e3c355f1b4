"""Arm poses against the two grids taken at reset, with the base where it stands."""

import math

from openral_census.census.assemble import links_outside, why_unknown
from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Floats
from openral_census.geometry.grid import Grid
from openral_census.kernel.mirror import check_grid
from openral_census.mapping.depth import capture_cloud
from openral_census.mapping.ideal import ideal_grid
from openral_census.mapping.live import map_cloud
from openral_census.repair.ceiling import highest
from openral_census.repair.contacts import touches
from openral_census.repair.joints import joints_above, movable_joints
from openral_census.repair.sweep_result import ByGrid, Ceiling, PoseCheck
from openral_census.robot.model import Robot
from openral_census.scenes.scene import Scene

# By link; None if the grid is empty or the link is wholly outside it.
LinkMinima = dict[str, float | None]


class StillMaps:
    """An `arm` is a position for each arm joint, in manifest order."""

    def __init__(self, scene: Scene, setup: Setup) -> None:
        self.setup, self._scene, self._at_reset = setup, scene, scene.joint_positions
        self._joints = joints = movable_joints(scene, setup.robot)
        self.reset, self.lower, self.upper = (
            values[~joints.of_base] for values in (joints.start, joints.lower, joints.upper)
        )
        cloud = capture_cloud(scene, setup.sensor, setup.profile.sensor)
        live = map_cloud(cloud, scene.odom_from_base, setup.sensor, setup.profile)
        self._grids = ByGrid(ideal_grid(scene, live.grid.lattice), live.grid)
        self.unknown = why_unknown(live.evidence, live.grid, setup)
        if outside := links_outside(live.grid.lattice, self._at_reset, setup)[0]:
            self.unknown = f"the profile's grid does not reach {', '.join(outside)}"

    def minima(self, arm: Floats) -> ByGrid[LinkMinima]:
        setup, positions = self.setup, self._positions(self._pose(arm))
        outside = links_outside(self._grids.live.lattice, positions, setup)[0]

        def on(grid: Grid) -> LinkMinima:
            pairs = check_grid(setup.robot, positions, grid, setup.profile.kernel).links.items()
            return {link: p.gap_m if p and link not in outside else None for link, p in pairs}

        return ByGrid(on(self._grids.ideal), on(self._grids.live))

    def check(self, arm: Floats, minima: ByGrid[LinkMinima] | None = None) -> PoseCheck:
        minima = minima or self.minima(arm)
        ideal, live = self._least(minima.ideal), self._least(minima.live)
        self._joints.place(self._scene, self._pose(arm))
        is_robot = self._scene.binding.robot_bodies
        return PoseCheck(
            positions=tuple(arm.tolist()),
            minimum_m=ByGrid(ideal[0], live[0]),
            link=ByGrid(ideal[1], live[1]),
            clear=ByGrid(ideal[2], live[2]),
            self_collides=any(is_robot[other] for _, other in touches(self._scene)),
            within_limits=bool(((arm >= self.lower) & (arm <= self.upper)).all()),
        )

    def ceiling(self, link: str) -> Ceiling:
        robot, moving = _link_alone(self.setup.robot, link), joints_above(self.setup.robot, link)

        def on(grid: Grid) -> float | None:
            def gap_m(pose: Floats) -> float:
                minima = check_grid(robot, self._positions(pose), grid, self.setup.profile.kernel)
                return minima.dominant.gap_m if minima.dominant else math.inf

            most_m = highest(link, gap_m, self._joints, moving).gap_m
            return most_m if math.isfinite(most_m) else None

        minimum_m = ByGrid(on(self._grids.ideal), on(self._grids.live))
        return Ceiling(link=link, joints=moving, minimum_m=minimum_m)

    def _least(self, minima: LinkMinima) -> tuple[float | None, str | None, bool]:
        """The least minimum, its link, and whether all are clear. A link with no data never is."""
        known = {link: gap_m for link, gap_m in minima.items() if gap_m is not None}
        if not known:
            return None, None, False
        link = min(known, key=known.__getitem__)
        if known[link] <= self.setup.profile.kernel.margin_m:
            return known[link], link, False
        return (known[link], link, True) if len(known) == len(minima) else (None, None, False)

    def _pose(self, arm: Floats) -> Floats:
        pose = self._joints.start.copy()
        pose[~self._joints.of_base] = arm
        return pose

    def _positions(self, pose: Floats) -> dict[str, float]:
        return self._at_reset | self._joints.named(pose)


def _link_alone(robot: Robot, link: str) -> Robot:
    boxes = tuple(box for box in robot.manifest.collision_geometry if box.link_name == link)
    return Robot(robot.source, robot.manifest.model_copy(update={"collision_geometry": boxes}))
