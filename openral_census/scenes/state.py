"""A start state before it is loaded: what it is called and where it comes from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from openral_census.base.state_id import StateId


@dataclass(frozen=True)
class State(StateId):
    layout: int
    file: Path | None = None
    """The model's file; None for a built-in kitchen, or the source that has the `problem`."""
    population: Literal["pinned", "unpinned"] = "pinned"
    """It is "unpinned" if the simulator drew the layout itself."""
    problem: str | None = None
    """Why the state could not be built or listed. Loading it raises this, for an error record."""
    rows: Path | None = None
    """A states file. Row n of it is layout n + 1."""
    assets: tuple[Path, ...] = ()
    """Where to look for the meshes that the model names by another machine's paths."""

    @property
    def origin(self) -> str:
        """The name of this state in error messages."""
        if self.rows:
            return f"{self.file} with row {self.layout - 1} of {self.rows}"
        if self.demo:
            return f"{self.file}, {self.demo}"
        if self.file and self.keyframe:
            return f"{self.file}, keyframe {self.keyframe}"
        return str(self.file) if self.file else self.label

    @property
    def shares_its_model(self) -> bool:
        """Whether the next state is likely to have the same model."""
        return bool(self.rows or self.demo or self.keyframe or self.episode)
