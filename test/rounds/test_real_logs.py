"""OpenRAL's trimmed fixtures, and the logs of its real stack."""

import gzip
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


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.encode("utf-16"),
        lambda text: gzip.compress(text.encode("utf-16")),
        lambda text: text.replace(" ", "\N{NO-BREAK SPACE}").encode(),
    ],
)
def test_one_kernel_line_gives_a_payload_against_a_link(fixtures, tmp_path, saved):
    line = (fixtures / "217-with204-1_baguette_kernel_line.log").read_text()
    (tmp_path / "a.log").write_bytes(saved(line))
    (stop,) = replayed(tmp_path / "a.log", tmp_path / "out")
    assert stop["violation"] == "self_collision"
    assert "attached:sim:obj_main against panda_link1, -1.55 mm" in stop["detail"]
    assert stop["adjudication"]["missing"] == ["the log has no snapshot from the HAL"]


ACTION = "[lifecycle_node.py-5] [sim_attached.send_action] tick=1 mode=cartesian_delta\n"
RESET = "[lifecycle_node.py-5] [sim_attached.idle_step] episode terminated (x); auto-reset\n"
KERNEL = "[safety_kernel_node-1] [ERROR]"
SHUTDOWN = "[octomap_voxel_bridge-7] [INFO] [1798718910"


@pytest.fixture
def deployed(shared, tmp_path):
    """The records of a real stack's log, less our monitor's lines, and with one text replaced."""

    def records(name, old="", new=""):
        lines = (shared / f"openral/deployment/logs/{name}.deploy.log").read_text().splitlines()
        text = "\n".join(line for line in lines if not line.startswith("[monitor-"))
        assert old in text
        (tmp_path / "a.log").write_text(text.replace(old, new))
        return replayed(tmp_path / "a.log", tmp_path / "out")

    return records


def test_a_whole_log_with_no_action_shows_a_start_state(deployed):
    (stop,) = deployed("start_state_stop")
    assert stop["violation"] == "initial_configuration"
    assert "panda_link1 at voxel_48741, -38.84 mm" in stop["detail"]
    assert "the base is taken not to have driven" in stop["assumptions"][0]
    assert stop["openral"]["outcome"] == "estop-collision-unadjudicated"


@pytest.mark.parametrize(
    ("old", "new", "violation"),
    [
        (KERNEL, ACTION + KERNEL, "during_episode"),
        (KERNEL, ACTION + RESET + ACTION + KERNEL, "during_episode"),
        (KERNEL, RESET + KERNEL, "initial_configuration"),
        (SHUTDOWN, "safety.estop_reset succeeded\n" + ACTION + SHUTDOWN, "initial_configuration"),
        (KERNEL, ACTION + RESET + KERNEL, "collision"),
        (SHUTDOWN, ACTION + SHUTDOWN, "collision"),
        (KERNEL, "[... elided ...]\n" + KERNEL, "collision"),
        ("mode=5", "mode=7", "collision"),
        ("mode=5", "sweep_min_distance_m=-0.04 mode=5", "collision"),
        ("enable_nav2:=false", "enable_nav2:=true", "collision"),
        (" scene=", " ", "collision"),
        ("robocasa_baguette", "behavior_r1pro", "collision"),
        ("openral_hal.estop_received", "", "collision"),
    ],
)
def test_silence_counts_only_where_an_action_would_have_been_logged(deployed, old, new, violation):
    assert [stop["violation"] for stop in deployed("start_state_stop", old, new)] == [violation]


def test_a_log_does_not_show_that_the_base_drove_after_a_reset(deployed):
    """The bag does. A first twist refused on the new start state would give these same lines."""
    stops = deployed("auto_reset_then_drive_in")
    assert [(s["violation"], s["log"]["start_state"]) for s in stops] == [("collision", None)] * 2
    assert all("logs no twist" in stop["assumptions"][0] for stop in stops)


def test_a_cleared_latch_is_no_reset(deployed):
    stops = deployed("auto_reset_then_drive_in", "episode terminated", "")
    assert [stop["violation"] for stop in stops] == ["during_episode"] * 2
