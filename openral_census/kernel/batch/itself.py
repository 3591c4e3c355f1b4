"""Whether the placed shapes meet each other, as `check_self` has it."""

from openral_census.geometry.arrays import dot, inlined, row, subtract
from openral_census.geometry.convex import cores_apart
from openral_census.geometry.segments import segment_ends, segment_to_segment
from openral_census.kernel.batch.placing import box_to_capsule, hull_core
from openral_census.kernel.batch.tables import Room, Tables
from openral_census.kernel.shapes.box import box_to_box


@inlined
def meets_itself(tables: Tables, room: Room) -> bool:
    for pair in range(len(tables.pairs)):
        a, b = tables.pairs[pair, 0], tables.pairs[pair, 1]
        offset = subtract(row(room.centres, b), row(room.centres, a))
        reach_m = tables.shapes[a]["self_reach_m"] + tables.shapes[b]["self_reach_m"]
        if dot(offset, offset) <= reach_m * reach_m and _pair_trips(tables, room, a, b):
            return True
    return False


@inlined
def _pair_trips(tables: Tables, room: Room, a: int, b: int) -> bool:
    margin_m = tables.self_margin_m
    first = room.rotations[a]
    second = room.rotations[b]
    first_size, second_size = row(tables.sizes[a], 0), row(tables.sizes[b], 0)
    offset = subtract(row(room.centres, b), row(room.centres, a))
    if tables.shapes[a]["is_capsule"]:
        p, q = segment_ends(first, (0.0, 0.0, 0.0), first_size[1])
        r, s = segment_ends(second, offset, second_size[1])
        return segment_to_segment(p, q, r, s) - first_size[0] - second_size[0] <= margin_m
    if tables.shapes[b]["is_capsule"]:
        return box_to_capsule(first, first_size, second, second_size, offset) <= margin_m
    if tables.shapes[a]["has_hull"] and tables.shapes[b]["has_hull"]:
        # The kernel asks the boxes first, but either can clear the pair, and hulls do more often.
        enough_m = max(margin_m, 0.0)
        hulls = hull_core(tables, room, a), hull_core(tables, room, b)
        if cores_apart(hulls[0], hulls[1], enough_m, room.simplex) > enough_m:
            return False
    return box_to_box(first, first_size, second, second_size, offset, margin_m) <= margin_m
