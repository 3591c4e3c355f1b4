"""The compiled half of `Estimate`: the engine's placing, slabs and self check, against points."""

import math
from typing import NamedTuple

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    Mask,
    Vector,
    add,
    column,
    compiled,
    inlined,
    inner,
    put,
    rotate,
    rotate_back,
    row,
    subtract,
)
from openral_census.geometry.chain import ChainArrays, place_frames
from openral_census.geometry.slabs import fill_box_axes
from openral_census.kernel.engine.cells import fill_slabs
from openral_census.kernel.engine.pairs import meets_itself
from openral_census.kernel.engine.placing import place
from openral_census.kernel.engine.tables import SLABS, Scratch, Tables, prepare
from openral_census.mapping.bridges import lattice_corner
from openral_census.repair.capsule_slabs import CAPSULE_SLABS, fill_capsule_axes
from openral_census.repair.point_tree import PointTree
from openral_census.repair.points import SPANS_SHAPE, SlabQuery, least_point_gap

# Covers float32 returns, and the manifest's kinematics against the scene's.
ROUNDING_M = 2e-5
# A minimum jumps by a cell as the base moves, so keep the base this far from such a step.
_PARKING_SLACK_M = 0.001
EVERY_LINK = -1


class Bridge(NamedTuple):
    """Where the grid lies, and which of its cells a return may occupy."""

    cell_m: float
    extent_m: Vector
    anchor_m: Vector
    """In the base frame: the grid's corner, or its centre if it follows the axes of `odom`."""
    radius_m: float
    """The radius of a grid on the axes of `odom`, or 0 for one that is aligned with the base."""
    is_on_the_octree: bool
    marks_overlaps: bool


class Outlook(NamedTuple):
    """All that a forecast reads. It writes each row's pose of the base into `tables`."""

    tables: Tables
    scratch: Scratch
    base_chain: ChainArrays
    of_base: Mask
    start: Floats
    readings: Floats
    """The joints that a fix may move, and then the others."""
    order: Ints
    """The order to test the shapes in. The one that refused the last candidate comes first."""
    stays_in_grid: Mask
    bridge: Bridge
    returns: PointTree
    samples: PointTree


class _Workings(NamedTuple):
    """Scratch arrays for a forecast. A pose is three rows of rotation, then a translation."""

    grid_from_odom: Floats
    grid_from_base: Floats
    axes: Floats
    ideal_footprint: Floats
    live_footprint: Floats
    spans: Floats


@compiled
def first_clear(
    outlook: Outlook, rows: Floats, link: int, floor_m: float, cap_m: float
) -> tuple[int, float]:
    """Return the first row whose least gap reaches `floor_m`, and that gap up to `cap_m`.

    For `EVERY_LINK`, the robot must also stay in the grid and pass the self check. If no row
    does, return their number.
    """
    grid_from_odom, footprints = np.empty((4, 3)), np.empty((2, SLABS, 5))
    axes, spans = np.empty((max(SLABS, CAPSULE_SLABS), 5)), np.empty(SPANS_SHAPE)
    own = _Workings(
        grid_from_odom, outlook.tables.grid_from_base, axes, footprints[0], footprints[1], spans
    )
    rotations, translations = outlook.base_chain[1].copy(), outlook.base_chain[2].copy()
    for index in range(len(rows)):
        place_frames(outlook.base_chain, rows[index], rotations, translations)
        _place_grid(outlook.bridge, rotations[-1], row(translations, -1), own)
        least_m = _least_gap(outlook, own, rows[index], link, floor_m, cap_m)
        if least_m >= floor_m and least_m > -math.inf:
            return index, least_m
    return len(rows), -math.inf


