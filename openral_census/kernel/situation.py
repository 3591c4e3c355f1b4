"""The kernel's inputs at one instant."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from openral_census.kernel.exemptions import Exemption
from openral_census.kernel.map import LIVE, Map
from openral_census.robot.kinematics import JointPositions
from openral_census.robot.payload import Payload


@dataclass(frozen=True, eq=False)
class Situation:
    joints: JointPositions
    maps: Mapping[str, Map]
    """The live map, and any other that a check reads, by name."""
    payloads: tuple[Payload, ...] = ()
    extra_margin_m: float = 0.0
    """Added to every margin, at a step that the kernel predicts."""
    doubts: tuple[str, ...] = ()
    """Why an input is missing, or may not be the one that the kernel has."""
    latch: str | None = None
    """The kind of stop that has latched the kernel, if it is known to be latched."""
    exemptions: tuple[Exemption, ...] = ()

    @property
    def live(self) -> Map:
        return self.maps[LIVE]

    def on(self, live: Map) -> "Situation":
        """Return the same situation with another map in the live one's place."""
        return replace(self, maps={**self.maps, LIVE: live})
