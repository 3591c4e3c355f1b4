import json

import pytest
from rosbags.rosbag2 import StoragePlugin, Writer

from support.commands import census
from support.rig import manifest, mjcf, wall, write_yaml
from support.traffic import joint_state, typestore, voxels


def write_bag(
    path, cells, *, form="newest", storage=StoragePlugin.MCAP, topic="/openral/world_voxels"
):
    store = typestore(form)
    with Writer(path, version=9, storage_plugin=storage) as writer:
        connections = {}
        for step, cell in enumerate(cells):
            for name, message in (
                ("/joint_states", joint_state(swivel=0.0)),
                (topic, voxels(cell, store=store)),
            ):
                if name not in connections:
                    connections[name] = writer.add_connection(
                        name, message.__msgtype__, typestore=store
                    )
                raw = store.serialize_cdr(message, message.__msgtype__)
                writer.write(connections[name], 10**18 + step * 10**8 + len(name), raw)
    return path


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
    bag = write_bag(tmp_path / "bag", [[10], [4], [2], [2]], form=form, storage=storage)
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
    bag = write_bag(tmp_path / "bag", [[10], [4]], topic="/robot1/voxels")
    done = replay(next(bag.glob("*.mcap")))
    assert done.returncode == 0
    assert "+49.00" in done.stdout
    assert "No stop" in done.stdout


def test_a_recording_with_no_verdict_is_not_a_clear_one(tmp_path, replay):
    done = replay(write_bag(tmp_path / "bag", [[], []]), "--json")
    assert (done.returncode, json.loads(done.stdout)) == (2, [])
    assert "the grid is empty" in done.stderr


def test_bad_recordings_and_folders_get_one_line(tmp_path, replay):
    good, cut = (write_bag(tmp_path / name, [[10]] * 5) for name in ("good", "cut"))
    file = next(cut.glob("*.mcap"))
    file.write_bytes(file.read_bytes()[:900])
    for arguments, cause in (
        (["gone"], "gone: no such file"),
        ([cut], "cannot be read as a rosbag2"),
        (["rig.yaml"], "cannot be read as a rosbag2"),
        ([good, "--map-topic", "/x"], "valid: /openral/world_voxels"),
        ([good, "--out", good], "is not empty"),
    ):
        done = replay(*arguments)
        (line,) = done.stderr.splitlines()
        assert (done.returncode, cause in line) == (2, True), line
