"""Whether a fix still serves the task: where the hand is, and what it can see and reach."""

from dataclasses import replace

import mujoco
import numpy as np

from openral_census.base.errors import InputError, unknown_name
from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Floats, Ints
from openral_census.geometry.pose import Pose
from openral_census.geometry.rays import Pinhole, cast_rays
from openral_census.geometry.shapes import Kind
from openral_census.mapping.camera import depth_camera
from openral_census.records.repair import DEFAULT_TARGET
from openral_census.repair.joints import Joints
from openral_census.scenes.binding import bodies_below
from openral_census.scenes.loading import names_of
from openral_census.sim.hands import Hand, hand_at, hands_of
from openral_census.sim.rig import Seed
from openral_census.sim.world import World

_VIEW_RAYS = 48
_REACHED_M = 0.01
_IK_STARTS = 6


def hand_of(world: World) -> Hand:
    """Return the last arm's hand. A robot with no arm is all hand."""
    assert world.robot is not None
    hands = hands_of(world)
    return hands[-1] if hands else hand_at(world, world.robot.base_frame, world.binding.base_body)


def find_target(world: World, name: str | None) -> int | None:
    bodies = names_of(world.model, mujoco.mjtObj.mjOBJ_BODY, world.model.nbody)
    valid = {
        key: body for key, body in bodies.items() if body and not world.binding.robot_bodies[body]
    }
    if name is not None and name not in valid:
        raise InputError(f"{world.state.origin}: {unknown_name('target body', name, valid)}")
    return valid.get(name or DEFAULT_TARGET)


class TaskObject:
    """The task's object, and whether the robot can see and reach it. A call may move the rig."""

    def __init__(self, setup: Setup, joints: Joints, hand: Hand, body: int) -> None:
        self._setup, self._joints, self._hand = setup, joints, hand
        self._model = joints.world.model
        self._data = joints.rig.data
        scene = joints.world.at()
        geoms = scene.geoms
        own = bodies_below(self._model, [body])[geoms.bodies]
        drawn = geoms.opaque & (geoms.shapes.kinds != Kind.PLANE)
        self._own = np.flatnonzero(own & drawn)
        # The robot hides things with its solid shapes, which have far fewer triangles.
        self._occluders = np.flatnonzero(~own & np.where(scene.robot_geoms, geoms.solid, drawn))
        self._centre = scene.bodies.positions[body]
        self._radius_m = 0.0
        if len(self._own):
            lower, upper = geoms.shapes.select(self._own).bounds(Pose())
            self._centre = (lower.min(axis=0) + upper.max(axis=0)) / 2
            self._radius_m = float(np.linalg.norm(upper.max(axis=0) - self._centre))
        self._reached: dict[bytes, bool] = {}
        self._shares: dict[bytes, float | None] = {}

    def visible_share(self, positions: Floats) -> float | None:
        """Return the share of the target's outline that the camera sees unobstructed."""
        if (key := positions.tobytes()) not in self._shares:
            self._shares[key] = self._measure_share(positions)
        return self._shares[key]

    def _measure_share(self, positions: Floats) -> float | None:
        self._joints.place(positions)
        self._joints.rig.place_the_rest()
        scene = self._joints.world.scene_of(self._data)
        if not (found := depth_camera(scene, self._setup.robot, self._setup.profile.sensor)):
            return None
        camera = found.pinhole
        close_up = self._close_up(camera.origin)
        ranges = self._ranges(close_up, self._own, np.full((_VIEW_RAYS, _VIEW_RAYS), np.inf))
        if not (outline := np.isfinite(ranges)).any():
            return None
        column, line, depth = np.moveaxis(close_up.directions @ camera.projection.T, -1, 0)
        width, height = (depth * side / camera.stride for side in (camera.width, camera.height))
        framed = (column >= 0) & (column < width) & (line >= 0) & (line < height)
        # Ending the rays just behind the target, and those that miss it at once, skips most of the
        # scene.
        ends = np.where(framed & outline, np.nextafter(ranges, np.inf), 0.0)
        unhidden = ranges < self._ranges(close_up, self._in_the_way(camera.origin), ends)
        return float(unhidden.sum() / outline.sum())

    def in_reach(self, positions: Floats) -> bool:
        """Return whether the arm alone can bring the hand to the target, ignoring obstacles."""
        joints = self._joints
        key = positions[self._joints.of_base].tobytes()
        if key not in self._reached:
            shape = (_IK_STARTS - 1, len(positions))
            others = np.random.default_rng(0).uniform(joints.lower, joints.upper, shape)
            starts = np.where(joints.of_base, positions, [joints.start, *others])
            self._reached[key] = any(map(self._reaches_from, starts))
        return self._reached[key]

    def _reaches_from(self, positions: Floats) -> bool:
        joints, model, hand = self._joints, self._model, self._hand
        arm = ~joints.of_base
        joints.place(positions)
        ranges = np.column_stack([joints.lower, joints.upper])[arm]
        seed = Seed(self._data.qpos.copy(), model.jnt_dofadr[joints.ids[arm]], ranges)
        goal = Pose(translation=self._centre)
        tips = joints.rig.reach(seed, hand.body, hand.body_from_tips, goal)
        return bool(np.linalg.norm(tips.translation - self._centre) <= _REACHED_M)

    def _close_up(self, origin: Floats) -> Pinhole:
        """Return a camera that the target fills, as the real one may give it only a few pixels."""
        forward = self._centre - origin
        range_m = float(np.linalg.norm(forward))
        turn = np.empty(4)
        mujoco.mju_quatZ2Vec(turn, forward)
        beside_m = max(range_m**2 - self._radius_m**2, 1e-6) ** 0.5
        focal, middle = _VIEW_RAYS / 2 * beside_m / max(self._radius_m, 1e-6), (_VIEW_RAYS - 1) / 2
        aimed = Pose.from_quaternion(origin, turn)
        return Pinhole(aimed, _VIEW_RAYS, _VIEW_RAYS, focal, focal, middle, middle, stride=1)

    def _in_the_way(self, origin: Floats) -> Ints:
        sight, offsets = self._centre - origin, self._data.geom_xpos[self._occluders] - origin
        along = np.clip(offsets @ sight / max(sight @ sight, 1e-12), 0, 1)
        aside_m = np.linalg.norm(offsets - along[:, None] * sight, axis=1)
        radii_m = self._model.geom_rbound[self._occluders] + self._radius_m
        return np.extract(aside_m <= radii_m, self._occluders)

    def _ranges(self, camera: Pinhole, geoms: Ints, ranges: Floats) -> Floats:
        """Lower `ranges` to these geoms, and return it."""
        data = self._data
        placed = replace(
            self._joints.world.geoms.shapes.select(geoms),
            rotations=data.geom_xmat[geoms].reshape(-1, 3, 3),
            positions=data.geom_xpos[geoms],
        )
        cast_rays(camera, placed, ranges)
        return ranges
