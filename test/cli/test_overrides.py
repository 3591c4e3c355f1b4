"""The default profile, and `--set`."""

import json

import pytest

from support.commands import census
from support.rig import BACKDROP, wall, write_profile, write_rig


@pytest.fixture
def given(tmp_path):
    scene, robot = write_rig(tmp_path, BACKDROP + wall(0.06))
    return scene, "--robot", robot


def test_a_key_that_is_set_gives_what_a_file_with_it_gives(given, tmp_path):
    profile = write_profile(tmp_path, map={"resolution_m": 0.02}, kernel={"margin_m": 0.07})
    settings = ("--set", "map.resolution_m=0.02", "--set", "kernel.margin_m=0.07")
    plain, by_flag, by_file = (
        json.loads(census("check", *given, *more, "--json").stdout)
        for more in ((), settings, ("--profile", profile))
    )
    assert (plain["verdict"], by_flag["verdict"]) == ("clear", "stop")
    assert by_flag["links"] == by_file["links"]
    assert by_flag["overrides"] == {"map.resolution_m": 0.02, "kernel.margin_m": 0.07}


def test_a_run_is_not_resumed_under_other_settings(given, tmp_path):
    assert census("run", *given, "--out", tmp_path / "out").returncode == 0
    done = census("run", *given, "--out", tmp_path / "out", "--set", "kernel.margin_m=0.07")
    assert done.returncode == 2
    assert "profile" in done.stderr


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ("map.resolution=0.01", "resolution_m"),
        ("map.resolution_m", "KEY=VALUE"),
        ("map.resolution_m=fine", "map.resolution_m"),
        ("map.resolution_m.x=1", "map.resolution_m"),
        ("bridge.radius_m=x", "radius_m: should be a valid number"),
        ("kernel.version=july", "july-2026"),
        ("kernel.checks=[world, slef]", "did you mean 'self'"),
    ],
)
def test_a_bad_setting_is_named(given, setting, said):
    done = census("check", *given, "--profile", "current", "--set", setting)
    assert done.returncode == 2
    assert said in done.stderr
    assert "Traceback" not in done.stderr
