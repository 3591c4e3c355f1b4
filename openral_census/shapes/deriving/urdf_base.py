"""The part of a URDF's base that gets shapes: enough to stop the arm, and clear of the floor."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from openral_census.geometry.convex import tight_bounds
from openral_census.geometry.hulls import hull_of
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh, Shape

# More than a cell and a margin of any packaged profile, so that the floor does not stop the base.
FOOT_M = 0.06
_THINNEST_M = 0.005
_WIDEST_M = 1.0
_FURNITURE = re.compile(
    r"(?<![a-z])(table|desk|(work)?bench|floor|ground|wall|ceiling|shelf|world)", re.IGNORECASE
)


def is_furniture(link: str, geoms: Sequence[Shape]) -> bool:
    """Return whether a fixed link is the robot's surroundings, which a map would hold too."""
    corners = np.concatenate([tight_bounds(geom) for geom in geoms])
    return bool(_FURNITURE.search(link)) or np.sort(np.ptp(corners, axis=0))[1] > _WIDEST_M


def lowest_m(geoms: Mapping[str, Sequence[Shape]], base_from_links: Mapping[str, Pose]) -> float:
    placed = (geom.moved(base_from_links[link]) for link, own in geoms.items() for geom in own)
    return min(float(tight_bounds(geom)[0][2]) for geom in placed)


def part_above(geom: Shape, base_from_link: Pose, level_m: float) -> Shape | None:
    """Return the part of a link's geom above a height in the base frame, or None."""
    placed = geom.moved(base_from_link)
    lower, upper = tight_bounds(placed)
    if lower[2] >= level_m:
        return geom
    if upper[2] < level_m + _THINNEST_M:
        return None
    hull = hull_of(placed).mesh
    starts, ends = (hull.vertices[each.ravel()] for each in (hull.faces, np.roll(hull.faces, 1, 1)))
    crosses = (starts[:, 2] < level_m) & (ends[:, 2] >= level_m)
    crosses |= (ends[:, 2] < level_m) & (starts[:, 2] >= level_m)
    starts, steps = starts[crosses], (ends - starts)[crosses]
    cut = starts + steps * ((level_m - starts[:, 2]) / steps[:, 2])[:, None]
    points = np.concatenate([hull.vertices[hull.vertices[:, 2] >= level_m], cut])
    return Shape(Kind.MESH, np.zeros(3), base_from_link.inverse(), Mesh.convex(points))
