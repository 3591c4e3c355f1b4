"""The SO-101, UR5e and OpenArm at OpenRAL's tables, with OpenRAL's manifests as written."""

import pytest

from openral_census.robot.sources.manifest import load_robot
from openral_census.scenes.sources.catalogue import Selection
from openral_census.sim.world import load_world
from support.august import check_scene

SO101 = ("so101", "newer/so101_follower")
UR5E = ("ur5e", "july/ur5e")
OPENARM = ("openarm", "newer/openarm_capsules")


@pytest.fixture
def check(shared):
    def run(scene, manifest, **options):
        robot = shared / f"openral/fleet/{manifest}.yaml"
        return check_scene(shared / f"scenes/{scene}/scene.xml", robot=robot, **options)

    return run


@pytest.mark.parametrize(
    ("robot", "verdict", "pair", "gap_m", "nearest", "nearest_m"),
    [
        (
            ("so101", "july/so101_follower"),
            "stop",
            ["shoulder", "lower_arm"],
            -0.0496,
            "shoulder",
            0.0487,
        ),
        (SO101, "marginal", None, None, "shoulder", 0.0487),
        (UR5E, "stop", None, None, "shoulder_link", 0.003),
        (OPENARM, "clear", None, None, "openarm_left_link7", 0.0361),
        (
            ("openarm", "newer/openarm"),
            "stop",
            ["openarm_left_link0", "openarm_left_link2"],
            -0.00188,
            "openarm_left_link7",
            0.0361,
        ),
    ],
)
def test_at_reset(check, robot, verdict, pair, gap_m, nearest, nearest_m):
    record = check(*robot)
    itself = record["self_collision"]
    assert (record["verdict"], itself["stops"]) == (verdict, pair is not None)
    assert record["links"][nearest]["certified_gap_m"] == pytest.approx(nearest_m, abs=5e-5)
    assert "assets.mjcf" in record["warnings"][0]
    if pair:
        assert (itself["pair"], itself["classification"]) == (pair, "within_envelope")
        assert itself["gap_m"] == pytest.approx(gap_m, abs=5e-5)


def test_the_ur5e_stops_on_its_table_and_its_waterfall_adds_up(check):
    record = check(*UR5E)
    ideal, live = record["ideal"], record["live"]
    assert (ideal["dominant_link"], ideal["classification"]) == (
        "upper_arm_link",
        "within_envelope",
    )
    assert ideal["kernel_min_m"] == pytest.approx(-0.0187, abs=5e-5)
    assert live["cause"] == "link_shape"
    assert sum(live["waterfall_m"].values()) == pytest.approx(live["kernel_min_m"])


def test_the_openarms_base_and_its_table_below_the_grid(check):
    record = check(*OPENARM)
    assert record["odom_from_base"]["xyz_m"] == pytest.approx([0.2, 0, 0.36])
    assert "table: is outside the grid" in record["warnings"][-1]
    assert not any(
        "outside the grid" in text for text in check(*OPENARM, profile="current")["warnings"]
    )


@pytest.mark.parametrize(
    ("robot", "options", "verdict", "link"),
    [
        (
            SO101,
            {"joints": {"shoulder_lift": 1.2, "elbow_flex": 0, "wrist_flex": 0}},
            "stop",
            "wrist",
        ),
        (
            UR5E,
            {"joints": {"shoulder_pan_joint": 3.14, "shoulder_lift_joint": 0.3, "elbow_joint": 0}},
            "stop",
            "forearm_link",
        ),
        (
            OPENARM,
            {"joints": {"left_joint4": 0.8}, "profile": "current"},
            "stop",
            "openarm_left_link5",
        ),
        (OPENARM, {"joints": {"left_joint4": 0.8}}, "contact", "openarm_left_link5"),
        (OPENARM, {"base": [0.2, 0, 0.26, 0]}, "stop", "openarm_right_link7"),
    ],
)
def test_moved_into_its_table(check, robot, options, verdict, link):
    record = check(*robot, **options)
    assert (record["verdict"], record["self_collision"]["stops"]) == (verdict, False)
    assert {"world", "table"} & set(record["links"][link]["contact_bodies"])
    assert verdict == "contact" or record["links"][link]["live_classification"] == "real_contact"


@pytest.mark.parametrize(
    ("robot", "joints", "pair"),
    [
        (
            SO101,
            {"shoulder_lift": 0, "elbow_flex": 1.57, "wrist_flex": 1.65},
            ["shoulder", "wrist"],
        ),
        (UR5E, {"elbow_joint": 3.0}, ["shoulder_link", "wrist_1_link"]),
        (
            OPENARM,
            {"left_joint3": 0.8, "right_joint3": -0.8},
            ["openarm_left_link5", "openarm_right_link5"],
        ),
    ],
)
def test_moved_into_itself(check, robot, joints, pair):
    record = check(*robot, joints=joints)
    itself = record["self_collision"]
    assert (record["verdict"], itself["pair"], itself["classification"]) == (
        "stop",
        pair,
        "real_contact",
    )


def test_the_openarms_finger_pair_is_both_fingers(check):
    pose = [0.3, 0.17, -0.044, 1.564, -0.037, 0.424, 0.252]
    record = check(*OPENARM, joints={f"left_joint{n}": q for n, q in enumerate(pose, 1)})
    assert record["verdict"] == "contact"
    assert record["links"]["openarm_left_finger_pair"]["contact_bodies"] == ["cube_blue"]


def test_the_second_finger_follows_the_first(shared):
    robot = load_robot(shared / f"openral/fleet/{OPENARM[1]}.yaml")
    world = load_world(Selection([shared / "scenes/openarm/scene.xml"]).one, robot)
    values = {
        world.model.joint(joint).name: q
        for joint, q in world.joint_values({"left_gripper": 0.5}).items()
    }
    assert values == {"openarm_left_finger_joint1": 0.5, "openarm_left_finger_joint2": 0.5}
