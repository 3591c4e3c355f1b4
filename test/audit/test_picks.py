"""`--picks`, and the tables over many states."""

import json

import pytest

from openral_census.audit.grasping.pads import Pads
from openral_census.audit.totals import totals
from support.commands import census
from support.planted import FLOOR, found, kinds, loose, scene

WALLS = "".join(
    f'<geom type="box" size="{size} 0.03" pos="{pos} 0.03"/>'
    for size, pos in (
        ("0.005 0.1", "0.1 0"),
        ("0.005 0.1", "-0.1 0"),
        ("0.1 0.005", "0 0.1"),
        ("0.1 0.005", "0 -0.1"),
    )
)


def a_bin(*objects, options=""):
    return scene(FLOOR + WALLS + "".join(objects), f'<option cone="elliptic" {options}/>')


def stack(attributes=""):
    return (loose(n, f"0 0 {z}", attributes=attributes) for n, z in (("low", 0.02), ("top", 0.06)))


def test_a_bin_is_emptied_from_the_top(audit):
    result = audit("picks", a_bin(*stack()), picks=3)
    rows = result.tables["picks"]
    assert [(row["object"], row["picked"]) for row in rows] == [("top", True), ("low", True)]
    assert (result.passed, result.figures["picked_share"]) == (True, 1)
    assert 0 < result.figures["penetration_m"] < result.figures["gripper_penetration_m"] < 0.005
    assert result.notes == ("after 2 of 3 picks, nothing was left that fits",)


@pytest.mark.parametrize("walls", [WALLS, ""], ids=["bin", "tray"])
def test_objects_that_fall_through_the_bottom_before_any_pick(audit, walls):
    def with_bottom(filters):
        bottom = f'<geom type="box" size="0.1 0.1 0.005" pos="0 0 -0.005" {filters}/>'
        ground = FLOOR.replace("/>", ' pos="0 0 -0.3"/>')
        mjcf = scene(ground + walls + bottom + loose("cube", "0 0 0.04"))
        return audit("picks", mjcf, picks=1)

    kind = 0 if walls else 2
    leaking = with_bottom(f'contype="{kind}" conaffinity="{kind}"')
    assert found(leaking, "ejected").at_fault == ("cube",)
    assert totals([{"picks": leaking}])["picks"][0]["ejected"] == 1
    assert with_bottom("").passed is True


def test_a_miss_is_no_failure(audit):
    soap = loose("soap", "0 0 0.02", attributes='friction="0.02" mass="1"')
    result = audit("picks", a_bin(soap), picks=1)
    assert (result.passed, result.figures["picks"], result.figures["picked"]) == (True, 1, 0)


def test_soft_objects_sink_into_each_other_and_the_pads_into_them(audit):
    result = audit("picks", a_bin(*stack('solref="0.3 1" priority="1"')), picks=1)
    assert set(found(result, "penetration").at_fault) == {"low_g", "top_g"}
    assert found(result, "gripper").value == result.figures["gripper_penetration_m"] > 0.01


def test_a_neighbour_is_shot_out_of_the_bin(audit):
    """A plunger presses a puck against the cube, and shoots it through a gap once that is gone."""

    def loaded(stroke_m):
        puck = '<geom type="box" size="0.01 0.01 0.005" mass="0.05" condim="1" priority="1"/>'
        plunger = f"""<body pos="-0.05 0 0.005"><geom type="box" size="0.01 0.01 0.004" mass="0.05"/>
          <joint type="slide" axis="1 0 0" stiffness="40" springref="{stroke_m}"/></body>"""
        cube = loose("cube", "0 0 0.02", attributes='mass="1"')
        mjcf = a_bin(cube, loose("puck", "-0.03 0 0.005", puck), plunger, options='impratio="50"')
        return mjcf.replace('pos="0.1 0 0.03"', 'pos="0.1 0 0.045"')

    result = audit("picks", loaded(0.05), picks=1)
    assert found(result, "flung").at_fault == found(result, "ejected").at_fault == ("puck",)
    assert (result.figures["picks_that_flung"], result.figures["ejected"]) == (1, 1)
    assert audit("picks", loaded(0), picks=1).passed is True


def test_a_blow_up_is_counted(audit):
    spring = (
        '<body pos="1 0 1"><joint type="slide" stiffness="2e6"/><geom size="0.01" mass="1"/></body>'
    )
    result = audit("picks", a_bin(*stack(), spring), picks=1)
    assert (kinds(result), result.figures["not_finite"]) == ({"not_finite"}, 1)


def test_the_gripper_gives_way_at_its_force_limit(audit, monkeypatch):
    """A grille stops it on its way down, 50 mm short."""
    forces_n, pull_to = [], Pads.pull_to

    def watched(pads, *arguments):
        pull_to(pads, *arguments)
        forces_n.append(pads.simulation.data.qfrc_constraint[-6])

    monkeypatch.setattr(Pads, "pull_to", watched)
    grille = '<geom type="box" size="0.1 0.1 0.005" pos="0 0 0.055"/>'
    mjcf = a_bin(loose("cube", "0 0 0.02"), grille)
    assert audit("picks", mjcf, picks=1, limits={"picks": {"push_n": 20}}).figures["picked"] == 0
    after_impact = forces_n.index(max(forces_n)) + 100
    assert forces_n[after_impact] == pytest.approx(20, rel=0.05)


def test_many_bins_give_one_table_of_picks_and_one_of_variants(tmp_path):
    (tmp_path / "bin_L1.xml").write_text(a_bin(loose("cube", "0 0 0.02")))
    (tmp_path / "bin_L2.xml").write_text(a_bin(*stack('solref="0.3 1" priority="1"')))
    (tmp_path / "brief.yaml").write_text("settle: {duration_s: 1, window_s: 0.3}")
    flags = ("--only", "settle", "--vary", "--settings", tmp_path / "brief.yaml")
    document = json.loads(census("audit", tmp_path, *flags, "--picks", 1, "--json").stdout)
    (picks,), variants = document["totals"]["picks"], document["totals"]["vary"]
    assert (picks["states"], picks["picks"], len(variants)) == (2, 2, 8)
    settled = {(row["setting"], row["value"]): row["settled"] for row in variants}
    assert (settled["as authored", None], settled["solref", 0.005]) == (1, 2)
    soft = document["states"][1]["checks"]["settle"]["figures"]
    assert variants[0]["peak_penetration_m"] == soft["peak_penetration_m"]
    assert census("audit", tmp_path, *flags).stdout.count("tail penetration") == 1


def test_picks_that_could_not_be_made_do_not_exit_0(tmp_path):
    crate = loose("crate", "0 0 0.06", '<geom type="box" size="0.06 0.06 0.06"/>')
    (tmp_path / "bin.xml").write_text(a_bin(crate))
    done = census("audit", tmp_path, "--only", "picks", "--picks", 2)
    assert (done.returncode, done.stdout) == (
        2,
        "picks: skipped: no object fits between the pads\n",
    )
    assert "needs audit --picks" in census("audit", tmp_path, "--only", "picks").stderr
