"""Surfaces to occupied cells."""

import numpy as np

from openral_census.geometry.arrays import Floats, Mask, Vector, as_vector, compiled, row
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.patches import (
    BOX_PATCHES,
    corners_of,
    count_rows,
    placement_of,
    sample_at,
    sample_row,
)
from openral_census.geometry.pose import Pose
from openral_census.geometry.sampling import sample_surface
from openral_census.geometry.shapes import Kind, Shapes


def voxelise_surfaces(
    shapes: Shapes, base_from_frame: Pose, lattice: Lattice, spacing_m: float
) -> Grid:
    """Return the grid of the cells that hold a surface sample of any shape."""
    grid_from_frame = lattice.grid_from_base @ base_from_frame
    cell_m = lattice.resolution_m
    lower, upper = shapes.bounds(grid_from_frame)
    origin, extent = np.zeros(3), lattice.extent_m
    near = shapes.select(
        np.flatnonzero(((upper > -cell_m) & (lower < extent + cell_m)).all(axis=1))
    )
    # One extra cell on each axis, for the samples on the grid's far faces.
    padded = np.zeros(np.add(lattice.size[::-1], 1), np.bool_)
    by_rows = (near.kinds == Kind.BOX) & (spacing_m < cell_m)
    for index in np.flatnonzero(~by_rows).tolist():
        samples = sample_surface(near[index].moved(grid_from_frame), spacing_m, origin, extent)
        _mark_samples(samples, cell_m, padded)
    rotations = grid_from_frame.rotation @ near.rotations[by_rows]
    centres = np.array([grid_from_frame.apply(at) for at in near.positions[by_rows]]).reshape(-1, 3)
    faces = np.ascontiguousarray(BOX_PATCHES * near.sizes[by_rows][:, None, None])
    _mark_boxes(faces, rotations, centres, spacing_m, as_vector(extent), cell_m, padded)
    return Grid.from_occupancy(lattice, padded[:-1, :-1, :-1])


@compiled
def _cell_of(point: Vector, cell_m: float) -> tuple[int, int, int]:
    return int(point[0] / cell_m), int(point[1] / cell_m), int(point[2] / cell_m)


@compiled
def _mark_samples(points: Floats, cell_m: float, occupancy: Mask) -> None:
    for index in range(len(points)):
        x, y, z = _cell_of(row(points, index), cell_m)
        occupancy[z, y, x] = True


@compiled
def _mark_boxes(
    faces: Floats,
    rotations: Floats,
    centres: Floats,
    spacing_m: float,
    extent: Vector,
    cell_m: float,
    occupancy: Mask,
) -> None:
    """Mark the cells that hold the boxes' samples, a run of samples at a time.

    Samples are closer than cells, so if two samples' cells are in line, all cells between are hit.
    """
    region = ((0.0, 0.0, 0.0), extent)
    for box in range(len(faces)):
        placement = placement_of(rotations[box], centres[box])
        for face in faces[box]:
            corners = corners_of(face)
            rows = count_rows(corners, spacing_m, placement, region)
            for number in range(rows):
                start, step, at, end = sample_row(
                    corners, number, rows, spacing_m, placement, region
                )
                reach = end - at
                while at < end:
                    last = min(at + reach, end - 1)
                    x0, y0, z0 = _cell_of(sample_at(start, step, at), cell_m)
                    x1, y1, z1 = _cell_of(sample_at(start, step, last), cell_m)
                    if (x0 != x1) + (y0 != y1) + (z0 != z1) > 1:
                        reach = (last - at) // 2
                        continue
                    for z in range(min(z0, z1), max(z0, z1) + 1):
                        for y in range(min(y0, y1), max(y0, y1) + 1):
                            for x in range(min(x0, x1), max(x0, x1) + 1):
                                occupancy[z, y, x] = True
                    at, reach = last + 1, 2 * reach + 1
