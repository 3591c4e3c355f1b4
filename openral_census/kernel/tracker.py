"""What the kernel remembers from one check to the next."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from openral_census.geometry.arrays import Ints
from openral_census.geometry.grid import Grid
from openral_census.kernel.caps import as_accepted, refuse_over_caps
from openral_census.kernel.declarations import Declarations
from openral_census.kernel.engine.posed import Posed
from openral_census.kernel.exemptions import Grasp
from openral_census.kernel.joints import why_unusable
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.payload_gaps import cells_near, placed_payloads
from openral_census.kernel.rules import Rules
from openral_census.kernel.self_gaps import self_gaps
from openral_census.kernel.situation import Situation
from openral_census.kernel.trip import Trip
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions
from openral_census.robot.payload import Payload, Release


class Tracker:
    """The kernel's maps, payloads, exemptions and latch, as they change over time.

    Tell it what arrives, and ask it for each situation. An exemption that has ended does not come
    back.
    """

    def __init__(self, model: CollisionModel, rules: Rules) -> None:
        self._model, self._rules = model, rules
        self.maps = {LIVE: Map(None)}
        self.latch: str | None = None
        """The kind of stop that a real kernel says has latched it."""
        self.has_followed = True
        """Whether the last situation had the grid and joints that keep exemptions up to date."""
        self.declared: tuple[Payload, ...] = ()
        self._grasp: Grasp | None = None
        self._declarations = Declarations(model, rules)
        self._identities: list[tuple[str, int, str]] = []
        self._met_when_attached: dict[str, tuple[Ints, Ints]] = {}
        """For each object, the cells that it has met since then, and those that were deep in it."""
        self._dead_supports: dict[str, tuple[str, int]] = {}
        self._held: set[tuple[str, int]] = set()
        self._released_at_s: dict[tuple[str, int], float | None] = {}
        """When each object was let go; None once its hand is no longer spared."""
        self._advisories = 0

    @property
    def depends_on_time(self) -> bool:
        return bool(self._grasp) or any(each.place or each.release for each in self.declared)

    def declare(self, payloads: Sequence[Payload], grasp: Grasp | None = None) -> None:
        """Take the objects that are carried now, and the grasp that is declared.

        Raises:
            InputError: The kernel would drop every action for this set. It then holds none.
        """
        self.declared, self._grasp = (), None
        refuse_over_caps(payloads, self._rules)
        self._model.attach(payloads)
        self.declared = tuple(as_accepted(each, self._model, self._rules) for each in payloads)
        self._grasp = grasp
        identities = [(each.object_id, each.epoch, each.link) for each in payloads]
        if identities != self._identities:
            self._identities = identities
            self._met_when_attached = {}

    def situation(self, joints: JointPositions, time_s: float | None = None) -> Situation:
        """Return what the kernel holds at these measured joints, which may end exemptions.

        `time_s` is on the clock of the declarations' stamps. Without it, none of them lapses.
        """
        payloads = self._as_declared_at(joints, time_s)
        exemptions = self._declarations.exemptions(self._grasp, payloads, joints, time_s)
        if not self._rules.checks_payloads:
            payloads = ()
        laden, grid = self._model.attach(payloads), self.maps[LIVE].grid
        self.has_followed = not payloads or bool(grid and not why_unusable(laden, joints))
        if self.has_followed:
            payloads = self._with_exemptions(laden, joints, grid) if payloads and grid else ()
            names = {each.name for each in payloads}
            self._dead_supports = {n: key for n, key in self._dead_supports.items() if n in names}
        maps = dict(self.maps)
        return Situation(dict(joints), maps, payloads, latch=self.latch, exemptions=exemptions)

    def latches_on(self, trips: Sequence[Trip]) -> bool:
        """Count one action's trips, and return whether they latch, as enough advisories do."""
        is_advisory = bool(trips) and not trips[0].latches
        self._advisories = self._advisories + 1 if is_advisory else 0
        return bool(trips) and self._advisories in (0, self._rules.advisories_to_latch)

    def _as_declared_at(self, joints: JointPositions, time_s: float | None) -> tuple[Payload, ...]:
        """Return the payloads without any lapsed place, and with each release as it stands."""
        dated = [self._grasp, *(part for p in self.declared for part in (p.place, p.release))]
        if stamps_ns := [each.stamp_ns for each in dated if each]:
            self._declarations.follow_the_base(stamps_ns, joints)
        found, released_at_s = [], {}
        for each in self.declared:
            if each.place and not self._declarations.is_in_force(each.place, time_s):
                each = replace(each, place=None)
            if release := each.release:
                key = (each.name, each.epoch)
                # The release's stamp is used only if the release was not seen to happen.
                stamp_s = 0.0 if key in self._held else release.stamp_ns / 1e9
                since_s = self._released_at_s.get(key, stamp_s or time_s or 0.0)
                spares = since_s is not None and (
                    (time_s or since_s) - since_s < self._rules.release_timeout_s
                    and not self._has_left(each, release, joints)
                )
                released_at_s[key] = since_s if spares else None
                each = replace(each, release=replace(release, spares_the_hand=spares))
            found.append(each)
        self._released_at_s = released_at_s
        self._held = {(each.name, each.epoch) for each in self.declared if not each.release}
        return tuple(found)

    def _has_left(self, payload: Payload, release: Release, joints: JointPositions) -> bool:
        """Return whether the hand that released an object is clear of it, or the base has moved."""
        if release.stamp_ns and self._declarations.was_left_behind(release.stamp_ns):
            return True
        if why_unusable(self._model, joints):
            return False
        obstacle = replace(payload, release=replace(release, spares_the_hand=False))
        gaps = self_gaps(self._model.attach([obstacle]), joints, self._rules)
        return all(
            gap_m > self._rules.release_clear_m
            for pair, gap_m in enumerate(gaps.gaps_m)
            if gaps.links_of(pair)[1] in payload.spared_links
        )

    def _with_exemptions(
        self, laden: CollisionModel, joints: JointPositions, grid: Grid
    ) -> tuple[Payload, ...]:
        """Return the payloads with their residues, and with only the supports that still count."""
        posed = Posed(laden, joints, self._rules, grid)
        found = []
        for name, placed in placed_payloads(laden, joints, grid.lattice, self._rules).items():
            if placed.payload.release:
                found.append(placed.payload)
                continue
            met = cells_near(posed, laden, name, 0.0)
            if (earlier := self._met_when_attached.get(name)) is None:
                earlier = met, cells_near(posed, laden, name, -grid.lattice.resolution_m / 2)
            contact, residue = (met[np.isin(met, cells)] for cells in earlier)
            self._met_when_attached[name] = contact, residue
            if support := placed.payload.support:
                margin_m = self._rules.payload_margin_m
                near = cells_near(posed, laden, name, margin_m) if margin_m else met
                if not placed.on_support(near).any():
                    self._dead_supports[name] = support.name, support.stamp_ns
                if self._dead_supports.get(name) == (support.name, support.stamp_ns):
                    support = None
            found.append(
                replace(
                    placed.payload,
                    support=support,
                    residue=tuple(residue.tolist()),
                    is_in_contact=bool(len(contact)),
                )
            )
        return tuple(found)
