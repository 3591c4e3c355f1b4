"""Filling the page's template."""

import re
from collections.abc import Iterator, Sequence
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from openral_census.base.errors import printable
from openral_census.base.state_id import layout_names
from openral_census.records.run_folder import Run
from openral_census.report import outcome
from openral_census.report.blocks import Section
from openral_census.report.html.old_fixes import with_fingerprint
from openral_census.report.html.packed_views import pack_views
from openral_census.report.html.states import (
    STATE_COLUMNS,
    Listing,
    detail_of,
    first_to_show,
    listing_of,
)
from openral_census.report.sections import COMPARISON, EVERY_STOP, summaries

_SCRIPTS = ("shapes.js", "stop_view.js", "charts.js", "page.js")


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    templates.filters["kind"] = lambda block: type(block).__name__
    templates.filters["anchor"] = lambda title: re.sub(r"\W+", "-", title.lower())
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return templates


def _style() -> Markup:
    file = resources.files(__package__) / "assets" / "report.css"
    return Markup(file.read_text(encoding="utf-8"))


def plain_page(run: Run, title: str, headline: str, sections: Sequence[Section]) -> Iterator[str]:
    """Text and tables alone, with no script."""
    page = _templates().get_template("plain.html.j2")
    return page.generate(
        title=title,
        headline=headline,
        inputs=run.inputs,
        sections=sections,
        comparison=None,
        style=_style(),
    )


def html_report(run: Run, sections: Sequence[Section]) -> Iterator[str]:
    assets, names = resources.files(__package__) / "assets", layout_names(run.records)
    scenes: dict[str, list[Listing]] = {}
    for listing in (
        listings := [listing_of(n, r, names[r.key]) for n, r in enumerate(run.records)]
    ):
        scenes.setdefault(listing.scene, []).append(listing)
    plotly = resources.files("plotly") / "package_data" / "plotly.min.js"
    page = _templates().get_template("report.html.j2")
    return page.generate(
        headline=outcome.headline(run),
        summary=" ".join(summaries(run)),
        notes=outcome.notes(run.records),
        inputs=run.inputs,
        # The table of every state stands in for this one.
        sections=[section for section in sections if section.title != EVERY_STOP],
        comparison=COMPARISON,
        columns=STATE_COLUMNS + ("trials that stop",) * bool(run.inputs.trials),
        scenes=scenes,
        listings=listings,
        details=(detail_of(with_fingerprint(run, r), names[r.key]) for r in run.records),
        first=first_to_show(run.records),
        views=pack_views(run),
        style=_style(),
        scripts=[
            Markup(script.read_text(encoding="utf-8"))
            for script in (plotly, *(assets / name for name in _SCRIPTS))
        ],
    )
