"""The kernel's caps on what it is told of carried objects."""

import math
from collections.abc import Sequence

from openral_census.base.errors import InputError
from openral_census.kernel.rules import Rules
from openral_census.robot.payload import Payload, PlaceRegion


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


def is_accepted(region: PlaceRegion, rules: Rules) -> bool:
    """Return whether a region is small enough for the kernel, which allows one receptacle."""
    half_m = region.box.size_m
    is_small = all(0 < each <= rules.max_region_half_extent_m for each in half_m)
    return is_small and 8 * math.prod(half_m) <= rules.max_region_volume_m3
