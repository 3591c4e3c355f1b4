"""MuJoCo's contacts of the robot, found without colliding the rest of the scene with itself."""

import math

import numpy as np

from openral_census.geometry.arrays import (
    Floats,
    Ints,
    Mask,
    absolute,
    add,
    compiled,
    dot,
    highest,
    inlined,
    lowest,
    put,
    row,
    subtract,
)
from openral_census.geometry.patches import Region
from openral_census.geometry.shapes import BOUNDLESS_M, Kind, gap_between_bounds
from openral_census.sim.rig import Depths, Rig
from openral_census.sim.world import World

# MuJoCo may find a contact between shapes that are apart by its own tolerance.
_NEAR_M = 0.001


class RobotCollider:
    def __init__(self, world: World) -> None:
        geoms, of_robot = world.geoms, world.binding.robot_bodies[world.geoms.bodies]
        self._is_robot = of_robot.tolist()
        self._own, self._others = (np.flatnonzero(geoms.solid & m) for m in (of_robot, ~of_robot))
        self._bodies = geoms.bodies
        # A field's solid part may reach beyond its mesh.
        reach_m = np.where(geoms.shapes.kinds == Kind.SDF, BOUNDLESS_M, _NEAR_M)
        self._half_extents = geoms.shapes.half_extents + reach_m[:, None]

    def depths(self, rig: Rig) -> Depths:
        """Return the robot's contacts, its own geom first. The rig's own contacts are replaced."""
        model, data = rig.model, rig.data
        is_near = np.zeros(model.nbody, np.bool_)
        placed = (data.geom_xmat, data.geom_xpos, self._half_extents)
        _mark_near_bodies(self._own, self._others, self._bodies, placed, is_near)
        types, affinities = model.body_contype, model.body_conaffinity
        as_compiled = types.copy(), affinities.copy()
        try:
            types *= is_near
            affinities *= is_near
            rig.collide()
        finally:
            types[:], affinities[:] = as_compiled
        found: Depths = {}
        is_robot = self._is_robot
        for (a, b), depth_m in rig.penetrations().items():
            if is_robot[a] or is_robot[b]:
                pair = (a, b) if (not is_robot[a], a) < (not is_robot[b], b) else (b, a)
                found[pair] = max(found.get(pair, 0.0), depth_m)
        return found


@compiled
def _mark_near_bodies(
    own: Ints, others: Ints, bodies: Ints, placed: tuple[Floats, Floats, Floats], is_near: Mask
) -> None:
    """Mark the robot's bodies, and each other one with a geom whose bounds meet a robot geom's."""
    corners = np.empty((len(own), 2, 3))
    lower, upper = (math.inf, math.inf, math.inf), (-math.inf, -math.inf, -math.inf)
    for index, geom in enumerate(own):
        is_near[bodies[geom]] = True
        low, high = _bounds(placed, geom)
        put(corners[index], 0, low)
        put(corners[index], 1, high)
        lower, upper = lowest(lower, low), highest(upper, high)
    for geom in others:
        low, high = _bounds(placed, geom)
        if not is_near[bodies[geom]] and gap_between_bounds(low, high, lower, upper) == 0:
            for box in corners:
                is_near[bodies[geom]] |= (
                    gap_between_bounds(low, high, row(box, 0), row(box, 1)) == 0
                )


@inlined
def _bounds(placed: tuple[Floats, Floats, Floats], geom: int) -> Region:
    turns, centre, half = placed[0], row(placed[1], geom), row(placed[2], geom)
    reach = (
        dot(absolute((turns[geom, 0], turns[geom, 1], turns[geom, 2])), half),
        dot(absolute((turns[geom, 3], turns[geom, 4], turns[geom, 5])), half),
        dot(absolute((turns[geom, 6], turns[geom, 7], turns[geom, 8])), half),
    )
    return subtract(centre, reach), add(centre, reach)
