"""An episode's slider, events and moving view, in Chromium."""

import shutil

import numpy as np
import pytest

from openral_census.base.files.reading import read_bytes
from openral_census.records.run_folder import load_lean_run
from openral_census.records.view import parse_view
from openral_census.report.document import write_report
from openral_census.report.html import packing
from support.browser import follow, traces
from support.commands import census, read_records
from support.gantry import row, write_gantry

XS = (0, 0, 0.2, 0.279, 0.282, 0.2, 0.3, 0.1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The cube is lifted, stops on the shelf at step 4, and is in it at step 6."""
    folder = tmp_path_factory.mktemp("episode")
    path = [row(0, 0.03), *(row(x, 0.1) for x in XS[1:])]
    census("episode", *write_gantry(folder, path), "--no-alternatives", "--out", folder / "out")
    return folder / "out"


def drag_to(page, step):
    page.fill("#step", str(step))
    page.wait_for_selector("#state[aria-busy=false]")


def xs_of(page, name):
    """The least and the greatest x [mm] of a layer of the 3-D view."""
    xs = page.evaluate("(name) => space.data.find((trace) => trace.name === name).x", name)
    return min(x for x in xs if x is not None), max(x for x in xs if x is not None)


def test_the_view_follows_the_slider(folder, open_report):
    page = open_report(folder, charts="plotly")
    assert page.get_attribute(".tile", "title") == "gantry: live stop"
    at_the_stop = "Step 4, at 0.20 s: stop, \N{MINUS SIGN}2.00 mm, carrying cube"
    assert (page.inner_text("#at-step"), traces(page, "course")["clearance"]) == (at_the_stop, 8)
    assert {"attached:cube", "solid fixtures", "tripping cell"} <= set(traces(page, "space"))
    for step in (2, 7):
        drag_to(page, step)
        middle = XS[step] * 1000
        assert xs_of(page, "rest of the robot") == pytest.approx(
            (middle - 20, middle + 20), abs=0.2
        )
        assert "tripping cell" not in traces(page, "space")
    page.click("text='first stop'")
    page.press("#step", "ArrowLeft")
    assert page.inner_text("#at-step") == "Step 3, at 0.15 s: clear, +1.00 mm, carrying cube"


def test_each_event_has_its_own_picture_and_address(folder, open_report):
    page, events = open_report(folder), read_records(folder)[0]["course"]["events"]
    assert page.locator("#choices button").count() == len(events) == 5
    follow(page, "#choices button >> nth=1")
    assert page.inner_text("#at-step").startswith("Step 6")
    assert xs_of(page, "attached:cube") == pytest.approx((280, 320), abs=0.2)
    assert traces(page, "slice")["tripping cell"]

    follow(page, "#contacts tr:has-text('attached:cube') a")
    assert "attached:cube touches shelf" in page.inner_text("#choices [aria-pressed=true]")
    assert {"attached:cube", "shelf"} <= set(traces(page, "slice"))
    assert "tripping cell" not in traces(page, "slice")


def test_a_full_page_keeps_the_events_and_reads_the_motion_from_the_folder(
    folder, tmp_path, open_report, monkeypatch
):
    monkeypatch.setattr(packing, "_MAX_MOTION_BYTES", 0)
    copy = write_report(load_lean_run(shutil.copytree(folder, tmp_path / "copy"))).parent
    page = open_report(copy, "#layout=1&event=3")
    assert xs_of(page, "attached:cube") == pytest.approx((280, 320), abs=0.2)
    drag_to(page, 2)
    assert "No motion: the page is full" in page.inner_text("#no-view")
    assert "The view shows step 4" in page.inner_text("#drawn-step")
    page.set_input_files("#folder", copy)
    page.wait_for_selector("#no-view", state="hidden")
    drag_to(page, 2)
    assert xs_of(page, "rest of the robot") == pytest.approx((180, 220), abs=0.2)


def test_a_long_episode_keeps_evenly_spaced_poses_and_its_last(tmp_path):
    path = [row(x, 0.1, cube=(-0.3, 0.03)) for x in np.linspace(0, 0.1, 140)]
    census("episode", *write_gantry(tmp_path, path), "--no-alternatives", "--out", tmp_path / "out")
    file = tmp_path / "out" / read_records(tmp_path / "out")[0]["view"]
    assert parse_view(read_bytes(file), "").animation.steps == [*range(0, 140, 2), 139]
