"""Emptying a bin with the pads, an object at a time: approach, close, lift, carry out, release."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import mujoco
import numpy as np

from openral_census.audit.grasping.grips import TargetSolid
from openral_census.audit.grasping.pad_pinch import CLEARANCE_M, pad_poses
from openral_census.audit.grasping.pads import CLOSING_M_S, Pads
from openral_census.audit.grasping.targets import UP, GraspTarget
from openral_census.audit.motion import Neighbours
from openral_census.audit.settings import Limits
from openral_census.audit.subject import Subject
from openral_census.audit.turns import eased
from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind
from openral_census.scenes.geoms import read_geoms
from openral_census.sim.rig import Depths

_SPEED_M_S = 0.2
_PAUSE_S = 0.2
_RELEASE_S = 0.5
_MARGIN_M = 0.03
# A solid that rises less than this above the heap's bottom is a floor, and not a wall.
_FLOOR_M = 0.01
_OBJECTS_CONSIDERED = 3


@dataclass(eq=False)
class Pick:
    """The record of one pick.

    It is filled in as the pick goes on, so a blow-up loses nothing seen.
    """

    target: GraspTarget
    neighbours: Neighbours
    """Every object in the bin, the target too."""
    between_objects: Depths = field(default_factory=dict)
    with_pads: Depths = field(default_factory=dict)
    carried_out: list[int] = field(default_factory=list)
    spilled: list[int] = field(default_factory=list)
    ejected: list[int] = field(default_factory=list)


class Picker:
    """Picks objects out of a bin with the pads.

    The bin's bounds are those of the heap at rest and of the walls round it.
    """

    def __init__(
        self, subject: Subject, pads: Pads, targets: list[GraspTarget], limits: Limits
    ) -> None:
        self._subject, self._pads, self._limits = subject, pads, limits
        self._simulation, self._data = pads.simulation, pads.simulation.data
        self._left, self._tries = {each.body: each for each in targets}, Counter[int]()
        self._roots = pads.simulation.model.body_rootid[pads.simulation.model.geom_bodyid]
        self._lower, self._upper = self._bounds_of_bin()
        self.picks: list[Pick] = []

    def pick(self) -> bool:
        """Make one pick. Return False if nothing is left that fits between the pads."""
        mujoco.mj_fwdPosition(self._simulation.model, self._data)
        if (chosen := self._choose()) is None:
            return False
        target, pinch, opening_m = chosen
        self._tries[target.body] += 1
        self.picks.append(pick := Pick(target, Neighbours(self._simulation, self._bodies)))
        size_m = 2 * self._reach_m(target)
        over = np.array([*pinch.translation[:2], self._upper[2] + _MARGIN_M])
        lifted = over + (0, 0, size_m)
        pads, force_n = self._pads, self._limits.grasp.force_n
        pads.squeeze(0.0)
        pads.place(Pose(pinch.rotation, over), opening_m)
        self._watch(pick, self._move(pinch.rotation, pinch.translation))
        pads.squeeze(force_n)
        self._watch(pick, self._simulation.steps(opening_m / 2 / CLOSING_M_S + _PAUSE_S))
        self._watch(pick, self._move(pinch.rotation, lifted))
        if self._is_aloft(target.body):
            outside = np.array([self._upper[0] + size_m + _MARGIN_M, *lifted[1:]])
            self._watch(pick, self._move(pinch.rotation, outside))
            pick.carried_out = [b for b in self._left if self._is_aloft(b) and self._is_outside(b)]
        pads.squeeze(-force_n)
        self._watch(pick, self._simulation.steps(_RELEASE_S))
        self._sort_out(pick)
        return True

    @property
    def _bodies(self) -> Ints:
        return np.array(list(self._left), np.int64)

    def _bounds_of_bin(self) -> tuple[Floats, Floats]:
        geoms = read_geoms(self._simulation.model, self._data)
        lower, upper = geoms.shapes.bounds(Pose())
        solid = geoms.solid & (geoms.shapes.kinds != Kind.PLANE)
        solid[list(self._pads.geoms)] = False
        heap = solid & np.isin(self._roots, self._bodies)
        least, greatest = lower[heap].min(axis=0), upper[heap].max(axis=0)
        beside = ((upper > least - _MARGIN_M) & (lower < greatest + _MARGIN_M))[:, :2].all(axis=1)
        whole = heap | (solid & beside & (upper[:, 2] > least[2] + _FLOOR_M))
        return lower[whole].min(axis=0), upper[whole].max(axis=0)

    def _choose(self) -> tuple[GraspTarget, Pose, float] | None:
        """Return the next target, the pads' pose and their opening, or None if nothing fits.

        The least tried and highest object is preferred. If the pads have room nowhere, they push
        their way in.
        """
        order = sorted(self._left, key=lambda body: (self._tries[body], -self._data.xipos[body, 2]))
        cramped: dict[int, tuple[GraspTarget, Pose, float]] = {}
        for target in map(self._left.__getitem__, order):
            for pose, width_m in pad_poses(
                TargetSolid(self._subject, self._simulation, target), UP
            ):
                if width_m <= self._limits.grasp.opening_m:
                    choice = (target, pose, width_m + 4 * CLEARANCE_M)
                    if not self._pads.touched(*choice[1:]):
                        return choice
                    cramped.setdefault(target.body, choice)
            if len(cramped) == _OBJECTS_CONSIDERED:
                break
        return next(iter(cramped.values()), None)

    def _reach_m(self, target: GraspTarget) -> float:
        """Return the radius of a sphere about the target's centre of mass that holds all of it."""
        offsets = self._data.geom_xpos[target.geoms] - self._data.xipos[target.body]
        radii = self._subject.model.geom_rbound[target.geoms]
        return float((np.linalg.norm(offsets, axis=1) + radii).max())

    def _move(self, rotation: Floats, goal: Floats) -> Iterator[float]:
        origin, push_n = self._pads.world_from_pinch.translation, self._limits.picks.push_n
        duration_s = float(np.linalg.norm(goal - origin)) / _SPEED_M_S + _PAUSE_S
        for time_s in self._simulation.steps(duration_s + _PAUSE_S):
            wanted = origin + eased(time_s / duration_s) * (goal - origin)
            self._pads.pull_to(Pose(rotation, self._pads.within_force(wanted, push_n)), 0.0)
            yield time_s

    def _watch(self, pick: Pick, steps: Iterator[float]) -> None:
        is_object: Mask = np.isin(self._roots, np.setdiff1d(self._bodies, pick.carried_out))
        is_pad = np.isin(np.arange(len(is_object)), self._pads.geoms)
        for _ in steps:
            pick.neighbours.update()
            geoms, gaps_m = self._data.contact.geom, self._data.contact.dist
            objects, pads = is_object[geoms].sum(axis=1), is_pad[geoms].sum(axis=1)
            for depths, chosen in (
                (pick.between_objects, objects == 2),
                (pick.with_pads, (objects == 1) & (pads == 1)),
            ):
                among = np.flatnonzero(chosen & (gaps_m < 0) & (geoms >= 0).all(axis=1))
                if len(among):
                    deepest = among[gaps_m[among].argmin()]
                    pair = tuple(geoms[deepest].tolist())
                    depths[pair] = max(depths.get(pair, 0.0), -gaps_m[deepest])

    def _is_aloft(self, body: int) -> bool:
        return bool(self._data.xipos[body, 2] > self._upper[2])

    def _is_outside(self, body: int) -> bool:
        beyond = (self._data.xipos[body] < self._lower) | (self._data.xipos[body] > self._upper)
        return bool(beyond[:2].any())

    def _sort_out(self, pick: Pick) -> None:
        """Note which objects were spilled or ejected, and remove all that left the bin."""
        limit_m_s, model = self._limits.grasp.excess_speed_m_s, self._simulation.model
        excesses = zip(self._bodies.tolist(), pick.neighbours.excess_m_s, strict=True)
        for body, excess_m_s in excesses:
            if body in pick.carried_out:
                continue
            if self._is_outside(body):
                (pick.ejected if excess_m_s > limit_m_s else pick.spilled).append(body)
            elif self._data.xipos[body, 2] < self._lower[2] - _MARGIN_M:
                pick.ejected.append(body)
        for body in (*pick.carried_out, *pick.spilled, *pick.ejected):
            del self._left[body]
            model.geom_contype[self._roots == body] = 0
            model.geom_conaffinity[self._roots == body] = 0
