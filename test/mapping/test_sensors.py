"""Which cameras feed the map."""

import re
from unittest import mock

import pytest

from openral_census import InputError
from openral_census.mapping import camera
from support.arm import ROD, TABLE, write_arm
from support.august import check_scene, load_setup
from support.rig import BACKDROP, check_rig, manifest, wall, write_profile, write_rig

BEHIND = '<body name="back" pos="-0.065 0 0.5"><geom type="box" size="0.01 0.21 0.21"/></body>'
SCREEN = '<geom type="box" pos="-0.25 0 0.5" size="0.01 2 2"/>'


def two_eyed():
    robot = manifest()
    placement = {
        "parent_body": "pedestal",
        "pos": [0.6, 0, 0.5],
        "target": [0, 0, 0.5],
        "fovy_deg": 53,
    }
    robot["sensors"].append(
        robot["sensors"][0] | {"name": "rear", "frame_id": "rear", "sim_placement": placement}
    )
    return robot


def test_one_sensor_feeds_the_map_and_several_need_a_choice(tmp_path):
    with pytest.raises(InputError, match=r"2 depth sensors \(eye, rear\).*sensor.name"):
        check_rig(tmp_path, SCREEN + BEHIND, robot=two_eyed())
    for name, stops in (("eye", False), ("rear", True)):
        profile = write_profile(tmp_path, sensor={"name": name})
        record = check_rig(tmp_path, SCREEN + BEHIND, robot=two_eyed(), profile=profile)
        assert (record["cameras"], record["live"]["stops"]) == ([name], stops)


def test_a_fixed_base_maps_in_its_own_frame_and_only_what_it_can_reach(tmp_path):
    """The same room, moved and turned in the world, gives the same map."""
    profile = write_profile(tmp_path, "current", map={"max_range_m": 2.0})
    scene, robot = write_rig(tmp_path, BACKDROP + wall(0.02))
    moved = tmp_path / "moved.xml"
    frame = '<worldbody><frame pos="3.004 -2.007 0.3" euler="0 0 31">'
    moved.write_text(
        scene.read_text()
        .replace("<worldbody>", frame)
        .replace("</worldbody>", "</frame></worldbody>")
    )
    here, there = (check_scene(each, robot=robot, profile=profile) for each in (scene, moved))
    assert here["live"]["kernel_min_m"] == pytest.approx(0.06 - 0.051)
    assert there["live"]["kernel_min_m"] == pytest.approx(here["live"]["kernel_min_m"])
    # The reach box is 244 mm wide and 202 mm high. Of the wall and the backdrop, only that is left.
    assert 0 < here["occupied_leaves"] <= 18 * 15

    beyond = check_rig(tmp_path, BACKDROP, profile=profile)
    assert beyond["verdict"] == "unknown"
    assert "the box that the arm can reach" in beyond["reason"]


def test_the_maps_range_is_the_diameter_of_the_robots_reach(tmp_path):
    profile = load_setup(write_rig(tmp_path)[1], "current").profile
    assert profile.map.max_range_m == 2 * profile.bridge.radius_m == pytest.approx(0.278)


def test_the_self_filter_removes_the_returns_near_the_kernels_shapes(tmp_path):
    def least_m(**sensor):
        profile = write_profile(
            tmp_path, sensor=sensor, map={"resolution_m": 0.0125}, bridge={"size": [128] * 3}
        )
        return check_rig(tmp_path, wall(0.003), profile=profile)["live"]["kernel_min_m"]

    assert least_m() < 0 < least_m(self_filter_m=0.02)


def test_a_robot_with_no_sensor_uses_the_first_fixed_camera_or_the_one_named(tmp_path):
    on_hand = (ROD, ROD, ROD + '<camera name="wrist" pos="0.3 0 0.05"/>')
    side = '<camera name="side" pos="0.3 -1 0.6" xyaxes="1 0 0 0 0.4 1"/>'
    scene, robot = write_arm(tmp_path, world=TABLE + side, rods=on_hand)
    assert check_scene(scene, robot=robot)["cameras"] == ["above"]
    assert check_scene(scene, robot=robot, camera="wrist")["cameras"] == ["wrist"]
    with pytest.raises(InputError, match="did you mean 'side'"):
        check_scene(scene, robot=robot, camera="sied")

    scene.write_text(re.sub('<camera name="(above|side)".*?/>', "", scene.read_text()))
    record = check_scene(scene, robot=robot)
    assert record["verdict"] == "unknown"
    assert "--camera" in record["reason"]


def test_a_stop_costs_one_depth_frame(tmp_path):
    with mock.patch.object(camera, "cast_rays", wraps=camera.cast_rays) as cast:
        record = check_rig(
            tmp_path,
            BACKDROP
            + wall(0.005)
            + wall(0.2, 'contype="0" conaffinity="0"')
            .replace('"wall"', '"picture"')
            .replace('"plate"', '"canvas"'),
        )
    assert record["live"]["waterfall_m"]
    assert sum(len(call.args[3]) for call in cast.call_args_list) == 3


def test_a_sensor_with_no_intrinsics_is_left_out_and_named(tmp_path):
    robot = two_eyed()
    del robot["sensors"][1]["intrinsics"]
    record = check_rig(tmp_path, robot=robot)
    assert (record["cameras"], record["warnings"]) == (
        ["eye"],
        ["sensors[1].intrinsics: missing, so rear feeds no map"],
    )
