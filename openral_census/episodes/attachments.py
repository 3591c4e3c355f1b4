"""What a deployment would tell the kernel of the objects that the robot holds."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from openral_census.base.errors import InputError
from openral_census.census.setup import Setup
from openral_census.geometry.arrays import as_vector
from openral_census.geometry.convex import extreme_points, tight_bounds
from openral_census.geometry.pose import PlainPose, Pose
from openral_census.geometry.shapes import Shape
from openral_census.kernel.caps import is_a_receptacle
from openral_census.robot.payload import (
    Payload,
    PlaceRegion,
    Primitive,
    Support,
)
from openral_census.scenes.binding import body_ids
from openral_census.scenes.loading import look_up
from openral_census.scenes.scene import Bodies, Scene
from openral_census.shapes.deriving.shapes import fit_shapes
from openral_census.sim.hands import Hand
from openral_census.sim.world import World
from openral_census.truth.certified import certified_gap

_RESTS_WITHIN_M = 0.001
# A surface that is steeper than 45 degrees supports nothing.
_MIN_UPWARD = 0.7
# An object may be pushed for this many steps before it is held.
_RECALLED_STEPS = 20


class PayloadDeclarer:
    """Declares held objects to the kernel. Call `declare` for each step, in order."""

    def __init__(self, world: World, setup: Setup, place: str | None) -> None:
        self._setup = setup
        self._place = place
        self.target = look_up("--place body", place, body_ids(world.model)) if place else None
        self._primitives: dict[int, tuple[Primitive, ...]] = {}
        self._supports: dict[int, Support | None] = {}
        self._on_target: set[int] = set()
        self._recent: deque[Bodies] = deque(maxlen=_RECALLED_STEPS)
        self._picks: deque[tuple[int, Pose]] = deque(maxlen=4 * _RECALLED_STEPS)
        self._target_shapes: dict[int, Primitive] = {}
        if self.target is not None:
            self._region(world.at())

    def declare(
        self, scene: Scene, held: Mapping[int, Hand], step: int
    ) -> tuple[Scene, list[Payload]]:
        """Return the scene with the held objects marked as carried, and a payload for each."""
        if picked_from := self._picked_from(scene, held):
            scene = replace(scene, picked_from=picked_from)
        self._supports = {body: found for body, found in self._supports.items() if body in held}
        self._on_target &= held.keys()
        if not held:
            return scene, []
        base_from_links = self._setup.model.kinematics.base_from_links(scene.joint_positions)
        region = None if self.target is None else self._region(scene)
        payloads = {
            body: Payload(
                object_id=scene.body_name(body),
                link=hand.link,
                touch_links=hand.touch_links,
                link_from_object=PlainPose.of(
                    (scene.odom_from_base @ base_from_links[hand.link]).inverse()
                    @ scene.odom_from_body(body)
                ),
                primitives=self._primitives_of(scene, body),
                support=self._support_of(scene, body, step),
                place=region,
            )
            for body, hand in held.items()
        }
        carried = {payload.name: body for body, payload in payloads.items()}
        return replace(scene, carried=carried), list(payloads.values())

    def _picked_from(self, scene: Scene, held: Mapping[int, Hand]) -> tuple[tuple[int, Pose], ...]:
        """Return where the last few objects were before they were held, as the map may recall."""
        for body in held.keys() - self._supports.keys():
            poses = (Pose(each.rotations[body], each.positions[body]) for each in self._recent)
            distinct = {pose.rows.round(3).tobytes(): pose for pose in poses}
            self._picks += [(body, pose) for pose in distinct.values()]
        self._recent.append(scene.bodies)
        return tuple(self._picks)

    def _primitives_of(self, scene: Scene, body: int) -> tuple[Primitive, ...]:
        """Return the object's primitives.

        One with joints of its own is fitted again at each step.
        """
        geoms = scene.solid_geoms_under(body)
        if (
            body not in self._primitives
            or len(set(scene.bodies.welds[scene.geoms.bodies[geoms]])) > 1
        ):
            body_from_odom = scene.odom_from_body(body).inverse()
            own = [shape.moved(body_from_odom) for shape in scene.shapes_of(geoms)]
            shapes = fit_shapes(scene.body_name(body), own)
            if not self._setup.profile.kernel.tight_geometry:
                shapes = [replace(each, tight=None) for each in shapes]
            self._primitives[body] = tuple(map(Primitive.of, shapes))
        return self._primitives[body]

    def _support_of(self, scene: Scene, body: int, step: int) -> Support | None:
        """Return what supports the object: its pick surface, or the target once it rests there."""
        if body not in self._supports:
            others = set(scene.solid_world_geoms.tolist()) - set(scene.solid_geoms_under(body))
            self._supports[body] = self._resting_on(scene, body, sorted(others), step)
        if self.target is not None:
            found = self._resting_on(scene, body, scene.solid_geoms_under(self.target), step)
            if found and body not in self._on_target:
                self._supports[body] = found
            (self._on_target.add if found else self._on_target.discard)(body)
        return self._supports[body]

    def _resting_on(
        self, scene: Scene, body: int, geoms: Sequence[int], step: int
    ) -> Support | None:
        rules = self._setup.profile.kernel
        # Overlapping shapes have no normal, so the object is lifted before it is measured.
        lift_m = 2 * rules.max_support_penetration_m
        own = scene.solid_geoms_under(body)
        lower, upper = scene.geom_bounds
        reach = (lower[geoms] <= upper[own].max(axis=0) + _RESTS_WITHIN_M) & (
            upper[geoms] >= lower[own].min(axis=0) - _RESTS_WITHIN_M
        )
        lifted = [
            shape.moved(Pose(translation=np.array([0, 0, lift_m])))
            for shape in scene.shapes_of(own)
        ]
        for geom in np.array(geoms, np.int64)[reach.all(axis=1)].tolist():
            found = certified_gap(lifted, scene.geoms.shapes.select(np.array([geom])))
            if found is None or not found.gap_m:
                continue
            apart = found.nearest.separation
            object_from_odom = scene.odom_from_body(body).inverse()
            sunk_m = -apart.normal[2] * lift_m - found.gap_m
            if (
                -apart.normal[2] < _MIN_UPWARD
                or not -_RESTS_WITHIN_M <= sunk_m <= rules.max_support_penetration_m
            ):
                continue
            normal = object_from_odom.rotation @ -apart.normal
            # Take the point under the object's middle: between flat faces the nearest is arbitrary.
            outline = [extreme_points(each.shape) for each in self._primitives_of(scene, body)]
            middle = np.concatenate([points for points, _ in outline]).mean(axis=0)
            point = middle + normal * ((object_from_odom.apply(apart.on_second) - middle) @ normal)
            radius_m = max(
                np.linalg.norm(np.cross(points - point, normal), axis=1).max() + pad_m
                for points, pad_m in outline
            )
            if radius_m <= rules.max_patch_radius_m:
                name = scene.body_name_of(geom)
                return Support(
                    name,
                    as_vector(point),
                    as_vector(normal),
                    float(radius_m),
                    max(float(sunk_m), 0.0),
                    step,
                )
        return None

    def _region(self, scene: Scene) -> PlaceRegion:
        """Return the place region: the box round the target's solid geoms, on the target's axes."""
        assert self._place is not None and self.target is not None
        if not (geoms := scene.solid_geoms_under(self.target)):
            raise InputError(f"--place {self._place}: has nothing solid")
        odom_from_target = scene.odom_from_body(self.target)
        base_from_odom = scene.odom_from_base.inverse()
        shapes = scene.shapes_of(geoms)
        bounds = np.concatenate(
            [tight_bounds(each.moved(odom_from_target.inverse())) for each in shapes]
        )
        centre = (
            base_from_odom
            @ odom_from_target
            @ Pose(translation=(bounds.min(axis=0) + bounds.max(axis=0)) / 2)
        )
        region = PlaceRegion(
            self._place,
            Primitive("box", as_vector(np.ptp(bounds, axis=0) / 2), PlainPose.of(centre)),
        )
        if not is_a_receptacle(region, self._setup.profile.kernel):
            raise InputError(
                f"--place {self._place}: is over 3 m or 8 cubic metres, which the kernel refuses"
            )
        geometry = (
            self._in_base(geom, shape.moved(base_from_odom))
            for geom, shape in zip(geoms, shapes, strict=True)
        )
        return replace(region, geometry=tuple(geometry))

    def _in_base(self, geom: int, shape: Shape) -> Primitive:
        if geom not in self._target_shapes:
            (fitted,) = fit_shapes(str(self._place), [replace(shape, frame_from_shape=Pose())])
            self._target_shapes[geom] = Primitive.of(replace(fitted, tight=None))
        own = self._target_shapes[geom]
        return replace(own, pose=PlainPose.of(shape.frame_from_shape @ own.shape.frame_from_shape))
