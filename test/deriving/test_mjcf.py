"""What is derived from a MuJoCo model."""

import mujoco
import numpy as np
import pytest
import yaml

from openral_census import InputError
from openral_census.robot.sources.manifest import load_robot
from openral_census.shapes.deriving.manifest import derive_manifest
from support.august import check_scene
from support.derived import arm, derive, mjcf, uncovered_geoms

DOOR = """<body name="cupboard" pos="1 0 0.5"><geom type="box" size="0.1 0.1 0.1"/>
  <body name="door" pos="0 0.2 0"><joint name="hinge"/><geom size="0.05"/></body></body>"""
PEBBLES = "".join(f'<geom size="0.01" pos="{n / 50} 0 {n % 2 / 30}"/>' for n in range(6))
# Every kind of geom, and every way in which a body's frame differs from its joint's.
AWKWARD = mjcf(
    f"""<body name="foot" pos="0.3 -0.2 0.1" euler="0.2 0 1"><geom size="0.05"/>
      <body name="one" pos="0 0 0.5" euler="0 1.5707963267948966 0.3">
        <joint name="offset" pos="0.05 0.02 0" axis="1 2 3" ref="0.4"/>
        <geom type="ellipsoid" size="0.02 0.05 0.08" euler="1 2 3"/>
        <body pos="0.2 0 0"><joint type="slide" axis="0 1 1" ref="0.1" range="-0.1 0.2"/>
          <joint name="second" pos="0 0.1 0" axis="0 1 0"/>
          <geom type="cylinder" size="0.06 0.01"/><geom type="cylinder" size="0.01 0.1"/>
          <body name="empty" pos="0 0.2 0" euler="1 0 0">
            <body name="bolted" pos="0 0 0.1"><geom type="mesh" mesh="wedge" euler="0 1 0"/></body>
            <body name="last" pos="0.2 0 0"><joint name="third"/>{PEBBLES}
              <geom type="capsule" size="0.01 0.1"/><geom type="box" size="0.01 0.02 0.03"/>
    </body></body></body></body></body>""",
    more='<asset><mesh name="wedge" vertex="0 0 0 .1 0 0 0 .05 0 0 0 .02 .1 .1 .1"/></asset>',
)


def written(folder, text, **options):
    (scene := folder / "scene.xml").write_text(text)
    return scene, derive(text, **options).file


def simulation(text, **options):
    return yaml.safe_load(derive(text, **options).text)["simulation"]


def test_shapes_contain_every_geom_at_any_joint_values(tmp_path):
    scene, manifest = written(tmp_path, AWKWARD)
    assert not uncovered_geoms(mujoco.MjModel.from_xml_string(AWKWARD), manifest, poses=10)
    record = check_scene(scene, robot=manifest, joints=[0.3, 0.05, -0.4, 1.0])
    assert (record["verdict"], len(record["warnings"])) == ("clear", 1), record["warnings"]

    thicker = mujoco.MjModel.from_xml_string(AWKWARD.replace("0.02 0.05 0.08", "0.022 0.05 0.08"))
    assert len(uncovered_geoms(thicker, manifest)) == 1


def test_fit_takes_a_robot_whose_links_are_not_at_its_bodies(command, tmp_path):
    scene, _ = written(tmp_path, AWKWARD)
    flags = ("--robot", "auto", "--root", "foot", "--bulge", 0.05, "--write", tmp_path / "fit.yaml")
    assert command("fit", scene, *flags).code == 0
    assert not uncovered_geoms(mujoco.MjModel.from_xml_string(AWKWARD), tmp_path / "fit.yaml")


def test_no_pose_with_a_contact_of_mujocos_is_clear(tmp_path):
    text = mjcf(arm(), '<geom type="box" size="0.1 0.3 0.02" pos="0.35 0 0.3"/>')
    (scene, manifest), verdicts = written(tmp_path, text), set()
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_string(text))
    for data.qpos[:] in np.random.default_rng(0).uniform(-3, 3, (25, 3)):
        mujoco.mj_fwdPosition(model, data)
        verdict = check_scene(scene, robot=manifest, joints=data.qpos.tolist())["verdict"]
        verdicts.add((bool((data.contact.dist < -1e-3).any()), verdict == "clear"))
    assert verdicts >= {(True, False), (False, True)}
    assert (True, True) not in verdicts


