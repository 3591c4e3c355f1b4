"""The touches that are meant: a robot stands on something, and handles things."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from openral_census.geometry.convex import tight_bounds
from openral_census.geometry.pose import Pose
from openral_census.kernel.trip import Meant
from openral_census.robot.model import Robot
from openral_census.scenes.linkage import FREE, HINGE
from openral_census.scenes.scene import Scene
from openral_census.truth.anatomy import Anatomy
from openral_census.truth.certified import as_collided, separate_as_collided
from openral_census.truth.overlaps import SUNK_M, Overlap, meets_line, overlaps_between, top_of
from openral_census.truth.parts import Part

_LIFT_BEYOND_M = _LEVEL_M = 0.001
# A base's hull fills the slots that its rails and brackets lie in.
_RAIL_M = 0.03
# A wheel turns without limit, and may be steered or sprung too.
_MOST_JOINTS_OF_A_WHEEL = 2


class MeantTouches:
    def __init__(
        self, scene: Scene, robot: Robot, anatomy: Anatomy, parts: Mapping[str, Part]
    ) -> None:
        self._scene, self._robot, self._anatomy, self._parts = scene, robot, anatomy, parts

    def of(self, name: str, overlap: Overlap) -> Meant | None:
        """Return why a part's overlap with the world is meant, or None if it is a collision."""
        scene, part = self._scene, self._parts[name]
        if overlap.geom is None:
            return None
        is_on_the_move = scene.bodies.welds[scene.geoms.bodies[overlap.geom]]
        if not scene.bodies.welds[scene.geoms.bodies[part.geoms]].any():
            is_mounted = not is_on_the_move and (
                overlap.is_shallow or self._is_a_rail(part, overlap.geom)
            )
            may_be_let_in = overlap.is_shallow or not is_on_the_move
            is_standing = is_mounted or (may_be_let_in and self._is_over(part, overlap.geom))
            return "standing" if is_standing else None
        if not overlap.is_shallow:
            return None
        if name in scene.carried:
            return "handling" if self._is_put_on(part.geoms, overlap) else None
        if self._is_a_wheel_or_foot(part) and self._stands_on(part, overlap):
            return "standing"
        # A mocap body moves, but does not give way to a hand.
        gives_way = scene.is_handling and is_on_the_move in scene.linkage.bodies
        return "handling" if gives_way and self.is_hand(part) else None

    def of_a_load(self, geoms: list[int], overlap: Overlap) -> Meant | None:
        """Return why a carried object's overlap with the robot or another is meant, or None."""
        scene, other = self._scene, overlap.geom
        assert other is not None
        if not overlap.is_shallow:
            return None
        is_held = (self._anatomy.hands[scene.geoms.bodies[[geoms[0], other]]] >= 0).any()
        is_on_it = scene.carried_geoms[geoms[0]] and self._is_put_on(geoms, overlap)
        is_under_it = scene.carried_geoms[other] and all(
            self._is_put_on([other], each)
            for each in overlaps_between(scene, [other], np.array(geoms)).found
        )
        return "handling" if is_held or is_on_it or is_under_it else None

    def is_hand(self, part: Part) -> bool:
        return bool((self._anatomy.hands[self._scene.geoms.bodies[part.geoms]] >= 0).all())

    def _is_a_rail(self, part: Part, geom: int) -> bool:
        """Return whether a geom is so low on a fixed part that the part is bolted over it."""
        foot_m, top_m = self._heights_m(part.geoms)
        return top_of(self._scene.geoms.shapes[geom]) <= foot_m + min(_RAIL_M, (top_m - foot_m) / 4)

    def _is_over(self, part: Part, geom: int) -> bool:
        """Return whether a geom is of a fixed part's mount: the top of what is under its foot."""
        shapes = self._scene.geoms.shapes
        foot_m, top_m = self._heights_m(part.geoms)
        if (level_m := top_of(shapes[geom])) >= (foot_m + top_m) / 2:
            return False
        lowest = [own for own in part.geoms if self._heights_m([own])[0] <= foot_m + SUNK_M]
        x, y, _ = shapes.positions[lowest].mean(axis=0)
        ends = np.array([[x, y, foot_m - SUNK_M], [x, y, foot_m + SUNK_M]])
        world = self._scene.solid_world
        under = (world[index] for index in world.reaching(*ends).tolist())
        return any(meets_line(s, ends) and abs(top_of(s) - level_m) <= _LEVEL_M for s in under)

    def _is_put_on(self, geoms: list[int], overlap: Overlap) -> bool:
        scene = self._scene
        assert overlap.geom is not None
        targets = () if scene.place_target is None else [scene.place_target]
        is_the_target = scene.bodies.under(targets)[scene.geoms.bodies[overlap.geom]]
        return bool(is_the_target) or self._rests_on(geoms, overlap)

    def _stands_on(self, part: Part, overlap: Overlap) -> bool:
        """Return whether a part rests on a surface, and touches it only with its lowest geoms."""
        floor_m = self._heights_m(part.geoms)[0] + SUNK_M
        raised = [geom for geom in part.geoms if self._heights_m([geom])[0] > floor_m]
        if raised and overlaps_between(self._scene, raised, np.array([overlap.geom])).found:
            return False
        return self._rests_on(part.geoms, overlap)

    def _rests_on(self, geoms: list[int], overlap: Overlap) -> bool:
        """Return whether the surface is under the geoms, and no steeper than 45 degrees."""
        assert overlap.geom is not None
        if overlap.depth_m is None:
            return False
        lift = Pose(translation=(0.0, 0.0, overlap.depth_m * math.sqrt(2) + _LIFT_BEYOND_M))
        surface = self._scene.geoms.shapes[overlap.geom]
        lifted = (as_collided(shape).moved(lift) for shape in self._scene.shapes_of(geoms))
        return all(separate_as_collided(shape, surface).lower_m > 0 for shape in lifted)

    def _is_a_wheel_or_foot(self, part: Part) -> bool:
        scene = self._scene
        if part.stands_on_floor:
            return not self._is_a_gripper(part)
        if not scene.bodies.welds[scene.binding.base_body]:
            return False
        if self._heights_m(part.geoms)[0] > self._ground_m + SUNK_M:
            return False
        if self._is_a_wheel(part) or not self._joints_from_base(part):
            return True
        # Only a robot that floats, and has no wheels, stands on its limbs.
        floats = FREE in scene.linkage.kinds[self._anatomy.joints_below(scene.binding.base_body, 0)]
        rolls = any(map(self._is_a_wheel, self._own_parts))
        return floats and not (rolls or self._is_a_gripper(part))

    def _is_a_wheel(self, part: Part) -> bool:
        linkage = self._scene.linkage
        joints = self._joints_from_base(part)
        if not 0 < len(joints) <= _MOST_JOINTS_OF_A_WHEEL:
            return False
        spins = linkage.kinds[joints[-1]] == HINGE and np.isinf(linkage.travels[joints[-1]]).all()
        return bool(spins) and self._heights_m(part.geoms)[0] <= self._ground_m + SUNK_M

    def _is_a_gripper(self, part: Part) -> bool:
        scene, hands = self._scene, self._anatomy.hands
        links = self._robot.kinematics.links
        fingers = [
            scene.linkage.bodies[joint]
            for link, joint in scene.binding.link_joints.items()
            if (drive := links[link].drive) and drive.joint.role == "gripper"
        ]
        return self.is_hand(part) and hands[scene.geoms.bodies[part.geoms[0]]] in hands[fingers]

    def _joints_from_base(self, part: Part) -> list[int]:
        scene = self._scene
        body = int(scene.geoms.bodies[part.geoms[0]])
        return self._anatomy.joints_below(body, scene.binding.base_body)

    @property
    def _own_parts(self) -> list[Part]:
        return [part for name, part in self._parts.items() if name not in self._scene.carried]

    @cached_property
    def _ground_m(self) -> float:
        """The height of the robot's lowest point."""
        return min(self._heights_m(part.geoms)[0] for part in self._own_parts)

    def _heights_m(self, geoms: list[int]) -> tuple[float, float]:
        heights_m = np.array([tight_bounds(s) for s in self._scene.shapes_of(geoms)])[:, :, 2]
        return float(heights_m.min()), float(heights_m.max())
