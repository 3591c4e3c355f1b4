"""What a robot's arms stand on: its base frame, and the joints and bodies that carry it."""

from dataclasses import dataclass

import mujoco
import numpy as np

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats, Mask
from openral_census.geometry.pose import Pose
from openral_census.scenes.binding import (
    bodies_below,
    body_pose,
    joint_ids,
    lineage,
    shared_prefixes,
)
from openral_census.scenes.geoms import solid_geoms
from openral_census.shapes.deriving.feet import find_feet
from openral_census.shapes.deriving.finding import HINGE, SLIDE, joints_of
from openral_census.shapes.deriving.outline import is_named_as_wheel

# A gantry's slides are shorter than this, and a mobile base's are longer or have no limits.
_MIN_DRIVING_RANGE_M = 4.0
_AXIS_TOLERANCE = 0.01
# The body that holds the first joint is furniture if it spreads further than both this and half the
# arm's length.
_MIN_FURNITURE_RADIUS_M = 0.2


@dataclass(frozen=True, eq=False, kw_only=True)
class Mounting:
    root_bodies: list[int]
    """The robot is these bodies and all below them."""
    base_body: int
    body_from_base: Pose
    base_joints: list[int]
    wheels: list[int]
    """The ids of the wheels' joints."""
    feet: list[int]
    """The bodies that a legged robot stands on."""
    first_bodies: list[int]
    """The links are these bodies and all below them."""
    is_free: bool
    """Whether the base moves with no `base_joints`: by a free joint, or as a mocap body."""
    floats: bool
    """Whether the base body is itself a link: it is in the air, with nothing to stand on."""


def find_mounting(model: mujoco.MjModel, data: mujoco.MjData, tops: list[int]) -> Mounting:
    joints = np.flatnonzero(bodies_below(model, tops)[model.jnt_bodyid]).tolist()
    is_loose = any(model.jnt_type[j] not in (HINGE, SLIDE) for j in joints_of(model, tops[0]))
    if is_loose:
        joints = [joint for joint in joints if model.jnt_bodyid[joint] != tops[0]]
    wheels = [joint for joint in joints if _is_wheel(model, joint)]
    base_joints = [] if is_loose else _driving_joints(model, data, sorted({*joints} - {*wheels}))
    if not (is_loose or base_joints):
        wheels = []
    posed = [joint for joint in joints if joint not in (*wheels, *base_joints)]
    if not posed:
        raise InputError("the robot has no hinge or slide to pose, apart from any wheels")
    for joint in posed:
        if model.jnt_type[joint] not in (HINGE, SLIDE):
            raise InputError(
                f"{list(joint_ids(model))[joint]} is a ball or free joint, which a manifest "
                "cannot pose; --root can name a body below it"
            )

    jointed = set(model.jnt_bodyid[posed].tolist())
    firsts = [body for body in sorted(jointed) if jointed.isdisjoint(lineage(model, body)[1:])]
    mocap = int(model.body_rootid[tops[0]])
    rides_a_mocap = model.body_mocapid[mocap] >= 0 and mocap <= tops[0] and not base_joints
    is_mobile = is_loose or bool(base_joints)
    if floats := (is_loose and not wheels) or (rides_a_mocap and not is_loose):
        base_body = tops[0] if is_loose or not model.body_jntnum[tops[0]] else mocap
        roots = firsts = [base_body]
        body_from_base = Pose()
    else:
        roots = tops if is_mobile else _fixed_roots(model, data, tops)
        base_body, body_from_base = _base_frame(model, data, firsts, roots)
    return Mounting(
        root_bodies=roots,
        base_body=base_body,
        body_from_base=body_from_base,
        base_joints=base_joints,
        wheels=wheels,
        feet=find_feet(model, tops[0]) if is_mobile and not wheels else [],
        first_bodies=firsts,
        is_free=is_loose or bool(floats),
        floats=bool(floats),
    )


def _is_wheel(model: mujoco.MjModel, joint: int) -> bool:
    """Return whether a joint is named as a wheel, and it and all below it spin freely."""
    body = int(model.jnt_bodyid[joint])
    if not is_named_as_wheel(model.joint(joint).name, model.body(body).name):
        return False
    below = bodies_below(model, [body])[model.jnt_bodyid]
    return bool((model.jnt_type[below] == HINGE).all() and not model.jnt_limited[below].any())


def _driving_joints(model: mujoco.MjModel, data: mujoco.MjData, joints: list[int]) -> list[int]:
    """Return a mobile base's joints, or none if the robot has no such base.

    These are two long level slides that carry all the rest, with any turn and lift that follow.
    """
    found, motions = list[int](), list[str]()
    for body in dict.fromkeys(model.jnt_bodyid[joints].tolist()):
        own = list(joints_of(model, body))
        rest = [joint for joint in joints if joint not in (*found, *own)]
        more = motions + [_motion(model, data, joint) for joint in own]
        is_base_like = all(
            more.count(m) <= {"drive": 2, "turn": 1, "lift": 1}.get(m, 0) for m in more
        )
        if not (
            rest and is_base_like and bodies_below(model, [body])[model.jnt_bodyid[rest]].all()
        ):
            break
        found, motions = found + own, more
    return found if motions.count("drive") == 2 else []


