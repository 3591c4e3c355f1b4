import pytest

from openral_census import InputError
from support.arm import AJAR, CLOSED, SHAPES, arm_manifest, check_arm
from support.august import check_scene
from support.rig import write_profile

FOLDED = [0, -0.5599, 0, -2.97, 0, 0, 0.785]


@pytest.mark.parametrize("manifest", [None, "openral/robot.yaml"])
@pytest.mark.parametrize(("joints", "gap_m"), [(FOLDED, -0.01168), ([0] * 7, -0.03766)])
def test_the_folded_panda_is_refused(shared, manifest, joints, gap_m):
    scene = shared / "robocasa/states/sink_L26.xml.gz"
    record = check_scene(scene, joints=joints, robot=manifest and shared / manifest)
    itself = record["self_collision"]
    assert (record["verdict"], itself["pair"]) == ("stop", ["panda_link5", "panda_link7"])
    assert itself["gap_m"] == pytest.approx(gap_m, abs=5e-6)
    assert itself["classification"] == "real_contact"
    assert record["live"]["stops"] is record["ideal"]["stops"] is True
    assert record["live"]["kernel_min_m"] > 0


def test_a_stop_of_the_shapes_alone_is_within_the_envelope(tmp_path):
    record = check_arm(tmp_path, AJAR)
    itself = record["self_collision"]
    assert (record["verdict"], itself["pair"]) == ("stop", ["upper", "hand"])
    assert itself["gap_m"] == pytest.approx(-0.01, abs=1e-9)
    assert itself["meshes"]["certified_gap_m"] == pytest.approx(0.01, abs=1e-6)
    assert (itself["classification"], itself["budget_m"]) == (
        "within_envelope",
        pytest.approx(0.02, abs=0.002),
    )


@pytest.mark.parametrize("first", SHAPES)
@pytest.mark.parametrize("second", SHAPES)
def test_every_pair_of_kinds_stops_on_a_real_contact(tmp_path, first, second):
    robot = arm_manifest((first, "capsule", second))
    itself = check_arm(tmp_path, CLOSED, robot=robot)["self_collision"]
    assert (itself["stops"], set(itself["pair"])) == (True, {"upper", "hand"})
    assert itself["classification"] == "real_contact"
    assert check_arm(tmp_path, {"elbow": -1.5}, robot=robot)["verdict"] == "clear"


def test_a_negative_margin_passes_shapes_but_never_a_contact(tmp_path):
    lenient = arm_manifest() | {"safety": {"self_collision_margin_m": -0.07}}
    assert check_arm(tmp_path, AJAR, robot=lenient)["verdict"] == "clear"
    record = check_arm(tmp_path, CLOSED, robot=lenient)
    assert (record["verdict"], record["links"]["hand"]["self_contact_bodies"]) == (
        "contact",
        ["upper"],
    )


def test_a_deployment_may_raise_the_margin_and_allow_more_pairs(tmp_path):
    def verdict(pose, **kernel):
        return check_arm(tmp_path, pose, profile=write_profile(tmp_path, kernel=kernel))["verdict"]

    assert (
        verdict(AJAR, self_margin_m=-0.02) == verdict({"elbow": -1.5}, self_margin_m=0.3) == "stop"
    )
    assert verdict(CLOSED, extra_allowed_pairs=[["hand", "upper"]]) == "contact"
    with pytest.raises(InputError, match="unknown link 'hnad'"):
        verdict(CLOSED, extra_allowed_pairs=[["hnad", "upper"]])


def test_no_allowed_pairs_means_that_every_pair_is_checked(tmp_path):
    robot = arm_manifest() | {"allowed_collision_pairs": []}
    unlisted = {key: value for key, value in robot.items() if key != "allowed_collision_pairs"}
    for each in (robot, unlisted):
        record = check_arm(tmp_path, {"elbow": -1.5}, robot=each)
        assert (record["verdict"], record["self_collision"]["pair"]) == ("stop", ["upper", "fore"])


def test_a_kernel_with_no_self_check_misses_a_collision(tmp_path):
    profile = write_profile(tmp_path, kernel={"checks": ["world"]})
    record = check_arm(tmp_path, AJAR, profile=profile)
    assert (record["verdict"], record["self_collision"]) == ("clear", None)
    assert check_arm(tmp_path, CLOSED, profile=profile)["verdict"] == "contact"


def test_it_needs_no_map(tmp_path):
    record = check_arm(tmp_path, AJAR, world="")
    assert (record["verdict"], record["status"], record["live"]["stops"]) == ("stop", "ok", True)
    assert record["live"]["kernel_min_m"] is None
