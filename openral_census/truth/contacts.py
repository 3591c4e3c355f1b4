"""What the whole robot touches: every part, with a shape or without, and what it carries."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from openral_census.geometry.arrays import Ints, Mask
from openral_census.kernel.trip import Touch, gravest_first
from openral_census.robot.model import Robot
from openral_census.scenes.scene import Scene
from openral_census.truth.anatomy import Anatomy, among_pairs
from openral_census.truth.meant import MeantTouches
from openral_census.truth.overlaps import Overlap, Overlaps, overlaps_between, overlaps_with_world
from openral_census.truth.parts import Part, parts_of

# Within the robot, meshes that were drawn to meet overlap by a little.
_SELF_CONTACT_M = 1e-4


@dataclass(frozen=True)
class Contacts:
    """What each part overlaps, in the world and on the robot."""

    parts: dict[str, Part]
    with_world: dict[str, Overlaps]
    with_robot: dict[str, Overlaps]

    @property
    def every(self) -> list[tuple[str, Overlaps]]:
        return [*self.with_world.items(), *self.with_robot.items()]

    @property
    def touches(self) -> tuple[Touch, ...]:
        """Each part's deepest touch of each body or other part, collisions first."""
        owners = {geom: name for name, part in self.parts.items() for geom in part.geoms}
        found: dict[object, Touch] = {}
        for name, overlaps in self.every:
            for each in overlaps.found:
                owner = None if each.geom is None else owners.get(each.geom)
                pair = frozenset((name, owner)) if owner else (name, each.body)
                touch = Touch(name, owner or each.body, each.depth_m, each.meant)
                found.setdefault((pair, each.meant), touch)
        return gravest_first(found.values())


def find_contacts(scene: Scene, robot: Robot, near: Ints | None = None) -> Contacts:
    """Find every overlap. `near` has every pair of geoms that may have one, if they are known."""
    parts = parts_of(scene, robot)
    anatomy = Anatomy(scene, robot)
    intent = MeantTouches(scene, robot, anatomy, parts)
    with_world, within = {}, None
    if near is not None:
        is_within = scene.robot_geoms[near[:, 1]]
        near, within = near[~is_within], set(near[is_within].ravel().tolist())
    for name, part in parts.items():
        among = None if near is None else _partners(near, part.geoms)
        if among is not None and not len(among):
            continue
        overlaps = overlaps_with_world(scene, part.geoms, among)
        found = tuple(replace(each, meant=intent.of(name, each)) for each in overlaps.found)
        with_world[name] = replace(overlaps, found=found)
    own, may_meet = _within_the_robot(scene, anatomy, parts)
    lower, upper = (corners[own] for corners in scene.geom_bounds)
    may_meet &= ((lower[:, None] <= upper) & (upper[:, None] >= lower)).all(axis=2)
    partners = {geom: own[mask].tolist() for geom, mask in zip(own.tolist(), may_meet, strict=True)}
    with_robot = {
        name: _with_robot(scene, anatomy, intent, part, partners)
        for name, part in parts.items()
        if within is None or not within.isdisjoint(part.geoms)
    }
    return Contacts(parts, with_world, with_robot)


def pairs_that_count(scene: Scene, robot: Robot) -> tuple[Ints, Mask]:
    """Return the robot's geoms and, for each, a mask of those that it may touch, a pair once."""
    own, within = _within_the_robot(scene, Anatomy(scene, robot), parts_of(scene, robot))
    counts = np.tile(scene.geoms.solid & ~scene.robot_geoms, (len(own), 1))
    counts[:, own] = np.triu(within)
    return own, counts


def _within_the_robot(scene: Scene, anatomy: Anatomy, parts: dict[str, Part]) -> tuple[Ints, Mask]:
    """Return the robot's geoms, and which two may collide: a `<pair>` may, though it is joined."""
    own = np.array(sorted({geom for part in parts.values() for geom in part.geoms}), np.int64)
    is_paired = among_pairs(own, scene.linkage.paired)
    return own, ~anatomy.joined(scene.geoms.bodies[own]) | is_paired | is_paired.T


def _partners(pairs: Ints, geoms: list[int]) -> Ints:
    return np.array(sorted({other for own, other in pairs.tolist() if own in geoms}), np.int64)


def _with_robot(
    scene: Scene, anatomy: Anatomy, intent: MeantTouches, part: Part, partners: dict[int, list[int]]
) -> Overlaps:
    """Return a part's overlaps with the rest of the robot. The kernel's allowed pairs count too."""
    found: list[Overlap] = []
    unproved: list[int] = []
    for geoms in _by_body(scene, part):
        if not len(others := np.array(sorted({o for geom in geoms for o in partners[geom]}))):
            continue
        overlaps = overlaps_between(scene, geoms, others, _SELF_CONTACT_M)
        unproved += overlaps.unproved
        for each in overlaps.found:
            assert each.geom is not None
            if scene.carried_geoms[[geoms[0], each.geom]].any():
                found.append(replace(each, meant=intent.of_a_load(geoms, each)))
            elif not anatomy.is_by_design(geoms, each):
                found.append(each)
    return Overlaps(tuple(sorted(found, key=lambda each: -(each.depth_m or 0.0))), tuple(unproved))


def _by_body(scene: Scene, part: Part) -> Iterator[list[int]]:
    bodies = scene.geoms.bodies[part.geoms].tolist()
    for body in dict.fromkeys(bodies):
        yield [geom for geom, on in zip(part.geoms, bodies, strict=True) if on == body]


def spared_side_parts(scene: Scene, link: str) -> Overlaps:
    """Return a link's overlaps with other bodies on its moving parent, which may be furniture."""
    links = scene.binding.link_geoms
    bodies = scene.bodies
    own = bodies.welds[scene.geoms.bodies[links[link][0]]]
    above = []
    body = own
    while body := bodies.parents[body]:
        above.append(body)
    beside = scene.robot_geoms & scene.geoms.solid & ~np.isin(scene.geoms.bodies, above)
    beside &= bodies.welds[scene.geoms.bodies] == bodies.welds[bodies.parents[own]]
    beside &= bodies.welds[scene.geoms.bodies] != 0
    beside[[geom for geoms in links.values() for geom in geoms]] = False
    return overlaps_between(scene, links[link], np.flatnonzero(beside), _SELF_CONTACT_M)
