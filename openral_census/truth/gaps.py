"""Everything that the true meshes say about one part of the robot."""

from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import Ints, Vector, as_vector
from openral_census.geometry.convex import furthest_point, tight_bounds
from openral_census.geometry.shapes import Kind, Shape, Shapes
from openral_census.scenes.geometry import SceneGeometry
from openral_census.truth.certified import certified_gap
from openral_census.truth.sampled import sampled_gap

# How far a part that stands on the floor may have sunk into it.
_FLOOR_SINK_M = 0.01
_UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, kw_only=True)
class Gaps:
    """Record keys; docs/records.md defines them. Witnesses are (on robot, on world) in `odom`."""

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


def measure_gaps(scene: SceneGeometry, part_geoms: Ints, *, leave_out_floor: bool = False) -> Gaps:
    """Measure these solid geoms against the solid world."""
    shapes, world_geoms = scene.geoms.shapes, scene.solid_world_geoms
    part = [shapes[geom] for geom in part_geoms.tolist()]
    world = scene.solid_world
    if leave_out_floor:
        world_geoms = np.delete(world_geoms, _floor_under(part, world))
        world = shapes.select(world_geoms)
    sampled, certified = sampled_gap(part, world), certified_gap(part, world)
    if sampled is None or certified is None:
        return Gaps(contact_bodies=())

    def body_of(geom: int) -> str:
        return scene.body_name(scene.geoms.bodies[geom])

    touched, depth_m = _contacts(scene, part_geoms, world_geoms)
    proof = certified.nearest.separation
    proven = certified.upper_m is not None
    return Gaps(
        sampled_gap_m=sampled.gap_m,
        sampled_witnesses_m=(as_vector(sampled.on_part), as_vector(sampled.on_world)),
        nearest_body=body_of(world_geoms[sampled.world_index]),
        nearest_geom=scene.geom_name(world_geoms[sampled.world_index]),
        nearest_height_m=float(sampled.on_world[2]),
        certified_gap_m=certified.gap_m,
        certified_lower_m=certified.lower_m,
        certified_upper_m=certified.upper_m,
        certified_witnesses_m=(
            (as_vector(proof.on_first), as_vector(proof.on_second)) if proven else None
        ),
        certified_body=body_of(world_geoms[certified.nearest.world_index]) if proven else None,
        unresolved_geoms=tuple(scene.geom_name(world_geoms[i]) for i in certified.unresolved),
        contact_bodies=tuple(dict.fromkeys(map(body_of, touched))),
        contact_depth_m=depth_m,
    )


def _contacts(
    scene: SceneGeometry, part_geoms: Ints, world_geoms: Ints
) -> tuple[list[int], float | None]:
    """The world geoms touched, deepest first, and the greatest depth.

    MuJoCo also lists pairs that are apart but inside a geom's `margin`; those do not touch.
    """
    pairs, gaps = scene.contacts
    pairs, gaps = np.concatenate([pairs, pairs[:, ::-1]]), np.concatenate([gaps, gaps])
    touch = (gaps <= 0) & np.isin(pairs[:, 0], part_geoms) & np.isin(pairs[:, 1], world_geoms)
    touched = pairs[touch, 1][np.argsort(gaps[touch], kind="stable")]
    return touched.tolist(), float(-gaps[touch].min()) if touch.any() else None


def _floor_under(part: list[Shape], world: Shapes) -> list[int]:
    """The world shapes that lie wholly below the part, whatever they are called."""
    level_m = min(furthest_point(shape, -_UP)[2] for shape in part) + _FLOOR_SINK_M

    def top_m(shape: Shape) -> float:
        pose = shape.frame_from_shape
        if shape.kind == Kind.PLANE and np.allclose(pose.rotation[:, 2], _UP):
            return float(pose.translation[2])
        return float(tight_bounds(shape)[1][2])

    low = np.flatnonzero(world.positions[:, 2] <= level_m).tolist()
    return [index for index in low if top_m(world[index]) <= level_m]
