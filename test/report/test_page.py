"""`report.html`, in Chromium."""

import json
import os
import shutil
from importlib.util import find_spec

import pytest

from openral_census.records.run_folder import load_run
from openral_census.report.document import write_report
from support.commands import census, read_records
from support.data import ROOT, require
from support.rig import BACKDROP, wall
from support.rig_runs import run_rigs
from support.traffic import Bench, collision, joint_state, voxels

FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--use-angle=swiftshader", "--enable-unsafe-swiftshader"),
    *("--disable-gpu-compositing", "--disable-gpu-rasterization"),
]
# Drawing in software is slow. So most tests see the page as a browser without WebGL does, and the
# one that asks for WebGL gets one sample a pixel in place of Plotly's four.
CHEAP_DRAWING = """if (location.search === "?webgl") {
  Object.defineProperty(window, "Plotly", {
    configurable: true,
    set(value) {
      value.setPlotConfig({ plotGlPixelRatio: 1 });
      Object.defineProperty(window, "Plotly", { value });
    },
  });
} else {
  const getContext = HTMLCanvasElement.prototype.getContext;
  HTMLCanvasElement.prototype.getContext = function (kind, ...rest) {
    return kind.includes("webgl") ? null : getContext.call(this, kind, ...rest);
  };
}"""


@pytest.fixture(scope="module")
def page():
    """One tab for every test, since opening one costs as much as loading a report."""
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    require(program and find_spec("playwright"), "playwright, and chromium on PATH or in $CHROMIUM")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)
        page = browser.new_page(offline=True, viewport={"width": 1300, "height": 1000})
        page.set_default_timeout(120_000)
        page.add_init_script(CHEAP_DRAWING)
        yield page


