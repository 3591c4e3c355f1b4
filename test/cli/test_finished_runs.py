"""`pin`, `diff`, and what a user's CI takes from a run."""

import csv
import io
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import yaml

from openral_census.records.course import Event
from openral_census.records.run_folder import load_lean_run
from openral_census.report.gate import conditions_met
from openral_census.truth.classes import Classification
from support.commands import census, read_records
from support.data import ROOT
from support.rig import BACKDROP, CUBE, wall, write_profile
from support.rig_runs import run_rigs

UNSEEN, DECORATION = 'rgba="1 1 1 0"', 'contype="0" conaffinity="0"'


@pytest.fixture(scope="module")
def tried(tmp_path_factory):
    worlds = (wall(0.01), wall(0.03), wall(0.06), wall(0.16), BACKDROP + wall(0.01, UNSEEN), "<no")
    return run_rigs(tmp_path_factory.mktemp("tried"), *worlds, trials=5, vary="lattice")


def test_pin_ranks_by_the_worst_trial_and_says_why_it_refuses(tried):
    ranking = json.loads(census("pin", tried, "--json").stdout)["scenes"]["rig"]
    assert ranking["layout_ids"] == [4, 3]
    assert {entry["layout"]: entry["reason"] for entry in ranking["layouts"][2:]} == {
        1: "stops",
        2: "stops in some trials",
        5: "stops on the ideal grid, so will as the map fills in",
        6: "no verdict",
    }
    assert ranking["layouts"][1]["worst_m"] == pytest.approx(0.024)


def test_each_pin_is_one_layout_at_its_place_in_the_yaml(tried):
    printed = census("pin", tried).stdout
    assert list(yaml.safe_load_all(printed[printed.index("# rig") :])) == [
        {"scene": {"backend_options": {"layout_ids": [layout]}}} for layout in (4, 3)
    ]
    report = (tried / "report.md").read_text()
    assert re.findall(r"layout_ids: \[.*?\]", report.replace("\\", "")) == [
        "layout_ids: [4]",
        "layout_ids: [3]",
    ]


def test_pins_last_line_is_yaml_to_paste(tried):
    done = census("pin", tried, "--clearance", "0.03")
    assert (done.returncode, yaml.safe_load(done.stdout.splitlines()[-1])) == (
        0,
        {"layout_ids": [4]},
    )
    nothing = census("pin", tried, "--clearance", "1")
    assert nothing.returncode == 1
    assert "layout_ids" not in nothing.stdout


def test_pin_refuses_a_clear_layout_whose_unchecked_part_touches(tmp_path):
    probe = '<body name="probe" pos="0.2 0 0"><geom size="0.055"/></body>'
    done = census("pin", run_rigs(tmp_path, wall(0.2), link=CUBE + probe, trials=1))
    assert "refused: in contact: probe" in done.stdout


def test_bad_input_gets_one_line(tried, tmp_path):
    plain, mine = run_rigs(tmp_path, wall(0.1)), tmp_path / "mine.xml"
    mine.write_text("<mujoco/>")
    for arguments, message in (
        (("pin", plain), "has no trials"),
        (("pin", tried, "--clearance", "nan"), "expected metres"),
        (("pin", tried, "--scene", "rug"), "did you mean 'rig'"),
        (("pin", tried, "--write", "a.yaml"), "give both --scene-yaml"),
        (("diff", plain, tmp_path), "not a run folder"),
        (("report", plain, "--fail-on", "stops"), "valid: stop, contact, unexplained"),
        (("report", plain, "--junit", mine), "is not a JUnit file"),
        (("report", plain, "--junit", mine / "x.xml"), "is not in a folder"),
    ):
        done = census(*arguments)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
        assert message in done.stderr
    assert mine.read_text() == "<mujoco/>"


def test_diff_lists_what_changed_and_fails_only_on_a_new_stop(tmp_path):
    first = run_rigs(tmp_path / "a", wall(0.1), wall(0.11), wall(0.11), wall(0.01))
    second = run_rigs(tmp_path / "b", wall(0.1), wall(0.01), wall(0.21), wall(0.0005))
    done = census("diff", first, second, "--json")
    found = json.loads(done.stdout)
    assert (done.returncode, found["inputs"], found["changed_scene_files"]) == (1, [], 3)
    assert [(s["layout"], s["changed"], s["new_stop"]) for s in found["states"]] == [
        (2, ["verdict", "class", "clearance"], True),
        (3, ["clearance"], False),
        (4, ["class", "cause"], False),
    ]
    backwards = census("diff", second, first)
    assert backwards.returncode == 0
    assert "3 states changed: 0 new stops" in backwards.stdout


def test_diff_names_the_setting_that_differs(tmp_path):
    profile = write_profile(tmp_path, kernel={"margin_m": 0.03})
    first = run_rigs(tmp_path / "a", wall(0.03))
    second = run_rigs(tmp_path / "b", wall(0.03), profile=profile)
    lines = [line.split() for line in census("diff", first, second).stdout.splitlines()]
    assert ["kernel.margin_m", "0.0", "0.03"] in lines
    assert any("NEW" in line for line in lines)


