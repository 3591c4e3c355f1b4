"""Surfaces to occupied cells."""

import numpy as np

from openral_census.geometry.arrays import Floats, Mask, compiled
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.sampling import sample_surface
from openral_census.geometry.shapes import Shapes


def voxelise_surfaces(
    shapes: Shapes, base_from_frame: Pose, lattice: Lattice, spacing_m: float
) -> Grid:
    """The cells that hold a surface sample of any shape."""
    grid_from_frame = lattice.grid_from_base @ base_from_frame
    lower, upper = shapes.bounds(grid_from_frame)
    origin, extent = np.zeros(3), lattice.extent_m
    slack = lattice.resolution_m
    occupancy = lattice.empty_occupancy()
    for index in np.flatnonzero(((upper > -slack) & (lower < extent + slack)).all(axis=1)).tolist():
        samples = sample_surface(shapes[index].moved(grid_from_frame), spacing_m, origin, extent)
        _mark_cells(samples, lattice.resolution_m, occupancy)
    return Grid.from_occupancy(lattice, occupancy)


@compiled
def _mark_cells(points: Floats, resolution_m: float, occupancy: Mask) -> None:
    size_z, size_y, size_x = occupancy.shape
    for index in range(len(points)):
        x = int(points[index, 0] / resolution_m)
        y = int(points[index, 1] / resolution_m)
        z = int(points[index, 2] / resolution_m)
        if x < size_x and y < size_y and z < size_z:
            occupancy[z, y, x] = True
