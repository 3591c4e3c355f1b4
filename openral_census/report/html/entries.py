"""The entries that a reader can choose on the page: start states, and logged or live stops."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from openral_census.base.state_id import layout_names, titled
from openral_census.base.tables import NOT_MEASURED, millimetres
from openral_census.records.logged import Adjudication
from openral_census.records.monitor_folder import read_stops
from openral_census.records.record import GridVerdict, LinkRecord, Record
from openral_census.records.run_folder import Run, read_records
from openral_census.records.run_record import RunRecord
from openral_census.records.stop_record import StopRecord
from openral_census.report import causes
from openral_census.report.html.old_fixes import with_fingerprint
from openral_census.report.html.panels import MissRecord
from openral_census.report.outcome import stops_on, stops_only_on
from openral_census.report.pins import share_text
from openral_census.report.wording import certified_text, grid_word, nearest_thing
from openral_census.truth.classes import Classification

STATE_COLUMNS = (
    *("scene", "layout", "verdict", "ideal", "ideal min (mm)", "live", "live min (mm)", "link"),
    *("class", "cause", "least gap (mm)", "between", "trials that stop"),
)
# Two of the page's style classes.
_STOP_IN_CONTACT = "stop contact"


@dataclass(frozen=True, kw_only=True)
class PageEntry:
    address: str
    """The entry's URL fragment. It names the state, so links survive adding other states."""
    label: str
    group: str
    tile: int | None
    marks: dict[str, str]
    """The word that marks the entry's tile, for each grid."""
    stops: bool
    interest: tuple[bool, ...] = ()
    """A sort key. The page opens on the first entry with the greatest."""
    touching_parts: Sequence[str] = ()
    tags: Sequence[str] = ()
    row: Sequence[object] = ()
    """The entry's row in the table of every state. It is empty for a stop."""


def entries_of(run: Run) -> list[PageEntry]:
    """Return the page's entries, in the order of `whole_records`."""
    names = layout_names(run.records)
    has_ideal = not (run.watch or run.inputs.episode)
    states = [_state_entry(record, names[record.key], has_ideal) for record in _states(run)]
    misses = [_miss_entry(r, names[r.key]) for r in _states(run) if r.own_miss]
    return [*states, *misses, *map(_stop_entry, _stops(run))]


def whole_records(run: Run) -> Iterator[Record]:
    """Yield each entry's record. Episodes are read again for the curves that a lean run omits."""
    states = (
        (record for record, _ in read_records(run.folder)) if run.inputs.episode else _states(run)
    )
    yield from (with_fingerprint(run, record) for record in states)
    for record in _states(run):
        if record.own_miss and record.course:
            yield MissRecord(**vars(record.own_miss), miss=record.course.miss)
    yield from _stops(run)


def _states(run: Run) -> Sequence[RunRecord]:
    """Return the run's states, or none for a log, whose start states are among its stops."""
    return () if run.logs else run.records


def _stops(run: Run) -> Iterable[StopRecord]:
    if run.logs:
        return run.logs.stops
    return read_stops(run.folder) if run.watch else ()


def _state_entry(record: RunRecord, layout: str, has_ideal: bool) -> PageEntry:
    marks = {"ideal": _ideal_word(record, _mark(record.ideal))} if has_ideal else {}
    marks["live"] = _live_word(record, _mark(record.live))
    names = {key: value for key, value in vars(record.key).items() if value is not None}
    is_missed = bool(record.course and record.course.miss and not record.own_miss)
    return PageEntry(
        address=urlencode(names, errors="backslashreplace"),
        label=f"{record.scene} {titled(record, layout)}",
        group=record.start.label if record.course and record.episode else record.scene,
        tile=record.episode or record.layout,
        marks=marks,
        stops=record.stops or is_missed,
        # A stop that the ideal grid does not predict is the one that needs explaining.
        interest=(is_missed, stops_only_on(record, "live"), stops_on(record, "live"), record.stops),
        touching_parts=record.touching_parts,
        tags=_tags(record),
        row=_row(record, layout, has_ideal),
    )


def _miss_entry(record: RunRecord, layout: str) -> PageEntry:
    own = _state_entry(record, layout, has_ideal=False)
    return PageEntry(
        address=f"{own.address}&miss=1",
        label=f"{own.label}: the missed collision",
        group="collisions that were missed before a stop, or between two steps",
        tile=own.tile,
        marks={"live": "contact"},
        stops=True,
        interest=(True,),
    )


def _stop_entry(stop: StopRecord) -> PageEntry:
    touches = _is_contact(stop.adjudication or stop.live)
    return PageEntry(
        address=urlencode({"stop": stop.stop_seq}),
        label=f"stop {stop.stop_seq}: {stop.violation}",
        group=stop.log.run if stop.log else f"stops by the {stop.source}",
        tile=stop.stop_seq,
        marks={stop.source: _STOP_IN_CONTACT if touches else "stop"},
        stops=True,
    )


def _is_contact(judged: GridVerdict | Adjudication | None) -> bool:
    return judged is not None and judged.classification == Classification.REAL_CONTACT


def _mark(verdict: GridVerdict | None) -> str:
    word = grid_word(verdict)
    return _STOP_IN_CONTACT if word == "stop" and _is_contact(verdict) else word


def _live_word(record: Record, of_the_map: str) -> str:
    """Return the live map's word, or the verdict where that map alone does not decide it."""
    if record.stops_unmirrored:
        return "stop"
    return record.outcome if of_the_map == "clear" or record.outcome == "contact" else of_the_map


def _ideal_word(record: Record, of_the_grid: str) -> str:
    """Withhold `clear` where the grid passes, and yet the robot touches or may touch something."""
    is_withheld = (
        record.live and of_the_grid == "clear" and record.outcome in ("unknown", "contact")
    )
    return record.outcome if is_withheld else of_the_grid


def _tags(record: Record) -> list[str]:
    applies = {
        "stop": record.stops,
        "live-only": stops_only_on(record, "live"),
        "ideal-only": stops_only_on(record, "ideal"),
        "self": record.self_stop is not None,
        "contact": bool(record.collisions),
        "marginal": record.outcome == "marginal",
        "clear": record.outcome == "clear",
        "unknown": record.outcome == "unknown",
    }
    return [tag for tag, holds in applies.items() if holds]


def _row(record: Record, layout: str, has_ideal: bool) -> list[object]:
    live = record.live
    nearest = record.nearest_link
    verdict_cell = ", ".join(
        [record.outcome, *(f"{part} touches" for part in record.touching_parts)]
    )
    row: list[object] = [record.scene, layout, verdict_cell]
    ideal_word = _ideal_word(record, grid_word(record.ideal)) if has_ideal else NOT_MEASURED
    for word, verdict in ((ideal_word, record.ideal), (_live_word(record, grid_word(live)), live)):
        row += [word, millimetres(verdict.kernel_min_m if verdict else None, signed=True)]
    row += [
        record.link_to_show,
        live.classification if live and record.verdict != "unknown" else None,
        causes.cause_label(record),
    ]
    gaps = record.links.get(nearest or "", LinkRecord())
    row += [
        certified_text(gaps),
        nearest and f"{nearest}, {nearest_thing(gaps)}",
    ]
    return [*("" if cell is None else cell for cell in row), share_text(record.trials)]
