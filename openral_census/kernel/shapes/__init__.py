"""How the kernel tests each kind of shape. A new kind is a module here and a line in each table."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from openral_census.geometry.arrays import Floats, Ints
from openral_census.geometry.grid import Grid
from openral_census.geometry.shapes import Kind, Shape
from openral_census.kernel.shapes import box, capsule


class ShapeKind(Protocol):
    """The tests of one kind of shape against cells.

    A `Shape` is in the grid's frame; arrays of shapes are in the base frame.
    """

    def nearest_cells(
        self,
        rotations: Floats,
        centres: Floats,
        sizes: Floats,
        links: Ints,
        grid: Grid,
        beyond_m: float,
    ) -> Floats:
        """Return two rows per shape: for the whole grid, and for the cells the kernel visits.

        A row is the least gap [m], its cell's index or -1, and the x, y and z of that cell.
        A shape may give -1 where it cannot beat an earlier one on the same link.
        """

    def cells_near(self, shape: Shape, grid: Grid, gap_m: float) -> Ints:
        """Return the ascending indices of the occupied cells whose gap is at most `gap_m`."""

    def cell_gaps(self, shape: Shape, grid: Grid, cells: Ints) -> Floats:
        """Return the kernel's gap to each of these cells [m]."""


# From pairs of indices and every shape's rotation, centre and size, to a gap for each pair.
PairGaps = Callable[[Ints, Floats, Floats, Floats], Floats]

SHAPE_KINDS: dict[Kind, ShapeKind] = {Kind.CAPSULE: capsule, Kind.BOX: box}
PAIR_GAPS: dict[tuple[Kind, Kind], PairGaps] = {
    (Kind.CAPSULE, Kind.CAPSULE): capsule.gaps_between_capsules,
    (Kind.BOX, Kind.CAPSULE): capsule.gaps_from_boxes,
    (Kind.BOX, Kind.BOX): box.gaps_between_boxes,
}


def gap_between(first: Shape, second: Shape) -> float:
    """Return the kernel's gap between two of its shapes, given in one frame."""
    shapes = sorted((first, second), key=lambda shape: shape.kind, reverse=True)
    rotations = np.array([shape.frame_from_shape.rotation for shape in shapes])
    centres = np.array([shape.frame_from_shape.translation for shape in shapes])
    sizes = np.array([shape.size for shape in shapes])
    gaps = PAIR_GAPS[shapes[0].kind, shapes[1].kind]
    return float(gaps(np.array([[0, 1]]), rotations, centres, sizes)[0])
