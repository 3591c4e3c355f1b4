"""The two kinds of shape that are judged: a convex polytope, and a union of spheres."""

from dataclasses import dataclass

import numpy as np
import trimesh
from scipy.optimize import linprog
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.distance import cdist

from openral_census.errors import InputError
from openral_census.fitting.polytopes import corners_of, dop_planes
from openral_census.fitting.solid import hull_mesh
from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.geometry.shapes import CORNER_SIGNS
from openral_census.kernel.spheres import LinkSpheres
from openral_census.robot.model import LinkBox

# Mesh vertices are float32.
TOLERANCE_M = 1e-6
_POINTS_AT_ONCE = 4096
_MOST_SAMPLING_ROUNDS = 200


@dataclass(frozen=True, eq=False)
class Polytope:
    corners: Floats
    """In the link's frame."""

    def __len__(self) -> int:
        return 1

    def holds(self, points: Floats) -> Mask:
        planes = ConvexHull(self.corners).equations
        beyond = [(some @ planes[:, :3].T + planes[:, 3]).max(axis=1) for some in _batches(points)]
        return np.concatenate(beyond) <= TOLERANCE_M

    def contains(self, mesh: trimesh.Trimesh) -> bool:
        """A convex shape that holds every vertex holds all between them."""
        return bool(self.holds(np.array(mesh.vertices)).all())

    def boundary_samples(self, count: int) -> Floats:
        hull = hull_mesh(self.corners)
        return spread_over(trimesh.Trimesh(hull.vertices, hull.faces, process=False), count)


@dataclass(frozen=True, eq=False)
class SphereUnion:
    spheres: LinkSpheres

    def __len__(self) -> int:
        return len(self.spheres)

    @property
    def corners(self) -> Floats:
        return np.empty((0, 3))

    def holds(self, points: Floats) -> Mask:
        return np.concatenate([self._within(some).any(axis=1) for some in _batches(points)])

    def contains(self, mesh: trimesh.Trimesh) -> bool:
        """Halve each triangle until one sphere holds all three corners, or a corner is in none."""
        pending = _batches(np.array(mesh.triangles))
        while pending:
            triangles = pending.pop()
            within = self._within(triangles.reshape(-1, 3)).reshape(len(triangles), 3, -1)
            if not within.any(axis=2).all():
                return False
            triangles = triangles[~np.any(within.all(axis=1), axis=1)]
            lengths = np.linalg.norm(np.roll(triangles, -1, axis=1) - triangles, axis=2)
            large = lengths.max(axis=1, initial=0.0) > TOLERANCE_M
            pending += _batches(_halved(triangles[large], lengths[large].argmax(axis=1)))
        return True

    def boundary_samples(self, count: int) -> Floats:
        """Evenly over the parts of the spheres that are inside no other."""
        centres, radii = self.spheres.centres_m, self.spheres.radii_m
        random, found = np.random.default_rng(0), np.empty((0, 3))
        for _ in range(_MOST_SAMPLING_ROUNDS):
            chosen = random.choice(len(radii), count, p=radii**2 / (radii**2).sum())
            directions = trimesh.util.unitize(random.normal(size=(count, 3)))
            points = centres[chosen] + directions * radii[chosen, None]
            found = np.vstack([found, points[(cdist(points, centres) > radii - 1e-9).all(axis=1)]])
            if len(found) >= count:
                break
        return found[:count]

    def _within(self, points: Floats) -> Mask:
        distances = cdist(points, self.spheres.centres_m)
        return np.asarray(distances <= self.spheres.radii_m + TOLERANCE_M)


def polytopes_of(box: LinkBox) -> dict[str, Polytope]:
    """A manifest entry's shapes, by name."""
    corners = {"box": CORNER_SIGNS * box.half_extents_m}
    try:
        if box.tight:
            planes = dop_planes(box.tight.lower_m, box.tight.upper_m)
            corners["dop"] = corners_of(planes, _deepest_point(planes))
        if box.tight and box.tight.hull:
            vertices = box.tight.hull.vertices
            corners["hull"] = vertices[ConvexHull(vertices).vertices]
    except QhullError as error:
        raise InputError(f"{box.link}: its tight_geometry encloses no volume") from error
    return {name: Polytope(box.link_from_box.apply(points)) for name, points in corners.items()}


def spread_over(mesh: trimesh.Trimesh, count: int) -> Floats:
    """Seeded points, evenly by area."""
    return np.array(trimesh.sample.sample_surface(mesh, count, seed=0)[0])


def _deepest_point(planes: Floats) -> Floats:
    with_depth = np.column_stack([planes[:, :3], np.ones(len(planes))])
    return np.asarray(linprog([0, 0, 0, -1], with_depth, -planes[:, 3], bounds=(None, None)).x[:3])


def _batches(rows: Floats) -> list[Floats]:
    return [rows[at : at + _POINTS_AT_ONCE] for at in range(0, len(rows), _POINTS_AT_ONCE)]


def _halved(triangles: Floats, edges: Ints) -> Floats:
    """Edge e runs from corner e to the next."""
    a, b, c = (triangles[np.arange(len(edges)), (edges + step) % 3] for step in range(3))
    middle = (a + b) / 2
    return np.concatenate([np.stack([a, middle, c], axis=1), np.stack([middle, b, c], axis=1)])
