"""Each cause, on a scene in which only it can be the answer.

The rig's link ends at x = 50 mm and its box at 51 mm. Cells start at multiples of 25 mm.
"""

import numpy as np
import pytest

from openral_census.robot.shapes import DOP_AXES
from openral_census.scenes.state import State
from openral_census.truth.waterfall import deciding_step
from support.rig import BACKDROP, check_rig, manifest, mjcf, wall, write_profile
from support.traffic import Bench, joint_state, voxels

DECORATION = 'contype="0" conaffinity="0"'
UNSEEN = 'rgba="1 1 1 0"'
STEPS = ["link_shape", "quantisation", "unseen", "decoration", "bridge_dilation", "remainder"]


def assert_waterfall(live, cause, mesh_gap_mm, **steps_mm):
    expected = {"mesh_gap": mesh_gap_mm, **dict.fromkeys(STEPS, 0), **steps_mm}
    found = {name: term * 1000 for name, term in live["waterfall_m"].items()}
    assert (live["cause"], found) == (cause, pytest.approx(expected, abs=1e-3))
    assert sum(live["waterfall_m"].values()) == pytest.approx(live["kernel_min_m"], abs=1e-12)


def boxed(half_x_m, **more):
    robot = manifest()
    robot["collision_geometry"][0]["shape"]["half_extents_m"][0] = half_x_m
    robot["collision_geometry"][0] |= more
    return robot


def test_contact(tmp_path):
    live = check_rig(tmp_path, wall(-0.002))["live"]
    assert_waterfall(live, "contact", 0, link_shape=-3, quantisation=-23)


def test_link_shape(tmp_path):
    live = check_rig(tmp_path, wall(0.03), robot=boxed(0.09))["live"]
    assert_waterfall(live, "link_shape", 30, link_shape=-40, quantisation=-5)
    assert live["backing"] == {"geom": "plate", "body": "wall", "solid": True}


def test_quantisation(tmp_path):
    live = check_rig(tmp_path, wall(0.02))["live"]
    assert_waterfall(live, "quantisation", 20, link_shape=-1, quantisation=-20)


def test_decoration_and_the_stop_stays_unexplained(tmp_path):
    live = check_rig(tmp_path, BACKDROP + wall(0.01, DECORATION))["live"]
    assert (live["cause"], live["classification"]) == ("decoration", "UNEXPLAINED")
    assert live["backing"] == {"geom": "plate", "body": "wall", "solid": False}
    fall = live["waterfall_m"]
    assert fall["mesh_gap"] == pytest.approx(0.64)
    assert fall["decoration"] < -0.6
    assert (fall["bridge_dilation"], fall["remainder"]) == (0, 0)


def test_a_skin_over_an_invisible_solid_is_not_blamed(tmp_path):
    skin = wall(0.02, DECORATION).replace('"wall"', '"front"').replace('"plate"', '"skin"')
    live = check_rig(tmp_path, skin + wall(0.02, UNSEEN))["live"]
    assert (live["cause"], live["backing"]["geom"]) == ("quantisation", "plate")


def test_a_solid_backs_its_cell_though_a_skin_hides_it(tmp_path):
    skin = wall(0.0185, DECORATION).replace('"wall"', '"front"').replace('"plate"', '"skin"')
    live = check_rig(tmp_path, skin + wall(0.02))["live"]
    assert (live["cause"], live["backing"]["geom"]) == ("quantisation", "plate")


def test_a_curtain_that_hides_every_solid_invents_no_figure(tmp_path):
    live = check_rig(tmp_path, BACKDROP + wall(0.01, DECORATION).replace("0.21 0.21", "2 2"))[
        "live"
    ]
    assert_waterfall(live, "decoration", 640, link_shape=-1, quantisation=-15, decoration=-625)


def test_a_link_buried_out_of_sight_is_a_blind_spot(tmp_path):
    record = check_rig(
        tmp_path, BACKDROP + f'<geom type="box" size=".3 .3 .3" pos="0 0 .5" {UNSEEN}/>'
    )
    assert (record["ideal"]["stops"], record["links"]["head"]["blind_spot"]) == (False, True)


