"""The live map: a cloud through OctoMap and the bridge."""

from dataclasses import dataclass, replace

from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.mapping.bridges import bridge
from openral_census.mapping.depth import Cloud
from openral_census.mapping.octree import OctreeMapper, published_leaves
from openral_census.mapping.octree_file import parse_octree
from openral_census.profile import Profile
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


def map_cloud(cloud: Cloud, odom_from_base: Pose, sensor: DepthSensor, profile: Profile) -> LiveMap:
    """Map a still scene into an empty octree. The grid comes from the capture as it is saved."""
    mapper = OctreeMapper(profile.map, sensor.range_max_m)
    for _ in range(profile.map.frames):
        mapper.insert(cloud)
    capture = mapper.finish()
    # The file's header rounds the resolution to six digits.
    saved = replace(parse_octree(capture, "the live map"), resolution_m=profile.map.resolution_m)
    leaves = published_leaves(saved, profile.map)
    grid = bridge(leaves, odom_from_base, profile.bridge, profile.map.resolution_m)
    return LiveMap(capture, grid, Evidence(len(cloud.points), len(leaves.spans)))
