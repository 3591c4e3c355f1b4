"""Whether a grid reaches the robot. The kernel passes whatever lies outside it."""

from dataclasses import dataclass
from itertools import compress

from openral_census.geometry.grid import Grid, Lattice
from openral_census.kernel.engine.lowering import NO_CELLS
from openral_census.kernel.engine.posed import Posed
from openral_census.kernel.rules import Rules
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions


@dataclass(frozen=True)
class Coverage:
    outside: tuple[str, ...]
    """The moving links that are wholly outside the grid."""
    leaving: tuple[str, ...]
    """The links, moving or not, with any part outside the grid."""


def check_coverage(
    model: CollisionModel, positions: JointPositions, lattice: Lattice, rules: Rules
) -> Coverage:
    meets, leaves = Posed(model, positions, rules, Grid(lattice, NO_CELLS.occupied)).coverage().T
    if not leaves.any():
        return Coverage((), ())
    inside = {each.link for each in compress(model.shapes, meets)}
    leaving = (each.link for each in compress(model.shapes, leaves))
    # A robot with no moving link still needs some shape in the grid.
    needed = model.moving_links or (() if inside else model.links)
    return Coverage(
        tuple(link for link in needed if link not in inside), tuple(dict.fromkeys(leaving))
    )
