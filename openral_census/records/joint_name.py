"""How `fix` and `sweep` name a joint."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class JointName:
    name: str
    """The manifest's, which `check --joints` takes."""
    scene_name: str
    """MuJoCo's."""
    unit: Literal["rad", "m"]
    axis_in_world: tuple[float, float, float]
    """What the scene's joint slides along or turns about, at the start."""
