"""Addresses, keys, fingers and small screens."""

from itertools import combinations

import pytest

from openral_census.records.run_folder import load_run
from openral_census.report.document import write_report
from support.browser import choose
from support.rig import wall
from support.rig_runs import run_rigs

on_both_screens = pytest.mark.parametrize("screen", ["laptop", "phone"])


def label(page):
    page.wait_for_selector("#state[aria-busy=false]")
    return page.inner_text("#state-label")


def is_on_screen(page, selector):
    box = page.locator(selector).first.bounding_box()
    return box["y"] >= -1 and box["y"] + box["height"] <= page.viewport_size["height"]


@on_both_screens
def test_the_address_the_title_and_the_panel_agree(demo_run, open_report):
    page = open_report(demo_run)
    first = label(page)
    choose(page, "demo_cabinet layout 14")
    assert page.title().startswith("demo_cabinet layout 14")
    assert is_on_screen(page, "#story p")
    page.go_back()
    page.wait_for_selector(f'#state-label:text-is("{first}")')

    page.go_forward()
    page.wait_for_selector('#state[aria-busy=false]:has-text("demo_cabinet layout 14")')
    page.click("nav >> text=Causes")
    page.reload()
    assert label(page) == "demo_cabinet layout 14"
    assert is_on_screen(page, "#causes h2")


def test_an_address_outlasts_added_states_and_says_when_its_own_is_gone(tmp_path, open_report):
    name = "küche & co/#1"
    page = open_report(run_rigs(tmp_path / "a", wall(0.01), wall(0.3), name=name))
    address = page.locator(".tile").last.get_attribute("href")
    more = run_rigs(tmp_path / "b", wall(0.01), wall(0.3), wall(0.01), name=name)
    lines = (more / "census.jsonl").read_text().splitlines(keepends=True)
    (more / "census.jsonl").write_text("".join([lines[2], *lines[:2]]))
    write_report(load_run(more))
    assert label(open_report(more, address)) == f"{name} layout 2"
    for gone, said in (
        (address.replace("layout=2", "layout=9"), "layout 9"),
        ("#state-1", "state-1"),
    ):
        page.evaluate("(address) => { location.hash = address; }", gone)
        page.wait_for_selector(f"#not-found:has-text('{said}')")
        assert page.is_hidden("#state")


@on_both_screens
def test_the_keyboard_moves_among_tiles_and_into_the_panel(demo_run, open_report):
    page = open_report(demo_run)
    page.keyboard.press("Tab")
    for key in ("Home", "ArrowRight", "ArrowDown", "ArrowUp", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    third = page.locator(".tile").nth(2).get_attribute("title").partition(":")[0]
    page.wait_for_selector(f'#state-label:focus:text-is("{third}")')
    page.keyboard.press("Escape")
    assert page.get_attribute(":focus", "title").startswith(third)
    page.keyboard.press("Tab")
    assert page.locator("#state :focus").count() == 1


@on_both_screens
def test_a_stop_is_legible_and_the_page_scrolls_past_its_charts(demo_run, open_report, screen):
    page = open_report(demo_run, webgl=True)
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]
    scene = page.locator("#space #scene").bounding_box()
    assert min(scene["width"], scene["height"]) > 300
    texts = "#waterfall .annotation-text, #waterfall .ytick"
    boxes = [each.bounding_box() for each in page.locator(texts).all()]
    for one, other in combinations(boxes, 2):
        sides = (("x", "width"), ("y", "height"))
        assert any(
            a[at] + a[size] <= b[at] + 1
            for a, b in ((one, other), (other, one))
            for at, size in sides
        )

    table = page.locator("#every-state .scrolls")
    table.scroll_into_view_if_needed()
    table.evaluate("(box) => box.scrollTo(5000, 0)")
    assert page.locator("#states td").first.bounding_box()["x"] >= 0

    for chart in ("#waterfall", "#space", "#minima"):
        page.locator(chart).evaluate("(chart) => chart.scrollIntoView({block: 'center'})")
        before, (x, y) = (
            page.evaluate("scrollY"),
            (side / 2 for side in page.viewport_size.values()),
        )
        if screen == "phone":
            swipe(page, x + 40, y)
        else:
            page.mouse.move(page.locator(chart).bounding_box()["x"] + 300, y)
            page.mouse.wheel(0, 100)
        page.wait_for_function(f"scrollY > {before} + 40", timeout=20_000)


def swipe(page, x, y):
    send = page.context.new_cdp_session(page).send
    for kind, up in (("Start", 0), *(("Move", 30 * n) for n in range(1, 5))):
        send(
            "Input.dispatchTouchEvent",
            {"type": f"touch{kind}", "touchPoints": [{"x": x, "y": y - up}]},
        )
    send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
