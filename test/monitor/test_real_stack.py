"""Recordings of OpenRAL's whole stack, replayed with no settings."""

import json
import shutil

import pytest

from openral_census import check_map, read_run
from openral_census.base.files.reading import read_bytes
from openral_census.records.grid_file import parse_grid_file
from openral_census.records.monitor_folder import read_lines, read_summary
from support.august import NO_PROFILE
from support.commands import census
from support.real_stack import EXPECTED, assert_holds_what_happened

CAMERA = "/openral/cameras/front_depth"


@pytest.fixture
def replay(shared, tmp_path):
    def run(name, *options, out="out"):
        bag = shared / "openral/deployment/bags" / name
        done = census("replay", bag, *NO_PROFILE, *options, "--out", tmp_path / out)
        assert done.returncode == 0, done.stderr
        return tmp_path / out

    return run


@pytest.mark.parametrize("name", EXPECTED)
def test_a_bag_gives_what_happened_and_its_grids_need_no_settings_either(replay, name):
    out = replay(name)
    assert_holds_what_happened(out, name)
    for record in (*read_run(out), *read_lines(out / "stops.jsonl")):
        again = check_map(out / record["capture"])
        assert (again["verdict"], again["links"]) == (record["verdict"], record["links"])


def test_every_map_topic_gives_the_same_cells(replay):
    cells = []
    topics = (
        "/openral/world_voxels",
        "/octomap_binary",
        f"{CAMERA}/points",
        f"{CAMERA}/depth/image",
    )
    for number, topic in enumerate(topics):
        out = replay("sensors_still", "--map-topic", topic, out=str(number))
        content = read_bytes(out / read_run(out)[0]["capture"])
        cells.append(parse_grid_file(content, topic).live.grid.occupied.tolist())
    assert ([*map(len, cells)], cells[:3]) == ([785] * 4, [cells[0]] * 3)
    # An image holds a rounded depth, so its points are a float32 step from the cloud's. Three of
    # them then fall on the other side of a face.
    assert len(set(cells[3]) - set(cells[0])) == 3


def test_the_grid_of_a_cloud_follows_the_base_between_frames(replay):
    out = replay("base_moving_sensors", "--map-topic", f"{CAMERA}/points")
    assert read_summary(out).last_verdict == "stop"


def test_a_scene_is_placed_by_the_bases_joints(replay, shared):
    out = replay("start_state_stop", "--scene", shared / "robocasa/states/fridge_L30.xml.gz")
    (stop,) = read_lines(out / "stops.jsonl")
    assert stop["links"]["panda_link2"]["certified_gap_m"] == pytest.approx(0.03697, abs=1e-5)


def test_a_robot_and_a_profile_do_not_override_the_kernel(replay):
    out = replay("start_state_stop", "--profile", "current", "--robot", "panda_mobile")
    assert_holds_what_happened(out, "start_state_stop")


def test_julys_grid_alone_does_not_say_which_robot_it_is(shared, tmp_path):
    bag = shutil.copytree(shared / "openral/deployment/bags/sensors_still", tmp_path / "bags/bag")
    done = census("replay", bag, *NO_PROFILE, "--out", tmp_path / "out")
    assert done.returncode == 2
    assert "pass --kernel-params FILE" in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_folders_settings_serve_a_later_run_and_episode(replay, shared, tmp_path):
    settings = ("--kernel-params", replay("start_state_stop"), *NO_PROFILE)
    scene = shared / "robocasa/states/fridge_L30.xml.gz"
    checked = json.loads(census("check", scene, *settings, "--json").stdout)
    assert (checked["verdict"], checked["margin_m"]) == ("stop", 0.02)
    assert checked["live"]["kernel_min_m"] == pytest.approx(-0.03884, abs=5e-6)
    census("run", scene, *settings, "--out", tmp_path / "run")
    census("episode", scene, *settings, "--duration", 0.05, "--out", tmp_path / "episode")
    for out in (tmp_path / "run", tmp_path / "episode"):
        assert read_run(out)[0]["live"]["kernel_pair"] == checked["live"]["kernel_pair"]
        assert (out / "kernel_params.yaml").is_file()


def test_a_report_tallies_by_cause_and_leads_with_a_disagreement(replay):
    def report(*options, out):
        folder = replay("auto_reset_then_drive_in", *options, out=out)
        census("report", folder)
        return (folder / "report.md").read_text()

    agreed = report(out="agreed")
    assert "lasting surface (inferred) | 2 |" in agreed
    assert "DISAGREE" not in agreed
    lead = report("--set", "kernel.version=november-2026", out="other").splitlines()[2]
    assert lead.startswith("THE KERNEL AND THE MIRROR DISAGREE on 2 stops")
