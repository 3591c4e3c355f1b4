"""The grids that a record was judged on, made again."""

from pathlib import Path

from openral_census.census.record import Record
from openral_census.census.setup import Setup
from openral_census.files.reading import read_bytes
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.mapping.bridges import bridge, bridge_lattice, own_cells
from openral_census.mapping.grid_file import is_grid_file, parse_grid_file
from openral_census.mapping.ideal import ideal_grid
from openral_census.mapping.live import captured_leaves
from openral_census.mapping.octree_file import parse_octree
from openral_census.profile import Profile
from openral_census.scenes.scene import load_scene
from openral_census.scenes.state import State


def live_grid_of(record: Record, capture: bytes, where: str, profile: Profile) -> Grid:
    leaves = captured_leaves(capture, where, profile.map)
    return bridge(leaves, _base_of(record), profile.bridge, profile.map.resolution_m)


def ideal_grid_of(state: State, setup: Setup) -> Grid:
    scene, profile = load_scene(state, setup.robot), setup.profile
    lattice = bridge_lattice(profile.bridge, profile.map.resolution_m, scene.odom_from_base)
    return ideal_grid(scene, lattice)


def map_grid_of(record: Record, file: Path, profile: Profile) -> Grid:
    """For a record of `check --map`."""
    if is_grid_file(content := read_bytes(file)):
        return parse_grid_file(content, str(file))[0]
    leaves = parse_octree(content, str(file), profile.map.occupied_above)
    return own_cells(leaves, _base_of(record), str(file))


def _base_of(record: Record) -> Pose:
    base = record.odom_from_base
    return Pose.from_quaternion(base.xyz_m, base.quaternion_wxyz) if base else Pose()
