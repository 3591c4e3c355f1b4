"""From an octree's leaves to the grid that the kernel checks, by each rule that OpenRAL has had."""

import math

import numpy as np

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import (
    Coordinates,
    Ints,
    Vector,
    as_vector,
    compiled,
    scale,
    subtract,
)
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import CORNER_SIGNS
from openral_census.geometry.slabs import mark_overlapped_cells
from openral_census.mapping import cloud
from openral_census.mapping.leaves import Leaves
from openral_census.profile import MAX_GRID_CELLS, BridgeSettings, LatticeBridge, Profile

# A bridge ignores an overlap under this share of (1 m + the leaf's largest coordinate).
_MIN_OVERLAP = 1e-6
MAX_OWN_CELLS = 20_000_000


def kernel_lattice(profile: Profile, odom_from_base: Pose) -> Lattice:
    """Return the lattice that the live grid and the ideal grid share."""
    base = cloud.map_from_base(profile.map, odom_from_base)
    return bridge_lattice(profile.bridge, profile.map.resolution_m, base)


def bridge_lattice(settings: BridgeSettings, resolution_m: float, map_from_base: Pose) -> Lattice:
    if not isinstance(settings, LatticeBridge):
        return Lattice(Pose(translation=np.array(settings.origin_m)), resolution_m, settings.size)
    centre = map_from_base.apply(np.array(settings.centre_m))
    corner = lattice_corner(as_vector(centre), settings.radius_m, resolution_m)
    # Each axis ends at the cell face that is nearest to the ball's far side.
    cells = np.floor((centre + settings.radius_m - corner) / resolution_m + 0.5)
    x, y, z = np.maximum(cells, 1).astype(int).tolist()
    return Lattice(map_from_base.inverse() @ Pose(translation=corner), resolution_m, (x, y, z))


@compiled
def lattice_corner(centre: Vector, radius_m: float, cell_m: float) -> Vector:
    """Return where a grid on the octree's own lattice begins."""
    x, y, z = subtract(centre, (radius_m, radius_m, radius_m))
    return scale((np.floor(x / cell_m), np.floor(y / cell_m), np.floor(z / cell_m)), cell_m)


def bridge(leaves: Leaves, map_from_base: Pose, settings: BridgeSettings, cell_m: float) -> Grid:
    """Return the kernel's grid. A base-aligned one has cells of `cell_m`, whatever the leaves'."""
    lattice = bridge_lattice(
        settings, leaves.resolution_m if settings.rule == "lattice" else cell_m, map_from_base
    )
    if math.prod(lattice.size) > MAX_GRID_CELLS:
        raise InputError(f"resolution {leaves.resolution_m:g} gives over {MAX_GRID_CELLS:,} cells")
    return bridge_onto(lattice, leaves, map_from_base, settings)


def bridge_onto(
    lattice: Lattice,
    leaves: Leaves,
    map_from_base: Pose,
    settings: BridgeSettings,
    slip_m: float = 0.0,
) -> Grid:
    """Return the cells that the leaves fill, or may if the base slips this far along each axis."""
    map_from_grid = map_from_base @ lattice.base_from_grid
    if settings.rule == "centre":
        return _sample_centres(leaves, map_from_grid.inverse(), lattice, slip_m)
    # On the octree's own lattice a leaf shares volume with its own cells only: no dilation.
    if settings.rule == "lattice" and not slip_m and leaves.spans.max(initial=1) == 1:
        corner = np.rint(map_from_grid.translation / lattice.resolution_m).astype(np.int64)
        return Grid(lattice, np.sort(_indices_in(leaves.corners, corner, lattice.size)))
    return _mark_overlaps(leaves, map_from_grid.inverse(), lattice, slip_m)


@compiled
def _indices_in(cells: Ints, corner: Ints, size: Coordinates) -> Ints:
    indices, count = np.empty(len(cells), np.int64), 0
    for at in range(len(cells)):
        x, y, z = cells[at, 0] - corner[0], cells[at, 1] - corner[1], cells[at, 2] - corner[2]
        indices[count] = x + size[0] * (y + size[1] * z)
        count += 0 <= x < size[0] and 0 <= y < size[1] and 0 <= z < size[2]
    return indices[:count]


def _mark_overlaps(leaves: Leaves, grid_from_map: Pose, lattice: Lattice, slip_m: float) -> Grid:
    in_map = leaves.centres_m
    centres = grid_from_map.apply(in_map)
    ignored_m = _MIN_OVERLAP * (1 + np.maximum.reduce([*np.abs(in_map).T]))
    occupancy = lattice.empty_occupancy()
    spans = np.flatnonzero(np.bincount(leaves.spans))
    for span in spans:
        own = leaves.spans == span if len(spans) > 1 else slice(None)
        mark_overlapped_cells(
            centres[own],
            grid_from_map.rotation,
            span * leaves.resolution_m / 2 + slip_m,
            lattice.resolution_m,
            ignored_m[own],
            occupancy,
        )
    return Grid.from_occupancy(lattice, occupancy)


def _sample_centres(leaves: Leaves, grid_from_map: Pose, lattice: Lattice, slip_m: float) -> Grid:
    """Return the cells whose centre is in a leaf, searching only those that overlap one."""
    candidates = _mark_overlaps(leaves, grid_from_map, lattice, slip_m).occupied
    centres = (lattice.coordinates(candidates) + 0.5) * lattice.resolution_m
    in_map = grid_from_map.inverse().apply(centres)
    slips_m = np.unique(CORNER_SIGNS * slip_m, axis=0)
    cells = (np.floor((in_map + each) / leaves.resolution_m).astype(np.int64) for each in slips_m)
    return Grid(lattice, candidates[np.any([*map(leaves.hold, cells)], axis=0)])


def own_cells(leaves: Leaves, map_from_base: Pose, source: str) -> Grid:
    """Return the octree's own cells on the smallest lattice that holds them. It must have some."""
    count = float((leaves.spans.astype(np.float64) ** 3).sum())
    if count > MAX_OWN_CELLS:
        raise InputError(f"{source}: {count:,.0f} occupied cells; the limit is {MAX_OWN_CELLS:,}")
    blocks = [
        leaves.corners[leaves.spans == span, None] + np.indices((span,) * 3).reshape(3, -1).T
        for span in np.unique(leaves.spans)
    ]
    cells: Ints = np.concatenate([block.reshape(-1, 3) for block in blocks])
    lowest = cells.min(axis=0)
    x, y, z = (cells.max(axis=0) - lowest + 1).tolist()
    base_from_grid = map_from_base.inverse() @ Pose(translation=lowest * leaves.resolution_m)
    indices = np.ravel_multi_index(tuple((cells - lowest).T[::-1]), (z, y, x))
    return Grid(Lattice(base_from_grid, leaves.resolution_m, (x, y, z)), np.sort(indices))
