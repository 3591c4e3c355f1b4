"""OpenRAL's own manifests, as written."""

import pytest

from openral_census import InputError
from support.arm import arm_manifest
from support.august import load_setup
from support.rig import write_profile, write_yaml

SHAPE_COUNTS = {
    **{"july/h1": 20, "july/panda_mobile": 7, "july/rizon4": 8, "july/ur10e": 6, "july/ur5e": 6},
    **{"july/so100_follower": 5, "july/so101_follower": 5, "newer/so101_follower": 7},
    **{
        "newer/franka_panda": 9,
        "newer/openarm": 23,
        "newer/openarm_capsules": 16,
        "newer/rizon_dual": 24,
    },
}


@pytest.mark.parametrize(("name", "count"), SHAPE_COUNTS.items())
def test_what_the_kernel_accepts_loads_under_every_profile(shared, name, count):
    for profile in ("census", "hardware"):
        model = load_setup(shared / f"openral/fleet/{name}.yaml", profile).model
        assert (len(model.shapes), bool(model.allowed_pairs)) == (count, True)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("july/franka_panda", r"2 roots \(panda_link0, panda_hand\).*fixed_attachments"),
        ("july/g1", r"2 roots \(pelvis, torso_link\).*fixed_attachments"),
        ("july/openarm", r"2 roots \(openarm_left_link0, openarm_right_link0\).*fixed_attachments"),
        ("newer/makermods_metal", "has no shapes"),
    ],
)
def test_what_the_kernel_refuses_is_refused(shared, name, message):
    with pytest.raises(InputError, match=message):
        load_setup(shared / f"openral/fleet/{name}.yaml")


def test_the_lattice_grid_follows_the_robots_reach(shared, tmp_path):
    panda = load_setup(profile="current").profile
    assert (panda.bridge.centre_m, panda.bridge.radius_m) == ((0, 0, 0.432), 1.04)
    # Three links of 0.3 m, a radius of 30 mm, and 50 mm to spare. The limits allow no straight back.
    arm = load_setup(write_yaml(tmp_path / "arm.yaml", arm_manifest()), "current").profile
    assert arm.bridge.centre_m == pytest.approx((0, 0, 0.5), abs=0.002)
    assert arm.bridge.radius_m == pytest.approx(0.98, abs=0.003)
    assert arm.kernel.max_cells == 132**3
    given = write_profile(tmp_path, "current", bridge={"centre_m": [0, 0, 0.5], "radius_m": 1.05})
    assert load_setup(profile=given).profile.kernel.max_cells == 141**3
