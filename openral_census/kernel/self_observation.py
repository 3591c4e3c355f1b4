"""Whether a map holds the arm itself, judged without a scene.

A wall or a door that enters a link's box goes on beyond it. The link's own image runs along the
box and ends there.
"""

from collections.abc import Mapping

import numpy as np

from openral_census.geometry.grid import Grid
from openral_census.geometry.slabs import box_slabs, cells_within
from openral_census.robot.model import Robot

_LEAST_CELLS = 10
# In cells: how far a map's own dilation reaches from a box, and how far past that to look.
_DILATION, _SURROUNDINGS = 1.0, 3.0
_MOST_SURROUNDING_SHARE = 0.25
_LEAST_LENGTH_SHARE = 0.5


def self_observed_links(
    robot: Robot, joint_positions: Mapping[str, float], grid: Grid
) -> tuple[str, ...]:
    lattice, poses = grid.lattice, robot.base_from_boxes(joint_positions)
    cell_m = lattice.resolution_m
    slabs = [
        box_slabs(lattice.grid_from_base @ poses[box.link], box.half_extents_m, cell_m)
        for box in robot.boxes
    ]
    at_the_arm = np.concatenate([cells_within(each, grid, _DILATION * cell_m) for each in slabs])
    links = []
    for box, own in zip(robot.boxes, slabs, strict=True):
        inside = cells_within(own, grid, 0.0)
        if len(inside) < _LEAST_CELLS:
            continue
        around = np.setdiff1d(cells_within(own, grid, _SURROUNDINGS * cell_m), at_the_arm)
        longest = box.half_extents_m.argmax()
        along = poses[box.link].inverse().apply(lattice.centres_in_base(inside))[:, longest]
        runs_along = np.ptp(along) >= _LEAST_LENGTH_SHARE * 2 * box.half_extents_m[longest]
        if runs_along and len(around) <= _MOST_SURROUNDING_SHARE * len(inside):
            links.append(box.link)
    return tuple(links)
