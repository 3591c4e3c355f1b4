"""OpenRAL's trimmed fixtures, and the logs of its real stack."""

import json

import pytest

from openral_census.openral.logs.deploy_log import read_deploy_log
from support.logs import replayed


@pytest.fixture
def fixtures(shared):
    return shared / "openral/fixtures/logs"


@pytest.mark.parametrize(
    ("name", "error"),
    [
        ("harness-1_utensil_run_deploy", "Usage: openral deploy sim"),
        ("utensil_off_r01_never_came_up", "did not advance the FSM"),
        ("sink_cup_off_r07_torn_down", "heartbeat from controller_server"),
        ("utensil_off_r07_completed_earliest_teardown", None),
    ],
)
def test_a_run_that_never_worked_is_a_harness_error(fixtures, tmp_path, name, error):
    assert replayed(fixtures / f"{name}.log", tmp_path / "out") == []
    (run,) = json.loads((tmp_path / "out/logs.json").read_text())["runs"]
    assert run["outcome"] == ("harness-error" if error else None)
    assert error in run["harness_error"] if error else run["harness_error"] is None


def test_an_excerpt_cannot_show_that_a_bond_was_lost_early(fixtures, tmp_path):
    lines = (fixtures / "sink_cup_off_r07_torn_down.log").read_text().splitlines(keepends=True)
    (tmp_path / "a.log").write_text("".join(["  argv: ros2 launch x y\n", *lines[3:]]))
    assert read_deploy_log(tmp_path / "a.log", "a")[0].harness_error is None


@pytest.mark.parametrize("filler", [0, 20_000])
def test_each_appended_launch_is_timed_from_its_own_start(fixtures, tmp_path, filler):
    names = ("sink_cup_off_r07_torn_down", "utensil_off_r07_completed_earliest_teardown")
    texts = [(fixtures / f"{name}.log").read_text() for name in names]
    padded = [text.replace("\n", "\n" + "no stamp\n" * filler, 1) for text in texts]
    (tmp_path / "a.log").write_text("".join(padded * 2))
    launches = read_deploy_log(tmp_path / "a.log", "a")
    assert [bool(each.harness_error) for each in launches] == [True, False] * 2


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_one_kernel_line_gives_a_payload_against_a_link(fixtures, tmp_path, encoding):
    line = (fixtures / "217-with204-1_baguette_kernel_line.log").read_text()
    (tmp_path / "a.log").write_text(line, encoding)
    (stop,) = replayed(tmp_path / "a.log", tmp_path / "out")
    assert stop["violation"] == "self_collision"
    assert "attached:sim:obj_main against panda_link1, -1.55 mm" in stop["detail"]
    assert stop["adjudication"]["missing"] == ["the log has no snapshot from the HAL"]
