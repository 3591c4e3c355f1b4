"""Conversion of a stopping state to the view that the report draws."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from openral_census.base.files.writing import write_atomically
from openral_census.census.assessment import Assessment
from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Floats, Vector, as_vector
from openral_census.geometry.convex import separate, tight_bounds
from openral_census.geometry.grid import Grid, Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from openral_census.geometry.tessellate import tessellate
from openral_census.kernel.engine.posed import gap_between
from openral_census.kernel.map import IDEAL, LIVE
from openral_census.kernel.trip import Trip
from openral_census.kernel.verdict import Verdict
from openral_census.mapping.cloud import map_from_base
from openral_census.mapping.leaves import Leaves
from openral_census.mapping.octree_file import parse_octree
from openral_census.records.view import Cubes, DrawnPart, Layer, Placement, Role, Triangles, View
from openral_census.scenes.scene import Scene
from openral_census.truth.certified import as_collided, separate_as_collided
from openral_census.truth.gaps import Gaps
from openral_census.truth.survey import Survey

_SURROUNDINGS_M = 0.15
_CELLS_AROUND = 4
_MAX_FIXTURES = 150


@dataclass(frozen=True, eq=False)
class _Stop:
    links: tuple[str, ...]
    focus: Floats
    gaps: Gaps | None
    cell: tuple[Lattice, int] | None = None

    @property
    def other(self) -> str | None:
        return self.links[1] if self.links[1:] else None


def draw_stop(assessment: Assessment) -> View | None:
    """Return a view of what decides the verdict, or None if nothing trips or touches.

    Without a scene the view has only the kernel's shapes and cells.
    """
    verdict = assessment.verdict
    setup = assessment.setup
    scene = assessment.scene if assessment.survey else None
    trip = next(iter((*verdict.answer.trips, *verdict.marginal_trips)), None)
    stop = _collision(scene, assessment.survey) if verdict.outcome == "contact" else None
    if not (stop or trip):
        return None
    placed = verdict.model.placed(verdict.situation.joints)
    shapes = [each.at(pose) for each, pose in placed]
    if stop is None:
        assert trip is not None
        stop = (_cell_stop if trip.cell else _self_stop)(assessment, trip, shapes)
    bounds = np.concatenate([*map(tight_bounds, shapes), [stop.focus]])
    region = (bounds.min(axis=0) - _SURROUNDINGS_M, bounds.max(axis=0) + _SURROUNDINGS_M)

    drawn = [*_geoms(scene, assessment.survey, stop, region)] if scene else []
    for each, pose in placed:
        drawn.append(
            (each.link, "stopping_box" if each.link in stop.links else "box", each.at(pose))
        )
        if (
            each.link in stop.links
            and each.tight
            and (setup.profile.kernel.tight_geometry or stop.other)
        ):
            drawn.append((each.link, "tight", each.tightest_at(pose)))
    meshes = {}
    parts = []
    for name, role, shape in drawn:
        mesh = tessellate(shape, *region)
        vertices = (mesh.vertices * 1000).round(1) + 0.0
        key = hashlib.sha256(vertices.tobytes() + mesh.faces.tobytes()).hexdigest()[:12]
        meshes[key] = Triangles(vertices.ravel().tolist(), mesh.faces.ravel().tolist())
        parts.append(DrawnPart(name, role, key, _placement(shape.frame_from_shape)))

    witnesses = stop.gaps and (stop.gaps.certified_witnesses_m or stop.gaps.sampled_witnesses_m)
    ends = (
        scene.odom_from_base.inverse().apply(np.array(witnesses)) if scene and witnesses else None
    )
    return View(
        stop.links[0],
        meshes,
        parts,
        _cubes(verdict, scene, stop, setup),
        None if ends is None else (_point(ends[0]), _point(ends[1])),
        _point(stop.focus),
        (_point(region[0]), _point(region[1])),
        stop.other,
    )


def _collision(scene: Scene | None, survey: Survey | None) -> _Stop | None:
    """Return the deepest collision with a geom, since a soft body cannot be drawn."""
    if not (scene and survey):
        return None
    parts = survey.contacts.parts
    found = [
        (each.depth_m or 0.0, name, each.geom)
        for name, overlaps in survey.contacts.every
        for each in overlaps.counted
        if each.geom is not None
    ]
    if not found:
        return None
    _, name, geom = max(found)
    other = scene.geoms.shapes[geom]
    meetings = (
        separate_as_collided(as_collided(own), other) for own in scene.shapes_of(parts[name].geoms)
    )
    inside = min(meetings, key=lambda meeting: meeting.upper_m).on_first
    owners = [owner for owner, part in parts.items() if geom in part.geoms]
    return _Stop((name, *owners[:1]), scene.odom_from_base.inverse().apply(inside), None)


def _self_stop(assessment: Assessment, trip: Trip, shapes: Sequence[Shape]) -> _Stop:
    verdict = assessment.verdict
    pairs = product(*map(verdict.model.shape_numbers, (trip.link, trip.other)))
    first, second = min(pairs, key=lambda pair: gap_between(shapes[pair[0]], shapes[pair[1]]))
    meeting = separate(shapes[first], shapes[second])
    gaps = assessment.self_stop.gaps if assessment.self_stop else None
    return _Stop((trip.link, trip.other), (meeting.on_first + meeting.on_second) / 2, gaps)


def _cell_stop(assessment: Assessment, trip: Trip, shapes: Sequence[Shape]) -> _Stop:
    verdict = assessment.verdict
    # Borderline cells are on the live map's lattice.
    grid = verdict.grid_on(trip.map or LIVE) or verdict.grid_on(LIVE)
    assert trip.cell and grid
    lattice = grid.lattice
    centre = np.array(trip.cell.centre_m)
    cell = Shape(
        Kind.BOX,
        np.full(3, lattice.resolution_m / 2),
        Pose(lattice.base_from_grid.rotation, centre),
    )
    own = (shapes[number] for number in verdict.model.shape_numbers(trip.link))
    meeting = min(
        (separate(cell, shape) for shape in own), key=lambda found: found.upper_m
    ).on_first
    truth = assessment.survey.links.get(trip.link) if assessment.survey else None
    # Just inside the cell, so that a section through it cuts the cell and the shape alike.
    focus = meeting + (centre - meeting) * 0.01
    return _Stop((trip.link,), focus, truth.gaps if truth else None, (lattice, trip.cell.index))


def _geoms(
    scene: Scene, survey: Survey | None, stop: _Stop, region: tuple[Floats, Floats]
) -> Iterator[tuple[str, Role, Shape]]:
    geoms = scene.geoms
    robot = scene.robot_geoms
    shapes = geoms.shapes.moved(scene.odom_from_base.inverse())
    near = shapes.reaching(*region)
    near = near[np.argsort(shapes.gap_bounds_to_ball(stop.focus, 0.0)[near], kind="stable")]
    roles: tuple[Role, ...] = ("stopping_link", "other_party")
    parts = survey.contacts.parts if survey else {}
    stopping = {
        geom: role
        for link, role in zip(stop.links, roles, strict=False)
        for geom in (parts[link].geoms if link in parts else ())
    }
    for geom in near[robot[near]].tolist():
        if geoms.solid[geom] or geom in stopping:
            yield (
                scene.body_name_of(geom),
                stopping.get(geom, "robot"),
                shapes[geom],
            )
    for geom in near[(~robot & (geoms.solid | geoms.opaque))[near]][:_MAX_FIXTURES].tolist():
        yield scene.geom_name(geom), "solid" if geoms.solid[geom] else "decoration", shapes[geom]


def _cubes(verdict: Verdict, scene: Scene | None, stop: _Stop, setup: Setup) -> dict[Layer, Cubes]:
    """Return the occupied cells near the stop, for each layer that has data."""
    live = verdict.grid_on(LIVE)
    ideal = verdict.grid_on(IDEAL)
    cubes: dict[Layer, Cubes] = {}
    if (grid := live or ideal) is None:
        return cubes
    lattice = grid.lattice
    focus = stop.focus

    def near_focus(frame: Lattice, cells: Grid | Leaves) -> Cubes:
        middle = np.floor(frame.grid_from_base.apply(focus) / frame.resolution_m).astype(np.int64)
        kept = cells.cells_around(middle, _CELLS_AROUND)
        side = frame.resolution_m * 1000
        return Cubes(side, _placement(frame.base_from_grid), kept.ravel().tolist())

    if live:
        cubes["live"] = near_focus(live.lattice, live)
    if ideal and scene:
        cubes["ideal"] = near_focus(ideal.lattice, ideal)
    if scene and (capture := verdict.situation.live.capture):
        base = map_from_base(setup.profile.map, scene.odom_from_base)
        octree = Lattice(base.inverse(), lattice.resolution_m, lattice.size)
        cubes["octree"] = near_focus(octree, parse_octree(capture, "the live map"))
    if stop.cell:
        on, index = stop.cell
        cubes["tripping"] = near_focus(on, Grid(on, np.array([index])))
    return cubes


def _point(metres: Floats) -> Vector:
    return as_vector((metres * 1000).round(2) + 0.0)


def _placement(pose: Pose) -> Placement:
    rows = np.column_stack([pose.rotation.round(6), (pose.translation * 1000).round(2)])
    placement: Placement = (rows + 0.0).ravel().tolist()
    return placement


def save_view(assessment: Assessment, folder: Path, name: str) -> str | None:
    """Write the view to `name` in the folder. Return `name`, or None if there is none."""
    if (view := draw_stop(assessment)) is None:
        return None
    write_atomically(folder / name, view.as_file())
    return name
