"""The shortcut for one frame, against OctoMap itself."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from openral_census.geometry.pose import Pose
from openral_census.mapping.camera import Cloud
from openral_census.mapping.first_frame import first_frame_tree
from support.shapes import generators
from support.twins import assert_equal_to_octomap


@given(rng=generators)
def test_the_file_is_octomaps_byte_for_byte(setup, rng):
    cell_m = rng.choice([0.015, 0.025, 0.1])
    origin = rng.uniform(-1, 1, 3) * rng.choice([0, 0.1, 30])
    points = origin + rng.normal(0, rng.choice([0.03, 0.5]), (rng.integers(1, 3000), 3))
    # On faces and corners of cells, and along the axes, where rounding and ties decide.
    snapped = rng.random(points.shape) < rng.choice([0, 0.5, 1])
    points = np.where(snapped, np.round(points / cell_m) * cell_m, points)
    points = np.where(rng.random(points.shape) < 0.1, origin, points)
    points[0] = origin + 0.01
    settings = setup.profile.map.model_copy(update={"resolution_m": cell_m, "max_range_m": 0.8})
    assert first_frame_tree(points, origin, cell_m, 0.8) is not None
    assert_equal_to_octomap(
        Cloud(points.astype(np.float32), Pose(translation=origin)),
        replace(setup.profile, map=settings),
    )


@pytest.mark.parametrize(
    ("count", "changes"),
    [
        (0, {}),
        (9, {"max_range_m": 0.1}),
        (9, {"occupied_above": 0.3}),
        (9, {"occupied_above": 0.8}),
    ],
)
def test_what_the_shortcut_cannot_take_goes_to_octomap(setup, count, changes):
    cloud = Cloud(np.random.default_rng(0).uniform(1, 2, (count, 3)).astype(np.float32), Pose())
    assert_equal_to_octomap(
        cloud, replace(setup.profile, map=setup.profile.map.model_copy(update=changes))
    )
