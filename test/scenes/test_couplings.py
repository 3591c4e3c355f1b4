"""A posed joint brings along all that the scene ties to it."""

import mujoco
import numpy as np
import pytest

from openral_census import InputError
from openral_census.repair.joints import movable_joints
from openral_census.scenes.couplings import Couplings
from openral_census.scenes.sources.catalogue import Selection
from openral_census.sim.world import load_world
from support.august import check_scene, load_setup
from support.derived import arm, mjcf

SUM = """<fixed name="t" {}><joint joint="arm_a" coef="1"/><joint joint="arm_b" coef="2"/>
  </fixed>"""


def posed(text, **given):
    model = mujoco.MjModel.from_xml_string(text)
    qpos = (data := mujoco.MjData(model)).qpos.copy()
    by_id = {model.joint(name).id: position for name, position in given.items()}
    return Couplings(model, data, 0).pose(qpos, by_id), qpos.tolist()


def equalities(*each):
    return f"<equality>{''.join(each)}</equality>"


A_TO_B = '<joint joint1="arm_a" joint2="arm_b" polycoef="0 2 0 0 0"/>'
B_TO_C = '<joint joint1="arm_c" joint2="arm_b" polycoef="0 0 1 0 0"/>'


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        (equalities(B_TO_C, A_TO_B), [0.8, 0.4, 0.16]),
        (equalities(A_TO_B.replace("/>", ' active="false"/>')), [0.8, 0, 0]),
        (f"<tendon>{SUM.format('')}</tendon>", [0.8, 0, 0]),
        (
            f"<tendon>{SUM.format('')}</tendon>" + equalities('<tendon tendon1="t"/>'),
            [0.8, -0.4, 0],
        ),
        ("<tendon>" + SUM.format('range="-0.2 0.2"') + "</tendon>", [0.8, -0.3, 0]),
    ],
    ids=["a chain", "inactive", "a free tendon", "a tendon's equality", "a tendon's limit"],
)
def test_joints_follow_equalities_and_tendons(more, expected):
    assert posed(mjcf(arm(), more=more), arm_a=0.8) == (True, pytest.approx(expected, abs=1e-8))


def test_an_actuated_joint_follows_only_if_it_must():
    three = SUM.format("").replace("</fixed>", '<joint joint="arm_c" coef="1"/></fixed>')
    more = f"<tendon>{three}</tendon>" + equalities('<tendon tendon1="t"/>')
    text = mjcf(arm(), motors=["arm_b"], more=more)
    assert posed(text, arm_a=0.8)[1] == pytest.approx([0.8, 0, -0.8])
    assert posed(text, arm_a=0.8, arm_c=0.0)[1] == pytest.approx([0.8, -0.4, 0])


def test_a_mocap_target_holds_no_joint():
    weld = equalities('<weld body1="target" body2="arm3"/>')
    text = mjcf(arm(), '<body name="target" mocap="true"/>', more=weld)
    assert posed(text, arm_a=0.8) == (True, [0.8, 0, 0])


@pytest.fixture
def loop(shared):
    return shared / "faults/inputs/loop/scene.xml"


@pytest.mark.parametrize("lift", [-1.3, -0.6, 1.0])
def test_a_parallelogram_keeps_its_tool_level(loop, lift):
    is_met, qpos = posed(loop.read_text(), lift=lift)
    assert is_met
    np.testing.assert_allclose(qpos, [0, lift, -lift, lift], atol=1e-8)


def test_a_closed_loop_follows_its_driver_into_a_shelf(loop):
    record = check_scene(loop, robot="auto", joints={"lift": -0.6})
    assert record["verdict"] == "stop"
    assert record["links"]["tool"]["contact_depth_m"] == pytest.approx(0.0244, abs=1e-4)


def test_joints_that_pull_a_loop_apart_are_refused(loop):
    with pytest.raises(InputError, match="pull apart an equality"):
        check_scene(loop, robot="auto", joints=[0, -0.6, 0, 0])


def test_a_repair_leaves_a_loop_closed(loop):
    selection = Selection([loop])
    robot = load_setup("auto", selection=selection).robot
    assert movable_joints(load_world(selection.one, robot), robot).names == ("yaw",)
