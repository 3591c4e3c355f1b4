"""The live map: clouds through a real OctoMap, updated as octomap_server does, and the bridge."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import octomap

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.kernel.map import Map
from openral_census.mapping.bridges import bridge, bridge_onto
from openral_census.mapping.cloud import BORDERLINE_M, Cloud, across_faces, map_from_base
from openral_census.mapping.direct_tree import MAX_FRAMES, LogOdds, direct_tree
from openral_census.mapping.leaves import Leaves
from openral_census.mapping.octree_file import parse_octree
from openral_census.mapping.settled import SettledCells
from openral_census.mapping.tracing import rays_of
from openral_census.profile import MapSettings, Profile

_HALF_EXTENT_CELLS = 1 << 15


class Mapper:
    """An octree built from clouds. Each cloud updates a cell once, and a hit beats a miss.

    The octree's origin is at `origin_m` in the map's frame, and a capture is in the octree's frame.
    With `is_long`, it spends some memory to insert many similar frames quickly.
    """

    def __init__(
        self, profile: Profile, origin_m: Floats | None = None, *, is_long: bool = False
    ) -> None:
        self._profile = profile
        settings = profile.map
        self._origin_m = np.zeros(3) if origin_m is None else origin_m
        self._tree = octomap.OcTree(settings.resolution_m)
        self._tree.setProbHit(settings.hit)
        self._tree.setProbMiss(settings.miss)
        self._tree.setClampingThresMin(settings.clamp_min)
        self._tree.setClampingThresMax(settings.clamp_max)
        self._tree.setOccupancyThres(settings.occupied_above)
        self._newest: Cloud | None = None
        # The first clouds are held back, since there is a shortcut if they stay the only ones.
        self._held: list[Cloud] = []
        self._is_direct = True
        self._settled = SettledCells(settings) if is_long else None
        self._now: tuple[bytes, Leaves] | None = None

    @property
    def nodes(self) -> int:
        return int(self._tree.size())

    @property
    def snapshot(self) -> bytes:
        """The octree as it is now, for `capture_of`. More clouds may follow."""
        return self._current()[0]

    def insert(self, cloud: Cloud) -> None:
        self._now = None
        self._held.append(cloud)
        if not self._is_direct or len(self._held) > MAX_FRAMES:
            self._insert_held()
        self._newest = cloud

    def map(self, odom_from_base: Pose) -> Map:
        """Return the map of what is occupied now. More clouds may follow."""
        return self._bridged(self._current()[1], odom_from_base, None)

    def finish(self, odom_from_base: Pose) -> Map:
        """Return the final map with its capture. Saving rounds every cell: no cloud may follow."""
        capture = self._direct_capture()
        if capture is None:
            self._insert_held()
            capture = bytes(self._tree.writeBinary())
        leaves = captured_leaves(capture, "the live map", self._profile.map)
        return self._bridged(leaves, odom_from_base, capture)

    def _current(self) -> tuple[bytes, Leaves]:
        if self._now is None:
            self._insert_held()
            settings = self._profile.map
            content = bytes(self._tree.write())
            leaves = parse_octree(content, "the live map", settings.occupied_above)
            self._now = content, published_leaves(leaves, settings)
        return self._now

    def _insert_held(self) -> None:
        held, self._held = self._held, []
        for cloud in held:
            self._is_direct = False
            self._update(cloud)

    def _update(self, cloud: Cloud) -> None:
        rays = self._rays(cloud)
        if (changes := self._settled.changes(*rays) if self._settled else None) is None:
            self._tree.insertPointCloud(*rays)
            return
        centres, hits = changes
        self._tree.updateNodes(centres[hits], True)
        self._tree.updateNodes(centres[~hits], False)

    def _direct_capture(self) -> bytes | None:
        tree, cell_m = self._tree, self._profile.map.resolution_m
        held = map(self._rays, self._held)
        frames = [rays_of(points, origin, cell_m, range_m) for points, origin, range_m in held]
        if not (self._is_direct and frames and all(frames)):
            return None
        odds = LogOdds(
            tree.getProbMissLog(),
            tree.getProbHitLog(),
            tree.getClampingThresMinLog(),
            tree.getClampingThresMaxLog(),
            tree.getOccupancyThresLog(),
        )
        if (written := direct_tree(list(filter(None, frames)), cell_m, odds)) is None:
            return None
        body, nodes = written
        return bytes(tree.writeBinary()).replace(b"\nsize 0\n", b"\nsize %d\n" % nodes) + body

    def _rays(self, cloud: Cloud) -> tuple[Floats, Floats, float]:
        """Return the points and their origin in the octree's frame, and the furthest hit range."""
        settings = self._profile.map
        points = cloud.unclipped(settings)
        origin = cloud.map_from_optical.translation - self._origin_m
        range_m = cloud.furthest_hit_m(settings)
        extent_m = _HALF_EXTENT_CELLS * settings.resolution_m
        if np.abs(origin).max() + range_m >= extent_m:
            raise InputError(
                f"the camera is at {origin.round(1).tolist()} m, but an octree of these cells "
                f"ends {extent_m:g} m from its origin"
            )
        return points - self._origin_m, origin, range_m

    def _bridged(self, leaves: Leaves, odom_from_base: Pose, capture: bytes | None) -> Map:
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
        return Map(
            grid,
            problem,
            borderline=borderline,
            capture=capture,
            cloud_points=points,
            occupied_leaves=count,
        )

    def _borderline(self, cloud: Cloud, leaves: Leaves, grid: Grid, octree_from_base: Pose) -> Grid:
        beside = across_faces(cloud.hits(self._profile.map) - self._origin_m, leaves)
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
    for each in [cloud] * profile.map.frames if cloud else ():
        mapper.insert(each)
    return mapper.finish(odom_from_base)


def capture_of(snapshot: bytes, settings: MapSettings) -> bytes:
    """Convert a mapper's snapshot to the content of a `.bt` file."""
    tree = octomap.OcTree.read(snapshot)
    tree.setOccupancyThres(settings.occupied_above)
    tree.setClampingThresMin(settings.clamp_min)
    tree.setClampingThresMax(settings.clamp_max)
    return bytes(tree.writeBinary())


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
