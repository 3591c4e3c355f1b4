"""Lists the parts that touch or nearly touch something, whether or not the kernel checks them."""

from collections.abc import Sequence

from openral_census.base.tables import NOT_MEASURED, Table, millimetres
from openral_census.kernel.trip import Touch
from openral_census.records.record import Record
from openral_census.report.addresses import (
    StateCells,
    state_address,
)
from openral_census.report.blocks import PageLink
from openral_census.report.wording import live_text
from openral_census.truth.classes import UNRESOLVED_GAP_M
from openral_census.truth.gaps import Gaps


def is_close(gaps: Gaps) -> bool:
    """Return whether a part is in contact, too near for samples to tell, or overlapping."""
    sampled_near = gaps.sampled_gap_m is not None and gaps.sampled_gap_m <= UNRESOLVED_GAP_M
    return bool(gaps.contact_bodies) or sampled_near or gaps.certified_gap_m == 0


def settle(gaps: Gaps) -> str:
    """Return, in words, what the certified gap says of a close part."""
    if gaps.contact_bodies:
        return _touches(gaps.contact_bodies, gaps.contact_depth_m)
    if gaps.stands_on:
        return f"stands on {', '.join(gaps.stands_on)}"
    if gaps.unresolved_geoms:
        return f"unresolved: no certified gap to {', '.join(gaps.unresolved_geoms)}"
    if gaps.certified_lower_m:
        gap = millimetres(gaps.certified_gap_m, places=3)
        return f"no contact: certified {gap} mm from {gaps.certified_body}"
    return f"its convex shape meets {gaps.certified_body}, though MuJoCo reports no contact"


def _touches(bodies: Sequence[str], depth_m: float | None) -> str:
    depth = "" if depth_m is None else f", {millimetres(depth_m, places=3)} mm deep"
    return f"touches {', '.join(bodies)}{depth}"


def self_contacts(records: Sequence[Record]) -> Table:
    states = StateCells(records)
    rows = [
        (
            *states.of(record),
            touch.part,
            _touches([touch.other], touch.depth_m),
            record.outcome,
        )
        for record in records
        for touch in record.collisions
        if _is_within_the_robot(record, touch)
    ]
    return Table((*states.columns, "part", "finding", "verdict"), rows)


def _is_within_the_robot(record: Record, touch: Touch) -> bool:
    parts = record.parts
    return touch.part in parts and touch.other not in (parts[touch.part].contact_bodies or ())


def close_links(records: Sequence[Record]) -> Table:
    states = StateCells(records)
    rows = [
        (
            *states.of(record),
            name,
            settle(link),
            link.ideal_classification or NOT_MEASURED,
            millimetres(link.sampled_gap_m, places=3),
            live_text(record),
        )
        for record in records
        for name, link in record.links.items()
        if is_close(link)
    ]
    columns = (*states.columns, "link", "finding", "class", "sampled gap (mm)", "live (mm)")
    return Table(columns, rows)


def unchecked_parts(records: Sequence[Record]) -> Table:
    rows = []
    for part in dict.fromkeys(name for record in records for name in record.unchecked_parts):
        measured = [
            (gaps.sampled_gap_m, gaps, record)
            for record in records
            if (gaps := record.unchecked_parts.get(part)) and gaps.sampled_gap_m is not None
        ]
        least = min(measured, key=lambda entry: entry[0], default=None)
        rows.append(
            (
                part,
                len(measured),
                sum(gap_m < _nearest_link_m(record) for gap_m, _, record in measured),
                sum(is_close(gaps) for _, gaps, _ in measured),
                sum(bool(gaps.contact_bodies) for _, gaps, _ in measured),
                PageLink(f"{millimetres(least[0])} ({least[2].label})", state_address(least[2]))
                if least
                else NOT_MEASURED,
            )
        )
    columns = ("part", "states measured", "nearer than every link", "within 1 mm", "in contact")
    return Table((*columns, "least sampled gap (mm)"), rows)


def close_unchecked_parts(records: Sequence[Record]) -> Table:
    states = StateCells(records)
    rows = [
        (*states.of(record), name, settle(gaps), live_text(record))
        for record in records
        for name, gaps in record.unchecked_parts.items()
        if is_close(gaps)
    ]
    return Table((*states.columns, "part", "finding", "live (mm)"), rows)


def _nearest_link_m(record: Record) -> float:
    gaps = (link.sampled_gap_m for link in record.links.values())
    return min((gap for gap in gaps if gap is not None), default=float("inf"))
