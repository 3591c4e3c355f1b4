"""OpenRAL's own logs, against its latest conclusions."""

import gzip
import json
import re

import pytest

from openral_census.base.errors import InputError
from support.logs import replayed

BAGUETTE, CUP = "2026-08-22-master-1/baguette", "2026-08-22-master-1/sink_cup"
FRIDGE, UTENSIL = "2026-08-23-master-s1/fridge", "2026-08-23-master-s1/utensil"
ITSELF, BRUSH = "2026-09-04-post200-2/sink_cup", "2026-09-07-adr0101-live-1/utensil"
VIOLATIONS = {
    "start_state": "initial_configuration",
    "mid_episode_link": "during_episode",
    "carried_object": "during_episode",
    "self_collision": "self_collision",
}


@pytest.fixture
def rounds(shared):
    return shared / "openral/rounds"


@pytest.fixture
def stop_in(rounds, shared, tmp_path):
    def record(name, scene=None):
        scenes = [shared / f"robocasa/states/{scene}.xml.gz"] if scene else []
        (stop,) = replayed(rounds / name / "run_deploy.log", tmp_path / "out", scenes=scenes)
        return stop

    return record


@pytest.mark.parametrize("name", [BAGUETTE, CUP, FRIDGE, UTENSIL, ITSELF, BRUSH])
def test_a_log_agrees_with_its_expected_file(rounds, stop_in, name):
    expected, stop = json.loads((rounds / name / "expected.json").read_text()), stop_in(name)
    evidence, gap, theirs = stop["kernel"]["evidence"], stop["log"]["gap"] or {}, stop["openral"]
    found = {
        "outcome": theirs["outcome"],
        "ground_truth_verdict": theirs["verdict"],
        "kind": evidence["collision_kind"],
        "party_a": evidence["link_a"],
        "party_b": evidence["link_b_or_object"],
        "step": evidence["horizon_step"],
        "min_distance_m": evidence["min_distance_m"],
        "true_gap_m": gap.get("gap_m"),
        "true_gap_to": gap.get("body"),
        "task": stop["log"]["task"],
    }
    optional = theirs | {"true_gap_at_least_m": gap.get("at_least_m")}
    for key in ("nearest_any_m", "discrepancy_m", "admissible_gap_m", "true_gap_at_least_m"):
        found |= {key: optional[key]} if key in expected else {}
    assert found == pytest.approx({key: expected[key] for key in found}, abs=1e-7)
    assert (stop["verdict"], stop["violation"]) == ("stop", VIOLATIONS[expected["stop"]])
    assert stop["log"]["start_state"] is (expected["stop"] == "start_state")
    assert (stop["agrees"], stop["live"], stop["ideal"], stop["links"]) == (None, None, None, {})
    ours = {"unadjudicated": "unadjudicated", "within-quantization": "within_envelope"}
    assert stop["adjudication"]["classification"] == ours[expected["ground_truth_verdict"]]
    assert bool(stop["adjudication"]["missing"]) is (name != BRUSH)


def test_a_self_stop_is_not_scored_by_the_world(stop_in):
    stop = stop_in(ITSELF)
    assert "island" not in json.dumps(stop)
    assert "no distance from panda_link5 to panda_link7" in stop["detail"]


def test_a_payload_has_its_own_budget_and_neighbours_overlap_is_no_contact(stop_in):
    stop = stop_in(BRUSH)
    assert stop["adjudication"]["budget_m"] == pytest.approx(0.017504 + 0.021651, abs=1e-6)
    assert stop["openral"]["nearest_any_m"] == 0.024858349
    assert (stop["log"]["resolution_m"], stop["warnings"]) == (0.025, [])


def test_the_utensil_scene_gives_the_logs_own_link_cell_and_figure(stop_in):
    stop = stop_in(UTENSIL, "utensil_L29")
    pair = stop["ideal"]["kernel_pair"]
    assert (pair["link"], pair["cell"]["index"]) == ("panda_link1", 76001)
    assert pair["gap_m"] == pytest.approx(-0.0172764, abs=1e-7)
    assert all(link["certified_gap_m"] > 0 for link in stop["links"].values())
    assert stop["adjudication"]["classification"] == "within_envelope"
    both = stop["log"]["links"]["panda_link1"]
    assert (both["logged"]["gap_m"], both["differs"]) == (0.043256, True)
    assert both["scene_m"] == pytest.approx(0.02998, abs=1e-5)
    assert any("29.98 mm" in warning and "43.26 mm" in warning for warning in stop["warnings"])
    assert "doors" in stop["assumptions"][0]


