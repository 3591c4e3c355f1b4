"""The true geometry of carried objects in a scene, and the obstacles near them."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from openral_census.geometry.arrays import Ints, Mask
from openral_census.geometry.convex import furthest_point, separate
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from openral_census.kernel.map import LIVE
from openral_census.kernel.payload_gaps import PlacedPayload, placed_payloads
from openral_census.kernel.verdict import Verdict
from openral_census.mapping.cloud import BORDERLINE_M
from openral_census.robot.collision_model import CollisionModel
from openral_census.scenes.scene import Scene
from openral_census.truth.contacts import Contacts
from openral_census.truth.gaps import measure_gaps
from openral_census.truth.overlaps import SUNK_M
from openral_census.truth.slop import measure_slop
from openral_census.truth.survey import LinkTruth

# How OpenRAL's simulation names an object after its body.
_SIMULATED = "sim:"


def with_payloads(scene: Scene, model: CollisionModel) -> tuple[Scene, list[str]]:
    """Return the scene with each payload's body moved to where the kernel was told it is.

    Also return a warning for each payload that the scene lacks.
    """
    missing = [each for name, each in model.payloads.items() if name not in scene.carried]
    poses = model.kinematics.base_from_links(scene.joint_positions) if missing else {}
    warnings = []
    for payload in missing:
        name = payload.object_id.removeprefix(_SIMULATED)
        body = scene.bodies.names.index(name) if name and name in scene.bodies.names else 0
        if not body or scene.binding.robot_bodies[body] or not scene.solid_geoms_under(body):
            warnings.append(f"{payload.name}: not classified, as the scene has no object {name!r}")
            continue
        scene = scene.with_body_at(body, scene.odom_from_base @ poses[payload.name])
        scene = replace(scene, carried=scene.carried | {payload.name: body})
    return scene, warnings


def survey_payloads(
    scene: Scene, contacts: Contacts, verdict: Verdict
) -> Iterator[tuple[str, LinkTruth]]:
    """Yield each carried object, measured by its own meshes as a link is."""
    for name, body in scene.carried.items():
        geoms = scene.geoms_of(name)
        against = obstacles_of(name, scene, verdict)
        object_from_odom = scene.odom_from_body(body).inverse()
        own = [shape.moved(object_from_odom) for shape in scene.shapes_of(geoms)]
        overlaps = contacts.with_world[name]
        found = tuple(each for each in overlaps.found if not each.meant or each.geom in against)
        gaps = measure_gaps(scene, geoms, replace(overlaps, found=found), against)
        slop = measure_slop(verdict.model.shapes_on(name), own)
        on_robot = contacts.with_robot[name].counted
        yield name, LinkTruth(scene.body_name(body), gaps, slop, 0.0, on_robot)


def obstacles_of(link: str, scene: Scene, verdict: Verdict) -> Ints:
    """Return the solid world's geoms, without an object's support unless that may stop it."""
    world = scene.solid_world_geoms
    placed = _if_not_stopped_by_support(link, verdict)
    if not (placed and (support := placed.payload.support)):
        return world[~_handled_elsewhere(link, scene, verdict)[world]]
    pose = scene.odom_from_base @ placed.base_from_object
    up = pose.rotation @ support.normal
    level_m = pose.apply(np.array(support.point_m)) @ up + SUNK_M
    low = [
        index
        for index in np.flatnonzero(scene.solid_world.positions @ up <= level_m).tolist()
        if (shape := scene.solid_world[index]).kind == Kind.PLANE
        or furthest_point(shape, up) @ up <= level_m
    ]
    return np.delete(world, low)


def _handled_elsewhere(link: str, scene: Scene, verdict: Verdict) -> Mask:
    """Return the geoms that a stopped object is meant to touch, unless they are in its cell."""
    found = np.zeros(len(scene.geoms.bodies), np.bool_)
    minima, grid = verdict.minima_on(LIVE), verdict.grid_on(LIVE)
    pair = minima.links.get(link) if minima and link in scene.carried else None
    if not (minima and grid and pair and minima.trips(pair)):
        return found
    # A grid that is not on the octree's lattice may have filled the cell from the next one.
    turn = scene.odom_from_base.rotation @ grid.lattice.base_from_grid.rotation
    centre = Pose(turn, scene.odom_from_base.apply(np.array(pair.cell.centre_m)))
    cells = 0.5 if verdict.situation.live.is_on_the_octree else 0.5 + math.sqrt(3)
    cube = Shape(Kind.BOX, np.full(3, cells * grid.lattice.resolution_m + BORDERLINE_M), centre)
    handled = {each.other for each in verdict.touches or () if each.part == link and each.meant}
    for body, name in enumerate(scene.bodies.names if handled else ()):
        if (name or scene.body_name(body)) in handled:
            geoms = scene.solid_geoms_of([body]).tolist()
            found[geoms] = all(separate(cube, each).lower_m > 0 for each in scene.shapes_of(geoms))
    return found


def obstacle_cells(link: str, grid: Grid, verdict: Verdict) -> Grid:
    """Return the grid without the cells of the support that `obstacles_of` leaves out."""
    if (placed := _if_not_stopped_by_support(link, verdict)) is None:
        return grid
    is_above = replace(placed, lattice=grid.lattice).above_support(grid.occupied)
    return Grid(grid.lattice, grid.occupied[is_above])


def _if_not_stopped_by_support(link: str, verdict: Verdict) -> PlacedPayload | None:
    """Return the placed object if it rests on a support that does not stop it, else None."""
    minima = verdict.minima_on(LIVE)
    grid = verdict.grid_on(LIVE)
    payload = verdict.model.payloads.get(link)
    if not (payload and payload.support and minima and grid and (pair := minima.links[link])):
        return None
    placed = placed_payloads(verdict.model, verdict.situation.joints, grid.lattice, verdict.rules)[
        link
    ]
    is_above = placed.above_support(np.array([pair.cell.index]))[0]
    return placed if is_above or not minima.trips(pair) else None
