"""The kernel's caps on what it is told of carried objects and declared regions."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from openral_census.base.errors import InputError, unknown_name
from openral_census.kernel.rules import Rules
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.payload import Payload, PlaceRegion, Primitive
from openral_census.robot.shapes import DOP_AXES

_ROUNDING_M = 1e-9


def refuse_over_caps(payloads: Sequence[Payload], rules: Rules) -> None:
    """Raise InputError for a set of payloads that makes the kernel drop every action."""
    for count, most, what in (
        (len(payloads), rules.max_objects, "carried objects"),
        (sum(len(p.primitives) for p in payloads), rules.max_primitives, "carried primitives"),
        (sum(len(p.touch_links) for p in payloads), rules.max_touch_links, "touch links"),
    ):
        if count > most:
            raise InputError(f"{count} {what} are over the kernel's {most}")
    for support in filter(None, (each.support for each in payloads)):
        is_too_deep = support.max_penetration_m > rules.max_support_penetration_m
        if is_too_deep or support.patch_radius_m > rules.max_patch_radius_m:
            raise InputError(f"the support {support.name} is over the kernel's caps")


def as_accepted(payload: Payload, model: CollisionModel, rules: Rules) -> Payload:
    """Return a payload without the parts that the kernel ignores.

    Raises:
        InputError: The kernel would drop every action for it.
    """
    place = payload.place if payload.place and is_a_receptacle(payload.place, rules) else None
    primitives = tuple(_with_sound_refinement(each, rules) for each in payload.primitives)
    if payload.release is None:
        return replace(payload, place=place, primitives=primitives)
    kinematics = model.kinematics
    if (by_link := payload.release.by_link) not in kinematics.links:
        problem = unknown_name("link", by_link, kinematics.links)
        raise InputError(f"{payload.name}: was released by an {problem}")
    if kinematics.joints_above(payload.link):
        raise InputError(
            f"{payload.name}: is released, but attached to {payload.link}, which moves"
        )
    return replace(payload, place=None, support=None, primitives=primitives)


def is_within(box: Primitive, most_half_extent_m: float, most_volume_m3: float) -> bool:
    is_small = all(0 < each <= most_half_extent_m for each in box.size_m)
    return is_small and 8 * math.prod(box.size_m) <= most_volume_m3


def is_a_receptacle(region: PlaceRegion, rules: Rules) -> bool:
    is_small = is_within(region.box, rules.max_region_half_extent_m, rules.max_region_volume_m3)
    return is_small and len(region.geometry) <= rules.max_place_shapes


def _with_sound_refinement(primitive: Primitive, rules: Rules) -> Primitive:
    """Drop a DOP that leaves its box or does not hold its hull, and a hull that is too large."""
    if primitive.dop_m is None:
        return primitive
    if len(primitive.hull_m) > rules.max_hull_vertices:
        primitive = replace(primitive, hull_m=())
    lower, upper = np.array(primitive.dop_m)
    half = np.array(primitive.size_m)
    along = np.reshape(primitive.hull_m, (-1, 3)) @ DOP_AXES.T
    is_in_the_box = ((-half <= lower[:3]) & (lower[:3] < upper[:3]) & (upper[:3] <= half)).all()
    holds_the_hull = ((lower - _ROUNDING_M <= along) & (along <= upper + _ROUNDING_M)).all()
    if is_in_the_box and holds_the_hull:
        return primitive
    return replace(primitive, dop_m=None, hull_m=())
