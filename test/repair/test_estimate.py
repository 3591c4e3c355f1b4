"""The two shortcuts, each against the full pipeline."""

import numpy as np
import pytest

from openral_census.kernel.map import LIVE
from openral_census.kernel.minima import check_grid
from openral_census.kernel.rules import NEWEST_VERSION
from openral_census.kernel.situation import Situation
from openral_census.mapping.ideal import ideal_grid, ideal_map
from openral_census.mapping.mapper import lattice_offsets, map_cloud
from openral_census.repair.estimate import Estimate
from openral_census.repair.pose_tester import PoseTester
from openral_census.repair.proof import LATTICE_OFFSETS
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.state import State
from openral_census.sim.world import load_world
from support.arm import arm_manifest, write_arm
from support.august import load_setup
from support.rig import write_profile


@pytest.mark.parametrize("rule", ["overlap", "centre", "lattice"])
def test_the_forecast_is_cautious_and_close_and_the_proof_exact(tmp_path, rule):
    based_on = "hardware" if rule == "lattice" else "census"
    changes = {"bridge": {"rule": rule}, "sensor": {"stride": 8}}
    setup = load_setup(profile=write_profile(tmp_path, based_on, **changes))
    profile, cell_m = setup.profile, setup.profile.map.resolution_m
    tester = PoseTester(load_world(Selection(["demo_cabinet"], "9").one, setup.robot), setup, None)
    estimate = Estimate(setup, tester.joints, clearance_m=0.2)
    pose = tester.joints.start + np.random.default_rng(1).normal(0, 0.05, len(tester.joints.start))
    cloud = tester.capture(pose)
    estimate.learn(cloud)

    scene = tester.joints.world.at(tester.joints.named(pose))
    offsets = [None, *lattice_offsets(LATTICE_OFFSETS, cell_m)]
    grids = [map_cloud(cloud, scene.odom_from_base, profile, o).grid for o in offsets]
    ideal, *live = (
        check_grid(setup.model, scene.joint_positions, grid, profile.kernel)
        for grid in (ideal_grid(scene, grids[0].lattice), *grids)
    )
    least_m = min(minima.dominant.gap_m for minima in live) - profile.kernel.margin_m
    assert tester.prove(pose).clearance.offsets_m == least_m
    for link in ideal.links:
        real_m = min(estimate.needed_m, *(each.links[link].gap_m for each in (ideal, *live)))
        assert real_m - cell_m < estimate.link_gap_m(link, pose) <= real_m + 1e-9


@pytest.mark.parametrize(
    ("kind", "version"),
    [*((kind, NEWEST_VERSION) for kind in ("box", "capsule", "spheres")), ("capsule", "july-2026")],
)
def test_a_batch_passes_no_pose_that_the_kernel_stops(tmp_path, kind, version):
    file, robot = write_arm(tmp_path, robot=arm_manifest((kind,) * 3))
    setup = load_setup(robot, overrides={"kernel.version": version})
    tester = PoseTester(load_world(State("arm", 1, file=file), setup.robot), setup, None)
    joints = tester.joints
    estimate = Estimate(setup, joints, clearance_m=0.0)
    rows = np.random.default_rng(0).uniform(joints.lower, joints.upper, (300, len(joints.start)))
    passed = [found.row for found in estimate.passing(rows, 0.0)]
    assert passed == [row for row, positions in enumerate(rows) if estimate.accepts(positions)]

    maps = {LIVE: ideal_map(tester.start, setup.lattice_in(tester.start))}
    verdicts = [setup.judge(Situation(joints.readings(positions), maps)) for positions in rows]
    clear = {row for row, verdict in enumerate(verdicts) if verdict.outcome != "stop"}
    assert set(passed) <= clear
    assert 0.8 * len(clear) < len(passed)
    assert {each.stops_without_a_map for each in verdicts if each.outcome == "stop"} == {
        True,
        False,
    }
