"""The history of the cell that a stop is on, as far as the grids alone show it."""

from dataclasses import dataclass
from typing import Literal

ProbableCause = Literal["own_image", "payload_leftover", "flicker", "lasting_surface"]

CAUSE_WORDS: dict[ProbableCause, str] = {
    "own_image": "the robot's own image",
    "payload_leftover": "left over from a payload",
    "flicker": "a flicker",
    "lasting_surface": "a lasting surface",
}


@dataclass(frozen=True, kw_only=True)
class CellHistory:
    """docs/inferred.md defines each key. Times are counted back from the stop."""

    probable_cause: ProbableCause | None
    """It is None if the grids do not show a cause."""
    basis: Literal["inferred"] = "inferred"
    watched_s: float
    """The time for which a grid covered the cell."""
    appeared_s_ago: float | None
    """The time since the cell last became occupied, or None if it was in the first grid."""
    appearances: int
    """The number of times that the cell went from free to occupied."""
    occupied_share: float
    """The share of time for which the cell was occupied, since it first was."""
    gone_after: bool
    """Whether the cell was free again just after the stop."""
    neighbours: int
    """The number of its 26 neighbours that are occupied."""
    older_neighbours: int
    """The number of those that filled a second before the cell did, or were in the first grid."""
    robot_link: str | None
    """The link that was in the cell as it filled, unless a surface explains the cell as well."""
    payload: str | None
    """The payload that was picked up from the cell, or was in it when it appeared."""

    @property
    def text(self) -> str:
        if self.probable_cause is None:
            return f"what the cell probably is cannot be inferred ({self._course})"
        words = CAUSE_WORDS[self.probable_cause]
        return f"the cell is probably {words} (inferred: {self._course}{self._occupant})"

    @property
    def _course(self) -> str:
        if self.appeared_s_ago is None:
            return f"it was there for all of the {self.watched_s:.1f} s watched"
        if self.appearances > 1:
            return f"it appeared {self.appearances} times, last {self.appeared_s_ago:.1f} s earlier"
        return f"it appeared {self.appeared_s_ago:.1f} s earlier"

    @property
    def _occupant(self) -> str:
        if self.probable_cause == "own_image" and self.robot_link:
            return f", where {self.robot_link} had been"
        if self.probable_cause == "payload_leftover" and self.payload:
            return f", where {self.payload} had been"
        return ""
