"""How the robot's bodies are joined: which overlaps are by design, and which parts are hands."""

import math
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from transforms3d.axangles import axangle2mat

from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.geometry.convex import furthest_point, separate
from openral_census.geometry.penetration import penetration_m
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Shape
from openral_census.robot.model import Robot
from openral_census.scenes.binding import Binding
from openral_census.scenes.linkage import HINGE, SLIDE, is_a_telescope
from openral_census.scenes.scene import Scene
from openral_census.sim.hands import wrists_of
from openral_census.truth.certified import as_collided
from openral_census.truth.overlaps import SUNK_M, Overlap, meets_line, overlaps_between

# Fingers that close on each other give by this much, and a link's hull is about this loose.
_SLIGHT_M = 0.002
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

    def joined(self, bodies: Ints) -> Mask:
        """Return, for each two of these bodies, whether the model itself lets them overlap.

        They are welded, joined by a moving parent's joint or an equality, or excluded. MuJoCo too
        collides a body with a parent that is fixed to the world.
        """
        welds, parents, linkage = self._welds, self._scene.bodies.parents, self._scene.linkage
        own = welds[bodies]
        is_joined = (own[:, None] == own) | ((welds[parents[own]][:, None] == own) & (own != 0))
        # All fixed bodies share one weld, but a tie to one of them does not tie the others.
        rigid = np.where(welds == 0, np.arange(len(welds)), welds)
        is_joined |= among_pairs(bodies, linkage.excluded)
        is_joined |= among_pairs(rigid[bodies], rigid[linkage.tied])
        return np.asarray(is_joined | is_joined.T)

    def is_by_design(self, geoms: list[int], overlap: Overlap) -> bool:
        """Return whether a body's overlap with one that it is not joined to is no collision."""
        assert overlap.geom is not None
        body, other = self._scene.geoms.bodies[[geoms[0], overlap.geom]].tolist()
        depth_m = math.inf if overlap.depth_m is None else overlap.depth_m
        is_in_one_hand = self.hands[body] == self.hands[other] >= 0
        is_masked = self._is_masked(geoms, overlap.geom)
        if depth_m <= _SLIGHT_M and (is_in_one_hand or is_masked):
            return True
        if is_in_one_hand and depth_m <= self._depth_as_drawn_m(geoms, overlap.geom) + _SLIGHT_M:
            return True
        if is_masked and self._are_nested(geoms, overlap.geom):
            return True
        known = _always_overlap.setdefault(self._scene.binding, {})
        pair = (int(self._welds[body]), int(self._welds[other]))
        if pair not in known:
            known[pair] = self._overlap_in_nearly_every_pose(*pair)
        if not known[pair]:
            return False
        if not self._welds[body]:
            seen_from_it = overlaps_between(self._scene, [overlap.geom], np.array(geoms))
            return all(self._is_a_housing(other, each) for each in seen_from_it.found)
        return bool(self._welds[other]) or self._is_a_housing(body, overlap)

    def joints_below(self, body: int, beside: int) -> list[int]:
        """Return the joints that move a body but not the one `beside`, from the root outward."""
        own, shared = self._lineage(body), self._lineage(beside)
        return [j for j, on in enumerate(self._scene.linkage.bodies.tolist()) if on in own - shared]

    def _lineage(self, body: int) -> set[int]:
        return {body, *self._lineage(int(self._scene.bodies.parents[body]))} if body else set()

    def _is_masked(self, geoms: list[int], other: int) -> bool:
        """Return whether both are moving parts that the model's masks keep from colliding."""
        scene = self._scene
        pairs = scene.linkage.paired
        is_paired = np.isin(pairs[(pairs == other).any(axis=1)], geoms).any()
        collides = (scene.linkage.masks[geoms] & scene.linkage.masks[other, ::-1]).any()
        move = self._welds[scene.geoms.bodies[[geoms[0], other]]].all()
        return bool(move and not (collides or is_paired))

    def _are_nested(self, geoms: list[int], other: int) -> bool:
        """Return whether two are sections of a telescope, whose outer one holds the next too."""
        scene, linkage = self._scene, self._scene.linkage
        first, second = scene.geoms.bodies[[geoms[0], other]].tolist()
        chains = self.joints_below(first, second), self.joints_below(second, first)
        joints = [*chains[0], *chains[1]]
        if all(chains) or not is_a_telescope(linkage.kinds[joints], linkage.axes[joints]):
            return False
        met = overlaps_between(scene, [other], np.array(geoms)).found
        outer = [other] if chains[0] else [each.geom for each in met if each.geom is not None]
        is_next = self._welds[scene.geoms.bodies] == linkage.bodies[joints[0]]
        section = np.flatnonzero(is_next & scene.geoms.solid)
        return all(overlaps_between(scene, [geom], section).found for geom in outer)

    def _depth_as_drawn_m(self, geoms: list[int], other: int) -> float:
        """Return how deep a geom is in others where the model draws them, as at a linkage's pin."""
        scene = self._scene
        first, second = scene.geoms.bodies[[geoms[0], other]].tolist()
        chains = self.joints_below(first, second), self.joints_below(second, first)
        if not all(scene.linkage.kinds[j] in (HINGE, SLIDE) for chain in chains for j in chain):
            return 0.0
        own, theirs = (self._motion(chain, -scene.linkage.moved[chain]) for chain in chains)
        shape = as_collided(scene.geoms.shapes[other]).moved(own.inverse() @ theirs)
        met = (
            s for s in map(as_collided, scene.shapes_of(geoms)) if not separate(s, shape).upper_m
        )
        return min(max((penetration_m(s, shape) or 0.0 for s in met), default=0.0), SUNK_M)

    def _is_a_housing(self, body: int, overlap: Overlap) -> bool:
        """Return whether a fixed geom that always holds a body is built round its joint.

        A wall or a crate can be fixed to the base too. So a geom of no link must be on the joint's
        axis, and hold the body either slightly, or by one end and with their contact filtered out.
        """
        scene, geom = self._scene, overlap.geom
        assert geom is not None
        shape = as_collided(scene.geoms.shapes[geom])
        is_of_a_link = any(geom in geoms for geoms in scene.binding.link_geoms.values())
        pairs = scene.contact_geoms[(scene.contact_geoms == geom).any(axis=1)]
        is_filtered = body not in scene.geoms.bodies[pairs]
        if is_of_a_link and is_filtered:
            return True
        joints = [j for j in self.joints_below(body, 0) if self._is_on_the_axis(shape, j)]
        if not joints:
            return False
        if is_of_a_link or overlap.is_shallow:
            return True
        is_above_it = scene.geoms.bodies[geom] in self._lineage(body)
        # A derived robot's base is never furniture, since deriving leaves so wide a base in the
        # world.
        is_a_base = self._robot.is_derived_from_a_scene
        return (
            is_filtered
            and is_above_it
            and (is_a_base or self._holds_one_end(shape, body, joints[0]))
        )

    def _holds_one_end(self, shape: Shape, body: int, joint: int) -> bool:
        """Return whether a shape is round an end of a body along a joint's axis, not its middle."""
        scene = self._scene
        anchor, axis = scene.linkage.anchors[joint], scene.linkage.axes[joint]
        own = scene.shapes_of(np.flatnonzero(scene.geoms.bodies == body).tolist())
        along_m = [(furthest_point(s, way) - anchor) @ axis for s in own for way in (axis, -axis)]
        first, middle, last = (
            meets_line(shape, anchor + np.outer([at_m, at_m], axis))
            for at_m in np.linspace(min(along_m), max(along_m), 3)
        )
        return (first or last) and not middle

    def _is_on_the_axis(self, shape: Shape, joint: int) -> bool:
        linkage = self._scene.linkage
        ends = linkage.anchors[joint] + np.outer([-10, 10], linkage.axes[joint])
        return meets_line(shape, ends)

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
        linkage, steps = self._scene.linkage, []
        for joint in joints:
            most = _UNLIMITED_SLIDE_M if linkage.kinds[joint] == SLIDE else math.pi
            travel = np.nan_to_num(linkage.travels[joint], neginf=-most, posinf=most)
            steps.append(random.uniform(*travel))
        return self._motion(joints, np.array(steps))

    def _motion(self, joints: list[int], steps: Floats) -> Pose:
        """Return how the end of a chain moves if each joint moves by its step."""
        linkage = self._scene.linkage
        motion = Pose()
        for joint, step in zip(joints, steps.tolist(), strict=True):
            slides = linkage.kinds[joint] == SLIDE
            anchor, axis = linkage.anchors[joint], linkage.axes[joint]
            turn = np.eye(3) if slides else axangle2mat(axis, step)
            motion = motion @ Pose(turn, axis * step if slides else anchor - turn @ anchor)
        return motion


def among_pairs(items: Ints, pairs: Ints) -> Mask:
    """Return, for each two items, whether they are one of the pairs, in that order."""
    first, second = (items[:, None] == pairs[:, side] for side in (0, 1))
    return np.asarray(first @ second.T)
