"""A real OctoMap, updated as octomap_server updates it."""

import numpy as np
import octomap

from openral_census.errors import InputError
from openral_census.geometry.arrays import Floats
from openral_census.mapping.depth import Cloud
from openral_census.mapping.first_frame import first_frame_tree
from openral_census.mapping.leaves import Leaves
from openral_census.mapping.octree_file import parse_octree
from openral_census.profile import MapSettings

# More than float32 rounding can move a point, so that one at the sensor's limit stays beyond.
_LIMIT_SLACK_M = 1e-4
# OctoMap compares float32 log-odds, so a probability this near the threshold is left to it.
_THRESHOLD_SLACK = 1e-3
_HALF_EXTENT_CELLS = 1 << 15


def furthest_hit_m(settings: MapSettings, sensor_range_m: float) -> float:
    """The sensor marks free space with points at its limit, which must never count as hits."""
    return min(settings.max_range_m, sensor_range_m - _LIMIT_SLACK_M)


class OctreeMapper:
    """Starts empty; each cloud updates a cell once, a hit beating a miss."""

    def __init__(
        self, settings: MapSettings, sensor_range_m: float, origin_m: Floats | None = None
    ) -> None:
        self._origin_m = np.zeros(3) if origin_m is None else origin_m
        self._max_range_m = furthest_hit_m(settings, sensor_range_m)
        self._settings = settings
        self._tree = octomap.OcTree(settings.resolution_m)
        self._tree.setProbHit(settings.hit)
        self._tree.setProbMiss(settings.miss)
        self._tree.setClampingThresMin(settings.clamp_min)
        self._tree.setClampingThresMax(settings.clamp_max)
        self._tree.setOccupancyThres(settings.occupied_above)

    def insert(self, cloud: Cloud) -> None:
        self._tree.insertPointCloud(*self._rays(cloud), self._max_range_m)

    def finish_with_only(self, cloud: Cloud) -> bytes:
        """What `insert` and `finish` give on an empty tree, by a shortcut where there is one."""
        settings, tree = self._settings, None
        if (
            settings.miss + _THRESHOLD_SLACK
            < settings.occupied_above
            < settings.hit - _THRESHOLD_SLACK
        ):
            tree = first_frame_tree(*self._rays(cloud), settings.resolution_m, self._max_range_m)
        if tree is None:
            self.insert(cloud)
            return self.finish()
        return self.finish().replace(b"\nsize 0\n", b"\nsize %d\n" % tree[1]) + tree[0]

    def _rays(self, cloud: Cloud) -> tuple[Floats, Floats]:
        """The points and their origin, in the octree's frame."""
        origin = cloud.odom_from_optical.translation - self._origin_m
        points = cloud.points.astype(np.float64)
        if clip_m := self._settings.clip_m:
            points = points[((points >= clip_m[0]) & (points <= clip_m[1])).all(axis=1)]
        extent_m = _HALF_EXTENT_CELLS * self._settings.resolution_m
        if np.abs(origin).max() + self._max_range_m >= extent_m:
            raise InputError(
                f"the camera is at {origin.round(1).tolist()} m, but an octree of these cells "
                f"ends {extent_m:g} m from its origin"
            )
        return points - self._origin_m, origin

    def leaves(self) -> Leaves:
        """What is occupied now. More clouds may follow."""
        leaves = parse_octree(self._tree.write(), "the live map", self._settings.occupied_above)
        return published_leaves(leaves, self._settings)

    def finish(self) -> bytes:
        """The `.bt` file's content. Writing it rounds every cell to free or occupied."""
        return bytes(self._tree.writeBinary())


def published_leaves(leaves: Leaves, settings: MapSettings) -> Leaves:
    """Those of an octree's leaves that reach the bridge."""
    return leaves.without_speckles() if settings.filter_speckles else leaves
