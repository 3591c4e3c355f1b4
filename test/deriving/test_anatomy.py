"""Which bodies are the robot, and which of its overlaps are by design."""

import re

import pytest
import yaml

from openral_census import check_scene
from openral_census.census.setup import load_setup
from openral_census.episodes.reaches import Reaches
from openral_census.scenes.sources.catalogue import Selection
from openral_census.sim.world import load_world
from support.derived import arm, derive, mjcf
from support.small_arm import box

DRAWN = 'contype="0" conaffinity="0"'
MASKED = 'contype="1" conaffinity="0"'
COARSE = {"sensor.stride": 16}


@pytest.fixture
def check(tmp_path):
    def checked(text, robot="auto", **options):
        (scene := tmp_path / "scene.xml").write_text(text)
        return check_scene(scene, robot=robot, overrides=COARSE, **options)

    return checked


def collisions(record):
    return {frozenset((t["part"], t["other"])) for t in record["contacts"] if not t["meant"]}


def roots(text):
    return yaml.safe_load(derive(text).text)["simulation"]["root_bodies"]


def on_a_frame(name, y):
    """An arm whose first joint is on a body with no geom."""
    return arm(name, f"0 {y} 0.3").replace(
        '<geom type="box" size="0.05 0.05 0.05"', '<site size="1"'
    )


@pytest.mark.parametrize(("width", "expected"), [(0.08, ["r_all"]), (0.9, ["r_left", "r_right"])])
def test_a_torso_and_its_head_are_the_robot_and_a_table_is_not(width, expected):
    arms = on_a_frame("r_left", 0.1) + on_a_frame("r_right", -0.1)
    torso = f'<body name="r_torso"><geom type="box" size="{width} {width} 0.3"/>{arms}</body>'
    head = '<body name="r_head" pos="0 0 0.4"><geom size="0.05"/></body>'
    crate = '<body name="crate"><geom size="0.05"/></body>'
    scenery = f'<body name="room">{crate}<body name="r_all">{head}{torso}</body></body>'
    assert roots(mjcf(scenery, motors=["r_left_a", "r_right_a"])) == expected


def test_a_forearm_is_the_robot_though_it_is_long_and_holds_the_wrist(check):
    text = mjcf(f"""<body name="forearm" pos="0 0 0.06">
      <geom type="capsule" size="0.04" fromto="0 0 0 0.25 0 0" {MASKED}/>
      <body name="wrist" pos="0.25 0 0"><joint name="a" axis="0 1 0"/><geom size="0.01" {MASKED}/>
        <body name="palm" pos="0.08 0 0"><joint name="b"/><geom size="0.02" {MASKED}/>
      </body></body></body>""")
    assert roots(text) == ["forearm"]
    assert check(text)["verdict"] == "clear"


def test_a_base_stands_over_its_rails_and_not_in_a_crate(check):
    def beside(height):
        return check(mjcf(arm(), f'<geom type="box" size="0.01 0.3 {height}" pos="0.02 0 0"/>'))

    assert not collisions(beside(0.02))
    assert collisions(beside(0.04)) == {frozenset(("arm", "world"))}


def telescope(attributes, last_axis="1 0 0", more=""):
    section = f"""<body name="s{{}}"><joint type="slide" axis="{{}}" range="0 0.3"/>
      <geom type="box" size="0.1 0.02 0.02" {attributes}/>"""
    axes = ("1 0 0", "1 0 0", last_axis)
    sections = "".join(section.format(*each) for each in enumerate(axes)) + "</body>" * 3
    return mjcf(f'<body pos="0 0 0.06">{sections}</body>', more=more)


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (telescope(MASKED), "clear"),
        (telescope("", "0 1 0", '<contact><exclude body1="s0" body2="s2"/></contact>'), "clear"),
        (telescope(""), "contact"),
        (telescope(MASKED, "0 1 0"), "stop"),
    ],
    ids=["masked", "excluded", "colliding", "crossed slides"],
)
def test_a_telescopes_sections_nest(check, text, verdict):
    assert check(text)["verdict"] == verdict


