"""`report.html`, in Chromium."""

import csv
import json
import shutil

import pytest

from openral_census.monitor.settings import ESTOP
from openral_census.records.run_folder import load_lean_run, load_run
from openral_census.report.document import write_report
from openral_census.report.html import packing
from openral_census.report.spreadsheet import as_csv
from support import logs
from support.browser import choose, follow, traces, traces_in_sight
from support.commands import census, read_records
from support.data import ROOT
from support.rig import BACKDROP, wall, write_rig
from support.rig_runs import run_rigs
from support.small_arm import box
from support.traffic import Bench, collision, joint_state, replayed, voxels


def test_a_newcomer_can_see_why_fridge_21_stops(real_run, open_report):
    assert (real_run / "report.html").stat().st_size < 15e6
    page = open_report(real_run, charts="webgl")
    assert "stops 85 of 240" in page.inner_text("h1")
    assert page.locator(".tile .mark:nth-child(2):not(.clear)").count() == 87
    assert page.is_hidden("#state")
    assert "48 panda_link2" in page.inner_text("#overview")
    assert sum(traces_in_sight(page, "minima").values()) == 240 + 2

    choose(page, "robocasa_fridge_drawer layout 21")
    story = page.inner_text("#story")
    for fact in ("bridge_dilation", "from +14.04 to -10.96 mm", "really 37.07 mm", "freezer_door"):
        assert fact in story
    assert "\N{MINUS SIGN}25.00" in page.text_content("#waterfall")
    assert {"tripping cell", "its shape", "octree cells", "ideal cells"} <= set(
        traces(page, "slice")
    )
    assert {
        *("panda_link7", "its shape", "other shapes", "solid fixtures", "live cells"),
        *("ideal cells (centres)", "tripping cell", "witness line (the true gap)"),
    } <= set(traces(page, "space"))

    page.locator("#space").scroll_into_view_if_needed()
    before, area = page.locator("#space").screenshot(), page.locator("#space").bounding_box()
    eye_x = "space._fullLayout.scene._scene.getCamera().eye.x"
    first_x = page.evaluate(eye_x)
    page.mouse.move(area["x"] + 400, area["y"] + 250)
    page.mouse.down()
    # How far a drag turns the view depends on the frame rate, so a fixed one can end as it began.
    for x in range(440, 1000, 40):
        page.mouse.move(area["x"] + x, area["y"] + 250)
        page.evaluate("new Promise(requestAnimationFrame)")
        if has_turned := abs(page.evaluate(eye_x) - first_x) > 0.1:
            break
    page.mouse.up()
    assert has_turned
    assert page.locator("#space").screenshot() != before
    assert page.evaluate("data.views.filter((view) => view?.packed).length") == 87


def test_the_table_sorts_filters_and_leads_to_a_state(demo_run, open_report):
    page, records = open_report(demo_run), read_records(demo_run)
    assert "demonstration scenes" in page.inner_text("header")
    shown = page.locator("#states tbody tr:visible")
    page.click("#states th:has-text('live min')")
    minima = [float(text) for text in shown.locator("td:nth-child(5)").all_inner_texts()]
    assert minima == pytest.approx(
        sorted(r["live"]["kernel_min_m"] * 1000 for r in records), abs=0.006
    )

    page.select_option("#tag", "stops only live")
    assert shown.count() == sum(r["live"]["stops"] > r["ideal"]["stops"] for r in records)
    page.fill("#search", "Cabinet 14")
    shown.locator("a").click()
    page.wait_for_selector("#state[aria-busy=false]:has-text('demo_cabinet layout 14')")
    assert "Cause: decoration" in page.inner_text("#story")
    assert traces(page, "space")["decoration"]


def test_names_stay_text(tmp_path, open_report):
    name = "</script><img src=x onerror=alert(1)><b>{{ 7*7 }}&amp;<!--"
    quoted = name.replace("&", "&amp;").replace("<", "&lt;")
    page = open_report(
        run_rigs(tmp_path, wall(0.01).replace("plate", quoted), name=name), charts="plotly"
    )
    assert page.inner_text("#map h3") == name
    assert page.inner_text("#state-label") == f"{name} layout 1"
    assert f"is {name}, of wall" in page.inner_text("#story")
    traces_in_sight(page, "minima")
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

    page = open_report(out, "#scene=rig&layout=2")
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
    page, record = open_report(folder), read_records(folder)[0]
    shown = page.inner_text("#state-extras")
    assert "Commands" not in shown
    assert "mujoco.mj_forward" in shown
    assert record["audit"]["skin"]["findings"][0]["message"] in shown


