"""`fix` and `sweep` as a user runs them."""

import json
import shlex
import sys

import mujoco
import pytest
import yaml

from openral_census.cli.main import main
from openral_census.scenes.sources.kitchens.kitchen import kitchen_mjcf
from support.august import check_scene, with_profile
from support.commands import census
from support.rig import wall, write_profile, write_rig


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """In this process, which spares each case the imports."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["openral-census", *with_profile(arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return run


def check_joints(printed, *scene):
    """The exit code of `check` with the option that a command printed."""
    (line,) = (line for line in printed.splitlines() if line.startswith("To check it: "))
    return census("check", *scene, *shlex.split(line.removeprefix("To check it: "))).returncode


def test_the_file_and_the_printed_snippet_give_one_clear_state(tmp_path):
    done = census("fix", "demo_cabinet", "--layouts", 14, "--write", "out/a.xml", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "demonstration" in done.stdout
    record = check_scene(tmp_path / "out" / "a.xml")
    assert min(record[grid]["kernel_min_m"] for grid in ("ideal", "live")) >= 0.0125

    model = mujoco.MjModel.from_xml_string(kitchen_mjcf("demo_cabinet", 14))
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    exec(done.stdout[done.stdout.index("import mujoco") :], {"model": model, "data": data})
    written = mujoco.MjModel.from_xml_path(str(tmp_path / "out" / "a.xml"))
    assert data.qpos.tolist() == written.key("reset").qpos.tolist() != model.key(0).qpos.tolist()


@pytest.mark.parametrize(
    ("world", "code", "status", "word"),
    [
        (wall(0.2), 0, "clear", "nothing to fix"),
        (wall(0.01), 1, "no_fix", "NO FIX"),
        ("", 2, "unknown", "UNKNOWN"),
    ],
    ids=["clear", "no fix", "unknown"],
)
def test_only_a_proved_state_is_written(command, tmp_path, world, code, status, word):
    scene, robot = write_rig(tmp_path, world)
    exit_code, out, _ = command("fix", scene, "--robot", robot, "--json", "--write", "a.xml")
    assert (exit_code, json.loads(out)["status"], json.loads(out)["snippet"]) == (
        code,
        status,
        None,
    )
    assert (tmp_path / "a.xml").exists() == (code == 0)
    assert word in command("fix", scene, "--robot", robot)[1]


def test_sweeps_best_pose_is_one_that_check_takes(command, tmp_path):
    turned = '<keyframe><key name="reset" qpos="0.7"/></keyframe>'
    scene, robot = write_rig(tmp_path, wall(0.045), extra=turned)
    bridge = {"origin_m": [-0.81, -0.81, -0.31]}
    profile = write_profile(tmp_path, kernel={"margin_m": 0.005}, bridge=bridge)
    arguments = (scene, "--robot", robot, "--profile", profile)
    assert command("check", *arguments)[0] == 1
    assert check_joints(command("sweep", *arguments, "--samples", 5)[1], *arguments) == 0
    swept = json.loads(command("sweep", *arguments, "--samples", 5, "--json")[1])
    assert swept["best"]["minimum_m"]["live"] >= max(swept["joints"][0]["minima_m"]["live"]["head"])
    fixed = json.loads(command("fix", *arguments, "--json")[1])
    swivel = {"name": "swivel", "scene_name": "swivel", "unit": "rad", "axis_in_world": [0, 0, 1]}
    assert swept["joint_names"] == fixed["joint_names"] == [swivel]


def test_fix_answers_in_the_scene_yaml_that_poses_the_state(command, tmp_path):
    extra = '<actuator><motor joint="swivel"/></actuator><keyframe><key name="reset" qpos="0.7"/></keyframe>'
    scene, robot = write_rig(tmp_path, wall(0.07), extra=extra)
    text = "scene:\n  backend_options:\n    initial_joint_positions: [0.7]  # mine\n"
    (tmp_path / "a.yaml").write_text(text)
    flags = ("--robot", robot, "--scene-yaml", "a.yaml", "--write", "b.yaml")
    code, out, _ = command("fix", scene, *flags)
    written = (tmp_path / "b.yaml").read_text()
    assert code == 0
    assert out.endswith(written.replace("  # mine", ""))
    assert "# mine" in written
    (position,) = yaml.safe_load(written)["scene"]["backend_options"]["initial_joint_positions"]
    assert check_joints(out, scene, "--robot", robot) == 0
    scene.write_text(scene.read_text().replace('qpos="0.7"', f'qpos="{position}"'))
    assert "nothing to fix" in command("fix", scene, "--robot", robot, "--scene-yaml", "b.yaml")[1]
    assert "--overwrite" in command("fix", scene, *flags)[2]


def test_sweep_prints_and_plots(command, tmp_path):
    scene, robot = write_rig(tmp_path, wall(0.01))
    arguments = ("sweep", scene, "--robot", robot, "--samples", 5, "--pose", "side=1.5")
    code, out, _ = command(*arguments, "--json", "--plot", "a.html")
    assert (code, list(json.loads(out)["poses"])) == (0, ["reset", "zeros", "side"])
    (tmp_path / "a.html").write_text("old")
    assert "NO ARM POSE CAN HELP" in command(*arguments, "--plot", "a.html", "--overwrite")[1]
    assert "swivel (rad)" in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("fix --clearance 12.5", "expected metres"),
        ("fix --clearance nan", "expected metres"),
        ("fix --clearance -0.01", "expected metres"),
        ("fix --move legs", "valid: arm, base, both"),
        ("fix --target wal", "did you mean 'wall'"),
        ("fix --target block", "valid: wall"),
        ("fix --write scene.xml", "--overwrite"),
        ("fix --write a.yaml", ".xml, .xml.gz, .mjb"),
        ("sweep --plot mine.html", "--overwrite"),
        ("sweep --plot a.png", ".html"),
        ("sweep --samples -1", "samples must be"),
        ("sweep --seed -1", "seed"),
        ("sweep --pose 0.1", "NAME="),
        ("sweep --pose a=1,2", "1 finite positions, for swivel"),
        ("sweep --pose a=nan", "finite"),
        ("sweep --pose reset=1", "another name"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(command, tmp_path, arguments, words):
    scene, robot = write_rig(tmp_path, wall(0.2))
    (tmp_path / "mine.html").write_text("mine")
    files = {file: file.read_bytes() for file in tmp_path.iterdir()}
    code, out, error = command(*arguments.split(), scene, "--robot", robot)
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert words in error
    assert files == {file: file.read_bytes() for file in tmp_path.iterdir()}


def test_a_file_that_appears_during_the_search_is_not_replaced(command, tmp_path, monkeypatch):
    from openral_census.repair import fix

    def while_another_writes(*arguments, search=fix.fix_state):
        (tmp_path / "new.xml").write_text("the other's")
        return search(*arguments)

    monkeypatch.setattr(fix, "fix_state", while_another_writes)
    scene, robot = write_rig(tmp_path, wall(0.2))
    code, _, err = command("fix", scene, "--robot", robot, "--write", "new.xml")
    assert code == 2
    assert "new.xml: exists" in err
    assert (tmp_path / "new.xml").read_text() == "the other's"
