"""Whether any cell trips a placed shape, which is far quicker to find than the least gap."""

import math

from openral_census.geometry.arrays import (
    absolute,
    add,
    column,
    dot,
    inlined,
    inner,
    row,
    subtract,
    vector,
)
from openral_census.geometry.cell_tree import AFTER, CELL, node_box
from openral_census.kernel.engine.cells import load_slabs, node_gap, refined_gap
from openral_census.kernel.engine.search import EVERY_CELL, least_gap, list_suspects
from openral_census.kernel.engine.tables import Scratch, Tables

_CLEAR, _CLEAR_BY_HULL, _TRIPS = 0, 1, 2


@inlined
def meets_cells(tables: Tables, scratch: Scratch) -> bool:
    needs_hulls = False
    # Test the outermost shapes first, since they are the likeliest to trip.
    for shape in range(len(tables.shapes) - 1, -1, -1):
        found = _meets(tables, scratch, shape)
        if found == _TRIPS:
            return True
        needs_hulls |= found == _CLEAR_BY_HULL
    return needs_hulls and _trips_for_lack_of_hull_tests(tables, scratch)


@inlined
def _meets(tables: Tables, scratch: Scratch, shape: int) -> int:
    """Return _CLEAR, _CLEAR_BY_HULL or _TRIPS for one shape against all cells.

    A box of cells is skipped if one of its own axes, or one of the shape's, separates them.
    """
    nodes = tables.nodes
    rotation = scratch.rotations[shape]
    centre = row(scratch.centres, shape)
    half = row(tables.sizes[shape], 1)
    margin_m = tables.margin_m
    x, y, z = column(rotation, 0), column(rotation, 1), column(rotation, 2)
    wide_x, wide_y, wide_z = absolute(x), absolute(y), absolute(z)
    cell = vector(scratch.cell_half)
    beyond_m = margin_m + tables.cell_radius_m
    margins = (beyond_m, beyond_m, beyond_m)
    own = add(add(half, margins), (dot(wide_x, cell), dot(wide_y, cell), dot(wide_z, cell)))
    bounds = (
        dot(absolute(row(rotation, 0)), half),
        dot(absolute(row(rotation, 1)), half),
        dot(absolute(row(rotation, 2)), half),
    )
    bounds = add(add(bounds, margins), cell)
    found = _CLEAR
    is_loaded = False
    node = 0
    while node < len(nodes):
        middle, spread = node_box(nodes, node, tables.cell_m)
        offset = subtract(middle, centre)
        a, b, c = subtract(subtract(absolute(offset), spread), bounds)
        if (a > 0.0) | (b > 0.0) | (c > 0.0):
            node = nodes[node, AFTER]
            continue
        a = abs(dot(x, offset)) - dot(wide_x, spread)
        b = abs(dot(y, offset)) - dot(wide_y, spread)
        c = abs(dot(z, offset)) - dot(wide_z, spread)
        if (a > own[0]) | (b > own[1]) | (c > own[2]):
            node = nodes[node, AFTER]
            continue
        if not is_loaded and nodes[node, CELL] >= 0:
            load_slabs(tables, scratch, shape)
            is_loaded = True
        if is_loaded and node_gap(tables, scratch, shape, node) > margin_m:
            node = nodes[node, AFTER]
            continue
        if nodes[node, CELL] >= 0:
            if not tables.shapes[shape]["is_tight"]:
                return _TRIPS
            # The budget of hull tests is ignored here, and counted only if nothing else trips.
            gap_m, tested_hull = refined_gap(tables, scratch, shape, node, -math.inf, True, False)
            if gap_m <= margin_m:
                return _TRIPS
            found = _CLEAR_BY_HULL if tested_hull else found
        node += 1
    return found


@inner
def _trips_for_lack_of_hull_tests(tables: Tables, scratch: Scratch) -> bool:
    hull_calls = tables.hull_calls
    for shape in range(len(tables.shapes)):
        if tables.shapes[shape]["is_tight"] and tables.shapes[shape]["has_hull"]:
            load_slabs(tables, scratch, shape)
            wanted = list_suspects(tables, scratch, shape, hull_calls + 1)
            lacks = wanted > hull_calls
            if lacks:
                gap_m, _, _ = least_gap(
                    tables, scratch, shape, math.inf, hull_calls, EVERY_CELL, False
                )
                if gap_m <= tables.margin_m:
                    return True
            hull_calls = max(hull_calls - wanted, 0)
    return False
