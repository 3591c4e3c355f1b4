"""A depth camera that sees the robot's workspace: one of the scene's, or else a new one."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import product

import mujoco
import numpy as np

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats, as_vector
from openral_census.geometry.pose import Pose
from openral_census.robot.sensors import Lens, looking_at
from openral_census.scenes.binding import bodies_below, body_pose, is_movable
from openral_census.scenes.cameras import ORTHOGRAPHIC, fields_of_view
from openral_census.scenes.loading import look_up, names_of
from openral_census.shapes.deriving.mounting import Mounting
from openral_census.shapes.deriving.outline import Entry, Outline, rounded, xyz_rpy

_NAME = "derived_depth"
_PIXELS = 256
_FOVY_DEG = 75.0
_RANGE_M = (0.05, 5.0)
# OpenRAL's map keeps no hit beyond the diameter of the robot's reach.
_RANGE_PER_REACH = 2.0
_DISTANCE_PER_REACH, _MAX_DISTANCE_M = 1.4, 1.5
_ELEVATIONS_DEG, _AZIMUTHS_DEG = (50, 25, 80), (0, 45, -45, 90, -90, 135, -135, 180)
_ENOUGH_SEEN = 0.9
_PAST_A_SURFACE_M = 1e-4
_UP = (0.0, 0.0, 1.0)


@dataclass(frozen=True)
class Camera:
    entry: Entry
    choice: str


def camera_on_base(outline: Outline, reach_m: float) -> Camera:
    """Return a depth camera mounted above the base, for a robot with no scene."""
    mount = _mount(outline, next(_placements(reach_m)))
    choice = f"depth camera: {_NAME}, added above the base; move it to where yours is"
    return Camera(_sensor(_FOVY_DEG) | mount, choice)


def camera_in_scene(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    mounting: Mounting,
    outline: Outline,
    reach_m: float,
    wanted: str | None,
) -> Camera:
    """Return a depth camera for the robot: one of the scene's if suitable, or else a new one.

    The entry always has a placement too, for a scene that lacks the camera that it names.
    """
    sight = _PointsToSee(model, data, mounting, reach_m)
    # A hand's fingers are small, and far from the foot of its forearm.
    centres = (sight.odom_from_base.translation, sight.middle)
    uprights = (Pose(_level_heading(sight.odom_from_base), centre) for centre in centres)
    best_share, placed = -1.0, Pose()
    for upright, each in product(uprights, _placements(reach_m)):
        if (share := sight.share_seen(upright @ each, _FOVY_DEG)) > best_share:
            best_share, placed = share, upright @ each
        if best_share >= _ENOUGH_SEEN:
            break
    if parent := model.body(mounting.base_body).name:
        on_body = body_pose(data, mounting.base_body).inverse() @ placed
        place = {
            "sim_placement": {
                "parent_body": parent,
                "pos": rounded(on_body.translation, 3),
                "target": rounded(on_body.apply(np.array([0.0, 0.0, 1.0])), 3),
                "up": rounded(data.xmat[mounting.base_body].reshape(3, 3)[2], 3),
                "fovy_deg": _FOVY_DEG,
            }
        }
    else:
        place = _mount(outline, sight.odom_from_base.inverse() @ placed)

    cameras = names_of(model, mujoco.mjtObj.mjOBJ_CAMERA, model.ncam)
    name = wanted or sight.nearest_that_sees(cameras)
    if name is None:
        choice = f"depth camera: {_NAME}, added, as no fixed camera nearby sees the whole arm"
        return Camera(_sensor(_FOVY_DEG) | place, choice)
    if (fovy_deg := fields_of_view(model)[look_up("camera", name, cameras)]) is None:
        raise InputError(f"camera {name} {ORTHOGRAPHIC}")
    entry = _sensor(fovy_deg)
    why = "as --camera says" if wanted else "the nearest fixed one that sees the arm"
    return Camera(
        entry | {"metadata": {"mjcf_camera": name}} | place,
        f"depth camera: the scene's {name}, {why}",
    )


class _PointsToSee:
    """The points that a camera must see: the links, and the base's level under each."""

    def __init__(
        self, model: mujoco.MjModel, data: mujoco.MjData, mounting: Mounting, reach_m: float
    ) -> None:
        self._range_m = _RANGE_PER_REACH * reach_m
        self._model = model
        self._data = data
        self._base_body = mounting.base_body
        self.odom_from_base = body_pose(data, mounting.base_body) @ mounting.body_from_base
        self._is_robot = bodies_below(model, mounting.root_bodies)[model.geom_bodyid]
        links = bodies_below(model, mounting.first_bodies) & (model.body_geomnum > 0)
        self._links: Floats = data.geom_xpos[model.body_geomadr[links]]
        self.middle: Floats = self._links.mean(axis=0)
        self._under = self._links.copy()
        self._under[:, 2] = min(self.odom_from_base.translation[2], self._links[:, 2].min())

    def nearest_that_sees(self, cameras: dict[str, int]) -> str | None:
        model = self._model
        data = self._data
        is_still = ~is_movable(model) | (model.body_weldid == model.body_weldid[self._base_body])
        for name in sorted(
            cameras, key=lambda n: math.dist(data.cam_xpos[cameras[n]], self.middle)
        ):
            camera = cameras[name]
            is_fixed = model.cam_mode[camera] == int(mujoco.mjtCamLight.mjCAMLIGHT_FIXED)
            # MuJoCo's cameras look down -z with y up.
            pose = Pose(data.cam_xmat[camera].reshape(3, 3) * (1, -1, -1), data.cam_xpos[camera])
            is_usable = is_fixed and is_still[model.cam_bodyid[camera]]
            fovy_deg = fields_of_view(model)[camera]
            if is_usable and fovy_deg and self.share_seen(pose, fovy_deg) >= _ENOUGH_SEEN:
                return name
        return None

    def share_seen(self, odom_from_optical: Pose, fovy_deg: float) -> float:
        def in_view(points: Floats) -> Floats:
            seen = odom_from_optical.inverse().apply(points)
            half_widths = seen[:, 2] * math.tan(math.radians(fovy_deg) / 2)
            is_near = np.linalg.norm(seen, axis=1) <= self._range_m
            return np.asarray(points[is_near & (np.abs(seen[:, :2]).max(axis=1) <= half_widths)])

        origin = odom_from_optical.translation
        links = sum(not self._is_hidden(origin, point) for point in in_view(self._links))
        return min(links, len(in_view(self._under))) / len(self._links)

    def _is_hidden(self, origin: Floats, point: Floats) -> bool:
        """Return whether the world blocks the ray.

        The robot is transparent to OpenRAL's cameras.
        """
        distance_m = math.dist(origin, point)
        hit = np.zeros(1, np.int32)
        travelled_m = 0.0
        direction = (point - origin) / (distance_m or 1.0)
        while travelled_m < distance_m:
            start = origin + direction * travelled_m
            step_m = mujoco.mj_ray(self._model, self._data, start, direction, None, True, -1, hit)
            if step_m < 0 or travelled_m + step_m >= distance_m:
                break
            if not self._is_robot[hit[0]]:
                return True
            travelled_m += step_m + _PAST_A_SURFACE_M
        return False


