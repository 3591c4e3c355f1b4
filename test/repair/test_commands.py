"""`fix` and `sweep` as a user runs them."""

import json
import sys

import mujoco
import pytest

from openral_census import check_scene
from openral_census.cli.main import main
from openral_census.scenes.sources.kitchens.kitchen import kitchen_mjcf
from support.commands import census
from support.rig import wall, write_rig


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """In this process, which spares each case the imports."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["openral-census", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code, *capsys.readouterr()

    monkeypatch.chdir(tmp_path)
    return run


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
