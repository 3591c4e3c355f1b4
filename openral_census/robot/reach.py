"""The ball and the box that hold a robot's moving shapes in every pose, as OpenRAL derives them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from openral_census.geometry.arrays import Floats, Vector, as_vector
from openral_census.geometry.convex import extreme_points
from openral_census.geometry.pose import Pose
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import Joint

_PADDING_M = 0.05
_UNLIMITED_SLIDE_M = 1.0
_FIRST_POSES, _CLIMBERS, _ROUNDS, _STEPS_PER_ROUND = 1024, 4, 24, 16
_SHRINK = 0.75

# Maps points, indexed [sample, point, 3], to a length for each.
_Measure = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Reach:
    """Where a robot's moving shapes can be, in the base frame, with OpenRAL's padding."""

    centre_m: Vector
    radius_m: float
    box_m: tuple[Vector, Vector]
    """The lower and upper corners."""
    has_fixed_base: bool


@lru_cache(maxsize=4)
def reach_of(model: CollisionModel) -> Reach:
    """Return the robot's reach, by a seeded search, rounded as OpenRAL rounds it."""
    moving = model.only(model.moving_links or model.links)

    def along(axis: int, sign: float) -> float:
        return sign * _greatest(moving, lambda points: sign * points[..., axis])

    lower, upper = np.array([[along(axis, sign) for axis in range(3)] for sign in (-1, 1)])
    centre = np.round((lower + upper) / 2, 3) + 0.0
    furthest_m = _greatest(moving, lambda points: np.linalg.norm(points - centre, axis=-1))
    return Reach(
        centre_m=as_vector(centre),
        radius_m=math.ceil(round((furthest_m + _PADDING_M) * 1000, 6)) / 1000,
        box_m=(as_vector((lower - _PADDING_M).round(3)), as_vector((upper + _PADDING_M).round(3))),
        has_fixed_base=not model.kinematics.base_joints,
    )


def _greatest(model: CollisionModel, measure: _Measure) -> float:
    """Maximise `measure` over joint positions, by hill climbing from the best random samples."""
    lower, upper = np.reshape([physical_range(joint) for joint in model.joints], (-1, 2)).T
    extremes = [extreme_points(each.at(Pose())) for each in model.shapes]
    points = np.array([np.resize(own, (8, 3)) for own, _ in extremes]).transpose(0, 2, 1)
    radii = np.repeat([radius_m for _, radius_m in extremes], 8)

    def score(values: Floats) -> Floats:
        rotations, centres = (each[:, -len(points) :] for each in model.chain.many_poses(values))
        placed = (rotations @ points + centres[..., None]).swapaxes(2, 3)
        return np.asarray((measure(placed.reshape(len(values), -1, 3)) + radii).max(axis=1))

    random = np.random.default_rng(0)
    samples = random.uniform(lower, upper, (_FIRST_POSES, len(lower)))
    best = samples[np.argsort(-score(samples))[:_CLIMBERS]]
    for turn in range(_ROUNDS):
        steps = random.normal(0, 0.3 * _SHRINK**turn, (_CLIMBERS, _STEPS_PER_ROUND, len(lower)))
        steps *= random.random(steps.shape) < 0.4
        steps[:, 0] = 0
        tried = np.clip(best[:, None] + steps * (upper - lower), lower, upper)
        scores = score(tried.reshape(_CLIMBERS * _STEPS_PER_ROUND, -1)).reshape(_CLIMBERS, -1)
        best = tried[np.arange(_CLIMBERS), scores.argmax(axis=1)]
    return float(score(best).max())


def physical_range(joint: Joint) -> tuple[float, float]:
    if joint.curve:
        positions = [physical for _, physical in joint.curve]
        return min(positions), max(positions)
    if joint.limits and all(map(math.isfinite, joint.limits)):
        return joint.limits
    return (-_UNLIMITED_SLIDE_M, _UNLIMITED_SLIDE_M) if joint.slides else (-math.pi, math.pi)
