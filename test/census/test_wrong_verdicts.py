"""Inputs on which the kernel's answer and the truth differ, through every command."""

import json
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest

import openral_census
from support.august import Mirror, check_map, check_scene, check_simulation
from support.commands import census, read_records
from support.rig import BACKDROP, manifest, mjcf, wall, write_rig, write_yaml


@pytest.fixture
def cases(shared):
    return shared / "faults/verdicts"


def deepest(record):
    touch = record["contacts"][0]
    return record["verdict"], touch["part"], round(touch["depth_m"] * 1000, 1), touch["meant"]


def test_a_hand_in_a_counter(shared):
    joints = [0.12, -0.6, 0.44, -2.96, 1.02, 1.99, 0.51]
    record = check_scene(shared / "robocasa/states/sink_L26.xml.gz", joints=joints)
    assert (deepest(record), record["trips"]) == (("contact", "hand", 34.5, None), [])


def test_a_link_in_a_door_that_the_kernel_passes(shared):
    joints = [-0.324, -0.737, -0.414, -2.224, -0.110, 1.348, 0.452]
    record = openral_census.check_scene(
        shared / "robocasa/states/baguette_L28.xml.gz", joints=joints
    )
    assert (record["profile"], record["verdict"], record["trips"]) == ("current", "contact", [])
    assert record["links"]["panda_link6"]["contact_depth_m"] == pytest.approx(0.018, abs=5e-4)


def test_fingers_with_no_shape_fail_every_command(cases, tmp_path):
    given = (cases / "fingers_in_wall.xml", "--robot", cases / "arm_no_finger_shapes.yaml")
    out, junit = tmp_path / "out", tmp_path / "junit.xml"
    done = census(
        "run", *given, "--out", out, "--trials", 2, "--fail-on", "contact", "--junit", junit
    )
    (record,) = read_records(out)
    assert (done.returncode, record["verdict"], record["trials"]["contacts"]) == (1, "contact", 2)
    assert (out / record["view"]).is_file()
    assert len(ElementTree.parse(junit).findall(".//failure")) == 1
    assert "refused: in contact" in census("pin", out).stdout
    assert census("episode", *given, "--duration", 0.1, "--out", tmp_path / "e").returncode == 1
    assert read_records(tmp_path / "e")[0]["verdict"] == "contact"

    assert census("fix", *given, "--write", tmp_path / "fixed.xml").returncode == 0
    assert check_scene(tmp_path / "fixed.xml", robot=given[2])["verdict"] == "clear"


def test_a_base_in_a_crate_is_a_contact_that_no_pose_of_the_arm_ends(cases, tmp_path):
    scene = cases / "base_in_crate.xml"
    assert check_scene(scene, robot="auto")["verdict"] == "contact"
    done = census("fix", scene, "--robot", "auto", "--write", tmp_path / "fixed.xml", "--json")
    repair = json.loads(done.stdout)
    assert (done.returncode, repair["status"]) == (1, "no_fix")
    assert repair["reason"].endswith("base touches crate")


def test_there_is_nothing_to_fix_where_the_kernel_checks_no_cell(tmp_path):
    scene, robot = write_rig(tmp_path, BACKDROP + wall(0.01))
    done = census("fix", scene, "--robot", robot, "--set", "kernel.checks=[self]", "--json")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (0, "clear")


def test_a_wall_that_shares_the_bases_body(shared, cases):
    record = check_scene(cases / "wall_on_base_body.xml", robot=shared / "cases/rig.yaml")
    assert deepest(record) == ("contact", "head", 30.0, None)


def test_two_nanometres_do_not_make_a_stop_clear(shared, cases):
    scenes = (cases / f"{name}.xml" for name in ("wall_29mm", "wall_29mm_moved_2nm"))
    verdicts = [check_scene(scene, robot=shared / "cases/rig.yaml")["verdict"] for scene in scenes]
    assert verdicts == ["marginal"] * 2


def test_a_manifest_with_no_allowed_pairs_has_every_pair_checked(cases):
    joints, robot = [0, 0, 2.95, 0, 0], cases / "arm_no_pairs.yaml"
    record = check_map(cases / "arm.bt", joints, robot=robot)
    assert (record["verdict"], record["trips"][0]["check"], record["contacts"]) == (
        "stop",
        "self",
        None,
    )
    assert Mirror(cases / "arm.bt", robot=robot).stops(np.array([joints])).tolist() == [True]


def test_a_marginal_state_fails_the_gate_for_stops_and_not_that_for_contacts(tmp_path):
    scene, robot = write_rig(tmp_path, BACKDROP + wall(0.01, 'rgba="1 1 1 0"'))
    assert census("check", scene, "--robot", robot).returncode == 1
    census("run", scene, "--robot", robot, "--out", tmp_path / "out")
    (record,) = read_records(tmp_path / "out")
    assert (record["verdict"], record["trips"]) == ("marginal", [])
    assert record["marginal_trips"][0]["map"] == "ideal"
    gates = [census("report", tmp_path / "out", "--fail-on", what) for what in ("stop", "contact")]
    assert [gate.returncode for gate in gates] == [1, 0]


def test_an_edit_to_an_imported_manifest_counts_at_the_next_call(tmp_path):
    own = manifest()
    shapes = own.pop("collision_geometry")
    own["collision_geometry_imports"] = [{"robot": "other", "link_map": {"head": "head"}}]
    for name in ("own", "other"):
        (tmp_path / name).mkdir()
    robot = write_yaml(tmp_path / "own/robot.yaml", own)
    model = mujoco.MjModel.from_xml_string(mjcf(BACKDROP + wall(0.11)))
    verdicts = []
    for half_m in (0.051, 0.2):
        shapes[0]["shape"]["half_extents_m"] = [half_m] * 3
        write_yaml(tmp_path / "other/robot.yaml", manifest() | {"collision_geometry": shapes})
        verdicts.append(check_simulation(model, mujoco.MjData(model), robot=robot)["verdict"])
    assert verdicts == ["clear", "stop"]


def test_a_fix_goes_into_the_keyframe_that_the_state_came_from(tmp_path):
    keys = '<keyframe><key name="away" qpos="0"/><key name="home" qpos="0.7"/></keyframe>'
    scene, robot = write_rig(tmp_path, wall(0.07), extra=keys)
    assert census("fix", scene, "--robot", robot, "--write", tmp_path / "ok.xml").returncode == 0
    fixed = mujoco.MjModel.from_xml_path(str(tmp_path / "ok.xml"))
    assert (fixed.nkey, fixed.key("away").qpos[0]) == (2, 0)
    assert fixed.key("home").qpos[0] != 0.7
    assert check_scene(tmp_path / "ok.xml", robot=robot)["verdict"] == "clear"
