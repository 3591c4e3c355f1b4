"""Whether a grid reaches the robot. The kernel passes whatever lies outside it."""

from dataclasses import dataclass

import numpy as np

from openral_census.geometry.convex import separate, tight_bounds
from openral_census.geometry.grid import Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions


@dataclass(frozen=True)
class Coverage:
    outside: tuple[str, ...]
    """The moving links that are wholly outside the grid."""
    leaving: tuple[str, ...]
    """The links, moving or not, with any part outside the grid."""


def check_coverage(model: CollisionModel, positions: JointPositions, lattice: Lattice) -> Coverage:
    rotations, centres = model.placements(positions)
    grid_from_base = lattice.grid_from_base
    rotations, centres = grid_from_base.rotation @ rotations, grid_from_base.apply(centres)
    reach_m = np.einsum("nij,nj->ni", np.abs(rotations), model.half_extents)
    middle = lattice.extent_m / 2
    may_leave = (np.abs(centres - middle) + reach_m > middle).any(axis=1)
    if not may_leave.any():
        return Coverage((), ())

    whole = Shape(Kind.BOX, middle, Pose(translation=middle))
    inside = set()
    leaving = []
    for number, each in enumerate(model.shapes):
        if not may_leave[number]:
            inside.add(each.link)
            continue
        shape = each.at(Pose(rotations[number], centres[number]))
        lower, upper = tight_bounds(shape)
        if (lower < 0).any() or (upper > lattice.extent_m).any():
            leaving.append(each.link)
        if separate(shape, whole).lower_m == 0:
            inside.add(each.link)
    # A robot with no moving link still needs some shape in the grid.
    needed = model.moving_links or (() if inside else model.links)
    return Coverage(
        tuple(link for link in needed if link not in inside), tuple(dict.fromkeys(leaving))
    )
