import json
import shutil
from pathlib import Path

import pytest

from openral_census import InputError, read_run
from openral_census.records.run_folder import folder_name, load_run
from openral_census.report.html.packing import Packer
from openral_census.runs.plan import make_plan
from openral_census.runs.store import open_store
from openral_census.scenes.sources.catalogue import Selection
from support.august import run_census
from support.commands import (
    census,
    contents,
    read_records,
)
from support.rig import manifest, mjcf, wall, write_profile, write_yaml


@pytest.fixture
def rigs(tmp_path):
    """Runs a census of three small scenes into `out`."""
    (tmp_path / "scenes").mkdir()
    for layout in (1, 2, 3):
        (tmp_path / "scenes" / f"rig_L{layout}.xml").write_text(mjcf(wall(0.02 * layout)))
    robot = write_yaml(tmp_path / "rig.yaml", manifest())
    return lambda **options: run_census(
        tmp_path / "scenes", tmp_path / "out", **{"robot": robot, "jobs": 1, **options}
    )


def test_a_resumed_run_measures_only_what_is_missing(tmp_path, rigs):
    rigs(layouts="2")
    kept = (tmp_path / "out/captures/rig/2.bt").stat().st_ino
    assert [record["layout"] for record in rigs()] == [1, 2, 3]
    assert (tmp_path / "out/captures/rig/2.bt").stat().st_ino == kept


def test_a_torn_line_and_a_lost_capture_are_measured_again(tmp_path, rigs):
    rigs()
    whole = contents(tmp_path / "out")
    (tmp_path / "out/census.jsonl").write_bytes(whole["census.jsonl"][:-40])
    (tmp_path / "out/captures/rig/1.bt").unlink()
    assert len(read_run(tmp_path / "out")) == 2
    rigs()
    assert contents(tmp_path / "out") == whole


def test_other_inputs_are_refused_and_nothing_is_lost(tmp_path, rigs):
    rigs()
    before = contents(tmp_path / "out")
    fatter = manifest()
    fatter["collision_geometry"][0]["shape"]["half_extents_m"][0] = 0.06
    for options, message in (
        ({"profile": write_profile(tmp_path, kernel={"margin_m": 0.01})}, "the profile differs"),
        ({"robot": write_yaml(tmp_path / "fat.yaml", fatter)}, "the robot differs"),
        ({"layouts": "1-2"}, "rig layout 3, which is not asked for"),
    ):
        with pytest.raises(InputError, match=message):
            rigs(**options)
    (tmp_path / "scenes/rig_L2.xml").write_text(mjcf(wall(0.3)))
    with pytest.raises(InputError, match="files of rig layout 2 have changed"):
        rigs()
    assert contents(tmp_path / "out") == before


def test_overwriting_replaces_the_run_and_spares_other_files(tmp_path, rigs):
    rigs()
    for name in ("notes.txt", "captures/rig/mine.bt"):
        (tmp_path / "out" / name).write_text("mine")
    before, blind = contents(tmp_path / "out"), manifest()
    blind["sensors"][0]["name"] = "eey"
    with pytest.raises(InputError, match=r"unknown camera 'eey'.*the earlier run is kept"):
        rigs(overwrite=True, robot=write_yaml(tmp_path / "blind.yaml", blind))
    assert contents(tmp_path / "out") == before

    rigs(layouts="3", overwrite=True)
    expected = {
        "notes.txt",
        "run.json",
        "census.jsonl",
        "report.md",
        "report.html",
        "captures/rig/3.bt",
    }
    assert set(contents(tmp_path / "out")) == expected | {"captures/rig/mine.bt"}


def test_a_folder_of_other_files_is_left_alone(tmp_path, rigs):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/report.md").write_text("mine")
    with pytest.raises(InputError, match="holds files that are not a run"):
        rigs()
    assert contents(tmp_path / "out") == {"report.md": b"mine"}


def test_a_bad_state_is_recorded_and_retried_once_mended(tmp_path, rigs):
    (tmp_path / "scenes/rig_L2.xml").write_text("<mujoco><worldbody>")
    records = rigs()
    assert [record["status"] for record in records] == ["ok", "error", "ok"]
    assert "rig_L2.xml" in records[1]["message"]
    assert (records[1]["live"], records[1]["capture"]) == (None, None)
    (tmp_path / "scenes/rig_L2.xml").write_text(mjcf())
    assert [record["status"] for record in rigs()] == ["ok"] * 3


def test_seeds_of_one_layout_keep_their_own_captures(tmp_path, rigs):
    index = "scene,layout,seed,file\n../up,1,7,rig_L1.xml\n../up,1,8,rig_L2.xml\n"
    (tmp_path / "scenes/index.csv").write_text(index)
    captures = [record["capture"] for record in rigs()]
    assert captures == [f"captures/%2E.%2Fup/1_seed{seed}.bt" for seed in (7, 8)]
    assert len({(tmp_path / "out" / capture).read_bytes() for capture in captures}) == 2
    assert "| 1, seed 7 | stop" in (tmp_path / "out/report.md").read_text()


def test_scene_names_become_distinct_single_folders():
    names = ["..", ".", "a/b", "a%2Fb", "/etc", "a\\b", "a\nb", "Küche 1", "é" * 400, "é" * 401]
    folders = [folder_name(name) for name in names]
    assert len(set(folders)) == len(names)
    assert all(
        Path("x", f).parts == ("x", f) and f != ".." and len(f.encode()) < 255 for f in folders
    )


def test_two_runs_cannot_share_a_folder(tmp_path, setup):
    with open_store(tmp_path, make_plan(Selection(["demo_sink"], "1"), setup)):
        done = census("run", "demo_sink", "--layouts", "1", "--out", tmp_path)
    assert done.returncode == 2
    assert "another census is writing here" in done.stderr


@pytest.mark.parametrize("name", ["format_1", "format_1_full", "format_1_acd842b"])
def test_the_first_formats_run_folder_opens_whole(tmp_path, name):
    stored = Path(__file__).with_name(name)
    for record, original in zip(read_run(stored), read_records(stored), strict=True):
        assert_holds(record, original)
    assert census("report", shutil.copytree(stored, tmp_path / "copy")).returncode == 0
    packer = Packer(run := load_run(stored))
    for record in run.records:
        packer.add(record)
    views = [view for view in packer.finish()["views"] if view and "packed" in view]
    assert len(views) == len(list(stored.glob("views/*/*")))


def test_records_from_before_the_verdict_get_theirs_on_reading(tmp_path):
    """Clear, a stop, inside a cabinet, blind, through a cloth, and a broken file."""
    stored = shutil.copytree(Path(__file__).with_name("format_1_acd842b"), tmp_path / "copy")
    records = read_run(stored)
    assert [r["verdict"] for r in records] == ["clear", "stop", "contact", *["unknown"] * 3]
    assert [r["self_collision"] for r in records] == [None] * 6
    assert json.loads(census("pin", stored, "--json").stdout)["scenes"]["rig"]["layout_ids"] == [1]


def assert_holds(now, then):
    """Later versions may add keys."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_holds(now[key], value)
    elif isinstance(then, list):
        for item, original in zip(now, then, strict=True):
            assert_holds(item, original)
    else:
        assert now == then


def test_a_newer_format_is_refused_by_name(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="format 99 is newer"):
        read_run(tmp_path)
