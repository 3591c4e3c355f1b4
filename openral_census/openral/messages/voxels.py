"""`openral_msgs/OccupancyVoxels` in its three forms, with the kernel's fail-closed checks."""

import math
from types import SimpleNamespace
from typing import Any

from openral_census.base.errors import InputError
from openral_census.geometry.grid import Grid, Lattice
from openral_census.openral.messages.fields import frame_of, is_rigid, pose_of, seconds
from openral_census.openral.messages.occupancy import occupancy_of

_UNIT_TOLERANCE = 1e-6
_BASE_ALIGNED = SimpleNamespace(w=1.0, x=0.0, y=0.0, z=0.0)


def decode_voxels(message: Any, base_frame: str | None, max_cells: int) -> Grid:
    """Decode a grid. With no `base_frame`, any frame counts as the base's, as in the kernel."""
    size = (int(message.size_x), int(message.size_y), int(message.size_z))
    occupancy = occupancy_of(message.occupancy)
    cells = math.prod(size)
    if base_frame is not None and frame_of(message) not in ("", base_frame):
        raise InputError(f"header.frame_id is {frame_of(message)!r}, not {base_frame!r}")
    if occupancy.cells != cells:
        raise InputError(f"occupancy has {occupancy.cells} values for a size of {size}")
    if cells > max_cells:
        raise InputError(
            f"{cells} cells are over kernel.max_cells ({max_cells}), "
            "so that kernel would refuse the grid; are the settings right?"
        )
    if not 0 < message.resolution < math.inf:
        raise InputError(f"resolution is {message.resolution}")
    turn = getattr(message, "orientation", _BASE_ALIGNED)
    if not is_rigid(message.origin, turn, _UNIT_TOLERANCE):
        raise InputError("origin is not finite, or orientation is not of unit length")
    lattice = Lattice(pose_of(message.origin, turn), float(message.resolution), size)
    return Grid(lattice, occupancy.occupied)


def source_stamp_s(message: Any) -> float | None:
    """Return the stamp of the grid's newest cloud, or None if the message has no such field."""
    if not hasattr(message, "source_stamp"):
        return None
    if not (source_s := seconds(message.source_stamp)):
        raise InputError("source_stamp is zero: no cloud has been inserted")
    return source_s
