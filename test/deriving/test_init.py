"""`init`, and what other commands say of a derived robot."""

import pytest

from support.commands import census, read_records
from support.derived import arm, mjcf


@pytest.fixture
def scene(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scene.xml").write_text(mjcf(arm()))
    return tmp_path / "scene.xml"


def test_the_manifest_is_printed_or_written_and_never_replaces_a_file(command, refusal, scene):
    printed, file = command("init", scene), scene.with_name("arm.yaml")
    assert "robot: arm and all below" in printed.err
    assert "arm joints: arm_a, arm_b, arm_c" in command("init", scene, "--write", file).out
    assert file.read_text() == printed.out

    file.write_text("mine")
    assert "--overwrite" in refusal("init", scene, "--write", file)
    refusal("init", scene, "--write", file, "--overwrite", "--root", "nothing")
    assert file.read_text() == "mine"
    assert command("init", scene, "--write", file, "--overwrite").code == 0
    assert file.read_text() == printed.out


def test_records_and_reports_say_that_the_robot_is_derived_until_that_is_removed(command, scene):
    command("init", scene, "--write", file := scene.with_name("arm.yaml"))
    done = census("run", scene, "--robot", file, "--out", "run", "--jobs", 1, cwd=scene.parent)
    assert "no deployed kernel's model" in done.stderr
    assert read_records(scene.parent / "run")[0]["collision_model"] == "derived"
    for report in ("report.md", "report.html"):
        assert "were derived from its model" in (scene.parent / "run" / report).read_text()

    file.write_text(file.read_text().replace("  derived: true\n", ""))
    record = command("check", scene, "--robot", file, "--json").json
    assert (record["verdict"], record["collision_model"]) == ("clear", "manifest")
    assert not record["warnings"]


def test_a_scene_of_another_robot_brings_the_advice_of_auto(command, refusal, scene):
    assert "pass --robot auto" in refusal("check", scene)
    command("init", scene, "--write", "arm.yaml")
    scene.write_text(mjcf(arm("other")))
    assert "not the one that was derived" in refusal("check", scene.name, "--robot", "arm.yaml")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("init scene.xml --write scene.xml --overwrite", "name a .yaml file"),
        ("init scene.xml --arg a=b", "not a SCENE"),
        ("init arm.urdf --camera eye", "not a URDF"),
        ("init arm.urdf --arg a", "expected NAME=VALUE"),
        ("init arm.urdf", "arm.urdf"),
        ("fit scene.xml --root arm", "--root is for --robot auto"),
        ("fit --robot auto", "needs a SCENE or a URDF"),
    ],
)
def test_bad_arguments_get_one_line(refusal, scene, arguments, cause):
    assert cause in refusal(*arguments.split())
