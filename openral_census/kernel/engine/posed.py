"""The engine for one pose, which also names the cells and pairs that a batch does not."""

import math

import numpy as np

from openral_census.geometry.arrays import (
    Coordinates,
    Floats,
    Ints,
    Mask,
    Vector,
    absolute,
    as_vector,
    compiled,
    dot,
    inlined,
    of_fixed_types,
    row,
)
from openral_census.geometry.cell_tree import AFTER, CELL, ROOT
from openral_census.geometry.grid import Grid
from openral_census.geometry.shapes import Kind, Shape
from openral_census.kernel.engine.cells import first_gap, load_slabs, node_gap, refined_gap
from openral_census.kernel.engine.lowering import NO_CELLS, coverage_of, tables_of
from openral_census.kernel.engine.pairs import pair_gap
from openral_census.kernel.engine.placing import core_of, leaves_grid, meets_grid, place
from openral_census.kernel.engine.primitives import Turned, primitive_gap
from openral_census.kernel.engine.search import BOUND_ROUNDING_M, EVERY_CELL, Window, least_gap
from openral_census.kernel.engine.tables import Scratch, Tables, prepare
from openral_census.kernel.rules import Rules
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions


class Posed:
    """A model's shapes at one set of joint positions, in a grid. A shape is its index."""

    def __init__(
        self,
        model: CollisionModel,
        positions: JointPositions,
        rules: Rules,
        grid: Grid = NO_CELLS,
        extra_margin_m: float = 0.0,
    ) -> None:
        self._lattice, self._band_m = grid.lattice, rules.band_m
        tables, plan = tables_of(model, None, rules, grid.lattice, grid.tree, extra_margin_m)
        self._engine = (tables, plan.scratch())
        self.margin_m, self.self_margin_m = tables.margin_m, tables.self_margin_m
        readings = np.array([positions[joint.name] for joint in model.joints], np.float64)
        if not _place(*self._engine, readings):
            raise ValueError(f"joint positions are not finite: {readings}")

    def nearest_cells(self) -> list[list[float]]:
        """Return a row for each link's nearest cell, then one for the nearest that is visited.

        A row is the gap [m], the cell's index or -1, the link's index, and the cell's centre in the
        base frame. The kernel visits only the cells in a window round each shape.
        """
        lattice = self._lattice
        found = _nearest(*self._engine, lattice.size, self._band_m, lattice.base_from_grid.rows)
        rows: list[list[float]] = found.tolist()
        return rows

    def may_trip(self) -> bool:
        """Return whether any cell is within the margin by the first test, which errs to yes."""
        return _may_trip(*self._engine)

    def cells_within(self, shape: int, gap_m: float) -> Ints:
        """Return the ascending indices of the cells whose gap by the first test is at most this."""
        return np.sort(self._engine[0].nodes[_gather(*self._engine, shape, gap_m)[0], CELL])

    def cell_gaps(
        self, shape: int, reach_m: float, hull_calls: int
    ) -> tuple[Ints, Floats, Floats, int]:
        """Take the cells within reach through every stage, in the kernel's order.

        Return the cells, their gaps by the first test and by the last, and the hull tests left.
        """
        nodes, first_m = _gather(*self._engine, shape, reach_m)
        cells = self._engine[0].nodes[nodes, CELL]
        order = cells.argsort()
        gaps_m = first_m[order]
        hull_calls = _refine(*self._engine, shape, nodes[order], gaps_m, hull_calls)
        return cells[order], first_m[order], gaps_m, hull_calls

    def visits(self, shape: int, cells: Ints) -> Mask:
        """Return whether each cell is in the kernel's window round this shape."""
        first, last = _window_of(*self._engine, shape, self._lattice.size, self._band_m)
        at = self._lattice.coordinates(cells)
        return np.asarray(((at >= first) & (at <= last)).all(axis=1))

    def pair_gaps(self) -> Floats:
        """Return the gap of each of the model's `checked_pairs`."""
        return _pair_gaps(*self._engine)

    def coverage(self) -> Mask:
        """Return, for each shape, whether it meets the grid's box and whether it leaves it."""
        tables, scratch = self._engine
        covered = coverage_of(self._lattice, self._lattice)
        return _coverage(tables._replace(coverage=covered), scratch)


def gap_between(first: Shape, second: Shape) -> float:
    """Return the kernel's gap between two boxes or capsules, given in one frame."""
    first, second = sorted((first, second), key=lambda shape: shape.kind == Kind.CAPSULE)
    turned = [
        (each.frame_from_shape.rotation, as_vector(each.size), each.kind == Kind.CAPSULE)
        for each in (first, second)
    ]
    offset = second.frame_from_shape.translation - first.frame_from_shape.translation
    return _gap_between(turned[0], turned[1], as_vector(offset))


@compiled
def _gap_between(first: Turned, second: Turned, offset: Vector) -> float:
    return primitive_gap(first, second, offset, math.inf)


@of_fixed_types
@compiled
def _place(tables: Tables, scratch: Scratch, readings: Floats) -> bool:
    prepare(tables, scratch)
    return place(tables, scratch, readings)


