"""A quick, conservative estimate of the kernel's minima, which guides the search but is no proof.

It keeps the world as points: the ideal grid's samples, and the returns of every capture so far.
A return counts for each cell that it could occupy under any lattice offset.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Floats, Mask
from openral_census.geometry.grid import Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.sampling import sample_region
from openral_census.geometry.shapes import CORNER_SIGNS
from openral_census.geometry.slabs import box_slabs
from openral_census.kernel.shapes import SHAPE_KINDS
from openral_census.kernel.shapes.tight import dop_slabs
from openral_census.mapping.bridges import bridge_lattice
from openral_census.mapping.camera import Cloud
from openral_census.mapping.ideal import sample_spacing_m
from openral_census.mapping.mapper import hits_of
from openral_census.repair.contacts import ContactRule
from openral_census.repair.joints import MAX_TRAVEL_M, Joints
from openral_census.repair.points import bucket_points, least_point_gap
from openral_census.robot.shapes import LinkShape
from openral_census.truth.contacts import find_contacts

# Covers float32 returns, and the manifest's kinematics against the scene's.
_ROUNDING_M = 2e-5
# A minimum jumps by a cell as the base moves, so keep the base this far from such a step.
_PARKING_SLACK_M = 0.001


@dataclass(frozen=True, eq=False)
class _BaseFrame:
    """The values that depend only on the base's pose. See `least_point_gap` for footprints."""

    key: bytes
    grid_from_odom: Pose
    grid_from_base: Pose
    ideal_footprint: Floats
    live_footprint: Floats


class Estimate:
    def __init__(self, setup: Setup, joints: Joints, clearance_m: float) -> None:
        self._setup = setup
        self._joints = joints
        self._cell_m = setup.cell_m
        self.needed_m = setup.profile.kernel.margin_m + clearance_m + _ROUNDING_M
        self.seeks_every_overlap = False
        """Whether to look for the overlaps that MuJoCo filters out too, which is slow."""
        self._frame: _BaseFrame | None = None
        self._contacts = ContactRule(joints, setup.model)
        self._order = list(range(len(setup.model.shapes)))

        frame, _, centres = self._place(joints.start)
        self._extent_m = self._lattice(joints.base_at(joints.start)).extent_m
        self._in_grid = self._within_grid(centres)
        corners = frame.grid_from_odom.inverse().apply((CORNER_SIGNS > 0) * self._extent_m)
        travel_m = np.array([1, 1, 0]) * MAX_TRAVEL_M * joints.of_base.any() + 2 * self._cell_m
        self._region = (corners.min(axis=0) - travel_m, corners.max(axis=0) + travel_m)
        self._samples = bucket_points(self._sample_world(), *self._region)
        self._returns = bucket_points(np.empty((0, 3)), *self._region)

    def learn(self, clouds: Sequence[Cloud]) -> None:
        """Add a capture's returns. None is ever dropped, so no fix works by looking away."""
        hits = (hits_of(cloud, self._setup.profile.map) for cloud in clouds)
        self._returns = bucket_points(np.concatenate([self._returns[0], *hits]), *self._region)

    def link_gap_m(self, link: str, positions: Floats) -> float:
        """Return one link's least gap, capped at `needed_m`."""
        frame, rotations, centres = self._place(positions)
        return min(
            self._gap_m(frame, each, Pose(rotations[number], centres[number]), -math.inf)
            for number, each in enumerate(self._setup.model.shapes)
            if each.link == link
        )

    def shortfall_m(self, positions: Floats, most_m: float = math.inf) -> float:
        """Return how far the worst link's gap falls short of `needed_m`.

        Return infinity if that is over `most_m`, or if the robot gains a contact or leaves the
        grid.
        """
        frame, rotations, centres = self._place(positions)
        shapes = self._setup.model.shapes
        least_m = math.inf
        floor_m = self.needed_m - most_m
        for number in self._order:
            grid_from_shape = Pose(rotations[number], centres[number])
            least_m = min(least_m, self._gap_m(frame, shapes[number], grid_from_shape, floor_m))
            if least_m < floor_m:
                # The shape that refused one candidate is the likeliest to refuse the next.
                self._order = sorted(self._order, key=number.__ne__)
                return math.inf
        if (self._in_grid > self._within_grid(centres)).any() or not self._contacts.allows(
            positions
        ):
            return math.inf
        if self.seeks_every_overlap:
            scene = self._joints.world.at(self._joints.named(positions))
            if find_contacts(scene, self._setup.model).touches:
                return math.inf
        return self.needed_m - least_m

    def _within_grid(self, centres: Floats) -> Mask:
        return np.asarray(((centres >= 0) & (centres <= self._extent_m)).all(axis=1))

    def _lattice(self, odom_from_base: Pose) -> Lattice:
        return bridge_lattice(self._setup.profile.bridge, self._cell_m, odom_from_base)

    def _sample_world(self) -> Floats:
        found = sample_region(
            self._joints.world.at().solid_world, sample_spacing_m(self._cell_m), *self._region
        )
        return np.concatenate([np.empty((0, 3)), *(samples for _, samples in found)])

    def _place(self, positions: Floats) -> tuple[_BaseFrame, Floats, Floats]:
        """Return the base's frame, and each shape's rotation and centre in the grid's frame."""
        key = positions[self._joints.of_base].tobytes()
        if self._frame is None or self._frame.key != key:
            odom_from_base = self._joints.base_at(positions)
            lattice = self._lattice(odom_from_base)
            grid_from_odom = (odom_from_base @ lattice.base_from_grid).inverse()
            slack_m = _PARKING_SLACK_M if self._joints.moves_base(positions) else _ROUNDING_M
            rule = self._setup.profile.bridge.rule
            cell_m = self._cell_m
            ideal = live = box_slabs(grid_from_odom, np.full(3, slack_m), cell_m)
            if rule != "lattice":
                # The leaves that can hold a point fill a cube of two cells round it.
                leaves = np.full(3, cell_m + slack_m)
                live = box_slabs(grid_from_odom, leaves, cell_m if rule == "overlap" else 0.0)
            self._frame = _BaseFrame(
                key, grid_from_odom, lattice.grid_from_base, ideal.axes, live.axes
            )
        rotations, centres = self._setup.model.placements(self._joints.readings(positions))
        grid_from_base = self._frame.grid_from_base
        return self._frame, grid_from_base.rotation @ rotations, grid_from_base.apply(centres)

    def _gap_m(
        self, frame: _BaseFrame, each: LinkShape, grid_from_shape: Pose, floor_m: float
    ) -> float:
        profile = self._setup.profile
        cell_m = self._cell_m
        if each.tight and profile.kernel.tight_geometry:
            slabs = dop_slabs(each.tight, grid_from_shape, cell_m)
        else:
            slabs = SHAPE_KINDS[each.shape.kind].slabs(each.at(grid_from_shape), cell_m)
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
