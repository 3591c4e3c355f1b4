"""Filling the page's template."""

import re
from collections.abc import Iterator, Sequence
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from openral_census.base.errors import printable
from openral_census.records.run_folder import Run
from openral_census.report import errors, logs, outcome
from openral_census.report.blocks import Section
from openral_census.report.html.entries import STATE_COLUMNS, PageEntry, entries_of, whole_records
from openral_census.report.html.packing import Packer
from openral_census.report.html.panels import point_of
from openral_census.report.html.surroundings import surroundings_of
from openral_census.report.sections import COMPARISON, EVERY_STOP, summaries

_SCRIPTS = (
    "shapes",
    "stop_view",
    "charts",
    "surroundings",
    "tables",
    "unpacking",
    "panel",
    "navigation",
)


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


def html_report(run: Run, sections: Sequence[Section]) -> Iterator[str]:
    entries = entries_of(run)
    packer = Packer(run)
    for record in whole_records(run):
        packer.add(record)
    groups: dict[str, list[PageEntry]] = {}
    for entry in entries:
        groups.setdefault(entry.group, []).append(entry)
    data = packer.finish() | {
        "entries": [[each.address, printable(each.label), each.stops] for each in entries],
        "first": max(range(len(entries)), key=lambda at: entries[at].interest, default=0),
        "points": [] if run.watch else list(map(point_of, run.records)),
        "surroundings": surroundings_of(run),
        "marginMm": run.records[0].margin_m * 1000 if run.records else 0,
    }
    assets = resources.files(__package__) / "assets"
    plotly = resources.files("plotly") / "package_data" / "plotly.min.js"
    return (
        _templates()
        .get_template("report.html.j2")
        .generate(
            **_heading(run),
            inputs=run.inputs,
            # The table of every state replaces this section.
            sections=[each for each in sections if each.title not in (EVERY_STOP, errors.TITLE)],
            leading=[each for each in sections if each.title == errors.TITLE],
            comparison=COMPARISON,
            columns=STATE_COLUMNS if run.inputs.trials else STATE_COLUMNS[:-1],
            groups=groups,
            listed=[entry for entry in entries if entry.row],
            data=data,
            style=Markup((assets / "report.css").read_text(encoding="utf-8")),
            scripts=[
                Markup(script.read_text(encoding="utf-8"))
                for script in (plotly, *(assets / f"{name}.js" for name in _SCRIPTS))
            ],
        )
    )


def _heading(run: Run) -> dict[str, object]:
    if run.logs:
        return {
            "title": logs.TITLE,
            "headline": logs.headline(run.logs),
            "summary": "",
            "notes": [],
        }
    return {
        "title": "Episodes" if run.inputs.episode else "Start-state census",
        "headline": outcome.headline(run),
        "summary": " ".join(summaries(run)),
        "notes": outcome.notes(run.records),
    }
