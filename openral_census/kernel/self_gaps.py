"""The gaps between the robot's own shapes. They need no map, and always use hulls."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from openral_census.geometry.arrays import Floats
from openral_census.kernel.engine.posed import Posed
from openral_census.kernel.exemptions import Exemption
from openral_census.kernel.rules import Rules
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions


@dataclass(frozen=True)
class SelfCheck:
    """The self-collision result: the pair with the least gap, or None if all pairs are allowed."""

    stops: bool
    pair: tuple[str, str] | None
    gap_m: float | None
    """The kernel's figure. Between boxes it is a bound on the distance, or on the depth."""
    margin_m: float


@dataclass(frozen=True, eq=False)
class SelfGaps:
    """The kernel's gap for each of a model's `checked_pairs`; infinite for one that is exempt."""

    model: CollisionModel
    gaps_m: Floats
    margin_m: float

    def links_of(self, pair: int) -> tuple[str, str]:
        """Return a pair's links in the kernel's order, but with a carried object first."""
        links = (self.model.shapes[number].link for number in self.model.checked_pairs[pair])
        first, second = sorted(links, key=lambda link: link not in self.model.payloads)
        return first, second

    @property
    def tripping(self) -> list[int]:
        """The pairs at or under the margin, in the order that the kernel checks them."""
        return list(np.flatnonzero(self.gaps_m <= self.margin_m).tolist())

    @cached_property
    def least(self) -> SelfCheck:
        if np.isinf(self.gaps_m).all():
            return SelfCheck(False, None, None, self.margin_m)
        pair = int(self.gaps_m.argmin())
        gap_m = float(self.gaps_m[pair])
        return SelfCheck(gap_m <= self.margin_m, self.links_of(pair), gap_m, self.margin_m)


def self_gaps(
    model: CollisionModel,
    positions: JointPositions,
    rules: Rules | None = None,
    extra_margin_m: float = 0.0,
    exemptions: Sequence[Exemption] = (),
) -> SelfGaps:
    """Measure the links against each other or, for a model with payloads, against those."""
    posed = Posed(model, positions, rules or _PLAIN_RULES, extra_margin_m=extra_margin_m)
    gaps_m = posed.pair_gaps()
    for workspace in (each for each in exemptions if each.kind == "workspace"):
        poses = model.kinematics.base_from_links(positions)
        inside = {name for name in workspace.links if workspace.box.holds(poses[name].translation)}
        inside |= {name for name, each in model.payloads.items() if each.link in inside}
        is_inside = np.array([each.link in inside for each in model.shapes])
        gaps_m[is_inside[model.checked_pairs].all(axis=1)] = np.inf
    return SelfGaps(model, gaps_m, posed.self_margin_m)


_PLAIN_RULES = Rules.model_validate({"margin_m": 0.0})
