"""The kernel's own algorithm as a plain compiled loop, which `Mirror` is timed and checked against.

Kinematics, every pair of shapes, a window round each shape, and the full test on each occupied cell
in it. Its test of two boxes is its own, and as quick as a plain one can be.
"""

import math

import numba
import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Mask,
    absolute,
    column,
    cross,
    dot,
    length,
    row,
    subtract,
)
from openral_census.geometry.convex import SIMPLEX_SHAPE, cores_apart
from openral_census.geometry.grid import Grid
from openral_census.geometry.segments import segment_ends, segment_to_box, segment_to_segment
from openral_census.geometry.shapes import Kind
from openral_census.geometry.slabs import fill_polytope_axes, slab_gap
from openral_census.kernel.rules import SELF, Rules
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.shapes import DOP_AXES

MESH, BOX = int(Kind.MESH), int(Kind.BOX)
MAX_VERTICES = 320


class KernelLoop:
    """For a robot of boxes or of capsules, with rows that give `model.joints`."""

    def __init__(self, model: CollisionModel, grid: Grid, settings: Rules) -> None:
        self._model, self._lattice, self._settings = model, grid.lattice, settings
        (self._kind,) = model.kinds
        self._occupancy = grid.lattice.empty_occupancy()
        self._occupancy.flat[grid.occupied] = True
        self._pairs = model.checked_pairs[: None if SELF in settings.checks else 0]
        count = len(model.shapes)
        self._dops, self._is_tight = np.zeros((count, 2, len(DOP_AXES))), np.zeros(count, np.bool_)
        self._dops[model.dops[0]] = model.dops[1]
        self._is_tight[model.dops[0]] = settings.tight_geometry
        self._hulls, self._counts = np.zeros((count, MAX_VERTICES, 3)), np.zeros(count, np.int64)
        for number, each in enumerate(model.shapes):
            if each.tight and each.tight.hull:
                self._counts[number] = len(each.tight.hull.vertices)
                self._hulls[number, : self._counts[number]] = each.tight.hull.vertices

    def stops(self, rows: Floats) -> Mask:
        model, grid_from_base = self._model, self._lattice.grid_from_base
        return _stops(
            *model.chain.many_poses(rows),
            (grid_from_base.rotation, grid_from_base.translation),
            (self._kind == Kind.CAPSULE, model.sizes, self._is_tight, self._dops),
            (self._hulls, self._counts, self._pairs, model.self_margin_m),
            (self._occupancy, self._lattice.resolution_m),
            (self._settings.margin_m, self._settings.hull_calls),
        )


@numba.njit(error_model="numpy")
def _stops(all_rotations, all_centres, grid_from_base, shapes, itself, grid, settings):
    count, (turn, shift) = len(shapes[1]), grid_from_base
    stops = np.empty(len(all_centres), np.bool_)
    rotations, centres = np.empty((count, 3, 3)), np.empty((count, 3))
    room = (
        np.empty(SIMPLEX_SHAPE),
        np.empty((16, 5)),
        np.eye(3),
        np.empty(3),
        np.full(3, grid[1] / 2),
        np.empty(0, np.int64),
    )
    for pose in range(len(stops)):
        for shape in range(count):
            own, at = all_rotations[pose, shape - count], all_centres[pose, shape - count]
            for i in range(3):
                u, v, w = row(turn, i)
                centres[shape, i] = u * at[0] + v * at[1] + w * at[2] + shift[i]
                for j in range(3):
                    rotations[shape, i, j] = u * own[0, j] + v * own[1, j] + w * own[2, j]
        stops[pose] = (
            _least_pair(rotations, centres, shapes, itself, room) <= itself[3]
            or _least_cell(rotations, centres, shapes, itself, grid, settings, room) <= settings[0]
        )
    return stops


@numba.njit(error_model="numpy", _nrt=False)
def _least_pair(rotations, centres, shapes, itself, room):
    (are_capsules, sizes, _, _), (hulls, counts, pairs, margin_m) = shapes, itself
    least = math.inf
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        if are_capsules:
            p, q = segment_ends(rotations[a], row(centres, a), sizes[a, 1])
            r, s = segment_ends(rotations[b], row(centres, b), sizes[b, 1])
            gap = segment_to_segment(p, q, r, s) - sizes[a, 0] - sizes[b, 0]
        else:
            offset = subtract(row(centres, b), row(centres, a))
            gap = _between_boxes(rotations[a], row(sizes, a), rotations[b], row(sizes, b), offset)
            if gap <= margin_m and counts[a] and counts[b]:
                first = (MESH, sizes[a], rotations[a], centres[a], hulls[a, : counts[a]], room[5])
                second = (MESH, sizes[b], rotations[b], centres[b], hulls[b, : counts[b]], room[5])
                apart = cores_apart(first, second, math.nan, room[0])
                gap = max(gap, apart) if apart > 0 else gap
        least = min(least, gap)
    return least


