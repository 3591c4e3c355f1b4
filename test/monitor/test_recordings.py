"""Sensors and bags as they really are."""

import shutil
import sqlite3
from contextlib import closing

import pytest
import zstandard
from rosbags.rosbag2 import CompressionMode, StoragePlugin

from openral_census.records.monitor_folder import read_summary
from support.rig import manifest, write_yaml
from support.traffic import joint_state, replayed, voxels, write_bag

WARNED, GRIDS = [(1, "initial_configuration")], "/openral/world_voxels"
# The verdict and the gap [mm] at the end, the number of episodes, and the stops.
CASES = {
    "late_joint_stamp": ("stop", -1, 1, [(1, "during_episode")]),
    "frames_out_of_order": ("stop", -1, 1, []),
    "restart": ("stop", -1, 2, [(2, "initial_configuration")]),
    **dict.fromkeys(("tf_repeated_stamp", "tf_late"), ("clear", 49, 1, [])),
    **dict.fromkeys(
        ("bad_tf", "binned", "stale_row_step", "ros1_depth.bag"), ("clear", 149, 1, [])
    ),
    "rectified": ("stop", -26, 1, WARNED),
    "far_returns": ("clear", ..., 1, WARNED),
    **dict.fromkeys(
        ("delayed_clock", "frozen", "far_grid", "mostly_blind"), ("unknown", None, 1, [])
    ),
    "latched": ("unknown", 199, 1, []),
    "mid_stop": ("stop", -1, 1, []),
    **dict.fromkeys(("cloud_in_map_frame", "empty_map_topic"), ("stop", -1, 1, WARNED)),
    **dict.fromkeys(("service_events", "no_metadata", "humble_octomap"), ("stop", -1, 1, WARNED)),
    **dict.fromkeys(("killed", "wal"), ("stop", -1, 1, WARNED)),
}


@pytest.fixture
def case(shared, tmp_path):
    def replay(name, **options):
        bags = shutil.copytree(shared / "cases/bags", tmp_path / "bags")
        before = {file: file.read_bytes() for file in (bags / name).rglob("*")}
        found = replayed(bags / name, tmp_path / "out", shared / "cases/rig.yaml", **options)
        assert {file: file.read_bytes() for file in (bags / name).rglob("*")} == before
        return found

    return replay


@pytest.mark.parametrize("name", CASES)
def test_each_case_gives_its_result_and_is_left_as_it_was(case, name):
    _, stops, last = case(name)
    verdict, gap_mm, episodes, expected = CASES[name]
    assert (last["verdict"], last["episode"]) == (verdict, episodes)
    assert [(stop["episode"], stop["violation"]) for stop in stops] == expected
    if gap_mm is not ...:
        assert last["min_m"].get("head") == pytest.approx(gap_mm and gap_mm / 1000)


def test_a_latched_kernel_is_named(case):
    result, _, last = case("latched")
    assert result.had_a_verdict is False
    assert "the kernel is latched" in last["reason"]


@pytest.mark.parametrize(
    ("name", "verdict", "seconds"),
    [
        ("mostly_blind", "unknown", 58.8),
        ("mid_stop", "stop", 2.4),
        ("killed", "stop", 2.4),
        ("wal", "stop", 0.9),
    ],
)
def test_the_time_under_each_verdict(case, tmp_path, name, verdict, seconds):
    case(name)
    assert read_summary(tmp_path / "out").seconds[verdict] == pytest.approx(seconds, abs=0.11)


def test_a_mocap_base_moves_with_tf(case, shared):
    _, (stop,), _ = case("mocap_base", scenes=[shared / "cases/scenes/mocap_base.xml"])
    assert stop["live"]["classification"] == "real_contact"


def traffic(cell, start_s=1000.0, seconds=1.0, topic="/joint_states", stamp_of=lambda t: t):
    for step in range(round(seconds * 10)):
        time_s = start_s + step / 10
        yield time_s, topic, joint_state(stamp_of(time_s), swivel=0.0)
        yield time_s, GRIDS, voxels([cell], stamp_of(time_s))


