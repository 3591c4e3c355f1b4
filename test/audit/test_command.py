"""`audit` as people and scripts use it."""

import json
import pickle

import mujoco
import pytest
import yaml
from pydantic import TypeAdapter

from openral_census.audit.checks import skin
from openral_census.audit.runner import audit_state
from openral_census.audit.settings import CHECKS, AuditSettings, Limits
from openral_census.audit.summary import tally
from openral_census.records.audit import CheckResult
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.state import State
from support.commands import census
from support.data import ROOT
from support.planted import FLOOR, arm, found, loose, scene


def striking(y):
    return arm(FLOOR + loose("cube", f"0.3 {y} 0.02"), start=f"1 0.3 {y} 0.02 1 0 0 0")


def test_many_scenes_give_a_share_and_exit_1(tmp_path):
    for layout, y in enumerate((0.1, -0.1, -0.2, -0.3), 1):
        (tmp_path / f"table_L{layout}.xml").write_text(striking(y))
    done = census("audit", tmp_path, "--only", "strike, repeat", "--json")
    document = json.loads(done.stdout)
    assert (done.returncode, done.stderr, list(document["checks"])) == (1, "", ["strike", "repeat"])
    strike = document["checks"]["strike"]
    assert (strike["passed"], strike["failed_share"]) == (False, 0.25)
    assert [document["states"][f["state"]]["layout"] for f in strike["findings"]] == [1]

    (tmp_path / "earlier.json").write_text(done.stdout)
    (tmp_path / "table_L2.xml").write_text(striking(-0.11))
    again = census("audit", tmp_path, "--only", "repeat", "--against", tmp_path / "earlier.json")
    assert again.returncode == 1
    assert "table layout 2" in again.stdout
    assert "25%" in again.stdout


def test_workers_give_the_same_results(tmp_path):
    for layout, y in enumerate((0.1, -0.1), 1):
        (tmp_path / f"table_L{layout}.xml").write_text(striking(y))
    flags = ("audit", tmp_path, "--only", "start", "--json")
    alone = census(*flags).stdout
    assert len(json.loads(alone)["states"]) == 2
    assert census(*flags, "--jobs", 2).stdout == alone


def test_a_sound_scene_exits_0_and_settings_move_a_threshold(tmp_path):
    file, settings = tmp_path / "sound.xml", tmp_path / "settings.yaml"
    file.write_text(striking(-0.2))
    done = census("audit", file)
    assert (done.returncode, done.stderr) == (0, "")
    assert all(f"{name}: passed" in done.stdout for name in CHECKS), done.stdout
    settings.write_text("parts: {thickness_m: 0.05}")
    done = census("audit", file, "--only", "parts", "--settings", settings)
    assert done.returncode == 1
    assert "cube_g is too thin: 40 mm against 50 mm" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--only", "setle"], "did you mean 'settle'"),
        (["--only", "skin", "--vary"], "--vary is for settle"),
        (["--keyframe", "home"], "valid: reset"),
        (["--settings", "typo.yaml"], "did you mean 'drift_m'"),
        (["--against", "typo.yaml"], "typo.yaml: broken JSON"),
    ],
)
def test_bad_input(tmp_path, arguments, message):
    (tmp_path / "scene.xml").write_text(arm())
    (tmp_path / "typo.yaml").write_text("settle: {drift: 1}")
    done = census("audit", "scene.xml", *arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_a_check_that_throws_is_counted_and_the_rest_go_on(monkeypatch, setup):
    monkeypatch.setattr(skin, "check", lambda subject, settings: 1 / 0)
    results = audit_state(
        Selection(["demo_sink"], "1").one, setup, AuditSettings(checks=("skin", "parts"))
    )
    assert (results["skin"].passed, results["skin"].outcome) == (False, "error")
    assert "ZeroDivisionError" in results["skin"].error
    counts = tally(results.values())
    assert (counts.error, counts.passed, counts.all_passed) == (1, 1, False)


def test_a_robot_that_is_asked_for_must_be_there(audit, setup):
    assert "scene.xml: its robot is not" in audit("parts", arm(), setup=setup, breaks=True).error
    assert audit("parts", arm(), setup=setup, robot_optional=True).passed is True


def test_results_read_back_as_they_were(tmp_path):
    (tmp_path / "scene.xml").write_text(striking(0.1))
    settings = pickle.loads(pickle.dumps(AuditSettings()))
    results = audit_state(State("scene", 1, file=tmp_path / "scene.xml"), None, settings)
    adapter = TypeAdapter(dict[str, CheckResult])
    assert list(results) == list(CHECKS)
    assert not any(result.error for result in results.values())
    assert adapter.validate_json(adapter.dump_json(results)) == results


def test_an_mjb_is_not_passed_on_what_it_does_not_hold(tmp_path):
    model = mujoco.MjModel.from_xml_string(scene(FLOOR + loose("cube", "0 0 0.02")))
    mujoco.mj_saveModel(model, str(tmp_path / "scene.mjb"), None)
    results = audit_state(Selection([tmp_path / "scene.mjb"]).one, None, AuditSettings())
    assert [results[name].passed for name in ("settle", "parts", "grasp")] == [True, None, None]


def test_real_kitchens(shared, setup):
    states = Selection([shared / "robocasa"], "1").states
    # The second's object is a box, wider than the Panda opens.
    for state, grasp in ((states[0], "passed"), (states[-1], "skipped")):
        results = audit_state(state, setup, AuditSettings())
        outcomes = " ".join(result.outcome for result in results.values())
        assert outcomes == f"failed skipped skipped passed failed failed passed {grasp} passed"
        assert {finding.kind for finding in results["start"].findings} == {"joint_limit"}
        assert "microwave" in found(results["parts"], "mass_counted_twice").message
        # The snapshots lack some objects' visual meshes.
        seen = [finding for finding in results["skin"].findings if finding.kind != "invisible"]
        at_fault = {name for finding in seen for name in finding.at_fault}
        assert all(name.startswith(setup.robot.simulation.body_prefixes) for name in at_fault)


def test_the_manual_lists_the_default_settings():
    block = (ROOT / "docs" / "audit.md").read_text().split("```yaml")[1].split("```")[0]
    assert yaml.safe_load(block) == Limits().model_dump(mode="json")


def test_real_findings_are_not_buried(shared):
    def audited(check, scene, **selection):
        state = Selection([shared / "scenes" / scene], **selection).one
        return audit_state(state, None, AuditSettings(checks=(check,)))[check].findings

    jaws = audited("skin", "so101/scene.xml")
    assert {finding.message.split()[0] for finding in jaws} == {"gripper", "moving_jaw_so101_v1"}
    assert "by up to 18.2 mm" in jaws[1].message
    rows = {"states_file": "init_qpos.npy", "layouts": "1"}
    bowls = audited("parts", "libero/libero_spatial_0/model.xml", **rows)
    assert [len(finding.at_fault) for finding in bowls] == [35, 35]
    weld = audited("reach", "metaworld/door-open-v3/model.xml")
    assert {(finding.kind, *finding.at_fault) for finding in weld} == {("weld_error", "hand")}
