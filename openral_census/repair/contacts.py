"""What the robot touches, and whether a pose adds to it."""

from itertools import combinations

import mujoco
import numpy as np

from openral_census.geometry.convex import separate
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from openral_census.robot.model import Robot
from openral_census.scenes.scene import Scene

# A wheel that rolls on along the floor keeps its depth only to rounding.
_DEPTH_ROUNDING_M = 1e-6

# Depth [m] by pair of bodies, the robot's first.
Touches = dict[tuple[int, int], float]


def touches(scene: Scene) -> Touches:
    """MuJoCo's contacts of the robot as it is placed now, with the world and with itself."""
    mujoco.mj_collision(scene.model, scene.data)
    contacts, is_robot = scene.data.contact, scene.binding.robot_bodies
    bodies = scene.geoms.bodies[contacts.geom]
    # A flex has no geom.
    kept = (contacts.dist <= 0) & is_robot[bodies].any(axis=1) & (contacts.geom >= 0).all(axis=1)
    found: Touches = {}
    for pair, gap_m in zip(bodies[kept].tolist(), contacts.dist[kept].tolist(), strict=True):
        first, second = sorted(pair, key=lambda body: (not is_robot[body], body))
        found[first, second] = max(found.get((first, second), 0.0), -gap_m)
    return found


def link_touches(scene: Scene, found: Touches) -> Touches:
    """Those between a checked link and the world."""
    links, is_robot = scene.binding.link_bodies.values(), scene.binding.robot_bodies
    return {
        pair: depth for pair, depth in found.items() if pair[0] in links and not is_robot[pair[1]]
    }


class ContactRule:
    """No new or deeper contact, and no checked link in the world.

    Link boxes that start apart also stay apart, since the kernel checks them against each other.
    Those on the two sides of one joint may meet.
    """

    def __init__(self, scene: Scene, robot: Robot, boxes: list[Pose]) -> None:
        self._scene = scene
        self._halves = [box.half_extents_m for box in robot.boxes]
        at_start = touches(scene)
        of_links = link_touches(scene, at_start)
        self._allowed = {pair: depth for pair, depth in at_start.items() if pair not in of_links}
        joined = [{joint.parent_link, joint.child_link} for joint in robot.manifest.joints]
        apart = [
            pair
            for pair in combinations(range(len(boxes)), 2)
            if {robot.boxes[i].link for i in pair} not in joined and not self._overlap(boxes, *pair)
        ]
        self._apart = np.array(apart, np.int64).reshape(-1, 2)
        self._radii_m = np.linalg.norm(self._halves, axis=1)[self._apart].sum(axis=1)

    def allows(self, boxes: list[Pose]) -> bool:
        """The scene as it is placed now, with its link boxes in any one frame."""
        for pair, depth_m in touches(self._scene).items():
            if depth_m > self._allowed.get(pair, -1.0) + _DEPTH_ROUNDING_M:
                return False
        centres = np.array([box.translation for box in boxes])[self._apart]
        near = np.linalg.norm(centres[:, 0] - centres[:, 1], axis=1) <= self._radii_m
        return not any(self._overlap(boxes, *pair) for pair in self._apart[near].tolist())

    def _overlap(self, boxes: list[Pose], first: int, second: int) -> bool:
        one, other = (Shape(Kind.BOX, self._halves[i], boxes[i]) for i in (first, second))
        return separate(one, other).lower_m <= 0
