"""Links as spheres against a grid. This is not the kernel's model, which knows only boxes.

A gap is the distance from a sphere's centre to a cell, less its radius: the distance between the
two when positive, and no depth otherwise.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from openral_census.geometry.arrays import Floats, Ints, compiled
from openral_census.geometry.blocks import CellBlocks
from openral_census.geometry.grid import Grid
from openral_census.kernel.mirror import Cell, Minima, Pair
from openral_census.robot.model import Robot

# A coarse sphere's gap must stay under those of its fine ones, however each is rounded.
_COARSE_PADDING_M = 1e-9


@dataclass(frozen=True, eq=False)
class Tiers:
    """Rows of x, y, z and radius [m]. Coarse sphere g holds `fine[starts[g]:starts[g + 1]]`."""

    coarse: Floats
    fine: Floats
    starts: Ints


@dataclass(frozen=True, eq=False)
class LinkSpheres:
    """In the link's frame."""

    centres_m: Floats
    radii_m: Floats

    def __len__(self) -> int:
        return len(self.radii_m)

    @cached_property
    def tiers(self) -> Tiers:
        rows = np.column_stack([self.centres_m, self.radii_m])
        groups = _neighbourhoods(rows, most=2 * math.isqrt(len(rows)))
        starts = np.cumsum([0, *map(len, groups)])
        return Tiers(np.array([_enclosing(g) for g in groups]), np.concatenate(groups), starts)


def check_spheres(
    robot: Robot,
    spheres: Mapping[str, LinkSpheres],
    joint_positions: Mapping[str, float],
    grid: Grid,
    margin_m: float,
) -> Minima:
    """Each link's least gap over the whole grid, exactly as the fine tier alone would give it."""
    lattice, poses = grid.lattice, robot.base_from_links(joint_positions)
    links: dict[str, Pair | None] = dict.fromkeys(spheres)
    for link in spheres if len(grid.occupied) else ():
        pose, tiers = lattice.grid_from_base @ poses[link], spheres[link].tiers
        coarse, fine = (
            np.column_stack([pose.apply(rows[:, :3]), rows[:, 3]])
            for rows in (tiers.coarse, tiers.fine)
        )
        gap_m, index = _search(coarse, fine, tiers.starts, lattice.resolution_m, grid.blocks)
        links[link] = Pair(link, Cell(index, lattice.centre_in_base(index)), gap_m)
    least = min(filter(None, links.values()), key=lambda pair: pair.gap_m, default=None)
    return Minima(links, least, margin_m, len(grid.occupied))


def _neighbourhoods(rows: Floats, most: int) -> list[Floats]:
    if len(rows) <= most:
        return [rows]
    widest = np.ptp(rows[:, :3], axis=0).argmax()
    halves = np.array_split(rows[np.argsort(rows[:, widest], kind="stable")], 2)
    return [group for half in halves for group in _neighbourhoods(half, most)]


def _enclosing(rows: Floats) -> Floats:
    centres, radii = rows[:, :3], rows[:, 3:]
    middle = ((centres - radii).min(axis=0) + (centres + radii).max(axis=0)) / 2
    reach_m = (np.linalg.norm(centres - middle, axis=1) + radii[:, 0]).max()
    return np.append(middle, reach_m + _COARSE_PADDING_M)


@compiled
def _gap(
    spheres: Floats, sphere: int, rows: Ints, index: int, highest_column: int, resolution_m: float
) -> float:
    """To a cell, or to the box round a block's cells."""
    squared = 0.0
    for axis in range(3):
        below = rows[index, axis] * resolution_m - spheres[sphere, axis]
        above = spheres[sphere, axis] - (rows[index, highest_column + axis] + 1) * resolution_m
        squared += max(below, above, 0.0) ** 2
    return float(math.sqrt(squared) - spheres[sphere, 3])


@compiled
def _search(
    coarse: Floats, fine: Floats, fine_starts: Ints, resolution_m: float, nest: CellBlocks
) -> tuple[float, int]:
    """The least gap and its cell; the lowest index wins a tie."""
    cells, blocks, _ = nest
    bounds = np.empty(len(blocks) * len(coarse))
    for pair in range(len(bounds)):
        block, group = divmod(pair, len(coarse))
        bounds[pair] = _gap(coarse, group, blocks, block, 3, resolution_m)

    best_gap, best_index, most_promising = math.inf, -1, int(bounds.argmin())
    for turn in range(len(bounds)):
        pair = (most_promising + turn) % len(bounds)
        if bounds[pair] > best_gap:
            continue
        block, group = divmod(pair, len(coarse))
        for cell in range(blocks[block, 6], blocks[block, 7]):
            if _gap(coarse, group, cells, cell, 0, resolution_m) > best_gap:
                continue
            for sphere in range(fine_starts[group], fine_starts[group + 1]):
                gap = _gap(fine, sphere, cells, cell, 0, resolution_m)
                if gap < best_gap or (gap == best_gap and cells[cell, 3] < best_index):
                    best_gap, best_index = gap, cells[cell, 3]
    return best_gap, best_index
