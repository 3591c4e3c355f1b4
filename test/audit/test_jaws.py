"""`grasp` with the robot's own jaws."""

import math

import pytest

from openral_census.audit.runner import audit_state
from openral_census.audit.settings import AuditSettings
from openral_census.scenes.sources.catalogue import Selection
from support.commands import census
from support.planted import FLOOR, arm, found, kinds, loose, scene

OPTIONS = '<option integrator="implicitfast" cone="elliptic" impratio="50"/>'
CUBE = loose("cube", "0.1 0 0.02")
SERVO = '<position name="grip" joint="left" kp="1000" ctrlrange="0 0.04" forcerange="-{0} {0}"/>'


def gantry(world=CUBE, *, grip=None, jaws="", fingers=None, extra=""):
    """A hand that points down and opens 80 mm. It travels 0.3 m each way, and turns and leans."""
    joints = {
        "x": 'type="slide" axis="1 0 0" range="-0.3 0.3"',
        "y": 'type="slide" axis="0 1 0" range="-0.3 0.3"',
        "z": 'type="slide" axis="0 0 1" range="-0.3 0.3"',
        "yaw": 'axis="0 0 1" range="-3 3"',
        "lean": 'axis="0 1 0" range="-1.7 1.7"',
    }
    fingers = fingers or "".join(
        f"""<body name="{name}" pos="0 {sign * 0.004} -0.05" gravcomp="1">
          <joint name="{name}" type="slide" axis="0 {sign} 0" range="0 0.04" damping="50" armature="1"/>
          <geom name="{name}_g" type="box" size="0.008 0.004 0.03" {jaws}/></body>"""
        for name, sign in (("left", 1), ("right", -1))
    )
    axes = "".join(f'<joint name="{name}" {how} armature="1"/>' for name, how in joints.items())
    hand = f"""<body name="hand" pos="0 0 0.35" gravcomp="1">{axes}
      <geom type="box" size="0.015 0.05 0.015"/>{fingers}</body>"""
    servos = "".join(f'<position joint="{name}" kp="1000" kv="60"/>' for name in joints)
    coupling = '<equality><joint joint1="left" joint2="right" solref="0.005 1"/></equality>'
    rest = f"{OPTIONS}{coupling}<actuator>{servos}{grip or SERVO.format(40)}</actuator>{extra}"
    return scene(FLOOR + hand + world, rest)


@pytest.mark.parametrize(
    "grip",
    [
        SERVO.format(20),
        '<motor joint="left" ctrlrange="-20 20"/>',
        '<motor joint="left" gear="-20" ctrlrange="-1 1"/>',
        '<position joint="left" kp="1000"/>',
    ],
)
def test_the_scenes_own_jaws_lift_a_cube_with_their_own_force(audit, grip):
    """One actuator of 20 N drives two coupled fingers."""
    result = audit("grasp", gantry(grip=grip))
    figures = result.figures
    assert (result.passed, figures["gripper"], result.notes) == (True, "hand", ())
    assert figures["force_n"] == pytest.approx(10, rel=0.08)
    assert (figures["width_m"], figures["lifted_m"]) == pytest.approx((0.04, 0.1), abs=0.002)
    assert max(figures["reach_error_m"], figures["nudge_m"]) < 0.001


def test_jaws_too_weak_to_carry_it(audit):
    result = audit("grasp", gantry(grip=SERVO.format(0.001)))
    assert found(result, "dropped").value == pytest.approx(0, abs=1e-4)
    limit = found(result, "force_limit")
    assert (limit.at_fault, limit.threshold) == (("grip",), 0.001)
    feeble = audit("grasp", gantry(grip='<motor name="grip" joint="left" ctrlrange="-1e-3 1e-3"/>'))
    assert found(feeble, "seized").at_fault == ("grip",)


