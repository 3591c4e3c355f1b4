"""Chromium, on a laptop's screen and on a phone's."""

import os
import shutil
from functools import cache
from importlib.util import find_spec

import pytest

from support.data import require

SCREENS = {
    "laptop": {"viewport": {"width": 1280, "height": 640}},
    "phone": {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True},
}
FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--use-angle=swiftshader", "--enable-unsafe-swiftshader"),
    *("--disable-gpu-compositing", "--disable-gpu-rasterization"),
]
# Plotly is slow, and so is drawing in software. So a test gets a stand-in that only keeps each
# chart's traces, unless it asks for "plotly", which has no WebGL, or for "webgl", which gets one
# sample a pixel in place of Plotly's four.
CHEAP_DRAWING = """if (!location.search) {
  window.Plotly = { react: async (chart, data) => Object.assign(chart, { data, on() {} }) };
} else if (location.search === "?webgl") {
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
def tabs():
    """One tab of each size for every test, since opening one costs as much as loading a report."""
    program = os.environ.get("CHROMIUM") or shutil.which("chromium")
    require(program and find_spec("playwright"), "playwright, and chromium on PATH or in $CHROMIUM")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=FLAGS)

        @cache
        def tab(screen):
            clipboard = ["clipboard-read", "clipboard-write"]
            page = browser.new_page(offline=True, permissions=clipboard, **SCREENS[screen])
            page.set_default_timeout(120_000)
            page.add_init_script(CHEAP_DRAWING)
            return page

        yield tab


@pytest.fixture
def screen():
    return "laptop"


@pytest.fixture
def page(tabs, screen):
    return tabs(screen)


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

    def open_at(folder, address="", *, charts=""):
        page.goto("about:blank")
        page.goto((folder / "report.html").as_uri() + f"?{charts}" * bool(charts) + address)
        page.wait_for_selector("#state:not([aria-busy=true])", state="attached")
        return page

    yield open_at
    page.goto("about:blank")
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert faults == []