def test_a_self_stop_a_capsules_stop_and_a_contact_are_each_shown(arm_run, open_report):
    page = open_report(arm_run)
    choose(page, "arm layout 2")
    assert {"upper", "hand"} <= set(traces(page, "space"))
    for layout, text, shape in (
        (2, "upper and hand", "shape of upper"),
        (3, "table", "its shape"),
        (4, "crate", "its shape"),
    ):
        choose(page, f"arm layout {layout}")
        assert text in page.inner_text("#state")
        assert traces(page, "slice")[shape] > 4

    itself = read_records(arm_run)[1]["self_collision"]
    figure = f"{itself['gap_m'] * 1000:+.2f}"
    page.click("nav >> text=Every state")
    page.select_option("#tag", "stops on itself")
    assert f"upper against hand\t{figure}" in page.inner_text("#states tbody tr:visible")
    assert f"| stop, upper against hand {figure} |" in (arm_run / "report.md").read_text()


def test_a_monitors_start_that_only_its_kernel_refused(open_report, tmp_path):
    bench = Bench(tmp_path)
    bench.send(joint_state(swivel=0.0), voxels([10]), collision(link_a="attached:cup"))
    bench.monitor.finish()
    page = open_report(write_report(load_run(bench.folder)).parent, "#episode=1")
    assert page.locator(".tile").first.get_attribute("title").endswith(": live stop")
    assert "The deployment's kernel refused" in page.inner_text("#story")


def test_the_panel_leads_with_what_a_state_is_known_for(real_run, open_report):
    page = open_report(real_run, "#scene=robocasa_baguette&layout=12")
    story = page.inner_text("#story")
    assert "nearest to a rigid body is fingers, 7.12 mm" in story
    assert "Of the checked links, panda_link6 is nearest, at 82.14 mm" in story
    page.click("nav >> text=Every state")
    page.fill("#search", "baguette layout 12")
    assert "7.12\tfingers," in page.inner_text("#states tbody tr:visible")
    rows = csv.DictReader(as_csv(load_lean_run(real_run).records).splitlines())
    own = next(r for r in rows if (r["scene"], r["layout"]) == ("robocasa_baguette", "12"))
    assert float(own["least_gap_certified_gap_m"]) == pytest.approx(0.08214, abs=1e-5)
    assert float(own["nearest_part_certified_gap_m"]) == pytest.approx(0.00712, abs=1e-5)

    follow(page, "#overview a:has-text('UNEXPLAINED')")
    assert page.inner_text("#state-label") == "robocasa_drawer_utensil layout 14"
    assert page.inner_text("#facts .alarm") == "class UNEXPLAINED"
    assert "UNEXPLAINED: panda_link1 stops on the live map" in page.inner_text("#story .note")

    assert page.locator('.tile[title^="robocasa_fridge_drawer layout 43:"] .part').count() == 1
    choose(page, "robocasa_fridge_drawer layout 43")
    assert "column touches fridge" in page.inner_text("#story")
    assert "no shape for column" in page.inner_text("#story")
    # Here a link stops on a cell, while the column, which has no shape, is in the fridge.
    choose(page, "robocasa_fridge_drawer layout 7")
    assert "column" not in traces(page, "slice")
    follow(page, "#choices button:has-text('column meets')")
    assert traces(page, "slice")["column"]


def test_each_refused_pin_has_its_reason(tmp_path, open_report):
    page = open_report(run_rigs(tmp_path, wall(0.01), BACKDROP, wall(0.01), trials=2))
    assert "rig\tstops\t1, 3" in page.inner_text("#pins")


def test_a_kernels_self_stop_has_two_colours_and_says_why_two_pairs_agree(
    shared, tmp_path, open_report
):
    traffic, robot = shared / "openral/traffic", shared / "openral/fleet/july/panda_mobile.yaml"
    replayed(traffic / "self_collision", tmp_path, robot, traffic / "profile.yaml")
    page = open_report(write_report(load_run(tmp_path)).parent)
    assert "The kernel made 3 stops" in page.inner_text("h1")
    assert "3 stops cannot be judged" in page.inner_text("#overview")
    follow(page, "#overview a:has-text('2 panda_link1 against panda_link7')")
    colours = page.evaluate("Object.fromEntries(space.data.map((t) => [t.name, t.color]))")
    links = ("panda_link2", "panda_link7", "panda_link1, named by the kernel")
    assert len({colours[name] for name in links} - {None}) == 3
    story = page.inner_text("#story")
    assert "name different pairs and still agree" in story
    assert "panda_link1 against panda_link7 at -32.70 mm" in story


def test_a_soft_body_that_is_touched_is_drawn(tmp_path, open_report):
    cloth = """<flexcomp name="cloth" count="3 3 1" spacing=".1 .1 .1" pos="0 0 .5" dim="2"
        rgba="0 0 0 0"><edge equality="true"/></flexcomp>"""
    page = open_report(run_rigs(tmp_path, BACKDROP + cloth))
    assert "head touches cloth" in page.inner_text("#story")
    assert {"head", "cloth"} <= set(traces(page, "space"))