@inner
def _least_gap(
    outlook: Outlook, own: _Workings, positions: Floats, link: int, floor_m: float, cap_m: float
) -> float:
    tables, scratch, order, bridge = outlook.tables, outlook.scratch, outlook.order, outlook.bridge
    slack_m = ROUNDING_M
    for joint in range(len(positions)):
        outlook.readings[joint] = positions[joint]
        if outlook.of_base[joint] and positions[joint] != outlook.start[joint]:
            slack_m = _PARKING_SLACK_M
    prepare(tables, scratch)
    if not place(tables, scratch, outlook.readings):
        return -math.inf
    ideal, live = _footprints(bridge, slack_m, own)
    # A grid on the octree's own lattice shifts with it.
    live_cell_m = 0.0 if bridge.is_on_the_octree else bridge.cell_m
    # Most rows fail, and that is quicker to find by a pass that looks no further than the floor.
    for least_m in (floor_m, cap_m):
        for turn in range(len(order) if least_m > -math.inf else 0):
            shape = order[turn]
            if link != EVERY_LINK and link != tables.shapes[shape]["link"]:
                continue
            axes = own.axes[: _fill_axes(tables, scratch, shape, own.axes)]
            centre = row(scratch.centres, shape)
            is_outside = min(centre) < 0 or max(subtract(centre, bridge.extent_m)) > 0
            if link == EVERY_LINK and is_outside and outlook.stays_in_grid[shape]:
                return -math.inf
            question = SlabQuery(axes, centre, own.grid_from_odom, live, live_cell_m, floor_m)
            least_m = least_point_gap(question, outlook.returns, least_m, own.spans)
            question = SlabQuery(axes, centre, own.grid_from_odom, ideal, bridge.cell_m, floor_m)
            least_m = least_point_gap(question, outlook.samples, least_m, own.spans)
            if least_m < floor_m:
                order[0], order[turn] = shape, order[0]
                return -math.inf
        if floor_m == cap_m:
            break
    return -math.inf if link == EVERY_LINK and meets_itself(tables, scratch) else least_m


@inner
def _place_grid(bridge: Bridge, base_rotation: Floats, base_at: Vector, own: _Workings) -> None:
    for axis in range(3):
        unit = (1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2))
        put(own.grid_from_odom, axis, unit if bridge.radius_m else column(base_rotation, axis))
        put(own.grid_from_base, axis, row(base_rotation, axis) if bridge.radius_m else unit)
    origin = (0.0, 0.0, 0.0)
    if bridge.radius_m:
        centre = add(rotate(base_rotation, bridge.anchor_m), base_at)
        corner = lattice_corner(centre, bridge.radius_m, bridge.cell_m)
        put(own.grid_from_odom, 3, subtract(origin, corner))
        put(own.grid_from_base, 3, subtract(base_at, corner))
    else:
        corner = add(rotate_back(base_rotation, base_at), bridge.anchor_m)
        put(own.grid_from_odom, 3, subtract(origin, corner))
        put(own.grid_from_base, 3, subtract(origin, bridge.anchor_m))


@inlined
def _footprints(bridge: Bridge, slack_m: float, own: _Workings) -> tuple[Floats, Floats]:
    """Return the footprints of a sample of the ideal grid and of a return; see `SlabQuery`."""
    turn, half_m = own.grid_from_odom, bridge.cell_m / 2
    count = fill_box_axes(turn, (slack_m, slack_m, slack_m), half_m, own.ideal_footprint)
    ideal = own.ideal_footprint[:count]
    if bridge.is_on_the_octree:
        return ideal, ideal
    # The leaves that can hold a point fill a cube of two cells round it.
    leaves_m = bridge.cell_m + slack_m
    reach_m = half_m if bridge.marks_overlaps else 0.0
    count = fill_box_axes(turn, (leaves_m, leaves_m, leaves_m), reach_m, own.live_footprint)
    return ideal, own.live_footprint[:count]


@inlined
def _fill_axes(tables: Tables, scratch: Scratch, shape: int, axes: Floats) -> int:
    """Fill in a placed shape's slabs, and return their count."""
    if tables.shapes[shape]["is_capsule"]:
        size = add(row(tables.sizes[shape], 0), (tables.cell_radius_m, 0.0, 0.0))
        return fill_capsule_axes(scratch.rotations[shape], size, tables.cell_half_m, axes)
    return fill_slabs(tables, scratch, shape, tables.shapes[shape]["is_tight"] > 0, axes)