def test_fingers_may_overlap_as_they_are_drawn_and_no_deeper(check):
    finger = """<body name="{0}" pos="0 {1} 0.25"><geom type="box" size="0.02 0.01 0.02"/>
      <joint name="{0}" type="slide" axis="0 1 0" range="-0.03 0.03"/></body>"""
    text = mjcf(arm(tip=finger.format("p", 0.0075) + finger.format("q", -0.0075)))
    assert check(text)["verdict"] == "clear"
    (touch,) = (t for t in check(text, joints={"p": -0.004})["contacts"] if not t["meant"])
    assert touch["depth_m"] == pytest.approx(0.009, abs=1e-5)


def biped(leg_m=0.4, height_m=0.499):
    leg = f"""<body pos="0 {{1}} 0"><joint name="{{0}}_hip" axis="0 1 0" range="-1 1"/>
      <geom type="capsule" size="0.02" fromto="0 0 0 0 0 {0.1 - leg_m}"/>
      <body name="{{0}}" pos="0 0 {-leg_m}"><joint name="{{0}}_ankle" axis="0 1 0" range="-1 1"/>
        <geom type="box" size="0.08 0.03 0.02" pos="0 0 -0.08"/></body></body>"""
    legs = leg.format("left", 0.1) + leg.format("right", -0.1)
    return f'<body name="hips" pos="0 0 {height_m}"><freejoint/><geom size="0.06"/>{legs}</body>'


def test_a_legged_robot_stands_clear_unless_a_foot_is_in_something(check):
    record = check(mjcf(biped()))
    assert record["verdict"] == "clear"
    assert {(t["part"], t["meant"]) for t in record["contacts"]} == {
        ("left", "standing"),
        ("right", "standing"),
    }
    step = '<body name="step"><geom type="box" size="0.1 0.05 0.025" pos="0.175 0.1 0.02"/></body>'
    assert collisions(check(mjcf(biped(), step))) == {frozenset(("left", "step"))}
    assert check(mjcf(biped(height_m=0.48)))["verdict"] == "contact"


def test_a_floating_grippers_fingers_are_no_feet():
    assert "unchecked_parts" not in derive(mjcf(biped(leg_m=0.12))).text


def test_markers_are_no_links_and_no_obstacles(check):
    beam = f"""<body name="beam"><joint name="aim"/>
      <geom type="capsule" size="0.002" fromto="0 0 0 0 0 -1" rgba="1 0 0 0.3" {DRAWN}/></body>"""
    target = f'<body name="target" mocap="true" pos="0 0 0.7"><geom size="0.04" {DRAWN}/></body>'
    weld = '<equality><weld body1="target" body2="arm3"/></equality>'
    assert check(mjcf(arm(tip=beam), target, more=weld), profile="census")["verdict"] == "clear"
    assert check(mjcf(arm(tip=beam), target), profile="census")["verdict"] != "clear"


def test_a_manifest_that_init_wrote_may_be_edited(shared):
    inputs = shared / "faults/inputs"
    record = check_scene(inputs / "home_key.xml", robot=inputs / "edited.yaml", overrides=COARSE)
    assert (record["verdict"], collisions(record)) == ("contact", {frozenset(("l3", "table"))})


def test_a_layout_has_the_same_camera_alone_and_in_a_run(shared):
    def manifest(layouts):
        selection = Selection([shared / "faults/inputs/auto_camera"], layouts)
        return load_setup("auto", selection=selection).robot.source.read_text()

    assert manifest("2") == manifest(None)


@pytest.mark.parametrize("own_limits", [True, False], ids=["the manifest's", "the scene's"])
def test_a_joint_that_starts_out_of_range_is_named_and_gets_its_verdict(check, own_limits):
    text = mjcf(arm().replace('name="arm_b"', 'name="arm_b" range="0.3 1"'))
    record = check(text, robot="auto" if own_limits else derive(mjcf(arm())).file)
    assert record["verdict"] == "clear"
    assert sum("arm_b: 0 is outside its limits [0.3, 1]" in w for w in record["warnings"]) == 1


