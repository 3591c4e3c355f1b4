"""What the kernel remembers from one check to the next."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.kernel.caps import is_accepted, refuse_over_caps
from openral_census.kernel.engine.posed import Posed
from openral_census.kernel.joints import why_unusable
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.payload_gaps import cells_near, placed_payloads
from openral_census.kernel.rules import Rules
from openral_census.kernel.situation import Situation
from openral_census.kernel.trip import Trip
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions
from openral_census.robot.payload import Payload


class Tracker:
    """The maps, payloads, exemptions and latch. Tell it what arrives, and ask for each situation.

    An exemption that has ended does not come back.
    """

    def __init__(self, model: CollisionModel, rules: Rules) -> None:
        self._model, self._rules = model, rules
        self.maps = {LIVE: Map(None)}
        self.latch: str | None = None
        """The kind of stop that a real kernel says has latched it."""
        self.has_followed = True
        """Whether the last situation had the grid and joints that keep exemptions up to date."""
        self.declared: tuple[Payload, ...] = ()
        self._declared_from: dict[int, Pose | None] = {}
        """The base's pose at each place declaration, by its stamp; None once the base has moved."""
        self._residues: dict[str, tuple[int, ...]] = {}
        self._dead_supports: dict[str, tuple[str, int]] = {}
        self._advisories = 0

    def declare(self, payloads: Sequence[Payload]) -> None:
        """Take the objects that are carried now.

        Raises:
            InputError: The kernel would drop every action for this set. It then holds none.
        """
        self.declared = ()
        refuse_over_caps(payloads, self._rules)
        self._model.attach(payloads)
        self.declared = tuple(
            each if not each.place or is_accepted(each.place, self._rules) else _unplaced(each)
            for each in payloads
        )

    def situation(self, joints: JointPositions, odom_from_base: Pose | None = None) -> Situation:
        """Return what the kernel holds at these measured joints, which may end exemptions."""
        ended = self._ended_by_motion(odom_from_base)
        payloads = tuple(
            _unplaced(each) if each.place and each.place.stamp_ns in ended else each
            for each in self.declared
        )
        laden, grid = self._model.attach(payloads), self.maps[LIVE].grid
        self.has_followed = not payloads or bool(grid and not why_unusable(laden, joints))
        if self.has_followed:
            payloads = self._with_exemptions(laden, joints, grid) if payloads and grid else ()
            self._residues = {each.name: each.residue for each in payloads}
            self._dead_supports = {
                name: key for name, key in self._dead_supports.items() if name in self._residues
            }
        return Situation(dict(joints), dict(self.maps), payloads, latch=self.latch)

    def latches_on(self, trips: Sequence[Trip]) -> bool:
        """Count one action's trips, and return whether they latch, as enough advisories do."""
        is_advisory = bool(trips) and not trips[0].latches
        self._advisories = self._advisories + 1 if is_advisory else 0
        return bool(trips) and self._advisories in (0, self._rules.advisories_to_latch)

    def _with_exemptions(
        self, laden: CollisionModel, joints: JointPositions, grid: Grid
    ) -> tuple[Payload, ...]:
        """Return the payloads with their residues, and with only the supports that still count."""
        posed = Posed(laden, joints, self._rules, grid)
        found = []
        for name, placed in placed_payloads(laden, joints, grid.lattice, self._rules).items():
            met = cells_near(posed, laden, name, self._rules.payload_margin_m)
            if (earlier := self._residues.get(name)) is None:
                residue = cells_near(posed, laden, name, -grid.lattice.resolution_m / 2)
            else:
                residue = met[np.isin(met, earlier)]
            if support := placed.payload.support:
                if not placed.on_support(met).any():
                    self._dead_supports[name] = support.name, support.stamp_ns
                if self._dead_supports.get(name) == (support.name, support.stamp_ns):
                    support = None
            found.append(replace(placed.payload, support=support, residue=tuple(residue.tolist())))
        return tuple(found)

    def _ended_by_motion(self, base: Pose | None) -> set[int]:
        """Return the stamps of the place declarations that the base has moved away from."""
        if base:
            stamps = {each.place.stamp_ns for each in self.declared if each.place}
            firsts = {stamp: self._declared_from.get(stamp, base) for stamp in stamps}
            self._declared_from = {
                stamp: at if at and _motion(at, base) < self._rules.max_base_motion else None
                for stamp, at in firsts.items()
            }
        return {stamp for stamp, at in self._declared_from.items() if at is None}


def _unplaced(payload: Payload) -> Payload:
    return replace(payload, place=None)


def _motion(first: Pose, second: Pose) -> float:
    """Return the greater of the distance [m] and the angle [rad] between two poses."""
    motion = first.inverse() @ second
    turn_rad = 2 * math.acos(min(1.0, abs(motion.quaternion_wxyz[0])))
    return max(float(np.linalg.norm(motion.translation)), turn_rad)
