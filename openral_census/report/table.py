"""A table of plain text, and the ways that figures are worded in it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from openral_census.census.record import Record, Verdict
from openral_census.truth.gaps import Gaps

NOT_MEASURED = "n/a"


@dataclass(frozen=True)
class Table:
    """No cell holds markup; whoever renders a table escapes it."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]


def millimetres(metres: float | None, *, signed: bool = False, places: int = 2) -> str:
    if metres is None:
        return NOT_MEASURED
    return f"{metres * 1000:{'+' if signed else ''}.{places}f}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def layout_names(records: Sequence[Record]) -> dict[object, str]:
    """By record key: the layout, with style and seed where a scene has that layout twice."""
    uses = Counter((record.scene, record.layout) for record in records)

    def name(record: Record) -> str:
        details = {"style": record.style, "seed": record.seed}
        shown = details.items() if uses[record.scene, record.layout] > 1 else ()
        return ", ".join([str(record.layout), *(f"{k} {v}" for k, v in shown if v is not None)])

    return {record.key: name(record) for record in records}


def certified_text(gaps: Gaps) -> str:
    """The certified gap [mm], or a word where no distance can be given."""
    if gaps.unresolved_geoms:
        return "unresolved"
    return "overlap" if gaps.certified_gap_m == 0 else millimetres(gaps.certified_gap_m)


def verdict_text(verdict: Verdict | None) -> str:
    if verdict is None:
        return "unknown"
    word = "stop" if verdict.stops else "clear"
    if verdict.dominant_link is None:
        return f"{word}, no occupied cell"
    return f"{word}, {verdict.dominant_link} {millimetres(verdict.kernel_min_m, signed=True)}"
