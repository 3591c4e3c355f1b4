"""Which cameras feed the map."""

import re
from unittest import mock

import pytest

from openral_census import InputError, check_scene
from openral_census.mapping import camera
from support.arm import ROD, TABLE, write_arm
from support.rig import BACKDROP, check_rig, manifest, wall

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


def test_every_sensor_feeds_the_one_map(tmp_path):
    one, two = (
        check_rig(tmp_path, SCREEN + BEHIND, robot=robot) for robot in (manifest(), two_eyed())
    )
    assert (one["cameras"], one["live"]["stops"]) == (["eye"], False)
    assert (two["cameras"], two["live"]["stops"]) == (["eye", "rear"], True)
    assert two["cloud_points"] == 2 * one["cloud_points"]
    assert two["live"]["backing"]["body"] == "back"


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
    assert (record["verdict"], "--camera" in record["reason"]) == ("unknown", True)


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
