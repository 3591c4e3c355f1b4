"""Reads and assesses a user's map: an OctoMap file, or a grid that the monitor saved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from openral_census.base.errors import InputError
from openral_census.base.files.reading import read_bytes
from openral_census.census.assessment import Assessment, assess
from openral_census.census.given import GivenSettings
from openral_census.census.posing import GivenJoints, base_pose_of
from openral_census.census.setup import Setup, load_setup
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.kernel.caps import refuse_over_caps
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.situation import Situation
from openral_census.mapping.bridges import kernel_lattice, own_cells
from openral_census.mapping.leaves import Leaves
from openral_census.mapping.octree_file import parse_octree
from openral_census.records.grid_file import is_grid_file, parse_grid_file, parse_grid_origin
from openral_census.records.monitor_folder import is_monitors, only_start_grid


@dataclass(frozen=True, eq=False)
class MapFile:
    file: Path
    situation: Situation
    """An octree has no joint positions. A saved grid has them, and what the robot carried."""
    map_from_base: Pose | None = None
    """It is None for a saved grid, whose cells are in the base frame."""


def setup_for_map(file: Path, given: GivenSettings) -> Setup:
    """Return the setup for a map file. A saved grid is checked as its deployment was."""
    if is_monitors(file):
        file = only_start_grid(file)
    if not is_grid_file(content := read_bytes(file)):
        return load_setup(**vars(given))
    cell_m, saved = parse_grid_origin(content, str(file))
    found = file.absolute().parents[1] / saved if saved else None
    if found and not (found.is_file() or given.kernel_params or given.profile):
        raise InputError(
            f"{file}: was saved with {saved}, which is not at {found}; give --kernel-params"
        )
    return given.setup_for(found if found and found.is_file() else None, cell_m)


def read_map_file(file: Path, base: Sequence[float] | None, setup: Setup) -> MapFile:
    if is_monitors(file):
        file = only_start_grid(file)
    content = read_bytes(file)
    map_from_base = base_pose_of(base)
    if not is_grid_file(content):
        leaves = parse_octree(content, str(file), setup.profile.map.occupied_above)
        map_from_base = map_from_base or Pose()
        live = _own_cells_map(leaves, map_from_base, setup, str(file))
        return MapFile(file, Situation({}, {LIVE: live}), map_from_base)
    if map_from_base is not None:
        raise InputError(f"{file}: a saved grid is fixed to the base, so takes no base pose")
    situation = parse_grid_file(content, str(file))
    refuse_over_caps(situation.payloads, setup.profile.kernel)
    assert situation.live.grid is not None
    if problem := setup.contradiction(situation.live.grid.lattice.resolution_m):
        situation = situation.on(Map(None, f"{file}: {problem}"))
    return MapFile(file, situation)


def assess_map_file(
    file: Path, joints: GivenJoints | None, base: Sequence[float] | None, setup: Setup
) -> Assessment:
    """Assess a map file with the kernel's checks alone, since there is no scene to measure."""
    found = read_map_file(file, base, setup)
    positions = dict(found.situation.joints)
    arm = [joint.name for joint in setup.model.joints if joint.role == "arm"]
    if joints is not None:
        positions |= setup.robot.name_positions(joints)
    elif found.map_from_base:
        raise InputError(f"{found.file}: an octree holds no joints; give --joints Q1,...,Qn")
    elif missing := [name for name in arm if name not in positions]:
        raise InputError(
            f"{found.file}: no position for joint {missing[0]}; was it saved for another robot?"
        )
    assessment = assess(replace(found.situation, joints=positions), setup)
    return replace(assessment, odom_from_base=found.map_from_base)


def _own_cells_map(leaves: Leaves, map_from_base: Pose, setup: Setup, source: str) -> Map:
    """Return a map of the octree's own cells, marked unusable if none is in the kernel's grid."""
    if not len(leaves.spans):
        return Map(None, f"{source}: the map has no occupied cell", occupied_leaves=0)
    grid = own_cells(leaves, map_from_base, source)
    lattice = kernel_lattice(setup.profile, map_from_base)
    problem = None
    if not len(Grid.holding(lattice, grid.lattice.centres_in_base(grid.occupied)).occupied):
        problem = f"{source}: no occupied cell is within the robot's grid; is --base right?"
    return Map(grid, problem, robot_lattice=lattice, occupied_leaves=len(leaves.spans))
