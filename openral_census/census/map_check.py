"""The kernel alone, on an octree's own cells or on a grid that the monitor saved."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from openral_census.census.assemble import base_pose, blank_record, link_record, verdict
from openral_census.census.record import Record
from openral_census.census.setup import Setup
from openral_census.errors import InputError
from openral_census.files.reading import read_bytes
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.kernel.mirror import check_grid
from openral_census.mapping.bridges import own_cells
from openral_census.mapping.grid_file import is_grid_file, parse_grid_file
from openral_census.mapping.octree_file import parse_octree
from openral_census.robot.model import Robot


def check_map_file(
    file: Path, joints: Sequence[float] | None, base: Sequence[float] | None, setup: Setup
) -> Record:
    """Check the arm at `joints`. `base` is x, y, z and yaw of its frame in an octree's frame.

    A saved grid is in the base frame already, and has joints of its own.
    """
    content, record = read_bytes(file), replace(blank_record(file.name, setup), status="unknown")
    positions = None if joints is None else _name_joints(joints, setup.robot)
    grid: Grid | None
    if is_grid_file(content):
        if base is not None:
            raise InputError(f"{file}: a saved grid is fixed to the base, so takes no base pose")
        grid, saved_positions = parse_grid_file(content, str(file))
        positions = positions or saved_positions
        try:
            setup.robot.base_from_links(positions)
        except InputError as error:
            raise InputError(f"{file}: {error}; was it saved for another robot?") from error
    else:
        leaves = parse_octree(content, str(file), setup.profile.map.occupied_above)
        if positions is None:
            raise InputError(f"{file}: an octree holds no joints; give --joints Q1,...,Qn")
        map_from_base = _base_pose((0, 0, 0, 0) if base is None else base)
        grid = own_cells(leaves, map_from_base, str(file)) if len(leaves.spans) else None
        pose = base_pose(map_from_base)
        record = replace(record, occupied_leaves=len(leaves.spans), odom_from_base=pose)
    warnings = record.warnings + _limit_warnings(positions, setup.robot)
    record = replace(record, warnings=warnings, joint_positions=positions)

    if grid is None or not len(grid.occupied):
        return replace(record, reason=f"{file}: the map has no occupied cell")
    minima = check_grid(setup.robot, positions, grid, setup.profile.kernel)
    range_m = setup.profile.map.max_range_m
    if minima.dominant is None or minima.dominant.gap_m > range_m:
        reason = f"{file}: no occupied cell is within {range_m:g} m of the arm; is the base right?"
        return replace(record, reason=reason)
    cell_m = grid.lattice.resolution_m
    links = {
        link: link_record(link, None, None, minima, cell_m, minima.margin_m)
        for link in minima.links
    }
    return replace(record, status="ok", live=verdict(minima, []), links=links)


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
        if joint.name in positions
        if (limits := joint.position_limits) and not limits[0] <= positions[joint.name] <= limits[1]
    )
