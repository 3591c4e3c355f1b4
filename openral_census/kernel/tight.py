"""The kernel's staged test for a link with tight geometry: 26-DOP, then hull, then box."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from openral_census.geometry.arrays import Floats, Ints
from openral_census.geometry.convex import separate
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import BOX_FACES, CORNER_SIGNS, Kind, Mesh, Shape
from openral_census.geometry.slabs import Slabs, gaps_to_cells
from openral_census.profile import KernelSettings
from openral_census.robot.model import LinkBox, TightShape

_DIRECTIONS = np.array(
    [
        *[(1, 0, 0), (0, 1, 0), (0, 0, 1)],
        *[(1, 1, 1), (1, 1, -1), (1, -1, 1), (1, -1, -1)],
        *[(1, 1, 0), (1, -1, 0), (1, 0, 1), (1, 0, -1), (0, 1, 1), (0, 1, -1)],
    ]
)
DOP_AXES: Floats = _DIRECTIONS / np.linalg.norm(_DIRECTIONS, axis=1, keepdims=True)
_ROUNDING = 1e-9


@dataclass
class HullBudget:
    """One check has only so many hull tests, spent in link order and then cell order."""

    calls_left: int


def tightest_shape(box: LinkBox, settings: KernelSettings) -> Shape:
    """The least convex shape that the kernel has for a link, in the box's frame."""
    mesh = Mesh(CORNER_SIGNS * box.half_extents_m, BOX_FACES)
    if settings.tight_geometry and (tight := box.tight):
        mesh = Mesh.convex(tight.hull.vertices if tight.hull else _dop_vertices(tight))
    return Shape(Kind.MESH, box.half_extents_m, Pose(), mesh)


def _dop_vertices(tight: TightShape) -> Floats:
    normals = np.vstack([DOP_AXES, -DOP_AXES])
    limits = np.concatenate([tight.upper_m, -tight.lower_m])
    triples = np.array(list(combinations(range(len(normals)), 3)))
    triples = triples[np.abs(np.linalg.det(normals[triples])) > _ROUNDING]
    meetings = np.linalg.solve(normals[triples], limits[triples][..., None])[..., 0]
    return np.asarray(meetings[(meetings @ normals.T <= limits + _ROUNDING).all(axis=1)])


def refine_gaps(
    suspects: Ints,
    grid: Grid,
    stages: tuple[Slabs, Slabs],
    tight: TightShape,
    grid_from_box: Pose,
    margin_m: float,
    budget: HullBudget,
) -> Floats:
    """The final gaps of the cells that the DOP leaves at or under the margin.

    `stages` are the DOP and the box. The kernel's GJK stops at any bound over the margin; this
    one runs on, so a cell that the hull clears reads as high as the kernel's figure can be.
    """
    dop_gaps, box_gaps = (gaps_to_cells(slabs, grid, suspects) for slabs in stages)
    if tight.hull is not None:
        resolution_m = grid.lattice.resolution_m
        half = np.full(3, resolution_m / 2)
        hull = Shape(Kind.MESH, half, grid_from_box, tight.hull)
        centres = (grid.lattice.coordinates(suspects[: budget.calls_left]) + 0.5) * resolution_m
        budget.calls_left -= len(centres)
        for position, centre in enumerate(centres):
            apart_m = separate(hull, Shape(Kind.BOX, half, Pose(translation=centre))).lower_m
            if apart_m > 0:
                dop_gaps[position] = max(dop_gaps[position], apart_m)
    return np.where(dop_gaps > margin_m, dop_gaps, np.maximum(dop_gaps, box_gaps))
