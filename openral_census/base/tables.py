"""Plain-text tables, and the formatting of their figures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

NOT_MEASURED = "n/a"


@dataclass(frozen=True)
class Table:
    """A table of plain values. No cell holds markup; the renderer escapes them."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]


def millimetres(metres: float | None, *, signed: bool = False, places: int = 2) -> str:
    if metres is None:
        return NOT_MEASURED
    return f"{metres * 1000:{'+' if signed else ''}.{places}f}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def listed(names: Iterable[str], most: int = 6) -> str:
    """Return the first names, and how many more there are."""
    every = list(names)
    more = len(every) - most
    return ", ".join(every[:most]) + (f" and {more} more" if more > 0 else "")
