"""Using a report's page."""


def choose(page, label):
    page.click(f'.tile[title^="{label}:"]')
    page.wait_for_selector(f'#state[aria-busy=false]:has(h2:text-is("{label}"))')


def traces(page, chart):
    return page.evaluate(
        f"Object.fromEntries({chart}.data.map(trace => [trace.name, trace.x.length]))"
    )


def follow(page, selector):
    """Click a link or a button, and wait until the panel is drawn."""
    page.click(selector)
    page.wait_for_selector("#state[aria-busy=false]")


def traces_in_sight(page, chart):
    """Scroll to a chart that is drawn only then, and return its traces."""
    page.locator(f"#{chart}").scroll_into_view_if_needed()
    page.wait_for_function(f"Boolean({chart}.on)")
    return traces(page, chart)
