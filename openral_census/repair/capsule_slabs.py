"""A capsule as slabs, which the forecast tests against points as it does a box's."""

import math

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Vector,
    absolute,
    column,
    dot,
    inner,
    put,
    rotate,
    row,
)


def _spread_normals() -> Floats:
    """Return normals over the hemisphere about z, starting with x, y and z.

    Most of them are nearly perpendicular to the capsule's segment.
    """
    normals = [*np.eye(3)]
    for elevation_deg, count in ((0, 32), (20, 16), (40, 12), (65, 8)):
        up = math.radians(elevation_deg)
        turns = np.linspace(0, 2 * math.pi, count, endpoint=False)
        ring = np.column_stack([np.cos(turns), np.sin(turns), np.full(count, math.tan(up))])
        normals += [*(ring * math.cos(up))[: count if elevation_deg else count // 2]]
    return np.array(normals)


_NORMALS = _spread_normals()
CAPSULE_SLABS = 3 + len(_NORMALS)


@inner
def fill_capsule_axes(rotation: Floats, size: Vector, cell_half_m: float, axes: Floats) -> int:
    """Fill `axes` with slabs whose gap to a cell is never over the kernel's; return their count."""
    for index in range(CAPSULE_SLABS):
        axis = row(_NORMALS, index) if index < 3 else rotate(rotation, row(_NORMALS, index - 3))
        own_m = size[0] + size[1] * abs(dot(axis, column(rotation, 2)))
        put(axes, index, axis)
        axes[index, 3] = own_m + dot(absolute(axis), (cell_half_m, cell_half_m, cell_half_m))
        axes[index, 4] = 0.0
    return CAPSULE_SLABS
