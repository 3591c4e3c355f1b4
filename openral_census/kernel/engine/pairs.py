"""The gaps between the robot's own placed shapes."""

import math

from openral_census.geometry.arrays import dot, inlined, row, subtract
from openral_census.geometry.convex import cores_apart
from openral_census.kernel.engine.placing import hull_core
from openral_census.kernel.engine.primitives import primitive_gap
from openral_census.kernel.engine.tables import Scratch, Tables


@inlined
def meets_itself(tables: Tables, scratch: Scratch) -> bool:
    margin_m = tables.self_margin_m
    # A box's gap is only a bound, so anything in the box grown by the margin may trip it.
    growth_m = 2 * math.sqrt(3.0) * max(margin_m, 0.0) + 1e-12
    for pair in range(len(tables.pairs)):
        a, b = tables.pairs[pair, 0], tables.pairs[pair, 1]
        offset = subtract(row(scratch.centres, b), row(scratch.centres, a))
        reach_m = tables.shapes[a]["radius_m"] + tables.shapes[b]["radius_m"] + growth_m
        is_near = dot(offset, offset) <= reach_m * reach_m
        if is_near and pair_gap(tables, scratch, a, b, False) <= margin_m:
            return True
    return False


@inlined
def pair_gap(tables: Tables, scratch: Scratch, a: int, b: int, is_exact: bool) -> float:
    """Return the gap of two shapes, or unless `is_exact` a figure on its side of the margin."""
    margin_m = tables.self_margin_m
    first, second = tables.shapes[a], tables.shapes[b]
    gap_m = -math.inf
    has_hulls = first["has_hull"] and second["has_hull"]
    uses_hulls = has_hulls and not (first["is_carried"] or second["is_carried"])
    # The kernel asks the boxes first, but either can clear the pair, and hulls do so more often.
    for asks_hulls in (not is_exact, is_exact):
        if not asks_hulls:
            by_primitives = primitive_gap(
                (scratch.rotations[a], row(tables.sizes[a], 0), first["is_capsule"] != 0),
                (scratch.rotations[b], row(tables.sizes[b], 0), second["is_capsule"] != 0),
                subtract(row(scratch.centres, b), row(scratch.centres, a)),
                math.inf if is_exact else margin_m,
            )
            gap_m = max(gap_m, by_primitives)
        elif uses_hulls:
            hulls = hull_core(tables, scratch, a), hull_core(tables, scratch, b)
            decided_m = math.nan if is_exact else max(margin_m, 0.0)
            apart_m = cores_apart(hulls[0], hulls[1], decided_m, scratch.simplex)
            # Hulls that overlap have no distance, and the boxes' figure stays.
            gap_m = max(gap_m, apart_m) if apart_m > 0.0 else gap_m
        if gap_m > margin_m:
            break
    return gap_m
