"""Which geoms overlap, and how deeply, even if MuJoCo's contact filters would drop the pair."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import Floats, Ints
from openral_census.geometry.convex import separate, tight_bounds
from openral_census.geometry.penetration import penetration_m
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh, Shape
from openral_census.kernel.trip import Meant
from openral_census.scenes.geoms import Flex
from openral_census.scenes.scene import Scene
from openral_census.truth.certified import as_collided, separate_as_collided

# How far something that stands on a surface, or is held, may have sunk into it.
SUNK_M = 0.01


@dataclass(frozen=True)
class Overlap:
    """A part of the robot in one geom or flex."""

    body: str
    """The name of the body or flex that is touched."""
    depth_m: float | None
    """The penetration depth, or None if it is not known."""
    geom: int | None
    meant: Meant | None = None

    @property
    def is_shallow(self) -> bool:
        return self.depth_m is not None and self.depth_m <= SUNK_M


@dataclass(frozen=True)
class Overlaps:
    found: tuple[Overlap, ...] = ()
    """The overlaps, deepest first."""
    unproved: tuple[int, ...] = ()
    """Geoms that can be shown neither to touch nor to be apart."""

    @property
    def counted(self) -> tuple[Overlap, ...]:
        return tuple(each for each in self.found if not each.meant)


def overlaps_between(
    scene: Scene, part: Sequence[int], others: Ints, deeper_than_m: float | None = None
) -> Overlaps:
    """Return MuJoCo's contacts between these geoms, and every overlap of their convex shapes."""
    depths_m = _reported_depths(scene, part, others)
    shapes, carried = scene.geoms.shapes, scene.carried_geoms
    unproved = []
    for geom in part:
        for other in others[scene.geoms_near(geom)[others]].tolist():
            is_within_the_robot = deeper_than_m is not None and not carried[[geom, other]].any()
            if other in depths_m and not is_within_the_robot:
                continue
            first, second = as_collided(shapes[geom]), shapes[other]
            apart = separate_as_collided(first, second)
            if apart.upper_m == 0:
                known_m = depths_m.get(other)
                depth_m = _depth_m(first, second)
                depths_m[other] = depth_m if known_m is None else max(known_m, depth_m or 0.0)
            elif apart.lower_m == 0 and math.isinf(apart.upper_m):
                unproved.append(other)
    touches = [
        Overlap(scene.body_name_of(geom), depth_m, geom)
        for geom, depth_m in depths_m.items()
        if deeper_than_m is None or depth_m is None or depth_m > deeper_than_m
    ]
    return Overlaps(
        _deepest_first(touches), tuple(geom for geom in unproved if geom not in depths_m)
    )


def _reported_depths(scene: Scene, part: Sequence[int], others: Ints) -> dict[int, float | None]:
    """Return the depths of MuJoCo's contacts by other geom.

    MuJoCo also lists pairs that are apart but inside a geom's `margin`; those are left out.
    """
    pairs, gaps_m = scene.contact_geoms, scene.contact_gaps_m
    if scene.geoms_in_contact.isdisjoint(part):
        return {}
    pairs, gaps_m = np.concatenate([pairs, pairs[:, ::-1]]), np.concatenate([gaps_m, gaps_m])
    own = np.flatnonzero((gaps_m <= 0) & (pairs[:, :1] == part).any(axis=1))
    depths_m: dict[int, float | None] = {}
    for contact in own[np.argsort(gaps_m[own], kind="stable")].tolist():
        if pairs[contact, 1] in others:
            depths_m.setdefault(int(pairs[contact, 1]), float(-gaps_m[contact]))
    return depths_m


def _depth_m(first: Shape, second: Shape) -> float | None:
    return None if second.kind == Kind.HEIGHT_FIELD else penetration_m(first, as_collided(second))


def _deepest_first(touches: Iterable[Overlap]) -> tuple[Overlap, ...]:
    return tuple(sorted(touches, key=lambda touch: -(touch.depth_m or 0.0)))


def overlaps_with_world(scene: Scene, part: Sequence[int], among: Ints | None = None) -> Overlaps:
    solids = overlaps_between(scene, part, scene.solid_world_geoms if among is None else among)
    flexes = [Overlap(f.name, None, None) for f in scene.flexes if _meets_flex(scene, part, f)]
    return Overlaps((*solids.found, *flexes), solids.unproved)


def top_of(shape: Shape) -> float:
    """Return the height of the shape's highest point [m]."""
    pose = shape.frame_from_shape
    if shape.kind == Kind.PLANE and np.allclose(pose.rotation[:, 2], (0, 0, 1)):
        return float(pose.translation[2])
    return float(tight_bounds(shape)[1][2])


def meets_line(shape: Shape, ends: Floats) -> bool:
    line = Shape(Kind.MESH, np.zeros(3), Pose(), Mesh.hull_of(ends))
    return separate_as_collided(line, shape).lower_m == 0


def _meets_flex(scene: Scene, geoms: Sequence[int], flex: Flex) -> bool:
    lower = flex.elements.min(axis=1) - flex.radius_m
    upper = flex.elements.max(axis=1) + flex.radius_m
    for geom in geoms:
        shape = as_collided(scene.geoms.shapes[geom])
        own_lower, own_upper = scene.geom_bounds
        near = ((lower <= own_upper[geom]) & (upper >= own_lower[geom])).all(axis=1)
        for corners in flex.elements[near]:
            element = Shape(Kind.MESH, shape.size, Pose(), Mesh.hull_of(corners))
            if separate(shape, element).lower_m <= flex.radius_m:
                return True
    return False