def test_an_unseen_solid_is_not_blamed_for_decoration_on_the_other_side(tmp_path):
    behind = wall(-0.13, UNSEEN).replace('"wall"', '"rear"').replace('"plate"', '"glass"')
    record = check_rig(tmp_path, BACKDROP + behind + wall(0.01, DECORATION))
    assert (record["ideal"]["stops"], record["live"]["cause"]) == (True, "decoration")
    assert record["live"]["waterfall_m"]["unseen"] > 0.6


def test_bridge_dilation(tmp_path):
    """The wall, at 68 mm, is in the grid's cell from 60 mm and the octree's from 50 mm."""
    profile = write_profile(tmp_path, bridge={"origin_m": [-0.79, -0.8, -0.3]})
    record = check_rig(tmp_path, wall(0.018), profile=profile)
    assert not record["ideal"]["stops"]
    steps = {"link_shape": -1, "quantisation": -8, "bridge_dilation": -25}
    assert_waterfall(record["live"], "bridge_dilation", 18, **steps)
    assert record["live"]["backing"]["geom"] == "plate"


@pytest.mark.parametrize("with_hull", [True, False])
def test_tight_geometry_is_the_link_shape(tmp_path, with_hull):
    corners = (np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1) * [0.053, 0.05, 0.05]
    reach = (corners @ DOP_AXES.T).max(axis=0)
    tight = {"dop_lo_m": (-reach).tolist(), "dop_hi_m": reach.tolist()}
    tight |= {"hull_vertices_m": corners.tolist()} if with_hull else {}
    profile = write_profile(tmp_path, kernel={"tight_geometry": True})
    record = check_rig(
        tmp_path, wall(0.02), robot=boxed(0.09, tight_geometry=tight), profile=profile
    )
    assert_waterfall(record["live"], "quantisation", 20, link_shape=-3, quantisation=-20)


def test_with_no_solid_at_all_there_is_a_cause_and_no_mesh_gap(tmp_path):
    live = check_rig(tmp_path, wall(0.01, DECORATION))["live"]
    assert (live["cause"], live["waterfall_m"]) == ("decoration", None)


def monitored(folder, world, cells, **options):
    (folder / "scene.xml").write_text(mjcf(world, **options))
    bench = Bench(folder, state=State("rig", 1, file=folder / "scene.xml"))
    bench.send(joint_state(swivel=0.0), voxels(cells))
    return bench.stops[0]["live"]


SMALL_LINK = '<geom name="cube" type="box" size="0.03 0.03 0.03"/>'


def test_phantom(tmp_path):
    live = monitored(tmp_path, wall(0.21), [2, 10], link=SMALL_LINK)
    steps = {"link_shape": -21, "quantisation": -10, "remainder": -200}
    assert_waterfall(live, "phantom", 230, **steps)
    assert (live["backing"], live["classification"]) == (None, "UNEXPLAINED")


def test_self_observation(tmp_path):
    live = monitored(tmp_path, wall(0.21), [1, 10], link=SMALL_LINK)
    assert (live["cause"], live["backing"]["geom"]) == ("self_observation", "cube")


@pytest.mark.parametrize(("kind", "cause"), [("", "quantisation"), (DECORATION, "decoration")])
def test_a_deployments_cell_that_the_scene_backs_is_neither(tmp_path, kind, cause):
    live = monitored(tmp_path, BACKDROP + wall(0.01, kind), [2])
    assert (live["cause"], live["backing"]["geom"]) == (cause, "plate")
    assert live["waterfall_m"]["remainder"] == 0


def test_the_cause_is_the_last_step_to_go_under_the_margin():
    assert deciding_step([0.03, -0.01, -0.02, 0.2, 0.01, -0.01, -0.01], 0.0) == "bridge_dilation"
    assert deciding_step([0.03, -0.01, -0.02, 0.2, 0.01, -0.01, -0.01], 0.01) == "decoration"


@pytest.mark.parametrize(
    ("world", "blind"),
    [
        (wall(0.01, UNSEEN), True),
        (wall(0.01), False),
        (wall(0.03), False),
        (wall(0.3, UNSEEN), False),
    ],
)
def test_a_near_solid_that_the_map_lacks_is_a_blind_spot(tmp_path, world, blind):
    record = check_rig(tmp_path, BACKDROP + world)
    assert record["links"]["head"]["blind_spot"] is blind
    assert any("live map does not hold" in warning for warning in record["warnings"]) is blind
