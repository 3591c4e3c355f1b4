"""The command, its folder and its report."""

import json
import re

import pytest

from openral_census import read_run
from support.commands import census, contents
from support.logs import collision, hal_says, kernel_says, pair, task_result, truth, write_run


@pytest.fixture
def command(tmp_path, robot):
    return lambda *arguments: census("replay", *arguments, "--robot", robot, cwd=tmp_path)


def test_a_round_gives_records_and_a_report_in_which_names_stay_text(command, tmp_path):
    name, top = "<script>*x*|", tmp_path / "round"
    start = hal_says("initial_configuration")
    write_run(top / "fridge", collision(), truth(pair(0.02, body_b=name)), start, task_result())
    held = [{"event": "attachment_state", "objects": [{"id": "cup"}]}]
    write_run(top / "held", task_result(), monitor=held)
    write_run(top / "idle", task_result())
    (write_run(top / "raised", task_result()) / "run_goal.log").write_text("RuntimeError: no\n")
    (write_run(top / "unborn") / "run_launch_failed.txt").write_text("no action server\n")
    recorded = {"scenes": [{"scene": "fridge", "outcome": "estop-collision-real"}]}
    (top / "verdicts.json").write_text(json.dumps(recorded))

    done = command("round", "--out", "out")
    assert done.returncode == 0, done.stderr
    assert "estop-initial-configuration (its round recorded estop-collision-real)" in done.stdout
    assert [start["verdict"] for start in read_run(tmp_path / "out")] == ["stop"]
    runs = json.loads((tmp_path / "out/logs.json").read_text())["runs"]
    assert [run["outcome"] for run in runs] == [
        *("estop-initial-configuration", "deadline-after-grasp", "deadline-no-grasp"),
        *("harness-error", "harness-error"),
    ]
    written = contents(tmp_path / "out")
    assert b"&lt;script&gt;*x*|" in written["report.html"]
    assert b"<script>*x*" not in written["report.html"]
    assert rb"&lt;script&gt;\*x\*\|" in written["report.md"]
    (tmp_path / "out/report.html").unlink()
    assert "1 stop in 5 runs: 1 within_envelope" in census("report", tmp_path / "out").stdout
    assert contents(tmp_path / "out") == written


@pytest.mark.parametrize(("last_line", "code"), [(task_result(), 0), ("", 2)], ids=["whole", "cut"])
def test_a_log_with_no_stop_never_reads_as_clear(command, tmp_path, last_line, code):
    (tmp_path / "a.log").write_text(kernel_says("safety.place_region_dropped") + last_line)
    done = command("a.log", "--json", "--out", "out")
    assert (done.returncode, json.loads(done.stdout)) == (code, [])
    assert "no evidence that the robot had room" in done.stderr
    assert not re.search(r"\bclear", done.stderr + (tmp_path / "out/report.md").read_text())
    assert census("report", tmp_path / "out", "--fail-on", "stop").returncode == 2


def test_bad_input_gets_one_line_and_loses_nothing(command, tmp_path):
    write_run(tmp_path / "run", collision())
    (tmp_path / "empty").mkdir()
    (tmp_path / "other.log").write_text("[nav-2] [INFO] planning\n")
    assert command("run", "--out", "out").returncode == 0
    before = contents(tmp_path)
    for arguments, cause in (
        (["other.log", "--overwrite"], "holds no line of OpenRAL's"),
        (["empty", "--overwrite"], "holds no run_deploy.log"),
        (["run", "--overwrite", "--scene", "gone.xml"], "no such file"),
        (["run", "--overwrite", "--map-topic", "/x"], "is no bag"),
        (["run"], "is not empty"),
    ):
        done = command(*arguments, "--out", "out")
        (line,) = done.stderr.splitlines()
        assert done.returncode == 2, line
        assert cause in line, line
    assert contents(tmp_path) == before


def test_overwriting_replaces_only_records_and_only_with_an_answer(command, tmp_path):
    write_run(tmp_path / "run", collision())
    write_run(tmp_path / "idle", task_result())
    (tmp_path / "cut.log").write_text(kernel_says("safety.place_region_dropped"))
    (out := tmp_path / "out").mkdir()
    (out / "summary.json").write_text("mine")
    assert "is not a monitor's" in command("run", "--out", out, "--overwrite").stderr
    (out / "summary.json").rename(out / "notes.json")
    assert command("run", "--out", out, "--overwrite").returncode == 0
    (out / "stops.jsonl").chmod(0o600)
    before = contents(out)

    failed = command("cut.log", "--out", out, "--overwrite")
    assert failed.returncode == 2
    assert "the earlier records are kept" in failed.stderr
    assert contents(out) == before

    assert command("idle", "--out", out, "--overwrite").returncode == 0
    after = contents(out)
    assert (after["stops.jsonl"], after["notes.json"]) == (b"", b"mine")
    assert all("/" not in name for name in after)
    assert (out / "stops.jsonl").stat().st_mode & 0o777 == 0o600
