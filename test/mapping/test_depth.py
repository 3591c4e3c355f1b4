from dataclasses import replace

import mujoco
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings

from openral_census.mapping.camera import capture_cloud
from support.rig import BACKDROP, TORUS, load_rig, wall
from support.shapes import generators
from support.twins import assert_equal_to_mj_ray


def numbers(values):
    return " ".join(map(str, np.ravel(values)))


def random_world(rng):
    """Every ray-cast geom type, on rotated bodies, some round or behind the camera."""
    off_centre = numbers(rng.uniform(-0.3, 0.3, (12, 3)) + 2)
    extra = f"""<asset>
      <mesh name="lump" vertex="{off_centre}" scale="0.5 1.5 1"/>
      <hfield name="hill" nrow="4" ncol="5" size="0.5 0.4 0.2 0.05" elevation="{numbers(rng.random(20))}"/>
      <material name="glass" rgba="1 1 1 0"/></asset>"""
    kinds = ["box", "sphere", "capsule", "cylinder", "ellipsoid", "plane"] * 2
    geoms = [f'type="{kind}" size="{numbers(rng.uniform(0.02, 0.5, 3))}"' for kind in kinds]
    geoms += [
        'type="mesh" mesh="lump" pos="-1 -3 -2"',
        # MuJoCo 3.3.1 casts on another surface between a height field's points.
        'size="0.1"' if mujoco.__version__ == "3.3.1" else 'type="hfield" hfield="hill"',
        'type="box" size="0.3 0.3 0.3" rgba="1 1 1 0"',
        'type="box" size="0.3 0.3 0.3" material="glass"',
        'type="box" size="0.01 3 3" contype="0" conaffinity="0" group="5"',
    ]
    world = '<geom type="plane" size="0 0 1" pos="300 -200 -0.4"/>'
    for geom in geoms:
        position = numbers(rng.uniform((-1, -0.8, -0.2), (1.5, 0.8, 1.2)))
        world += (
            f'<body pos="{position}" quat="{numbers(rng.normal(size=4))}"><geom {geom}/></body>'
        )
    return world, extra


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(generators)
def test_every_pixel_equals_mj_ray(tmp_path, rng):
    world, extra = random_world(rng)
    assert_equal_to_mj_ray(*load_rig(tmp_path, world, extra=extra), stride=13)


def test_a_signed_distance_field_is_seen_as_mj_ray_sees_it(tmp_path):
    ring = '<geom type="sdf" mesh="torus" pos="0.4 0 0.5" euler="0 70 0"><plugin instance="torus"/></geom>'
    scene, setup = load_rig(tmp_path, ring, extra=TORUS)
    assert_equal_to_mj_ray(scene, setup, stride=16)
    assert (capture_cloud(scene, setup.robot, setup.profile).points[:, 0] < 1).any()


def test_rays_go_through_the_robot_on_the_contracts_pixels(tmp_path):
    scene, setup = load_rig(tmp_path, BACKDROP)
    points = capture_cloud(scene, setup.robot, setup.profile).points
    assert points.dtype == np.float32
    assert points.shape == (16384, 3)
    assert points[:, 0] == pytest.approx(0.69)
    # The first pixel is half a focal length up and left; pixel (256, 256) is on the axis.
    assert points[0] == pytest.approx([0.69, 1.29 / 2, 0.5 + 1.29 / 2])
    assert points[64 * 128 + 64] == pytest.approx([0.69, 0, 0.5])


def test_only_rays_that_met_the_robot_clear_space(tmp_path):
    scene, setup = load_rig(tmp_path, "")
    offsets = capture_cloud(scene, setup.robot, setup.profile).points - [-0.6, 0, 0.5]
    # The cube's near face spans 0.05 / 0.55 * 128 = 11.6 rays each side of the axis.
    assert np.linalg.norm(offsets, axis=1) == pytest.approx(np.full(23 * 23, 5.0))


def test_a_surface_too_near_hides_the_robot_and_gives_nothing(tmp_path):
    scene, setup = load_rig(tmp_path, BACKDROP + wall(-0.5))
    assert len(capture_cloud(scene, setup.robot, setup.profile).points) == 0


@pytest.mark.parametrize(("sees_decoration", "nearest_x"), [(True, 0.25), (False, 0.69)])
def test_the_profile_decides_whether_decoration_is_seen(tmp_path, sees_decoration, nearest_x):
    scene, setup = load_rig(tmp_path, BACKDROP + wall(0.2, 'contype="0" conaffinity="0"'))
    sensor = setup.profile.sensor.model_copy(update={"sees_decoration": sees_decoration})
    assert capture_cloud(scene, setup.robot, replace(setup.profile, sensor=sensor)).points[
        :, 0
    ].min() == pytest.approx(nearest_x)
