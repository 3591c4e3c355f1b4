"""Recordings of OpenRAL's real kernel node."""

import pytest

from openral_census import read_run
from openral_census.records.monitor_folder import STOPS as STOPS_FILE
from openral_census.records.monitor_folder import read_lines
from support.august import check_map
from support.commands import census
from support.kernel_traffic import STOPS, assert_are_the_stops_of, robot_and_profile
from support.traffic import replayed

STARTS = {
    "world_stop": ["stop", "clear"],
    "boxes_world_stop": ["stop", "clear"],
    "same_stop_after_reset": ["stop"] * 3,
    "other_stops": ["clear"] * 2,
    "self_collision": ["stop", "clear"],
    "stale_input": ["clear"],
    "new_start_state": ["clear", "stop"],
    "boxes_first_action_collides": ["clear"],
}


@pytest.mark.parametrize("name", STOPS)
def test_every_stop_is_recorded_once_and_every_start_state_saved(shared, tmp_path, name):
    robot, profile = robot_and_profile(shared, name)
    _, stops, _ = replayed(shared / "openral/traffic" / name, tmp_path, robot, profile)
    assert_are_the_stops_of(name, stops)
    starts = read_run(tmp_path)
    assert [start["verdict"] for start in starts] == STARTS[name]
    for record in filter(lambda each: each["capture"], [*stops, *starts]):
        again = check_map(tmp_path / record["capture"], robot=robot, profile=profile)
        assert (again["verdict"], again["links"]) == (record["verdict"], record["links"])


@pytest.mark.parametrize(
    ("bag", "collisions"),
    [
        ("traffic/world_stop", 2),
        ("traffic/same_stop_after_reset", 3),
        ("traffic/self_collision", 3),
        ("traffic/new_start_state", 1),
        ("deployment/bags/start_state_stop", 1),
        ("deployment/bags/auto_reset_then_drive_in", 2),
        ("deployment/bags/base_moving_sensors", 1),
    ],
)
def test_julys_rules_repeat_every_stop_of_julys_kernel(shared, tmp_path, bag, collisions):
    folder = shared / "openral"
    profile = "traffic/profile.yaml" if "traffic" in bag else "deployment/profile_july.yaml"
    settings = ("--robot", folder / "fleet/july/panda_mobile.yaml", "--profile", folder / profile)
    census(
        "replay", folder / bag, *settings, "--set", "kernel.version=july-2026", "--out", tmp_path
    )
    assert [s["agrees"] for s in read_lines(tmp_path / STOPS_FILE) if s["blame"]] == [
        True
    ] * collisions


def test_a_warning_that_the_kernel_belies_admits_it(shared, tmp_path):
    folder = shared / "openral/traffic"
    settings = (folder / "robot_boxes.yaml", folder / "profile.yaml")
    _, stops, _ = replayed(folder / "stale_input", tmp_path, *settings)
    (warning,) = (stop for stop in stops if stop["source"] == "mirror")
    assert (warning["stop_seq"], warning["agrees"], len(stops)) == (2, False, 4)
    assert "but the kernel then passed an action" in warning["detail"]
    assert "will refuse" not in warning["detail"]
    assert "the kernel passed an action" in " ".join(read_run(tmp_path)[0]["warnings"])
