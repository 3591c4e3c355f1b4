"""The published method in straightforward numpy, with mj_ray, octomap-python and coal.

It covers the `census` profile and the solids that RoboCasa's fixtures have: boxes and cylinders.
"""

import math
import sys
from itertools import product
from pathlib import Path

import coal
import numpy as np
import octomap

from openral_census.census.setup import Setup
from openral_census.geometry.arrays import Floats, Ints
from openral_census.geometry.grid import Lattice
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from openral_census.scenes.scene import Scene
from openral_census.scenes.state import State

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from openral_census.mapping.camera import depth_camera
from openral_census.sim.world import World, load_world
from support.twins import box_gaps, cell_centres, mj_ranges

SPACING_M = 0.005
GAPS_WITHIN_M = 0.4


def ranges(world: World, scene: Scene, setup: Setup) -> Floats:
    camera = depth_camera(scene, setup.robot, setup.profile.sensor).pinhole
    return mj_ranges(world.model, world.start, camera.origin, camera.directions, ~scene.robot_geoms)


def _spaced(half_m: float) -> Floats:
    return np.linspace(-half_m, half_m, math.ceil(2 * half_m / SPACING_M - 1e-9) + 1)


def _box_samples(half: Floats, lower: Floats, upper: Floats) -> Floats:
    """Between two corners in the box's frame, so that a wall costs only what is in the grid."""
    lines = [
        line[(line >= a) & (line <= b)]
        for line, a, b in zip(map(_spaced, half), lower, upper, strict=True)
    ]
    faces = []
    for axis in range(3):
        ends = [end for end in (-half[axis], half[axis]) if lower[axis] <= end <= upper[axis]]
        across = np.meshgrid(*lines[:axis], ends, *lines[axis + 1 :])
        faces.append(np.stack(across, axis=-1).reshape(-1, 3))
    return np.concatenate(faces)


def _cylinder_samples(radius: float, half_length: float) -> Floats:
    def circle(r: float, heights: Floats) -> Floats:
        count = max(1, math.ceil(2 * math.pi * r / SPACING_M - 1e-9))
        angle, z = np.meshgrid(np.arange(count) * 2 * math.pi / count, heights)
        return np.stack([r * np.cos(angle), r * np.sin(angle), z], axis=-1).reshape(-1, 3)

    inner = np.linspace(0, radius, math.ceil(radius / SPACING_M - 1e-9) + 1)[:-1]
    caps = (circle(r, np.array([-half_length, half_length])) for r in inner)
    return np.concatenate([circle(radius, _spaced(half_length)), *caps])


def ideal_cells(scene: Scene, lattice: Lattice) -> Ints:
    world = scene.solid_world.moved(lattice.grid_from_base @ scene.odom_from_base.inverse())
    corners = np.array(list(product(*((0, extent) for extent in lattice.extent_m))))
    occupancy = lattice.empty_occupancy()
    for shape in map(world.__getitem__, world.reaching(corners[0], corners[-1])):
        if shape.kind == Kind.BOX:
            local = shape.frame_from_shape.inverse().apply(corners)
            samples = _box_samples(shape.size, local.min(axis=0) - 1e-6, local.max(axis=0) + 1e-6)
        elif shape.kind == Kind.CYLINDER:
            samples = _cylinder_samples(*shape.size[:2])
        else:
            raise SystemExit(f"the plain pipeline has no samples for a {shape.kind.name}")
        cells = np.floor(shape.frame_from_shape.apply(samples) / lattice.resolution_m).astype(int)
        x, y, z = cells[((cells >= 0) & (cells < lattice.size)).all(axis=1)].T
        occupancy[z, y, x] = True
    return np.flatnonzero(occupancy)


def minima(setup: Setup, joints: dict[str, float], lattice: Lattice, cells: Ints) -> list[float]:
    centres, least = cell_centres(lattice, cells), []
    for box, pose in setup.model.placed(joints, lattice.grid_from_base):
        placed = (pose.rotation, pose.translation, box.half_extents_m)
        least.append(box_gaps(*placed, centres, lattice.resolution_m / 2).min())
    return least