@of_fixed_types
@compiled
def _nearest(
    tables: Tables, scratch: Scratch, size: Coordinates, band_m: float, base_from_grid: Floats
) -> Floats:
    found = np.empty((tables.links + 1, 6))
    for each in found:
        each[0], each[1], each[2] = math.inf, -1.0, -1.0
    hull_calls = hull_calls_left = tables.hull_calls
    for shape in range(len(tables.shapes)):
        link = tables.shapes[shape]["link"]
        visited = _window(tables, scratch, shape, size, band_m)
        for best, window in ((found[tables.links], visited), (found[link], EVERY_CELL)):
            # The best so far is the ceiling, so the first shape wins a tie, as in the kernel.
            gap_m, cell, hull_calls_left = least_gap(
                tables, scratch, shape, best[0], hull_calls, window, True
            )
            if cell >= 0:
                best[0], best[1], best[2] = gap_m, cell, link
        hull_calls = hull_calls_left
    for each in found:
        rest, x = divmod(int(each[1]), size[0])
        z, y = divmod(rest, size[1])
        centre = ((x + 0.5) * tables.cell_m, (y + 0.5) * tables.cell_m, (z + 0.5) * tables.cell_m)
        for axis in range(3):
            each[3 + axis] = dot(row(base_from_grid, axis), centre) + base_from_grid[3, axis]
    return found


@inlined
def _window(
    tables: Tables, scratch: Scratch, shape: int, size: Coordinates, band_m: float
) -> Window:
    """Return the cells that the kernel tests: those within the margin and band of the bounds."""
    half, radius_m = core_of(tables, shape)
    beyond_m = tables.margin_m + band_m + radius_m + tables.cell_half_m + tables.cell_radius_m
    rotation, centre = scratch.rotations[shape], scratch.centres[shape]
    x = _span(centre[0], beyond_m + dot(absolute(row(rotation, 0)), half), tables.cell_m, size[0])
    y = _span(centre[1], beyond_m + dot(absolute(row(rotation, 1)), half), tables.cell_m, size[1])
    z = _span(centre[2], beyond_m + dot(absolute(row(rotation, 2)), half), tables.cell_m, size[2])
    return (x[0], y[0], z[0]), (x[1], y[1], z[1])


@inlined
def _span(centre: float, reach_m: float, cell_m: float, cells: int) -> tuple[int, int]:
    first = min(max((centre - reach_m) / cell_m, 0.0), cells - 1.0)
    return int(first), int(min(max((centre + reach_m) / cell_m, 0.0), cells - 1.0))


@of_fixed_types
@compiled
def _window_of(
    tables: Tables, scratch: Scratch, shape: int, size: Coordinates, band_m: float
) -> Window:
    return _window(tables, scratch, shape, size, band_m)


@of_fixed_types
@compiled
def _gather(tables: Tables, scratch: Scratch, shape: int, reach_m: float) -> tuple[Ints, Floats]:
    """Return the nodes of the cells within reach by the first test, and their gaps."""
    nodes = tables.nodes
    found, gaps_m = np.empty(len(nodes), np.int64), np.empty(len(nodes))
    load_slabs(tables, scratch, shape)
    node, count = ROOT, 0
    while node < len(nodes):
        gap_m = node_gap(tables, scratch, shape, node)
        is_near = gap_m <= reach_m + BOUND_ROUNDING_M
        if is_near and nodes[node, CELL] >= 0:
            found[count], gaps_m[count] = node, first_gap(tables, scratch, shape, node, gap_m)
            count += gaps_m[count] <= reach_m
        node = node + 1 if is_near else nodes[node, AFTER]
    return found[:count], gaps_m[:count]


@of_fixed_types
@compiled
def _may_trip(tables: Tables, scratch: Scratch) -> bool:
    nodes = tables.nodes
    for shape in range(len(tables.shapes)):
        load_slabs(tables, scratch, shape)
        node = ROOT
        while node < len(nodes):
            is_near = node_gap(tables, scratch, shape, node) <= tables.margin_m + BOUND_ROUNDING_M
            if is_near and nodes[node, CELL] >= 0:
                return True
            node = node + 1 if is_near else nodes[node, AFTER]
    return False


@of_fixed_types
@compiled
def _refine(
    tables: Tables, scratch: Scratch, shape: int, nodes: Ints, gaps_m: Floats, hull_calls: int
) -> int:
    """Refine the gaps of the shape that was last loaded, and return the hull tests left."""
    for at in range(len(nodes) if tables.shapes[shape]["is_tight"] else 0):
        if gaps_m[at] <= tables.margin_m:
            gaps_m[at], spent = refined_gap(
                tables, scratch, shape, nodes[at], gaps_m[at], hull_calls > 0, True
            )
            hull_calls -= spent
    return hull_calls


@of_fixed_types
@compiled
def _pair_gaps(tables: Tables, scratch: Scratch) -> Floats:
    gaps_m = np.empty(len(tables.pairs))
    for pair in range(len(gaps_m)):
        gaps_m[pair] = pair_gap(tables, scratch, tables.pairs[pair, 0], tables.pairs[pair, 1], True)
    return gaps_m


@of_fixed_types
@compiled
def _coverage(tables: Tables, scratch: Scratch) -> Mask:
    found = np.empty((len(tables.shapes), 2), np.bool_)
    for shape in range(len(found)):
        found[shape, 1] = leaves = leaves_grid(tables, scratch, shape)
        found[shape, 0] = not leaves or meets_grid(tables, scratch, shape)
    return found