def test_an_object_beyond_reach(audit):
    """The fingertips get to 0.3 m and 72 mm more, and the cube's face is at 0.48 m."""
    far = loose("far", "0.5 0 0.02")
    assert found(audit("grasp", gantry(far)), "out_of_reach").value == pytest.approx(0.1, abs=0.005)
    assert audit("grasp", gantry(loose("near", "0.28 0 0.02"))).passed is True
    both = gantry(far.replace("0.02", "0.03") + CUBE)
    assert audit("grasp", both).notes[0].startswith("far is beyond")
    assert kinds(audit("grasp", both, target="far")) == {"out_of_reach"}


def test_the_jaws_priority_lets_an_object_pivot_and_the_advice_cures_it(audit):
    """It weighs 40 g, and its centre of mass is to one side of the pinch."""
    parts = """<inertial pos="0.005 0 0" mass="0.04" diaginertia="2e-5 2e-5 2e-5"/>
      <geom name="egg_g" type="ellipsoid" size="0.021 0.02 0.021" condim="4" friction="1 0.02"/>"""
    cup = "".join(
        f'<geom type="box" size="0.002 0.01 0.002" pos="{0.1 + x} 0 0.002" condim="6" friction="1 0.1 0.1"/>'
        for x in (-0.013, 0.013)
    )
    egg = loose("egg", "0.1 0 0.0219", parts) + cup
    pivot = found(audit("grasp", gantry(egg, jaws='priority="1"')), "pivot")
    assert pivot.value > math.radians(30)
    assert "overrides the torsional friction, condim of egg_g: give both the same" in pivot.advice

    same = gantry(egg.replace('name="egg_g"', 'name="egg_g" priority="1"'), jaws='priority="1"')
    pairs = (
        f'<pair geom1="{s}_g" geom2="egg_g" condim="4" friction="1 1 0.02"/>'
        for s in ("left", "right")
    )
    paired = gantry(egg, jaws='priority="1"', extra=f"<contact>{''.join(pairs)}</contact>")
    for cured in (audit("grasp", same), audit("grasp", paired)):
        assert cured.passed is True
        assert cured.figures["pivot_rad"] < math.radians(2)


def test_soft_jaws_sink_in(audit):
    soft = 'priority="1" solref="0.06 1" solimp="0.8 0.8 0.001"'
    assert found(audit("grasp", gantry(jaws=soft)), "penetration").message.startswith(
        "the jaws sink"
    )


def test_a_jaw_that_closes_alone_pushes_the_object_aside(audit):
    limits = {"grasp": {"nudge_m": 0.002}}
    loose_jaw = gantry(
        grip=SERVO.format(40) + SERVO.format(5).replace("left", "right").replace("grip", "weak")
    )
    uneven = loose_jaw.replace('<joint joint1="left"', '<joint active="false" joint1="left"')
    assert found(audit("grasp", uneven, limits=limits), "nudge").value > 0.01
    assert audit("grasp", loose_jaw, limits=limits).passed is True


def bowl():
    """It is 160 mm across, with a wall 4 mm thick."""
    walls = "".join(
        f"""<geom type="box" size="0.002 0.022 0.02" euler="0 0 {angle}" density="200"
          pos="{0.08 * math.cos(angle)} {0.08 * math.sin(angle)} 0.02"/>"""
        for angle in (math.tau * n / 12 for n in range(12))
    )
    return loose(
        "bowl", "0 0 0.002", f'<geom type="cylinder" size="0.08 0.002" density="200"/>{walls}'
    )


def door(joint=""):
    """Its bar stands 50 mm clear, on the side that faces the robot."""
    return f"""<body name="door" pos="0.25 0.2 0.25"><joint range="-1.5 0" {joint}/>
      <geom type="box" size="0.01 0.15 0.15" pos="0 -0.15 0" mass="1"/>
      <geom type="capsule" size="0.008 0.05" pos="-0.05 -0.25 0" mass="0.1"/></body>"""


