"""Fills the page's template."""

import re
from collections.abc import Iterator, Sequence
from importlib import resources

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from openral_census.base.errors import printable
from openral_census.base.tables import counted
from openral_census.records.run_folder import Run
from openral_census.report import causes, deployment, errors, logs, outcome
from openral_census.report.blocks import Section
from openral_census.report.html.entries import PageEntry, entries_of, whole_records
from openral_census.report.html.overview import overview_of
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
    "snippets",
    "unpacking",
    "stage",
    "panel",
    "places",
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
    listed = [entry for entry in entries if entry.row]
    tags = sorted({tag for e in listed for tag in e.tags}, key=lambda t: (t.topic != "verdict", t))
    numbers = {name: at for at, name in enumerate(dict.fromkeys(tag.name for tag in tags))}
    is_of_one_state = len(entries) == 1 or (len(run.records) == 1 and not run.watch)
    data = packer.finish() | {
        "entries": [[each.address, printable(each.label), each.stops] for each in entries],
        "opensAtOnce": is_of_one_state and bool(entries),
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
            watched=run.watch is not None,
            overview=overview_of(run, entries),
            suggested=None
            if is_of_one_state
            else max(entries, key=lambda e: e.interest, default=None),
            marks={mark for entry in entries for mark in entry.marks.values()},
            # The table of every state replaces this section.
            sections=[each for each in sections if each.title != EVERY_STOP],
            errors=errors.TITLE,
            comparison=COMPARISON,
            groups=groups,
            listed=listed,
            tags=numbers,
            data=data,
            style=Markup((assets / "report.css").read_text(encoding="utf-8")),
            plotly=Markup(plotly.read_text(encoding="utf-8")),
            scripts=[Markup((assets / f"{n}.js").read_text(encoding="utf-8")) for n in _SCRIPTS],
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
    title, headline = (
        "Episodes" if run.inputs.episode else "Start-state census",
        outcome.headline(run),
    )
    # The overview gives the causes.
    told = {causes.cause_summary(run.records)}
    if run.watch:
        title, first = "A deployment", deployment.disagreement(run.watch.stops) or ""
        made = counted(sum(stop.source == "kernel" for stop in run.watch.stops), "stop")
        headline = (
            f"{first} The kernel made {made}. {headline.removeprefix(first).lstrip()}".strip()
        )
        told.add(deployment.tally(run.watch))
    return {
        "title": title,
        "headline": headline,
        "summary": " ".join(sentence for sentence in summaries(run) if sentence not in told),
        "notes": outcome.notes(run.records),
    }
