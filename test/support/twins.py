"""Slow, obvious versions of the compiled loops."""

import mujoco
import numpy as np

from openral_census.geometry.pose import Pose
from openral_census.geometry.sampling import sample_surface
from openral_census.mapping.camera import cast_ranges, depth_camera
from openral_census.mapping.mapper import Mapper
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


def assert_equal_to_octomap(clouds, profile):
    """Asking for the map first puts the clouds through OctoMap itself."""
    real, quick = Mapper(profile), Mapper(profile)
    for cloud in clouds:
        real.insert(cloud)
        quick.insert(cloud)
    real.map(Pose())
    assert quick.finish(Pose()).capture == real.finish(Pose()).capture