@pytest.mark.parametrize("gripper", ["hand", "pads"])
def test_a_bowl_by_its_rim_and_a_door_by_its_handle(audit, gripper):
    def setting(world):
        return gantry(world) if gripper == "hand" else scene(FLOOR + world, OPTIONS)

    lifted = audit("grasp", setting(bowl()))
    assert (lifted.passed, lifted.figures["gripper"]) == (True, gripper), lifted
    assert lifted.figures["width_m"] == pytest.approx(0.004, abs=5e-4)
    opened = audit("grasp", setting(door()))
    assert (opened.passed, opened.figures["held"]) == (True, True), opened
    assert opened.figures["opened_rad"] == pytest.approx(0.1 / math.hypot(0.25, 0.05), abs=0.02)
    seized = audit("grasp", setting(door('frictionloss="500" solimpfriction="0.9999 0.9999"')))
    assert found(seized, "dropped").message == "door is not opened"


@pytest.mark.parametrize(
    ("grip", "why"), [('<motor joint="left"/>', "has no ctrlrange"), (" ", "has no actuator")]
)
def test_a_hand_that_cannot_be_worked_gives_no_verdict(audit, grip, why):
    result = audit("grasp", gantry(grip=grip))
    assert (result.passed, result.figures) == (None, {})
    assert f"hand is not tried, as it {why}" in result.reason


def test_pads_do_not_pass_for_an_arm_whose_jaws_are_not_found(audit):
    def with_arm(cube):
        return arm(FLOOR + cube, joint='range="-2 2"', start="1 0 -0.3 0.02 1 0 0 0")

    result = audit("grasp", with_arm(CUBE))
    assert (result.passed, result.figures["held"]) == (None, True)
    assert "the robot's own grasp is untested" in result.reason
    soap = loose("soap", "0 0 0", attributes='friction="0.02" mass="1"')
    assert kinds(audit("grasp", with_arm(soap))) == {"dropped"}
    assert audit("grasp", scene(FLOOR + CUBE)).passed is True


def test_reach_ends_where_the_servos_controls_do(audit):
    def limited(attributes):
        mjcf = gantry(loose("cube", "0.28 0 0.02"))
        return audit("grasp", mjcf.replace('joint="x"', f'joint="x" {attributes}'))

    short = found(limited('ctrlrange="-0.1 0.1"'), "out_of_reach")
    assert short.value == pytest.approx(0.08, abs=0.005)
    geared = found(limited('ctrlrange="-0.3 0.3" gear="3"'), "out_of_reach")
    assert geared.value == pytest.approx(short.value, abs=1e-4)
    assert limited('ctrlrange="-0.3 0.3"').passed is True


def test_a_door_that_stops_just_beyond_a_shortened_pull(audit):
    def stopped_at(angle):
        stop = f"""<tendon><fixed range="{-angle} 1" solreflimit="0.005 1">
          <joint joint="hinge" coef="1"/></fixed></tendon>"""
        post = '<geom type="box" size="0.005 0.05 0.05" pos="0.14 -0.05 0.25"/>'
        return audit("grasp", scene(FLOOR + door('name="hinge"') + post, OPTIONS + stop))

    sound = stopped_at(1.5)
    assert sound.passed is True
    assert "the pull is shortened from 22.5 deg" in sound.notes[-2]
    assert "of 85.9 deg; a pull through the rest of its range is untested" in sound.notes[-1]
    assert found(stopped_at(0.17), "stuck").value == pytest.approx(0.17, abs=0.01)


def test_a_linkage_of_four_branches_is_two_jaws(audit):
    """Each finger hangs on a parallelogram, of which one link is driven."""
    link = (
        '<geom type="capsule" fromto="0 0 0 0 0 -0.05" size="0.002" contype="0" conaffinity="1"/>'
    )
    damped = 'damping="0.05" armature="0.001"'
    fingers = "".join(
        f"""<body pos="0 {s * 0.04} -0.02"><joint name="{name}" axis="{-s} 0 0" range="0 0.5" {damped}/>{link}
          <body name="{name}_tip" pos="0 0 -0.05"><joint axis="1 0 0" {damped}/>
            <geom type="box" size="0.008 0.003 0.015" pos="0 {-s * 0.012} -0.02"/></body></body>
        <body name="{name}_stay" pos="0 {s * 0.02} -0.02"><joint axis="1 0 0" range="-1 1" {damped}/>{link}</body>"""
        for name, s in (("left", 1), ("right", -1))
    )
    stays = "".join(
        f'<connect body1="{name}_stay" body2="{name}_tip" anchor="0 0 -0.05" solref="0.005 1"/>'
        for name in ("left", "right")
    )
    grip = '<position joint="left" kp="5" ctrlrange="0 0.5"/>'
    result = audit(
        "grasp", gantry(grip=grip, fingers=fingers, extra=f"<equality>{stays}</equality>")
    )
    assert (result.passed, result.figures["gripper"]) == (True, "hand"), result


