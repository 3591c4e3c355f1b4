"""Everything that the true meshes say about one part of the robot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from openral_census.geometry.arrays import Ints, Vector, as_vector
from openral_census.geometry.convex import furthest_point
from openral_census.geometry.shapes import Shape, Shapes
from openral_census.scenes.scene import Scene
from openral_census.truth.certified import certified_gap
from openral_census.truth.overlaps import SUNK_M, Overlaps, top_of
from openral_census.truth.pairs import gap_bounds
from openral_census.truth.sampled import sampled_gap

_UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, kw_only=True)
class Gaps:
    """A part's gaps and contacts, as the record keys that docs/records.md defines.

    Witnesses are (on robot, on world) in `odom`.
    """

    sampled_gap_m: float | None = None
    sampled_witnesses_m: tuple[Vector, Vector] | None = None
    nearest_body: str | None = None
    nearest_geom: str | None = None
    nearest_height_m: float | None = None
    certified_gap_m: float | None = None
    certified_lower_m: float | None = None
    certified_upper_m: float | None = None
    certified_witnesses_m: tuple[Vector, Vector] | None = None
    certified_body: str | None = None
    unresolved_geoms: tuple[str, ...] | None = None
    contact_bodies: tuple[str, ...] | None = None
    contact_depth_m: float | None = None
    stands_on: tuple[str, ...] | None = None


def measure_gaps(
    scene: Scene, part_geoms: Sequence[int], overlaps: Overlaps, against: Ints | None = None
) -> Gaps:
    """Measure these geoms against others; by default the solid world."""
    part = scene.shapes_of(part_geoms)
    world_geoms = scene.solid_world_geoms if against is None else against
    world = scene.solid_world if against is None else scene.geoms.shapes.select(against)
    bounds = gap_bounds(part, world)
    sampled, certified = sampled_gap(part, world, bounds), certified_gap(part, world, bounds)
    touching = [each for each in overlaps.found if each.meant != "standing"]
    standing = (each for each in overlaps.found if each.meant == "standing")
    in_contact = Gaps(
        contact_bodies=tuple(dict.fromkeys(each.body for each in touching)),
        contact_depth_m=touching[0].depth_m if touching else None,
        stands_on=tuple(dict.fromkeys(each.body for each in standing)),
    )
    if sampled is None or certified is None:
        return in_contact
    proof = certified.nearest.separation
    proven = certified.upper_m is not None
    return replace(
        in_contact,
        sampled_gap_m=sampled.gap_m,
        sampled_witnesses_m=(as_vector(sampled.on_part), as_vector(sampled.on_world)),
        nearest_body=scene.body_name_of(world_geoms[sampled.world_index]),
        nearest_geom=scene.geom_name(world_geoms[sampled.world_index]),
        nearest_height_m=float(sampled.on_world[2]),
        certified_gap_m=certified.gap_m,
        certified_lower_m=certified.lower_m,
        certified_upper_m=certified.upper_m,
        certified_witnesses_m=(
            (as_vector(proof.on_first), as_vector(proof.on_second)) if proven else None
        ),
        certified_body=scene.body_name_of(world_geoms[certified.nearest.world_index])
        if proven
        else None,
        unresolved_geoms=tuple(scene.geom_name(world_geoms[i]) for i in certified.unresolved),
    )


def world_above_floor(scene: Scene, part_geoms: Sequence[int]) -> Ints:
    """Return the solid world's geoms, without those that the part stands on."""
    floor = _floor_under(scene.shapes_of(part_geoms), scene.solid_world)
    return np.delete(scene.solid_world_geoms, floor)


def _floor_under(part: list[Shape], world: Shapes) -> list[int]:
    """Return the world shapes that lie wholly below the part, whatever they are called."""
    level_m = min(furthest_point(shape, -_UP)[2] for shape in part) + SUNK_M
    low = np.flatnonzero(world.positions[:, 2] <= level_m).tolist()
    return [index for index in low if top_of(world[index]) <= level_m]
