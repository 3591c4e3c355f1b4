"""The live map: a cloud through OctoMap and the bridge."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from openral_census.geometry.arrays import Floats
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.mapping.bridges import bridge
from openral_census.mapping.depth import Cloud
from openral_census.mapping.leaves import Leaves
from openral_census.mapping.octree import OctreeMapper, published_leaves
from openral_census.mapping.octree_file import parse_octree
from openral_census.profile import MapSettings, Profile
from openral_census.robot.manifest import DepthSensor


@dataclass(frozen=True)
class Evidence:
    """How much a live grid rests on."""

    cloud_points: int
    occupied_leaves: int


@dataclass(frozen=True, eq=False)
class LiveMap:
    capture: bytes
    """The octree, as a `.bt` file's content."""
    grid: Grid
    evidence: Evidence


def map_cloud(
    cloud: Cloud,
    odom_from_base: Pose,
    sensor: DepthSensor,
    profile: Profile,
    lattice_offset_m: Floats | None = None,
) -> LiveMap:
    """Map a still scene, seen without noise, into an empty octree."""
    frames = [cloud] * profile.map.frames
    return map_frames(frames, odom_from_base, sensor, profile, lattice_offset_m)


def map_frames(
    frames: Sequence[Cloud],
    odom_from_base: Pose,
    sensor: DepthSensor,
    profile: Profile,
    lattice_offset_m: Floats | None = None,
) -> LiveMap:
    """The grid comes from the capture as it is saved.

    The octree's origin is at `lattice_offset_m` in `odom`; the capture is in its frame.
    """
    origin = np.zeros(3) if lattice_offset_m is None else lattice_offset_m
    mapper = OctreeMapper(profile.map, sensor.range_max_m, origin)
    if len(frames) == 1:
        capture = mapper.finish_with_only(frames[0])
    else:
        for cloud in frames:
            mapper.insert(cloud)
        capture = mapper.finish()
    leaves = captured_leaves(capture, "the live map", profile.map)
    octree_from_base = Pose(odom_from_base.rotation, odom_from_base.translation - origin)
    grid = bridge(leaves, octree_from_base, profile.bridge, profile.map.resolution_m)
    return LiveMap(capture, grid, Evidence(len(frames[-1].points), len(leaves.spans)))


def captured_leaves(capture: bytes, source: str, settings: MapSettings) -> Leaves:
    """The leaves of one of our captures that reach the bridge."""
    # The file's header rounds the resolution to six digits.
    saved = replace(parse_octree(capture, source), resolution_m=settings.resolution_m)
    return published_leaves(saved, settings)


def lattice_offsets(count: int, resolution_m: float, seed: int = 0) -> Floats:
    """(count, 3) shifts of an octree's origin [m], each under a cell.

    A Latin hypercube: a wall's cells depend on one axis only, and each axis is covered evenly.
    """
    random = np.random.default_rng(seed)
    strata = random.permuted(np.tile(np.arange(count), (3, 1)), axis=1).T
    return np.asarray((strata + random.random((count, 3))) / count * resolution_m)
