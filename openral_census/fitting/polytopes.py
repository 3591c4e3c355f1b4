"""A link's box, 26-DOP and hull, as tight as OpenRAL allows."""

import trimesh

from openral_census.deriving import polytopes
from openral_census.geometry.arrays import Floats
from openral_census.robot.sources.schema import MAX_HULL_VERTICES, GeometryEntry


def fit_polytopes(link: str, vertices: Floats) -> GeometryEntry:
    """Fit round `vertices`, which are in the link's frame."""
    return polytopes.fit_polytopes(link, vertices, _on_a_face, MAX_HULL_VERTICES)


def _on_a_face(vertices: Floats) -> list[Floats]:
    """trimesh lays the box on a face of the hull; turning it from there often saves volume."""
    return [trimesh.bounds.oriented_bounds(vertices)[0][:3, :3].T]
