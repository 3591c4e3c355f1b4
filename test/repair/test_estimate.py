"""The two shortcuts, each against the full pipeline."""

import numpy as np
import pytest

from openral_census.census.setup import load_setup
from openral_census.kernel.checks.voxels import check_grid
from openral_census.mapping.ideal import ideal_grid
from openral_census.mapping.mapper import lattice_offsets, map_clouds
from openral_census.repair.estimate import Estimate
from openral_census.repair.pose_tester import PoseTester
from openral_census.repair.proof import LATTICE_OFFSETS
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.world import load_world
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
    clouds = tester.capture(pose)
    estimate.learn(clouds)

    scene = tester.joints.world.at(tester.joints.named(pose))
    offsets = [None, *lattice_offsets(LATTICE_OFFSETS, cell_m)]
    grids = [map_clouds(clouds, scene.odom_from_base, profile, o).grid for o in offsets]
    ideal, *live = (
        check_grid(setup.model, scene.joint_positions, grid, profile.kernel)
        for grid in (ideal_grid(scene, grids[0].lattice), *grids)
    )
    least_m = min(minima.dominant.gap_m for minima in live) - profile.kernel.margin_m
    assert tester.prove(pose).clearance.offsets_m == least_m
    for link in ideal.links:
        real_m = min(estimate.needed_m, *(each.links[link].gap_m for each in (ideal, *live)))
        assert real_m - cell_m < estimate.link_gap_m(link, pose) <= real_m + 1e-9
