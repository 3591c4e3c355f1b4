"""Decodes `AttachmentState`, or the `WorldStateStamped` that relays it, in older forms too."""

import math
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Vector, as_vector
from openral_census.geometry.pose import PlainPose
from openral_census.kernel.exemptions import Grasp, Region
from openral_census.openral.messages.fields import is_rigid, pose_of, seconds
from openral_census.robot.payload import Payload, PlaceRegion, Primitive, Release, Support
from openral_census.robot.shapes import DOP_AXES

_SPHERE, _CAPSULE, _BOX = 1, 2, 3
_DIMENSIONS = {_SPHERE: 1, _CAPSULE: 2, _BOX: 3}
_QUATERNION_TOLERANCE = 1e-2
_MAX_SIZE_M = 1000.0


class AttachmentState(NamedTuple):
    payloads: tuple[Payload, ...]
    grasp: Grasp | None
    stamp_s: float
    """When their producer sent the attachments."""


def carries_attachments(world_state: Any) -> bool:
    """Return whether a `WorldStateStamped`, or its type, is of a form that relays attachments."""
    return hasattr(world_state, "attached_objects")


def decode_attachments(message: Any, grid_frame: str) -> AttachmentState:
    """Decode either message. The kernel ignores a region that is not in the grid's frame."""
    if carries_attachments(message):
        objects, stamp_s = message.attached_objects, message.attachment_stamp_ns / 1e9
    else:
        objects, stamp_s = message.objects, seconds(message.header.stamp)
    payloads = tuple(_payload(o, _place(message, o.object_id, grid_frame)) for o in objects)
    return AttachmentState(payloads, _grasp(message, grid_frame), stamp_s)


def _payload(held: Any, place: PlaceRegion | None) -> Payload:
    if not len(held.primitives):
        raise InputError(f"{held.object_id} has no primitive")
    released_by = str(getattr(held, "released_by_link", ""))
    return Payload(
        object_id=str(held.object_id),
        link=str(held.attach_link),
        touch_links=tuple(map(str, held.touch_links)),
        link_from_object=_pose(held.pose_in_link),
        primitives=tuple(map(_primitive, held.primitives)),
        support=_support(held.support_contact)
        if getattr(held, "support_contact_valid", False)
        else None,
        place=place,
        epoch=int(getattr(held, "epoch", 0)),
        release=Release(released_by, int(getattr(held, "stamp_ns", 0))) if released_by else None,
    )


def _pose(pose: Any) -> PlainPose:
    if not is_rigid(pose.position, pose.orientation, _QUATERNION_TOLERANCE):
        raise InputError("a pose is not finite, or its quaternion is not of length 1")
    return PlainPose.of(pose_of(pose.position, pose.orientation))


def _vector(given: Any) -> Vector:
    return float(given.x), float(given.y), float(given.z)


def _primitive(given: Any) -> Primitive:
    kind = given.shape_type
    sizes = list(map(float, given.shape_dimensions))
    pose = _pose(given.pose_in_object)
    if len(sizes) != _DIMENSIONS.get(kind) or not (
        sizes[0] > 0 and all(0 <= s <= _MAX_SIZE_M for s in sizes)
    ):
        raise InputError(f"a primitive of type {kind} has the dimensions {sizes}")
    if kind != _BOX:
        return Primitive("capsule", (sizes[0], sum(sizes[1:]) / 2, 0.0), pose)
    lower, upper, hull = (
        np.array(getattr(given, name, ()), float)
        for name in ("tight_dop_lo", "tight_dop_hi", "tight_hull_vertices")
    )
    box = (sizes[0], sizes[1], sizes[2])
    is_whole = len(lower) == len(upper) == len(DOP_AXES) and not len(hull) % 3
    if not (is_whole and np.isfinite([*lower, *upper, *hull]).all() and (lower <= upper).all()):
        return Primitive("box", box, pose)
    dop = (tuple(lower.tolist()), tuple(upper.tolist()))
    return Primitive("box", box, pose, dop, tuple(map(as_vector, hull.reshape(-1, 3))))


def _support(given: Any) -> Support:
    point = _vector(given.contact_point_in_object)
    normal = _vector(given.contact_normal_in_object)
    radius_m = given.patch_radius_m
    depth_m = given.max_penetration_m
    length = math.hypot(*normal)
    is_bounded = 0 < radius_m < math.inf and 0 <= depth_m < math.inf
    if not (is_bounded and 0 < length < math.inf and math.isfinite(sum(point))):
        raise InputError(f"the support {given.support_id} is malformed")
    unit = as_vector(np.array(normal) / length)
    return Support(
        str(given.support_id), point, unit, float(radius_m), float(depth_m), int(given.stamp_ns)
    )


def _place(message: Any, object_id: str, grid_frame: str) -> PlaceRegion | None:
    """Return the object's place region, or None if it has none or the kernel would ignore it."""
    if not getattr(message, "place_declaration_valid", False):
        return None
    declared = message.place_declaration
    applies = declared.active and declared.object_id in ("", object_id)
    if (
        not (applies and getattr(declared, "region_valid", False))
        or declared.region.frame_id != grid_frame
    ):
        return None
    with suppress(InputError):
        region = declared.region
        box = Primitive("box", _vector(region.half_extents), _pose(region.pose))
        geometry = tuple(map(_primitive, getattr(region, "geometry", ())))
        return PlaceRegion(
            str(declared.target_id),
            box,
            geometry,
            int(declared.stamp_ns),
            float(declared.timeout_s),
            int(region.stamp_ns) if hasattr(region, "stamp_ns") else None,
        )
    return None


def _grasp(message: Any, grid_frame: str) -> Grasp | None:
    declared: Any = getattr(message, "grasp_declaration", None)
    if not (declared and message.grasp_declaration_valid and declared.active):
        return None

    def region_of(name: str) -> Region | None:
        region = getattr(declared, name) if getattr(declared, f"{name}_valid", False) else None
        if region is None or region.frame_id != grid_frame or len(getattr(region, "geometry", ())):
            return None
        with suppress(InputError):
            box = Primitive("box", _vector(region.half_extents), _pose(region.pose))
            return Region(box, int(getattr(region, "stamp_ns", declared.stamp_ns)))
        return None

    return Grasp(
        target=str(declared.target_id),
        object_id=str(declared.object_id),
        links=tuple(map(str, declared.contact_links)),
        stamp_ns=int(declared.stamp_ns),
        timeout_s=float(declared.timeout_s),
        region=region_of("region"),
        workspace=region_of("workspace_region"),
    )
