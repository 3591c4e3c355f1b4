"""The monitor on a robot that can meet itself, and on one with a gripper."""

import numpy as np
import pytest

from openral_census.monitor.settings import SAFE_ACTION
from support.arm import AJAR, arm_manifest
from support.august import load_setup
from support.rig import write_yaml
from support.traffic import Bench, collision, header, joint_state, make, voxels

OPEN = {"shoulder": 0.0, "elbow": -1.5, "wrist": 0.0}
COARSE = {"map.resolution_m": 0.1}


def room():
    """A grid that holds the whole arm, with one cell in a corner."""
    occupancy = (np.arange(20**3) == 0).astype(np.uint8)
    corner = make("geometry_msgs/Point", x=-1.0, y=-1.0, z=-0.5)
    size = {f"size_{axis}": 20 for axis in "xyz"}
    return voxels([], header=header(), origin=corner, resolution=0.1, occupancy=occupancy, **size)


@pytest.fixture
def bench(tmp_path):
    return Bench(
        tmp_path,
        setup=load_setup(write_yaml(tmp_path / "arm.yaml", arm_manifest()), overrides=COARSE),
    )


def test_a_self_stop_needs_no_map(bench):
    assert bench.send(joint_state(**OPEN)).verdict == "unknown"
    assert bench.send(joint_state(**AJAR)).verdict == "stop"
    (stop,) = bench.stops
    assert (stop["verdict"], stop["self_collision"]["pair"]) == ("stop", ["upper", "hand"])
    assert bench.send(joint_state(**OPEN), room()).verdict == "clear"


@pytest.mark.parametrize(("gap_m", "agrees"), [(-0.01, True), (-0.02, False)])
def test_the_kernels_self_stop_is_compared(bench, gap_m, agrees):
    trigger = collision(gap_m=gap_m, collision_kind="self", link_a="upper", link_b_or_object="hand")
    bench.send(SAFE_ACTION, joint_state(**AJAR), room(), trigger)
    assert [(stop["violation"], stop["agrees"]) for stop in bench.stops] == [
        ("self_collision", agrees)
    ]


def test_joints_in_degrees_and_a_link_outside_the_grid_give_no_verdict(bench):
    status = bench.send(joint_state(**OPEN | {"elbow": -85}), room())
    assert status.verdict == "unknown"
    assert "elbow: -85 is outside its limits" in status.reason
    status = bench.send(
        joint_state(**OPEN),
        voxels(
            [15],
            header=header(),
            resolution=0.1,
            origin=make("geometry_msgs/Point", x=0.0, y=0.3, z=0.5),
        ),
    )
    assert status.verdict == "unknown"
    assert "does not reach" in status.reason


def test_a_grippers_reading_that_is_missing_nan_or_stale_gives_no_verdict(shared, tmp_path):
    robot, overrides = shared / "cases/manifests/mimic.yaml", COARSE | {"kernel.checks": ["world"]}
    bench = Bench(tmp_path, setup=load_setup(robot, overrides=overrides))
    assert bench.send(joint_state(j1=0), room()).verdict == "unknown"
    assert bench.send(joint_state(g=0.01)).verdict == "clear"
    assert bench.send(joint_state(g=np.nan)).verdict == "unknown"
    assert bench.send(joint_state(g=0.01)).verdict == "clear"
    bench.wait(2)
    assert bench.send(joint_state(j1=0), room()).verdict == "unknown"
