"""Start states, restarts, and the folder's bounds."""

import json
import resource
import shutil
import signal
from pathlib import Path

import pytest

from openral_census import InputError, read_run
from openral_census.monitor.log import open_log
from openral_census.monitor.settings import ESTOP, SAFE_ACTION
from openral_census.records.monitor_folder import read_lines, read_stops
from openral_census.scenes.state import State
from support.august import check_map, load_setup
from support.commands import census
from support.rig import manifest, mjcf, wall, write_yaml
from support.traffic import Bench, collision, joint_state, safety_status, voxels

STILL = joint_state(swivel=0.0)
TOUCHING, NEAR, FAR = voxels([2]), voxels([4]), voxels([10])


@pytest.mark.parametrize(
    ("traffic", "verdict", "gap_m"),
    [
        ((STILL, FAR), "clear", 0.199),
        ((STILL, FAR, NEAR, SAFE_ACTION, TOUCHING, collision()), "clear", 0.049),
        ((STILL, SAFE_ACTION, NEAR, FAR), "clear", 0.049),
        ((STILL, FAR, TOUCHING, FAR), "stop", -0.001),
        ((STILL, FAR, collision(link_a="attached:cup")), "stop", 0.199),
        ((STILL,), "unknown", None),
    ],
    ids=["idle", "at the action", "just after it", "tripped", "refused", "no map"],
)
def test_the_start_state_is_the_one_that_the_kernel_meets(tmp_path, traffic, verdict, gap_m):
    bench = Bench(tmp_path)
    bench.send(*traffic)
    (start,) = bench.starts
    assert (start["episode"], start["verdict"]) == (1, verdict)
    assert (start["live"] or {}).get("kernel_min_m") == pytest.approx(gap_m)
    saved = list((bench.folder / "starts").glob("*.gz"))
    assert saved == ([bench.folder / start["capture"]] if gap_m else [])
    for file in saved:
        assert check_map(file, robot=tmp_path / "rig.yaml")["links"] == start["links"]


def test_a_verdict_that_comes_after_the_robot_has_acted_is_no_start_state(tmp_path):
    bench = Bench(tmp_path)
    bench.send(STILL, SAFE_ACTION)
    bench.wait(0.5)
    assert bench.send(FAR).verdict == "clear"
    assert [(start["verdict"], start["capture"]) for start in bench.starts] == [("unknown", None)]


def test_a_clear_that_has_gone_stale_by_the_first_action_is_no_start_state(tmp_path):
    bench = Bench(tmp_path)
    bench.send(STILL, FAR)
    bench.wait(3)
    bench.send(joint_state(swivel=0.7), SAFE_ACTION)
    assert [(start["verdict"], start["capture"]) for start in bench.starts] == [("unknown", None)]


def test_a_start_that_only_the_kernel_refuses_is_a_stop_in_every_report(tmp_path):
    folders = []
    for name, answer in (("a", SAFE_ACTION), ("b", collision(link_a="attached:cup"))):
        (tmp_path / name).mkdir()
        bench = Bench(tmp_path / name)
        bench.send(STILL, FAR, answer)
        bench.monitor.finish()
        folders.append(bench.folder)
    assert census("report", folders[1]).returncode == 0
    assert "stop, by the kernel alone" in (folders[1] / "report.md").read_text()
    done = census("diff", *folders)
    assert done.returncode == 1
    assert "NEW STOP" in done.stdout
    assert "kernel alone" in done.stdout


def test_a_run_that_overwrites_a_monitors_folder_is_read_as_a_run(tmp_path):
    bench = Bench(tmp_path)
    bench.send(STILL, FAR)
    (tmp_path / "s.xml").write_text(mjcf(wall(0.001)))
    flags = ("--robot", tmp_path / "rig.yaml", "--out", bench.folder, "--jobs", 1, "--overwrite")
    assert census("run", tmp_path / "s.xml", *flags, "--fail-on", "stop").returncode == 1
    assert [(each["scene"], each["verdict"]) for each in read_run(bench.folder)] == [("s", "stop")]


@pytest.mark.parametrize(("gap_m", "verdict"), [(0.05, "clear"), (-0.01, "contact")])
def test_a_scene_gives_a_start_state_its_gaps_and_contacts(tmp_path, gap_m, verdict):
    (tmp_path / "s.xml").write_text(mjcf(wall(gap_m)))
    bench = Bench(tmp_path, state=State("s", 1, file=tmp_path / "s.xml"))
    bench.send(STILL, FAR)
    (start,) = bench.starts
    assert (start["verdict"], bench.stops) == (verdict, [])
    assert start["links"]["head"]["certified_gap_m"] == pytest.approx(max(gap_m, 0))


