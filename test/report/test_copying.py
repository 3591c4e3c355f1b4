"""What the report offers to copy is whole: it is copied in Chromium, and then run."""

import json
import shlex

import mujoco
import numpy as np
import pytest
import yaml

from openral_census.base.state_id import StateId, layout_names
from openral_census.scenes.sources.catalogue import Selection
from support.commands import census, read_records
from support.rig import BACKDROP, wall, write_profile, write_rig


def copied(page, caption):
    button = page.locator(f".snippet:has(figcaption:has-text('{caption}')) button").first
    button.click()
    page.wait_for_selector(".snippet button:text-is('Copied')")
    return page.evaluate("navigator.clipboard.readText()")


def paste(text, folder, *more):
    program, *arguments = shlex.split(text)
    assert program == "openral-census"
    return census(*arguments, *more, cwd=folder)


def test_a_run_without_trials_gives_the_way_to_a_pin(tmp_path, open_report):
    home = tmp_path / "it's a $HOME & 100%+"
    home.mkdir()
    scene, _ = write_rig(home, BACKDROP + wall(0.2))
    scene.rename(home / "rig_L7.xml")
    profile = write_profile(home, sensor={"stride": 16})
    flags = ("--robot", "rig.yaml", "--profile", profile.name, "--set", "kernel.margin_m=1.0e-5")
    assert census("run", "rig_L7.xml", *flags, "--out", "o", "--jobs", 1, cwd=home).returncode == 0
    page = open_report(home / "o")
    (record,) = read_records(home / "o")

    checked = json.loads(paste(copied(page, "Check this state"), tmp_path, "--json").stdout)
    assert (checked["live"], checked["margin_m"]) == (record["live"], 1e-5)
    # The last value of an option counts, and one trial is quicker than sixteen.
    assert paste(copied(page, "with trials"), tmp_path, "--jobs", 1, "--trials", 1).returncode == 0
    printed = paste(copied(page, "print the best pins"), tmp_path).stdout
    assert "layout_ids: [7]" in printed

    pin = copied(open_report(home / "o/with-trials"), "Layout 7")
    assert yaml.safe_load(pin) == {"scene": {"backend_options": {"layout_ids": [7]}}}


def test_a_fix_is_checked_saved_and_applied_by_what_is_copied(arm_run, tmp_path, open_report):
    page, fix = open_report(arm_run, "#layout=3"), read_records(arm_run)[2]["fix"]
    assert paste(copied(page, "Check the fixed pose"), tmp_path).returncode == 0
    assert paste(copied(page, "Save the fixed state"), tmp_path).returncode == 0
    assert [file.name for file in tmp_path.iterdir()] == ["fixed_arm_layout_3.xml"]

    scene = shlex.split(copied(page, "Check this state"))[2]
    data = mujoco.MjData(model := mujoco.MjModel.from_xml_path(scene))
    mujoco.mj_resetDataKeyframe(model, data, 0)
    exec(copied(page, "Apply the fix in Python"), {"model": model, "data": data})
    best = next(answer for answer in fix["answers"] if answer["move"] == fix["best"])
    assert {n: data.joint(n).qpos[0] for n in fix["before"]["joint_positions"]} == pytest.approx(
        best["after"]["joint_positions"]
    )


def test_each_kind_of_state_is_called_what_it_is(shared, tmp_path):
    scene, _ = write_rig(tmp_path, BACKDROP)
    np.save(rows := tmp_path / "rows.npy", np.zeros((2, 1)))
    selections = (
        Selection([scene]),
        Selection([scene], "2", states_file=rows),
        Selection([shared / "scenes/demos/lift.hdf5"], "3"),
        Selection(["demo_sink"], "4"),
    )
    states = [selection.one.key for selection in selections]
    labels = ["scene", "scene row 1", "lift demonstration demo_3", "demo_sink layout 4"]
    assert [state.label for state in states] == labels
    names = ["start state", "row 1", "demonstration demo_3", "layout 4"]
    assert list(layout_names(states).values()) == names
    # A folder of an earlier release lacks the words, but its states are still the same ones.
    assert states[1] == StateId("scene", 2)
