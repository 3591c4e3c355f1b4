"""A fix in OpenRAL's scene YAML poses the robot as the fix does."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

from openral_census.base.errors import InputError
from openral_census.repair.scene_yaml import open_scene_yaml
from openral_census.scenes.state import State
from openral_census.sim.world import load_world
from support.august import load_setup
from support.cart import write_cart
from support.rig import write_rig, write_yaml

JOINTS = "scene.backend_options.initial_joint_positions"
AT_ORIGIN = {"xyz": [0, 0, 0], "quat_xyzw": [0, 0, 0, 1]}
TURNED = '<actuator><motor joint="swivel"/></actuator><keyframe><key name="reset" qpos="0.5"/></keyframe>'


@pytest.fixture
def rig_yaml(tmp_path):
    scene, robot = write_rig(tmp_path, extra=TURNED)

    def open_with(scene_id="push", **options):
        file = write_yaml(
            tmp_path / "a.yaml", {"scene": {"id": scene_id, "backend_options": options}}
        )
        return open_scene_yaml(file, State("rig", 1, file=scene), load_setup(robot).robot)

    return open_with


def test_joints_are_given_in_the_files_own_degrees(rig_yaml):
    posed = rig_yaml(
        initial_joint_positions=[10 - 2 * math.degrees(0.5)],
        joint_units="degrees",
        joint_signs=[-1],
        joint_scales=[2],
        joint_offsets_deg=[10],
    )
    assert posed.changes(SimpleNamespace(readings={"swivel": math.pi / 2})) == {JOINTS: [-170]}
    assert posed.changes(SimpleNamespace(readings={"swivel": 0.5})) == {}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "has neither base_pose nor"),
        ({"initial_joint_positions": [0.6]}, "puts joint swivel at 0.6000, but .* at 0.5000"),
        ({"initial_joint_positions": [0.5, 0]}, "2 values for the state's 1 actuators"),
        ({"initial_joint_positions": [0.5], "joint_units": "turns"}, "joint_units"),
        ({"scene_id": "robocasa/OpenDrawer"}, "takes no pose"),
    ],
)
def test_a_file_that_does_not_pose_the_state_is_refused(rig_yaml, options, words):
    with pytest.raises(InputError, match=words):
        rig_yaml(**options)


def test_the_new_mount_puts_the_robot_where_its_base_joints_would(tmp_path):
    state, setup = write_cart(tmp_path, "")
    keyed = '</worldbody><keyframe><key name="reset" qpos="0.3 0.1 0.2 0.4"/></keyframe>'
    text = state.file.read_text().replace("</worldbody>", keyed)
    state.file.write_text(text)
    file = write_yaml(tmp_path / "a.yaml", {"scene": {}, "base_pose": AT_ORIGIN})
    posed = open_scene_yaml(file, state, setup.robot)
    assert posed.allowed_move(None) == "base"
    with pytest.raises(InputError, match=r"has no .*initial_joint_positions"):
        posed.allowed_move("arm")

    readings = {"cart_x": 0.25, "cart_y": 0.2, "cart_yaw": -0.3, "swivel": 0.4}
    wanted = load_world(state, setup.robot).at(readings).odom_from_base
    changes = posed.changes(SimpleNamespace(readings=readings))
    xyz, wxyz = changes["base_pose.xyz"], np.roll(changes["base_pose.quat_xyzw"], 1)
    mount = f'pos="{" ".join(map(str, xyz))}" quat="{" ".join(map(str, wxyz))}"'
    state.file.write_text(text.replace('name="stand"', f'name="stand" {mount}'))
    found = load_world(state, setup.robot).at().odom_from_base
    assert found.translation == pytest.approx(wanted.translation)
    assert found.rotation == pytest.approx(wanted.rotation)
    with pytest.raises(InputError, match="base_pose is not where"):
        open_scene_yaml(file, state, setup.robot)
