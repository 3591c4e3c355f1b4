"""Whether a map holds the arm itself, judged without a scene.

A wall or a door that enters a link's shape goes on beyond it. The link's own image runs along the
shape and ends there.
"""

import numpy as np

from openral_census.geometry.grid import Grid
from openral_census.kernel.engine.posed import Posed
from openral_census.kernel.rules import Rules
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions

_MIN_CELLS = 10
# In cells: how far a map's own dilation reaches from a shape, and how far past that to look.
_DILATION, _SURROUNDINGS = 1.0, 3.0
_MAX_SURROUNDING_SHARE = 0.25
_MIN_LENGTH_SHARE = 0.5


def self_observed_links(
    model: CollisionModel, positions: JointPositions, grid: Grid, rules: Rules
) -> tuple[str, ...]:
    lattice = grid.lattice
    cell_m = grid.lattice.resolution_m
    placed = model.placed(positions, lattice.grid_from_base)
    posed = Posed(model, positions, rules.model_copy(update={"tight_geometry": False}), grid)
    at_the_arm = np.concatenate(
        [posed.cells_within(shape, _DILATION * cell_m) for shape in range(len(placed))]
    )
    links = []
    for shape, (each, pose) in enumerate(placed):
        inside = posed.cells_within(shape, 0.0)
        if len(inside) < _MIN_CELLS:
            continue
        around = np.setdiff1d(posed.cells_within(shape, _SURROUNDINGS * cell_m), at_the_arm)
        longest = each.half_extents_m.argmax()
        along = pose.inverse().apply((lattice.coordinates(inside) + 0.5) * cell_m)[:, longest]
        runs_along = np.ptp(along) >= _MIN_LENGTH_SHARE * 2 * each.half_extents_m[longest]
        if runs_along and len(around) <= _MAX_SURROUNDING_SHARE * len(inside):
            links.append(each.link)
    return tuple(dict.fromkeys(links))
