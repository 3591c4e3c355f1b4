"""Objects that the gantry carries."""

import numpy as np
import pytest

from openral_census import read_run
from support.gantry import OPEN, SHELF, row, write_gantry

CUBE = "attached:cube"
REST = 0.03
# Held from the first step, so that the camera never sees it.
LIFT = [row(0, z) for z in np.linspace(REST, 0.1, 6)]


def towards_the_shelf(*xs):
    return [*LIFT, *(row(x, 0.1) for x in xs)]


def test_a_carried_cube_stops_at_the_shelfs_cells_and_is_classified_by_its_own_mesh(
    follow, tmp_path
):
    """The shelf's face is at x = 0.31, in the cell that begins at 0.3."""
    episode = follow(*write_gantry(tmp_path, towards_the_shelf(0.2, 0.279, 0.282, 0.2)))
    stop, record = episode["first_stop"], episode["first_stop"]["record"]
    assert (stop["step"], stop["time_s"], episode["latching_step"]) == (8, 0.4, 8)
    assert episode["carried"] == [{"name": "cube", "first": 0, "last": 9}]
    assert episode["clearance_m"][7:9] == pytest.approx([0.001, -0.002], abs=1e-6)
    assert record["live"]["kernel_pair"]["link"] == CUBE
    own = record["links"][CUBE]
    assert (own["certified_body"], own["certified_gap_m"]) == ("shelf", pytest.approx(0.008))
    assert (own["live_classification"], own["cause"]) == ("within_envelope", "quantisation")
    assert sum(own["waterfall_m"].values()) == pytest.approx(-0.002, abs=1e-6)


def test_a_cube_in_the_shelf_is_a_real_contact(follow, tmp_path):
    record = follow(*write_gantry(tmp_path, towards_the_shelf(0.295)))["first_stop"]["record"]
    assert (record["live"]["classification"], record["live"]["cause"]) == (
        "real_contact",
        "contact",
    )
    assert record["links"][CUBE]["contact_depth_m"] == pytest.approx(0.005, abs=1e-5)


def test_the_table_is_exempt_until_the_cube_has_left_it(follow, tmp_path):
    assert follow(*write_gantry(tmp_path, LIFT))["verdict"] == "clear"
    stop = follow(*write_gantry(tmp_path, [*LIFT, row(0, REST + 0.005)]))["first_stop"]
    assert (stop["step"], stop["record"]["payloads"][CUBE]["support"]) == (6, None)
    assert stop["record"]["links"][CUBE]["certified_gap_m"] == pytest.approx(0.005)


def test_a_stop_beside_the_support_is_not_blamed_on_touching_it(follow, tmp_path):
    episode = follow(*write_gantry(tmp_path, [row(0, REST), row(0.282, REST + 0.0001)]))
    record = episode["first_stop"]["record"]
    assert record["payloads"][CUBE]["cells"]["exempt_by_support"] > 0
    own = record["links"][CUBE]
    assert (own["certified_body"], own["live_classification"]) == ("shelf", "within_envelope")


def test_it_is_carried_only_while_both_jaws_hold_it(follow, tmp_path):
    away = (0, REST)
    rows = [row(0, REST, OPEN), row(0, REST), row(0, REST, 0.003), row(0, REST, OPEN, away)]
    arguments = write_gantry(tmp_path, rows)
    assert follow(*arguments)["carried"] == [{"name": "cube", "first": 1, "last": 2}]
    assert follow(*arguments, "--carry", "none")["carried"] == []
    assert follow(*arguments, "--carry", "cube:2-")["carried"] == [
        {"name": "cube", "first": 2, "last": 3}
    ]


def test_a_declared_place_lets_it_reach_the_shelf_and_a_graze_is_advisory(follow, tmp_path):
    path = towards_the_shelf(0.2, 0.289, *[0.292] * 4)
    assert follow(*write_gantry(tmp_path, path))["first_stop"]["step"] == 7
    episode = follow(*write_gantry(tmp_path, path), "--place", "shelf")
    assert (episode["first_stop"]["step"], episode["latching_step"]) == (8, 11)
    cells = episode["first_stop"]["record"]["payloads"][CUBE]["cells"]
    assert (cells["advisory"], cells["against_target"]) == (True, True)
    assert cells["gap_m"] == pytest.approx(-0.002)
    deep = follow(*write_gantry(tmp_path, towards_the_shelf(0.297)), "--place", "shelf")
    assert deep["latching_step"] == deep["first_stop"]["step"] == 6


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("--carry", "cub"), "valid:"),
        (("--carry", "shelf"), "a solid body that can move"),
        (("--carry", "left"), "is not the robot's"),
        (("--carry", "cube:5-2"), "rising steps"),
        (("--place", "bridg"), "valid:"),
        (("--rate", "0"), "a positive number"),
        (("--duration", "1"), "is for physics"),
    ],
)
def test_what_cannot_be_done_is_refused(refusal, tmp_path, flags, said):
    arguments = write_gantry(tmp_path, LIFT, SHELF)
    assert said in refusal("episode", *arguments, *flags, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_cube_in_what_the_map_lacks_is_a_contact_however_shallow(follow, tmp_path):
    unseen = SHELF.replace('type="box"', 'type="box" rgba="1 1 1 0"')
    assert follow(*write_gantry(tmp_path, towards_the_shelf(0.295), unseen))["verdict"] == "contact"
    episode = follow(*write_gantry(tmp_path, towards_the_shelf(0.305), unseen))
    assert episode["verdicts"][-1] == {"name": "contact", "first": 6, "last": 6}
    (record,) = read_run(tmp_path / "out")
    assert record["live"]["classification"] == "real_contact"
    assert record["links"][CUBE]["contact_depth_m"] == pytest.approx(0.015, abs=1e-5)


def test_more_objects_than_the_kernel_takes_give_no_verdict(follow, tmp_path):
    beads = "".join(
        f'<body name="b{n}" pos="{n / 10} 0.4 0.3" mocap="true"><geom size="0.01"/></body>'
        for n in range(9)
    )
    flags = [part for n in range(9) for part in ("--carry", f"b{n}")]
    episode = follow(*write_gantry(tmp_path, LIFT, beads), *flags)
    assert episode["verdict"] == "unknown"
    assert "9 carried objects are over the kernel's 8" in episode["reason"]


def test_a_cubes_own_stale_cells_are_not_put_down_to_quantising_its_table(follow, tmp_path):
    rows = [row(0.1, 0.3, OPEN, (0, REST + 0.0005)), row(0, REST + 0.0005)]
    record = follow(*write_gantry(tmp_path, rows))["first_stop"]["record"]
    waterfall = record["links"][CUBE]["waterfall_m"]
    assert record["links"][CUBE]["cause"] == "payload_leftover"
    assert waterfall["mesh_gap"] == pytest.approx(0.29)
    assert waterfall["quantisation"] == pytest.approx(-0.01, abs=1e-6)
