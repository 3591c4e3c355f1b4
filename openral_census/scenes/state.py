"""A start state before it is loaded: what it is called and where it comes from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from openral_census.base.state_id import StateId


@dataclass(frozen=True)
class State(StateId):
    layout: int
    file: Path | None = None
    """None for a built-in kitchen. Where there is a `problem`, the scene YAML."""
    population: Literal["pinned", "unpinned"] = "pinned"
    """Unpinned where the simulator drew the layout itself."""
    problem: str | None = None
    """Why it could not be built. Loading it says so, which gives a run its error record."""

    @property
    def origin(self) -> str:
        """What an error about this state names."""
        return str(self.file) if self.file else self.label
