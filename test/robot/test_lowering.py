"""From a manifest to the kernel's model."""

import re

import numpy as np
import pytest
import yaml

from openral_census import InputError
from openral_census.kernel.map import Map
from openral_census.kernel.situation import Situation
from openral_census.robot.sources.manifest import load_robot
from support.arm import AJAR, ROD, arm_manifest, arm_mjcf, check_arm
from support.august import load_setup
from support.planted import box_mesh
from support.rig import manifest, write_yaml


def centres(model, **positions):
    return {each.link: pose.translation for each, pose in model.placed(positions)}


@pytest.fixture
def case(shared):
    return lambda name: load_robot(shared / f"cases/manifests/{name}.yaml")


def test_a_fixed_attachment_carries_what_is_on_it(case):
    assert centres(case("fixed_mount").model, j1=1.0)["arm"] == pytest.approx([0, 0, 0.7])


@pytest.mark.parametrize(
    ("reading", "travel_m"), [(1, 0.04765), (0.5, 0.023825), (3, 0.04765), (-1, 0)]
)
def test_a_grippers_reading_goes_through_its_curve(case, reading, travel_m):
    assert centres(case("urdf_curve").model, j1=0, g=reading)["finger"] == pytest.approx(
        [0, travel_m, 0]
    )


def test_a_mimic_follows_after_the_curve(shared, tmp_path):
    document = yaml.safe_load((shared / "cases/manifests/mimic.yaml").read_text())
    document["joints"][1]["urdf_curve"] = [[0, 0], [1, 0.04]]
    document["mimic_joints"][0] |= {"axis_xyz": [0, 1, 0], "offset": 0.01}
    placed = centres(load_robot(write_yaml(tmp_path / "r.yaml", document)).model, j1=0, g=0.5)
    assert (placed["finger"][1], placed["f2"][1]) == pytest.approx((0.02, -0.01))


def test_the_other_manifests_load(case):
    assert [len(case(name).model.shapes) for name in ("mimic", "two_primitives")] == [3, 2]
    assert case("depth_no_range").sensors[0].range_m == (0, 5)


def test_a_base_frame_that_is_no_link_means_the_root(tmp_path):
    robot = load_robot(
        write_yaml(tmp_path / "r.yaml", manifest() | {"base_frame": "rig_base_link"})
    )
    assert centres(robot.model, swivel=0)["head"] == pytest.approx([0, 0, 0.5])


@pytest.mark.parametrize("reading", [{}, {"g": np.nan}])
def test_a_shape_behind_a_gripper_needs_its_reading(shared, reading):
    verdict = load_setup(shared / "cases/manifests/mimic.yaml").judge(
        Situation({"j1": 0.0} | reading, {"live": Map(None)})
    )
    assert verdict.outcome == "unknown"
    assert re.search(r"\bg\b", verdict.reason)


def test_shapes_are_borrowed_from_a_sibling_folder(tmp_path):
    borrower = manifest() | {"collision_geometry": []}
    borrower["collision_geometry_imports"] = [{"robot": "lender", "link_map": {"hand": "head"}}]
    for name, document in (
        ("lender", arm_manifest(("box", "box", "spheres"))),
        ("borrower", borrower),
    ):
        (tmp_path / name).mkdir()
        file = write_yaml(tmp_path / name / "robot.yaml", document)
    assert [each.link for each in load_robot(file).model.shapes] == ["head"] * 9
    (tmp_path / "lender/robot.yaml").unlink()
    with pytest.raises(InputError, match=r"collision_geometry_imports: .*lender"):
        load_robot(file)


def with_asset(folder, text):
    (folder / "model.xml").write_text(text)
    return arm_manifest() | {"assets": {"mjcf": "file:model.xml"}}