@pytest.fixture
def replay(tmp_path):
    robot = write_yaml(tmp_path / "rig.yaml", manifest())
    return lambda bag, **settings: replayed(bag, tmp_path / "out", robot, **settings)


def test_split_files_with_no_metadata_are_read_in_order_though_the_last_is_torn(tmp_path, replay):
    (folder := tmp_path / "a #1 100%?").mkdir()
    for number, cell in ((9, 10), (10, 4), (11, 2)):
        part = write_bag(tmp_path / f"{number}", traffic(cell, 1000 + number))
        content = next(part.glob("*.mcap")).read_bytes()
        if number == 9:
            (folder / "run_9.mcap.zstd").write_bytes(zstandard.compress(content))
        else:
            (folder / f"run_{number}.mcap").write_bytes(content[: None if number == 10 else -40])
    (folder / "run_12.mcap").write_bytes(b"")
    result, stops, last = replay(folder)
    assert (len(stops), last["frames_used"], last["episode"]) == (1, 21, 1)
    assert [warning.split(": ")[0][-11:] for warning in result.warnings] == [
        "run_11.mcap",
        "run_12.mcap",
    ]


def test_files_that_the_metadata_does_not_list_yet_are_read(tmp_path, replay):
    bag = write_bag(tmp_path / "bag", traffic(10), storage=StoragePlugin.SQLITE3)
    later = write_bag(tmp_path / "later", traffic(2, 1001), storage=StoragePlugin.SQLITE3)
    next(later.glob("*.db3")).rename(bag / "bag_1.db3")
    (bag / "bag_2.db3").touch()
    result, _, last = replay(bag)
    assert (last["verdict"], len(result.warnings)) == ("stop", 1)


def test_a_torn_chunk_of_messages_that_are_compressed_one_by_one(tmp_path, replay):
    entries = [*traffic(10), *traffic(2, 1001)]
    bag = write_bag(tmp_path / "bag", entries, compression=CompressionMode.MESSAGE)
    (bag / "metadata.yaml").unlink()
    content = (file := next(bag.glob("*.mcap"))).read_bytes()
    file.write_bytes(content[: content.rindex(zstandard.FRAME_HEADER) + 9])
    _, _, last = replay(bag)
    assert (last["verdict"], last["frames_used"]) == ("stop", 11)


def test_a_type_whose_definition_the_recorder_did_not_find_spoils_no_other(tmp_path, replay):
    bag = write_bag(tmp_path / "bag", traffic(2), storage=StoragePlugin.SQLITE3)
    with closing(sqlite3.connect(next(bag.glob("*.db3")))) as database, database:
        database.execute("INSERT INTO message_definitions VALUES (9, 'a/msg/B', 'unknown', '', '')")
        database.execute("INSERT INTO topics VALUES (9, '/b', 'a/msg/B', 'cdr', '', '')")
    assert replay(bag)[2]["verdict"] == "stop"


@pytest.mark.parametrize(
    ("stamp_of", "verdict"),
    [
        (lambda time_s: 5 + (time_s - 1000) / 10, "clear"),
        (lambda time_s: 5 + min(time_s - 1000, 1), "unknown"),
        (lambda time_s: time_s - 2, "unknown"),
    ],
    ids=["a slow simulation", "one that freezes", "late by the recorder's clock"],
)
def test_time_in_a_bag_with_no_clock(tmp_path, replay, stamp_of, verdict):
    bag = write_bag(tmp_path / "bag", traffic(10, seconds=8, stamp_of=stamp_of))
    assert replay(bag)[2]["verdict"] == verdict


def test_a_real_arms_joints_are_its_hals(tmp_path, replay):
    vendors = [(1000 + step / 10, "/joint_states", joint_state(swivel=0.785)) for step in range(10)]
    entries = [*traffic(3, topic="/openral_hal_rig/joint_states"), *vendors]
    bag = write_bag(tmp_path / "bag", sorted(entries, key=lambda entry: entry[0]))
    assert replay(bag)[2]["min_m"]["head"] == pytest.approx(0.024)
    shutil.rmtree(tmp_path / "out")
    assert replay(bag, joint_topic="/joint_states")[2]["min_m"]["head"] < 0.003
