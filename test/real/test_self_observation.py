import numpy as np
import pytest

from openral_census.geometry.pose import Pose
from openral_census.kernel.self_observation import self_observed_links
from openral_census.mapping.bridges import bridge
from openral_census.mapping.camera import cast_ranges, depth_camera
from openral_census.mapping.cloud import Cloud
from openral_census.mapping.mapper import map_cloud
from openral_census.mapping.octree_file import parse_octree
from openral_census.scenes.sources.catalogue import Selection
from openral_census.sim.world import load_world
from support.traffic import Bench, header, joint_state, make, voxels


@pytest.mark.parametrize("name", ["sink_L01", "fridge_L47", "fridge_L30"])
def test_an_arm_that_is_not_filtered_out_is_named(shared, setup, tmp_path, name):
    scene = load_world(Selection([shared / f"robocasa/states/{name}.xml.gz"]).one, setup.robot).at()
    camera = depth_camera(scene, setup.robot, setup.profile.sensor).pinhole
    ranges = cast_ranges(scene, camera, np.ones_like(scene.robot_geoms))
    points = camera.origin + camera.directions[ranges < 5] * ranges[ranges < 5, None]
    cloud = Cloud(points.astype(np.float32), camera.frame_from_optical)
    grid = map_cloud(cloud, scene.odom_from_base, setup.profile).grid

    occupancy = np.isin(np.arange(64**3), grid.occupied).astype(np.uint8)
    corner = make("geometry_msgs/Point", x=-0.8, y=-0.8, z=-0.3)
    layout = {
        "header": header("base_link"),
        "origin": corner,
        "size_x": 64,
        "size_y": 64,
        "size_z": 64,
    }
    bench = Bench(tmp_path, setup=setup)
    bench.send(joint_state(**scene.joint_positions), voxels([], occupancy=occupancy, **layout))
    (stop,) = bench.stops
    assert stop["live"]["cause"] == "self_observation"
    assert "panda_link5" in stop["self_observed_links"]
    assert "the map holds the arm itself" in stop["detail"]


def test_none_of_the_real_stops_is_taken_for_it(real, real_run, setup):
    for record in (record for record in real.values() if record["live"]["stops"]):
        leaves = parse_octree((real_run / record["capture"]).read_bytes(), "capture")
        grid = bridge(
            leaves,
            Pose.from_quaternion(*record["odom_from_base"].values()),
            setup.profile.bridge,
            0.025,
        )
        assert (
            self_observed_links(setup.model, record["joint_positions"], grid, setup.profile.kernel)
            == ()
        )
