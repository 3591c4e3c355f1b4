"""A table of plain text, and the ways that figures are worded in it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from openral_census.census.record import Verdict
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


class _Keyed(Protocol):
    @property
    def key(self) -> tuple[str, int | None, int | None, int | None]: ...


def layout_names(states: Sequence[_Keyed]) -> dict[object, str]:
    """By key: the layout, with style and seed where a scene has that layout twice."""
    uses = Counter(state.key[:2] for state in states)

    def name(scene: str, layout: int | None, style: int | None, seed: int | None) -> str:
        shown = {"style": style, "seed": seed}.items() if uses[scene, layout] > 1 else ()
        return ", ".join([str(layout), *(f"{k} {v}" for k, v in shown if v is not None)])

    return {state.key: name(*state.key) for state in states}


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
