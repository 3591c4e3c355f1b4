import numpy as np
import pytest

from openral_census import InputError
from openral_census.robot.sources.manifest import load_robot
from support.rig import manifest, write_yaml


def test_the_packaged_manifest_has_openrals_figures(shared):
    ours, theirs = load_robot(), load_robot(shared / "openral" / "robot.yaml")
    assert ours.manifest.joints == theirs.manifest.joints
    assert ours.depth_sensor(None) == theirs.depth_sensor(None)
    assert ours.simulation == theirs.simulation
    for own, other in zip(
        ours.manifest.collision_geometry, theirs.manifest.collision_geometry, strict=True
    ):
        assert (own.link_name, own.shape) == (other.link_name, other.shape)
        assert own.origin_xyz_rpy == other.origin_xyz_rpy


def test_forward_kinematics_at_zero_and_with_the_base_driven_away():
    robot = load_robot()
    zeros = {joint.name: 0.0 for joint in robot.arm_joints}
    wrist = robot.base_from_links(zeros | {"base_x": 3.0, "base_yaw": 1.0})["panda_link7"]
    assert wrist.translation == pytest.approx([0.088, 0, 0.333 + 0.316 + 0.384], abs=1e-5)
    assert wrist.rotation == pytest.approx(np.diag([1, -1, -1]), abs=1e-5)


def test_a_slide_moves_along_its_axis_after_its_origin(tmp_path):
    document = manifest()
    document["joints"][0] |= {
        "joint_type": "prismatic",
        "axis_xyz": [2, 0, 0],
        "origin_rpy": [0, 0, np.pi / 2],
    }
    robot = load_robot(write_yaml(tmp_path / "r.yaml", document))
    assert robot.base_from_links({"swivel": 0.2})["head"].translation == pytest.approx(
        [0, 0.2, 0.5]
    )


@pytest.mark.parametrize(("positions", "cause"), [({}, "no position"), ({"swivel": np.nan}, "nan")])
def test_a_joint_is_never_taken_as_zero(tmp_path, positions, cause):
    robot = load_robot(write_yaml(tmp_path / "r.yaml", manifest()))
    with pytest.raises(InputError, match=cause):
        robot.base_from_links(positions)


def add_loop(document):
    joint = {"name": "a", "joint_type": "fixed", "parent_link": "y", "child_link": "x"}
    document["joints"] += [joint, joint | {"name": "b", "parent_link": "x", "child_link": "y"}]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda m: m["collision_geometry"][0].update(link_name="haed"), "mean 'head'.*stand, head"),
        (
            lambda m: m["collision_geometry"][0]["shape"].update(shape="capsule"),
            "'box', not 'capsule'",
        ),
        (lambda m: m["collision_geometry"].append(m["collision_geometry"][0]), "appears 2 times"),
        (lambda m: m.update(collision_geometry=[]), "collision_geometry"),
        (
            lambda m: m["joints"][0].update(origin_xyz=[0, 0, np.nan]),
            r"joints\[0\].origin_xyz\[2\]",
        ),
        (lambda m: m["joints"][0].update(axis_xyz=[0, 0, 0]), "axis_xyz is zero"),
        (lambda m: m["sensors"][0].pop("intrinsics"), r"sensors\[0\].intrinsics"),
        (lambda m: m.update(simulation={"base_bdy": "x"}), "did you mean 'base_body'"),
        (add_loop, "loop"),
    ],
)
def test_a_bad_manifest_is_refused_by_file_and_field(tmp_path, damage, message):
    document = manifest()
    damage(document)
    with pytest.raises(InputError, match=f"r.yaml: .*{message}"):
        load_robot(write_yaml(tmp_path / "r.yaml", document))
