"""Lists the entries that a reader can choose on the page: start states, episodes and stops."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from openral_census.base.state_id import titled
from openral_census.base.tables import millimetres
from openral_census.records.logged import Adjudication
from openral_census.records.monitor_folder import read_stops
from openral_census.records.record import GridVerdict, Record
from openral_census.records.run_folder import Run, read_records
from openral_census.records.run_record import RunRecord
from openral_census.records.stop_record import StopRecord
from openral_census.report import causes
from openral_census.report.addresses import StateCells, state_address, stop_address
from openral_census.report.html.old_fixes import with_fingerprint
from openral_census.report.html.panels import MissRecord
from openral_census.report.html.tags import UNEXPLAINED, Tag, tags_of_state, tags_of_stop
from openral_census.report.outcome import stops_on, stops_only_on
from openral_census.report.pins import share_text
from openral_census.report.wording import (
    certified_text,
    grid_word,
    nearest_thing,
    stop_without_cells,
)
from openral_census.truth.classes import Classification
from openral_census.truth.gaps import Gaps

# Each is two of the page's style classes.
_STOP_IN_CONTACT, _STOP_UNEXPLAINED = "stop contact", "stop unexplained"


@dataclass(frozen=True, kw_only=True)
class PageEntry:
    address: str
    label: str
    group: str
    tile: str
    marks: dict[str, str]
    """The word that marks the entry's tile, for each grid."""
    stops: bool
    interest: tuple[bool, ...] = ()
    """A sort key. The page suggests the first entry with the greatest."""
    touching_parts: Sequence[str] = ()
    tags: Sequence[Tag] = ()
    row: dict[str, object] | None = None
    """The entry's cells in the table of every state, by column. A deployment's stop has none."""


def entries_of(run: Run) -> list[PageEntry]:
    """Return the page's entries, in the order of `whole_records`."""
    cells = StateCells(run.records)
    states = [_state_entry(run, record, cells) for record in _states(run)]
    missed = zip(states, _states(run), strict=True)
    misses = [_miss_entry(entry) for entry, record in missed if record.own_miss]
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


def _state_entry(run: Run, record: RunRecord, cells: StateCells) -> PageEntry:
    has_ideal = not (run.watch or run.inputs.episode)
    marks = {"ideal": _ideal_word(record, _mark(record.ideal))} if has_ideal else {}
    marks["live"] = _live_word(record, _mark(record.live))
    is_missed = bool(record.course and record.course.miss and not record.own_miss)
    name, tags = cells.names[record.key], tags_of_state(record)
    is_plain = record.layout_kind == "scene" or record.keyframe
    row = dict(zip(cells.columns, cells.of(record), strict=True)) | _row(record, has_ideal)
    return PageEntry(
        address=state_address(record),
        label=record.label if is_plain and "," not in name else f"{record.scene} {titled(name)}",
        group=record.start.label if record.course and record.episode else record.scene,
        tile=_tile_text(record),
        marks=marks,
        stops=record.stops or record.outcome == "contact",
        # A stop that the ideal grid does not predict is the one that needs explaining.
        interest=(
            is_missed or record.outcome == "contact",
            UNEXPLAINED in tags,
            stops_only_on(record, "live"),
            stops_on(record, "live"),
            record.stops,
        ),
        touching_parts=record.touching_parts,
        tags=tags,
        row=row | ({"trials that stop": share_text(record.trials)} if run.inputs.trials else {}),
    )


def _tile_text(record: Record) -> str:
    """Return the number that the state's label has."""
    if record.episode is not None:
        return str(record.episode)
    if record.demo is not None:
        return "".join(re.findall(r"\d+", record.demo)[-1:])
    if record.layout is None or record.layout_kind == "scene":
        return ""
    return str(record.layout - (record.layout_kind == "row"))


def _miss_entry(own: PageEntry) -> PageEntry:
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
    return PageEntry(
        address=stop_address(stop.stop_seq),
        label=f"stop {stop.stop_seq}: {stop.violation}",
        group=stop.log.run if stop.log else f"stops by the {stop.source}",
        tile=str(stop.stop_seq),
        marks={stop.source: _stop_mark(stop.adjudication or stop.live)},
        stops=True,
        interest=(True, stop.agrees is False, stop.source == "kernel", True, True, True),
        tags=tags_of_stop(stop),
    )


def _stop_mark(judged: GridVerdict | Adjudication | None) -> str:
    found = judged.classification if judged else None
    if found == Classification.UNEXPLAINED:
        return _STOP_UNEXPLAINED
    return _STOP_IN_CONTACT if found == Classification.REAL_CONTACT else "stop"


def _mark(verdict: GridVerdict | None) -> str:
    word = grid_word(verdict)
    return _stop_mark(verdict) if word == "stop" else word


def _live_word(record: Record, of_the_map: str) -> str:
    """Return the live map's word, or the verdict where that map alone does not decide it."""
    if record.stops_unmirrored:
        return "stop"
    return record.outcome if of_the_map == "clear" or record.outcome == "contact" else of_the_map


def _ideal_word(record: Record, of_the_grid: str) -> str:
    """Return the ideal grid's word, but never `clear` if the robot may touch something."""
    is_withheld = (
        record.live and of_the_grid == "clear" and record.outcome in ("unknown", "contact")
    )
    return record.outcome if is_withheld else of_the_grid


def _row(record: Record, has_ideal: bool) -> dict[str, object]:
    """Return the cells that follow a state's name. Each figure is that of the link beside it."""
    live, ideal, nearest = record.live, record.ideal, record.nearest_part
    touching = dict.fromkeys(touch.part for touch in record.collisions)
    pair = stop_without_cells(record)
    link, figure_m = pair or ((live.dominant_link, live.kernel_min_m) if live else (None, None))
    row = {
        "verdict": ", ".join([record.outcome, *(f"{part} touches" for part in touching)]),
        "link or pair": link,
        "live min (mm)": millimetres(figure_m, signed=True),
        "class": live.classification if live and record.verdict != "unknown" else None,
        "cause": causes.cause_label(record),
    }
    if has_ideal:
        ideal_m = figure_m if record.self_stop else ideal.kernel_min_m if ideal else None
        row["ideal"] = _ideal_word(record, grid_word(ideal))
        row["ideal min (mm)"] = millimetres(ideal_m, signed=True)
    gaps = record.parts.get(nearest or "", Gaps())
    row["least gap (mm)"] = certified_text(gaps)
    row["between"] = nearest and f"{nearest}, {nearest_thing(gaps)}"
    return {column: "" if cell is None else cell for column, cell in row.items()}