def _motion(model: mujoco.MjModel, data: mujoco.MjData, joint: int) -> str:
    upward = abs(data.xaxis[joint, 2])
    if upward > 1 - _AXIS_TOLERANCE:
        return {HINGE: "turn", SLIDE: "lift"}.get(int(model.jnt_type[joint]), "other")
    is_long = not model.jnt_limited[joint] or np.ptp(model.jnt_range[joint]) >= _MIN_DRIVING_RANGE_M
    is_level_slide = model.jnt_type[joint] == SLIDE and upward < _AXIS_TOLERANCE
    return "drive" if is_level_slide and is_long else "other"


def _fixed_roots(model: mujoco.MjModel, data: mujoco.MjData, tops: list[int]) -> list[int]:
    roots = {_root_of(model, data, top, tops) for top in tops}
    return sorted(root for root in roots if roots.isdisjoint(lineage(model, root)[1:]))


def _root_of(model: mujoco.MjModel, data: mujoco.MjData, top: int, tops: list[int]) -> int:
    """Return the robot's root: the first joint's parent body, unless that is furniture.

    Furniture must stay in the map. If that parent is only a frame, the base is further up: a torso
    that holds several arms, and whatever has the prefix of the arm's own name, such as a head.
    """
    holder = int(model.body_parentid[top])
    if not (holder and model.body_jntnum[top]):
        return top
    beside = bodies_below(model, [holder]) & ~bodies_below(model, tops)
    is_a_wrapper = model.body_geomnum[beside].any() and not model.body_geomnum[holder]
    if is_a_wrapper or _is_furniture(model, data, beside, top):
        return top
    root, solid = holder, model.geom_bodyid[solid_geoms(model)]
    has_no_base = not beside[solid].any()
    for above in lineage(model, holder)[1:]:
        added = bodies_below(model, [above]) & ~bodies_below(model, [root, *tops])
        if not len(solids := solid[added[solid]]):
            continue
        names = [model.body(body).name for body in (top, *solids.tolist())]
        is_a_torso = (
            has_no_base and above in solids and bodies_below(model, [above])[tops].sum() > 1
        )
        is_named_so = has_no_base and any(shared_prefixes(names))
        if not (is_a_torso or is_named_so) or _is_furniture(model, data, added, top):
            break
        root = above
    return _with_drawn_stand(model, root)


def _is_furniture(model: mujoco.MjModel, data: mujoco.MjData, bodies: Mask, top: int) -> bool:
    """Return whether these bodies move by themselves, or spread too far to be an arm's base.

    A hand's forearm reaches far too, but it is slender.
    """
    geoms = np.flatnonzero(bodies[model.geom_bodyid])
    is_a_plane = model.geom_type[geoms] == int(mujoco.mjtGeom.mjGEOM_PLANE)
    if model.body_jntnum[bodies].any() or is_a_plane.any():
        return True
    rotations, boxes = data.geom_xmat[geoms].reshape(-1, 3, 3), model.geom_aabb[geoms, :, None]
    centres = data.geom_xpos[geoms] + (rotations @ boxes[:, :3])[..., 0]
    spread = np.abs(centres - data.xpos[top]) + (np.abs(rotations) @ boxes[:, 3:])[..., 0]
    spread_m = spread.max(axis=0, initial=0.0)
    allowed_m = max(_MIN_FURNITURE_RADIUS_M, _length_m(model, top) / 2)
    is_slender = (np.sort(spread_m) <= allowed_m * np.array([1, 1, 2])).all()
    return bool(spread_m[:2].max() > allowed_m and not is_slender)


def _with_drawn_stand(model: mujoco.MjModel, body: int) -> int:
    """Return the highest ancestor that adds only visual geoms, or else the body itself.

    Left in the world, such a stand would be an obstacle to a camera.
    """
    solid = model.geom_bodyid[solid_geoms(model)]
    for above in lineage(model, body)[1:]:
        added = bodies_below(model, [above]) & ~bodies_below(model, [body])
        if added[solid].any() or model.body_jntnum[added].any():
            break
        if model.body_geomnum[added].any():
            body = above
    return body


def _length_m(model: mujoco.MjModel, top: int) -> float:
    """Return the length of the longest chain of bodies below this one."""
    steps_m = np.linalg.norm(model.body_pos, axis=1)
    return max(
        float(sum(steps_m[each] for each in lineage(model, body) if each > top))
        for body in np.flatnonzero(bodies_below(model, [top])).tolist()
    )


def _base_frame(
    model: mujoco.MjModel, data: mujoco.MjData, firsts: list[int], roots: list[int]
) -> tuple[int, Pose]:
    """Return the base's body and its frame on that body.

    It is the arms' own base if they have one, or else upright and midway between where they stand.
    """
    is_robot = bodies_below(model, roots)
    holders = model.body_parentid[firsts].tolist()
    if len(set(holders)) == 1 and is_robot[holders[0]]:
        return holders[0], Pose()

    def foot(first: int, holder: int) -> Floats:
        offset = np.zeros(3) if is_robot[holder] else model.body_pos[first]
        return body_pose(data, holder).apply(offset)

    middle = np.mean(list(map(foot, firsts, holders)), axis=0)
    carrier = body_pose(data, holders[0])
    is_fixed = not any(model.body_jntnum[lineage(model, holders[0])])
    return holders[0], carrier.inverse() @ Pose(np.eye(3) if is_fixed else carrier.rotation, middle)
