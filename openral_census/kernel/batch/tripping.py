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
from openral_census.geometry.convex import cores_apart
from openral_census.kernel.batch.nearest import least_gap, list_suspects, load_slabs, node_gap
from openral_census.kernel.batch.placing import cell_core, hull_core
from openral_census.kernel.batch.tables import Room, Tables
from openral_census.kernel.shapes.box import box_to_box

_CLEAR, _CLEAR_BY_HULL, _TRIPS = 0, 1, 2


@inlined
def meets_cells(tables: Tables, room: Room) -> bool:
    needs_hulls = False
    # Test the outermost shapes first, since they are the likeliest to trip.
    for shape in range(len(tables.shapes) - 1, -1, -1):
        found = _meets(tables, room, shape)
        if found == _TRIPS:
            return True
        needs_hulls |= found == _CLEAR_BY_HULL
    return needs_hulls and _trips_for_lack_of_hull_tests(tables, room)


@inlined
def _meets(tables: Tables, room: Room, shape: int) -> int:
    """Return _CLEAR, _CLEAR_BY_HULL or _TRIPS for one shape against all cells.

    A box of cells is skipped if one of its own axes, or one of the shape's, separates them.
    """
    nodes = tables.nodes
    rotation = room.rotations[shape]
    centre = row(room.centres, shape)
    half = row(tables.sizes[shape], 1)
    margin_m = tables.margin_m
    x, y, z = column(rotation, 0), column(rotation, 1), column(rotation, 2)
    wide_x, wide_y, wide_z = absolute(x), absolute(y), absolute(z)
    cell = vector(room.cell_half)
    margins = (margin_m, margin_m, margin_m)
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
            load_slabs(tables, room, shape)
            is_loaded = True
        if is_loaded and node_gap(tables, room, shape, node) > margin_m:
            node = nodes[node, AFTER]
            continue
        if nodes[node, CELL] >= 0:
            if not tables.shapes[shape]["is_tight"]:
                return _TRIPS
            found = max(found, _later_stages(tables, room, shape, node))
            if found == _TRIPS:
                return _TRIPS
        node += 1
    return found


@inlined
def _later_stages(tables: Tables, room: Room, shape: int, node: int) -> int:
    """Test the hull and box against a cell within the DOP's margin, ignoring the hull budget."""
    middle, _ = node_box(tables.nodes, node, tables.cell_m)
    margin_m = tables.margin_m
    cell = cell_core(tables, room, middle)
    if tables.shapes[shape]["has_hull"]:
        hull = hull_core(tables, room, shape)
        if cores_apart(hull, cell, margin_m, room.simplex) > margin_m:
            return _CLEAR_BY_HULL
    offset = subtract(middle, row(room.centres, shape))
    half = row(tables.sizes[shape], 0)
    gap_m = box_to_box(room.rotations[shape], half, cell[2], vector(cell[1]), offset, margin_m)
    return _TRIPS if gap_m <= margin_m else _CLEAR


@inner
def _trips_for_lack_of_hull_tests(tables: Tables, room: Room) -> bool:
    hull_calls = tables.hull_calls
    for shape in range(len(tables.shapes)):
        if tables.shapes[shape]["is_tight"] and tables.shapes[shape]["has_hull"]:
            load_slabs(tables, room, shape)
            wanted = list_suspects(tables, room, shape, hull_calls + 1)
            lacks = wanted > hull_calls
            margin_m = tables.margin_m
            if lacks and least_gap(tables, room, shape, math.inf, hull_calls)[0] <= margin_m:
                return True
            hull_calls = max(hull_calls - wanted, 0)
    return False
