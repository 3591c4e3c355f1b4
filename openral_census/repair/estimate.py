"""A quick and cautious forecast of the kernel's minima at any pose. It guides; it proves nothing.

It keeps the world as points: the ideal grid's samples, and the returns of every capture so far.
A return counts for each cell that it could occupy under any lattice offset.
"""

import math
from dataclasses import dataclass

import numpy as np

from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Floats, Mask
from openral_census.geometry.grid import Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.sampling import sample_region
from openral_census.geometry.shapes import CORNER_SIGNS
from openral_census.geometry.slabs import box_slabs, polytope_slabs
from openral_census.kernel.tight import DOP_AXES
from openral_census.mapping.bridges import bridge_lattice
from openral_census.mapping.depth import Cloud
from openral_census.mapping.ideal import sample_spacing_m
from openral_census.repair.contacts import ContactRule
from openral_census.repair.joints import MOST_TRAVEL_M, Joints
from openral_census.repair.points import bucket_points, least_point_gap
from openral_census.scenes.scene import Scene

# Covers float32 returns, and the manifest's kinematics against the scene's.
_ROUNDING_M = 2e-5
# A minimum jumps by a cell as the base moves, so a base is never parked on the very step.
_PARKING_SLACK_M = 0.001


@dataclass(frozen=True, eq=False)
class _Frame:
    """All that depends on the base alone. A footprint is as `least_point_gap` takes it."""

    key: bytes
    grid_from_odom: Pose
    ideal_footprint: Floats
    live_footprint: Floats


