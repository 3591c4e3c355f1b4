"""A link's cover: the union of convex shapes that should contain the link."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import trimesh
from scipy.optimize import linprog
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.distance import cdist

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats, Ints, Mask
from openral_census.geometry.convex import outside_by
from openral_census.geometry.shapes import CORNER_SIGNS, Kind, Shape
from openral_census.robot.shapes import LinkShape
from openral_census.shapes.fitting.solid import hull_mesh
from openral_census.shapes.polytopes import corners_of, dop_planes

# Mesh vertices are float32.
TOLERANCE_M = 1e-6
_POINTS_AT_ONCE = 4096
_MAX_SAMPLING_ROUNDS = 200


@dataclass(frozen=True, eq=False)
class Cover:
    """A union of polytopes and capsules, in the link's frame."""

    polytopes: tuple[Floats, ...] = ()
    """The corners of each polytope."""
    capsules: tuple[Shape, ...] = ()

    def __len__(self) -> int:
        return len(self.polytopes) + len(self.capsules)

    @property
    def corners(self) -> Floats:
        return np.concatenate([np.empty((0, 3)), *self.polytopes])

    def holds(self, points: Floats) -> Mask:
        return np.concatenate(
            [self._outside_m(some).min(axis=1) <= TOLERANCE_M for some in _batches(points)]
        )

    def contains(self, mesh: trimesh.Trimesh) -> bool:
        """Return whether the cover contains the mesh's whole surface.

        Each triangle is halved until one shape holds all three corners, or a corner is in none.
        """
        pending = _batches(np.array(mesh.triangles))
        while pending:
            triangles = pending.pop()
            within = (
                self._outside_m(triangles.reshape(-1, 3)).reshape(len(triangles), 3, -1)
                <= TOLERANCE_M
            )
            if not within.any(axis=2).all():
                return False
            triangles = triangles[~np.any(within.all(axis=1), axis=1)]
            lengths = np.linalg.norm(np.roll(triangles, -1, axis=1) - triangles, axis=2)
            large = lengths.max(axis=1, initial=0.0) > TOLERANCE_M
            pending += _batches(_halved(triangles[large], lengths[large].argmax(axis=1)))
        return True

    def boundary_samples(self, count: int) -> Floats:
        """Return points spread evenly over the surface of the union of the shapes."""
        meshes = [
            trimesh.Trimesh(m.vertices, m.faces, process=False)
            for m in map(hull_mesh, self.polytopes)
        ]
        areas = np.array([*(mesh.area for mesh in meshes), *map(_capsule_area, self.capsules)])
        random = np.random.default_rng(0)
        found = np.empty((0, 3))
        for turn in range(_MAX_SAMPLING_ROUNDS):
            shares = random.multinomial(count, areas / areas.sum()).tolist()
            drawn = [
                spread_over(mesh, share, turn) for mesh, share in zip(meshes, shares, strict=False)
            ]
            drawn += map(partial(_on_capsule, random), self.capsules, shares[len(meshes) :])
            points = random.permutation(np.concatenate(drawn))
            found = np.vstack([found, points[self._outside_m(points).min(axis=1) > -TOLERANCE_M]])
            if len(found) >= count:
                break
        return found[:count]

    @cached_property
    def _planes(self) -> list[Floats]:
        return [ConvexHull(corners).equations for corners in self.polytopes]

    @cached_property
    def _spheres(self) -> Floats:
        """Each sphere's centre and radius as a row, so that hundreds can be tested at once."""
        rows = [
            (*s.frame_from_shape.translation, s.size[0]) for s in self.capsules if not s.size[1]
        ]
        return np.reshape(rows, (-1, 4))

    def _outside_m(self, points: Floats) -> Floats:
        """Return how far each point is outside each shape, as [point, shape]; negative inside."""
        return np.column_stack(
            [
                *(_above_planes_m(points, planes) for planes in self._planes),
                *(outside_by(capsule, points) for capsule in self.capsules if capsule.size[1]),
                cdist(points, self._spheres[:, :3]) - self._spheres[:, 3],
            ]
        )


