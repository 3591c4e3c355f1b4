"""What the README of OpenRAL's real recordings says of each, and how to check a folder for it."""

import pytest

from openral_census import read_run
from openral_census.records.monitor_folder import read_lines

_DRIVE_IN = ("during_episode", "voxel_45581", -0.00255)
# By bag: the verdicts of its start states, and each stop's violation, cell and figure.
EXPECTED = {
    "sensors_still": (["clear"], []),
    "start_state_stop": (["stop"], [("initial_configuration", "voxel_48741", -0.03884)]),
    "auto_reset_then_drive_in": (["clear", "clear"], [_DRIVE_IN] * 2),
    "base_moving_sensors": (["clear", "clear"], [_DRIVE_IN]),
}


def assert_holds_what_happened(folder, name):
    starts, expected = EXPECTED[name]
    stops = read_lines(folder / "stops.jsonl")
    assert [start["verdict"] for start in read_run(folder)] == starts
    assert [(stop["source"], stop["agrees"]) for stop in stops] == [("kernel", True)] * len(
        expected
    )
    for stop, (violation, cell, gap_m) in zip(stops, expected, strict=True):
        assert (stop["violation"], stop["trips"][0]["other"]) == (violation, cell)
        assert stop["live"]["kernel_min_m"] == pytest.approx(gap_m, abs=5e-6)
