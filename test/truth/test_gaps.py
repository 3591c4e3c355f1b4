import numpy as np
import pytest
from hypothesis import given
from scipy.spatial import KDTree

from openral_census.truth.certified import certified_gap
from openral_census.truth.sampled import sampled_gap
from support.rig import BACKDROP, TORUS, check_rig, wall
from support.shapes import CONVEX_KINDS, coal_gap, generators, random_shape, together
from support.twins import all_samples


def random_parts(rng):
    spread = rng.choice([0.07, 0.25])
    part = [random_shape(rng, kind, 0.02, 0.025) for kind in rng.choice(CONVEX_KINDS, 2)]
    return part, [random_shape(rng, kind, spread, 0.03) for kind in CONVEX_KINDS]


@given(generators)
def test_the_sampled_gap_is_the_nearest_of_all_samples(rng):
    part, world = random_parts(rng)

    def nearest(part_spacing, world_spacing, limit):
        own = np.concatenate([all_samples(shape, part_spacing) for shape in part])
        other = np.concatenate([all_samples(shape, world_spacing) for shape in world])
        return min(limit, KDTree(own).query(other, distance_upper_bound=limit)[0].min())

    expected = nearest(0.004, 0.005, np.inf)
    if expected < 0.025:
        expected = nearest(0.001, 0.001, expected)
    found = sampled_gap(part, together(world))
    assert found.gap_m == pytest.approx(expected, abs=1e-12)
    assert np.linalg.norm(found.on_world - found.on_part) == pytest.approx(expected, abs=1e-12)


@given(generators)
def test_the_certified_gap_is_coals_least_over_all_pairs(rng):
    part, world = random_parts(rng)
    expected = min(coal_gap(own, other) for own in part for other in world)
    assert certified_gap(part, together(world)).gap_m == pytest.approx(expected, abs=1e-6)


# Each is 10 mm from the link's +x face or from its underside.
NEAR = {
    "plane": 'type="plane" size="0.1 0.1 1" pos="40 -30 0.44"',
    "sphere": 'type="sphere" size="0.1" pos="0.16 0 0.5"',
    "capsule": 'type="capsule" size="0.03" fromto="0.09 0 0.5 0.3 0.1 0.6"',
    "ellipsoid": 'type="ellipsoid" size="0.04 0.2 0.1" pos="0.1 0.01 0.5"',
    "cylinder": 'type="cylinder" size="0.05 0.2" pos="0.11 0 0.5" euler="30 0 0"',
    "wide disc": 'type="cylinder" size="200 0.22" pos="30 -40 0.22"',
    "planet": 'type="sphere" size="100" pos="0 0 -99.56"',
    "box": 'type="box" size="0.02 0.3 0.3" pos="0.08 0 0.5"',
    "mesh": 'type="mesh" mesh="far" pos="-1.94 -5 -0.5"',
    # A valley, so its hull would swallow the link.
    "hfield": 'type="hfield" hfield="valley" pos="0 0 0.44"',
}
ASSETS = """<asset>
  <mesh name="far" scale="2 5 1" vertex="1 1 1  1.1 0.98 0.9  1.1 1.02 0.9  1.1 1 1.1"/>
  <hfield name="valley" nrow="2" ncol="4" size="0.6 0.3 0.3 0.1" elevation="1 0 0 1 1 0 0 1"/>
</asset>"""


@pytest.mark.parametrize("kind", NEAR)
def test_every_geom_type_is_measured_and_voxelised(tmp_path, kind):
    record = check_rig(tmp_path, f'{BACKDROP}<geom name="near" {NEAR[kind]}/>', extra=ASSETS)
    link = record["links"]["head"]
    assert link["certified_gap_m"] == pytest.approx(0.01, abs=1e-6)
    assert 0.01 - 1e-6 <= link["sampled_gap_m"] <= 0.0101
    assert (link["nearest_geom"], link["contact_bodies"]) == ("near", [])
    assert link["ideal_min_m"] == pytest.approx(-0.001)
    assert record["ideal"]["classification"] == "within_envelope"


def ring_at(x):
    ring = f'<geom name="ring" type="sdf" mesh="torus" pos="{x} 0 0.5"><plugin instance="torus"/></geom>'
    return BACKDROP + ring


def test_a_signed_distance_field_is_unresolved_by_name(tmp_path):
    link = check_rig(tmp_path, ring_at(0.28), extra=TORUS)["links"]["head"]
    assert (link["certified_gap_m"], link["unresolved_geoms"]) == (None, ["ring"])
    assert link["sampled_gap_m"] == pytest.approx(0.03, abs=0.002)
    assert link["certified_lower_m"] < 0.03


def test_a_field_that_is_further_than_something_else_does_not_matter(tmp_path):
    link = check_rig(tmp_path, ring_at(-0.45) + wall(0.02), extra=TORUS)["links"]["head"]
    assert link["certified_gap_m"] == pytest.approx(0.02)


def test_inside_the_opening_of_a_u_both_the_overlap_and_the_gap_are_given(tmp_path):
    outline = [(-2, -2), (2, -2), (2, 2), (1, 2), (1, -1), (-1, -1), (-1, 2), (-2, 2)]
    vertices = [(x / 10, y / 10, z) for z in (0.4, 0.6) for x, y in outline]
    caps = [(0, 1, 4), (1, 2, 4), (2, 3, 4), (0, 4, 5), (0, 5, 7), (5, 6, 7)]
    faces = [cap[::-1] for cap in caps] + [np.add(cap, 8) for cap in caps]
    for a in range(8):
        b = (a + 1) % 8
        faces += [(a, b, b + 8), (a, b + 8, a + 8)]
    text = [" ".join(map(str, np.ravel(values))) for values in (vertices, faces)]
    extra = f'<asset><mesh name="u" vertex="{text[0]}" face="{text[1]}"/></asset>'
    link = check_rig(tmp_path, '<geom type="mesh" mesh="u"/>', extra=extra)["links"]["head"]
    assert link["certified_gap_m"] == 0
    assert link["sampled_gap_m"] == pytest.approx(0.05, abs=2e-4)
    assert link["ideal_classification"] == "real_contact"
