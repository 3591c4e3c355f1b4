"""Folders that release e44eced wrote. They are never made again."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from openral_census import read_run
from openral_census.records.monitor_folder import read_lines
from support.august import check_map
from support.commands import census

STORED = Path(__file__).with_name("format_1_e44eced")


@pytest.fixture
def copies(tmp_path):
    return shutil.copytree(STORED, tmp_path / "stored")


def holds(whole, part):
    """Whether every value of `part` is in `whole`, which may have more keys at any depth."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("name", ["run", "episode", "monitor", "round"])
def test_every_stored_value_is_read_and_the_report_draws_every_view(copies, name):
    folder = copies / name
    files = [*folder.glob("census.jsonl"), *sorted(folder.glob("starts/*.json"))]
    stored = [json.loads(line) for file in files for line in file.read_text().splitlines()]
    assert stored
    assert holds(read_run(folder), stored)
    done = census("report", folder)
    assert done.returncode == 0, done.stderr
    page = (folder / "report.html").read_text()
    assert '"packed"' in page
    # That release stored no view of one contact in the run, and the page says so.
    assert page.count('"problem"') == page.count('"the run stored none') == (name == "run")
    assert census("diff", folder, folder).returncode == 0


@pytest.mark.parametrize("name", ["monitor", "round"])
def test_a_stops_grid_gives_the_figure_that_was_stored(name):
    stops = read_lines(STORED / name / "stops.jsonl")
    assert stops
    for stop in stops:
        again = check_map(STORED / name / stop["capture"], robot=STORED / "rig.yaml")
        assert again["live"]["kernel_pair"] == stop["live"]["kernel_pair"]


def test_records_read_as_stored_and_gates_judge_them_by_todays_rules(copies):
    run = copies / "run"
    assert [record["verdict"] for record in read_run(run)] == ["clear", *["stop"] * 3, "clear"]
    failing = {}
    for gate in ("stop", "contact"):
        done = census("report", run, "--fail-on", gate, "--junit", copies / "junit.xml")
        cases = ElementTree.parse(copies / "junit.xml").iterfind(".//testcase")
        failing[gate] = [n for n, case in enumerate(cases, 1) if case.find("failure") is not None]
        assert done.returncode == 1
    # In layout 5 the pedestal, which has no shape, is in a crate.
    assert failing == {"stop": [2, 3, 4], "contact": [4, 5]}


def test_a_stop_that_was_measured_in_a_scene_is_not_called_unchecked(copies, tmp_path):
    census("report", copies / "monitor")
    assert "cannot be judged" not in (copies / "monitor/report.html").read_text()
    earlier = shutil.copytree(STORED.with_name("format_1_full"), tmp_path / "earlier")
    assert "so this is a false stop" in census("report", earlier).stdout
