"""The grasp that OpenRAL's runner would declare, where the kernel has that exemption."""

import math
from collections.abc import Mapping

import numpy as np

from openral_census.census.setup import Setup
from openral_census.episodes.holding import HeldObjects
from openral_census.geometry.arrays import Floats, as_vector
from openral_census.geometry.convex import tight_bounds
from openral_census.geometry.pose import PlainPose, Pose
from openral_census.kernel.exemptions import Grasp, Region
from openral_census.robot.payload import Primitive
from openral_census.scenes.scene import Scene
from openral_census.sim.hands import Hand

# An object this near to the fingertips is about to be held.
_REACHED_M = 0.1


class Grasps:
    """Declares grasps as OpenRAL's runner would. Call `declared` for each step, in order."""

    def __init__(self, setup: Setup, holding: HeldObjects) -> None:
        self._rules, self._objects = setup.profile.kernel, holding.objects
        allowed = self._rules.grasp_links
        fingers = ((h, tuple(n for n in h.touch_links if n in allowed)) for h in holding.hands)
        self._fingers = {hand: links for hand, links in fingers if links}
        # The box holds the centre of every cell that the object's surface can fill.
        self._padding_m = (
            setup.cell_m * math.sqrt(3) * (0.5 + (setup.profile.bridge.rule == "overlap"))
        )
        self._boxes: dict[int, Floats] = {}
        self._last: tuple[int, Grasp] | None = None

    def declared(self, scene: Scene, held: Mapping[int, Hand], step: int) -> Grasp | None:
        """Return the grasp of the object nearest to a free hand. It stays while that is held."""
        if self._last and self._last[0] in held:
            return self._last[1]
        # An object that is already held, but was never declared, ranks as the nearest.
        reaches = [
            (-1.0 if held.get(body) is hand else self._gap_m(scene, hand, body), body, hand)
            for hand in self._fingers
            for body in self._objects
            if held.get(body) is hand or not (body in held or hand in held.values())
        ]
        self._last = None
        if reaches and (nearest := min(reaches, key=lambda each: each[0]))[0] <= _REACHED_M:
            self._last = nearest[1], self._grasp_of(scene, *nearest[1:], step)
        return self._last[1] if self._last else None

    def _gap_m(self, scene: Scene, hand: Hand, body: int) -> float:
        tips = scene.odom_from_body(hand.body).apply(hand.body_from_tips.translation)
        at = scene.odom_from_body(body).inverse().apply(tips)
        return float(np.linalg.norm(at - np.clip(at, *self._box_of(scene, body))))

    def _box_of(self, scene: Scene, body: int) -> Floats:
        """Return the corners of the box round an object, on its own axes."""
        if body not in self._boxes:
            back = scene.odom_from_body(body).inverse()
            shapes = scene.shapes_of(scene.solid_geoms_under(body))
            corners = np.concatenate([tight_bounds(each.moved(back)) for each in shapes])
            self._boxes[body] = np.array([corners.min(axis=0), corners.max(axis=0)])
        return self._boxes[body]

    def _grasp_of(self, scene: Scene, body: int, hand: Hand, step: int) -> Grasp:
        lower, upper = self._box_of(scene, body)
        middle = scene.odom_from_body(body) @ Pose(translation=(lower + upper) / 2)
        half_m = as_vector((upper - lower) / 2 + self._padding_m)
        box = Primitive("box", half_m, PlainPose.of(scene.odom_from_base.inverse() @ middle))
        name, stamp_ns = scene.body_name(body), step + 1
        return Grasp(
            target=name,
            object_id=name,
            links=self._fingers[hand],
            stamp_ns=stamp_ns,
            timeout_s=self._rules.max_grasp_timeout_s,
            region=Region(box, stamp_ns),
        )