def test_an_mjcf_with_primitives_replaces_the_manifests_model(tmp_path):
    rods = (
        '<geom type="cylinder" fromto="0 0 0 0.3 0 0" size="0.02"/>',
        '<geom type="box" pos="0.15 0 0" size="0.02 0.03 0.06"/><geom size="1" contype="0" conaffinity="0"/>',
        ROD,
    )
    robot = with_asset(tmp_path, arm_mjcf(world="", rods=rods))
    model = load_robot(write_yaml(tmp_path / "r.yaml", robot)).model
    assert model.sizes[:, :2] == pytest.approx(np.array([[0.02, 0.15], [0.07, 0], [0.02, 0.15]]))
    assert [model.allows("upper", other) for other in ("fore", "hand")] == [True, False]

    record = check_arm(tmp_path, AJAR, robot=robot)
    assert (record["collision_model"], record["verdict"]) == ("mjcf", "clear")
    assert record["self_collision"]["gap_m"] == pytest.approx(0.01)


def test_the_mjcfs_excludes_and_overlaps_at_zero_are_allowed(tmp_path):
    long_rod = ROD.replace("0.3 0 0", "0.7 0 0")
    exclude = '<contact><exclude body1="upper" body2="hand"/></contact>'
    for text in (arm_mjcf(world="", extra=exclude), arm_mjcf(world="", rods=(long_rod, ROD, ROD))):
        assert load_robot(write_yaml(tmp_path / "r.yaml", with_asset(tmp_path, text))).model.allows(
            "upper", "hand"
        )


def test_an_mjcf_of_meshes_or_a_missing_one_leaves_the_manifests_model(tmp_path):
    meshes = ('<geom type="mesh" mesh="bar"/>',) * 3
    robot = with_asset(
        tmp_path,
        arm_mjcf(world="", rods=meshes, extra=f"<asset>{box_mesh('bar', 1, 1, 1)}</asset>"),
    )
    record = check_arm(tmp_path, AJAR, robot=robot)
    assert (record["collision_model"], record["verdict"], record["warnings"]) == (
        "manifest",
        "stop",
        [],
    )
    (tmp_path / "model.xml").unlink()
    record = check_arm(tmp_path, AJAR, robot=robot)
    assert record["collision_model"] == "manifest"
    assert "assets.mjcf: file:model.xml cannot be found" in record["warnings"][0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            '<joint name="wrist"',
            '<joint type="slide"/><joint name="wrist"',
            "its joint 4|several joints",
        ),
        (
            '<body name="mount">',
            '<body name="mount"><joint/><geom size="0.1"/>',
            "shoulder is its joint 2",
        ),
    ],
)
def test_an_mjcf_that_openral_refuses_is_refused(tmp_path, old, new, message):
    robot = with_asset(
        tmp_path, re.sub("<keyframe>.*</keyframe>", "", arm_mjcf(world="")).replace(old, new)
    )
    with pytest.raises(InputError, match=message):
        load_robot(write_yaml(tmp_path / "r.yaml", robot))


def test_a_joint_below_the_base_frame_is_read_whatever_its_role(tmp_path):
    robot = arm_manifest()
    robot["joints"][0]["role"] = "base"
    assert check_arm(tmp_path, {"shoulder": 0.8}, robot=robot)["verdict"] == "stop"


@pytest.mark.parametrize("kind", ["floating", "planar"])
def test_the_kernel_holds_other_joints_still(tmp_path, kind):
    robot = arm_manifest()
    robot["joints"][0]["joint_type"] = kind
    assert [
        joint.name for joint in load_robot(write_yaml(tmp_path / "r.yaml", robot)).model.joints
    ] == ["elbow", "wrist"]


@pytest.mark.parametrize(
    ("wrist", "verdict"), [(0.25, "clear"), (-0.05, "clear"), (-1.5, "unknown"), (0.7, "unknown")]
)
def test_a_gripper_beyond_its_curve_is_beyond_its_limits(tmp_path, wrist, verdict):
    robot = arm_manifest()
    robot["joints"][2] |= {
        "role": "gripper",
        "urdf_curve": [[0, 0], [1, 0.5]],
        "position_limits": [0, 1],
    }
    assert check_arm(tmp_path, {"elbow": -1.5, "wrist": wrist}, robot=robot)["verdict"] == verdict
