"""When a declared place or grasp is in force. One that has ended never comes back."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from openral_census.kernel.caps import is_within
from openral_census.kernel.exemptions import Exemption, Grasp, Region
from openral_census.kernel.rules import Rules
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions
from openral_census.robot.payload import Payload, PlaceRegion, Primitive

_MOST_REMEMBERED = 64

_Identity = tuple[str, int]


class Declarations:
    """Tracks the declarations in force.

    Times are on the kernel's clock [s]. If the time is None, nothing lapses.
    """

    def __init__(self, model: CollisionModel, rules: Rules) -> None:
        self._kinematics, self._rules = model.kinematics, rules
        self._bases: dict[int, list[float] | None] = {}
        """The base's joints at each declaration, by its stamp; None once the base has moved."""
        self._handed_over: tuple[_Identity, Primitive] | None = None
        """The grasp whose object is attached, and its region as it was then."""
        self._ended: deque[_Identity] = deque(maxlen=_MOST_REMEMBERED)
        self._mistaken: _Identity | None = None

    def follow_the_base(self, stamps_ns: Sequence[int], joints: JointPositions) -> None:
        """Note which of the declarations with these stamps the base has moved away from."""
        base_joints = self._kinematics.base_joints
        if not all(joint.name in joints for joint in base_joints):
            return
        now = [joints[joint.name] for joint in base_joints]
        for stamp_ns in stamps_ns:
            first = self._bases.pop(stamp_ns, now)
            self._bases[stamp_ns] = None if first is None or self._has_moved(first, now) else first
        for stamp_ns in list(self._bases)[:-_MOST_REMEMBERED]:
            del self._bases[stamp_ns]

    def was_left_behind(self, stamp_ns: int) -> bool:
        return self._bases.get(stamp_ns, ()) is None

    def is_in_force(self, place: PlaceRegion, time_s: float | None) -> bool:
        rules = self._rules
        if self.was_left_behind(place.stamp_ns):
            return False
        return time_s is None or (
            place.stamp_ns > 0
            and 0 < place.timeout_s <= rules.max_place_timeout_s
            and _is_younger(place.stamp_ns, place.timeout_s, time_s)
            and _is_younger(place.measured_ns, rules.place_region_age_s, time_s)
        )

    def exemptions(
        self,
        grasp: Grasp | None,
        payloads: Sequence[Payload],
        joints: JointPositions,
        time_s: float | None,
    ) -> tuple[Exemption, ...]:
        rules = self._rules
        if not (grasp and grasp.target and 0 < grasp.timeout_s <= rules.max_grasp_timeout_s):
            return ()
        if self.was_left_behind(grasp.stamp_ns):
            return ()
        if not _is_younger(grasp.stamp_ns, grasp.timeout_s, time_s):
            return ()
        found = []
        if hand := self._hand_of(grasp):
            if box := self._grasped_box(grasp, hand, payloads, joints, time_s):
                found.append(Exemption("grasp", hand, box))
        elif rules.grasp_links and grasp.region:
            return ()  # A declaration that names the wrong links loses its workspace too.
        caps = (rules.max_workspace_half_extent_m, rules.max_workspace_volume_m3)
        is_sound = self._mistaken != (grasp.target, grasp.stamp_ns)
        if rules.workspace and is_sound and (box := self._box_of(grasp.workspace, caps, time_s)):
            found.append(Exemption("workspace", rules.workspace.links, box))
        return tuple(found)

    def _hand_of(self, grasp: Grasp) -> tuple[str, ...]:
        """Return the declared links and their other jaws, if all are allowed and of one hand."""
        allowed, links = self._rules.grasp_links, self._kinematics.links
        if not set(grasp.links) <= set(allowed):
            return ()
        joints = {drive.joint for name in grasp.links if (drive := links[name].drive)}
        hand = tuple(
            name
            for name in allowed
            if name in grasp.links or ((drive := links[name].drive) and drive.joint in joints)
        )
        palms = {
            next(
                (up.name for up in self._kinematics.lineage(name)[::-1] if up.name not in allowed),
                "",
            )
            for name in hand
        }
        return hand if len(palms) == 1 else ()

    def _grasped_box(
        self,
        grasp: Grasp,
        hand: tuple[str, ...],
        payloads: Sequence[Payload],
        joints: JointPositions,
        time_s: float | None,
    ) -> Primitive | None:
        """Return the box that the hand is exempt in. It stays put once the object is attached."""
        identity = (grasp.target, grasp.stamp_ns)
        if identity in self._ended:
            return None
        caps = (self._rules.max_grasp_half_extent_m, self._rules.max_grasp_volume_m3)
        frozen = (
            self._handed_over[1] if self._handed_over and self._handed_over[0] == identity else None
        )
        if (box := frozen or self._box_of(grasp.region, caps, time_s)) is None:
            return None
        arm = {link.name for name in hand for link in self._kinematics.lineage(name) if link.parent}
        held = [each for each in payloads if each.link in {*arm, *hand} and not each.release]
        if not (held or frozen):
            return box
        named = next((each for each in held if grasp.object_id in ("", each.object_id)), None)
        if named and grasp.region and self._is_still_in(box, named, joints):
            self._handed_over = identity, box
            return box
        self._ended.append(identity)
        if held and not named:
            self._mistaken = identity
        return None

    def _is_still_in(self, box: Primitive, payload: Payload, joints: JointPositions) -> bool:
        if any(joint.name not in joints for joint in self._kinematics.joints_above(payload.link)):
            return True  # Only measured joints end a declaration.
        base_from_link = self._kinematics.base_from_links(joints)[payload.link]
        return bool(box.holds((base_from_link @ payload.link_from_object.restore()).translation))

    def _box_of(
        self, region: Region | None, caps: tuple[float, float], time_s: float | None
    ) -> Primitive | None:
        if not (region and is_within(region.box, *caps)):
            return None
        is_fresh = _is_younger(region.measured_ns, self._rules.grasp_region_age_s, time_s)
        return region.box if is_fresh else None

    def _has_moved(self, first: list[float], now: list[float]) -> bool:
        steps = np.subtract(now, first)
        slides = np.array([joint.slides for joint in self._kinematics.base_joints], np.bool_)
        turn_rad = max((abs(math.remainder(each, math.tau)) for each in steps[~slides]), default=0)
        shift_m = math.hypot(*steps[slides])
        return shift_m >= self._rules.max_base_shift_m or turn_rad >= self._rules.max_base_turn_rad


def _is_younger(stamp_ns: int | None, most_s: float, time_s: float | None) -> bool:
    """Return whether a stamp is at most this old. One from the future is not."""
    if time_s is None or stamp_ns is None:
        return True
    # Seconds since 1970 are a float to about a microsecond.
    return -1e-6 <= time_s - stamp_ns / 1e9 <= most_s