@pytest.mark.parametrize(
    ("name", "address", "lack"),
    [
        ("format_1", "#at=pins", "An earlier release stored this folder without the run's options"),
        ("format_1_e44eced/episode", "#layout=1", "stored without the episode's poses"),
    ],
)
def test_an_earlier_releases_report_says_what_it_lacks(tmp_path, open_report, name, address, lack):
    folder = shutil.copytree(ROOT / "test/runs" / name, tmp_path / "copy")
    page = open_report(write_report(load_run(folder)).parent, address)
    assert lack in page.inner_text("main")
    assert "Stops by link" in page.inner_text("#overview")


def test_a_deployments_stop_is_drawn_without_a_scene(tmp_path, open_report):
    bench = Bench(tmp_path)
    bench.send(joint_state(swivel=0.0), voxels([2]), collision(2), ESTOP)
    bench.monitor.finish()
    page = open_report(write_report(load_run(bench.folder)).parent, "#stop=1")
    assert bench.stops[0]["detail"][1:] in page.inner_text("#story")
    assert "The mirror stops this state" in page.inner_text("#story")
    assert {"its shape", "tripping cell"} <= set(traces(page, "slice"))


def test_a_logs_stop_is_drawn_in_its_scene(tmp_path, open_report):
    scene, robot = write_rig(tmp_path, wall(0.01))
    run = logs.write_run(tmp_path / "run", logs.collision(), logs.truth(logs.pair(0.01, "block")))
    logs.replayed(run, tmp_path / "out", robot, [scene])
    page = open_report(write_report(load_run(tmp_path / "out")).parent)
    assert "within_envelope" in page.inner_text("#story")
    assert {"head", "solid fixtures", "tripping cell"} <= set(traces(page, "space"))


def test_a_view_that_the_page_has_no_room_for_is_read_from_the_folder(
    tmp_path, open_report, monkeypatch
):
    monkeypatch.setattr(packing, "_MAX_VIEW_BYTES", 1)
    out = run_rigs(tmp_path / "ours", wall(0.01), wall(0.012))
    other = run_rigs(tmp_path / "other", wall(0.01), BACKDROP + wall(0.002))
    page = open_report(out, "#scene=rig&layout=2")
    assert "only in views/rig/2.json.gz" in page.inner_text("#no-view")
    page.set_input_files("#folder", other)
    page.wait_for_selector("#no-view:has-text('lacks this run')")
    page.set_input_files("#folder", out)
    page.wait_for_selector("#state[aria-busy=false] #slice-figure")
    assert traces(page, "slice")["tripping cell"]


def test_a_contact_that_only_the_ideal_grid_stops_is_counted_and_told_from_a_stop(
    tmp_path, open_report
):
    unseen = wall(-0.005, 'rgba="1 1 1 0"')
    page = open_report(run_rigs(tmp_path, BACKDROP + unseen, wall(-0.005)), "#layout=1")
    assert "It passes 1 state in which the robot is in contact" in page.inner_text("h1")
    assert "not clear: head touches wall" in page.inner_text("#story")
    assert [
        tile.get_attribute("title").split(", ")[-1] for tile in page.locator(".tile").all()
    ] == [
        "live contact",
        "live stop contact",
    ]


def test_the_four_counts_lead_and_a_miss_opens_like_a_stop(small_arm, tmp_path, open_report):
    small_arm.without_finger_shapes()
    scene = small_arm.scene(
        box("post", ".56 .16 .3", ".02 .02 .3") + box("screen", "0 .4 .3", ".3 .02 .3")
    )
    flags = ("--reaches", 8, "--profile", "current", "--out", tmp_path / "out", "--jobs", 1)
    census("episode", scene, "--robot", small_arm.robot, *flags)
    page = open_report(tmp_path / "out")
    missed = sum(r["course"]["outcome"] == "missed" for r in read_records(tmp_path / "out"))
    assert f"caught, {missed} missed." in page.inner_text("h1")
    assert f"{missed} no_shape" in page.inner_text("#overview")
    drawn = traces_in_sight(page, "surroundings")
    assert drawn["missed collision"] == missed > 0
    assert min(drawn["in the map"], drawn["no camera sees it"]) > 100
    follow(page, "#suggested")
    assert " reach " in page.inner_text("#state-label")
    assert "The cause is no_shape" in page.inner_text("#story")
    assert {"post", "screen"} & set(traces(page, "slice"))

    follow(page, ".tile:has(.clear) >> nth=0")
    assert "rightly passes" in page.inner_text("#story")
    assert traces(page, "space")["rest of the robot"]
