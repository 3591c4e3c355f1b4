import numpy as np
import pytest

from openral_census import InputError
from openral_census.base.files.yaml_file import read_yaml
from openral_census.kernel.map import Map
from openral_census.kernel.situation import Situation
from openral_census.robot.sources.manifest import load_robot
from openral_census.robot.sources.schema import Manifest
from support.august import load_setup
from support.rig import manifest, write_yaml


def test_the_packaged_manifest_has_openrals_figures(shared):
    robots = load_robot(), load_robot(shared / "openral" / "robot.yaml")
    ours, theirs = (read_yaml(robot.source, Manifest, []) for robot in robots)
    assert ours.joints == theirs.joints
    assert len({(s.name, s.camera, s.lens, s.range_m) for r in robots for s in r.sensors}) == 1
    assert robots[0].simulation == robots[1].simulation
    assert robots[0].model.allowed_pairs == robots[1].model.allowed_pairs
    for own, other in zip(ours.collision_geometry, theirs.collision_geometry, strict=True):
        assert (own.link_name, own.shape) == (other.link_name, other.shape)
        assert own.origin_xyz_rpy == other.origin_xyz_rpy
    for own, other in zip(*(robot.model.shapes for robot in robots), strict=True):
        # That manifest is older than the tight geometry of links 3, 4 and 6.
        if other.tight:
            assert own.tight.lower_m == pytest.approx(other.tight.lower_m, abs=1e-6)
            assert own.tight.upper_m == pytest.approx(other.tight.upper_m, abs=1e-6)
            assert bool(own.tight.hull) == bool(other.tight.hull)


def test_forward_kinematics_at_zero_and_with_the_base_driven_away():
    robot = load_robot()
    zeros = {joint.name: 0.0 for joint in robot.model.joints}
    wrist = robot.kinematics.base_from_links(zeros | {"base_x": 3.0, "base_yaw": 1.0})[
        "panda_link7"
    ]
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
    assert robot.kinematics.base_from_links({"swivel": 0.2})["head"].translation == pytest.approx(
        [0, 0.2, 0.5]
    )


@pytest.mark.parametrize(("positions", "cause"), [({}, "no position"), ({"swivel": np.nan}, "nan")])
def test_a_joint_is_never_taken_as_zero(tmp_path, positions, cause):
    verdict = load_setup(write_yaml(tmp_path / "r.yaml", manifest())).judge(
        Situation(positions, {"live": Map(None)})
    )
    assert verdict.outcome == "unknown"
    assert cause in verdict.reason


def add_loop(document):
    joint = {"name": "a", "joint_type": "fixed", "parent_link": "y", "child_link": "x"}
    document["joints"] += [joint, joint | {"name": "b", "parent_link": "x", "child_link": "y"}]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda m: m["collision_geometry"][0].update(link_name="haed"), "mean 'head'.*stand, head"),
        (
            lambda m: m["collision_geometry"][0]["shape"].update(shape="capsule"),
            "radius_m: Field required",
        ),
        (lambda m: m["joints"].append(m["joints"][0]), "appears 2 times"),
        (lambda m: m["collision_geometry"][0]["shape"].update(shape="cylinder"), "cylinder"),
        (lambda m: m.update(base_frame="stnad"), "stand"),
        (lambda m: m.update(collision_geometry=[]), "collision_geometry"),
        (
            lambda m: m["joints"][0].update(origin_xyz=[0, 0, np.nan]),
            r"joints\[0\].origin_xyz\[2\]",
        ),
        (lambda m: m["joints"][0].update(axis_xyz=[0, 0, 0]), "axis_xyz is zero"),
        (lambda m: m["sensors"][0]["intrinsics"].pop("fx"), r"sensors\[0\].intrinsics"),
        (lambda m: m.update(simulation={"base_bdy": "x"}), "did you mean 'base_body'"),
        (add_loop, "loop"),
    ],
)
def test_a_bad_manifest_is_refused_by_file_and_field(tmp_path, damage, message):
    document = manifest()
    damage(document)
    with pytest.raises(InputError, match=f"r.yaml: .*{message}"):
        load_robot(write_yaml(tmp_path / "r.yaml", document))
