"""Scenes that are easy to call clear by mistake, each with its right verdict."""

import re

import mujoco
import pytest

from openral_census import InputError
from openral_census.census.posing import assess_state
from openral_census.scenes.sources.catalogue import Selection
from support.august import check_map, check_scene
from support.rig import BACKDROP, check_rig, manifest, wall, write_rig, write_yaml


@pytest.fixture
def check(shared):
    def run(scene, robot=None, **options):
        manifest = shared / "cases" / (f"manifests/{robot}.yaml" if robot else "rig.yaml")
        return check_scene(shared / f"cases/scenes/{scene}.xml", robot=manifest, **options)

    return run


@pytest.mark.parametrize(
    ("scene", "robot", "touched"),
    [("inside_solid", None, "cabinet"), ("partly_out", "long", "wall"), ("flex", None, "cloth")],
)
def test_a_link_in_a_solid_that_no_cell_trips_is_a_contact(check, scene, robot, touched):
    record = check(scene, robot)
    assert (record["verdict"], record["live"]["stops"]) == ("contact", False)
    assert record["links"]["head"]["contact_bodies"] == [touched]


@pytest.mark.parametrize("profile", ["census", "current"])
@pytest.mark.parametrize("scene", ["pair", "exclude", "wrapper"])
def test_an_overlap_counts_whatever_mujoco_makes_of_it(check, scene, profile):
    record = check(scene, profile=profile)
    # Under `current` the map's range is the rig's diameter, so its camera is too far to see.
    assert record["verdict"] in ("stop", "contact")
    assert (record["live"] or record["ideal"])["classification"] == "real_contact"
    is_halved = mujoco.__version__ == "3.3.1" and scene != "exclude"
    assert record["links"]["head"]["contact_depth_m"] == pytest.approx(
        0.005 if is_halved else 0.01, abs=1e-6
    )


def test_a_joint_in_another_unit_gives_no_verdict(check):
    for record in (check("key_limits"), check("frames", joints=[45])):
        assert (record["verdict"], record["live"]) == ("unknown", None)
        assert re.match(r"swivel: .* \[-3, 3\] rad; is it in degrees", record["reason"])
    assert [check("frames", joints=[q])["verdict"] for q in (3.2, 6.4)] == ["clear", "unknown"]
    with pytest.raises(InputError, match=r"yaw 90 is outside its limits"):
        check("frames", base=[0, 0, 0, 90])


def test_a_keyframe_is_chosen_by_name_or_number(check):
    assert "the start state is keyframe home" in check("key_home")["warnings"][0]
    for keyframe in (None, "home", 0):
        assert check("key_home", keyframe=keyframe)["verdict"] == "stop"
    with pytest.raises(InputError, match="did you mean 'home'"):
        check("key_home", keyframe="hoem")


@pytest.mark.parametrize("scene", ["frames", "inside_solid", "exclude", "key_home", "unseen_wall"])
def test_a_mistyped_origin_gives_no_verdict_and_is_named(check, scene):
    record = check(scene, "typo")
    assert record["verdict"] == "unknown"
    assert "does not fit" in record["reason"]
    assert "'origin_xzy' is ignored; did you mean 'origin_xyz'" in record["warnings"][0]


def test_a_links_frame_may_differ_from_its_bodys(check):
    record = check("frames")
    assert (record["verdict"], record["warnings"]) == ("clear", [])


def test_a_mesh_in_millimetres_is_named(check):
    record = check("link_mm_mesh")
    assert record["verdict"] == "unknown"
    assert "millimetres" in record["reason"]


@pytest.mark.parametrize(("height", "verdict"), [(0.52, "clear"), (0.9, "unknown")])
def test_a_shape_must_be_within_a_cell_of_its_geometry(tmp_path, height, verdict):
    assert check_rig(tmp_path, height=height)["verdict"] == verdict


@pytest.mark.parametrize(
    "change", [{"origin_xyz": [0.03, 0, 0.5]}, {"axis_xyz": [0, 0, -1]}, {"axis_xyz": [0.1, 0, 1]}]
)
def test_a_joint_axis_must_be_the_scenes(tmp_path, change):
    robot = manifest()
    robot["joints"][0] |= change
    record = check_rig(tmp_path, robot=robot)
    assert record["verdict"] == "unknown"
    assert "swivel: its axis is" in record["reason"]


def test_a_capture_says_nothing_without_the_place_of_the_base(shared, setup, tmp_path):
    verdict = assess_state(
        Selection([shared / "robocasa/states/fridge_L01.xml.gz"]).one, setup
    ).verdict
    (tmp_path / "1.bt").write_bytes(verdict.situation.live.capture)
    unplaced = check_map(tmp_path / "1.bt", verdict.situation.joints)
    assert (unplaced["verdict"], unplaced["live"]) == ("unknown", None)
    assert "--base" in unplaced["reason"]


def test_an_octree_with_the_old_header_is_read(shared):
    record = check_map(shared / "cases/old_header.bt", [0], robot=shared / "cases/rig.yaml")
    assert (record["verdict"], record["live"]["kernel_min_m"]) == ("stop", pytest.approx(-0.001))


def test_a_fixed_link_may_stand_on_the_world_but_not_be_in_it(tmp_path):
    robot = manifest()
    foot = {"link_name": "stand", "shape": {"shape": "sphere", "radius_m": 0.01}}
    robot["collision_geometry"].append(foot | {"origin_xyz_rpy": [0, 0, 0.1, 0, 0, 0]})
    post = '<geom type="box" pos="0 0 0.1" size="0.05 0.05 0.1"/><camera'

    def verdict(world):
        scene, file = write_rig(tmp_path, BACKDROP + world, robot=robot)
        scene.write_text(scene.read_text().replace("<camera", post))
        return check_scene(scene, robot=file)["verdict"]

    assert verdict('<geom type="plane" size="1 1 1" pos="0 0 0.001"/>') == "clear"
    assert verdict('<geom type="box" size="0.2 0.2 0.15" pos="0 0 0.1"/>') == "contact"


def test_a_fixed_base_is_moved_though_the_scene_lets_bodies_sleep(tmp_path):
    if not hasattr(mujoco.mjtEnableBit, "mjENBL_SLEEP"):
        pytest.skip("this MuJoCo has no sleep")
    scene, robot = write_rig(
        tmp_path, BACKDROP + wall(0.2), extra='<option><flag sleep="enable"/></option>'
    )
    record = check_scene(scene, robot=robot, base=[0.21, 0, 0, 0])
    assert (record["verdict"], record["links"]["head"]["contact_bodies"]) == ("stop", ["wall"])


def test_what_is_declared_under_the_base_is_not_passed_in_silence(tmp_path):
    def check(inside):
        scene, robot = write_rig(tmp_path)
        scene.write_text(scene.read_text().replace("<camera", inside + "<camera"))
        return check_scene(
            scene,
            robot=write_yaml(
                robot,
                manifest()
                | {
                    "base_frame": "pedestal",
                    "joints": [manifest()["joints"][0] | {"parent_link": "pedestal"}],
                },
            ),
        )

    assert check(wall(-0.02))["verdict"] == "contact"
    assert check(wall(0.02))["contacts"] == []
    cloth = '<flexcomp name="cloth" count="3 3 1" spacing=".1 .1 .1" pos="0 0 .5" dim="2"><edge equality="true"/></flexcomp>'
    assert check(cloth)["verdict"] == "contact"
