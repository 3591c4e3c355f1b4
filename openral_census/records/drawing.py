"""Converts a state that stops or touches, or an episode, to the view that the report draws."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from openral_census.base.files.writing import write_atomically
from openral_census.census.assessment import Assessment
from openral_census.geometry.arrays import Floats, Vector, as_vector
from openral_census.geometry.convex import tight_bounds
from openral_census.geometry.grid import Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Shape
from openral_census.geometry.tessellate import tessellate
from openral_census.kernel.map import IDEAL
from openral_census.mapping.cloud import map_from_base
from openral_census.mapping.octree_file import parse_octree
from openral_census.records import encounters
from openral_census.records.encounters import Cells, Encounter, cells_around
from openral_census.records.film import Film, Placed, Posture, track_of
from openral_census.records.view import (
    Animation,
    Cubes,
    DrawnPart,
    Layer,
    Placement,
    Role,
    Spot,
    Track,
    Triangles,
    View,
)
from openral_census.robot.shapes import LinkShape
from openral_census.scenes.scene import Scene

_SURROUNDINGS_M = 0.15
_MAX_FIXTURES = 150
_MAX_FIXTURES_OF_A_SPOT = 30
_MAX_OTHER_CONTACTS = 4
_POSTURES_SEARCHED = 8
# A mesh is cut to the view's region, but one that moves must stay whole.
_EVERYWHERE = (np.full(3, -100.0), np.full(3, 100.0))


def draw_stop(assessment: Assessment, film: Film | None = None) -> View | None:
    """Return a view of what decides the verdict, or None if there is nothing to draw.

    Without a scene, the view has only the kernel's shapes and cells. With an episode's film, it
    also has the motion and the events.
    """
    verdict, robot = assessment.verdict, assessment.setup.robot
    scene = assessment.scene if assessment.survey else None
    trip = next(iter((*verdict.answer.trips, *verdict.marginal_trips)), None)
    collisions = (each for each in verdict.touches or () if not each.meant)
    found = [encounters.of_trip(trip, verdict, scene)] if trip else []
    if scene:
        wanted = list(collisions)[: 1 if film else _MAX_OTHER_CONTACTS]
        touches = [encounters.of_touch(each, verdict, scene, robot) for each in wanted]
        found = touches + found if verdict.outcome == "contact" else found + touches
    if scene and film:
        main = found[0] if found else encounters.of_nothing(verdict)
        return _Drawing(assessment, scene, main, (), film).view()
    return _Drawing(assessment, scene, found[0], found[1:], None).view() if found else None


class _Drawing:
    """Collects the parts of one view. The view's frame is the base frame of the assessed pose."""

    def __init__(
        self,
        assessment: Assessment,
        scene: Scene | None,
        main: Encounter,
        others: Sequence[Encounter],
        film: Film | None,
    ) -> None:
        self._assessment, self._scene, self._main, self._film = assessment, scene, main, film
        self._from_odom = scene.odom_from_base.inverse() if scene else Pose()
        self._others = [(each, Pose()) for each in others]
        """The other encounters, each with the pose of its base frame in the view's."""
        self._postures: list[Posture] = []
        if scene and film:
            self._others = [(e.encounter, self._from_odom @ e.odom_from_base) for e in film.events]
            own = Posture.of(scene, assessment.verdict)
            self._postures = [*film.postures.values(), own, *(e.posture for e in film.events)]
        self._meshes: dict[str, Triangles] = {}
        self._parts: list[DrawnPart] = []
        self._tracks: list[Track] = []
        self._part_of_geom: dict[int, int] = {}
        self._region = self._find_region()

    def view(self) -> View:
        main, film = self._main, self._film
        if self._scene:
            self._add_geoms(self._scene)
        self._add_shapes()
        for element in main.soft_body:
            self._add(str(main.other), "touched", element)
        spots = list(self._spots())
        return View(
            main.link,
            self._meshes,
            self._parts,
            _cubes(main.cells | self._more_cells(), Pose()),
            self._witnesses(),
            _point(main.focus),
            (_point(self._region[0]), _point(self._region[1])),
            main.other,
            meets=main.meets,
            spots=spots,
            animation=Animation(list(film.postures), self._tracks) if film else None,
        )

    def _find_region(self) -> tuple[Floats, Floats]:
        """Return a box round the kernel's shapes and each encounter, over the whole episode."""
        verdict = self._assessment.verdict
        placed = verdict.model.placed(verdict.situation.joints)
        points = np.concatenate(
            [
                *(tight_bounds(each.at(pose)) for each, pose in placed),
                *(self._from_odom.apply(posture.shapes[1]) for posture in self._postures),
                [self._main.focus, *(base.apply(each.focus) for each, base in self._others)],
            ]
        )
        return points.min(axis=0) - _SURROUNDINGS_M, points.max(axis=0) + _SURROUNDINGS_M

    def _add(self, name: str, role: Role, shape: Shape, track: int | None = None) -> int:
        """Add a part to the view, and return its index."""
        mesh = tessellate(shape, *(self._region if track is None else _EVERYWHERE))
        vertices = (mesh.vertices * 1000).round(1) + 0.0
        key = hashlib.sha256(vertices.tobytes() + mesh.faces.tobytes()).hexdigest()[:12]
        self._meshes[key] = Triangles(vertices.ravel().tolist(), mesh.faces.ravel().tolist())
        self._parts.append(DrawnPart(name, role, key, _placement(shape.frame_from_shape), track))
        return len(self._parts) - 1

    def _add_track(
        self, poses: Sequence[Placed | None], drawn: Placed, pivot: Floats
    ) -> int | None:
        """Add the track of a thing that moves, and return its index."""
        if not poses or (track := track_of(poses, drawn, pivot, self._from_odom)) is None:
            return None
        self._tracks.append(track)
        return len(self._tracks) - 1

    def _add_geoms(self, scene: Scene) -> None:
        geoms, main = scene.geoms, self._main
        shapes = geoms.shapes.moved(self._from_odom)
        moves = np.zeros(len(scene.bodies.names), np.bool_)
        for rotations, positions in (posture.bodies for posture in self._postures):
            moves |= (positions != scene.bodies.positions).any(axis=1)
            moves |= (rotations != scene.bodies.rotations).any(axis=(1, 2))
        tracks: dict[int, int | None] = {}
        for geom in self._chosen_geoms(scene):
            body = int(geoms.bodies[geom])
            if moves[body] and body not in tracks:
                poses = [(each.bodies[0][body], each.bodies[1][body]) for each in self._postures]
                drawn = (scene.bodies.rotations[body], scene.bodies.positions[body])
                tracks[body] = self._add_track(poses, drawn, geoms.shapes.positions[geom])
            is_robot = scene.robot_geoms[geom]
            role: Role = "robot" if is_robot else "solid" if geoms.solid[geom] else "decoration"
            if geom in main.geoms:
                role = "stopping_link"
            elif geom in main.other_geoms:
                role = "other_party" if is_robot else "touched"
            name = scene.body_name_of(geom) if is_robot else scene.geom_name(geom)
            self._part_of_geom[geom] = self._add(name, role, shapes[geom], tracks.get(body))

    def _chosen_geoms(self, scene: Scene) -> list[int]:
        """Return the robot's geoms, and the fixtures nearest to each encounter and to the path."""
        geoms, robot = scene.geoms, scene.robot_geoms
        shapes = geoms.shapes.moved(self._from_odom)
        is_near = np.zeros(len(robot), np.bool_)
        is_near[shapes.reaching(*self._region)] = True
        fixtures = np.flatnonzero(is_near & ~robot & (geoms.solid | geoms.opaque))

        def nearest(points: Sequence[Floats] | Floats, count: int) -> list[int]:
            gaps = np.min([shapes.gap_bounds_to_ball(each, 0.0) for each in points], axis=0)
            return list(fixtures[np.argsort(gaps[fixtures], kind="stable")[:count]].tolist())

        chosen = np.flatnonzero(robot & geoms.solid & (is_near | bool(self._film))).tolist()
        chosen += nearest([self._main.focus], _MAX_FIXTURES)
        for each, base in [(self._main, Pose()), *self._others]:
            chosen += [*each.geoms, *each.other_geoms[:_MAX_FIXTURES_OF_A_SPOT]]
            chosen += nearest([base.apply(each.focus)], _MAX_FIXTURES_OF_A_SPOT)
        if searched := self._postures[:: len(self._postures) // _POSTURES_SEARCHED + 1]:
            path = np.concatenate([posture.shapes[1] for posture in searched])
            chosen += nearest(self._from_odom.apply(path), _MAX_FIXTURES)
        return list(dict.fromkeys(chosen))

    def _add_shapes(self) -> None:
        """Add the kernel's shapes, with those of objects that are carried only at other steps."""
        verdict = self._assessment.verdict
        if not self._postures:
            for each, pose in verdict.model.placed(verdict.situation.joints):
                self._add_shape(each, pose, None)
        found: dict[object, tuple[LinkShape, list[Placed | None]]] = {}
        for frame, posture in enumerate(self._postures):
            links = [each.link for each in posture.link_shapes]
            for number, each in enumerate(posture.link_shapes):
                key = (each.link, number - links.index(each.link), each.shape.size.tobytes())
                _, poses = found.setdefault(key, (each, [None] * len(self._postures)))
                poses[frame] = (posture.shapes[0][number], posture.shapes[1][number])
        for each, poses in found.values():
            own = poses[len(self._film.postures)] if self._film else None
            drawn = own or next(filter(None, poses))
            track = self._add_track(poses, drawn, drawn[1])
            self._add_shape(each, self._from_odom @ Pose(*drawn), track)

    def _add_shape(self, each: LinkShape, pose: Pose, track: int | None) -> None:
        main = self._main
        role: Role = "stopping_box" if each.link in (main.link, main.other) else "box"
        self._add(each.link, role, each.at(pose), track)
        # The self check uses tight shapes under every profile.
        is_used = self._assessment.setup.profile.kernel.tight_geometry
        every = (main, *(other for other, _ in self._others))
        if each.tight and any(
            each.link in (e.link, e.other) and (is_used or "tripping" not in e.cells) for e in every
        ):
            self._add(each.link, "tight", each.tightest_at(pose), track)

    def _spots(self) -> Iterator[Spot]:
        drawn = self._part_of_geom
        for number, (each, base) in enumerate(self._others):
            moved = (replace(s, frame_from_shape=base @ s.frame_from_shape) for s in each.soft_body)
            elements = [self._add(str(each.other), "soft_body", shape) for shape in moved]
            yield Spot(
                link=each.link,
                other=each.other,
                focus=_point(base.apply(each.focus)),
                meets=each.meets,
                parts=[drawn[geom] for geom in each.geoms],
                other_parts=[drawn[geom] for geom in each.other_geoms if geom in drawn] + elements,
                cubes=_cubes(each.cells, base),
                event=self._film.events[number].number if self._film else None,
            )

    def _more_cells(self) -> Cells:
        """Return the cells of the ideal grid and of the octree that are near the focus."""
        scene, verdict, focus = self._scene, self._assessment.verdict, self._main.focus
        cells: Cells = {}
        if not (scene and self._main.meets):
            return cells
        if ideal := verdict.grid_on(IDEAL):
            cells["ideal"] = cells_around(focus, ideal.lattice, ideal)
        live = verdict.situation.live
        if live.capture and (grid := live.grid or ideal):
            base = map_from_base(self._assessment.setup.profile.map, scene.odom_from_base)
            octree = Lattice(base.inverse(), grid.lattice.resolution_m, grid.lattice.size)
            cells["octree"] = cells_around(
                focus, octree, parse_octree(live.capture, "the live map")
            )
        return cells

    def _witnesses(self) -> tuple[Vector, Vector] | None:
        """Return the ends of the true gap of a stop, on the link and on what it is nearest to."""
        assessment, main = self._assessment, self._main
        if assessment.survey is None or assessment.verdict.outcome == "contact" or not main.meets:
            return None
        truth = assessment.self_stop if main.other else assessment.survey.links.get(main.link)
        ends = truth and (truth.gaps.certified_witnesses_m or truth.gaps.sampled_witnesses_m)
        if not ends:
            return None
        first, second = self._from_odom.apply(np.array(ends))
        return _point(first), _point(second)


def _cubes(cells: Cells, view_from_base: Pose) -> dict[Layer, Cubes]:
    return {
        layer: Cubes(
            lattice.resolution_m * 1000,
            _placement(view_from_base @ lattice.base_from_grid),
            corners.ravel().tolist(),
        )
        for layer, (lattice, corners) in cells.items()
    }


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
