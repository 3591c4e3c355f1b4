"""From a stopping state to its view."""

import hashlib
from collections.abc import Iterator

import numpy as np

from openral_census.census.measure import Measurement
from openral_census.census.setup import Setup
from openral_census.census.view import Cubes, Layer, Part, Placement, Role, Triangles, View
from openral_census.geometry.arrays import Floats, Ints, Vector, as_vector
from openral_census.geometry.convex import separate, tight_bounds
from openral_census.geometry.grid import Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from openral_census.geometry.tessellate import tessellate
from openral_census.kernel.tight import tightest_shape
from openral_census.mapping.octree_file import parse_octree
from openral_census.scenes.geometry import SceneGeometry

_SURROUNDINGS_M = 0.15
_CELLS_AROUND = 4
_MOST_FIXTURES = 150


def draw_stop(measured: Measurement, setup: Setup) -> View | None:
    """Of the live stop, or else the ideal one; None if there is neither."""
    record, scene = measured.record, measured.baseline.scene
    stopping = [v.kernel_pair for v in (record.live, record.ideal) if v and v.stops]
    if not stopping or (pair := stopping[0]) is None:
        return None
    lattice, poses = measured.live.grid.lattice, setup.robot.base_from_boxes(scene.joint_positions)
    boxes = {b.link: Shape(Kind.BOX, b.half_extents_m, poses[b.link]) for b in setup.robot.boxes}
    cell_pose = Pose(lattice.base_from_grid.rotation, np.array(pair.cell.centre_m))
    cell = Shape(Kind.BOX, np.full(3, lattice.resolution_m / 2), cell_pose)
    focus = _point_towards(cell, boxes[pair.link])
    bounds = np.concatenate([tight_bounds(shape) for shape in (cell, *boxes.values())])
    region = (bounds.min(axis=0) - _SURROUNDINGS_M, bounds.max(axis=0) + _SURROUNDINGS_M)

    drawn: list[tuple[str, Role, Shape]] = [*_geoms(scene, pair.link, focus, region)]
    drawn += [(n, "stopping_box" if n == pair.link else "box", box) for n, box in boxes.items()]
    if pair.link in record.tight_geometry_links:
        box = next(box for box in setup.robot.boxes if box.link == pair.link)
        tight = tightest_shape(box, setup.profile.kernel).moved(poses[pair.link])
        drawn.append((pair.link, "tight", tight))
    meshes, parts = {}, []
    for name, role, shape in drawn:
        mesh = tessellate(shape, *region)
        vertices = (mesh.vertices * 1000).round(1) + 0.0
        key = hashlib.sha256(vertices.tobytes() + mesh.faces.tobytes()).hexdigest()[:12]
        meshes[key] = Triangles(vertices.ravel().tolist(), mesh.faces.ravel().tolist())
        parts.append(Part(name, role, key, _placement(shape.frame_from_shape)))

    link = record.links[pair.link]
    witnesses = link.certified_witnesses_m or link.sampled_witnesses_m
    ends = scene.odom_from_base.inverse().apply(np.array(witnesses)) if witnesses else None
    return View(
        pair.link,
        meshes,
        parts,
        _cubes(measured, pair.cell.index, focus),
        None if ends is None else (_point(ends[0]), _point(ends[1])),
        _point(focus),
        (_point(region[0]), _point(region[1])),
    )


def _point_towards(cell: Shape, box: Shape) -> Floats:
    """Just inside the cell, so that a section through it cuts the cell and the box alike."""
    centre, meeting = cell.frame_from_shape.translation, separate(cell, box).on_first
    return np.asarray(meeting + (centre - meeting) * 0.01)


def _geoms(
    scene: SceneGeometry, link: str, focus: Floats, region: tuple[Floats, Floats]
) -> Iterator[tuple[str, Role, Shape]]:
    geoms, robot = scene.geoms, scene.robot_geoms
    shapes = geoms.shapes.moved(scene.odom_from_base.inverse())
    near = shapes.reaching(*region)
    near = near[np.argsort(shapes.gap_bounds_to_ball(focus, 0.0)[near], kind="stable")]
    for geom in near[(robot & geoms.solid)[near]].tolist():
        body = geoms.bodies[geom]
        stops = body == scene.binding.link_bodies[link]
        yield scene.body_name(body), "stopping_link" if stops else "robot", shapes[geom]
    for geom in near[(~robot & (geoms.solid | geoms.opaque))[near]][:_MOST_FIXTURES].tolist():
        yield scene.geom_name(geom), "solid" if geoms.solid[geom] else "decoration", shapes[geom]


def _cubes(measured: Measurement, tripping: int, focus: Floats) -> dict[Layer, Cubes]:
    lattice = measured.live.grid.lattice
    leaves = parse_octree(measured.capture, "the live map")
    base_from_odom = measured.baseline.scene.odom_from_base.inverse()
    octree = Lattice(base_from_odom, lattice.resolution_m, lattice.size)
    around = np.indices((2 * _CELLS_AROUND + 1,) * 3).reshape(3, -1).T - _CELLS_AROUND
    around += np.floor(octree.grid_from_base.apply(focus) / octree.resolution_m).astype(np.int64)

    def near_focus(frame: Lattice, corners: Ints) -> Cubes:
        middle = np.floor(frame.grid_from_base.apply(focus) / frame.resolution_m)
        kept = corners[np.abs(corners - middle).max(axis=1, initial=0) <= _CELLS_AROUND]
        side = frame.resolution_m * 1000
        return Cubes(side, _placement(frame.base_from_grid), kept.ravel().tolist())

    return {
        "live": near_focus(lattice, lattice.coordinates(measured.live.grid.occupied)),
        "ideal": near_focus(lattice, lattice.coordinates(measured.baseline.ideal_grid.occupied)),
        "octree": near_focus(octree, around[leaves.hold(around)]),
        "tripping": near_focus(lattice, lattice.coordinates(np.array([tripping]))),
    }


def _point(metres: Floats) -> Vector:
    return as_vector((metres * 1000).round(2) + 0.0)


def _placement(pose: Pose) -> Placement:
    rows = np.column_stack([pose.rotation.round(6), (pose.translation * 1000).round(2)])
    placement: Placement = (rows + 0.0).ravel().tolist()
    return placement
