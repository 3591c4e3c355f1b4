"""Each state as the page shows it: a tile, a row and a panel."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from openral_census.base.errors import printable
from openral_census.base.state_id import titled
from openral_census.base.tables import NOT_MEASURED, Table, millimetres
from openral_census.records.record import GridVerdict, LinkRecord, Record
from openral_census.records.repair import Repair
from openral_census.records.run_record import RunRecord
from openral_census.repair.snippet import snippet
from openral_census.report import audits, causes, repair, state
from openral_census.report.outcome import stops_on, stops_only_on
from openral_census.report.pins import share_text
from openral_census.report.wording import certified_text, grid_word
from openral_census.truth.classes import Classification

STATE_COLUMNS = (
    *("scene", "layout", "ideal", "ideal min (mm)", "live", "live min (mm)", "link", "class"),
    *("cause", "certified gap (mm)", "nearest body"),
)


@dataclass(frozen=True)
class Listing:
    number: int
    scene: str
    tile: int | None
    label: str
    marks: dict[str, str]
    """By grid."""
    tags: list[str]
    row: list[object]


def listing_of(number: int, record: Record, layout: str) -> Listing:
    # A deployment has no ideal grid.
    marks = {"ideal": _mark(record.ideal)} if record.episode is None else {}
    marks["live"] = "stop" if record.stops_unmirrored else _mark(record.live)
    tile, label = record.episode or record.layout, f"{record.scene} {titled(record, layout)}"
    return Listing(number, record.scene, tile, label, marks, _tags(record), _row(record, layout))


def first_to_show(records: Sequence[Record]) -> int:
    """A stop that the ideal grid does not predict is the one that needs explaining."""
    interest = [(stops_only_on(r, "live"), stops_on(r, "live"), r.stops) for r in records]
    return interest.index(max(interest)) if interest else 0


def _mark(verdict: GridVerdict | None) -> str:
    touches = verdict and verdict.classification == Classification.REAL_CONTACT
    return "contact" if touches else grid_word(verdict)


def _tags(record: Record) -> list[str]:
    applies = {
        "stop": record.stops,
        "live-only": stops_only_on(record, "live"),
        "ideal-only": stops_only_on(record, "ideal"),
        "self": record.self_stop is not None,
        "contact": bool(record.touching_links),
        "clear": record.verdict == "clear",
        "unknown": record.verdict == "unknown",
    }
    return [tag for tag, holds in applies.items() if holds]


def _row(record: Record, layout: str) -> list[object]:
    live, link = record.live, record.links.get(record.telling_link or "", LinkRecord())
    row: list[object] = [record.scene, layout]
    ideal_word = grid_word(record.ideal) if record.episode is None else NOT_MEASURED
    live_word = "stop" if record.stops_unmirrored else grid_word(live)
    for word, verdict in ((ideal_word, record.ideal), (live_word, live)):
        row += [word, millimetres(verdict.kernel_min_m if verdict else None, signed=True)]
    row += [record.telling_link, live and live.classification, causes.cause_label(record)]
    gaps = (record.self_stop and record.self_stop.meshes) or link
    row += [certified_text(gaps), gaps.certified_body or gaps.nearest_body]
    return [*("" if cell is None else cell for cell in row), share_text(record.trials)]


def detail_of(record: RunRecord, layout: str) -> dict[str, Any]:
    live, ideal = record.live, record.ideal
    steps = causes.steps_of(live.waterfall_m) if live and live.waterfall_m else []
    notes = [*state.trial_lines(record), *state.contact_lines(record), *record.warnings]
    tables = (causes.waterfall_table(record), state.kernel_table(record), state.mesh_table(record))
    return {
        "label": printable(f"{record.scene} {titled(record, layout)}"),
        "story": [printable(paragraph) for paragraph in causes.story(record)],
        "notes": [printable(note) for note in notes],
        "stops": record.stops,
        "ideal_m": ideal.kernel_min_m if ideal else None,
        "live_m": live.kernel_min_m if live else None,
        "margin_m": record.margin_m,
        "cause": (live.cause or "stop") if live and live.stops else grid_word(live),
        "steps": [asdict(step) for step in steps],
        "tables": [_plain(table) for table in tables if table.rows],
        "fix": _fix(record.fix) if record.fix else None,
        "audit": _plain(found) if (found := audits.findings_table(record)).rows else None,
    }


def _fix(found: Repair) -> dict[str, Any]:
    tables = repair.tables(found)
    return {
        "verdict": repair.verdict_line(found),
        "tables": [_plain(table) for table in tables if table.rows],
        "remarks": [printable(remark) for remark in repair.remarks(found)],
        "snippet": snippet(found),
    }


def _plain(table: Table) -> list[list[str]]:
    return [[printable(str(cell)) for cell in row] for row in (table.columns, *table.rows)]
