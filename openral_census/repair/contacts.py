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

# Depth [m] by pair of geoms, the robot's first. One body may hold both a floor and a wall.
_Depths = dict[tuple[int, int], float]


def touches(scene: Scene) -> list[tuple[int, int]]:
    """The bodies that MuJoCo has in contact as the robot is placed now, the robot's first."""
    bodies = scene.geoms.bodies
    return list(dict.fromkeys((int(bodies[a]), int(bodies[b])) for a, b in _depths(scene)))


def a_link_touches(scene: Scene) -> bool:
    """Whether a checked link is in contact with the world."""
    return any(_is_link_on_world(scene, pair) for pair in _depths(scene))


def _depths(scene: Scene) -> _Depths:
    mujoco.mj_collision(scene.model, scene.data)
    contacts, is_robot = scene.data.contact, scene.robot_geoms
    geoms, gaps_m = contacts.geom, contacts.dist
    # A flex has no geom.
    kept = (gaps_m <= 0) & is_robot[geoms].any(axis=1) & (geoms >= 0).all(axis=1)
    found: _Depths = {}
    for pair, gap_m in zip(geoms[kept].tolist(), gaps_m[kept].tolist(), strict=True):
        first, second = sorted(pair, key=lambda geom: (not is_robot[geom], geom))
        found[first, second] = max(found.get((first, second), 0.0), -gap_m)
    return found


def _is_link_on_world(scene: Scene, pair: tuple[int, int]) -> bool:
    of_a_link = scene.geoms.bodies[pair[0]] in scene.binding.link_bodies.values()
    return of_a_link and not scene.robot_geoms[pair[1]]


class ContactRule:
    """No new or deeper contact, and no checked link in the world.

    Link boxes that start apart also stay apart, since the kernel checks them against each other.
    Those on the two sides of one joint may meet.
    """

    def __init__(self, scene: Scene, robot: Robot, boxes: list[Pose]) -> None:
        self._scene = scene
        self._halves = [box.half_extents_m for box in robot.boxes]
        at_start = _depths(scene).items()
        self._allowed = {pair: m for pair, m in at_start if not _is_link_on_world(scene, pair)}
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
        for pair, depth_m in _depths(self._scene).items():
            if depth_m > self._allowed.get(pair, -1.0) + _DEPTH_ROUNDING_M:
                return False
        centres = np.array([box.translation for box in boxes])[self._apart]
        near = np.linalg.norm(centres[:, 0] - centres[:, 1], axis=1) <= self._radii_m
        return not any(self._overlap(boxes, *pair) for pair in self._apart[near].tolist())

    def _overlap(self, boxes: list[Pose], first: int, second: int) -> bool:
        one, other = (Shape(Kind.BOX, self._halves[i], boxes[i]) for i in (first, second))
        return separate(one, other).lower_m <= 0
