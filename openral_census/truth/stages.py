"""The grids between the ideal one and the live one, each adding one approximation."""

from dataclasses import dataclass

import numpy as np

from openral_census.geometry.arrays import Floats, Mask, compiled
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.sampling import sample_region
from openral_census.mapping.bridges import bridge_onto
from openral_census.mapping.camera import visible_world
from openral_census.mapping.cloud import Sight, map_from_base, map_from_odom
from openral_census.mapping.ideal import ideal_grid
from openral_census.mapping.leaves import Leaves
from openral_census.profile import Profile
from openral_census.scenes.scene import Scene

_INSIDE_LEAF_M = 1e-7
_SURFACE_SPACING_M = 0.002


@dataclass(frozen=True, eq=False)
class Stages:
    solid: Grid
    """Every cell that a solid surface enters."""
    seen_solid: Grid
    """The solid cells that hold a return."""
    seen: Grid
    """Every cell that holds a return, from decoration too."""
    bridged: Grid
    """The returns put in the octree's cells first, and then through the bridge."""
    returns: Floats
    """The depth returns, in `odom`."""


def stages_from_sight(scene: Scene, ideal: Grid, sight: Sight, profile: Profile) -> Stages:
    """Return the stages of a map made of this sight, taken from where the robot stands."""
    on_solids, returns = (cloud.hits(profile.map) for cloud in (sight.on_solids, sight.cloud))
    return _stages(scene, ideal, on_solids, returns, profile)


def stages_from_map(
    scene: Scene, live: Grid, region: tuple[Floats, Floats], profile: Profile
) -> Stages:
    """Return the stages of a map of unknown history. A surface is seen where the map holds it.

    Decoration and the bridge are looked for only in `region`, two corners in `odom`.
    """

    to_map = map_from_odom(profile.map, scene.odom_from_base)

    def surfaces(geoms: Mask) -> Floats:
        shapes = scene.geoms.shapes.select(np.flatnonzero(geoms))
        found = [samples for _, samples in sample_region(shapes, _SURFACE_SPACING_M, *region)]
        # A real return is float32, so one on a cell's face may fall on either side of it.
        points = to_map.apply(np.concatenate([np.empty((0, 3)), *found]))
        return np.concatenate([points + slip for slip in (-1e-6, 1e-6)])

    on_solids = surfaces(scene.geoms.solid & ~scene.robot_geoms)
    decoration = surfaces(visible_world(scene, profile.sensor) & ~scene.geoms.solid)
    returns = np.concatenate([on_solids, decoration])
    possible = _stages(scene, ideal_grid(scene, live.lattice), on_solids, returns, profile)
    seen = (possible.solid | possible.seen) & live
    bridged = seen | (possible.bridged & live)
    return Stages(possible.solid, possible.solid & live, seen, bridged, returns)


def _stages(
    scene: Scene, ideal: Grid, on_solids: Floats, returns: Floats, profile: Profile
) -> Stages:
    """Return the stages from returns that are in the map's frame."""
    lattice = ideal.lattice
    base = map_from_base(profile.map, scene.odom_from_base)
    # The ideal grid's samples can miss a cell that a surface only grazes, and a ray may not.
    solid = ideal | _cells_holding(on_solids, base, lattice)
    seen = _cells_holding(returns, base, lattice)
    leaves = Leaves.holding(returns, lattice.resolution_m)
    bridged = bridge_onto(lattice, leaves, base, profile.bridge)
    in_odom = map_from_odom(profile.map, scene.odom_from_base).inverse().apply(returns)
    return Stages(solid, solid & seen, seen, bridged, in_odom)


def _cells_holding(points: Floats, map_from_base: Pose, lattice: Lattice) -> Grid:
    """Return the cells that hold points. One on a shared face falls on the octree's side."""
    inside = _inside_leaves(points.ravel(), lattice.resolution_m).reshape(-1, 3)
    return Grid.holding(lattice, inside, map_from_base.inverse())


@compiled
def _inside_leaves(coordinates: Floats, cell_m: float) -> Floats:
    inside = np.empty_like(coordinates)
    for index, at in enumerate(coordinates):
        corner = np.floor(at * (1.0 / cell_m)) * cell_m
        inside[index] = min(max(at, corner + _INSIDE_LEAF_M), corner + cell_m - _INSIDE_LEAF_M)
    return inside