@pytest.fixture
def open_report(page):
    """Any script error, and any request for more than the file, fails the test."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: message.type == "error" and faults.append(message.text),
        "request": lambda request: request.is_navigation_request() or faults.append(request.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)

    def open_at(folder, address="", *, webgl=False):
        page.goto((folder / "report.html").as_uri() + "?webgl" * webgl + address)
        page.wait_for_selector("#state[aria-busy=false]")
        return page

    yield open_at
    page.goto("about:blank")
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert faults == []


def choose(page, label):
    page.click(f'.tile[title^="{label}:"]')
    page.wait_for_selector(f'#state[aria-busy=false]:has(h2:text-is("{label}"))')


def traces(page, chart):
    return page.evaluate(
        f"Object.fromEntries({chart}.data.map(trace => [trace.name, trace.x.length]))"
    )


def test_a_newcomer_can_see_why_fridge_21_stops(real_run, open_report):
    assert (real_run / "report.html").stat().st_size < 15e6
    page = open_report(real_run, webgl=True)
    assert "stops 86 of 240" in page.inner_text("h1")
    assert page.locator(".tile .mark:nth-child(2):not(.clear)").count() == 86
    assert sum(traces(page, "minima").values()) == 240 + 2

    choose(page, "robocasa_fridge_drawer layout 21")
    story = page.inner_text("#story")
    for fact in ("bridge_dilation", "from +14.04 to -10.96 mm", "really 37.07 mm", "freezer_door"):
        assert fact in story
    assert "\N{MINUS SIGN}25.00" in page.text_content("#waterfall")
    assert {"tripping cell", "its shape", "octree cells", "ideal cells"} <= set(
        traces(page, "slice")
    )
    assert {
        *("the link", "its shape", "other shapes", "solid fixtures", "live cells"),
        *("ideal cells (centres)", "tripping cell", "witness line (the true gap)"),
    } <= set(traces(page, "space"))

    before, area = page.locator("#space").screenshot(), page.locator("#space").bounding_box()
    eye_x = "space._fullLayout.scene._scene.getCamera().eye.x"
    first_x = page.evaluate(eye_x)
    page.mouse.move(area["x"] + 400, area["y"] + 250)
    page.mouse.down()
    page.mouse.move(area["x"] + 600, area["y"] + 250, steps=3)
    page.mouse.up()
    page.wait_for_function(f"Math.abs({eye_x} - ({first_x})) > 0.1")
    assert page.locator("#space").screenshot() != before
    assert page.evaluate("Object.keys(data.views).length") == 87


def test_the_table_sorts_filters_and_leads_to_a_state(demo_run, open_report):
    page, records = open_report(demo_run), read_records(demo_run)
    assert "demonstration scenes" in page.inner_text("header")
    shown = page.locator("#states tbody tr:visible")
    page.click("#states th:has-text('live min')")
    minima = [float(text) for text in shown.locator("td:nth-child(6)").all_inner_texts()]
    assert minima == pytest.approx(
        sorted(r["live"]["kernel_min_m"] * 1000 for r in records), abs=0.006
    )

    page.select_option("#tag", "live-only")
    assert shown.count() == sum(r["live"]["stops"] > r["ideal"]["stops"] for r in records)
    page.fill("#search", "Cabinet 14")
    shown.locator("a").click()
    page.wait_for_selector("#state[aria-busy=false]:has-text('demo_cabinet layout 14')")
    assert "Cause: decoration" in page.inner_text("#story")
    assert traces(page, "space")["decoration"]


def test_names_stay_text(tmp_path, open_report):
    name = "</script><img src=x onerror=alert(1)><b>{{ 7*7 }}&amp;<!--"
    quoted = name.replace("&", "&amp;").replace("<", "&lt;")
    page = open_report(run_rigs(tmp_path, wall(0.01).replace("plate", quoted), name=name))
    assert page.inner_text("#map h3") == name
    assert page.inner_text("#state-label") == f"{name} layout 1"
    assert f"is {name}, of wall" in page.inner_text("#story")
    page.evaluate("Plotly.Fx.hover(minima, [{curveNumber: 0, pointNumber: 0}])")
    assert name in page.text_content("#minima .hovertext")
    assert page.locator("img").count() == 0


def test_states_without_a_verdict_or_a_view_say_so(tmp_path, open_report):
    floor = '<geom type="plane" size="1 1 1" pos="0 0 0.44"/><geom type="capsule" size=".02 .1" pos=".1 .1 .5"/>'
    out = run_rigs(tmp_path, wall(0.01), "<no", wall(0.01), BACKDROP + floor, wall(0.01))
    (out / "views/rig/1.json.gz").write_bytes(b"\x1f\x8b damaged")
    records = read_records(out)
    records[2]["view"] = "views/../run.json"
    (out / "census.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    assert census("report", out).returncode == 0

    page = open_report(out, "#state-1")
    assert "No verdict on the live map" in page.inner_text("#story")
    assert page.locator(".tile .unknown").count() == 2
    for layout, why in ((1, "broken gzip"), (3, "is not in the run's folder")):
        choose(page, f"rig layout {layout}")
        assert why in page.inner_text("#no-view")
        assert page.is_visible("#waterfall")
    choose(page, "rig layout 4")
    assert page.is_hidden("#no-view")
    assert traces(page, "slice")["solid fixtures"]


def test_a_stop_shows_its_fix_and_the_audits_findings(tmp_path, open_report):
    folder = shutil.copytree(ROOT / "test/runs/format_1_full", tmp_path / "copy")
    assert census("report", folder).returncode == 0
    shown, record = open_report(folder).inner_text("#state-extras"), read_records(folder)[0]
    assert "mujoco.mj_forward" in shown
    assert record["audit"]["skin"]["findings"][0]["message"] in shown


def test_a_self_stop_a_capsules_stop_and_a_contact_are_each_shown(arm_run, open_report):
    page = open_report(arm_run)
    for layout, text in ((2, "upper against hand"), (3, "table"), (4, "crate")):
        choose(page, f"arm layout {layout}")
        assert text in page.inner_text("#state")
        assert traces(page, "slice")["its shape"] > 4


def test_a_monitors_start_that_only_its_kernel_refused(open_report, tmp_path):
    bench = Bench(tmp_path)
    bench.send(joint_state(swivel=0.0), voxels([10]), collision(link_a="attached:cup"))
    bench.monitor.finish()
    page = open_report(write_report(load_run(bench.folder)).parent)
    assert page.locator(".tile").get_attribute("title").endswith(": live stop")
    assert "The deployment's kernel refused" in page.inner_text("#story")