def test_two_wheels_are_no_gripper(audit):
    wheels = "".join(
        f'<body pos="0 {y} 0"><joint name="wheel{y}" axis="0 1 0"/><geom size="0.05"/></body>'
        for y in (-0.1, 0.1)
    )
    cart = (
        f'<body pos="1 0 0.05"><joint type="slide" axis="1 0 0"/><geom size="0.04"/>{wheels}</body>'
    )
    motors = "".join(f'<motor joint="wheel{y}" ctrlrange="-1 1"/>' for y in (-0.1, 0.1))
    result = audit("grasp", scene(FLOOR + cart + CUBE, f"<actuator>{motors}</actuator>"))
    assert (result.passed, result.figures["gripper"]) == (True, "pads")


def test_a_servo_that_only_its_force_limit_keeps_stable(audit):
    stiff = gantry(grip=SERVO.format(20).replace('kp="1000"', 'kp="1e8"'))
    assert audit("grasp", stiff).figures["held"] is True


def test_a_target_that_was_not_tested_does_not_exit_0(tmp_path):
    crate = loose("crate", "-0.2 0 0.06", '<geom type="box" size="0.06 0.06 0.06"/>')
    (tmp_path / "scene.xml").write_text(gantry(CUBE + crate))
    flags = ("audit", tmp_path / "scene.xml", "--only", "grasp", "--target")
    done = census(*flags, "crate")
    assert (done.returncode, done.stderr) == (
        2,
        "error: grasp was asked for, and gave no verdict\n",
    )
    assert "no pinch of crate was found that fits the jaws'" in done.stdout
    assert census(*flags, "cube").returncode == 0


def grasp_of(file, target=None, **selection):
    settings = AuditSettings(checks=("grasp",), target=target)
    return audit_state(Selection([file], **selection).one, None, settings)["grasp"]


def test_a_real_so101_and_its_twin_with_a_gripper_of_a_millinewton_metre(shared, audit):
    folder = shared / "scenes/so101_menagerie"
    sound = grasp_of(folder / "scene.xml")
    assert (sound.passed, sound.figures["gripper"]) == (True, "gripper")
    mjcf = (folder / "scene.xml").read_text().replace('meshdir="', f'meshdir="{folder}/')
    weak = audit(
        "grasp", mjcf.replace('joint="gripper"', 'joint="gripper" forcerange="-0.001 0.001"')
    )
    assert (kinds(weak), found(weak, "force_limit").unit) == ({"dropped", "force_limit"}, "N m")


def test_an_arm_that_can_only_bend_over_backwards_to_it_is_not_called_short(shared):
    """The cube lies behind this SO-101. Random poses bring a fingertip within 23 mm of its centre."""
    assert "out_of_reach" not in kinds(grasp_of(shared / "scenes/so101/scene.xml"))


def test_no_other_object_stands_in_for_the_tasks_own(audit):
    crate = loose("obj_main", "-0.2 0 0.06", '<geom type="box" size="0.06 0.06 0.06"/>')
    assert "no pinch of obj_main" in audit("grasp", gantry(CUBE + crate)).reason


def test_real_rims_and_handles(shared):
    model = shared / "scenes/libero/libero_spatial_0/model.xml"
    rim = grasp_of(model, "akita_black_bowl_1_main", states_file="init_qpos.npy", layouts="1")
    assert rim.passed is True
    assert rim.figures["width_m"] < 0.005
    handle = grasp_of(shared / "scenes/metaworld/door-open-v3/model.xml")
    assert (handle.passed, handle.figures["object"], handle.figures["held"]) == (
        True,
        "door_link",
        True,
    )
