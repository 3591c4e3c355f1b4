"""What the searches of every kind of shape share: the grid's frame and the kernel's window."""

from openral_census.geometry.arrays import (
    Floats,
    Vector,
    add,
    compiled,
    rotate,
    rotate_back,
    row,
    scale,
    subtract,
    vector,
)
from openral_census.geometry.blocks import Coordinates, Window, meets_window
from openral_census.geometry.grid import Lattice

# A lattice for compiled code: its rotation and origin in the base frame, its cell and its size.
Layout = tuple[Floats, Floats, float, Coordinates]


def layout_of(lattice: Lattice) -> Layout:
    pose = lattice.base_from_grid
    return pose.rotation, pose.translation, lattice.resolution_m, lattice.size


@compiled
def into_grid(layout: Layout, own_rotation: Floats, own_centre: Vector, rotation: Floats) -> Vector:
    """Write the shape's grid-frame rotation to `rotation`, and return its centre in that frame."""
    for j in range(3):
        column = (own_rotation[0, j], own_rotation[1, j], own_rotation[2, j])
        rotation[0, j], rotation[1, j], rotation[2, j] = rotate_back(layout[0], column)
    return rotate_back(layout[0], subtract(own_centre, vector(layout[1])))


@compiled
def visited_cells(
    rotation: Floats,
    centre: Vector,
    half_extents_m: Vector,
    beyond_m: float,
    cell_m: float,
    size: Coordinates,
) -> Window:
    """Return the window of cells that the kernel tests: within `beyond_m` of a box's bounds."""
    x = _span(row(rotation, 0), centre[0], half_extents_m, beyond_m, cell_m, size[0])
    y = _span(row(rotation, 1), centre[1], half_extents_m, beyond_m, cell_m, size[1])
    z = _span(row(rotation, 2), centre[2], half_extents_m, beyond_m, cell_m, size[2])
    return (x[0], y[0], z[0]), (x[1], y[1], z[1])


@compiled
def _span(
    along: Vector, centre: float, half: Vector, beyond_m: float, cell_m: float, cells: int
) -> tuple[int, int]:
    reach = beyond_m + cell_m / 2
    for axis in range(3):
        reach += abs(along[axis]) * half[axis]
    first = min(max((centre - reach) / cell_m, 0.0), cells - 1.0)
    return int(first), int(min(max((centre + reach) / cell_m, 0.0), cells - 1.0))


@compiled
def note_cell(layout: Layout, gap_m: float, index: int, window: Window, found: Floats) -> bool:
    """Fill a row of `nearest_cells`, and say whether the cell is in the window."""
    rotation, origin, cell_m, size = layout
    x, y, z = cell = index % size[0], index // size[0] % size[1], index // (size[0] * size[1])
    found[0], found[1] = gap_m, index
    in_grid = scale((x + 0.5, y + 0.5, z + 0.5), cell_m)
    found[2], found[3], found[4] = add(rotate(rotation, in_grid), vector(origin))
    return meets_window(cell, cell, window)