def leaves(world: World, scene: Scene, setup: Setup) -> list[tuple[Floats, float]]:
    """The centre and side of each occupied leaf."""
    sensor = depth_camera(scene, setup.robot, setup.profile.sensor)
    camera = sensor.pinhole
    along, cell_m = ranges(world, scene, setup), setup.profile.map.resolution_m
    valid = (along >= sensor.range_m[0]) & (along <= sensor.range_m[1])
    pose = camera.frame_from_optical
    optical = (camera.optical_directions[valid] * along[valid, None]).astype(np.float32)
    x, y, z = (optical[:, [n]] * pose.rotation[:, n].astype(np.float32) for n in range(3))
    points = x + (y + (z + pose.translation.astype(np.float32)))
    tree = octomap.OcTree(cell_m)
    tree.insertPointCloud(points.astype(float), camera.origin, setup.profile.map.max_range_m)
    return [
        (np.round(leaf.getCoordinate() / (cell_m / 2)) * (cell_m / 2), leaf.getSize())
        for leaf in tree.begin_leafs()
        if tree.isNodeOccupied(leaf)
    ]


def bridged_cells(scene: Scene, lattice: Lattice, cubes: list[tuple[Floats, float]]) -> Ints:
    grid_from_odom = (scene.odom_from_base @ lattice.base_from_grid).inverse()
    cell_m = lattice.resolution_m
    occupancy = lattice.empty_occupancy()
    for side in {side for _, side in cubes}:
        in_odom = np.array([at for at, own in cubes if own == side])
        centres, ignored_m = grid_from_odom.apply(in_odom), 1e-6 * (1 + np.abs(in_odom).max(axis=1))
        reach = math.ceil(side * math.sqrt(3) / 2 / cell_m)
        for step in product(range(-reach, reach + 1), repeat=3):
            cells = np.floor(centres / cell_m).astype(int) + step
            offsets = (cells + 0.5) * cell_m - centres
            gaps = box_gaps(grid_from_odom.rotation, 0.0, np.full(3, side / 2), offsets, cell_m / 2)
            x, y, z = cells[
                (gaps < -ignored_m) & ((cells >= 0) & (cells < lattice.size)).all(axis=1)
            ].T
            occupancy[z, y, x] = True
    return np.flatnonzero(occupancy)


def placed(pose: Pose) -> coal.Transform3s:
    return coal.Transform3s(pose.rotation, pose.translation)


def _primitive(shape: Shape) -> coal.ShapeBase:
    x, y, z = shape.size
    return coal.Box(2 * x, 2 * y, 2 * z) if shape.kind == Kind.BOX else coal.Cylinder(x, 2 * y)


def link_gaps(scene: Scene) -> list[float]:
    """Infinity for a link with nothing within `GAPS_WITHIN_M` of its frame."""
    world, request, gaps = scene.solid_world, coal.DistanceRequest(), []
    request.gjk_tolerance = 1e-9
    for body in scene.binding.link_bodies.values():
        link, points = scene.geoms.shapes[scene.solid_geoms_of([body])[0]], coal.StdVec_Vec3s()
        points.extend(link.mesh.hull_vertices)
        hull = (coal.Convex.convexHull(points, False, None), placed(link.frame_from_shape))
        near = world.gap_bounds_to_ball(link.frame_from_shape.translation, GAPS_WITHIN_M) == 0
        others = [
            (_primitive(world[n]), placed(world[n].frame_from_shape)) for n in np.flatnonzero(near)
        ]
        found = (coal.distance(*hull, *other, request, coal.DistanceResult()) for other in others)
        gaps.append(max(min(found, default=math.inf), 0.0))
    return gaps


def whole_state(state: State, setup: Setup) -> dict[str, list[float]]:
    """Each link's figures, under their record keys."""
    world = load_world(state, setup.robot)
    scene = world.at()
    lattice, joints = setup.lattice_in(scene), scene.joint_positions
    live = bridged_cells(scene, lattice, leaves(world, scene, setup))
    return {
        "ideal_min_m": minima(setup, joints, lattice, ideal_cells(scene, lattice)),
        "live_min_m": minima(setup, joints, lattice, live),
        "certified_gap_m": link_gaps(scene),
    }
