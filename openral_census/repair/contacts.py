"""What the robot touches, and whether new joint positions add a contact."""

from dataclasses import replace
from itertools import product

import mujoco

from openral_census.geometry.arrays import Floats
from openral_census.kernel.checks.self_collision import check_self, pair_gaps
from openral_census.repair.joints import Joints
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions
from openral_census.truth.contacts import find_contacts

# A wheel that rolls on along the floor keeps its depth only to rounding.
_DEPTH_ROUNDING_M = 1e-6
# Extra gap between the robot's shapes, so that a fix does not end on the edge of a self stop.
_SELF_ROOM_M = 0.002

# Depth [m] by pair of geoms, the robot's first. One body may hold both a floor and a wall.
_Depths = dict[tuple[int, int], float]


def touches(joints: Joints) -> list[tuple[int, int]]:
    """Return the pairs of bodies that MuJoCo has in contact as last placed, the robot's first."""
    bodies = joints.world.geoms.bodies
    return list(dict.fromkeys((int(bodies[a]), int(bodies[b])) for a, b in _depths(joints)))


def _depths(joints: Joints) -> _Depths:
    world, data = joints.world, joints.data
    mujoco.mj_collision(world.model, data)
    is_robot = world.binding.robot_bodies[world.geoms.bodies]
    geoms, gaps_m = data.contact.geom, data.contact.dist
    # A flex has no geom.
    kept = (gaps_m <= 0) & is_robot[geoms].any(axis=1) & (geoms >= 0).all(axis=1)
    found: _Depths = {}
    for pair, gap_m in zip(geoms[kept].tolist(), gaps_m[kept].tolist(), strict=True):
        first, second = sorted(pair, key=lambda geom: (not is_robot[geom], geom))
        found[first, second] = max(found.get((first, second), 0.0), -gap_m)
    return found


class ContactRule:
    """The contacts that a fix may have.

    It allows no self stop, no new or deeper contact, and none that makes the start a `contact`.
    """

    def __init__(self, joints: Joints, model: CollisionModel) -> None:
        self._joints = joints
        self._model = _checked_against_itself(model, joints.at_start)
        joints.place(joints.start)
        contacts = find_contacts(joints.world.at(), model)
        link_geoms = joints.world.binding.link_geoms
        forbidden = [
            {geom, touch.geom}
            for by_link in (contacts.with_world, contacts.with_robot)
            for link, found in by_link.items()
            for touch, geom in product(found.touches, link_geoms[link])
        ]
        self._allowed = {
            pair: m for pair, m in _depths(joints).items() if set(pair) not in forbidden
        }

    def allows(self, positions: Floats) -> bool:
        check = check_self(self._model, self._joints.readings(positions))
        if check and check.stops:
            return False
        self._joints.place(positions)
        depths = _depths(self._joints).items()
        return all(m <= self._allowed.get(pair, -1.0) + _DEPTH_ROUNDING_M for pair, m in depths)


def _checked_against_itself(model: CollisionModel, at_start: JointPositions) -> CollisionModel:
    """Return the model with a little more self margin, but not enough to stop a passing start.

    If the manifest lists no allowed pairs, allow only joined links and those that meet at the
    start.
    """
    if model.allowed_pairs is None:
        pairs, gaps_m = pair_gaps(replace(model, allowed_pairs=frozenset()), at_start)
        meeting = [
            [model.shapes[n].link for n in pair] for pair in pairs[gaps_m <= model.self_margin_m]
        ]
        joined = [[link.name, str(link.parent)] for link in model.kinematics.links.values()]
        model = replace(model, allowed_pairs=frozenset(map(frozenset, [*meeting, *joined])))
    check = check_self(model, at_start)
    room_m = _SELF_ROOM_M
    if check and check.gap_m is not None and not check.stops:
        room_m = min(room_m, (check.gap_m - check.margin_m) / 2)
    return replace(model, self_margin_m=model.self_margin_m + room_m)