@numba.njit(error_model="numpy", _nrt=False)
def _least_cell(rotations, centres, shapes, itself, grid, settings, room):
    (are_capsules, sizes, is_tight, dops), (hulls, counts, _, _) = shapes, itself
    (occupancy, cell_m), (margin_m, hull_calls) = grid, settings
    simplex, axes, upright, cell_centre, cell_half, unsorted = room
    least, half = math.inf, (cell_m / 2, cell_m / 2, cell_m / 2)
    for shape in range(len(sizes)):
        rotation, centre, size = rotations[shape], row(centres, shape), row(sizes, shape)
        start, end = segment_ends(rotation, centre, size[1])
        core, beyond_m = ((0.0, 0.0, size[1]), size[0]) if are_capsules else (size, 0.0)
        beyond_m += margin_m + cell_m / 2
        xs = _span(rotation, centre, core, beyond_m, 0, cell_m, occupancy.shape[2])
        ys = _span(rotation, centre, core, beyond_m, 1, cell_m, occupancy.shape[1])
        zs = _span(rotation, centre, core, beyond_m, 2, cell_m, occupancy.shape[0])
        low, high = (xs[0], ys[0], zs[0]), (xs[1], ys[1], zs[1])
        if is_tight[shape]:
            fill_polytope_axes(rotation, DOP_AXES, dops[shape, 0], dops[shape, 1], cell_m / 2, axes)
        for z in range(low[2], high[2] + 1):
            for y in range(low[1], high[1] + 1):
                line = occupancy[z, y, low[0] : high[0] + 1]
                for step in range(len(line)):
                    if not line[step]:
                        continue
                    x = low[0] + step
                    cell = ((x + 0.5) * cell_m, (y + 0.5) * cell_m, (z + 0.5) * cell_m)
                    offset, gap = subtract(cell, centre), -math.inf
                    if are_capsules:
                        gap = (
                            segment_to_box(subtract(start, cell), subtract(end, cell), half)
                            - size[0]
                        )
                        least = min(least, gap)
                        continue
                    if is_tight[shape]:
                        gap = slab_gap(axes, offset, (0.0, 0.0, 0.0), math.inf)
                        if gap <= margin_m and counts[shape] and hull_calls:
                            hull_calls -= 1
                            cell_centre[0], cell_centre[1], cell_centre[2] = cell
                            vertices = hulls[shape, : counts[shape]]
                            hull = (MESH, cell_half, rotation, centres[shape], vertices, unsorted)
                            cube = (BOX, cell_half, upright, cell_centre, vertices, unsorted)
                            apart = cores_apart(hull, cube, margin_m, simplex)
                            gap = max(gap, apart) if apart > 0 else gap
                    if gap <= margin_m:
                        gap = max(gap, _between_boxes(rotation, size, upright, half, offset))
                    least = min(least, gap)
    return least


@numba.njit(error_model="numpy", _nrt=False, forceinline=True)
def _span(rotation, centre, half, beyond_m, axis, cell_m, cells):
    """The first and last cell of a shape's window, along one axis."""
    reach_m = beyond_m + dot(absolute(row(rotation, axis)), half)
    first, last = (centre[axis] - reach_m) / cell_m, (centre[axis] + reach_m) / cell_m
    return int(min(max(first, 0.0), cells - 1.0)), int(min(max(last, 0.0), cells - 1.0))


@numba.njit(error_model="numpy", _nrt=False, forceinline=True)
def _between_boxes(first, first_half, second, second_half, offset):
    """The greatest gap along the 15 separating axes."""
    a = (column(first, 0), column(first, 1), column(first, 2))
    b = (column(second, 0), column(second, 1), column(second, 2))
    gap = -math.inf
    for i in range(3):
        gap = max(gap, _along(a[i], a, first_half, b, second_half, offset))
        gap = max(gap, _along(b[i], a, first_half, b, second_half, offset))
        for j in range(3):
            axis = cross(a[i], b[j])
            if length(axis) >= 1e-9:
                gap = max(gap, _along(axis, a, first_half, b, second_half, offset) / length(axis))
    return gap


@numba.njit(error_model="numpy", _nrt=False, forceinline=True)
def _along(axis, a, first_half, b, second_half, offset):
    gap = abs(dot(offset, axis))
    for k in range(3):
        gap -= abs(dot(a[k], axis)) * first_half[k] + abs(dot(b[k], axis)) * second_half[k]
    return gap
