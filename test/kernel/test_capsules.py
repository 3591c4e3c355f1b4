"""Capsules against every cell in turn, with coal for the distance."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from openral_census.kernel.minima import check_grid, tripping_cells
from openral_census.kernel.rules import Rules
from openral_census.robot.shapes import LinkShape
from support.shapes import coal_gap, generators, random_grid, random_pose
from support.twins import cell_centres


@given(
    rng=generators, margin=st.sampled_from([0.0, 0.02]), half_length=st.sampled_from([0.0, 0.15])
)
def test_the_search_finds_the_least_gap_and_every_tripping_cell(setup, rng, margin, half_length):
    grid = random_grid(rng, random_pose(rng, 0.1), largest=8)
    capsule = LinkShape.capsule(
        "base_link", radius := rng.uniform(0.01, 0.1), half_length, random_pose(rng)
    )
    model, settings = replace(setup.model, shapes=(capsule,)), Rules(margin_m=margin)
    # A hair of a capsule, since the kernel measures from the segment, and gives 0 inside a cell.
    hair = Shape(
        Kind.CAPSULE,
        np.array([1e-9, half_length, 0]),
        grid.lattice.grid_from_base @ capsule.link_from_shape,
    )
    half = np.full(3, grid.lattice.resolution_m / 2)
    cubes = (
        Shape(Kind.BOX, half, Pose(translation=at))
        for at in cell_centres(grid.lattice, grid.occupied)
    )
    gaps = np.array([coal_gap(hair, cube) - radius for cube in cubes])

    minima = check_grid(model, {}, grid, settings)
    assert (minima.dominant.gap_m if minima.dominant else np.inf) == pytest.approx(
        gaps.min(initial=np.inf), abs=1e-6
    )
    assert minima.stops == (gaps <= margin).any()
    assert list(tripping_cells(model, {}, grid, settings)["base_link"]) == list(
        grid.occupied[gaps <= margin]
    )
