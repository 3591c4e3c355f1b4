"""Which objects the robot holds at each step."""

from collections import defaultdict
from itertools import combinations

import mujoco
import numpy as np

from openral_census.base.errors import InputError
from openral_census.episodes.options import Carry
from openral_census.geometry.arrays import Floats
from openral_census.scenes.binding import bodies_below, body_ids
from openral_census.scenes.loading import look_up
from openral_census.scenes.scene import Scene
from openral_census.sim.hands import Hand, hands_of
from openral_census.sim.world import World
from openral_census.truth.certified import certified_gap

_PRESSED_WITHIN_M = 0.001
_KEPT_WITHIN_M = 0.005
# The cosine between two opposed pushes, which are at least 120 degrees apart.
_OPPOSED_COSINE = -0.5


class HeldObjects:
    """Tracks which objects the robot holds. Call `at` for each step, in order."""

    def __init__(self, world: World, given: tuple[Carry, ...] | None) -> None:
        mj = world.model
        self.hands = hands_of(world)
        self._given = None if given is None else [(_object(world, c.body), c) for c in given]
        if given and not self.hands:
            raise InputError("--carry: the robot has no arm joint, so no hand")
        free = mj.jnt_bodyid[mj.jnt_type == int(mujoco.mjtJoint.mjJNT_FREE)]
        roots = mj.body_rootid[mj.geom_bodyid]
        is_object = np.isin(roots, free) & ~world.binding.robot_bodies[roots]
        self._object_of = np.where(is_object, roots, 0)
        solid = set(self._object_of[world.geoms.solid].tolist()) - {0}
        self.objects = sorted(solid if self._given is None else {body for body, _ in self._given})
        """The top bodies of what may be held."""
        self._of_a_hand = np.any([np.zeros(mj.ngeom), *(h.geoms for h in self.hands)], axis=0)
        self._welds = mj.body_weldid[mj.geom_bodyid]
        self._held: dict[int, Hand] = {}

    def at(self, scene: Scene, data: mujoco.MjData, step: int) -> dict[int, Hand]:
        """Return the hand that holds each object at this step, keyed by the object's top body."""
        held = self._held
        if self._given is None:
            pinched = self._pinched(data)
            self._held = pinched | {
                body: hand
                for body, hand in held.items()
                if pinched.get(body) is hand or self._is_kept(scene, body, hand)
            }
        else:
            bodies = (body for body, carry in self._given if carry.covers(step))
            self._held = {body: held.get(body) or self._nearest(scene, body) for body in bodies}
        return self._held

    def _pinched(self, data: mujoco.MjData) -> dict[int, Hand]:
        """Return the objects pressed from opposite sides by two moving parts of one hand."""
        if not data.ncon:
            return {}
        contacts = data.contact
        pushes = defaultdict[tuple[int, Hand], list[tuple[int, Floats]]](list)
        pairs = contacts.geom.reshape(-1, 2)
        near = (contacts.dist <= _PRESSED_WITHIN_M) & (pairs >= 0).all(axis=1)
        near &= self._of_a_hand[pairs].any(axis=1)
        for pair, frame in zip(contacts.geom[near].tolist(), contacts.frame[near], strict=True):
            for (own, other), push in ((pair, frame[:3]), (pair[::-1], -frame[:3])):
                for hand in self.hands if self._object_of[other] else ():
                    if hand.geoms[own]:
                        pushes[int(self._object_of[other]), hand].append((self._welds[own], push))
        return {
            body: hand
            for (body, hand), found in pushes.items()
            if any(a != b and u @ v <= _OPPOSED_COSINE for (a, u), (b, v) in combinations(found, 2))
        }

    def _is_kept(self, scene: Scene, body: int, hand: Hand) -> bool:
        """Return whether two parts of the hand are still near the object, as contacts flicker."""
        held = scene.geoms.shapes.select(np.array(scene.solid_geoms_under(body)))
        parts = (
            np.flatnonzero(hand.geoms & (self._welds == weld))
            for weld in set(self._welds[hand.geoms])
        )
        gaps = (certified_gap(scene.shapes_of(geoms.tolist()), held) for geoms in parts)
        return sum(gap is not None and gap.lower_m <= _KEPT_WITHIN_M for gap in gaps) >= 2

    def _nearest(self, scene: Scene, body: int) -> Hand:
        at = scene.bodies.positions
        return min(self.hands, key=lambda hand: float(np.linalg.norm(at[hand.body] - at[body])))


def _object(world: World, name: str) -> int:
    body = look_up("--carry body", name, body_ids(world.model))
    solids = bodies_below(world.model, [body])[world.geoms.bodies] & world.geoms.solid
    if world.binding.robot_bodies[body] or not solids.any() or not world.at().bodies.welds[body]:
        raise InputError(
            f"--carry {name}: expected a solid body that can move, and is not the robot's"
        )
    return body
