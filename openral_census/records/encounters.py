"""Finds where the two parties to a stop or a contact meet, so that a view can look there."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from openral_census.geometry.arrays import Floats, Ints
from openral_census.geometry.convex import separate
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Mesh, Shape
from openral_census.kernel.engine.posed import gap_between
from openral_census.kernel.map import LIVE
from openral_census.kernel.trip import Touch, Trip
from openral_census.kernel.verdict import Verdict
from openral_census.mapping.leaves import Leaves
from openral_census.records.view import Layer
from openral_census.robot.model import Robot
from openral_census.scenes.geoms import Flex
from openral_census.scenes.scene import Scene
from openral_census.truth.meeting import meeting_points
from openral_census.truth.parts import parts_of

_CELLS_AROUND = 4
_MOST_ELEMENTS = 100
_THINNEST_M = 0.0005

Cells = dict[Layer, tuple[Lattice, Ints]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Encounter:
    """A part of the robot and what it meets. Positions are in the base frame."""

    link: str
    other: str | None = None
    """The other link or the body that is touched. It is None for a cell."""
    focus: Floats
    meets: bool = True
    """If False, nothing meets in this pose, and `focus` is only a point of the link."""
    geoms: Sequence[int] = ()
    other_geoms: Sequence[int] = ()
    soft_body: Sequence[Shape] = ()
    """The nearest elements of the soft body that is touched, which has no geoms."""
    cells: Cells = field(default_factory=dict)


def cells_around(focus: Floats, lattice: Lattice, cells: Grid | Leaves) -> tuple[Lattice, Ints]:
    middle = np.floor(lattice.grid_from_base.apply(focus) / lattice.resolution_m).astype(np.int64)
    return lattice, cells.cells_around(middle, _CELLS_AROUND)


def _live_cells(focus: Floats, verdict: Verdict) -> Cells:
    grid = verdict.grid_on(LIVE)
    return {"live": cells_around(focus, grid.lattice, grid)} if grid else {}


def of_trip(trip: Trip, verdict: Verdict, scene: Scene | None) -> Encounter:
    """Return where a link's shape meets the cell or the other link's shape that it trips on."""
    model = verdict.model
    shapes = [each.at(pose) for each, pose in model.placed(verdict.situation.joints)]
    own = [shapes[number] for number in model.shape_numbers(trip.link)]
    geoms = scene.geoms_of(trip.link) if scene else ()
    if trip.cell is None:
        others = [shapes[number] for number in model.shape_numbers(trip.other)]
        meeting = separate(*min(product(own, others), key=lambda pair: gap_between(*pair)))
        focus = (meeting.on_first + meeting.on_second) / 2
        return Encounter(
            link=trip.link,
            other=trip.other,
            focus=focus,
            geoms=geoms,
            other_geoms=scene.geoms_of(trip.other) if scene else (),
            cells=_live_cells(focus, verdict),
        )
    # Borderline cells are on the live map's lattice.
    grid = verdict.grid_on(trip.map or LIVE) or verdict.grid_on(LIVE)
    assert grid
    lattice, centre = grid.lattice, np.array(trip.cell.centre_m)
    pose = Pose(lattice.base_from_grid.rotation, centre)
    cell = Shape(Kind.BOX, np.full(3, lattice.resolution_m / 2), pose)
    on_cell = min((separate(cell, each) for each in own), key=lambda found: found.upper_m).on_first
    # The focus is just inside the cell, so that a slice cuts both the cell and the shape.
    focus = on_cell + (centre - on_cell) * 0.01
    cells = _live_cells(focus, verdict)
    cells["tripping"] = cells_around(focus, lattice, Grid(lattice, np.array([trip.cell.index])))
    return Encounter(link=trip.link, focus=focus, geoms=geoms, cells=cells)


def of_touch(touch: Touch, verdict: Verdict, scene: Scene, robot: Robot) -> Encounter:
    """Return where a part of the robot is in a body, in another part or in a soft body."""
    parts = parts_of(scene, robot)
    geoms = parts[touch.part].geoms
    in_the_body = (
        g for g in scene.solid_world_geoms.tolist() if scene.body_name_of(g) == touch.other
    )
    others = parts[touch.other].geoms if touch.other in parts else list(in_the_body)
    points = meeting_points(scene, geoms, others)
    base_from_odom = scene.odom_from_base.inverse()
    elements: list[Shape] = []
    if flex := next((each for each in scene.flexes if each.name == touch.other), None):
        points, elements = _in_a_soft_body(flex, scene.shapes_of(geoms), base_from_odom)
    meets = bool(len(points))
    points = points if meets else scene.geoms.shapes.positions[geoms]
    central = points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()]
    focus = base_from_odom.apply(central)
    return Encounter(
        link=touch.part,
        other=touch.other,
        focus=focus,
        meets=meets,
        geoms=geoms,
        other_geoms=others,
        soft_body=elements,
        cells=_live_cells(focus, verdict),
    )


def _in_a_soft_body(
    flex: Flex, part: list[Shape], base_from_odom: Pose
) -> tuple[Floats, list[Shape]]:
    """Return the soft body's nearest point to the part, in `odom`, and its elements near there."""
    centres = flex.elements.mean(axis=1)
    places = np.array([shape.frame_from_shape.translation for shape in part])
    nearest = np.linalg.norm(centres[:, None] - places, axis=2).min(axis=1).argsort()
    skin = np.concatenate([np.eye(3), -np.eye(3)]) * max(flex.radius_m, _THINNEST_M)
    meshes = [
        Mesh.convex((corners[:, None] + skin).reshape(-1, 3))
        for corners in flex.elements[nearest[:_MOST_ELEMENTS]]
    ]
    in_odom = (Shape(Kind.MESH, np.ones(3), Pose(), mesh) for mesh in meshes)
    meeting = min((separate(*pair) for pair in product(in_odom, part)), key=lambda m: m.upper_m)
    elements = [Shape(Kind.MESH, np.ones(3), base_from_odom, mesh) for mesh in meshes]
    return meeting.on_first[None], elements


def of_nothing(verdict: Verdict) -> Encounter:
    """Return the link that is nearest to a cell, for a pose in which nothing trips or touches."""
    minima, model = verdict.answer.minima, verdict.model
    link = minima.dominant.link if minima and minima.dominant else model.shapes[-1].link
    _, centres = model.placements(verdict.situation.joints)
    return Encounter(link=link, focus=centres[model.shape_numbers(link)[0]], meets=False)
