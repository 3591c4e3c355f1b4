"""`check_simulation`. test_robosuite.py runs the examples in the manual."""

import copy
import pickle

import mujoco
import pytest

from openral_census import InputError
from openral_census.census import simulation
from support.arm import AJAR, arm_manifest, arm_mjcf, write_arm
from support.august import check_scene, check_simulation
from support.rig import write_yaml


def simulate(text):
    model = mujoco.MjModel.from_xml_string(text)
    mujoco.mj_resetDataKeyframe(model, data := mujoco.MjData(model), 0)
    return model, data


@pytest.mark.parametrize("is_derived", [False, True])
def test_it_gives_the_record_of_the_same_state_in_a_file_and_changes_nothing(tmp_path, is_derived):
    scene, robot = write_arm(tmp_path, AJAR)
    robot = "auto" if is_derived else robot
    model, data = simulate(scene.read_text())
    before = pickle.dumps((model, data))
    record = check_simulation(model, data, robot=robot)
    assert pickle.dumps((model, data)) == before
    names = {"scene": "simulation", "layout": None, "layout_kind": "layout", "population": None}
    assert record == check_scene(scene, robot=robot) | names


def test_later_calls_see_every_edit(tmp_path):
    scene, robot = write_arm(tmp_path, {"elbow": -1.5})
    model, data = simulate(scene.read_text())

    def verdict():
        return check_simulation(model, data, robot=robot)["verdict"]

    moved = copy.copy(data)
    moved.qpos = [0.3, 0.9, -1.2]
    assert (verdict(), check_simulation(model, moved, robot=robot)["verdict"]) == ("clear", "stop")
    model.body("table").pos[2] = 0.39
    assert verdict() == "stop"
    model.body("table").pos[2] = 0
    assert verdict() == "clear"
    write_yaml(robot, arm_manifest() | {"allowed_collision_pairs": [["upper", "hand"]]})
    assert verdict() == "stop"


def test_a_model_compiled_anew_reuses_its_robot():
    check_simulation(*simulate(arm_mjcf()), robot="auto")
    loads = simulation._recent_setup.cache_info().misses
    check_simulation(*simulate(arm_mjcf({"elbow": -1})), robot="auto")
    assert simulation._recent_setup.cache_info().misses == loads


def test_what_is_not_one_simulation_is_refused():
    model, data = simulate(arm_mjcf())
    with pytest.raises(InputError, match="MuJoCo's own"):
        check_simulation(object(), data)
    with pytest.raises(InputError, match="another model"):
        check_simulation(model, simulate(arm_mjcf(world=""))[1])
    data.qpos[1] = float("nan")
    with pytest.raises(InputError, match="joint elbow is nan"):
        check_simulation(model, data, robot="auto")