@pytest.mark.parametrize(("later", "code"), [([], 0), (["<no"], 2), ([wall(0.1), wall(0.01)], 1)])
def test_diff_of_a_state_removed_lost_or_added(tmp_path, later, code):
    first = run_rigs(tmp_path / "a", wall(0.1), wall(0.1))
    assert census("diff", first, run_rigs(tmp_path / "b", wall(0.1), *later)).returncode == code


@pytest.mark.parametrize(
    ("world", "failing"),
    [
        (wall(0.1), []),
        (wall(-0.002), ["stop", "contact"]),
        (BACKDROP + wall(0.01, DECORATION), ["stop", "unexplained"]),
    ],
)
def test_each_gate(tmp_path, world, failing):
    out = run_rigs(tmp_path, world)
    done = census("report", out, "--fail-on", "stop,contact", "--fail-on", "unexplained")
    assert done.returncode == (1 if failing else 0)
    assert done.stderr == (f"failed: rig layout 1: {', '.join(failing)}\n" if failing else "")


def test_run_gates_and_writes_junit(tmp_path):
    junit = tmp_path / "ci" / "junit.xml"
    command = (
        "run",
        "demo_fridge",
        "--layouts",
        "1,3,15",
        "--out",
        tmp_path / "out",
        "--junit",
        junit,
    )
    for gate, code, failures in ((), 0, 2), (("--fail-on", "contact"), 1, 1):
        assert census(*command, *gate).returncode == code
        suite = ElementTree.parse(junit).find("testsuite")
        assert (suite.get("tests"), suite.get("failures")) == ("3", str(failures))
    assert "really touches" in suite.find("testcase[@name='layout 1']/failure").text


def test_no_verdict_never_passes_a_gate(tried, tmp_path):
    done = census("report", tried, "--fail-on", "contact", "--junit", tmp_path / "junit.xml")
    assert done.returncode == 2
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("errors") == "1"


def test_csv_holds_the_records_figures_and_names_stay_text(tmp_path):
    name = '=HYPERLINK("x"), <b>\x1b'
    out = run_rigs(tmp_path, wall(0.01).replace('"wall"', '"@x"'), "<no", name=name)
    done = census("report", out, "--csv", "--junit", tmp_path / "junit.xml")
    stop, error = csv.DictReader(io.StringIO(done.stdout))
    assert (stop["scene"], stop["link_nearest_body"]) == ("'" + name[:-1] + "\\x1b", "'@x")
    assert float(stop["live_kernel_min_m"]) == read_records(out)[0]["live"]["kernel_min_m"] < 0
    assert (stop["live_stops"], error["live_stops"], error["status"]) == ("true", "", "error")
    assert (
        ElementTree.parse(tmp_path / "junit.xml")
        .find("testsuite")
        .get("name")
        .startswith(name[:-1])
    )


def test_a_mesh_within_the_margin_is_not_put_down_to_its_box(tmp_path):
    out = run_rigs(tmp_path, wall(0.01), profile=write_profile(tmp_path, kernel={"margin_m": 0.02}))
    assert "1 link_shape (mesh within the margin)" in census("report", out).stdout


def test_a_damaged_setting_in_run_json_is_named(tmp_path):
    file = run_rigs(tmp_path, wall(0.1), trials=1) / "run.json"
    file.write_text(file.read_text().replace('"resolution_m": 0.025', '"resolution_m": null'))
    done = census("pin", file.parent)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "resolution_m" in done.stderr


def test_diff_names_absent_states_in_one_line_and_gives_a_row_only_to_a_new_stop(tmp_path):
    few = run_rigs(tmp_path / "a", wall(0.1))
    many = run_rigs(tmp_path / "b", wall(0.1), wall(0.2), wall(0.01))
    fewer = census("diff", many, few).stdout.splitlines()
    assert len(fewer) == 3
    assert fewer[2].startswith("Only A has 2 states: ")
    more = census("diff", few, many).stdout
    assert more.count("added") == more.count("NEW STOP") == 1


def test_an_episode_fails_for_an_unexplained_stop_at_a_step_that_it_does_not_show():
    (stored,) = load_lean_run(ROOT / "test/runs/format_1_e44eced/episode").records
    named = {"link": "head", "other": "voxel_1", "body": None, "cause": None, "verdict": "stop"}
    steps = {"first": 9, "last": 9, "worst_step": 9, "time_s": 0.45}
    late = Event(**named, **steps, classification=Classification.UNEXPLAINED)
    episode = replace(stored, course=replace(stored.course, events=(late,)))
    assert conditions_met(stored, ["unexplained"]) == []
    assert conditions_met(episode, ["unexplained"]) == ["unexplained"]
