"""What the grids alone say of the cell that a stop is on."""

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
    """None where the grids do not tell."""
    basis: Literal["inferred"] = "inferred"
    watched_s: float
    """For how long a grid covered the cell."""
    appeared_s_ago: float | None
    """When the cell last became occupied; None if it has been since the first grid."""
    appearances: int
    """How often it went from free to occupied."""
    occupied_share: float
    """The share of the time since it was first occupied for which it has been."""
    gone_after: bool
    """Whether it was free again just after the stop."""
    neighbours: int
    """How many of the 26 cells round it are occupied."""
    older_neighbours: int
    """How many of those were there a second before it, or from the first grid."""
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
