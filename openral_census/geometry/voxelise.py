"""Surfaces to occupied cells."""

import numpy as np

from openral_census.geometry.arrays import (
    Coordinates,
    Floats,
    Ints,
    Mask,
    Vector,
    add,
    as_variable,
    as_vector,
    compiled,
    compiled_uncounted,
    highest,
    inlined,
    inner,
    lowest,
    row,
    subtract,
)
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.patches import (
    Corners,
    Placement,
    box_patches,
    corners_of,
    count_rows,
    placement_of,
    sample_at,
    whole_row,
)
from openral_census.geometry.pose import Pose
from openral_census.geometry.sampling import NO_TRIANGLES, sample_skin, sample_surface
from openral_census.geometry.shapes import Kind, Shapes

# A face is halved at most once for each bit of its counts of rows and of columns.
_MAX_PIECES = 130
_FIRST_ROW = as_variable(0)


def voxelise_surfaces(
    shapes: Shapes, base_from_frame: Pose, lattice: Lattice, spacing_m: float
) -> Grid:
    """Return the grid of the cells that hold a surface sample of any shape."""
    grid_from_frame = lattice.grid_from_base @ base_from_frame
    cell_m, extent = lattice.resolution_m, lattice.extent_m
    lower, upper = shapes.bounds(grid_from_frame)
    near = shapes.select(
        np.flatnonzero(((upper > -cell_m) & (lower < extent + cell_m)).all(axis=1))
    )
    occupancy = lattice.empty_occupancy()
    has_mesh = np.array([mesh is not None for mesh in near.meshes], np.bool_)
    for index in np.flatnonzero(has_mesh).tolist():
        samples = sample_surface(near[index].moved(grid_from_frame), spacing_m, np.zeros(3), extent)
        _mark_samples(samples, cell_m, occupancy)
    plain = near.select(np.flatnonzero(~has_mesh))
    rotations = grid_from_frame.rotation @ plain.rotations
    # Rounds exactly as `Shape.moved` does, which decides the cell of a face on a cell boundary.
    centres = grid_from_frame.apply(plain.positions[:, None]).reshape(-1, 3)
    placed = (plain.kinds, plain.sizes, rotations, centres, NO_TRIANGLES)
    _mark_primitives(*placed, spacing_m, as_vector(extent), cell_m, occupancy)
    return Grid.from_occupancy(lattice, occupancy)


@compiled
def _mark_primitives(
    kinds: Ints,
    sizes: Floats,
    rotations: Floats,
    centres: Floats,
    no_triangles: Floats,
    spacing_m: float,
    extent: Vector,
    cell_m: float,
    occupancy: Mask,
) -> None:
    region = ((0.0, 0.0, 0.0), extent)
    faces, pieces = np.empty((6, 4, 3)), np.empty((_MAX_PIECES, 4), np.int64)
    for shape in range(len(kinds)):
        if kinds[shape] != Kind.BOX.value or spacing_m > cell_m / 2:
            skin = (kinds[shape], sizes[shape], rotations[shape], centres[shape], no_triangles)
            _mark_samples(sample_skin(skin, spacing_m, region), cell_m, occupancy)
            continue
        box_patches(sizes[shape], faces)
        placement = placement_of(rotations[shape], centres[shape])
        for face in range(6):
            corners = corners_of(faces[face])
            rows = count_rows(corners, spacing_m, placement, region)
            if rows > 0:
                _mark_face(corners, rows, spacing_m, placement, cell_m, pieces, occupancy)


@compiled_uncounted
def _mark_samples(points: Floats, cell_m: float, occupancy: Mask) -> None:
    for index in range(len(points)):
        cell = _cell_of(row(points, index), cell_m, occupancy)
        _mark_between(cell, cell, occupancy)


@inner
def _mark_face(
    corners: Corners,
    rows: int,
    spacing_m: float,
    placement: Placement,
    cell_m: float,
    pieces: Ints,
    occupancy: Mask,
) -> None:
    """Mark the cells that hold a box face's samples, a rectangle of samples at a time.

    Each coordinate is monotonic along rows and columns, rounding included, so a rectangle's corners
    bound its cells. If those corners span a line or an upright rectangle of cells, it has a sample
    in each, since samples are at most half a cell apart. Any other rectangle is halved.
    """
    steps = whole_row(corners, _FIRST_ROW, rows, spacing_m, placement)[2]
    pieces[0, 0], pieces[0, 1], pieces[0, 2], pieces[0, 3] = 0, rows - 1, 0, steps
    waiting = 1
    depth, height, width = occupancy.shape
    while waiting:
        waiting -= 1
        top, bottom = pieces[waiting, 0], pieces[waiting, 1]
        left, right = pieces[waiting, 2], pieces[waiting, 3]
        start, step, _ = whole_row(corners, top, rows, spacing_m, placement)
        a = _cell_of(sample_at(start, step, left), cell_m, occupancy)
        b = _cell_of(sample_at(start, step, right), cell_m, occupancy)
        start, step, _ = whole_row(corners, bottom, rows, spacing_m, placement)
        c = _cell_of(sample_at(start, step, left), cell_m, occupancy)
        d = _cell_of(sample_at(start, step, right), cell_m, occupancy)
        low, high = lowest(lowest(a, b), lowest(c, d)), highest(highest(a, b), highest(c, d))
        if min(high) < 0 or min(subtract((width, height, depth), low)) == 0:
            continue
        rows_bend = max(_axes_between(a, b), _axes_between(c, d)) > 1
        columns_bend = max(_axes_between(a, c), _axes_between(b, d)) > 1
        is_upright = not (rows_bend or columns_bend) and add(a, d) == add(b, c)
        if is_upright or _axes_between(low, high) <= 1:
            _mark_between(low, high, occupancy)
            continue
        by_columns = rows_bend if rows_bend != columns_bend else right - left > bottom - top
        first = 2 if by_columns else 0
        for bound in range(4):
            pieces[waiting + 1, bound] = pieces[waiting, bound]
        middle = (pieces[waiting, first] + pieces[waiting, first + 1]) // 2
        pieces[waiting, first + 1], pieces[waiting + 1, first] = middle, middle + 1
        waiting += 2


@inlined
def _cell_of(point: Vector, cell_m: float, occupancy: Mask) -> Coordinates:
    """Return a point's cell. All that lies beyond a face of the grid counts as one cell deep."""
    depth, height, width = occupancy.shape
    x, y, z = point
    return (
        -1 if x < 0 else min(int(x / cell_m), width),
        -1 if y < 0 else min(int(y / cell_m), height),
        -1 if z < 0 else min(int(z / cell_m), depth),
    )


@inlined
def _axes_between(first: Coordinates, second: Coordinates) -> int:
    return (first[0] != second[0]) + (first[1] != second[1]) + (first[2] != second[2])


@inlined
def _mark_between(low: Coordinates, high: Coordinates, occupancy: Mask) -> None:
    depth, height, width = occupancy.shape
    for z in range(max(low[2], 0), min(high[2] + 1, depth)):
        for y in range(max(low[1], 0), min(high[1] + 1, height)):
            for x in range(max(low[0], 0), min(high[0] + 1, width)):
                occupancy[z, y, x] = True
