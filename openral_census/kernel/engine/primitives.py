"""The kernel's gap between two boxes or capsules."""

import math

from openral_census.geometry.arrays import Floats, Vector, inlined, rotate_back
from openral_census.geometry.segments import (
    segment_ends,
    segment_to_box,
    segment_to_box_directly,
    segment_to_segment,
)
from openral_census.geometry.slabs import box_to_box

# A shape's rotation, its size, and whether it is a capsule.
Turned = tuple[Floats, Vector, bool]


@inlined
def primitive_gap(first: Turned, second: Turned, offset: Vector, enough_m: float) -> float:
    """Return the gap, given the offset between the centres. A box must come before a capsule.

    If `enough_m` is infinite the figure is the kernel's own. Otherwise it only shows on which side
    of `enough_m` that figure is.
    """
    (rotation, size, is_capsule), (other_rotation, other_size, other_is_capsule) = first, second
    if not other_is_capsule:
        return box_to_box(rotation, size, other_rotation, other_size, offset, enough_m)
    start, end = segment_ends(other_rotation, offset, other_size[1])
    if is_capsule:
        own_start, own_end = segment_ends(rotation, (0.0, 0.0, 0.0), size[1])
        return segment_to_segment(own_start, own_end, start, end) - size[0] - other_size[0]
    start, end = rotate_back(rotation, start), rotate_back(rotation, end)
    if enough_m == math.inf:
        return segment_to_box(start, end, size) - other_size[0]
    return segment_to_box_directly(start, end, size) - other_size[0]
