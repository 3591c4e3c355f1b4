"""Using a report's page."""


def choose(page, label):
    page.click(f'.tile[title^="{label}:"]')
    page.wait_for_selector(f'#state[aria-busy=false]:has(h2:text-is("{label}"))')


def traces(page, chart):
    return page.evaluate(
        f"Object.fromEntries({chart}.data.map(trace => [trace.name, trace.x.length]))"
    )