def test_a_fridge_of_another_style_does_not_make_the_stop_unexplained(stop_in):
    stop = stop_in(FRIDGE, "fridge_L29")
    assert stop["adjudication"]["gap_m"] > stop["adjudication"]["budget_m"]
    assert stop["adjudication"]["classification"] == "unadjudicated"
    assert stop["links"]["panda_link7"]["ideal_classification"] is None


def test_the_pose_before_a_refused_step_does_not_acquit_two_links(stop_in):
    stop = stop_in(ITSELF, "sink_L29")
    assert stop["adjudication"]["classification"] == "unadjudicated"
    assert stop["adjudication"]["gap_m"] == pytest.approx(0.00535, abs=1e-5)
    links = stop["log"]["links"]
    assert links["panda_link1"]["scene_m"] == pytest.approx(0.052318944, abs=2e-5)
    # The log lists the island at 212 mm, which is beyond what its probe covers.
    assert links["panda_link5"]["logged"]["at_least_m"] == 0.100854
    assert not any(link["differs"] for link in links.values())


def test_scenes_of_another_kitchen_or_task_are_refused(stop_in, tmp_path):
    with pytest.raises(InputError, match=r"lacks bodies .*: counter_1_right_group_main"):
        stop_in(BRUSH, "utensil_L29")
    with pytest.raises(InputError, match="ran PickPlaceFridgeShelfToDrawer"):
        stop_in(FRIDGE, "utensil_L29")
    assert not (tmp_path / "out").exists()


def test_each_run_of_a_round_finds_its_scene_by_its_task(rounds, shared, tmp_path):
    stops = replayed(rounds / "2026-08-23-master-s1", tmp_path, None, [shared / "robocasa"], "29")
    assert [stop["scene"] for stop in stops] == [
        "robocasa_fridge_drawer",
        "robocasa_drawer_utensil",
    ]


DAMAGES = {
    "colours": lambda text: re.sub(r"(?m)^(\S+ )(.*)$", "\x1b[0m\\1\x1b[1;31m\\2\x1b[0m", text),
    "grep's colours": lambda text: text.replace("safety", "\x1b[01;31m\x1b[Ksafety\x1b[m\x1b[K"),
    "a journal's prefix": lambda text: re.sub(r"(?m)^", "Aug 23 09:15 host a[7]: ", text),
    "no prefix": lambda text: re.sub(r"(?m)^.*?\]: ", "", text),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "other nodes": lambda text: text.replace("\n", '\n[nav-2] [INFO] {"a": \0\udcff\n'),
    "run together": lambda text: text.replace("\n", ""),
    "each line twice": lambda text: "".join(line * 2 for line in text.splitlines(True)),
    "the kernel's line last": lambda text: "".join(
        sorted(text.splitlines(True), key=lambda line: "safety.collision kind" in line)
    ),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_an_untidy_gzipped_log_gives_the_same_record(rounds, stop_in, tmp_path, damage):
    clean, text = stop_in(FRIDGE), (rounds / FRIDGE / "run_deploy.log").read_text()
    content = DAMAGES[damage](text).encode(errors="surrogateescape")
    (tmp_path / "untidy").write_bytes(gzip.compress(content))
    (stop,) = replayed(tmp_path / "untidy", tmp_path / "out")
    for key in ("violation", "kernel", "adjudication", "openral", "detail", "joint_positions"):
        assert stop[key] == clean[key]


def test_a_cut_snapshot_keeps_the_stop_and_gives_no_class(rounds, tmp_path):
    text = (rounds / BRUSH / "run_deploy.log").read_text()
    (tmp_path / "cut.log").write_text(text[: text.index('"nearest_probe_coverage"')])
    (stop,) = replayed(tmp_path / "cut.log", tmp_path / "out")
    assert stop["kernel"]["evidence"]["link_b_or_object"] == "voxel_228622"
    assert stop["adjudication"]["missing"] == ["the HAL's snapshot on line 1 is cut or garbled"]
