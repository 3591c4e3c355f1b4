"""What the robot touches, and whether new joint positions add a contact."""

from dataclasses import replace
from itertools import product

from openral_census.geometry.arrays import Floats
from openral_census.kernel.self_gaps import self_gaps
from openral_census.repair.joints import Joints
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions
from openral_census.robot.model import Robot
from openral_census.truth.contacts import find_contacts

# A wheel that rolls on along the floor keeps its depth only to rounding.
_DEPTH_ROUNDING_M = 1e-6
# Extra gap between the robot's shapes, so that a fix does not end on the edge of a self stop.
_SELF_ROOM_M = 0.002


def touches(joints: Joints) -> list[tuple[int, int]]:
    """Return the pairs of bodies that MuJoCo has in contact as last placed, the robot's first."""
    bodies = joints.world.geoms.bodies
    return list(dict.fromkeys((int(bodies[a]), int(bodies[b])) for a, b in joints.depths()))


class ContactRule:
    """The contacts that a fix may have.

    It allows no new or deeper contact, and none that makes the start a `contact`.
    """

    def __init__(self, joints: Joints, robot: Robot) -> None:
        self._joints = joints
        joints.place(joints.start)
        contacts = find_contacts(joints.world.at(), robot)
        forbidden = [
            {geom, overlap.geom}
            for name, overlaps in contacts.every
            for overlap, geom in product(overlaps.counted, contacts.parts[name].geoms)
        ]
        self._allowed = {
            pair: m for pair, m in joints.depths().items() if set(pair) not in forbidden
        }

    def allows(self, positions: Floats) -> bool:
        self._joints.place(positions)
        depths = self._joints.depths().items()
        return all(m <= self._allowed.get(pair, -1.0) + _DEPTH_ROUNDING_M for pair, m in depths)


def checked_against_itself(model: CollisionModel, at_start: JointPositions) -> CollisionModel:
    """Return the model with a little more self margin, but not enough to stop a passing start."""
    check = self_gaps(model, at_start).least
    room_m = _SELF_ROOM_M
    if check.gap_m is not None and not check.stops:
        room_m = min(room_m, (check.gap_m - check.margin_m) / 2)
    return replace(model, self_margin_m=model.self_margin_m + room_m)
