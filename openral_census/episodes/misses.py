"""Why the kernel passed a collision."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from openral_census.census.setup import Setup
from openral_census.episodes.follower import JudgedStep
from openral_census.geometry.arrays import Floats, as_vector
from openral_census.geometry.convex import separate
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from openral_census.kernel.checks.itself import PAYLOAD_SELF
from openral_census.kernel.rules import PAYLOAD_WORLD, SELF, WORLD
from openral_census.kernel.trip import Touch
from openral_census.kernel.verdict import Verdict
from openral_census.mapping.cloud import map_from_odom
from openral_census.mapping.seeing import is_lost_to_the_robot, why_unseen
from openral_census.records.course import Miss, MissCause
from openral_census.scenes.scene import Scene
from openral_census.truth.meeting import meeting_points
from openral_census.truth.parts import parts_of

# A hull's vertices are rounded, and so are a manifest's angles.
_IN_A_SHAPE_M = 1e-4
_MOST_POINTS = 40


def explain_miss(step: JudgedStep, start: Scene, setup: Setup) -> Miss:
    """Explain the step's gravest collision, on the map that the kernel had then."""
    touch = next(each for each in step.verdict.touches or () if not each.meant)
    scene = step.met_in.get(touch, step.scene)
    parts = parts_of(scene, setup.robot)
    others = parts[touch.other].geoms if touch.other in parts else _geoms_named(scene, touch.other)
    points = meeting_points(scene, parts[touch.part].geoms, others)
    points = points[:: len(points) // _MOST_POINTS + 1]
    verdict = step.verdict
    if touch.between_steps:
        verdict = setup.judge(replace(verdict.situation, joints=scene.joint_positions))
    if verdict.trips:
        cause = MissCause.BETWEEN_STEPS
    elif touch.other in parts:
        cause = _within_the_robot(touch, verdict)
    else:
        cause = _against_the_world(touch, points, scene, start, verdict, setup)
    in_base = scene.odom_from_base.inverse().apply(_most_central(points)) if len(points) else None
    return Miss(
        step=step.number,
        part=touch.part,
        other=touch.other,
        depth_m=touch.depth_m,
        cause=cause,
        point_m=None if in_base is None else as_vector(in_base),
    )


def _geoms_named(scene: Scene, body: str) -> list[int]:
    return [geom for geom in scene.solid_world_geoms.tolist() if scene.body_name_of(geom) == body]


def _within_the_robot(touch: Touch, verdict: Verdict) -> MissCause:
    model, pair = verdict.model, (touch.part, touch.other)
    if not set(pair) <= set(model.links):
        return MissCause.NO_SHAPE
    carried = [model.payloads[name] for name in pair if name in model.payloads]
    if carried:
        is_spared = len(carried) == 2 or not carried[0].spared_links.isdisjoint(pair)
    else:
        is_spared = model.allows(*pair) or verdict.margin_m(*pair) < 0
    is_off = (PAYLOAD_SELF if carried else SELF) not in verdict.rules.checks
    return MissCause.EXEMPT if is_spared or is_off else MissCause.OUTSIDE_SHAPE


def _against_the_world(
    touch: Touch, points: Floats, scene: Scene, start: Scene, verdict: Verdict, setup: Setup
) -> MissCause:
    model, now = verdict.model, verdict.situation
    if not len(points):
        return MissCause.NOT_DRAWN
    if not len(points := points[_in_a_shape(points, scene, verdict)]):
        return MissCause.OUTSIDE_SHAPE if touch.part in model.links else MissCause.NO_SHAPE
    if (PAYLOAD_WORLD if touch.part in model.payloads else WORLD) not in verdict.rules.checks:
        return MissCause.EXEMPT
    grid, settings = now.live.grid, setup.profile.map
    lattice = grid.lattice if grid else setup.lattice_in(scene)
    in_grid = (lattice.grid_from_base @ scene.odom_from_base.inverse()).apply(points)
    is_covered = ((in_grid >= 0) & (in_grid < lattice.extent_m)).all(axis=1)
    if settings.clip_m:
        in_map = map_from_odom(settings, scene.odom_from_base).apply(points)
        is_covered &= ((in_map >= settings.clip_m[0]) & (in_map <= settings.clip_m[1])).all(axis=1)
    if not is_covered.any():
        return MissCause.OUTSIDE_GRID
    # A shape holds these points, so a cell that holds one too trips unless it is excused.
    cells = np.floor(in_grid[is_covered] / lattice.resolution_m).astype(np.int64)
    if (
        grid
        and np.isin(np.ravel_multi_index(cells.T[::-1], lattice.size[::-1]), grid.occupied).any()
    ):
        return MissCause.EXEMPT
    view = (setup.robot, setup.profile, _most_central(points[is_covered]))
    # The touching part usually hides the point at contact, so it must be hidden at the start too.
    is_hidden = all(is_lost_to_the_robot(each, *view) for each in (start, scene))
    return MissCause(why_unseen(scene, *view) or ("hidden" if is_hidden else "between_rays"))


def _in_a_shape(points: Floats, scene: Scene, verdict: Verdict) -> Sequence[bool]:
    """Return, for each point, whether any of the kernel's shapes or its margin holds it."""
    model = verdict.model
    shapes = [
        (
            each.tightest_at(pose)
            if verdict.rules.tight_geometry or each.link in model.payloads
            else each.at(pose),
            verdict.margin_m(each.link) + _IN_A_SHAPE_M,
        )
        for each, pose in model.placed(verdict.situation.joints, scene.odom_from_base)
    ]
    dots = (Shape(Kind.SPHERE, np.zeros(3), Pose(translation=point)) for point in points)
    return [any(separate(dot, s).lower_m <= within_m for s, within_m in shapes) for dot in dots]


def _most_central(points: Floats) -> Floats:
    return np.asarray(points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()])
