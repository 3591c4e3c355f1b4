import json

import pytest
from rosbags.rosbag2 import StoragePlugin

from support.commands import census
from support.rig import manifest, mjcf, wall, write_yaml
from support.traffic import joint_state, typestore, voxels, write_bag


def bag_of(path, cells, *, form="newest", topic="/openral/world_voxels", **storage):
    store = typestore(form)
    entries = [
        (1000 + step / 10, name, message)
        for step, cell in enumerate(cells)
        for name, message in (
            ("/joint_states", joint_state(swivel=0.0)),
            (topic, voxels(cell, store=store)),
        )
    ]
    return write_bag(path, entries, store=store, **storage)


@pytest.fixture
def replay(tmp_path):
    robot = write_yaml(tmp_path / "rig.yaml", manifest())
    return lambda *arguments: census("replay", *arguments, "--robot", robot, cwd=tmp_path)


@pytest.mark.parametrize(
    ("form", "storage"),
    [
        ("census_era", StoragePlugin.SQLITE3),
        ("oriented", StoragePlugin.MCAP),
        ("newest", StoragePlugin.SQLITE3),
    ],
)
def test_a_refused_start_state_counts_without_an_estop(tmp_path, replay, form, storage):
    bag = bag_of(tmp_path / "bag", [[10], [4], [2], [2]], form=form, storage=storage)
    (tmp_path / "s.xml").write_text(mjcf(wall(0.015)))
    done = replay(bag, "--json", "--scene", "s.xml", "--out", "out")
    (stop,) = json.loads(done.stdout)
    assert (done.returncode, stop["violation"]) == (0, "initial_configuration")
    assert stop["live"]["classification"] == "within_envelope"
    assert stop["links"]["head"]["live_min_m"] == pytest.approx(-0.001)
    lines = map(json.loads, (tmp_path / "out/clearance.jsonl").read_text().splitlines())
    history = [(line["time_s"], line["min_m"]["head"]) for line in lines if line["min_m"]]
    assert history == [
        pytest.approx(row, abs=1e-6) for row in ((0, 0.199), (0.1, 0.049), (0.2, -0.001))
    ]


def test_a_clear_recording_on_another_topic_given_as_its_file(tmp_path, replay):
    bag = bag_of(tmp_path / "bag", [[10], [4]], topic="/robot1/voxels")
    done = replay(next(bag.glob("*.mcap")))
    assert done.returncode == 0
    assert "+49.00" in done.stdout
    assert "No stop" in done.stdout


def test_a_recording_with_no_verdict_is_not_a_clear_one(tmp_path, replay):
    done = replay(bag_of(tmp_path / "bag", [[], []]), "--json")
    assert (done.returncode, json.loads(done.stdout)) == (2, [])
    assert "the grid is empty" in done.stderr


def test_bad_recordings_and_folders_get_one_line(tmp_path, replay):
    good, cut = (bag_of(tmp_path / name, [[10]] * 5) for name in ("good", "cut"))
    file = next(cut.glob("*.mcap"))
    file.write_bytes(file.read_bytes()[:900])
    for arguments, cause in (
        (["gone"], "gone: no such file"),
        ([cut], "was not closed by its recorder"),
        (["rig.yaml"], "cannot be read as a rosbag2"),
        ([good, "--map-topic", "/x"], "valid: /openral/world_voxels"),
        ([good, "--out", good], "is not empty"),
    ):
        done = replay(*arguments)
        (line,) = done.stderr.splitlines()
        assert done.returncode == 2, line
        assert cause in line, line


def test_the_summary_gives_the_time_with_no_verdict_and_the_time_tripped(tmp_path, replay):
    bag = bag_of(tmp_path / "bag", [[10]] * 5 + [[]] * 20 + [[2]] * 11)
    said = "0.5 s, tripped for 1.0 s, and had no verdict for 2.0 s. Its last verdict was stop."
    assert said in replay(bag).stdout
    assert said in replay(bag, "--json").stderr


def test_report_diff_and_check_work_on_a_replays_folder(tmp_path, replay):
    for name, cell in (("good", 4), ("bad", 2)):
        replay(bag_of(tmp_path / f"{name}.bag2", [[cell]] * 3), "--out", name)
    robot = ("--robot", "rig.yaml")
    assert census("check", "--map", "good", *robot, cwd=tmp_path).returncode == 0
    assert census("check", "--map", "bad", *robot, cwd=tmp_path).returncode == 1

    report = census("report", "bad", "--fail-on", "stop", "--junit", "j.xml", cwd=tmp_path)
    assert report.returncode == 1
    assert "1 of 1 start state is a stop" in report.stdout
    assert 'name="episode 1"' in (tmp_path / "j.xml").read_text()
    assert "| 1 | 1 | initial_configuration | mirror |" in (tmp_path / "bad/report.md").read_text()
    assert json.loads(census("report", "good", "--json", cwd=tmp_path).stdout)["clear"] == 1

    changed = census("diff", "good", "bad", "--json", cwd=tmp_path)
    (state,) = json.loads(changed.stdout)["states"]
    assert (changed.returncode, state["episode"], state["new_stop"]) == (1, 1, True)
