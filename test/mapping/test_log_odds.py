"""The map, against OctoMap itself."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given

from openral_census.geometry.pose import Pose
from openral_census.mapping.cloud import Cloud
from openral_census.mapping.mapper import Mapper
from support.shapes import generators
from support.twins import assert_equal_to_octomap


def with_map(setup, **changes):
    return replace(setup.profile, map=setup.profile.map.model_copy(update=changes))


def random_cloud(rng, origin, cell_m):
    points = origin + rng.normal(0, rng.choice([0.03, 0.5]), (rng.integers(1, 1000), 3))
    # On faces and corners of cells, and along the axes, where rounding and ties decide.
    snapped = rng.random(points.shape) < rng.choice([0, 0.5, 1])
    points = np.where(snapped, np.round(points / cell_m) * cell_m, points)
    points = np.where(rng.random(points.shape) < 0.1, origin, points)
    points[0] = origin + 0.01
    return Cloud(points.astype(np.float32), Pose(translation=origin))


@given(rng=generators)
def test_the_map_is_octomaps_after_every_frame_and_so_is_its_file(setup, rng):
    cell_m = rng.choice([0.015, 0.025, 0.1])
    origin = rng.uniform(-1, 1, 3) * rng.choice([0, 0.1, 30])
    origins = origin + rng.normal(0, rng.choice([0, 0.1]), (rng.choice([1, 1, 2, 3, 9]), 3))
    odds = {
        "hit": rng.choice([0.6, 0.7, 0.97]),
        "clamp_max": rng.choice([0.85, 0.97, 0.9999]),
        "occupied_above": rng.choice([0.3, 0.5, 0.7, 0.8]),
    }
    assert_equal_to_octomap(
        [random_cloud(rng, each, cell_m) for each in origins],
        with_map(setup, resolution_m=cell_m, max_range_m=0.8, **odds),
        after_every_frame=True,
    )


def test_blocks_of_unequal_odds_hold_the_same_cells(setup):
    def filled(side):
        centres = (np.indices((side,) * 3).reshape(3, -1).T + 0.5) * setup.cell_m
        return Cloud(centres.astype(np.float32), Pose(translation=centres[0]))

    # Eight blocks of eight cells, of which one has had two hits: no cells are left to merge.
    assert_equal_to_octomap([filled(4), filled(2)], setup.profile)


@pytest.mark.parametrize(
    ("points", "frames", "changes"),
    [
        (0, 1, {}),
        (9, 2, {"max_range_m": 0.1}),
        (9, 9, {}),
        (9, 3, {"clamp_min": 0.8, "occupied_above": 0.85}),
    ],
)
def test_no_points_no_hits_and_odd_settings(setup, points, frames, changes):
    cloud = Cloud(np.random.default_rng(0).uniform(1, 2, (points, 3)).astype(np.float32), Pose())
    assert_equal_to_octomap([cloud] * frames, with_map(setup, **changes))


def test_repeated_frames_clamp_and_clear_as_in_octomap(setup):
    rng, origin = np.random.default_rng(0), np.zeros(3)
    clouds = [random_cloud(rng, origin, setup.cell_m) for _ in range(3)]
    order = [0] * 12 + list(rng.integers(0, 3, 8)) + [2] * 11
    assert_equal_to_octomap([clouds[n] for n in order], setup.profile, after_every_frame=True)


def test_a_map_that_is_kept_is_not_changed_by_later_frames(setup):
    rng, mapper = np.random.default_rng(0), Mapper(setup.profile)
    mapper.insert(random_cloud(rng, np.zeros(3), setup.cell_m))
    kept, then = mapper.keep(), mapper.finish(Pose()).capture
    mapper.insert(random_cloud(rng, np.zeros(3), setup.cell_m))
    assert kept.as_file()[0] == then != mapper.finish(Pose()).capture
