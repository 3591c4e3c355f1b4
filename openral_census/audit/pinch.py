"""Where the floating gripper can pinch an object from the side and lift it straight up."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from openral_census.audit.gripper import PAD_HALF_SIZE_M, Gripper
from openral_census.audit.hulls import hull_of
from openral_census.audit.settings import GraspLimits
from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Floats
from openral_census.geometry.pose import Pose
from openral_census.scenes.geoms import read_geoms

_CLEARANCE_M = 0.002
_HEADINGS = 360
# Of the narrowest. Well beyond it, the faces are not parallel and the object would be squeezed out.
_WIDEST = 1.05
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
    for pose, width_m in _candidates(points, middle):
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


def _candidates(points: Floats, centre: Floats) -> Iterator[tuple[Pose, float]]:
    yaws = np.arange(_HEADINGS) * math.pi / _HEADINGS
    axes = np.column_stack([np.cos(yaws), np.sin(yaws), np.zeros(_HEADINGS)])
    along = (points - centre) @ axes.T
    widths = np.ptp(along, axis=0)
    stable = (widths <= np.roll(widths, 1)) & (widths <= np.roll(widths, -1))
    stable |= (widths <= _WIDEST * widths.min()) & (np.arange(_HEADINGS) % 30 == 0)
    lowest = points[:, 2].min() + PAD_HALF_SIZE_M[2] + _CLEARANCE_M
    top = points[:, 2].max() - PAD_HALF_SIZE_M[2]
    for height in dict.fromkeys(max(z, lowest) for z in (centre[2], (centre[2] + top) / 2, top)):
        for index in sorted(np.flatnonzero(stable), key=lambda index: widths[index])[:12]:
            x, y, _ = centre + axes[index] * (along[:, index].min() + widths[index] / 2)
            yield Pose.from_xyz_rpy((x, y, height), (0, 0, yaws[index])), float(widths[index])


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