def test_a_sticker_whose_geom_asks_for_shell_inertia_loads(check):
    mesh = '<mesh name="m" vertex="0 0 0 .01 0 0 0 .01 0 0 0 .01"/>'
    sticker = f'<geom type="mesh" mesh="m" shellinertia="true" {DRAWN}/>'
    assert check(mjcf(arm(tip=sticker), more=f"<asset>{mesh}</asset>"))["verdict"] == "clear"


def test_the_fingers_of_two_hanging_arms_are_no_feet(check):
    def hanging(side, y):
        fingers = "".join(
            f'<body name="{side}_finger{n}" pos="0 {0.03 * n} -.32"><joint type="slide" '
            f'axis="0 1 0" range="0 .02"/><geom type="box" size=".01 .005 .05"/></body>'
            for n in (-1, 1)
        )
        rod = '<joint axis="0 1 0" range="-2 2"/><geom type="capsule" fromto="0 0 -.05 0 0 -.22" size=".02"/>'
        return f'<body name="{side}" pos="0 {y} 0">{rod}<body pos="0 0 -.3">{rod}{fingers}</body></body>'

    carriage = (
        '<freejoint/><geom type="box" size=".1 .25 .01"/>' + hanging("l", 0.2) + hanging("r", -0.2)
    )
    table = '<geom type="box" pos="0 0 -.02" size="1 1 .02"/>'
    scene = f'<mujoco><compiler angle="radian"/><worldbody>{table}<body name="top" pos="0 0 .662">{carriage}</body></worldbody></mujoco>'
    assert len(collisions(check(scene, root="top"))) == 4


def test_two_parallel_slides_are_no_telescope_where_they_meet_a_deck(check):
    quill = (
        '<joint name="quill" type="slide" range="-.2 0"/><geom type="box" size=".015 .015 .07"/>'
    )
    lift = '<joint name="lift" type="slide" range="-.15 .3"/><geom type="box" size=".12 .02 .02" pos=".1 0 0"/>'
    turret = '<joint name="yaw"/><geom type="box" size=".1 .05 .02" pos=".2 0 -.08"/>'
    scene = f"""<mujoco><default><geom conaffinity="0"/></default><worldbody><body name="base">
      <body name="turret" pos="0 0 .3">{turret}<body name="lift" pos="0 0 .3">{lift}
      <body name="quill" pos=".2 0 -.1">{quill}</body></body></body></body></worldbody></mujoco>"""
    record = check(scene, root="base", joints={"lift": -0.1, "quill": -0.12})
    assert collisions(record) == {frozenset(("turret", "quill"))}


def test_a_see_through_finger_is_no_marker(check, small_arm):
    scene = small_arm.mjcf(box("wall", ".62 0 .3", ".04 .2 .2"))
    scene = scene.replace('size=".05 .005 .01"', f'size=".05 .005 .01" {DRAWN} rgba="1 1 1 .9"')
    assert frozenset(("fl", "wall")) in collisions(check(scene))


def test_a_tie_to_the_world_is_none_to_the_base(check, small_arm):
    scene = small_arm.mjcf("", '<equality><connect body1="l2" anchor="0 0 0"/></equality>')
    mast = '<geom type="box" pos=".18 0 .2" size=".03 .03 .2"/><geom name="foot"'
    record = check(scene.replace('<geom name="foot"', mast), small_arm.robot)
    assert collisions(record) == {frozenset(("l2", "base"))}


def test_a_loop_closes_when_posed_and_in_a_reach(check, shared, tmp_path):
    scene = (shared / "faults/inputs/loop/scene.xml").read_text()
    scene = re.sub("<keyframe>.*</keyframe>", "", scene, flags=re.DOTALL)
    torn = scene.replace("</mujoco>", '<keyframe><key qpos="0 -.6 0 0"/></keyframe></mujoco>')
    assert collisions(check(torn, joints={"lift": -0.6})) == {frozenset(("tool", "shelf"))}

    selection = Selection([shared / "faults/inputs/loop/scene.xml"])
    reaches = Reaches(load_world(selection.one, load_setup("auto", selection=selection).robot), 0)
    goal = dict(zip(reaches.names, reaches.rows(1)[-1], strict=True))
    assert (-goal["level"], goal["rod"]) == pytest.approx((goal["lift"],) * 2, abs=1e-3)
    assert abs(goal["lift"]) > 0.01
