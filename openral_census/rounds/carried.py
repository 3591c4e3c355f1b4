"""Decodes a snapshot's carried objects by rebuilding the message they were saved from."""

from types import SimpleNamespace
from typing import Any

from openral_census.openral.messages.attachment import decode_attachments
from openral_census.robot.payload import Payload

LEFT_OUT = "a snapshot lacks an object's hulls, its residue and its target's geometry"


def payloads_of(
    objects: list[dict[str, Any]], declaration: dict[str, Any] | None, base_frame: str
) -> tuple[Payload, ...]:
    place = None
    if declaration and (region := declaration.get("region")):
        box = SimpleNamespace(
            frame_id=region["frame_id"],
            pose=_pose({"pos": region["pose_xyz"], "quat_xyzw": region["pose_quat_xyzw"]}),
            half_extents=_vector(region["half_extents"]),
        )
        place = SimpleNamespace(**declaration | {"region": box, "timeout_s": 0})
    message = SimpleNamespace(
        header=SimpleNamespace(stamp=SimpleNamespace(sec=0, nanosec=0)),
        objects=list(map(_object, objects)),
        place_declaration_valid=place is not None,
        place_declaration=place,
    )
    return decode_attachments(message, base_frame).payloads


def _object(saved: dict[str, Any]) -> SimpleNamespace:
    if support := saved.get("support_contact"):
        vectors = ("contact_point_in_object", "contact_normal_in_object")
        support = SimpleNamespace(**support | {key: _vector(support[key]) for key in vectors})
    return SimpleNamespace(
        object_id=saved["object_id"],
        attach_link=saved["attach_link"],
        touch_links=saved["touch_links"],
        pose_in_link=_pose(saved["pose_in_link"]),
        primitives=[
            SimpleNamespace(
                shape_type=each["shape_type"],
                shape_dimensions=each["dims"],
                pose_in_object=_pose(each),
            )
            for each in saved["primitives"]
        ],
        support_contact_valid=bool(support),
        support_contact=support,
    )


def _vector(values: list[float], axes: str = "xyz") -> SimpleNamespace:
    return SimpleNamespace(**dict(zip(axes, map(float, values), strict=True)))


def _pose(saved: dict[str, Any]) -> SimpleNamespace:
    return SimpleNamespace(
        position=_vector(saved["pos"]), orientation=_vector(saved["quat_xyzw"], "xyzw")
    )
