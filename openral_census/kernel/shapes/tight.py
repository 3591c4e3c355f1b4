"""The kernel's staged test for a box with tight geometry: 26-DOP, then hull, then box."""

from collections.abc import Container
from dataclasses import dataclass

import numpy as np

from openral_census.base.profile import KernelSettings
from openral_census.geometry.arrays import Floats, Ints, as_vector, compiled, row
from openral_census.geometry.blocks import CellBlocks, Window
from openral_census.geometry.convex import gaps_to_cubes
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from openral_census.geometry.slabs import (
    Slabs,
    box_slabs,
    cells_within,
    gaps_to_cells,
    least_cell_gap,
    polytope_axes,
    polytope_slabs,
)
from openral_census.kernel.shapes.box import note_nearest
from openral_census.kernel.shapes.window import Layout, into_grid, layout_of, visited_cells
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.kinematics import JointPositions
from openral_census.robot.shapes import DOP_AXES, TightGeometry


@dataclass(frozen=True, eq=False)
class StagedTest:
    """The staged test of one box on one grid. The DOP gives every gap but the suspects'."""

    grid: Grid
    margin_m: float
    dop: Slabs
    window: Window
    suspects: Ints
    """The cells that the DOP leaves at or under the margin."""
    gaps_m: Floats
    """The suspects' gaps after the hull and box stages."""

    @property
    def tripping(self) -> Ints:
        return np.asarray(self.suspects[self.gaps_m <= self.margin_m])

    def least(self, window: Window | None) -> tuple[float, int] | None:
        """Return the least gap and its cell's index, or None if there is no cell."""
        others = least_cell_gap(self.dop, self.grid, window, self.margin_m)
        if not len(self.suspects):
            return others
        first = int(self.gaps_m.argmin())
        refined = (float(self.gaps_m[first]), int(self.suspects[first]))
        return min(refined, others or refined)


def nearest_cells_to_dops(
    model: CollisionModel, rotations: Floats, centres: Floats, grid: Grid, beyond_m: float
) -> dict[int, list[list[float]]]:
    """Return the rows of `nearest_cells` for each DOP, by shape index.

    The later stages alter only gaps within the margin.
    """
    numbers, bounds = model.dops
    placed = (rotations[numbers], centres[numbers], model.sizes[numbers], bounds)
    found = _search(*placed, layout_of(grid.lattice), grid.blocks, beyond_m)
    return dict(zip(numbers.tolist(), found.tolist(), strict=True))


@compiled
def _search(
    rotations: Floats,
    centres: Floats,
    sizes: Floats,
    bounds: Floats,
    layout: Layout,
    blocks: CellBlocks,
    beyond_m: float,
) -> Floats:
    found, rotation = np.empty((len(centres), 2, 5)), np.empty((3, 3))
    cell_m, size = layout[2], layout[3]
    for box in range(len(centres)):
        centre = into_grid(layout, rotations[box], row(centres, box), rotation)
        axes = polytope_axes(rotation, DOP_AXES, bounds[box, 0], bounds[box, 1], cell_m / 2)
        window = visited_cells(rotation, centre, row(sizes, box), beyond_m, cell_m, size)
        note_nearest(axes, centre, layout, blocks, window, found[box])
    return found


def staged_tests(
    model: CollisionModel,
    positions: JointPositions,
    grid: Grid,
    settings: KernelSettings,
    spared: Container[int] = (),
) -> dict[int, StagedTest]:
    """Return the staged test of each shape with tight geometry, by shape index.

    A check has a limited number of hull tests, spent in link order and then cell order.
    `spared` shapes are known to have no suspect, and are left out.
    """
    lattice = grid.lattice
    margin_m = settings.margin_m
    hull_calls = settings.hull_calls
    tests = {}
    cell_m = lattice.resolution_m
    for number, (each, pose) in enumerate(model.placed(positions, lattice.grid_from_base)):
        if (tight := each.tight) is None or number in spared:
            continue
        centre, half = as_vector(pose.translation), as_vector(each.shape.size)
        window = visited_cells(
            pose.rotation, centre, half, margin_m + settings.band_m, cell_m, lattice.size
        )
        dop = dop_slabs(tight, pose, cell_m)
        suspects = cells_within(dop, grid, margin_m, window)
        gaps_m = np.empty(0)
        if len(suspects):
            gaps_m = gaps_to_cells(dop, grid, suspects)
            if tight.hull is not None:
                hull = Shape(Kind.MESH, each.shape.size, pose, tight.hull)
                tested = suspects[:hull_calls]
                hull_calls -= len(tested)
                raise_to_hull_gaps(gaps_m, hull, lattice, tested)
            by_box = gaps_to_cells(box_slabs(pose, each.shape.size, cell_m), grid, suspects)
            gaps_m = np.where(gaps_m > margin_m, gaps_m, np.maximum(gaps_m, by_box))
        tests[number] = StagedTest(grid, margin_m, dop, window, suspects, gaps_m)
    return tests


def dop_slabs(tight: TightGeometry, grid_from_box: Pose, cell_m: float) -> Slabs:
    return polytope_slabs(grid_from_box, DOP_AXES, tight.lower_m, tight.upper_m, cell_m)


def raise_to_hull_gaps(gaps_m: Floats, hull: Shape, lattice: Lattice, cells: Ints) -> None:
    """Raise the first `len(cells)` of `gaps_m` to the hull's gap, where the hull is apart.

    The kernel's GJK stops at any bound over the margin. This one converges, so a cell that the hull
    clears reads as high as the kernel's figure can be.
    """
    centres = (lattice.coordinates(cells) + 0.5) * lattice.resolution_m
    apart_m = gaps_to_cubes(hull, centres, lattice.resolution_m / 2)
    np.maximum(gaps_m[: len(cells)], apart_m, out=gaps_m[: len(cells)], where=apart_m > 0)
