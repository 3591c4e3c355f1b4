"""What the whole robot touches: every part, with a shape or without, and what it carries."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from openral_census.geometry.arrays import Ints, Mask
from openral_census.kernel.trip import Touch
from openral_census.robot.model import Robot
from openral_census.scenes.scene import Scene
from openral_census.truth.anatomy import Anatomy
from openral_census.truth.meant import Intent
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
        return tuple(sorted(found.values(), key=lambda t: (bool(t.meant), -(t.depth_m or 0.0))))


def find_contacts(scene: Scene, robot: Robot) -> Contacts:
    parts = parts_of(scene, robot)
    anatomy = Anatomy(scene, robot)
    intent = Intent(scene, robot, anatomy, parts)
    with_world = {}
    for name, part in parts.items():
        overlaps = overlaps_with_world(scene, part.geoms)
        found = tuple(replace(each, meant=intent.of(name, each)) for each in overlaps.found)
        with_world[name] = replace(overlaps, found=found)
    own = np.unique([geom for part in parts.values() for geom in part.geoms]).astype(np.int64)
    with_robot = {
        name: _with_robot(scene, anatomy, intent, part, own) for name, part in parts.items()
    }
    return Contacts(parts, with_world, with_robot)


def _with_robot(scene: Scene, anatomy: Anatomy, intent: Intent, part: Part, own: Ints) -> Overlaps:
    """Return a part's overlaps with the rest of the robot. The kernel's allowed pairs count too."""
    found: list[Overlap] = []
    unproved: list[int] = []
    bodies = scene.geoms.bodies
    for body, geoms in _by_body(scene, part):
        near = own[np.any([scene.geoms_near(geom)[own] for geom in geoms], axis=0)]
        is_spared = anatomy.joined_to(body, bodies[near]) & ~_is_paired(scene, geoms, near)
        if not len(others := near[~is_spared]):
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


def _is_paired(scene: Scene, geoms: list[int], others: Ints) -> Mask:
    """Return which of `others` a `<pair>` makes MuJoCo collide with one of these geoms."""
    pairs = np.concatenate([scene.linkage.paired, scene.linkage.paired[:, ::-1]])
    return np.isin(others, pairs[np.isin(pairs[:, 0], geoms), 1])


def _by_body(scene: Scene, part: Part) -> Iterator[tuple[int, list[int]]]:
    bodies = scene.geoms.bodies[part.geoms].tolist()
    for body in dict.fromkeys(bodies):
        yield body, [geom for geom, on in zip(part.geoms, bodies, strict=True) if on == body]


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
