"""Compiles code before it is needed, by running it on made-up input. All robots share that code."""

import math

import numpy as np

from openral_census.census.setup import load_setup
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape, Shapes
from openral_census.kernel.checks.check import Case
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.situation import Situation
from openral_census.mapping.bridges import bridge_lattice
from openral_census.truth.sampled import sampled_gap


def compile_kernel() -> Case:
    """Compile what judges a pose on a grid, and return the made-up case."""
    setup = load_setup(None, "census")
    profile = setup.profile
    joints = {joint.name: sum(joint.limits or (0.0, 0.0)) / 2 for joint in setup.model.joints}
    lattice = bridge_lattice(profile.bridge, profile.map.resolution_m, Pose())
    grid = Grid(lattice, np.arange(0, math.prod(lattice.size), 101))
    situation = Situation(joints, {LIVE: Map(grid)})
    setup.judge(situation)
    return Case(setup.model, profile.kernel, situation)


def compile_end_of_check(_: object = None) -> None:
    """Compile what a check needs last, while another process compiles the camera and the maps."""
    _ = compile_kernel().trips_on_a_cell
    size = np.full(3, 0.01)
    world = Shapes(
        np.array([Kind.BOX], np.int64), size[None], np.eye(3)[None], np.ones((1, 3)), (None,)
    )
    sampled_gap([Shape(Kind.BOX, size, Pose())], world)
