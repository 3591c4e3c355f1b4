"""What the robot touches at each step, and between steps. Distant pairs cost little."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.geometry.nearing import Solids, StepTravel, gaps_of_pairs, pairs_in_reach
from openral_census.kernel.trip import Touch, gravest_first
from openral_census.kernel.verdict import Truth
from openral_census.robot.model import Robot
from openral_census.scenes.scene import Scene
from openral_census.sim.between import Interpolator, Stance
from openral_census.sim.rig import Rig
from openral_census.sim.world import World
from openral_census.truth.contacts import find_contacts, pairs_that_count
from openral_census.truth.inspection import truth_of

# MuJoCo may find a contact between shapes that are apart by its own tolerance.
_NEAR_M = 0.001
# How far a pair may close between two sampled poses: while it is apart at both, and once it has
# met. A pair that already touches at a step gets at most `_MOST_POSES_MET` poses.
_APART_M, _MET_M, _MOST_POSES_MET = 0.001, 0.005, 32


class _Pairs(NamedTuple):
    """The pairs of geoms that count, for one set of carried objects."""

    own: Ints
    others: Ints
    is_tested: Mask


class ContactWatch:
    """Finds the robot's touches along a motion. Call `at` for each step, in order."""

    def __init__(self, world: World, robot: Robot) -> None:
        self._world, self._robot = world, robot
        geoms = world.geoms
        is_needed = geoms.solid | world.binding.robot_bodies[geoms.bodies]
        self._solids = Solids.of(geoms.shapes, geoms.bodies, is_needed)
        self._between = Interpolator(world.rig())
        self._pairs: dict[object, _Pairs] = {}
        self._start = world.at()
        self._unladen: tuple[Stance, StepTravel, Ints, Floats] | None = None
        """What `may_touch` found, which holds if nothing is picked up at this step."""
        self._stance: Stance | None = None
        self._known: dict[str, tuple[bytes, Truth]] = {}
        self._carried: dict[str, int] = {}
        self._depths_m: dict[frozenset[str], float] = {}
        """The depths of the collisions at the last step."""
        self.met_in: dict[Touch, Scene] = {}
        """Where each collision on the way to the last step was deepest."""

    def start_again(self) -> None:
        """Take the next step as the first of another motion."""
        self._stance, self._depths_m = None, {}

    def may_touch(self, rig: Rig) -> bool:
        """Return whether MuJoCo's contacts are needed for the next step. Call it before `at`."""
        self._unladen = None
        if self._stance is None or self._stance.grips:
            return True
        stance, data = Stance.of(rig, {}), rig.data
        travel = self._between.span(self._stance, stance, data.xpos)
        placed = (self._solids, data.geom_xmat.reshape(-1, 3, 3), data.geom_xpos)
        pairs, figures_m = pairs_in_reach(*placed, *self._counted(self._start), travel, _NEAR_M)
        self._unladen = stance, travel, pairs, figures_m
        return bool(rig.model.nflex or (figures_m[:, 0] <= _NEAR_M).any())

    def at(
        self, scene: Scene, rig: Rig, hands: Mapping[int, int]
    ) -> tuple[Truth, tuple[Touch, ...]]:
        """Return the truth at a step, and the collisions that are deeper on the way to it.

        `hands` gives the hand's body for each carried one.
        """
        if self._unladen and not hands:
            stance, travel, pairs, figures_m = self._unladen
        else:
            stance = Stance.of(rig, hands)
            travel = self._between.span(self._stance or stance, stance, scene.bodies.positions)
            pairs, figures_m = self._in_reach(scene, travel)
        before, self._stance = self._stance or stance, stance
        carried, self._carried = self._carried, scene.carried
        truth = self._truth(scene, pairs[figures_m[:, 0] <= _NEAR_M])
        depths_m = {_pair_of(t): _depth_of(t) for t in reversed(truth.touches) if not t.meant}
        at_the_ends, self._depths_m = (self._depths_m, depths_m), depths_m
        if stance.grips.keys() != before.grips.keys():
            # Between steps, the robot holds what it held at the last step.
            end = Stance.of(rig, {body: hand for body, (hand, _) in before.grips.items()})
            scene = replace(scene, carried=carried)
            travel = self._between.span(before, end, scene.bodies.positions)
            pairs, figures_m = self._in_reach(scene, travel)
        deepest: dict[frozenset[str], tuple[Touch, Scene]] = {}
        for touch, between in self._on_the_way(scene, pairs, *figures_m.T):
            pair = _pair_of(touch)
            known_m = [end[pair] + _APART_M for end in at_the_ends if pair in end]
            known_m += [_depth_of(deepest[pair][0])] if pair in deepest else []
            if not touch.meant and _depth_of(touch) > max(known_m, default=-1.0):
                deepest[pair] = replace(touch, between_steps=True), between
        self.met_in = dict(deepest.values())
        return truth, gravest_first(self.met_in)

    def _in_reach(self, scene: Scene, travel: StepTravel) -> tuple[Ints, Floats]:
        placed = (self._solids, scene.geoms.shapes.rotations, scene.geoms.shapes.positions)
        return pairs_in_reach(*placed, *self._counted(scene), travel, _NEAR_M)

    def _counted(self, scene: Scene) -> _Pairs:
        if (
            key := (frozenset(scene.carried.values()), scene.linkage.tied.tobytes())
        ) not in self._pairs:
            own, is_tested = pairs_that_count(scene, self._robot)
            self._pairs[key] = _Pairs(own, np.flatnonzero(is_tested.any(axis=0)), is_tested)
        return self._pairs[key]

    def _truth(self, scene: Scene, near: Ints) -> Truth:
        """Return the touches, reusing the last ones if nothing near has moved."""
        if scene.flexes:
            return truth_of(scene, find_contacts(scene, self._robot))
        if not len(near):
            return Truth()
        # A fixed base stands on its mount at every step.
        is_fixed = ~scene.bodies.welds[scene.geoms.bodies[near]].any(axis=1)
        moving = self._truth_of(scene, near[~is_fixed], "moving")
        fixed = self._truth_of(scene, near[is_fixed], "fixed")
        return Truth(
            touches=gravest_first([*moving.touches, *fixed.touches]),
            unproved=moving.unproved or fixed.unproved,
        )

    def _truth_of(self, scene: Scene, pairs: Ints, group: str) -> Truth:
        if not len(pairs):
            return Truth()
        shapes = scene.geoms.shapes
        arrays = (
            pairs,
            shapes.rotations[pairs],
            shapes.positions[pairs],
            scene.carried_geoms[pairs],
        )
        key = b"".join(each.tobytes() for each in arrays)
        if group not in self._known or key != self._known[group][0]:
            self._known[group] = key, truth_of(scene, find_contacts(scene, self._robot, pairs))
        return self._known[group][1]

    def _on_the_way(
        self, scene: Scene, pairs: Ints, last_m: Floats, closing_m: Floats
    ) -> Iterator[tuple[Touch, Scene]]:
        """Halve the step until each pair is proved to stay apart, or hardly closes."""
        may_meet = closing_m > np.where(last_m > 0, _APART_M, _MET_M)
        if not may_meet.any():
            return
        pairs, last_m, closing_m = pairs[may_meet], last_m[may_meet], closing_m[may_meet]
        first_m = self._gaps_at(0.0, pairs)
        touches_at_a_step = np.minimum(first_m, last_m) <= 0
        met_m = np.maximum(_MET_M, touches_at_a_step * closing_m / _MOST_POSES_MET)
        waiting = [(0.0, 1.0, np.arange(len(pairs)), first_m, last_m)]
        while waiting:
            start, end, among, first_m, last_m = waiting.pop()
            span_m = closing_m[among] * (end - start)
            finest_m = np.where(np.minimum(first_m, last_m) > 0, _APART_M, met_m[among])
            if not (is_open := (first_m + last_m <= span_m) & (span_m > finest_m)).any():
                continue
            middle, among = (start + end) / 2, among[is_open]
            gaps_m = self._gaps_at(middle, pairs[among])
            if len(met := pairs[among[gaps_m == 0]]):
                between = self._scene_between(scene)
                yield from ((t, between) for t in find_contacts(between, self._robot, met).touches)
            waiting += [
                (start, middle, among, first_m[is_open], gaps_m),
                (middle, end, among, gaps_m, last_m[is_open]),
            ]

    def _gaps_at(self, share: float, pairs: Ints) -> Floats:
        self._between.place(share)
        data = self._between.rig.data
        return gaps_of_pairs(self._solids, data.geom_xmat.reshape(-1, 3, 3), data.geom_xpos, pairs)

    def _scene_between(self, like: Scene) -> Scene:
        rig = self._between.rig
        rig.place_the_rest()
        rig.collide()
        intent = {name: getattr(like, name) for name in ("carried", "is_handling", "place_target")}
        return self._world.scene_of(rig.data, **intent)


def _pair_of(touch: Touch) -> frozenset[str]:
    return frozenset((touch.part, touch.other))


def _depth_of(touch: Touch) -> float:
    return touch.depth_m or 0.0
