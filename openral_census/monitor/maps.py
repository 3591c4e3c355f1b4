"""The kernel's grid, from whichever kind of message the map topic carries."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from openral_census.base.errors import InputError
from openral_census.census.setup import Setup
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.kernel.map import Map
from openral_census.mapping.bridges import bridge
from openral_census.mapping.mapper import Mapper, published_leaves
from openral_census.monitor.clock import ArrivalTime, KernelClock
from openral_census.monitor.clouds import CloudReader, TooEarlyError, pose_for
from openral_census.monitor.history import History
from openral_census.monitor.settings import OCTOMAP, VOXELS
from openral_census.monitor.transforms import TransformTree
from openral_census.openral.messages.fields import frame_of, seconds
from openral_census.openral.messages.octomap import decode_octomap
from openral_census.openral.messages.voxels import decode_voxels, source_stamp_s

STALE = "the map is stale"
_MAX_WAITING = 16
# How often OpenRAL's bridge makes a grid, each time round the base as it then stands.
_BRIDGE_PERIOD_S = 0.1
# About 100 MB. Without a limit, the octree of a roaming base would grow all day.
_MAX_CELLS = 25_000_000


@dataclass(frozen=True, eq=False)
class _HeardFrame:
    kind: str
    message: Any
    heard: ArrivalTime
    lag_s: float
    """How far its stamp was behind the kernel's time when it arrived."""


@dataclass(frozen=True, eq=False)
class Arrival:
    map: Map
    heard: ArrivalTime
    source_lag_s: float | None
    """The age of the map's newest cloud on arrival, if the message gives it."""


@dataclass(frozen=True, eq=False)
class _Octree:
    """An octree from which we make the grid ourselves, and the base's pose when we last did."""

    frame: str
    grid_round: Callable[[Pose], Map]
    map_from_base: Pose


