"""Objects that leave a bin through its bottom before any pick is made."""

import numpy as np

from openral_census.audit.subject import Subject
from openral_census.geometry.arrays import Floats
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind

_UNBOUNDED_M = 1e6


def fallen_through(subject: Subject, centres: Floats) -> list[int]:
    """Return the objects that have fallen through a fixed solid, or below the walls round them.

    `centres` is each body's centre of mass.
    """
    model, geoms, start = subject.model, subject.geoms, subject.start
    lower, upper = (each.copy() for each in geoms.shapes.bounds(Pose()))
    fixed = geoms.solid & (model.body_weldid[geoms.bodies] == 0)
    fixed &= ~subject.robot_with_base[geoms.bodies]
    is_plane = geoms.shapes.kinds == Kind.PLANE
    floors = fixed & is_plane & np.isclose(start.geom_xmat[:, 8], 1.0)
    fixed &= ~is_plane
    lower[floors], upper[floors] = -_UNBOUNDED_M, _UNBOUNDED_M
    lower[floors, 2] = upper[floors, 2] = start.geom_xpos[floors, 2]
    fallen = []
    for body in subject.objects.tolist():
        began, now = start.xipos[body], centres[body]
        over = (lower < np.minimum(began, now)) & (np.maximum(began, now) < upper)
        crossed = over[:, :2].all(axis=1) & (now[2] < lower[:, 2]) & (upper[:, 2] < began[2])
        # A bin may have no solid bottom at all, and then only its walls show where that would be.
        level = fixed & (lower[:, 2] < began[2]) & (now[2] < lower[:, 2])
        sides = (
            level & over[:, 1 - axis] & beyond
            for axis in (0, 1)
            for beyond in (upper[:, axis] < now[axis], now[axis] < lower[:, axis])
        )
        if (crossed & (fixed | floors)).any() or all(side.any() for side in sides):
            fallen.append(body)
    return fallen
