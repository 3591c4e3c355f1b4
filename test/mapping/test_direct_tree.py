"""The shortcut for a few frames, against OctoMap itself."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from openral_census.geometry.pose import Pose
from openral_census.mapping.cloud import Cloud
from openral_census.mapping.direct_tree import MAX_FRAMES
from openral_census.mapping.mapper import Mapper
from support.shapes import generators
from support.twins import assert_equal_to_octomap


def with_map(setup, **changes):
    return replace(setup.profile, map=setup.profile.map.model_copy(update=changes))


def random_cloud(rng, origin, cell_m):
    points = origin + rng.normal(0, rng.choice([0.03, 0.5]), (rng.integers(1, 3000), 3))
    # On faces and corners of cells, and along the axes, where rounding and ties decide.
    snapped = rng.random(points.shape) < rng.choice([0, 0.5, 1])
    points = np.where(snapped, np.round(points / cell_m) * cell_m, points)
    points = np.where(rng.random(points.shape) < 0.1, origin, points)
    points[0] = origin + 0.01
    return Cloud(points.astype(np.float32), Pose(translation=origin))


def assert_direct_and_equal(clouds, profile):
    mapper = Mapper(profile)
    for cloud in clouds:
        mapper.insert(cloud)
    mapper.finish(Pose())
    assert mapper.nodes == 0
    assert_equal_to_octomap(clouds, profile)


@given(rng=generators)
def test_the_file_is_octomaps_byte_for_byte(setup, rng):
    cell_m = rng.choice([0.015, 0.025, 0.1])
    origin = rng.uniform(-1, 1, 3) * rng.choice([0, 0.1, 30])
    origins = origin + rng.normal(0, rng.choice([0, 0.1]), (rng.choice([1, 2, 3, MAX_FRAMES]), 3))
    odds = {
        "hit": rng.choice([0.6, 0.7, 0.97]),
        "clamp_max": rng.choice([0.85, 0.97, 0.9999]),
        "occupied_above": rng.choice([0.3, 0.5, 0.7, 0.8]),
    }
    assert_direct_and_equal(
        [random_cloud(rng, each, cell_m) for each in origins],
        with_map(setup, resolution_m=cell_m, max_range_m=0.8, **odds),
    )


def test_equal_blocks_stay_apart_where_octomap_stops_merging(setup):
    def filled(side):
        centres = (np.indices((side,) * 3).reshape(3, -1).T + 0.5) * setup.cell_m
        return Cloud(centres.astype(np.float32), Pose(translation=centres[0]))

    # Eight blocks of eight cells, of which one has had two hits: no cells are left to merge.
    assert_direct_and_equal([filled(4), filled(2)], setup.profile)


@pytest.mark.parametrize(
    ("points", "frames", "changes"),
    [
        (0, 1, {}),
        (9, 2, {"max_range_m": 0.1}),
        (9, MAX_FRAMES + 2, {}),
        (9, 3, {"clamp_min": 0.8, "occupied_above": 0.85}),
    ],
)
def test_what_the_shortcut_cannot_take_goes_to_octomap(setup, points, frames, changes):
    cloud = Cloud(np.random.default_rng(0).uniform(1, 2, (points, 3)).astype(np.float32), Pose())
    assert_equal_to_octomap([cloud] * frames, with_map(setup, **changes))
