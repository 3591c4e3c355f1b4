"""From an octree's leaves to the grid that the kernel checks."""

import numpy as np

from openral_census.errors import InputError
from openral_census.geometry.boxes import mark_overlapped_cells
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.mapping.octree_file import Leaves
from openral_census.profile import Profile

# Leaves often end exactly on a cell boundary; sharing only that face is not an overlap.
_LEAST_OVERLAP_M = 1e-9
MAX_OWN_CELLS = 20_000_000


def bridge_lattice(profile: Profile) -> Lattice:
    """The cells of the live grid and of the ideal grid."""
    corner = Pose.from_xyz_rpy(profile.bridge.origin_m)
    return Lattice(corner, profile.map.resolution_m, profile.bridge.size)


def overlap_bridge(leaves: Leaves, odom_from_base: Pose, lattice: Lattice) -> Grid:
    """Every cell that shares volume with a leaf. Where the lattices differ, this dilates."""
    grid_from_odom = (odom_from_base @ lattice.base_from_grid).inverse()
    centres = grid_from_odom.apply(leaves.centres_m)
    occupancy = lattice.empty_occupancy()
    for span in np.unique(leaves.spans):
        mark_overlapped_cells(
            centres[leaves.spans == span],
            grid_from_odom.rotation,
            span * leaves.resolution_m / 2,
            lattice.resolution_m,
            _LEAST_OVERLAP_M,
            occupancy,
        )
    return Grid.from_occupancy(lattice, occupancy)


def own_cells(leaves: Leaves, map_from_base: Pose, source: str) -> Grid:
    """The octree's own cells, on the least lattice that holds them all. There must be some."""
    count = float((leaves.spans.astype(np.float64) ** 3).sum())
    if count > MAX_OWN_CELLS:
        raise InputError(f"{source}: {count:,.0f} occupied cells; the limit is {MAX_OWN_CELLS:,}")
    blocks = [
        leaves.corners[leaves.spans == span, None] + np.indices((span,) * 3).reshape(3, -1).T
        for span in np.unique(leaves.spans)
    ]
    cells = np.concatenate([block.reshape(-1, 3) for block in blocks])
    lowest = cells.min(axis=0)
    x, y, z = (cells.max(axis=0) - lowest + 1).tolist()
    base_from_grid = map_from_base.inverse() @ Pose(translation=lowest * leaves.resolution_m)
    indices = np.ravel_multi_index(tuple((cells - lowest).T[::-1]), (z, y, x))
    return Grid(Lattice(base_from_grid, leaves.resolution_m, (x, y, z)), np.sort(indices))
