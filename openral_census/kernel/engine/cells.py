"""One placed shape against one cell, by the kernel's stages: the DOP, the hull and the box."""

import math
from typing import Any

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Vector,
    add,
    inlined,
    inner,
    row,
    subtract,
    vector,
)
from openral_census.geometry.cell_tree import node_box
from openral_census.geometry.convex import cores_apart
from openral_census.geometry.segments import segment_ends, segment_to_box, segment_to_box_directly
from openral_census.geometry.slabs import box_to_box, fill_box_axes, fill_polytope_axes, slab_gap
from openral_census.kernel.engine.placing import cell_core, hull_core
from openral_census.kernel.engine.tables import SLABS, Scratch, Tables

_NO_SPREAD = (0.0, 0.0, 0.0)
_MAGNITUDE = (1 << 63) - 1


@inner
def fill_slabs(tables: Tables, scratch: Scratch, shape: int, of_the_dop: bool, axes: Floats) -> int:
    """Write the slabs of a box or of its DOP to `axes`, and return their count."""
    rotation, cell_half_m = scratch.rotations[shape], scratch.cell_half[0]
    if not of_the_dop:
        return fill_box_axes(rotation, row(tables.sizes[shape], 0), cell_half_m, axes)
    lower, upper = tables.dops[shape, 0], tables.dops[shape, 1]
    fill_polytope_axes(rotation, tables.dop_axes, lower, upper, cell_half_m, axes[:SLABS])
    return SLABS


@inlined
def load_slabs(tables: Tables, scratch: Scratch, shape: int) -> None:
    """Make a shape ready for `node_gap` and `refined_gap`.

    A link's first test is its DOP, if it has one. A carried object's is its box, and then its DOP.
    """
    own = tables.shapes[shape]
    if own["is_capsule"]:
        return
    axes, wide = scratch.axes, scratch.wide_axes
    count = fill_slabs(tables, scratch, shape, own["is_tight"] > own["is_carried"], axes)
    for slab in range(SLABS):
        source = slab if slab < count else 0
        for at in range(5):
            wide[at, slab] = axes[source, at]
        for at in range(3):
            wide[5 + at, slab] = abs(axes[source, at])
    if own["is_tight"] and own["is_carried"]:
        fill_slabs(tables, scratch, shape, own["is_tight"] > 0, axes)


@inlined
def wide_gap(wide: Floats, offset: Vector, spread: Vector) -> float:
    """Compute `slab_gap` over all the slabs at once, with vector instructions.

    The compiler uses those only for a maximum of integers, and a count that is not constant.
    """
    (x, y, z), (u, v, w), greatest = offset, spread, -_MAGNITUDE
    for slab in range(wide.shape[1]):
        along = wide[0, slab] * x + wide[1, slab] * y + wide[2, slab] * z - wide[4, slab]
        reach = wide[3, slab] + wide[5, slab] * u + wide[6, slab] * v + wide[7, slab] * w
        greatest = max(greatest, _sortable_bits(np.float64(abs(along) - reach).view(np.int64)))
    return float(np.int64(_sortable_bits(greatest)).view(np.float64))


@inlined
def _sortable_bits(bits: Any) -> Any:
    """Convert a float's bits to an integer that sorts as the float does, or back."""
    return bits ^ ((bits >> 63) & _MAGNITUDE)


@inlined
def node_gap(tables: Tables, scratch: Scratch, shape: int, node: int) -> float:
    """Return a cell's gap by the shape's first test, or a lower bound for a box of cells."""
    middle, spread = node_box(tables.nodes, node, tables.cell_m)
    centre = row(scratch.centres, shape)
    if not tables.shapes[shape]["is_capsule"]:
        return wide_gap(scratch.wide_axes, subtract(middle, centre), spread)
    radius_m, half_length_m, _ = row(tables.sizes[shape], 0)
    radius_m += tables.cell_radius_m
    start, end = segment_ends(scratch.rotations[shape], subtract(centre, middle), half_length_m)
    return segment_to_box_directly(start, end, add(spread, vector(scratch.cell_half))) - radius_m


@inlined
def first_gap(tables: Tables, scratch: Scratch, shape: int, node: int, gap_m: float) -> float:
    """Return the kernel's own digits for a cell's `node_gap`, which decide ties between cells."""
    if not tables.shapes[shape]["is_capsule"]:
        return gap_m
    middle, _ = node_box(tables.nodes, node, tables.cell_m)
    radius_m, half_length_m, _ = row(tables.sizes[shape], 0)
    radius_m += tables.cell_radius_m
    start, end = segment_ends(scratch.rotations[shape], row(scratch.centres, shape), half_length_m)
    half = vector(scratch.cell_half)
    return segment_to_box(subtract(start, middle), subtract(end, middle), half) - radius_m


@inlined
def refined_gap(
    tables: Tables,
    scratch: Scratch,
    shape: int,
    node: int,
    gap_m: float,
    may_test_hull: bool,
    is_exact: bool,
) -> tuple[float, bool]:
    """Take a cell that the first test leaves within the margin through the later stages.

    Return its gap, or unless `is_exact` a figure on the same side of the margin, and whether a hull
    test was spent. The kernel's GJK stops at any bound over the margin. An exact one converges, so
    a cell that the hull clears reads as high as the kernel's figure can be.
    """
    own, margin_m = tables.shapes[shape], tables.margin_m
    middle, _ = node_box(tables.nodes, node, tables.cell_m)
    offset = subtract(middle, row(scratch.centres, shape))
    if own["is_carried"]:
        gap_m = max(gap_m, slab_gap(scratch.axes, offset, _NO_SPREAD, math.inf))
    cell = cell_core(tables, scratch, middle)
    tests_hull = may_test_hull and own["has_hull"] != 0 and gap_m <= margin_m
    if tests_hull:
        decided_m = math.nan if is_exact else margin_m
        apart_m = cores_apart(hull_core(tables, scratch, shape), cell, decided_m, scratch.simplex)
        gap_m = max(gap_m, apart_m) if apart_m > 0.0 else gap_m
    if gap_m <= margin_m:
        rotation, half = scratch.rotations[shape], row(tables.sizes[shape], 0)
        enough_m = math.inf if is_exact else margin_m
        gap_m = max(gap_m, box_to_box(rotation, half, cell[2], vector(cell[1]), offset, enough_m))
    return gap_m, tests_hull
