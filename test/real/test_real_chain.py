"""Our map against the trees of the real octomap_server and the grids of OpenRAL's rasterisers."""

import numpy as np
import pytest
import yaml

from openral_census.geometry.pose import Pose
from openral_census.mapping.bridges import bridge
from openral_census.mapping.camera import capture_frame
from openral_census.mapping.cloud import Cloud, moved_as_pcl
from openral_census.mapping.mapper import map_cloud
from openral_census.mapping.octree_file import parse_octree
from openral_census.profile import LatticeBridge
from openral_census.scenes.sources.catalogue import Selection
from openral_census.sim.cached import open_scene
from support.august import load_setup
from support.rig import write_profile

KERNEL_MINIMA_MM = {
    "baguette_L01": 44.34,
    "baguette_L19": 5.45,
    "fridge_L30": -23.47,
    "fridge_L47": 19.33,
    "utensil_L14": -6.88,
}
BALL = LatticeBridge(rule="lattice", centre_m=(0, 0, 0.432), radius_m=1.04)


def scene_named(shared, name, setup):
    (file,) = (shared / "robocasa/states").glob(f"*{name}*")
    return open_scene(Selection([file]).one, setup.robot)


def tree_in(capture):
    return capture.partition(b"\ndata\n")[2]


@pytest.mark.parametrize("name", KERNEL_MINIMA_MM)
def test_the_hals_points_give_the_servers_tree_and_both_grids(shared, setup, name):
    stem = shared / "openral/deployment/octrees" / name
    sent, grids = np.load(f"{stem}.input.npz"), np.load(f"{stem}.grids.npz")
    camera = Pose.from_quaternion(sent["xyz"], np.roll(sent["quat_xyzw"], 1))
    base = Pose.from_xyz_rpy(sent["base"][:3], (0, 0, sent["base"][3]))
    cloud = Cloud(moved_as_pcl(sent["points"], camera), camera, (0.3, 5.0))
    live = map_cloud(cloud, base, setup.profile)

    assert tree_in(live.capture) == tree_in(stem.with_suffix(".server.bt").read_bytes())
    np.testing.assert_array_equal(live.grid.occupied, grids["overlap"])
    on_lattice = bridge(parse_octree(live.capture, name), base, BALL, 0.025)
    assert on_lattice.lattice.size == tuple(grids["lattice_size"])
    origin = on_lattice.lattice.base_from_grid.translation
    np.testing.assert_allclose(origin, grids["lattice_origin"], atol=1e-9)
    np.testing.assert_array_equal(on_lattice.occupied, grids["lattice"])


@pytest.mark.parametrize(("name", "minimum_mm"), KERNEL_MINIMA_MM.items())
def test_a_census_from_the_scene_gives_the_same(shared, real_run, real, name, minimum_mm):
    stem = shared / "openral/deployment/octrees" / name
    scene, layout = name.split("_L")
    record = real[scene, int(layout)]
    captured = (real_run / record["capture"]).read_bytes()
    assert tree_in(captured) == tree_in(stem.with_suffix(".server.bt").read_bytes())
    assert record["live"]["cell_count"] == len(np.load(f"{stem}.grids.npz")["overlap"])
    assert record["live"]["kernel_min_m"] * 1000 == pytest.approx(minimum_mm, abs=0.005)


def test_the_released_hal_drops_each_ray_that_meets_the_robot(shared, tmp_path):
    setup = load_setup(None, write_profile(tmp_path, sensor={"sees_through_robot": False}))
    theirs = np.load(shared / "openral/deployment/clouds/fridge_L30.npz")
    frame = capture_frame(scene_named(shared, "fridge_L30", setup), setup.robot, setup.profile)
    meets_the_robot = theirs["first_hit_is_robot"]
    np.testing.assert_array_equal(np.isnan(frame.world_ranges).ravel(), meets_the_robot)
    # That HAL's `mj_multiRay` misses a part of the hand, so 68 of its rays go through.
    returned = theirs["points"][~meets_the_robot[theirs["hit"]]]
    assert len(theirs["points"]) - len(returned) == 68
    np.testing.assert_allclose(frame.optical_points(), returned, atol=1e-6)


def test_the_packaged_panda_has_openrals_bounds_on_links_3_4_and_6(shared, setup):
    file = shared / "openral/fixtures/panda_tight_geometry_links_3_4_6.yaml"
    for link, theirs in yaml.safe_load(file.read_text()).items():
        (shape,) = setup.model.shapes_on(link)
        assert len(shape.tight.hull.vertices) == theirs["hull_vertex_count"]
        np.testing.assert_allclose(shape.tight.lower_m, theirs["dop_lo_m"], atol=2e-7)
        np.testing.assert_allclose(shape.tight.upper_m, theirs["dop_hi_m"], atol=2e-7)
