"""Whether a map holds the arm itself, judged without a scene.

A wall or a door that enters a link's shape goes on beyond it. The link's own image runs along the
shape and ends there.
"""

import numpy as np

from openral_census.geometry.arrays import Ints
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.kernel.shapes import SHAPE_KINDS
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions
from openral_census.robot.shapes import LinkShape

_MIN_CELLS = 10
# In cells: how far a map's own dilation reaches from a shape, and how far past that to look.
_DILATION, _SURROUNDINGS = 1.0, 3.0
_MAX_SURROUNDING_SHARE = 0.25
_MIN_LENGTH_SHARE = 0.5


def self_observed_links(
    model: CollisionModel, positions: JointPositions, grid: Grid
) -> tuple[str, ...]:
    lattice = grid.lattice
    cell_m = grid.lattice.resolution_m
    placed = model.placed(positions, lattice.grid_from_base)

    def cells(each: LinkShape, pose: Pose, within_cells: float) -> Ints:
        return SHAPE_KINDS[each.shape.kind].cells_near(each.at(pose), grid, within_cells * cell_m)

    at_the_arm = np.concatenate([cells(each, pose, _DILATION) for each, pose in placed])
    links = []
    for each, pose in placed:
        inside = cells(each, pose, 0.0)
        if len(inside) < _MIN_CELLS:
            continue
        around = np.setdiff1d(cells(each, pose, _SURROUNDINGS), at_the_arm)
        longest = each.half_extents_m.argmax()
        along = pose.inverse().apply((lattice.coordinates(inside) + 0.5) * cell_m)[:, longest]
        runs_along = np.ptp(along) >= _MIN_LENGTH_SHARE * 2 * each.half_extents_m[longest]
        if runs_along and len(around) <= _MAX_SURROUNDING_SHARE * len(inside):
            links.append(each.link)
    return tuple(dict.fromkeys(links))
