"""One verdict, alike from every command."""

import json
import shutil
from xml.etree import ElementTree

import pytest

from openral_census.records.run_folder import load_run
from openral_census.report.gate import conditions_met
from openral_census.report.junit import junit_xml
from support.august import check_scene, run_census
from support.commands import census, read_records, start_census
from support.rig import BACKDROP, wall, write_rig

VERDICTS = ["clear", "stop", "stop", "contact"]


@pytest.fixture
def scenes(arm_run, common_folder):
    return common_folder / "arm_scenes"


def test_run_and_its_trials(arm_run):
    records = read_records(arm_run)
    assert [record["verdict"] for record in records] == VERDICTS
    assert [record["self_collision"]["stops"] for record in records] == [False, True, False, False]
    assert [(r["trials"]["stops"], r["trials"]["contacts"]) for r in records] == [
        (0, 0),
        (2, 0),
        (2, 0),
        (0, 2),
    ]
    live = records[2]["live"]
    assert live["classification"] == "within_envelope"
    assert sum(live["waterfall_m"].values()) == pytest.approx(live["kernel_min_m"])


@pytest.mark.parametrize(("layout", "code"), [(1, 0), (2, 1), (4, 1)])
def test_check(scenes, layout, code):
    done = census("check", scenes, "--layouts", layout, "--robot", scenes / "arm.yaml")
    assert done.returncode == code
    assert f"verdict: {VERDICTS[layout - 1]}" in done.stdout


def test_pin_takes_only_the_clear(arm_run):
    ranking = json.loads(census("pin", arm_run, "--json").stdout)["scenes"]["arm"]
    reasons = {entry["layout"]: entry["reason"] for entry in ranking["layouts"]}
    assert ranking["layout_ids"] == [1]
    assert "on itself" in reasons[2]
    assert "in contact" in reasons[4]


def test_pin_refuses_a_wall_that_the_camera_has_yet_to_see(shared, tmp_path):
    scene, robot = shared / "cases/scenes/unseen_wall.xml", shared / "cases/manifests/small.yaml"
    run_census(scene, tmp_path, robot=robot, trials=4, jobs=1)
    (ranking,) = json.loads(census("pin", tmp_path, "--json").stdout)["scenes"].values()
    assert ranking["layout_ids"] == []
    assert "ideal grid" in ranking["layouts"][0]["reason"]


def test_the_gates(arm_run, tmp_path):
    run = load_run(arm_run)
    assert [conditions_met(record, ["stop", "contact"]) for record in run.records] == [
        [],
        ["stop"],
        ["stop"],
        ["contact"],
    ]
    cases = ElementTree.fromstring(junit_xml(run, ())).iter("testcase")
    assert [case.find("failure") is None for case in cases] == [True, False, False, False]


def test_diff_fails_on_a_new_self_stop_or_contact(arm_run, scenes, tmp_path):
    for layout in range(1, 5):
        shutil.copy(scenes / "arm_L1.xml", tmp_path / f"arm_L{layout}.xml")
    run_census(tmp_path, tmp_path / "before", robot=scenes / "arm.yaml", jobs=1)
    worse = census("diff", tmp_path / "before", arm_run)
    better = census("diff", arm_run, tmp_path / "before")
    assert (worse.returncode, better.returncode) == (1, 0)
    assert "2 new stops, 1 new contact" in worse.stdout


def test_every_fix_is_clear_when_checked(arm_run, scenes):
    for record in read_records(arm_run)[1:3]:
        fix = record["fix"]
        after = next(answer["after"] for answer in fix["answers"] if answer["move"] == fix["best"])
        again = check_scene(
            scenes,
            layout=record["layout"],
            joints=after["joint_positions"],
            robot=scenes / "arm.yaml",
        )
        assert (fix["status"], fix["before"]["verdict"], again["verdict"]) == (
            "fixed",
            "stop",
            "clear",
        )
    assert read_records(arm_run)[3]["fix"]["status"] != "clear"


def test_sweep_counts_no_pose_that_meets_itself_as_clear(scenes):
    sweep = json.loads(
        census(
            "sweep",
            scenes,
            "--layouts",
            "2",
            "--robot",
            scenes / "arm.yaml",
            "--samples",
            "100",
            "--json",
        ).stdout
    )
    assert (sweep["poses"]["reset"]["self_collides"], sweep["poses"]["reset"]["clear"]) == (
        True,
        {"ideal": False, "live": False},
    )
    assert 0 < sweep["samples"]["clear_on_both"] <= 100 - sweep["samples"]["self_colliding"] < 100


def test_a_run_of_every_keyframe(shared, tmp_path):
    keys = '<keyframe><key name="home" qpos="0"/><key qpos="0.785"/></keyframe>'
    scene, robot = write_rig(tmp_path, BACKDROP + wall(0.03), extra=keys)
    records = run_census(scene, tmp_path / "out", robot=robot, keyframe="all", jobs=1)
    assert [(r["keyframe"], r["joint_positions"]["swivel"]) for r in records] == [
        ("home", 0),
        ("1", 0.785),
    ]
    assert len({record["capture"] for record in records}) == 2


def test_layouts_that_do_not_exist_are_named(tmp_path):
    done = census("run", "demo_sink", "--layouts", "15,47,99", "--out", tmp_path)
    assert "layouts 47,99: missing" in done.stderr


def test_a_clear_check_stays_clear_when_its_reader_stops_early():
    with start_census("check", "demo_sink", "--layouts", "15") as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)


def test_sweep_says_that_a_pose_is_beyond_the_scenes_limits(tmp_path):
    scene, robot = write_rig(tmp_path)
    scene.write_text(scene.read_text().replace('name="swivel"', 'name="swivel" range="-30 30"'))
    done = census("sweep", scene, "--robot", robot, "--pose", "far=2", "--samples", "5", "--json")
    poses = json.loads(done.stdout)["poses"]
    assert (poses["reset"]["within_limits"], poses["far"]["within_limits"]) == (True, False)