def covers_of(shapes: Sequence[LinkShape]) -> dict[str, Cover]:
    """Return one link's covers by name: its plain shapes, and each stage of tight geometry."""
    boxes = [each for each in shapes if each.shape.kind == Kind.BOX]
    capsules = tuple(each.shape for each in shapes if each.shape.kind == Kind.CAPSULE)
    stages = [_stages_of(box) for box in boxes]
    names = [name_of_shapes(shapes), "dop", "hull"][: max(map(len, stages), default=1)]
    return {
        name: Cover(tuple(own[min(stage, len(own) - 1)] for own in stages), capsules)
        for stage, name in enumerate(names)
    }


def name_of_shapes(shapes: Sequence[LinkShape]) -> str:
    kinds = {each.shape.kind for each in shapes}
    return kinds.pop().name.lower() if len(kinds) == 1 else "mixed"


def _stages_of(box: LinkShape) -> list[Floats]:
    """Return the corners of the box, and of its DOP and its hull if it has them."""
    corners = [CORNER_SIGNS * box.shape.size]
    try:
        if box.tight:
            planes = dop_planes(box.tight.lower_m, box.tight.upper_m)
            corners.append(corners_of(planes, _deepest_point(planes)))
        if box.tight and box.tight.hull:
            corners.append(box.tight.hull.vertices[ConvexHull(box.tight.hull.vertices).vertices])
    except QhullError as error:
        raise InputError(f"{box.link}: its tight_geometry encloses no volume") from error
    return [box.link_from_shape.apply(points) for points in corners]


def _above_planes_m(points: Floats, planes: Floats) -> Floats:
    heights = points @ planes[:, :3].T
    heights += planes[:, 3]  # In place: a hull's planes make this tens of megabytes.
    return np.asarray(heights.max(axis=1))


def _capsule_area(capsule: Shape) -> float:
    return float(4 * np.pi * capsule.size[0] * (capsule.size[0] + capsule.size[1]))


def _on_capsule(random: np.random.Generator, capsule: Shape, count: int) -> Floats:
    """Return uniform random points on a capsule, where equal axial steps hold equal areas."""
    radius_m, half_length_m, _ = capsule.size
    z = random.uniform(-1, 1, count) * (radius_m + half_length_m)
    across_m = np.sqrt(
        np.maximum(radius_m**2 - np.maximum(np.abs(z) - half_length_m, 0.0) ** 2, 0.0)
    )
    turns = random.uniform(0, 2 * np.pi, count)
    local = np.column_stack([across_m * np.cos(turns), across_m * np.sin(turns), z])
    return capsule.frame_from_shape.apply(local)


def spread_over(mesh: trimesh.Trimesh, count: int, seed: int = 0) -> Floats:
    """Return seeded random points on the mesh, spread evenly by area."""
    return np.array(trimesh.sample.sample_surface(mesh, count, seed=seed)[0])


def _deepest_point(planes: Floats) -> Floats:
    with_depth = np.column_stack([planes[:, :3], np.ones(len(planes))])
    return np.asarray(linprog([0, 0, 0, -1], with_depth, -planes[:, 3], bounds=(None, None)).x[:3])


def _batches(rows: Floats) -> list[Floats]:
    return [rows[at : at + _POINTS_AT_ONCE] for at in range(0, len(rows), _POINTS_AT_ONCE)]


def _halved(triangles: Floats, edges: Ints) -> Floats:
    """Split each triangle at the middle of the given edge.

    Edge e runs from corner e to the next.
    """
    a, b, c = (triangles[np.arange(len(edges)), (edges + step) % 3] for step in range(3))
    middle = (a + b) / 2
    return np.concatenate([np.stack([a, middle, c], axis=1), np.stack([middle, b, c], axis=1)])
