"""A motion seen by a faulty camera, up to the first stop, with what really filled its cell."""

from collections import Counter
from dataclasses import dataclass
from functools import cache

import mujoco
import numpy as np
from staged_motions import ARM, BASE, HAND, KINDS, OBJECT, Motion, pose_of, robot_geoms, stage

from openral_census.census.setup import Setup, load_setup
from openral_census.geometry.arrays import Vector, as_vector
from openral_census.geometry.convex import distances_to
from openral_census.geometry.pose import PlainPose, Pose
from openral_census.geometry.rays import Pinhole
from openral_census.geometry.shapes import Kind, Shape
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.situation import Situation
from openral_census.kernel.tracker import Tracker
from openral_census.mapping.cloud import Cloud
from openral_census.mapping.mapper import Mapper
from openral_census.robot.payload import Payload, Primitive, Support

_JOINT_HZ, _STEPS_PER_FRAME = 30, 6
_AFTER_THE_STOP_S = 0.25
_FILTER_M = 0.02
# Isaac's joint states in `sf_dr2_ghost_frame.yaml`: their period, and how far their stamps are off.
_STAMP_PERIOD_S, _STAMP_ERROR_S = 1 / 15, (0.063, 0.197)
_COLUMNS, _ROWS, _FOCAL = 56, 44, 100.0
_RANGE_M = (0.3, 2.0)
_EDGE_M = 0.05
_ROBOT, _OBJECT, _FURNITURE, _FLYING = range(4)

setup_of = cache(lambda profile: load_setup(None, profile))


@dataclass
class Stop:
    seed: int
    kind: str
    profile: str
    base_moves: bool
    inputs: list[tuple[float, Situation, Pose | None]]
    time_s: float
    centre_m: Vector
    truth: str


class Camera:
    """A depth camera on the base, behind a self filter. It keeps where each return came from."""

    def __init__(self, motion: Motion, kind: str, setup: Setup, random: np.random.Generator):
        self._motion, self._setup, self._random = motion, setup, random
        self._noise_m = random.uniform(0.004, 0.012) if kind == "hover" else 0.002
        self._flying_share = random.choice([0.0, 0.1] if kind == "hover" else [0.0, 0.01])
        self._is_filtered = kind != "start" or random.random() < 0.5
        self._sampled_s = np.arange(-2.0, motion.times_s[-1] + 1, _STAMP_PERIOD_S)
        self._stamps_s = None
        if kind == "sweep" or random.random() < 0.25:
            errors_s = random.uniform(*_STAMP_ERROR_S, len(self._sampled_s))
            self._stamps_s = self._sampled_s + random.choice([-1, 1]) * errors_s
        base = pose_of(motion.pose_at(motion.times_s[-1]), BASE)
        side = random.choice([-1, 1])
        eye = random.uniform((-0.5, 0.35, 0.6), (0.0, 0.6, 1.05)) * (1, side, 1)
        forward = base.inverse().apply(motion.focus) - eye
        right = np.cross(forward, (0, 0, 1))
        axes = np.array([right, np.cross(forward, right), forward])
        self._base_from_optical = Pose(axes.T / np.linalg.norm(axes, axis=1), eye)
        self.returns: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        """For each frame: the points, where their rays really hit, and what they hit."""

    def cloud(self, time_s: float) -> Cloud:
        rig = self._motion.pose_at(time_s)
        model = rig.model
        pose = pose_of(rig, BASE) @ self._base_from_optical
        lens = Pinhole(pose, _COLUMNS, _ROWS, _FOCAL, _FOCAL, _COLUMNS / 2, _ROWS / 2, 1)
        rays = lens.directions.reshape(-1, 3)
        geoms, true_m = np.empty(len(rays), np.int32), np.empty(len(rays))
        cast = (pose.translation, rays.ravel(), None, True, -1, geoms, true_m, None, len(rays), 9.0)
        mujoco.mj_multiRay(model, rig.data, *cast)
        true_m[geoms < 0] = 9.0
        sources = np.where(robot_geoms(model)[geoms], _ROBOT, _FURNITURE)
        sources[geoms == model.geom(OBJECT).id] = _OBJECT
        ranges_m = true_m + self._random.normal(0.0, self._noise_m, len(rays))
        # A pixel on a depth edge may fall anywhere between its own surface and its neighbour's.
        step_m = np.diff(true_m.reshape(_ROWS, _COLUMNS), append=np.nan).ravel()
        flies = (np.abs(step_m) > _EDGE_M) & (self._random.random(len(rays)) < self._flying_share)
        ranges_m[flies] += step_m[flies] * self._random.random(flies.sum())
        sources[flies] = _FLYING
        points = pose.translation + rays * ranges_m[:, None]
        hits = pose.translation + rays * true_m[:, None]
        kept = ranges_m >= _RANGE_M[0]
        for shape in self._filtered_shapes(time_s) if self._is_filtered else ():
            kept &= distances_to(shape, points) > _FILTER_M
        self.returns.append((points[kept], hits[kept], sources[kept]))
        return Cloud(points[kept].astype(np.float32), pose, _RANGE_M)

    def _filtered_shapes(self, time_s: float) -> list[Shape]:
        """Return the robot's shapes at the joint state whose stamp is nearest to the cloud's."""
        base = pose_of(self._motion.rig, BASE)
        if self._stamps_s is not None:
            time_s = self._sampled_s[np.abs(self._stamps_s - time_s).argmin()]
        rig = self._motion.pose_at(time_s)
        # Only the joints are late: the filter works in the base frame.
        shift = base @ pose_of(rig, BASE).inverse()
        joints = self._setup.robot.name_positions(rig.data.qpos[ARM].tolist())
        shapes = [each.at(pose) for each, pose in self._setup.model.placed(joints, base)]
        hand = shift @ pose_of(rig, HAND) @ Pose(translation=(0, 0, 0.055))
        shapes.append(Shape(Kind.BOX, np.array([0.018, 0.08, 0.055]), hand))
        shapes.append(
            Shape(
                Kind.BOX, np.array([0.12, 0.12, 0.3]), base @ Pose.from_xyz_rpy((-0.06, 0, -0.17))
            )
        )
        if time_s >= self._motion.attached_s:
            shapes.append(
                Shape(Kind.BOX, rig.model.geom(OBJECT).size, shift @ pose_of(rig, OBJECT))
            )
        return shapes

    def source_of(self, centre: np.ndarray, cell_m: float, is_picked: bool) -> str:
        """Name what most of the returns in a cell hit. Those that strayed into it are a flicker."""
        points, hits, sources = map(np.concatenate, zip(*self.returns, strict=True))
        is_in, is_from = (
            np.abs(each - centre).max(axis=1) <= cell_m / 2 for each in (points, hits)
        )
        is_standing = (sources == _FURNITURE) | ((sources == _OBJECT) & (not is_picked))
        counts = Counter(
            lasting_surface=(is_in & is_standing & is_from).sum(),
            own_image=(is_in & (sources == _ROBOT)).sum(),
            payload_leftover=(is_in & (sources == _OBJECT) & is_picked).sum(),
        )
        cause, count = counts.most_common(1)[0]
        return cause if count else "flicker"


