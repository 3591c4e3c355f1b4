"""Where the floating gripper can pinch an object from the side and lift it straight up."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from openral_census.audit.gripper import PAD_HALF_SIZE_M, Gripper
from openral_census.audit.settings import GraspLimits
from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Floats
from openral_census.geometry.hulls import Hull, hull_of, hull_of_points
from openral_census.geometry.pose import Pose
from openral_census.scenes.geoms import read_geoms

_CLEARANCE_M = 0.002
_UP = np.array([0.0, 0.0, 1.0])
_HEADINGS, _MOST_FACES, _MOST_AXES = 180, 200, 8
_STEEPEST_RAD, _NUDGE_RAD, _APART_RAD = math.radians(50), math.radians(5), math.radians(25)
_FACETING = 1.005
_LIFT_STEP_M = 0.005
_LEAST_LIFT_M = 0.015


@dataclass(frozen=True, eq=False)
class Pinch:
    body: int
    world_from_gripper: Pose
    width_m: float
    lift_m: float


def plan_pinch(subject: Subject, gripper: Gripper, body: int, limits: GraspLimits) -> Pinch | None:
    """As near the middle of its shape as the pads fit. No approach is planned."""
    model, data = gripper.simulation.model, gripper.simulation.data
    shapes, solids = read_geoms(model, data).shapes, subject.solids_below(body)
    hulls = [hull_of(shapes[geom]) for geom in solids]
    points = np.concatenate([hull.mesh.vertices for hull in hulls])
    middle = np.average(shapes.positions[solids], 0, [hull.volume_m3 for hull in hulls])
    for pose, width_m in _candidates(hull_of_points(points), middle):
        if width_m > limits.opening_m:
            continue
        if _touched(gripper, pose, width_m + 2 * _CLEARANCE_M):
            continue
        openings = np.arange(width_m - _CLEARANCE_M, 0, -2 * PAD_HALF_SIZE_M[0])
        if not any(_touched(gripper, pose, o).intersection(solids) for o in (*openings, 0.0)):
            continue
        if (lift_m := _headroom(subject, gripper, body, pose, width_m, limits)) >= _LEAST_LIFT_M:
            gripper.place(pose, width_m + 2 * _CLEARANCE_M)
            return Pinch(body, pose, width_m, lift_m)
    return None


def _touched(gripper: Gripper, pose: Pose, opening_m: float) -> set[int]:
    gripper.place(pose, opening_m)
    return {min(pair) for pair in gripper.simulation.penetrations() if max(pair) in gripper.pads}


def _candidates(hull: Hull, middle: Floats) -> Iterator[tuple[Pose, float]]:
    """Each axis at the middle's height, and then higher up."""
    points, axes = hull.mesh.vertices - middle, _axes(hull)
    for share in (0.0, 0.5, 1.0):
        for axis in axes:
            across = np.cross(_UP, axis) / np.linalg.norm(axis[:2])
            rotation = np.column_stack([axis, across, np.cross(axis, across)])
            lower, upper = (bound(points @ rotation, axis=0) for bound in (np.min, np.max))
            lowest = lower[2] + PAD_HALF_SIZE_M[2] + _CLEARANCE_M
            height = max(share * (upper[2] - PAD_HALF_SIZE_M[2]), lowest)
            centre = middle + rotation @ ((lower[0] + upper[0]) / 2, 0, height)
            yield Pose(rotation, centre), float(upper[0] - lower[0])


def _axes(hull: Hull) -> list[Floats]:
    """Narrowest first. Off a local minimum of width, a pinch would turn or expel the object."""
    yaws = np.arange(_HEADINGS) * math.pi / _HEADINGS
    a, b, c = hull.mesh.vertices[hull.mesh.faces].transpose(1, 0, 2)
    largest = np.argsort(-np.linalg.norm(np.cross(b - a, c - a), axis=1))[:_MOST_FACES]
    level = np.column_stack([np.cos(yaws), np.sin(yaws), np.zeros(_HEADINGS)])
    axes = np.concatenate([level, hull.planes[largest, :3]])
    axes = axes[np.abs(axes[:, 2]) < math.sin(_STEEPEST_RAD)]

    def widths(directions: Floats) -> Floats:
        along = hull.mesh.vertices @ directions.T
        return np.asarray(np.ptp(along, axis=0) / np.linalg.norm(directions, axis=1))

    own, across = widths(axes), np.cross(_UP, axes)
    nudges = (across, -across, np.cross(axes, across), np.cross(across, axes))
    nearby = np.min([widths(axes + _NUDGE_RAD * nudge) for nudge in nudges], axis=0)
    stable = np.flatnonzero(own <= nearby * _FACETING)
    chosen: list[Floats] = []
    # Among equals, as on a ball, a level pinch comes first.
    for index in sorted(stable, key=lambda index: own[index] * (1 + abs(axes[index, 2]) / 4)):
        if all(abs(axes[index] @ other) < math.cos(_APART_RAD) for other in chosen):
            chosen.append(axes[index])
    return chosen[:_MOST_AXES]


def _headroom(
    subject: Subject, gripper: Gripper, body: int, pose: Pose, width_m: float, limits: GraspLimits
) -> float:
    """How far pads and object rise before they meet what is not loose, such as a shelf."""
    model, data = gripper.simulation.model, gripper.simulation.data
    roots = model.body_rootid[model.geom_bodyid]
    lifted = (roots == body) | np.isin(np.arange(model.ngeom), gripper.pads)
    fixed = ~lifted & ~np.isin(roots, subject.objects)
    height = model.jnt_qposadr[model.body_jntadr[body]] + 2
    resting = data.qpos[height]
    try:
        for rise_m in np.arange(2 * _LIFT_STEP_M, limits.lift_m + 1.5 * _LIFT_STEP_M, _LIFT_STEP_M):
            data.qpos[height] = resting + rise_m
            raised = Pose(pose.rotation, pose.translation + (0, 0, rise_m))
            gripper.place(raised, width_m + 2 * _CLEARANCE_M)
            for pair, depth_m in gripper.simulation.penetrations().items():
                if (
                    lifted[list(pair)].any()
                    and fixed[list(pair)].any()
                    and depth_m > _CLEARANCE_M / 2
                ):
                    return float(rise_m - 2 * _LIFT_STEP_M)
        return limits.lift_m
    finally:
        data.qpos[height] = resting
