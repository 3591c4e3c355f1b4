"""Other people's robots, with no file edited."""

import mujoco
import numpy as np
import pytest

from openral_census.scenes.sources.catalogue import Selection
from openral_census.shapes.deriving.manifest import derive_from_state
from openral_census.sim.world import load_world
from support.august import check_scene
from support.derived import uncovered_geoms


def derive_and_check(scene, layout=None):
    state = Selection([str(scene)], layout).one
    manifest = derive_from_state(state).file
    assert not uncovered_geoms(load_world(state).model, manifest, poses=2)
    record = check_scene(scene, layout=layout, robot=manifest)
    assert not [line for line in record["warnings"] if "pokes" in line or "disagree" in line]
    return record


@pytest.mark.parametrize(
    ("scene", "verdict", "links"),
    [
        # This grid's faces lie on the octree's, so the least slip fills one more cell.
        ("scenes/so101/scene.xml", "marginal", 6),
        # The shoulder is 3 mm above the table, so within a cell of it.
        ("scenes/ur5e/scene.xml", "stop", 6),
        ("scenes/openarm/scene.xml", "clear", 18),
        ("scenes/metaworld/pick-place-v3/model.xml", "marginal", 13),
        ("robocasa/states/baguette_L01.xml.gz", "clear", 12),
    ],
)
def test_a_real_scene_gets_its_verdict(shared, scene, verdict, links):
    record = derive_and_check(shared / scene)
    assert (record["verdict"], len(record["links"])) == (verdict, links)
    assert record["self_collision"]["stops"] is False


@pytest.mark.parametrize("scene", ["so101/scene.xml", "metaworld/pick-place-v3/model.xml"])
def test_todays_bridge_has_no_such_slip(shared, scene):
    record = check_scene(shared / "scenes" / scene, robot="auto", profile="current")
    assert record["verdict"] == "clear"


def test_an_arm_that_is_in_its_table_and_in_itself_stops_for_both(shared):
    record = derive_and_check(shared / "scenes/so101_menagerie/scene.xml")
    assert (record["verdict"], record["self_collision"]["stops"]) == ("stop", True)
    assert set(record["self_collision"]["pair"]) == {"shoulder", "camera_mount"}
    assert record["links"]["gripper"]["contact_depth_m"] == pytest.approx(0.022, abs=0.001)


def test_a_libero_start_state_is_clear(shared, tmp_path):
    task = shared / "scenes/libero/libero_goal_0"
    spec = mujoco.MjSpec.from_file(str(task / "model.xml"))
    spec.add_key(name="reset", qpos=np.load(task / "init_qpos.npy")[0])
    mujoco.mj_saveModel(spec.compile(), str(tmp_path / "task.mjb"))
    assert derive_and_check(tmp_path / "task.mjb")["verdict"] == "clear"


@pytest.mark.parametrize(("layout", "verdict"), [("1", "stop"), ("15", "clear")])
def test_a_built_in_kitchen_has_the_verdict_of_the_packaged_panda(layout, verdict):
    assert derive_and_check("demo_fridge", layout)["verdict"] == verdict
    assert check_scene("demo_fridge", layout=layout)["verdict"] == verdict