def test_a_primitive_is_kept_and_the_base_gets_no_shape():
    document = yaml.safe_load(derive(mjcf(arm())).text)
    rod = {"shape": "capsule", "radius_m": 0.02, "length_m": 0.2}
    shapes = [(entry["link_name"], entry["shape"]) for entry in document["collision_geometry"]]
    assert shapes == [("arm1", rod), ("arm2", rod), ("arm3", rod)]
    assert document["allowed_collision_pairs"] == [["arm1", "arm2"], ["arm2", "arm3"]]


def test_a_link_in_the_robots_own_base_is_a_contact(tmp_path):
    scene, manifest = written(tmp_path, mjcf(arm(pos="0 0 0.3")))
    record = check_scene(scene, robot=manifest, joints=[1.9, 1.9, 1.2])
    assert record["verdict"] == "contact"


def test_actuators_mark_the_robot_and_a_motorised_door_stays_furniture():
    text = mjcf(DOOR, arm(), arm("idle", "0 1 0"), motors=["arm_c", "hinge"])
    assert simulation(text)["root_bodies"] == ["arm"]
    assert "these have actuators, but count as furniture: door" in derive(text).choices


def test_without_actuators_the_candidates_are_listed_and_root_chooses():
    text = mjcf(DOOR, arm())
    with pytest.raises(InputError, match=r"--root BODY from: arm \(3 joints\), cupboard \(1 joint"):
        derive(text)
    assert simulation(text, root="arm")["root_bodies"] == ["arm"]


def test_two_arms_are_one_robot_that_is_checked_against_itself(tmp_path):
    text = mjcf(arm("left", "0.3 0 0"), arm("right", "-0.3 0 0"), motors=["left_a", "right_a"])
    scene, manifest = written(tmp_path, text)
    assert not uncovered_geoms(mujoco.MjModel.from_xml_string(text), manifest)
    assert check_scene(scene, robot=manifest)["verdict"] == "clear"
    crossed = check_scene(scene, robot=manifest, joints={"left_a": -0.8, "right_a": 0.8})
    assert (crossed["verdict"], crossed["self_collision"]["stops"]) == ("stop", True)


@pytest.mark.parametrize(
    ("stand", "root"),
    [
        ('<geom type="box" size="0.6 0.6 0.02"/>', "arm"),
        ('<geom type="box" size="0.1 0.1 0.2" contype="0" conaffinity="0"/>', "stand"),
    ],
)
def test_what_the_base_stands_on_is_the_robot_only_if_it_is_merely_drawn(stand, root):
    text = mjcf(f'<body name="stand">{stand}{arm()}</body>')
    assert simulation(text)["root_bodies"] == [root]


def test_a_table_that_holds_the_first_joint_stays_in_the_map(tmp_path):
    scene, manifest = written(tmp_path, mjcf(arm().replace("0.05 0.05 0.05", "0.8 0.8 0.05")))
    record = check_scene(scene, robot=manifest, joints=[2.0, 0, 0])
    assert (record["verdict"], record["live"]["stops"]) == ("stop", True)
    assert "arm" in record["links"]["arm2"]["contact_bodies"]


WHEEL = """<body name="wheel" pos="0 0.2 0.1"><joint name="spin" axis="0 1 0"/>
  <geom size="0.05"/></body>"""
SLIDES = '<joint name="x" type="slide" axis="1 0 0"/><joint name="y" type="slide" axis="0 1 0"/>'