class MapFeed:
    """Keeps the last few grids, and the reason when none of them is current."""

    def __init__(
        self,
        setup: Setup,
        odom_frame: str,
        transforms: TransformTree,
        clock: KernelClock,
        *,
        is_of_peers: bool = False,
    ) -> None:
        rules = setup.profile.kernel
        self._setup = setup
        self._transforms = transforms
        self._clock = clock
        self._is_of_peers = is_of_peers
        self._deadline_s = rules.peer_deadline_s if is_of_peers else rules.grid_deadline_s
        own_s = rules.source_deadline_s or math.inf
        self._source_deadline_s = rules.peer_source_deadline_s if is_of_peers else own_s
        self.frame = setup.robot.base_frame
        """The frame of the newest grid."""
        self.clouds = CloudReader(setup, odom_frame, transforms)
        self.clear()

    def clear(self) -> None:
        self.history: History[Grid] = History(self._clock, self._deadline_s)
        self.newest: Arrival | None = None
        self.received = self.frames_used = self.clouds.invalid_points = 0
        self._problem: str | None = None
        self._waiting: list[_HeardFrame] = []
        self._waiting_for: str | None = None
        self._mapper: Mapper | None = None
        self._octree: _Octree | None = None
        self._bridged_s = -math.inf

    def receive(self, kind: str, message: Any, now_s: float) -> None:
        self.received += 1
        stamp_s = seconds(message.header.stamp)
        frame = _HeardFrame(
            kind, message, self._clock.hear(stamp_s, now_s), self._clock.lag_s(stamp_s, now_s)
        )
        mistimed = self._clock.mismatch(stamp_s, now_s)
        # The kernel takes a grid whatever its stamp, so its stop is still compared on that grid.
        if kind == VOXELS or not mistimed:
            fresh = [old for old in self._waiting if self._is_fresh(old.heard, now_s)]
            # When the queue is full, drop the new frame, so that the oldest can wait for its pose.
            self._waiting = [*fresh, frame][:_MAX_WAITING]
            self.retry()
        self._problem = mistimed or self._problem

    def retry(self) -> None:
        """Use the frames whose pose and CameraInfo have come."""
        frames = self._waiting
        self._waiting = []
        self._waiting_for = None
        for frame in frames:
            try:
                self._use(frame)
            except TooEarlyError as error:
                self._waiting.append(frame)
                self._waiting_for = str(error)
            except InputError as error:
                self._problem = str(error)

    def current(self, now_s: float) -> Arrival:
        """Return the newest map, or raise InputError with the reason if it is bad or stale."""
        if self._problem or (newest := self.newest) is None:
            raise InputError(self._problem or self._waiting_for or "no map has arrived")
        # A bridge that does not mind an octree's age goes on making grids of it.
        is_repeated = self._octree and math.isinf(self._source_deadline_s)
        if not (is_repeated or self._is_fresh(newest.heard, now_s)):
            stale = f"{STALE}: the last came over {self._deadline_s:g} s ago"
            raise InputError(self._waiting_for or stale)
        deadline_s = self._source_deadline_s
        lag_s = newest.source_lag_s
        if lag_s is not None and lag_s + self._clock.age_s(newest.heard, now_s) > deadline_s:
            raise InputError(f"{STALE}: source_stamp is over {deadline_s:g} s old")
        if self._octree and now_s - self._bridged_s >= _BRIDGE_PERIOD_S:
            self._bridged_s = now_s
            if found := self._moved(self._octree):
                self.newest = newest = replace(newest, map=found)
            assert newest.map.grid is not None
            self.history.add(ArrivalTime(now_s), replace(newest.map.grid))
        return newest

    def _moved(self, octree: _Octree) -> Map | None:
        """Return the grid round the base as it stands now, if it has moved."""
        try:
            now = self._transforms.look_up(octree.frame, self._setup.robot.base_frame, 0)
        except InputError:
            return None
        if np.array_equal(now.rows, octree.map_from_base.rows):
            return None
        self._octree = replace(octree, map_from_base=now)
        return octree.grid_round(now)

    def _is_fresh(self, heard: ArrivalTime, now_s: float) -> bool:
        return self._clock.age_s(heard, now_s) <= self._deadline_s

    def _use(self, frame: _HeardFrame) -> None:
        found = self._to_map(frame.kind, frame.message)
        grid = found.grid
        assert grid is not None
        stamp_s = seconds(frame.message.header.stamp)
        # An empty grid of peers is normal, but an empty grid of the world is not.
        if not (len(grid.occupied) or self._is_of_peers):
            raise InputError("the grid is empty: it has no occupied cell")
        source_s: float | None = stamp_s
        if frame.kind == VOXELS:
            is_gated = math.isfinite(self._source_deadline_s)
            source_s = source_stamp_s(frame.message) if is_gated else None
        lag_s = frame.lag_s + stamp_s - source_s if source_s else None
        if source_s and frame.kind == VOXELS:
            lag_s = self._clock.kernels_lag_s(source_s, frame.heard.at_s) or (stamp_s and lag_s)
        if self._is_of_peers and lag_s and lag_s < -self._source_deadline_s:
            raise InputError(f"source_stamp is over {self._source_deadline_s:g} s in the future")
        lag_s = lag_s and max(0.0, lag_s)
        self.newest = Arrival(found, frame.heard, lag_s)
        self._problem = None
        # A copy, so that the history does not keep each grid's search index.
        self.history.add(frame.heard, replace(grid))
        self.frames_used += 1

    def _to_map(self, kind: str, message: Any) -> Map:
        if kind == VOXELS:
            return self._received_grid(message)
        self._octree = (
            self._octree_of(message) if kind == OCTOMAP else self._gathered(kind, message)
        )
        self._bridged_s = -math.inf
        return self._octree.grid_round(self._octree.map_from_base)

    def _received_grid(self, message: Any) -> Map:
        setup = self._setup
        # The kernel takes any frame for the base's, so another frame only shows a wrong manifest.
        expected = None if setup.parameters else setup.robot.base_frame
        tells_the_stack = not self._is_of_peers and 0 < message.resolution < math.inf
        if tells_the_stack and (problem := setup.contradiction(message.resolution)):
            raise InputError(problem)
        grid = decode_voxels(message, expected, setup.profile.most_cells_received)
        self.frame = frame_of(message) or self.frame
        return Map(grid)

    def _octree_of(self, message: Any) -> _Octree:
        profile, frame = self._setup.profile, frame_of(message)
        map_from_base = pose_for(message, self._transforms, frame, self._setup.robot.base_frame)
        leaves = published_leaves(decode_octomap(message, profile.map.occupied_above), profile.map)
        is_the_grids = profile.bridge.rule == "lattice"
        if is_the_grids and (problem := self._setup.contradiction(leaves.resolution_m)):
            raise InputError(problem)

        def grid_round(base: Pose) -> Map:
            return Map(bridge(leaves, base, profile.bridge, profile.map.resolution_m))

        return _Octree(frame, grid_round, map_from_base)

    def _gathered(self, kind: str, message: Any) -> _Octree:
        cloud, map_from_base = self.clouds.read(kind, message)
        if self._mapper is None or self._mapper.cells > _MAX_CELLS:
            self._mapper = Mapper(self._setup.profile)
        mapper = self._mapper
        mapper.insert(cloud)

        def grid_round(base: Pose) -> Map:
            found = mapper.map(base)
            return Map(found.grid, borderline=found.borderline)

        return _Octree(self.clouds.map_frame, grid_round, map_from_base)
