"""Checks a link's own triangles against a grid. No shape that contains the link can do better."""

import math
from collections.abc import Mapping

import numpy as np

from openral_census.geometry.arrays import Floats
from openral_census.geometry.convex import separate
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh, Shape
from openral_census.robot.model import Robot
from openral_census.shapes.fitting.solid import LinkSolid


def tripping_meshes(
    robot: Robot,
    solids: Mapping[str, LinkSolid],
    joint_positions: Mapping[str, float],
    grid: Grid,
    margin_m: float,
) -> set[str]:
    """Return the links with an occupied cell inside them or within the margin of a triangle."""
    poses = robot.kinematics.base_from_links(joint_positions)
    return {link for link, solid in solids.items() if _trips(solid, poses[link], grid, margin_m)}


def _trips(solid: LinkSolid, base_from_link: Pose, grid: Grid, margin_m: float) -> bool:
    lattice = grid.lattice
    half_m = lattice.resolution_m / 2
    grid_from_link = lattice.grid_from_base @ base_from_link
    lower, upper = solid.whole.bounds
    centres = (lattice.coordinates(grid.occupied) + 0.5) * 2 * half_m
    in_link = grid_from_link.inverse().apply(centres)
    reach_m = margin_m + half_m * math.sqrt(3)
    centres = centres[((in_link >= lower - reach_m) & (in_link <= upper + reach_m)).all(axis=1)]
    if not len(centres):
        return False
    # A cell's inscribed and circumscribed balls decide most cells.
    apart_m = -solid.depths_m(grid_from_link.inverse().apply(centres)) - margin_m
    if apart_m.min() <= half_m:
        return True
    if not len(undecided := centres[apart_m <= half_m * math.sqrt(3)]):
        return False
    triangles = grid_from_link.apply(np.array(solid.whole.triangles))
    return any(_meets_cell(triangles, centre, half_m, margin_m) for centre in undecided)


def _meets_cell(triangles: Floats, centre: Floats, half_m: float, margin_m: float) -> bool:
    cell = Shape(Kind.BOX, np.full(3, half_m), Pose(translation=centre))
    beyond = np.maximum(triangles.min(axis=1) - centre, centre - triangles.max(axis=1))
    return any(
        separate(Shape(Kind.MESH, cell.size, Pose(), Mesh.hull_of(corners)), cell).lower_m
        <= margin_m
        for corners in triangles[beyond.max(axis=1) <= half_m + margin_m]
    )
