"""All of a robot's boxes against a grid, in one compiled call."""

import math

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    add,
    compiled,
    rotate,
    rotate_back,
    row,
    scale,
    subtract,
    vector,
)
from openral_census.geometry.blocks import CellBlocks
from openral_census.geometry.grid import Grid
from openral_census.geometry.slabs import Window, box_axes, search_blocks


def least_on_boxes(
    rotations: Floats, centres: Floats, half_extents_m: Floats, grid: Grid, beyond_m: float
) -> list[list[list[float]]]:
    """For each box in the base frame, its least over all cells and over those the kernel visits.

    A least is the gap [m], the cell's index or -1, and the x, y and z of the cell's centre.
    """
    lattice = grid.lattice
    placed = (lattice.base_from_grid.rotation, lattice.base_from_grid.translation)
    arguments = (rotations, centres, half_extents_m, *placed, lattice.resolution_m, lattice.size)
    found: list[list[list[float]]] = _search_boxes(*arguments, grid.blocks, beyond_m).tolist()
    return found


@compiled
def visited_cells(
    rotation: Floats,
    centre: Floats,
    half_extents_m: Floats,
    beyond_m: float,
    resolution_m: float,
    size: tuple[int, int, int],
) -> Window:
    first, last = np.empty(3, np.int64), np.empty(3, np.int64)
    for axis in range(3):
        reach = beyond_m + resolution_m / 2
        for own in range(3):
            reach += abs(rotation[axis, own]) * half_extents_m[own]
        first[axis] = min(max((centre[axis] - reach) / resolution_m, 0.0), size[axis] - 1.0)
        last[axis] = min(max((centre[axis] + reach) / resolution_m, 0.0), size[axis] - 1.0)
    return (first[0], first[1], first[2]), (last[0], last[1], last[2])


@compiled
def _search_boxes(
    rotations: Floats,
    centres: Floats,
    half_extents_m: Floats,
    grid_rotation: Floats,
    grid_origin: Floats,
    resolution_m: float,
    size: tuple[int, int, int],
    blocks: CellBlocks,
    beyond_m: float,
) -> Floats:
    found, rotation, centre = np.empty((len(centres), 2, 5)), np.empty((3, 3)), np.empty(3)
    for box, own in enumerate(rotations):
        for j in range(3):
            column = rotate_back(grid_rotation, (own[0, j], own[1, j], own[2, j]))
            rotation[0, j], rotation[1, j], rotation[2, j] = column
        offset = subtract(row(centres, box), vector(grid_origin))
        centre[0], centre[1], centre[2] = rotate_back(grid_rotation, offset)
        axes = box_axes(rotation, half_extents_m[box], resolution_m / 2)
        first, last = visited_cells(
            rotation, centre, half_extents_m[box], beyond_m, resolution_m, size
        )
        gap, index, visited = math.inf, -1, False
        for turn, window in enumerate((((0, 0, 0), size), (first, last))):
            if not visited:
                gap, index = search_blocks(
                    axes, vector(centre), resolution_m, blocks, window, -math.inf
                )
            x, y, z = index % size[0], index // size[0] % size[1], index // (size[0] * size[1])
            visited = first[0] <= x <= last[0] and first[1] <= y <= last[1]
            visited &= first[2] <= z <= last[2]
            in_grid = scale((x + 0.5, y + 0.5, z + 0.5), resolution_m)
            least = found[box, turn]
            least[0], least[1] = gap, index
            least[2], least[3], least[4] = add(rotate(grid_rotation, in_grid), vector(grid_origin))
    return found