@pytest.mark.parametrize(
    ("attributes", "parts", "has_shape"),
    [
        ("", SLIDES, False),
        ("", "<freejoint/>" + WHEEL, False),
        ("", "<freejoint/>", True),
        ('mocap="true"', "", True),
    ],
    ids=["driven", "wheeled", "floating", "mocap"],
)
def test_a_base_that_moves_is_never_clear_in_a_wall(tmp_path, attributes, parts, has_shape):
    deck = '<geom type="box" size="0.3 0.1 0.05"/>'
    cart = f'<body name="cart" pos="0 0 0.2" {attributes}>{parts}{deck}{arm(pos="0 0 0.1")}</body>'
    text = mjcf(cart, '<geom type="box" size="0.05 1 0.3" pos="1 0 0"/>')
    scene, manifest = written(tmp_path, text)
    assert [j.name for j in load_robot(manifest).posed_joints] == ["arm_a", "arm_b", "arm_c"]
    assert check_scene(scene, robot=manifest)["verdict"] == "clear"
    scene.write_text(text.replace('"cart" pos="0 ', '"cart" pos="0.7 '))
    record = check_scene(scene, robot=manifest)
    assert record["verdict"] == ("stop" if has_shape else "contact")
    assert [(touch["part"], touch["other"]) for touch in record["contacts"]] == [("cart", "world")]


def test_a_pair_that_always_overlaps_is_allowed_and_is_no_collision(tmp_path):
    # The third link is a ball round its joint, which is so near the first that they always meet.
    text = mjcf(arm(tip='<geom size="0.19"/>'))
    scene, manifest = written(tmp_path, text)
    assert "- [arm1, arm3]  # their shapes overlap in 200 of 200 random" in manifest.read_text()
    assert "- [arm1, arm2]  # neighbours" in manifest.read_text()
    assert check_scene(scene, robot=manifest)["verdict"] == "clear"


def test_fingers_may_close_on_each_other():
    finger = """<body name="{0}" pos="0 {1} 0.25"><geom type="box" size="0.01 0.01 0.02"/>
      <joint name="{0}" type="slide" axis="0 1 0" range="-0.03 0.03"/></body>"""
    derived = derive(mjcf(arm(tip=finger.format("p", 0.03) + finger.format("q", -0.03))))
    assert "- [p, q]  # parts of one gripper" in derived.text
    assert "gripper joints: p, q" in derived.choices


def test_the_state_does_not_excuse_its_own_collision_and_is_left_alone():
    model = mujoco.MjModel.from_xml_string(mjcf(arm()))
    (folded := mujoco.MjData(model)).qpos[:] = 0, 2.8, 2.8
    assert not load_robot(derive_manifest(model, folded).file).model.allows("arm1", "arm3")
    assert not folded.xpos.any()


def test_a_camera_that_sees_the_arm_is_taken_and_one_that_does_not_is_not():
    cameras = '<camera name="away" pos="0 0 -1"/><camera name="above" pos="0 0 0.9"/>'
    text = mjcf(arm(), cameras)
    assert derive(text).choices[-1].startswith("depth camera: the scene's above")
    assert derive(text, camera="away").choices[-1].startswith("depth camera: the scene's away")
    assert "added" in derive(text.replace('"0 0 0.9"', '"3 0 0.9"')).choices[-1]


def test_names_stay_text(tmp_path):
    name = "a: [b] #c&#10;name: d &amp;*"
    scene, manifest = written(tmp_path, mjcf(arm(name)))
    plain = "a: [b] #c\nname: d &*"
    robot = load_robot(manifest)
    assert (robot.name, robot.model.allows(f"{plain}1", f"{plain}2")) == (plain, True)
    assert check_scene(scene, robot=manifest)["verdict"] == "clear"


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (mjcf(), {}, "no hinge or slide"),
        (mjcf(arm()), {"root": "amr"}, "did you mean 'arm'"),
        (mjcf(arm()), {"root": "world"}, "the whole scene"),
        (mjcf(arm()), {"camera": "eye"}, "unknown camera 'eye'"),
        (mjcf(arm().replace('"arm_b" axis="0 1 0"', '"arm_b" type="ball"')), {}, "arm_b is a ball"),
        (mjcf(arm(tip='<geom type="box" size="40 40 40"/>')), {}, "arm3: its geometry is 80 m"),
    ],
    ids=["empty", "root", "world", "camera", "ball", "millimetres"],
)
def test_what_cannot_be_derived_is_refused(text, options, cause):
    with pytest.raises(InputError, match=cause):
        derive(text, **options)