def test_a_restart_keeps_every_stop_even_one_that_was_not_yet_recorded(tmp_path):
    killed = Bench(tmp_path)
    killed.send(STILL, FAR, SAFE_ACTION, TOUCHING, collision())
    killed.wait(0.6)
    killed.log.record_pending = list
    killed.send(joint_state(swivel=0.1), SAFE_ACTION, ESTOP)
    killed.wait(0.3)
    for name in ("stops.jsonl", "clearance.jsonl"):
        with (killed.folder / name).open("a") as torn:
            torn.write('{"stop_seq": 2, "ver')
    assert len(read_lines(killed.folder / "stops.jsonl")) == 1

    bench = Bench(tmp_path)
    bench.wait(3)
    bench.send(STILL, TOUCHING, collision())
    assert bench.summary("stop_seq", "episode", "violation", "capture") == [
        (1, 1, "during_episode", "grids/1.json.gz"),
        (2, 2, "external_estop", "grids/2.json.gz"),
        (3, 3, "initial_configuration", "grids/4.json.gz"),
    ]
    assert [start["verdict"] for start in bench.starts] == ["clear", "stop", "stop"]
    assert read_lines(bench.folder / "clearance.jsonl")[-1]["episode"] == 3


@pytest.mark.parametrize(
    ("before", "after", "violations"),
    [
        ((), (SAFE_ACTION,), []),
        ((), (safety_status(True),), ["unheard"]),
        ((collision(),), (safety_status(True),), ["during_episode"]),
        ((collision(),), (safety_status(True, 106),), ["during_episode", "unheard"]),
        (
            (joint_state(swivel=0.5), collision()),
            (safety_status(True),),
            ["during_episode", "unheard"],
        ),
    ],
    ids=["still acting", "stopped meanwhile", "before", "again otherwise", "again elsewhere"],
)
def test_a_restart_in_the_middle_of_an_episode_invents_no_start(
    tmp_path, before, after, violations
):
    first = Bench(tmp_path)
    first.send(STILL, FAR, SAFE_ACTION, *before)
    first.monitor.finish()
    bench = Bench(tmp_path)
    bench.send(STILL, TOUCHING, *after)
    bench.wait(3)
    bench.send(STILL, TOUCHING)
    assert ([stop["violation"] for stop in bench.stops], len(bench.starts)) == (violations, 1)


def test_only_a_monitors_folder_of_the_same_robot_and_profile_is_resumed(tmp_path):
    bench = Bench(tmp_path)
    bench.send(STILL, TOUCHING)
    other = write_yaml(tmp_path / "other.yaml", manifest() | {"name": "other"})
    for folder, setup, cause in (
        (bench.folder, load_setup(other), "another robot"),
        (bench.folder, load_setup(tmp_path / "rig.yaml", "hardware"), "another profile"),
        (tmp_path, bench.setup, "is not empty"),
    ):
        with pytest.raises(InputError, match=cause):
            open_log(folder, setup, None, overwrite=False, resume=True).__enter__()
    (bench.folder / "starts/notes.txt").write_text("mine")
    assert len(bench.stops) == 1
    with open_log(bench.folder, load_setup(other), None, overwrite=True):
        left = [file.name for file in bench.folder.glob("*/*")]
    assert (bench.stops, read_run(bench.folder), left) == ([], [], ["notes.txt"])


def test_beyond_its_limit_the_folder_keeps_every_stop_and_every_record(tmp_path):
    bench = Bench(tmp_path, limit_mb=0.015)
    for episode in range(12):
        for step in range(20):
            bench.send(joint_state(swivel=step / 1000), TOUCHING if episode % 4 == 3 else FAR)
        bench.monitor.start_episode(bench.now_s)
    saved = [(start["verdict"], bool(start["capture"])) for start in bench.starts]
    assert saved[0] == ("clear", True)
    assert saved[-4:] == [("clear", False)] * 3 + [("stop", True)]
    assert len(list(bench.folder.glob("starts/*.gz"))) == sum(kept for _, kept in saved)
    assert [(bench.folder / stop["capture"]).exists() for stop in bench.stops] == [True] * 3
    assert sum(file.stat().st_size for file in bench.folder.glob("clearance*")) < 4000


def test_a_full_disk_tears_nothing_and_loses_no_stop(tmp_path):
    bench = Bench(tmp_path)
    bench.send(STILL, FAR, ESTOP)
    bench.wait(1)
    limits, size = resource.getrlimit(resource.RLIMIT_FSIZE), len(json.dumps(bench.stops[0]))
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size + 100, limits[1]))
    try:
        with pytest.raises(OSError, match=r"stops\.jsonl"):
            bench.monitor.receive(ESTOP, "", None, 2.0), bench.monitor.flush()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert json.loads((bench.folder / "stops.jsonl").read_text())["stop_seq"] == 1
    assert Bench(tmp_path).summary("stop_seq") == [(1,), (2,)]


def test_the_first_formats_folder_opens_and_is_carried_on(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format_1_folder"), tmp_path / "out")
    written = (folder / "stops.jsonl").read_text()
    assert [(stop.violation, stop.verdict) for stop in read_stops(folder)] == [
        ("initial_configuration", "stop")
    ]
    with pytest.raises(InputError, match="saved no start states"):
        read_run(folder)
    bench = Bench(tmp_path)
    bench.wait(3)
    bench.send(STILL, TOUCHING)
    assert bench.summary("stop_seq", "episode") == [(1, 1), (2, 2)]
    assert (folder / "stops.jsonl").read_text().startswith(written)
    for stop in bench.stops:
        assert check_map(folder / stop["capture"], robot=tmp_path / "rig.yaml")["verdict"] == "stop"
