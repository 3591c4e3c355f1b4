"""A grid as the kernel gets it, with how it was made and how far it can be trusted."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from openral_census.geometry.grid import Grid, Lattice

LIVE, IDEAL, BORDERLINE = "live", "ideal", "borderline"


@dataclass(frozen=True, eq=False)
class Map:
    grid: Grid | None
    problem: str | None = None
    """Why the map cannot show that a state is clear, if its maker knows of a reason."""
    is_complete: bool = field(default=False, kw_only=True)
    """Whether the map is known to hold every surface. Any other map is no evidence when empty."""
    is_gathered: bool = field(default=False, kw_only=True)
    """Whether the map accumulates our own frames over time, so each cell was once a surface."""
    is_on_the_octree: bool = field(default=False, kw_only=True)
    """Whether the cells are known to be the octree's own, so that no bridge has dilated them."""
    robot_lattice: Lattice | None = field(default=None, kw_only=True)
    """The kernel's own grid, if these cells are on another lattice."""
    borderline: Callable[[], Grid] | None = field(default=None, kw_only=True)
    """Finds the cells that a return or a leaf on a face would fill if it were rounded across it."""
    capture: bytes | None = field(default=None, kw_only=True)
    """The octree, as a `.bt` file's content."""
    cloud_points: int | None = field(default=None, kw_only=True)
    occupied_leaves: int | None = field(default=None, kw_only=True)

    @cached_property
    def widened(self) -> Grid | None:
        """The grid with its borderline cells, or None if they add nothing."""
        if not (self.grid and self.borderline):
            return None
        both = self.grid | self.borderline()
        return both if len(both.occupied) > len(self.grid.occupied) else None

    @property
    def doubt(self) -> str | None:
        """Why no pose can be called clear on this map, or None."""
        if self.grid is None:
            return self.problem or "there is no map"
        is_empty = not len(self.grid.occupied) and not self.is_complete
        return self.problem or ("the map has no occupied cell" if is_empty else None)
