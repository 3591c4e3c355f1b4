import pytest

from openral_census.truth.classes import Classification, gravest
from support.rig import BACKDROP, CUBE, check_rig, wall, write_profile

DECORATION = 'contype="0" conaffinity="0"'


@pytest.mark.parametrize(
    ("world", "ideal", "live"),
    [
        (wall(-0.002), "real_contact", "real_contact"),
        (wall(0.0004), "contact_unresolved", "contact_unresolved"),
        (wall(0.0011), "within_envelope", "within_envelope"),
        (wall(0.01, 'margin="0.05"'), "within_envelope", "within_envelope"),
        (wall(0.03), "genuinely_clear", "genuinely_clear"),
        (wall(0.01, DECORATION), "genuinely_clear", "UNEXPLAINED"),
        (wall(0.01, 'rgba="1 1 1 0"'), "within_envelope", "genuinely_clear"),
    ],
)
def test_each_class_on_a_wall_at_a_known_gap(tmp_path, world, ideal, live):
    record = check_rig(tmp_path, BACKDROP + world)
    for grid, expected in (("ideal", ideal), ("live", live)):
        assert record[grid]["classification"] == expected
        assert record[grid]["stops"] == (expected != "genuinely_clear")


def test_a_contact_names_its_body_and_depth(tmp_path):
    ball = '<geom size="0.05"/>'  # MuJoCo 3.3.1 reports half the depth between two boxes.
    link = check_rig(tmp_path, wall(-0.002), link=ball)["links"]["head"]
    assert (link["contact_bodies"], link["certified_gap_m"]) == (["wall"], 0)
    assert link["contact_depth_m"] == pytest.approx(0.002)


def test_the_margin_counts_in_the_verdict_and_the_budget(tmp_path):
    profile = write_profile(tmp_path, kernel={"margin_m": 0.03})
    record = check_rig(tmp_path, wall(0.04), profile=profile)
    assert record["ideal"]["kernel_min_m"] == pytest.approx(0.024)
    assert record["ideal"]["classification"] == "within_envelope"


def test_the_gravest_class_wins():
    order = ["UNEXPLAINED", "real_contact", "contact_unresolved", "within_envelope"]
    for position, name in enumerate(order):
        assert gravest(map(Classification, ["genuinely_clear", *order[position:][::-1]])) == name


def test_a_part_with_no_box_is_measured_and_gives_no_verdict(tmp_path):
    probe = '<body name="probe" pos="0.2 0 0"><geom size="0.055"/></body>'
    record = check_rig(tmp_path, wall(0.2), link=CUBE + probe)
    assert record["unchecked_parts"]["probe"]["contact_bodies"] == ["wall"]
    assert record["live"]["classification"] == "genuinely_clear"


def test_a_camera_that_sees_nothing_gives_unknown_not_clear(tmp_path):
    record = check_rig(tmp_path, wall(0.1, 'rgba="1 1 1 0"'))
    assert (record["status"], record["live"]) == ("unknown", None)
    assert "saw nothing" in record["reason"]
    assert record["links"]["head"]["live_classification"] is None
    assert record["ideal"]["stops"] is False


def test_a_threshold_that_one_frame_cannot_reach_gives_unknown(tmp_path):
    record = check_rig(tmp_path, profile=write_profile(tmp_path, map={"occupied_above": 0.8}))
    assert record["status"] == "unknown"
    assert "occupied_above" in record["reason"]


def test_a_room_beyond_the_grid_gives_unknown(tmp_path):
    record = check_rig(tmp_path, wall(1.5))
    assert (record["status"], record["live"]) == ("unknown", None)
    assert "lies outside it" in record["reason"]


def test_a_link_beyond_the_grid_is_not_clear_on_either(tmp_path):
    below = write_profile(tmp_path, bridge={"size": [64, 64, 20]})
    record = check_rig(tmp_path, BACKDROP + wall(0.005), profile=below)
    assert (record["status"], record["ideal"], record["live"]) == ("unknown", None, None)
    assert "does not reach head" in record["reason"]
    assert record["links"]["head"]["certified_gap_m"] == pytest.approx(0.005)

    halfway = write_profile(tmp_path, bridge={"size": [64, 64, 32]})
    assert "head: its shape leaves the grid" in check_rig(tmp_path, profile=halfway)["warnings"][0]


def test_a_link_buried_in_a_solid_that_it_cannot_collide_with_is_in_contact(tmp_path):
    block = '<geom type="box" size="10 10 10" contype="2" conaffinity="2" rgba="0 0 0 0"/>'
    record = check_rig(tmp_path, block)
    assert (record["verdict"], record["links"]["head"]["contact_bodies"]) == ("contact", ["world"])
    assert record["links"]["head"]["sampled_gap_m"] == pytest.approx(9.45, abs=0.01)
