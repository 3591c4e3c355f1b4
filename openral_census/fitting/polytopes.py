"""A link's box, 26-DOP and hull, as tight as OpenRAL allows."""

import trimesh

from openral_census.deriving import polytopes
from openral_census.geometry.arrays import Floats
from openral_census.robot.sources.schema import MAX_HULL_VERTICES, GeometryEntry


def fit_polytopes(link: str, vertices: Floats) -> GeometryEntry:
    """Fit a box, 26-DOP and hull round `vertices`, which are in the link's frame."""
    return polytopes.fit_polytopes(link, vertices, _face_aligned_rotations, MAX_HULL_VERTICES)


def _face_aligned_rotations(vertices: Floats) -> list[Floats]:
    """Return trimesh's box orientation, which lies on a hull face, as a start for the search."""
    return [trimesh.bounds.oriented_bounds(vertices)[0][:3, :3].T]
