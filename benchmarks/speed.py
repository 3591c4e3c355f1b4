"""Time the census beside each peer, in one run and on one core, and check that they agree.

Usage: python benchmarks/speed.py SCENE [LAYOUTS]
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from statistics import median

from openral_census.kernel.situation import Situation

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import coal
import numpy as np
import plain
from timing import timed

from openral_census.census.setup import Setup, load_setup
from openral_census.geometry.grid import Grid
from openral_census.kernel.engine.batch import checker_of
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.minima import Minima, check_grid
from openral_census.mapping.camera import cast_ranges, depth_camera
from openral_census.mapping.ideal import ideal_grid
from openral_census.runs.extras import Extras
from openral_census.runs.job import work_on
from openral_census.scenes.scene import Scene
from openral_census.scenes.sources.catalogue import Selection
from openral_census.scenes.state import State
from openral_census.sim.world import World, load_world

# What is timed, against what, and both times [s].
Row = tuple[str, str, float, float]
AGREEMENT_M = 1e-6


def gaps_of(minima: Minima) -> list[float]:
    return [pair.gap_m for pair in minima.links.values() if pair]


def on_known_grid(scene: Scene, setup: Setup, grid: Grid) -> Row:
    random, reset = np.random.default_rng(0), scene.joint_positions
    poses = [{name: at + random.normal(0, 0.05) for name, at in reset.items()} for _ in range(3)]
    kernel = setup.profile.kernel
    ours_s, ours = timed(lambda: [check_grid(setup.model, q, grid, kernel) for q in poses], 50)
    peer_s, peer = timed(
        lambda: [plain.minima(setup, q, grid.lattice, grid.occupied) for q in poses]
    )
    np.testing.assert_allclose([*map(gaps_of, ours)], peer, atol=AGREEMENT_M, rtol=0)
    return (
        "link minima, new joints on a known grid",
        "numpy over all cells",
        ours_s / 3,
        peer_s / 3,
    )


def in_a_batch(scene: Scene, setup: Setup, grid: Grid) -> Row:
    model, names = setup.model, [joint.name for joint in setup.model.joints]
    reset = [scene.joint_positions[name] for name in names]
    rows = np.random.default_rng(0).normal(reset, 0.05, (2000, len(names)))
    checker = checker_of(
        model,
        model.joints,
        Situation({}, {LIVE: Map(grid)}),
        setup.profile.kernel,
        threads=1,
        believes_any_joints=True,
    )
    poses = [dict(zip(names, row, strict=True)) for row in rows[:3]]
    ours_s, ours = timed(lambda: checker.minima(rows))
    peer_s, peer = timed(
        lambda: [plain.minima(setup, q, grid.lattice, grid.occupied) for q in poses]
    )
    np.testing.assert_allclose(ours[:3], peer, atol=AGREEMENT_M, rtol=0)
    return "the same in a batch", "numpy over all cells", ours_s / len(rows), peer_s / 3


def on_new_grid(scene: Scene, setup: Setup, grid: Grid) -> Row:
    lattice, model, joints = grid.lattice, setup.model, scene.joint_positions
    raw = lattice.empty_occupancy().ravel()
    raw[grid.occupied] = True

    def with_coal() -> list[float]:
        centres = (lattice.coordinates(np.flatnonzero(raw)) + 0.5) * lattice.resolution_m
        tree = (coal.makeOctree(centres, lattice.resolution_m), coal.Transform3s())
        request = coal.DistanceRequest()
        boxes = (
            (coal.Box(*2 * box.half_extents_m), plain.placed(pose))
            for box, pose in model.placed(joints, lattice.grid_from_base)
        )
        return [coal.distance(*box, *tree, request, coal.DistanceResult()) for box in boxes]

    kernel = setup.profile.kernel
    ours_s, ours = timed(
        lambda: check_grid(model, joints, Grid.from_occupancy(lattice, raw), kernel), 10
    )
    peer_s, peer = timed(with_coal)
    # Ours is the kernel's lower bound and coal's the distance, so only the verdicts can be equal.
    for bound_m, distance_m in zip(gaps_of(ours), peer, strict=True):
        assert (bound_m > 0) == (distance_m > 0)
        assert bound_m <= max(distance_m, 0) + AGREEMENT_M
    return "the same from a new raw grid", "coal, box to octree", ours_s, peer_s


def depth_frame(world: World, setup: Setup) -> Row:
    scene = world.at()

    def cast() -> np.ndarray:
        camera = depth_camera(scene, setup.robot, setup.profile.sensor).pinhole
        return cast_ranges(scene, camera, ~scene.robot_geoms)

    (ours_s, ours), (peer_s, peer) = timed(cast), timed(lambda: plain.ranges(world, scene, setup))
    np.testing.assert_allclose(ours, peer, atol=AGREEMENT_M, rtol=0)
    return f"a {ours.size:,}-ray depth frame", "mj_ray per pixel", ours_s, peer_s


def ideal(scene: Scene, grid: Grid) -> Row:
    ours_s, ours = timed(lambda: ideal_grid(scene, grid.lattice))
    peer_s, peer = timed(lambda: plain.ideal_cells(scene, grid.lattice))
    # Rounding decides the side for a surface that lies exactly on a cell's face.
    assert len(np.setxor1d(ours.occupied, peer)) <= 0.02 * len(peer)
    return "the ideal grid", "numpy sampling", ours_s, peer_s


def whole_state(state: State, setup: Setup) -> Iterator[Row]:
    first_s, first = timed(lambda: work_on(state, setup, Extras()), rounds=1)
    again_s, again = timed(lambda: work_on(state, setup, Extras()), rounds=1)
    peer_s, peer = timed(lambda: plain.whole_state(state, setup), rounds=1)
    assert first == again
    for key, figures in peer.items():
        for link, figure in zip(first.record.links.values(), figures, strict=True):
            beyond_its_reach = key == "certified_gap_m" and figure > plain.GAPS_WITHIN_M / 2
            assert beyond_its_reach or abs(getattr(link, key) - figure) <= AGREEMENT_M, (state, key)
    yield "a whole state, first time", "plain", first_s, peer_s
    yield "a whole state, scene seen before", "plain", again_s, peer_s


def compare(state: State, setup: Setup) -> list[Row]:
    world = load_world(state, setup.robot)
    scene = world.at()
    grid = ideal_grid(scene, setup.lattice_in(scene))
    steps = [step(scene, setup, grid) for step in (on_known_grid, in_a_batch, on_new_grid)]
    return [*steps, depth_frame(world, setup), ideal(scene, grid), *whole_state(state, setup)]


def main() -> None:
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    setup, states = load_setup(None, "census"), Selection(sys.argv[1:2], *sys.argv[2:3]).states
    with tempfile.TemporaryDirectory() as cache:
        # Compile everything, and read the robot's meshes, before anything is timed.
        os.environ |= {"XDG_CACHE_HOME": cache, "CENSUS_CACHE_MB": "0"}
        for state in states:
            work_on(state, setup, Extras())
        del os.environ["CENSUS_CACHE_MB"]
        by_state = [compare(state, setup) for state in states]
    print(f"Medians of {len(states)} states. The answers agree.\n")
    print("| on one core | ours (ms) | against | peer (ms) | ratio |\n|---|---|---|---|---|")
    for rows in zip(*by_state, strict=True):
        what, peer = rows[0][:2]
        ours_ms, peer_ms = (median(row[side] for row in rows) * 1000 for side in (2, 3))
        ratio = median(row[3] / row[2] for row in rows)
        print(f"| {what} | {ours_ms:.3g} | {peer} | {peer_ms:.0f} | {ratio:.1f}x |")


if __name__ == "__main__":
    main()
