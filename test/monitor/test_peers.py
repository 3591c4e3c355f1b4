"""Other robots' cells, which come on a topic of their own."""

import pytest

from openral_census import read_run
from openral_census.monitor.settings import ESTOP, PEER_VOXELS
from support.august import check_map, load_setup
from support.rig import manifest, write_yaml
from support.traffic import Bench, attachments, collision, joint_state, replayed, stamp, voxels

STILL, FAR = joint_state(swivel=0.0), voxels([15])


def peers(cells, **changes):
    return PEER_VOXELS, voxels(cells, **changes)


@pytest.fixture
def bench(tmp_path):
    return Bench(tmp_path)


def test_a_bag_with_a_peer_in_a_link(shared, tmp_path):
    robot = shared / "cases/rig.yaml"
    _, (warning,), status = replayed(shared / "faults/bags/peer_in_link", tmp_path, robot)
    assert status["verdict"] == warning["verdict"] == read_run(tmp_path)[0]["verdict"] == "stop"
    assert [(trip["check"], trip["link"]) for trip in warning["trips"]] == [("peers", "head")]
    assert "head meets peer_voxel_" in warning["detail"]
    assert check_map(tmp_path / warning["capture"], robot=robot)["trips"] == warning["trips"]


def test_an_empty_grid_of_peers_is_clear_and_a_stale_one_is_not(bench):
    assert bench.send(STILL, FAR, peers([])).verdict == "clear"
    assert bench.wait(0.25).verdict == "clear"
    status = bench.wait(0.1)
    assert status.verdict == "unknown"
    assert status.reason.startswith(PEER_VOXELS)


@pytest.mark.parametrize(
    ("source_s", "verdict"), [(9.6, "unknown"), (10.2, "clear"), (10.4, "unknown")]
)
def test_the_peers_source_may_be_off_by_little_either_way(bench, source_s, verdict):
    grid = peers([], time_s=10.0, source_stamp=stamp(source_s))
    assert bench.send(joint_state(10.0, swivel=0.0), voxels([15], 10.0), grid).verdict == verdict


def test_the_kernels_stop_on_a_peer_is_compared_on_the_peers_grid(bench):
    bench.send(STILL, FAR, peers([2]), collision(link_b_or_object="peer_voxel_2"), ESTOP)
    assert bench.summary("violation", "agrees") == [("initial_configuration", True)]


def test_a_carried_object_is_checked_against_peers_too(bench):
    cup = attachments(("sim:cup", 0.11, (0.02, 0.02, 0.02)))
    assert bench.send(STILL, FAR, peers([5])).verdict == "clear"
    (trip,) = bench.send(cup).trips
    assert (trip.check, trip.link, trip.other) == (
        "payload_peers",
        "attached:sim:cup",
        "peer_voxel_5",
    )


def test_the_world_is_checked_before_the_peers(bench):
    trips = bench.send(STILL, voxels([2]), peers([1])).trips
    assert [trip.other for trip in trips] == ["voxel_2", "peer_voxel_1"]


def test_a_link_that_only_the_base_moves_is_not_checked_against_peers(tmp_path):
    robot = manifest()
    (shape,) = robot["collision_geometry"]
    fixed = shape | {"link_name": "stand", "origin_xyz_rpy": [0.3, 0, 0.5, 0, 0, 0]}
    robot["collision_geometry"].append(fixed)
    bench = Bench(tmp_path, setup=load_setup(write_yaml(tmp_path / "r.yaml", robot)))
    assert bench.send(STILL, voxels([5]), peers([12])).verdict == "clear"
    assert bench.send(voxels([12])).verdict == "stop"


def test_a_kernel_with_no_check_of_peers_ignores_them(tmp_path):
    robot = write_yaml(tmp_path / "r.yaml", manifest())
    bench = Bench(tmp_path, setup=load_setup(robot, overrides={"kernel.checks": ["world"]}))
    assert bench.send(STILL, FAR, peers([2])).verdict == bench.wait(0.5).verdict == "clear"
