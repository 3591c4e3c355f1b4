"""How the robot's bodies are joined: which overlaps are by design, and which parts are hands."""

import math
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from transforms3d.axangles import axangle2mat

from openral_census.geometry.arrays import Ints, Mask
from openral_census.geometry.convex import separate
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh, Shape
from openral_census.robot.model import Robot
from openral_census.scenes.binding import Binding
from openral_census.scenes.linkage import HINGE, SLIDE
from openral_census.scenes.scene import Scene
from openral_census.sim.hands import wrists_of
from openral_census.truth.certified import as_collided
from openral_census.truth.overlaps import Overlap

# Fingers that close on each other give by this much.
_WITHIN_A_HAND_M = 0.002
# Two bodies overlap by design if at most this many of so many random poses part them.
_POSES, _MOST_APART = 40, 2
_UNLIMITED_SLIDE_M = 1.0

# For each binding, whether two rigid bodies overlap in nearly every pose.
_always_overlap: WeakKeyDictionary[Binding, dict[tuple[int, int], bool]] = WeakKeyDictionary()


class Anatomy:
    def __init__(self, scene: Scene, robot: Robot) -> None:
        self._scene, self._robot = scene, robot
        self._welds = scene.bodies.welds

    @cached_property
    def hands(self) -> Ints:
        """For each body, the number of the hand that it is a part of, or -1."""
        scene = self._scene
        numbers = np.full(len(self._welds), -1)
        for number, joint in enumerate(wrists_of(self._robot.kinematics, scene.binding).values()):
            numbers[scene.bodies.under([int(scene.linkage.bodies[joint])])] = number
        return numbers

    def joined_to(self, body: int, others: Ints) -> Mask:
        """Return which bodies the model itself lets this one overlap.

        They are welded to it, joined to it by a moving parent's joint or an equality, or excluded.
        MuJoCo too collides a body with a parent that is fixed to the world.
        """
        welds, parents, linkage = self._welds, self._scene.bodies.parents, self._scene.linkage
        own, theirs = welds[body], welds[others]
        is_joined = theirs == own
        is_joined |= (theirs == welds[parents[own]]) & (theirs != 0)
        is_joined |= (welds[parents[theirs]] == own) & (own != 0)
        for pairs, one, many in (
            (linkage.excluded, body, others),
            (welds[linkage.tied], own, theirs),
        ):
            for first, second in pairs[(pairs == one).any(axis=1)].tolist():
                is_joined |= many == first + second - one
        return np.asarray(is_joined)

    def is_by_design(self, body: int, overlap: Overlap) -> bool:
        """Return whether an overlap of bodies that are not joined is still no collision."""
        assert overlap.geom is not None
        other = int(self._scene.geoms.bodies[overlap.geom])
        is_slight = overlap.depth_m is not None and overlap.depth_m <= _WITHIN_A_HAND_M
        if is_slight and self.hands[body] == self.hands[other] >= 0:
            return True
        known = _always_overlap.setdefault(self._scene.binding, {})
        pair = (int(self._welds[body]), int(self._welds[other]))
        if pair not in known:
            known[pair] = self._overlap_in_nearly_every_pose(*pair)
        return known[pair] and not self._is_in_the_way(body, overlap.geom)

    def joints_below(self, body: int, beside: int) -> list[int]:
        """Return the joints that move a body but not the one `beside`, from the root outward."""
        own, shared = self._lineage(body), self._lineage(beside)
        return [j for j, on in enumerate(self._scene.linkage.bodies.tolist()) if on in own - shared]

    def _lineage(self, body: int) -> set[int]:
        return {body, *self._lineage(int(self._scene.bodies.parents[body]))} if body else set()

    def _is_in_the_way(self, body: int, geom: int) -> bool:
        """Return whether a fixed geom is an obstacle, though it shares the base's body.

        A housing that always holds a link is on that link's axis, or else its contact is filtered
        out. Otherwise the simulated joint would grind against it for ever.
        """
        scene = self._scene
        if self._welds[scene.geoms.bodies[geom]] or geom not in scene.geoms_in_contact:
            return False
        for joint in self.joints_below(body, 0):
            ends = scene.linkage.anchors[joint] + np.outer([-10, 10], scene.linkage.axes[joint])
            axis = Shape(Kind.MESH, np.zeros(3), Pose(), Mesh.hull_of(ends))
            if separate(axis, as_collided(scene.geoms.shapes[geom])).lower_m == 0:
                return False
        return True

    def _overlap_in_nearly_every_pose(self, first: int, second: int) -> bool:
        scene = self._scene
        chains = self.joints_below(first, second), self.joints_below(second, first)
        if not all(scene.linkage.kinds[j] in (HINGE, SLIDE) for chain in chains for j in chain):
            return False
        own = scene.geoms.solid & scene.robot_geoms
        # A link with no solid geom is bound to its visual ones.
        own[[geom for geoms in scene.binding.link_geoms.values() for geom in geoms]] = True
        solids = [
            [as_collided(shape) for shape in scene.shapes_of(np.flatnonzero(own & of).tolist())]
            for of in (self._welds[scene.geoms.bodies] == weld for weld in (first, second))
        ]
        random, apart = np.random.default_rng(0), 0
        for _ in range(_POSES):
            motions = [self._random_motion(chain, random) for chain in chains]
            moved = [shape.moved(motions[1].inverse() @ motions[0]) for shape in solids[0]]
            apart += all(separate(a, b).lower_m > 0 for a in moved for b in solids[1])
            if apart > _MOST_APART:
                return False
        return True

    def _random_motion(self, joints: list[int], random: np.random.Generator) -> Pose:
        """Return how the end of a chain moves if each joint goes to a random place in its range."""
        linkage = self._scene.linkage
        motion = Pose()
        for joint in joints:
            slides = linkage.kinds[joint] == SLIDE
            most = _UNLIMITED_SLIDE_M if slides else math.pi
            step = random.uniform(*np.nan_to_num(linkage.travels[joint], neginf=-most, posinf=most))
            anchor, axis = linkage.anchors[joint], linkage.axes[joint]
            turn = np.eye(3) if slides else axangle2mat(axis, step)
            motion = motion @ Pose(turn, axis * step if slides else anchor - turn @ anchor)
        return motion
