"""All that the compiled engine reads, and the scratch arrays that it writes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from openral_census.geometry.arrays import Floats, Ints, inlined
from openral_census.geometry.cell_tree import Nodes
from openral_census.geometry.convex import SIMPLEX_SHAPE

Records = NDArray[Any]
# The grid's three axes and a 26-DOP's thirteen. A box's fifteen are padded to as many.
SLABS = 16
WIDE = (8, SLABS)

JOINT = [("lower", "f8"), ("upper", "f8"), ("curve_start", "i8"), ("curve_end", "i8")]
FRAME = [
    *[("parent", "i8"), ("column", "i8"), ("slides", "i8")],
    *[("multiplier", "f8"), ("offset", "f8")],
]
SHAPE = [
    *[("link", "i8"), ("is_capsule", "i8"), ("is_tight", "i8"), ("has_hull", "i8")],
    *[("is_carried", "i8"), ("must_be_in_grid", "i8"), ("radius_m", "f8")],
]


class Tables(NamedTuple):
    """A model, a grid and the margins, as arrays.

    The frames are the shapes, the base, and then each moving joint.
    """

    joints: Records
    curves: Floats
    frames: Records
    mounts: Floats
    """Each frame on its parent, as [frame, 4, 3]: three rows of rotation, then a translation."""
    shapes: Records
    sizes: Floats
    """Each shape's size and the half-extents of the box round it, as [shape, 2, 3]."""
    dop_axes: Floats
    dops: Floats
    hull_vertices: Floats
    hull_starts: Ints
    pairs: Ints
    links: int

    nodes: Nodes
    grid_from_base: Floats
    coverage: Floats
    """The box that the kernel's grid fills: its rotation's rows, centre and half extents."""
    cell_m: float
    cell_half_m: float
    cell_radius_m: float
    """The kernel takes a cell as a cube of this half side, padded by this radius."""
    is_evidence: bool
    """Whether the map can show that a pose is clear."""

    margin_m: float
    self_margin_m: float
    hull_calls: int


class Scratch(NamedTuple):
    """The arrays that are written to while one row of joints is checked."""

    rotations: Floats
    centres: Floats
    """The centre of each frame in the grid's frame, followed by that of one cell."""
    cell_half: Floats
    axes: Floats
    wide_axes: Floats
    simplex: Floats
    bounds: Floats
    waiting: Ints
    suspects: Ints


class ScratchSizes(NamedTuple):
    """The lengths in a `Scratch` that depend on the robot and the map."""

    frames: int
    waiting: int
    suspects: int

    def scratch(self) -> Scratch:
        return Scratch(
            rotations=np.empty((self.frames, 3, 3)),
            centres=np.empty((self.frames, 3)),
            cell_half=np.empty(3),
            axes=np.empty((SLABS, 5)),
            wide_axes=np.empty(WIDE),
            simplex=np.empty(SIMPLEX_SHAPE),
            bounds=np.empty(self.waiting),
            waiting=np.empty(self.waiting, np.int64),
            suspects=np.empty(self.suspects, np.int64),
        )


@inlined
def prepare(tables: Tables, scratch: Scratch) -> None:
    """Fill in the frames that no joint moves: the base's, and a cell's."""
    base, cell = len(tables.shapes), len(tables.frames)
    for i in range(3):
        scratch.cell_half[i] = tables.cell_half_m
        scratch.centres[base, i] = tables.grid_from_base[3, i]
        for j in range(3):
            scratch.rotations[base, i, j] = tables.grid_from_base[i, j]
            scratch.rotations[cell, i, j] = 1.0 if i == j else 0.0
