"""Tabulates which links stop the robot, on what, and in which states."""

import re
from collections import Counter
from collections.abc import Sequence

from openral_census.base.tables import NOT_MEASURED, Table, millimetres
from openral_census.records.record import LinkRecord, Record
from openral_census.report.addresses import (
    StateCells,
    filter_address,
    link_tag,
)
from openral_census.report.blocks import PageLink
from openral_census.report.causes import cause_label
from openral_census.report.outcome import GridName, by_scene, stops_only_on, verdict_on
from openral_census.report.wording import certified_text, ideal_text, live_text

_MAX_BODIES_SHOWN = 3


def _dominant(record: Record, grid: GridName) -> tuple[str, LinkRecord]:
    verdict = verdict_on(record, grid)
    assert verdict is not None and verdict.dominant_link is not None
    return verdict.dominant_link, record.links[verdict.dominant_link]


def _cause(record: Record) -> str:
    return cause_label(record) or NOT_MEASURED


def _tally(names: Counter[str], most: int | None = None) -> str:
    shown = names.most_common(most)
    rest = names.total() - sum(count for _, count in shown)
    return ", ".join(f"{name} ({count})" for name, count in shown + [("other", rest)] if count)


def _kind_of_body(name: str | None) -> str:
    """Shorten a body's name to its last two words, dropping a kitchen's prefixes and numbers."""
    words = re.findall(r"[^\W\d_]+", name or "")
    return "…" + "_".join(words[-2:]) if len(words) > 2 else name or NOT_MEASURED


def ranked_links(records: Sequence[Record], grid: GridName) -> Table:
    """Return a table of links, ranked by how many stops they dominate."""
    stopping = [record for record in records if record.stops_on_cells(verdict_on(record, grid))]
    rows = []
    for link, count in Counter(_dominant(record, grid)[0] for record in stopping).most_common():
        own = [record for record in stopping if _dominant(record, grid)[0] == link]
        found = [record.links[link] for record in own]
        minima = [entry.ideal_min_m if grid == "ideal" else entry.live_min_m for entry in found]
        heights = [entry.nearest_height_m for entry in found if entry.nearest_height_m is not None]
        rows.append(
            (
                PageLink(link, filter_address(link_tag(link))) if grid == "live" else link,
                count,
                millimetres(min(value for value in minima if value is not None), signed=True),
                _tally(Counter(record.scene for record in own)),
                _tally(Counter(_kind_of_body(e.nearest_body) for e in found), _MAX_BODIES_SHOWN),
                f"{min(heights):.2f} to {max(heights):.2f}" if heights else NOT_MEASURED,
            )
        )
    columns = ("link", "stops", "least minimum (mm)", "scenes", "nearest body", "at height (m)")
    return Table(columns, rows)


def self_stops(records: Sequence[Record]) -> Table:
    states = StateCells(records)
    rows = [
        (
            *states.of(record),
            " and ".join(stop.pair),
            millimetres(stop.gap_m, signed=True),
            certified_text(stop.meshes) if stop.meshes else NOT_MEASURED,
            millimetres(stop.budget_m),
            stop.classification or NOT_MEASURED,
        )
        for record in records
        if (stop := record.self_stop) and stop.pair
    ]
    figures = ("kernel's figure (mm)", "certified gap (mm)", "budget (mm)")
    return Table((*states.columns, "links", *figures, "class"), rows)


def differing_verdicts(records: Sequence[Record]) -> Table:
    states = StateCells(records)
    rows = [
        (
            *states.of(record),
            ideal_text(record),
            live_text(record),
            _cause(record),
        )
        for record in records
        if stops_only_on(record, "live") or stops_only_on(record, "ideal")
    ]
    return Table((*states.columns, "ideal (mm)", "live (mm)", "cause"), rows)


def stopping_layouts(records: Sequence[Record]) -> dict[str, Table]:
    """Return a table of the stopping layouts for each scene."""
    states = StateCells(records)
    columns = (states.columns[1], "ideal (mm)", "live (mm)", "class", "cause", "sampled gap (mm)")
    more = ("certified gap (mm)", "budget (mm)", "nearest body", "at height (m)")
    stopping = by_scene([record for record in records if record.stops])
    return {
        scene: Table(
            (*columns, *more), [_stopping_row(record, states.names[record.key]) for record in group]
        )
        for scene, group in stopping.items()
    }


def _stopping_row(record: Record, name: str) -> tuple[object, ...]:
    link = record.links.get(record.link_to_show or "", LinkRecord())
    if (itself := record.self_stop) and itself.meshes:
        link = LinkRecord(**vars(itself.meshes), budget_m=itself.budget_m)
    verdicts = (("ideal", record.ideal), ("live", record.live))
    classes = {grid: str(v.classification or NOT_MEASURED) for grid, v in verdicts if v and v.stops}
    differ = len(set(classes.values())) > 1
    one = next(iter(classes.values()), NOT_MEASURED)
    return (
        name,
        ideal_text(record) if record.episode is None else NOT_MEASURED,
        live_text(record),
        ", ".join(f"{g} {c}" for g, c in classes.items()) if differ else one,
        _cause(record),
        millimetres(link.sampled_gap_m),
        certified_text(link),
        millimetres(link.budget_m),
        link.nearest_body or NOT_MEASURED,
        NOT_MEASURED if link.nearest_height_m is None else f"{link.nearest_height_m:.2f}",
    )