class Estimate:
    """Made with the scene at its start. Every call moves the scene's robot."""

    def __init__(self, scene: Scene, setup: Setup, joints: Joints, clearance_m: float) -> None:
        self._scene, self._setup, self._joints = scene, setup, joints
        self._cell_m = setup.profile.map.resolution_m
        self.needed_m = setup.profile.kernel.margin_m + clearance_m + _ROUNDING_M
        self._frame: _Frame | None = None

        robot, lattice = setup.robot, self._lattice()
        base_from_boxes = robot.base_from_boxes(scene.joint_positions)
        boxes = [scene.odom_from_base @ base_from_boxes[box.link] for box in robot.boxes]
        self._bodies = [scene.binding.link_bodies[box.link] for box in robot.boxes]
        self._body_from_boxes = [
            scene.odom_from_body(body).inverse() @ box
            for body, box in zip(self._bodies, boxes, strict=True)
        ]
        self._contacts = ContactRule(scene, robot, boxes)
        self._order = list(range(len(boxes)))

        self._extent_m = lattice.extent_m
        odom_from_grid = scene.odom_from_base @ lattice.base_from_grid
        self._in_grid = self._within_grid([odom_from_grid.inverse() @ box for box in boxes])
        corners = odom_from_grid.apply((CORNER_SIGNS > 0) * lattice.extent_m)
        travel_m = np.array([1, 1, 0]) * MOST_TRAVEL_M * joints.of_base.any() + 2 * self._cell_m
        self._region = (corners.min(axis=0) - travel_m, corners.max(axis=0) + travel_m)
        self._samples = bucket_points(self._sample_world(), *self._region)
        self._returns = bucket_points(np.empty((0, 3)), *self._region)

    def learn(self, cloud: Cloud) -> None:
        """Returns are never forgotten, so no fix works by looking away from an obstacle."""
        points = cloud.points.astype(np.float64)
        ranges = np.linalg.norm(points - cloud.odom_from_optical.translation, axis=1)
        far_m = min(self._setup.profile.map.max_range_m, self._setup.sensor.range_max_m)
        hits = points[ranges < far_m - _ROUNDING_M]
        known = np.concatenate([self._returns[0], hits])
        self._returns = bucket_points(known, *self._region)

    def link_gap_m(self, name: str, pose: Floats) -> float:
        """One link's minimum, up to `needed_m`."""
        frame, link = self._place(pose), [box.link for box in self._setup.robot.boxes].index(name)
        return self._gap_m(frame, link, self._grid_from_box(frame, link), -math.inf)

    def shortfall_m(self, pose: Floats, most_m: float = math.inf) -> float:
        """What the worst link lacks of `needed_m`.

        Infinite if that is over `most_m`, or if the pose adds a contact or leaves the grid.
        """
        frame, boxes, least_m, floor_m = self._place(pose), {}, math.inf, self.needed_m - most_m
        for link in self._order:
            boxes[link] = self._grid_from_box(frame, link)
            least_m = min(least_m, self._gap_m(frame, link, boxes[link], floor_m))
            if least_m < floor_m:
                # The link that refused one pose is the likeliest to refuse the next.
                self._order = sorted(self._order, key=link.__ne__)
                return math.inf
        placed = [boxes[link] for link in sorted(boxes)]
        if (self._in_grid > self._within_grid(placed)).any() or not self._contacts.allows(placed):
            return math.inf
        return self.needed_m - least_m

    def _within_grid(self, grid_from_boxes: list[Pose]) -> Mask:
        centres = np.array([box.translation for box in grid_from_boxes])
        return np.asarray(((centres >= 0) & (centres <= self._extent_m)).all(axis=1))

    def _lattice(self) -> Lattice:
        return bridge_lattice(self._setup.profile.bridge, self._cell_m, self._scene.odom_from_base)

    def _sample_world(self) -> Floats:
        found = sample_region(
            self._scene.solid_world, sample_spacing_m(self._cell_m), *self._region
        )
        return np.concatenate([np.empty((0, 3)), *(samples for _, samples in found)])

    def _place(self, pose: Floats) -> _Frame:
        self._joints.place(self._scene, pose)
        key = pose[self._joints.of_base].tobytes()
        if self._frame is None or self._frame.key != key:
            grid_from_odom = (self._scene.odom_from_base @ self._lattice().base_from_grid).inverse()
            slack_m = _PARKING_SLACK_M if self._joints.moves_base(pose) else _ROUNDING_M
            rule, cell_m = self._setup.profile.bridge.rule, self._cell_m
            ideal = live = box_slabs(grid_from_odom, np.full(3, slack_m), cell_m)
            if rule != "lattice":
                # The leaves that can hold a point fill a cube of two cells round it.
                leaves = np.full(3, cell_m + slack_m)
                live = box_slabs(grid_from_odom, leaves, cell_m if rule == "overlap" else 0.0)
            self._frame = _Frame(key, grid_from_odom, ideal.axes, live.axes)
        return self._frame

    def _grid_from_box(self, frame: _Frame, link: int) -> Pose:
        odom_from_body = self._scene.odom_from_body(self._bodies[link])
        return frame.grid_from_odom @ odom_from_body @ self._body_from_boxes[link]

    def _gap_m(self, frame: _Frame, link: int, grid_from_box: Pose, floor_m: float) -> float:
        box, profile, cell_m = self._setup.robot.boxes[link], self._setup.profile, self._cell_m
        if box.tight and profile.kernel.tight_geometry:
            bounds = (box.tight.lower_m, box.tight.upper_m)
            slabs = polytope_slabs(grid_from_box, DOP_AXES, *bounds, cell_m)
        else:
            slabs = box_slabs(grid_from_box, box.half_extents_m, cell_m)
        grid = frame.grid_from_odom
        placed = ((slabs.axes, slabs.centre), (grid.rotation, grid.translation))
        # A grid on the octree's own lattice shifts with it.
        live_cell_m = 0.0 if profile.bridge.rule == "lattice" else cell_m
        gap_m = self.needed_m
        for points, footprint, snap_m in (
            (self._returns, frame.live_footprint, live_cell_m),
            (self._samples, frame.ideal_footprint, cell_m),
        ):
            if gap_m >= floor_m:
                gap_m = least_point_gap(*placed, points, footprint, snap_m, floor_m, gap_m)
        return gap_m