def _payload(motion: Motion) -> Payload:
    rig = motion.pose_at(motion.attached_s)
    half_m = as_vector(rig.model.geom(OBJECT).size)
    radius_m = float(np.hypot(*half_m[:2]))
    return Payload(
        object_id=OBJECT,
        link="panda_link7",
        touch_links=("panda_link6", "panda_link7"),
        link_from_object=PlainPose.of(
            pose_of(rig, "robot0_link7").inverse() @ pose_of(rig, OBJECT)
        ),
        primitives=(Primitive("box", half_m, PlainPose.of(Pose())),),
        support=Support("counter", (0.0, 0.0, -half_m[2]), (0.0, 0.0, 1.0), radius_m, 0.0, 0),
    )


def run_to_a_stop(seed: int) -> Stop | None:
    random = np.random.default_rng(seed)
    kind = KINDS[seed % len(KINDS)]
    profile, base_moves = ("current", "hardware")[seed % 2], kind != "start" and seed % 4 >= 2
    setup = setup_of(profile)
    motion = stage(kind, base_moves, setup.profile.kernel.margin_m, random)
    camera = Camera(motion, kind, setup, random)
    # The octree's lattice is shifted, or the counters would lie on its cells' faces.
    mapper = Mapper(setup.profile, random.uniform(0, setup.cell_m, 3))
    tracker = Tracker(setup.model, setup.profile.kernel)
    map_lag_s, base_lag_s = random.uniform(0.1, 0.8), random.uniform(0.0, 0.03)
    first_action_s = random.uniform(0.0, 2.0) if kind == "start" else 0.0
    payloads = [_payload(motion)] if kind == "pick" else []
    # Stands in for the grasp exemption. Without it every pick stops as it is attached.
    is_excused = kind == "pick" and random.random() < 0.7
    inputs, stop = [], None
    for step in range(int((motion.times_s[-1] + 1) * _JOINT_HZ)):
        time_s = step / _JOINT_HZ
        if time_s > (stop.time_s + _AFTER_THE_STOP_S if stop else motion.times_s[-1] + 0.1):
            break
        until_s = stop.time_s if stop else time_s
        if step % _STEPS_PER_FRAME == 0:
            mapper.insert(camera.cloud(min(time_s - map_lag_s, until_s)))
            bridged_from = pose_of(motion.pose_at(min(time_s - base_lag_s, until_s)), BASE)
            tracker.maps[LIVE] = Map(mapper.map(bridged_from).grid)
        rig = motion.pose_at(until_s)
        base = pose_of(rig, BASE)
        is_picked = until_s >= motion.attached_s
        tracker.declare(payloads if is_picked else [])
        situation = tracker.situation(setup.robot.name_positions(rig.data.qpos[ARM].tolist()))
        inputs.append((time_s, situation, base if base_moves else None))
        is_lifting = is_excused and motion.attached_s <= time_s < motion.times_s[4]
        if stop or time_s < first_action_s or is_lifting:
            continue
        if cell := next((trip.cell for trip in setup.judge(situation).trips if trip.cell), None):
            centre = bridged_from.apply(np.array(cell.centre_m))
            truth = camera.source_of(centre, setup.cell_m, is_picked)
            stop = Stop(seed, kind, profile, base_moves, inputs, time_s, cell.centre_m, truth)
    return stop
