"""What a check is, and the figures that checks share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from openral_census.geometry.arrays import Ints
from openral_census.kernel.engine.posed import Posed
from openral_census.kernel.exemptions import Exemption
from openral_census.kernel.minima import Minima, check_grid, tripping_cells
from openral_census.kernel.rules import WORLD, Rules
from openral_census.kernel.self_gaps import SelfGaps, self_gaps
from openral_census.kernel.situation import Situation
from openral_census.kernel.trip import Trip
from openral_census.robot.collision_model import CollisionModel


@dataclass(frozen=True, eq=False)
class Case:
    """One situation put to one kernel. Each figure is measured once, when a check first asks."""

    model: CollisionModel
    """The robot's model, with the situation's payloads attached."""
    rules: Rules
    situation: Situation

    @property
    def terms(self) -> tuple[Rules, float, tuple[Exemption, ...]]:
        """The arguments that every measurement ends with: rules, extra margin and exemptions."""
        return self.rules, self.situation.extra_margin_m, self.situation.exemptions

    @cached_property
    def link_gaps(self) -> SelfGaps:
        return self._gaps_within(self.model.unladen)

    @cached_property
    def payload_gaps(self) -> SelfGaps | None:
        return self._gaps_within(self.model) if self.model.payloads else None

    @cached_property
    def minima(self) -> Minima | None:
        """The least gaps on the live map, or None if it has no grid or is not checked."""
        now = self.situation
        if (grid := now.live.grid) is None or WORLD not in self.rules.checks:
            return None
        return check_grid(self.model, now.joints, grid, *self.terms)

    @property
    def trips_on_a_cell(self) -> bool:
        """Return whether the live map stops it. With nothing near, this beats `minima`."""
        now = self.situation
        if (grid := now.live.grid) and not self.model.payloads:
            posed = Posed(self.model, now.joints, self.rules, grid, now.extra_margin_m)
            if not posed.may_trip():
                return False
        return bool(self.minima and self.minima.stops)

    @cached_property
    def tripping_cells(self) -> dict[str, Ints]:
        now = self.situation
        if (grid := now.live.grid) is None:
            return {}
        return tripping_cells(self.model, now.joints, grid, *self.terms)

    def _gaps_within(self, model: CollisionModel) -> SelfGaps:
        return self_gaps(model, self.situation.joints, *self.terms)


@dataclass(frozen=True, kw_only=True)
class Check:
    name: str
    map: str | None
    """The map that it reads, if any."""
    measure: Callable[[Case], list[Trip]]
    """Gives every pair that trips, the kernel's own choice first. If none does, the nearest."""
    trips_on: Callable[[Case, str, str], bool]
    """Says whether the kernel's own pair trips, though the mirror may name another that ties."""
    names: Callable[[str, str, bool], bool]
    """Says whether a stop is this check's, given its two parties and whether its kind is self."""
