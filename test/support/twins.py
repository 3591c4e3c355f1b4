"""Slow, obvious versions of the compiled loops."""

import mujoco
import numpy as np
import octomap

from openral_census.geometry.pose import Pose
from openral_census.geometry.sampling import sample_surface
from openral_census.mapping.camera import cast_ranges, depth_camera
from openral_census.mapping.log_odds import empty_octree
from openral_census.mapping.mapper import Mapper
from openral_census.mapping.octree_file import parse_octree
from openral_census.sim.world import load_world


def box_gaps(rotation, centre, half, cell_centres, cell_half):
    """The 15-axis gap between one box and every cell."""
    own, cells = list(rotation.T), list(np.eye(3))
    gaps = np.full(len(cell_centres), -np.inf)
    for axis in own + cells + [np.cross(a, b) for a in own for b in cells]:
        if np.linalg.norm(axis) >= 1e-9:
            axis = axis / np.linalg.norm(axis)
            reach = half @ np.abs(axis @ rotation) + cell_half * np.abs(axis).sum()
            gaps = np.maximum(gaps, np.abs((cell_centres - centre) @ axis) - reach)
    return gaps


def cell_centres(lattice, indices):
    """In the grid's frame."""
    size_x, size_y, _ = lattice.size
    cells = np.column_stack(
        [indices % size_x, indices // size_x % size_y, indices // size_x // size_y]
    )
    return (cells + 0.5) * lattice.resolution_m


def all_samples(shape, spacing):
    return sample_surface(shape, spacing, np.full(3, -50.0), np.full(3, 50.0))


def mj_ranges(model, data, origin, directions, geoms):
    """One `mj_ray` a pixel, with every other geom hidden."""
    groups, hit = model.geom_group.copy(), np.zeros(1, np.int32)
    model.geom_group[:] = np.where(geoms, 2, 3)
    shown = np.array([0, 0, 1, 0, 0, 0], np.uint8)
    rays = directions.reshape(-1, 3)
    ranges = np.array([mujoco.mj_ray(model, data, origin, ray, shown, 1, -1, hit) for ray in rays])
    model.geom_group[:] = groups
    return np.where(ranges < 0, np.inf, ranges).reshape(directions.shape[:2])


def assert_equal_to_mj_ray(scene, setup, stride):
    world = load_world(scene.state)
    settings = setup.profile.sensor.model_copy(update={"stride": stride})
    camera = depth_camera(scene, setup.robot, settings).pinhole
    for geoms in (~scene.robot_geoms, scene.robot_geoms):
        expected = mj_ranges(world.model, world.start, camera.origin, camera.directions, geoms)
        np.testing.assert_allclose(
            cast_ranges(scene, camera, geoms), expected, rtol=1e-9, atol=1e-9
        )


def known_cells(capture):
    """Each cell that a `.bt` file knows, with whether it is occupied, as OctoMap reads them."""
    tree = octomap.OcTree(1.0)
    tree.readBinary(capture)
    cells = set()
    for leaf in tree.begin_leafs():
        span = round(leaf.getSize() / tree.getResolution())
        corner = np.rint(leaf.getCoordinate() / tree.getResolution() - span / 2).astype(int)
        within = np.indices((span,) * 3).reshape(3, -1).T + corner
        cells |= {(*cell, tree.isNodeOccupied(leaf)) for cell in within.tolist()}
    return cells


def assert_equal_to_octomap(clouds, profile, *, after_every_frame=False):
    settings = profile.map
    real, ours = empty_octree(settings), Mapper(profile)
    for cloud in clouds:
        origin = cloud.map_from_optical.translation
        real.insertPointCloud(cloud.unclipped(settings), origin, cloud.furthest_hit_m(settings))
        ours.insert(cloud)
        if after_every_frame:
            theirs = parse_octree(real.write(), "OctoMap's", settings.occupied_above)
            assert theirs.hold(ours.leaves.corners).all()
            assert (theirs.spans**3).sum() == len(ours.leaves.spans)
    capture, written = ours.finish(Pose()).capture, real.writeBinary()
    # After several frames OctoMap may leave equal blocks unmerged.
    assert capture == written or (len(clouds) > 1 and known_cells(capture) == known_cells(written))
