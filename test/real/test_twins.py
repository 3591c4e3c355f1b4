"""The compiled paths against their slow twins, on real kitchens."""

from dataclasses import replace

import pytest

from openral_census.geometry.shapes import Kind, Mesh
from openral_census.mapping.camera import capture_cloud
from openral_census.scenes.sources.catalogue import Selection
from openral_census.sim.world import load_world
from openral_census.truth.certified import certified_gap
from support.august import load_setup
from support.shapes import coal_gap
from support.twins import assert_equal_to_mj_ray, assert_equal_to_octomap


@pytest.fixture(scope="module", params=["fridge_L09", "utensil_L02", "baguette_L01", "sink_L17"])
def scene(request, shared, setup):
    state = Selection([shared / "robocasa" / "states" / f"{request.param}.xml.gz"]).one
    return load_world(state, setup.robot).at()


def test_every_pixel_equals_mj_ray(scene, setup):
    assert_equal_to_mj_ray(scene, setup, stride=4)


@pytest.mark.parametrize("name", ["census", "current"])
def test_the_capture_equals_octomaps(scene, setup, name):
    profile = load_setup(profile=name).profile
    assert_equal_to_octomap([capture_cloud(scene, setup.robot, profile)], profile)


def test_certified_gaps_equal_coals(scene):
    world = scene.geoms.shapes.select(scene.solid_world_geoms)
    assert Kind.MESH not in world.kinds
    for body in scene.binding.link_bodies.values():
        (geom,) = scene.solid_geoms_of([body])
        link = scene.geoms.shapes[geom]
        hull = replace(link, mesh=Mesh.hull_of(link.mesh.hull_vertices))
        found = certified_gap([link], world).gap_m
        bounds = world.gap_bounds_to_ball(link.frame_from_shape.translation, 0.3)
        expected = min(coal_gap(hull, world[i]) for i in (bounds <= found).nonzero()[0])
        assert found == pytest.approx(expected, abs=1e-6)
