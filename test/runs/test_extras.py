"""`run --fix` and `run --audit`."""

import json

import pytest

from support.commands import census, read_records


def test_a_run_holds_what_the_commands_give_alone(extras_run):
    stop, clear = read_records(extras_run)
    scene = ("demo_fridge", "--layouts", 5, "--json")
    alone = json.loads(census("fix", *scene).stdout)
    assert stop["fix"] | {"snippet": alone["snippet"]} == alone
    assert (stop["fix"]["status"], clear["fix"]) == ("fixed", None)
    audited = json.loads(census("audit", *scene, "--only", "skin,parts").stdout)
    assert stop["audit"] == audited["states"][0]["checks"]

    report = (extras_run / "report.md").read_text()
    assert "was proved for 1 of 1 stop" in report
    assert f"| demo_fridge | 5 | {alone['best']} |" in report
    assert "| parts | 2 | 0 | 0 | 0 |" in report


def test_runs_with_and_without_them_are_not_mixed(extras_run):
    done = census("run", "demo_fridge", "--layouts", "5,15", "--out", extras_run, "--fix")
    assert done.returncode == 2
    assert "the audit differs" in done.stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--clearance", 0.01), "--clearance needs --fix"),
        (("--fix", "--clearance", -1), "expected metres"),
        (("--audit", "--only", "skins"), "did you mean 'skin'"),
        (("--timeout", 0), "must be a positive number"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(tmp_path, flags, message):
    done = census("run", "demo_sink", "--out", tmp_path / "out", *flags)
    assert done.returncode == 2
    assert not (tmp_path / "out").exists()
    assert message in done.stderr


def test_a_fix_that_fails_leaves_its_stop_counted(tmp_path):
    done = census(
        "run", "demo_fridge", "--layouts", 5, "--out", tmp_path, "--fix", "--target", "tyop"
    )
    assert done.returncode == 2
    assert "verdict: stop" in done.stdout
    assert "'tyop'" in read_records(tmp_path)[0]["errors"]["fix"]
