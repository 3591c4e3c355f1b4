"""The kernel alone, on the cells of an octree file."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from openral_census.census.assemble import base_pose, blank_record, link_record, verdict
from openral_census.census.record import Record
from openral_census.census.setup import Setup
from openral_census.errors import InputError
from openral_census.files.reading import read_bytes
from openral_census.geometry.pose import Pose
from openral_census.kernel.mirror import check_grid
from openral_census.mapping.bridges import own_cells
from openral_census.mapping.octree_file import parse_octree
from openral_census.robot.model import Robot


def check_octree(
    file: Path, joints: Sequence[float], base: Sequence[float], setup: Setup
) -> Record:
    """Check the arm at `joints`, with its base frame at x, y, z and yaw in the map's frame."""
    positions, map_from_base = _name_joints(joints, setup.robot), _base_pose(base)
    leaves = parse_octree(read_bytes(file), str(file))
    unknown = replace(
        blank_record(file.name, setup),
        status="unknown",
        warnings=_limit_warnings(positions, setup.robot),
        occupied_leaves=len(leaves.spans),
        joint_positions=positions,
        odom_from_base=base_pose(map_from_base),
    )
    if not len(leaves.spans):
        return replace(unknown, reason=f"{file}: the map has no occupied cell")
    grid = own_cells(leaves, map_from_base, str(file))
    minima = check_grid(setup.robot, positions, grid, setup.profile.kernel)
    range_m = setup.profile.map.max_range_m
    if minima.dominant is None or minima.dominant.gap_m > range_m:
        reason = f"{file}: no occupied cell is within {range_m:g} m of the arm; is the base right?"
        return replace(unknown, reason=reason)
    links = {
        link: link_record(link, None, None, minima, leaves.resolution_m) for link in minima.links
    }
    return replace(unknown, status="ok", live=verdict(minima, []), links=links)


def _name_joints(joints: Sequence[float], robot: Robot) -> dict[str, float]:
    names = [joint.name for joint in robot.arm_joints]
    if len(joints) != len(names):
        raise InputError(f"joints: {len(joints)} values for {len(names)}: {', '.join(names)}")
    positions = dict(zip(names, map(float, joints), strict=True))
    for name, position in positions.items():
        if not math.isfinite(position):
            raise InputError(f"joints: {name} is {position}")
    return positions


def _base_pose(base: Sequence[float]) -> Pose:
    if len(base) != 4 or not all(abs(value) < 1e9 for value in base):
        raise InputError(f"base: expected four finite numbers, X,Y,Z,YAW, not {list(base)}")
    return Pose.from_xyz_rpy(base[:3], (0.0, 0.0, base[3]))


def _limit_warnings(positions: dict[str, float], robot: Robot) -> tuple[str, ...]:
    return tuple(
        f"{joint.name}: {positions[joint.name]:g} is outside its limits {list(limits)} (rad or m)"
        for joint in robot.arm_joints
        if (limits := joint.position_limits) and not limits[0] <= positions[joint.name] <= limits[1]
    )
