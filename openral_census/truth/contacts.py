"""What the robot touches. An overlap counts even if MuJoCo's contact filters would drop it."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from openral_census.geometry.arrays import Ints
from openral_census.geometry.convex import separate, tight_bounds
from openral_census.geometry.penetration import penetration_m
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh, Shape
from openral_census.robot.collision_model import CollisionModel
from openral_census.scenes.geoms import Flex
from openral_census.scenes.scene import Scene
from openral_census.truth.certified import as_collided, separate_as_collided

# Within the robot, meshes that were drawn to meet overlap by a little.
_SELF_CONTACT_M = 1e-4
# How far something that stands on a surface, or is bolted to one, may have sunk into it.
SUNK_M = 0.01


@dataclass(frozen=True)
class Touch:
    body: str
    """The name of the body or flex that is touched."""
    depth_m: float | None
    """The penetration depth, or None if it is not known."""
    geom: int | None


@dataclass(frozen=True)
class Touches:
    touches: tuple[Touch, ...] = ()
    """The touches, deepest first."""
    unproved: tuple[int, ...] = ()
    """Geoms that can be shown neither to touch nor to be apart."""
    supports: tuple[int, ...] = ()
    """Geoms that a link which is fixed to the world stands on. They are not among `touches`."""


@dataclass(frozen=True)
class Contacts:
    """What each checked link touches, in the world and on the robot."""

    with_world: dict[str, Touches]
    with_robot: dict[str, Touches]
    sunk: dict[str, Touches] = field(default_factory=dict)
    """For each carried object, the geoms that it is too deep in to be resting on."""

    @property
    def every(self) -> list[tuple[str, Touches]]:
        return [*self.with_world.items(), *self.with_robot.items(), *self.sunk.items()]

    @property
    def touches(self) -> bool:
        return any(found.touches for _, found in self.every)


def find_contacts(scene: Scene, model: CollisionModel) -> Contacts:
    links = scene.binding.link_geoms
    on_robot = np.flatnonzero(scene.geoms.solid & scene.robot_geoms & ~scene.carried_geoms)
    on_robot = np.union1d(on_robot, [geom for geoms in links.values() for geom in geoms]).astype(
        np.int64
    )
    return Contacts(
        {link: touches_with_world(scene, geoms) for link, geoms in links.items()},
        {link: _with_robot(scene, model, link, on_robot) for link in links},
        {name: _sunk_in_world(scene, scene.geoms_of(name)) for name in scene.carried},
    )


def _sunk_in_world(scene: Scene, geoms: Sequence[int]) -> Touches:
    found = touches_between(scene, geoms, scene.solid_world_geoms, SUNK_M)
    unmeasured = [t.geom for t in found.touches if t.depth_m is None and t.geom is not None]
    measured = tuple(touch for touch in found.touches if touch.depth_m is not None)
    return Touches(measured, (*found.unproved, *unmeasured))


def touches_between(
    scene: Scene, part: Sequence[int], others: Ints, deeper_than_m: float | None = None
) -> Touches:
    """Return MuJoCo's contacts between these geoms, and every overlap of their convex shapes."""
    depths_m = _reported_depths(scene, part, others)
    lower, upper = scene.geom_bounds
    shapes = scene.geoms.shapes
    unproved = []
    for geom in part:
        near = others[shapes.gap_bounds_to_box(lower[geom], upper[geom])[others] == 0]
        for other in near.tolist():
            if deeper_than_m is None and other in depths_m:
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
        Touch(scene.body_name_of(geom), depth_m, geom)
        for geom, depth_m in depths_m.items()
        if deeper_than_m is None or depth_m is None or depth_m > deeper_than_m
    ]
    return Touches(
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


def _deepest_first(touches: Iterable[Touch]) -> tuple[Touch, ...]:
    return tuple(sorted(touches, key=lambda touch: -(touch.depth_m or 0.0)))


def touches_with_world(scene: Scene, geoms: Sequence[int], among: Ints | None = None) -> Touches:
    found = touches_between(scene, geoms, scene.solid_world_geoms if among is None else among)
    supports = [t.geom for t in found.touches if t.geom is not None and _stands_on(scene, geoms, t)]
    touches = [touch for touch in found.touches if touch.geom not in supports]
    touches += [
        Touch(flex.name, None, None) for flex in scene.flexes if _meets_flex(scene, geoms, flex)
    ]
    return Touches(_deepest_first(touches), found.unproved, tuple(supports))


def _stands_on(scene: Scene, geoms: Sequence[int], touch: Touch) -> bool:
    """Return whether both are fixed to the world, and the link barely in or mostly above it."""
    assert touch.geom is not None
    if scene.bodies.welds[scene.geoms.bodies[[*geoms, touch.geom]]].any():
        return False
    if touch.depth_m is not None and touch.depth_m <= SUNK_M:
        return True
    heights_m = np.array([tight_bounds(shape) for shape in scene.shapes_of(geoms)])[:, :, 2]
    return top_of(scene.geoms.shapes[touch.geom]) < float(heights_m.min() + heights_m.max()) / 2


def top_of(shape: Shape) -> float:
    """Return the height of the shape's highest point [m]."""
    pose = shape.frame_from_shape
    if shape.kind == Kind.PLANE and np.allclose(pose.rotation[:, 2], (0, 0, 1)):
        return float(pose.translation[2])
    return float(tight_bounds(shape)[1][2])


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


def _with_robot(scene: Scene, model: CollisionModel, link: str, on_robot: Ints) -> Touches:
    """Return a link's self contacts, except with allowed, welded or adjacent bodies."""
    links = scene.binding.link_geoms
    allowed = {
        geom for other, geoms in links.items() if model.allows(link, other) for geom in geoms
    }
    others = np.array([geom for geom in on_robot.tolist() if geom not in allowed], np.int64)
    return _beyond_neighbours(scene, link, others)


def allowed_touches(scene: Scene, model: CollisionModel) -> Iterator[tuple[str, str, Touch]]:
    """Yield each allowed pair of links that would otherwise be a contact, at its deepest touch."""
    links = scene.binding.link_geoms
    for link, other in (pair for pair in combinations(links, 2) if model.allows(*pair)):
        if touches := _beyond_neighbours(scene, link, np.array(links[other])).touches:
            yield link, other, touches[0]


def _beyond_neighbours(scene: Scene, link: str, others: Ints) -> Touches:
    geoms = scene.binding.link_geoms[link]
    welds = scene.bodies.welds
    parents = scene.bodies.parents
    own, theirs = welds[scene.geoms.bodies[geoms[0]]], welds[scene.geoms.bodies[others]]
    spared = (theirs == own) | (theirs == welds[parents[own]]) | (welds[parents[theirs]] == own)
    return touches_between(scene, geoms, others[~spared], _SELF_CONTACT_M)


def spared_side_parts(scene: Scene, link: str) -> Touches:
    """Return a link's overlaps with other bodies on its parent, which may be furniture."""
    links = scene.binding.link_geoms
    bodies = scene.bodies
    own = bodies.welds[scene.geoms.bodies[links[link][0]]]
    above = []
    body = own
    while body := bodies.parents[body]:
        above.append(body)
    beside = scene.robot_geoms & scene.geoms.solid & ~np.isin(scene.geoms.bodies, above)
    beside &= bodies.welds[scene.geoms.bodies] == bodies.welds[bodies.parents[own]]
    beside[[geom for geoms in links.values() for geom in geoms]] = False
    return touches_between(scene, links[link], np.flatnonzero(beside), _SELF_CONTACT_M)
