"""Addresses, keys, fingers and small screens."""

from collections import Counter
from itertools import combinations

import pytest

from openral_census.records.run_folder import load_run
from openral_census.report.document import write_report
from support.browser import choose, traces_in_sight
from support.commands import read_records
from support.rig import wall
from support.rig_runs import run_rigs

on_both_screens = pytest.mark.parametrize("screen", ["laptop", "phone"])


def label(page):
    page.wait_for_selector("#state[aria-busy=false]")
    return page.inner_text("#state-label")


def is_on_screen(page, selector):
    box = page.locator(selector).first.bounding_box()
    return box["y"] >= -1 and box["y"] + box["height"] <= page.viewport_size["height"]


def top_of(page, selector):
    return round(page.locator(selector).first.bounding_box()["y"])


@on_both_screens
def test_the_first_screen_answers_and_each_count_leads_to_its_states(demo_run, open_report):
    page, records = open_report(demo_run), read_records(demo_run)
    assert is_on_screen(page, "#overview")
    assert is_on_screen(page, "nav")
    stops = [record for record in records if record["verdict"] == "stop"]
    false = sum(all(touch["meant"] for touch in record["contacts"]) for record in stops)
    link, on_it = Counter(record["live"]["dominant_link"] for record in stops).most_common(1)[0]
    cause, by_it = Counter(record["live"]["cause"] for record in stops).most_common(1)[0]
    for count, words in ((false, "stops are false"), (on_it, link), (by_it, cause)):
        page.click(f"#overview a:text-is('{count} {words}')")
        assert page.inner_text("#shown") == f"{count} of 60"
        assert is_on_screen(page, "#every-state h2")
        page.go_back()
        page.wait_for_function("scrollY === 0")


def test_back_returns_to_the_map_or_the_table_as_it_was(demo_run, open_report):
    page, tile = open_report(demo_run), '.tile[title^="demo_cabinet layout 14:"]'
    page.locator(tile).scroll_into_view_if_needed()
    before = top_of(page, tile)
    choose(page, "demo_cabinet layout 14")
    assert page.title().startswith("demo_cabinet layout 14")
    assert is_on_screen(page, "#story p")
    page.go_back()
    page.wait_for_selector(f"{tile}:focus")
    assert page.is_hidden("#state")
    assert top_of(page, tile) == pytest.approx(before, abs=1)

    page.go_forward()
    assert label(page) == "demo_cabinet layout 14"
    page.select_option("#tag", "stops")
    page.fill("#search", "demo")
    last = page.locator("#states tbody tr:visible").last
    last.locator("td").nth(2).scroll_into_view_if_needed()
    before = last.bounding_box()["y"]
    last.locator("td").nth(2).click()
    assert label(page) != "demo_cabinet layout 14"
    page.fill("#search", "no such thing")
    page.go_back()
    page.wait_for_selector("#states a:focus")
    assert (label(page), page.input_value("#search")) == ("demo_cabinet layout 14", "demo")
    assert last.bounding_box()["y"] == pytest.approx(before, abs=1)


def test_the_filter_takes_a_states_name(demo_run, open_report):
    page = open_report(demo_run)
    for words, count in (
        ("fridge layout 12", 1),
        ("demo_fridge layout 1", 1),
        ("Layout 12,", 4),
        ("12 fridge", 1),
        ("fridge seed 12", 0),
    ):
        page.fill("#search", words)
        assert page.inner_text("#shown") == f"{count} of 60", words


def test_a_row_of_any_table_leads_to_its_state(arm_run, open_report):
    page = open_report(arm_run)
    for section, layout in (("fixes", 3), ("contacts", 4), ("stops-on-the-robot-itself", 2)):
        page.locator(f"#{section} td:nth-child(2):text-is('{layout}')").last.click()
        assert label(page) == f"arm layout {layout}"


@pytest.mark.parametrize("screen", ["phone"])
def test_a_phone_shows_whole_names_and_every_finding(arm_run, demo_run, open_report):
    faults = """[...document.querySelectorAll("td")].filter((cell) => {
      if (!cell.checkVisibility()) return false;
      const text = [cell, cell.querySelector("a")].findLast(Boolean).firstChild;
      return [...(text?.data ?? "").matchAll(/\\w+/g)].some(({ index, 0: word }) => {
        const range = new Range();
        range.setStart(text, index);
        range.setEnd(text, index + word.length);
        const boxes = [...range.getClientRects()].filter(({ width }) => width);
        return word.length < 40 && (boxes.length > 1 || boxes[0].right > innerWidth);
      });
    }).map((cell) => cell.textContent)"""
    for folder, name in ((arm_run, "#layout=3"), (demo_run, "")):
        page = open_report(folder, name)
        page.locator("#states").scroll_into_view_if_needed()
        page.evaluate("document.querySelector('#state > details').open = true")
        assert page.locator("#contacts td:has-text('touches')").first.is_visible()
        assert page.evaluate(faults) == []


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


def test_the_keyboard_reaches_tiles_stops_and_sections(demo_run, open_report):
    page = open_report(demo_run)
    page.locator("nav a").last.focus()
    page.keyboard.press("Tab")
    for key in ("Home", "ArrowRight", "ArrowDown", "ArrowUp", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    third = page.locator(".tile").nth(2).get_attribute("title").partition(":")[0]
    page.wait_for_selector(f'#state-label:focus:text-is("{third}")')
    page.keyboard.press("Escape")
    assert page.get_attribute(":focus", "title").startswith(third)
    page.keyboard.press("Tab")
    assert page.locator("#state :focus").count() == 1

    page.focus("#next")
    for layout in (4, 5):
        page.keyboard.press("Enter")
        assert label(page) == f"demo_fridge layout {layout}"
        assert page.get_attribute(":focus", "id") == "next"

    page.press("nav >> text=Causes", "Enter")
    assert page.inner_text(":focus") == "Causes"
    page.keyboard.press("Tab")
    assert page.locator("#causes :focus").count() == 1
    page.reload()
    assert label(page) == "demo_fridge layout 5"
    assert is_on_screen(page, "#causes h2")


@on_both_screens
def test_a_stop_is_legible_and_the_page_scrolls_past_its_charts(demo_run, open_report, screen):
    page = open_report(demo_run, "#scene=demo_fridge&layout=5", charts="webgl")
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

    traces_in_sight(page, "minima")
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
