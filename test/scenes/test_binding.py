"""A manifest's joints and camera, in a scene that names or builds them otherwise."""

import re

import mujoco
import pytest
import yaml

from openral_census import InputError
from support.arm import JOINTS, arm_manifest, arm_mjcf
from support.august import check_scene
from support.derived import arm, derive, mjcf
from support.rig import write_yaml

ORTHOGRAPHIC = (
    'projection="orthographic"'
    if hasattr(mujoco.MjModel, "cam_projection")
    else 'orthographic="true"'
)


def prefixed(text, prefix):
    return re.sub(f'name="({"|".join(JOINTS)})"', rf'name="{prefix}\1"', text)


def check(folder, text, own_prefix="", **options):
    manifest = arm_manifest()
    for joint in manifest["joints"]:
        joint["name"] = own_prefix + joint["name"]
    (folder / "s.xml").write_text(text)
    return check_scene(folder / "s.xml", robot=write_yaml(folder / "r.yaml", manifest), **options)


@pytest.mark.parametrize(("own", "theirs"), [("", "robot0_"), ("my_", ""), ("my_", "left/ur:")])
def test_joints_may_differ_by_one_prefix(tmp_path, own, theirs):
    record = check(tmp_path, prefixed(arm_mjcf({"elbow": -1.5}), theirs), own)
    assert (record["verdict"], record["joint_positions"][f"{own}elbow"]) == ("clear", -1.5)
    assert any(f"{theirs}shoulder is taken as {own}shoulder" in w for w in record["warnings"])


def test_two_prefixes_that_fit_are_not_guessed_between(tmp_path):
    other = "".join(f'<body><joint name="b_{name}"/><geom size="0.01"/></body>' for name in JOINTS)
    text = re.sub("<keyframe>.*</keyframe>", "", prefixed(arm_mjcf({}), "a_"))
    with pytest.raises(InputError, match="prefixes 'a_', 'b_'"):
        check(tmp_path, text.replace("</worldbody>", f"{other}</worldbody>"))


def test_an_orthographic_camera_is_never_taken_for_a_depth_camera(tmp_path):
    text = mjcf(arm(), f'<camera name="above" pos="0 0 0.9" fovy="60" {ORTHOGRAPHIC}/>')
    assert "added" in derive(text).choices[-1]
    with pytest.raises(InputError, match="above is orthographic"):
        derive(text, camera="above")

    manifest = yaml.safe_load(derive(text).text) | {"sensors": []}
    robot = write_yaml(tmp_path / "r.yaml", manifest)
    (scene := tmp_path / "s.xml").write_text(text)
    assert check_scene(scene, robot=robot)["verdict"] == "unknown"
    with pytest.raises(InputError, match="above is orthographic"):
        check_scene(scene, robot=robot, camera="above")