def _placements(reach_m: float) -> Iterator[Pose]:
    """Yield candidate optical frames round an upright base, the best first."""
    distance_m = min(reach_m * _DISTANCE_PER_REACH, _MAX_DISTANCE_M)
    target = np.array([0.0, 0.0, distance_m / 8])
    for up in np.radians(_ELEVATIONS_DEG):
        for turn in np.radians(_AZIMUTHS_DEG):
            away = np.array([np.cos(up) * np.cos(turn), np.cos(up) * np.sin(turn), np.sin(up)])
            yield looking_at(as_vector(target + away * distance_m), as_vector(target), _UP)


def _level_heading(odom_from_base: Pose) -> Floats:
    x, y, _ = odom_from_base.rotation[:, 0].round(9)
    return Pose.from_xyz_rpy(np.zeros(3), (0.0, 0.0, math.atan2(y, x))).rotation


def _mount(outline: Outline, base_from_optical: Pose) -> Entry:
    origin = rounded(xyz_rpy(base_from_optical), 4)
    return {"parent_frame": outline.base_frame, "static_transform_xyz_rpy": origin}


def _sensor(fovy_deg: float) -> Entry:
    lens = Lens.of_view(fovy_deg, _PIXELS, _PIXELS)
    return {
        "name": _NAME,
        "modality": "depth",
        "frame_id": f"{_NAME}_optical_frame",
        "rate_hz": 5.0,
        "intrinsics": {key: round(value, 3) for key, value in asdict(lens).items()},
        "range_min_m": _RANGE_M[0],
        "range_max_m": _RANGE_M[1],
    }
