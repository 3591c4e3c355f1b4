"""Conversion of a stopping state to the view that the report draws."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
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
from openral_census.kernel.checks.self_collision import model_for, pair_gaps
from openral_census.kernel.map import IDEAL, LIVE
from openral_census.kernel.verdict import Verdict
from openral_census.mapping.cloud import map_from_base
from openral_census.mapping.ideal import ideal_grid
from openral_census.mapping.leaves import Leaves
from openral_census.mapping.octree_file import parse_octree
from openral_census.records.view import Cubes, Layer, Part, Placement, Role, Triangles, View
from openral_census.scenes.scene import Scene
from openral_census.truth.gaps import Gaps

_SURROUNDINGS_M = 0.15
_CELLS_AROUND = 4
_MAX_FIXTURES = 150


@dataclass(frozen=True, eq=False)
class _Stop:
    links: tuple[str, ...]
    focus: Floats
    gaps: Gaps | None
    cell: tuple[Lattice, int] | None = None


def draw_stop(assessment: Assessment) -> View | None:
    """Return a view of the stop that the kernel would report, or None if there is no stop.

    A self-collision comes first, then the live map, then the ideal grid. Without a scene the view
    has only the kernel's shapes and cells.
    """
    verdict = assessment.verdict
    setup = assessment.setup
    scene = assessment.scene if assessment.survey else None
    if verdict.outcome != "stop":
        return None
    placed = setup.model.placed(verdict.joint_positions)
    shapes = [each.at(pose) for each, pose in placed]
    stop = _self_stop(assessment) if verdict.stops_itself else _cell_stop(assessment, shapes)
    bounds = np.concatenate([*map(tight_bounds, shapes), [stop.focus]])
    region = (bounds.min(axis=0) - _SURROUNDINGS_M, bounds.max(axis=0) + _SURROUNDINGS_M)

    drawn = [*_geoms(scene, stop.links, stop.focus, region)] if scene else []
    for each, pose in placed:
        drawn.append(
            (each.link, "stopping_box" if each.link in stop.links else "box", each.at(pose))
        )
        if (
            each.link in stop.links
            and each.tight
            and (setup.profile.kernel.tight_geometry or verdict.stops_itself)
        ):
            drawn.append((each.link, "tight", each.tightest_at(pose)))
    meshes = {}
    parts = []
    for name, role, shape in drawn:
        mesh = tessellate(shape, *region)
        vertices = (mesh.vertices * 1000).round(1) + 0.0
        key = hashlib.sha256(vertices.tobytes() + mesh.faces.tobytes()).hexdigest()[:12]
        meshes[key] = Triangles(vertices.ravel().tolist(), mesh.faces.ravel().tolist())
        parts.append(Part(name, role, key, _placement(shape.frame_from_shape)))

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
        stop.links[1] if verdict.stops_itself else None,
    )


def _self_stop(assessment: Assessment) -> _Stop:
    check = assessment.verdict.self_check
    positions = assessment.verdict.joint_positions
    assert check and check.pair
    model = model_for(assessment.setup.model, check.pair)
    shapes = [each.at(pose) for each, pose in model.placed(positions)]
    pairs, gaps_m = pair_gaps(model, positions)
    first, second = pairs[gaps_m.argmin()]
    meeting = separate(shapes[first], shapes[second])
    gaps = assessment.self_stop.gaps if assessment.self_stop else None
    return _Stop(check.pair, (meeting.on_first + meeting.on_second) / 2, gaps)


def _cell_stop(assessment: Assessment, shapes: Sequence[Shape]) -> _Stop:
    check = next(check for check in assessment.verdict.maps.values() if check.stops)
    assert check.minima and check.minima.kernel_pair and check.map.grid
    pair = check.minima.kernel_pair
    lattice = check.map.grid.lattice
    centre = np.array(pair.cell.centre_m)
    cell = Shape(
        Kind.BOX,
        np.full(3, lattice.resolution_m / 2),
        Pose(lattice.base_from_grid.rotation, centre),
    )
    own = (
        shape
        for each, shape in zip(assessment.setup.model.shapes, shapes, strict=True)
        if each.link == pair.link
    )
    meeting = min(
        (separate(cell, shape) for shape in own), key=lambda found: found.upper_m
    ).on_first
    truth = assessment.survey.links.get(pair.link) if assessment.survey else None
    # Just inside the cell, so that a section through it cuts the cell and the shape alike.
    focus = meeting + (centre - meeting) * 0.01
    return _Stop((pair.link,), focus, truth.gaps if truth else None, (lattice, pair.cell.index))


def _geoms(
    scene: Scene, links: Sequence[str], focus: Floats, region: tuple[Floats, Floats]
) -> Iterator[tuple[str, Role, Shape]]:
    geoms = scene.geoms
    robot = scene.robot_geoms
    shapes = geoms.shapes.moved(scene.odom_from_base.inverse())
    near = shapes.reaching(*region)
    near = near[np.argsort(shapes.gap_bounds_to_ball(focus, 0.0)[near], kind="stable")]
    roles: tuple[Role, ...] = ("stopping_link", "other_party")
    stopping = {
        g: role for link, role in zip(links, roles, strict=False) for g in scene.geoms_of(link)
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
    if ideal := ideal or (ideal_grid(scene, lattice) if scene else None):
        cubes["ideal"] = near_focus(ideal.lattice, ideal)
    if scene and (capture := verdict.maps[LIVE].map.capture):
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


def save_view(assessment: Assessment | None, folder: Path, name: str) -> str | None:
    """Write the view of a stop to `name` in the folder. Return `name`, or None if no stop."""
    if assessment is None or (view := draw_stop(assessment)) is None:
        return None
    write_atomically(folder / name, view.as_file())
    return name
