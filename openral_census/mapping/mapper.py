"""Building the live map: clouds become log-odds as in octomap_server, and then a grid."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.kernel.map import Map
from openral_census.mapping.bridges import bridge, bridge_onto
from openral_census.mapping.cloud import BORDERLINE_M, Cloud, across_faces, map_from_base
from openral_census.mapping.leaves import Leaves
from openral_census.mapping.log_odds import LogOdds
from openral_census.mapping.octree_file import parse_octree
from openral_census.mapping.tracing import ORIGIN_KEY, Updates, frame_updates
from openral_census.profile import MapSettings, Profile


class Mapper:
    """A map built from clouds. Each cloud updates a cell once, and a hit beats a miss.

    The octree's origin is at `origin_m` in the map's frame, and a capture is in the octree's frame.
    """

    def __init__(self, profile: Profile, origin_m: Floats | None = None) -> None:
        self._profile = profile
        self._origin_m = np.zeros(3) if origin_m is None else origin_m
        self._odds = LogOdds(profile.map)
        self._is_lent = False
        self._newest: Cloud | None = None
        self._unclamped: Updates | None = None
        """What the newest cloud would change if it came again."""
        self._beside: tuple[Cloud, Leaves, Leaves] | None = None
        """The last cloud and leaves, with their borderline cells, kept while the base moves."""

    @property
    def cells(self) -> int:
        return self._odds.cells

    @property
    def leaves(self) -> Leaves:
        return self._odds.leaves()

    def keep(self) -> LogOdds:
        """Return a snapshot of the log-odds, which later clouds do not change."""
        self._is_lent = True
        return self._odds

    def insert(self, cloud: Cloud, times: int = 1) -> None:
        """Insert a cloud. The same object again costs little, and nothing once it has clamped."""
        updates = self._unclamped
        if cloud is not self._newest or updates is None:
            updates = self._updates_of(cloud)
        while times and len(updates.blocks):
            if self._is_lent:
                self._odds, self._is_lent = self._odds.copied(), False
            if not (changed := self._odds.update(updates)).all():
                updates = Updates(updates.blocks[changed], updates.codes[changed])
            times -= 1
        self._newest, self._unclamped = cloud, updates

    def map(self, odom_from_base: Pose) -> Map:
        """Return the map of what is occupied now."""
        leaves = published_leaves(self.leaves, self._profile.map)
        base = map_from_base(self._profile.map, odom_from_base)
        octree_from_base = Pose(base.rotation, base.translation - self._origin_m)
        grid = bridge(
            leaves, octree_from_base, self._profile.bridge, self._profile.map.resolution_m
        )
        points = len(self._newest.points) if self._newest else 0
        count = len(leaves.spans)
        problem = None if len(grid.occupied) else self._why_empty(points, count)
        borderline = None
        if self._newest:
            borderline = cache(
                partial(self._borderline, self._newest, leaves, grid, octree_from_base)
            )
        is_own = self._profile.bridge.rule == "lattice"
        return Map(
            grid, problem, is_on_the_octree=is_own, borderline=borderline, cloud_points=points
        )

    def finish(self, odom_from_base: Pose) -> Map:
        """Return the map with its capture."""
        return with_capture(self.map(odom_from_base), self._odds, self._profile.map)

    def _updates_of(self, cloud: Cloud) -> Updates:
        settings = self._profile.map
        origin = cloud.map_from_optical.translation - self._origin_m
        range_m = cloud.furthest_hit_m(settings)
        extent_m = (ORIGIN_KEY - 2) * settings.resolution_m
        if np.abs(origin).max() + range_m >= extent_m:
            raise InputError(
                f"the camera is at {origin.round(1).tolist()} m, but an octree of these cells "
                f"ends {extent_m:.0f} m from its origin"
            )
        points = cloud.unclipped(settings) - self._origin_m
        return frame_updates(points, origin, settings.resolution_m, range_m)

    def _borderline(self, cloud: Cloud, leaves: Leaves, grid: Grid, octree_from_base: Pose) -> Grid:
        if self._beside is None or self._beside[:2] != (cloud, leaves):
            hits = cloud.hits(self._profile.map) - self._origin_m
            self._beside = cloud, leaves, across_faces(hits, leaves)
        beside = self._beside[2]
        settings = self._profile.bridge
        across = bridge_onto(grid.lattice, beside, octree_from_base, settings)
        if settings.rule == "lattice":
            return across
        return across | bridge_onto(grid.lattice, leaves, octree_from_base, settings, BORDERLINE_M)

    def _why_empty(self, points: int, leaves: int) -> str:
        settings = self._profile.map
        if (cloud := self._newest) is None:
            return (
                "there is no live map: the manifest has no depth sensor, and the scene no camera "
                "that is fixed to the world or the base; add one, or name one with --camera"
            )
        if leaves:
            return "the live grid is empty: all that the camera saw lies outside it"
        if points and not len(cloud.unclipped(settings)):
            return (
                "the live map is empty: all that the camera saw lies outside map.clip_m, "
                "which for a fixed base is the box that the arm can reach"
            )
        odds = (settings.hit / (1 - settings.hit)) ** min(settings.frames, 50)
        if points and odds / (1 + odds) < settings.occupied_above:
            return (
                f"the live map is empty: map.frames ({settings.frames}) hits of {settings.hit} "
                f"cannot reach map.occupied_above ({settings.occupied_above})"
            )
        near_m, far_m = cloud.range_m
        blind = f"the live map is empty: camera {cloud.camera} saw nothing"
        if settings.max_range_m < far_m:
            return f"{blind} from {near_m:g} m to map.max_range_m ({settings.max_range_m:g} m)"
        return f"{blind} between {near_m:g} and {far_m:g} m"


def map_cloud(
    cloud: Cloud | None, odom_from_base: Pose, profile: Profile, origin_m: Floats | None = None
) -> Map:
    """Map a still scene, seen without noise for the profile's number of frames."""
    mapper = Mapper(profile, origin_m)
    if cloud:
        mapper.insert(cloud, profile.map.frames)
    return mapper.finish(odom_from_base)


def with_capture(live: Map, odds: LogOdds, settings: MapSettings) -> Map:
    """Return a map with the `.bt` file of the log-odds that it was made from."""
    capture, occupied = odds.as_file()
    if settings.filter_speckles:
        occupied = len(captured_leaves(capture, "the live map", settings).spans)
    return replace(live, capture=capture, occupied_leaves=occupied)


def published_leaves(leaves: Leaves, settings: MapSettings) -> Leaves:
    """Return the leaves that reach the bridge, which excludes speckles if they are filtered."""
    return leaves.without_speckles() if settings.filter_speckles else leaves


def captured_leaves(capture: bytes, source: str, settings: MapSettings) -> Leaves:
    """Parse one of our own captures, and return the leaves that reach the bridge."""
    # The file's header rounds the resolution to six digits.
    saved = replace(parse_octree(capture, source), resolution_m=settings.resolution_m)
    return published_leaves(saved, settings)


def lattice_offsets(count: int, resolution_m: float, seed: int = 0) -> Floats:
    """Return (count, 3) shifts of an octree's origin [m], each under a cell.

    A Latin hypercube: a wall's cells depend on one axis only, and each axis is covered evenly.
    """
    random = np.random.default_rng(seed)
    strata = random.permuted(np.tile(np.arange(count), (3, 1)), axis=1).T
    return np.asarray((strata + random.random((count, 3))) / count * resolution_m)
