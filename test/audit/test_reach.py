"""`reach` and `strike`."""

import math

import pytest

from support.planted import FLOOR, arm, found, kinds, loose

JAMMED_BY = math.radians(19)


def post(angle):
    """A ball that the rod meets at this angle."""
    centre = angle + math.asin(0.02 / 0.3)
    return (
        f'<geom name="post" size="0.01" pos="{0.3 * math.cos(centre)} {0.3 * math.sin(centre)} 0"/>'
    )


def servo(attributes):
    return f'<position name="servo" joint="swing" kp="200" kv="8" {attributes}/>'


@pytest.mark.parametrize(
    "actuator",
    [
        servo(""),
        servo('gear="2" timeconst="0.05"'),
        '<intvelocity joint="swing" kp="200" kv="8" actrange="-2 2"/>',
        '<general joint="swing" gainprm="2" biastype="affine" biasprm="0 -200 -8"/>',
    ],
)
def test_any_kind_of_servo_reaches_a_free_pose(audit, actuator):
    result = audit("reach", arm(actuator=actuator))
    assert result.passed is True
    assert result.tables["joints"][0]["error_held"] == pytest.approx(0, abs=1e-4)


def test_a_jam_on_the_way(audit):
    result = audit("reach", arm(base=post(1 - JAMMED_BY), actuator=servo('forcerange="-3 3"')))
    assert found(result, "joint_error").value == pytest.approx(JAMMED_BY, abs=0.005)
    jam = found(result, "self_contact")
    assert set(jam.at_fault) == {"post", "rod_g"}
    assert 0 < jam.value < 0.001
    assert found(result, "force_limit").value == pytest.approx(3)
    (row,) = result.tables["joints"]
    assert (row["error_driven"], row["error_held"]) == pytest.approx((-JAMMED_BY,) * 2, abs=0.005)
    assert row["nearest_held"] == pytest.approx(1 - JAMMED_BY, abs=0.005)
    assert result.figures["holds_if_placed"] is True


def test_a_start_pose_inside_an_obstacle(audit):
    world = f'<body pos="0 0 0.03">{post(0.95)}</body>'
    result = audit("reach", arm(world, actuator=servo('forcerange="-3 3"')))
    assert "overlap by 15 mm" in found(result, "blocked").message
    assert result.figures["holds_if_placed"] is False


def test_a_target_beyond_the_control_range(audit):
    result = audit("reach", arm(actuator=servo('ctrlrange="-0.7 0.7"')))
    assert found(result, "joint_error").value == pytest.approx(0.3, abs=1e-4)
    clamp = found(result, "clamped_target")
    assert (clamp.value, clamp.threshold, clamp.at_fault) == (1.0, 0.7, ("servo",))
    assert result.tables["joints"][0]["nearest_held"] == pytest.approx(0.7, abs=1e-4)


def test_a_servo_too_weak_for_gravity(audit):
    weight_n_m = 9.81 * 0.2
    weak = servo(f'forcerange="{-weight_n_m / 2} {weight_n_m / 2}"')
    mjcf = arm(start="0", axis="0 1 0", actuator=weak, joint='damping="0.6"')
    result = audit("reach", mjcf)
    assert found(result, "joint_error").value == pytest.approx(math.acos(0.5), abs=0.01)
    assert found(result, "force_limit").threshold == pytest.approx(weight_n_m / 2)


def test_a_keyframe_that_contradicts_itself_or_the_joint(audit):
    result = audit("reach", arm(key='ctrl="0.75"'))
    assert found(result, "joint_error").value == pytest.approx(0.25, abs=1e-4)
    assert found(result, "other_target").threshold == 1.0
    limited = audit("reach", arm(joint='range="-0.5 0.5"', actuator=servo('forcerange="-3 3"')))
    assert found(limited, "joint_limit").threshold == 0.5


@pytest.mark.parametrize("check", ["reach", "strike"])
def test_torque_motors_cannot_be_driven(audit, check):
    result = audit(check, arm(actuator='<motor joint="swing"/>'))
    assert result.passed is None
    assert "torque motors" in result.reason


def slider(cube_y):
    """A paddle that slides 0.3 m along x, through where the cube is if its y is 0."""
    return f"""<mujoco><worldbody>{FLOOR}
      <body name="paddle" pos="0 0 0.02"><joint name="x" type="slide" axis="1 0 0" damping="200"/>
        <geom name="paddle_g" type="box" size="0.01 0.05 0.015" mass="1"/></body>
      {loose("cube", f"0.2 {cube_y} 0.02")}{loose("falling", "0 0.5 0.1")}</worldbody>
      <actuator><position joint="x" kp="2000"/></actuator>
      <keyframe><key name="reset" qpos="0.3 0.2 {cube_y} 0.02 1 0 0 0  0 0.5 0.1 1 0 0 0"/></keyframe>
    </mujoco>"""


def test_a_strike_moves_an_object(audit):
    result = audit("strike", slider(0))
    struck = found(result, "struck")
    # The paddle's face ends at 0.31, and the cube's began at 0.18.
    assert struck.value == pytest.approx(0.13, abs=0.002)
    assert struck.at_fault == ("paddle_g", "cube_g")
    assert audit("strike", slider(0), limits={"strike": {"moved_m": 0.2}}).passed is True


def test_an_object_beside_the_path_or_falling_by_itself_is_not_struck(audit):
    result = audit("strike", slider(0.072))
    assert (result.passed, kinds(result), result.figures["moved_m"]) == (True, set(), 0)


def test_with_nothing_to_strike_there_is_no_pass(audit):
    assert "no object" in audit("strike", arm(FLOOR)).reason


def test_controls_that_the_audit_made_up_are_owned_up_to(audit):
    assert "controls are all zero" in audit("reach", arm(key='ctrl="0"')).notes[0]
    assert audit("reach", arm(key='ctrl="1"')).notes == audit("reach", arm(start="0")).notes == ()


def test_with_no_drive_there_is_no_strike_to_look_for(audit):
    assert "qpos0" in audit("strike", arm(start="0")).reason


def welded(mocap_angle, world=""):
    """A rod with no actuator, which starts at 1 rad and is welded to a mocap body."""
    return f"""<mujoco><compiler angle="radian"/><worldbody>{world}
      <body name="leader" mocap="true"/>
      <body name="rod"><joint name="swing" damping="1"/>
        <geom name="rod_g" type="capsule" fromto="0 0 0 0.4 0 0" size="0.01"/></body></worldbody>
      <equality><weld body1="leader" body2="rod" solref="0.1 1"/></equality>
      <keyframe><key name="reset" qpos="1"
        mquat="{math.cos(mocap_angle / 2)} 0 0 {math.sin(mocap_angle / 2)}"/></keyframe></mujoco>"""


def test_an_arm_that_a_mocap_weld_drives(audit):
    assert found(audit("reach", welded(0.8)), "weld_error").value == pytest.approx(0.2, abs=1e-3)
    blocked = audit("reach", welded(1, post(0.5)))
    assert found(blocked, "weld_error").value == pytest.approx(0.5, abs=0.02)
    assert set(found(blocked, "blocked").at_fault) == {"post", "rod_g"}
    assert audit("reach", welded(1)).passed is True


def test_a_joint_that_nothing_drives_is_not_passed_in_silence(audit):
    flail = '<body pos="0.4 0 0.1"><joint name="flail"/><geom size="0.01"/></body>'
    mjcf = arm(start="1 0").replace('mass="1"/>', f'mass="1"/>{flail}')
    assert (
        audit("reach", mjcf).notes[-1]
        == "these joints have no servo or mocap weld, so they are not checked: flail"
    )
