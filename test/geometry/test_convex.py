import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from openral_census.geometry.convex import furthest_point, separate
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from support.shapes import CONVEX_KINDS, coal_gap, convex_kinds, generators, random_shape


@settings(max_examples=max(600, settings().max_examples))
@given(generators, convex_kinds, st.sampled_from([*CONVEX_KINDS, Kind.PLANE]))
def test_the_bounds_meet_at_coals_distance(rng, first_kind, second_kind):
    first = random_shape(rng, first_kind, spread=0.1)
    second = random_shape(rng, second_kind, largest=rng.choice([0.08, 0.4]))
    found = separate(first, second)
    assert found.upper_m == pytest.approx(coal_gap(first, second), abs=1e-6)
    assert 0 <= found.upper_m - found.lower_m < 1e-7


@given(generators, convex_kinds, convex_kinds)
def test_the_proof_holds(rng, first_kind, second_kind):
    first, second = random_shape(rng, first_kind), random_shape(rng, second_kind)
    found = separate(first, second)
    assert np.linalg.norm(found.on_second - found.on_first) == pytest.approx(
        found.upper_m, abs=1e-12
    )
    for shape, witness in ((first, found.on_first), (second, found.on_second)):
        speck = Shape(Kind.SPHERE, np.full(3, 1e-7), Pose(translation=witness))
        assert coal_gap(speck, shape) < 1e-7
    if found.lower_m > 0:
        across = furthest_point(second, -found.normal) - furthest_point(first, found.normal)
        assert across @ found.normal >= found.lower_m - 1e-12


@given(generators, convex_kinds, st.sampled_from([1e-6, 1.5e-4, 0.03]))
def test_a_hairline_gap_to_a_wall_far_from_the_origin_is_certified(rng, kind, gap):
    part = random_shape(rng, kind)
    face = furthest_point(part, np.array([1.0, 0.0, 0.0]))[0] + gap
    wall = Shape(Kind.BOX, np.array([0.02, 3.0, 1.5]), Pose.from_xyz_rpy((face + 0.02, 1.0, 0.3)))
    away = Pose.from_xyz_rpy((7, -9, 1), (0, 0, rng.uniform(-3, 3)))
    found = separate(part.moved(away), wall.moved(away))
    assert (found.lower_m, found.upper_m) == pytest.approx((gap, gap), abs=1e-7)


@pytest.mark.parametrize("kind", CONVEX_KINDS)
def test_a_shape_wholly_inside_another_overlaps(kind):
    room = Shape(Kind.BOX, np.ones(3), Pose())
    found = separate(random_shape(np.random.default_rng(0), kind), room)
    assert (found.lower_m, found.upper_m) == (0, 0)
