"""The names and the axis by which `fix` and `sweep` describe a joint."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class JointName:
    name: str
    """The joint's name in the manifest, which `check --joints` takes."""
    scene_name: str
    """The joint's name in the MuJoCo scene."""
    unit: Literal["rad", "m"]
    axis_in_world: tuple[float, float, float]
    """The axis that the scene's joint slides along or turns about, in the start state."""
