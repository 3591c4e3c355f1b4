"""A batch on more cores, in memory, on a GPU if there is one, and beside coal and a sphere model.

Usage: python benchmarks/many_poses.py SCENE LAYOUT
"""

import sys
import time
import tracemalloc
from collections.abc import Callable

import coal
import numba
import numpy as np
from batch import maps_of, poses_of
from scipy.ndimage import distance_transform_edt
from timing import timed

from openral_census.base.cores import available_cores
from openral_census.base.errors import InputError
from openral_census.census.setup import load_setup
from openral_census.geometry.arrays import Floats, Mask
from openral_census.geometry.chain import Chain
from openral_census.geometry.grid import Grid
from openral_census.kernel.engine.batch import Checker, checker_of
from openral_census.kernel.map import LIVE
from openral_census.kernel.rules import WORLD
from openral_census.kernel.situation import Situation
from openral_census.robot.collision_model import CollisionModel
from openral_census.scenes.sources.catalogue import Selection
from openral_census.shapes.fitting.model import fit_model
from openral_census.shapes.fitting.source import scene_source
from openral_census.sim.world import load_world

POSES, MILLION = 50_000, 1_000_000
BULGE_M = 0.01
ROUNDS = 15


def wall_s(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def in_grid(model: CollisionModel, grid: Grid, rows: Floats) -> tuple[Floats, Floats]:
    (rotations, centres), count = model.chain.many_poses(rows), len(model.shapes)
    pose = grid.lattice.grid_from_base
    return pose.rotation @ rotations[:, -count:], pose.apply(centres[:, -count:])


def with_coal(model: CollisionModel, grid: Grid) -> Callable[[Floats], Mask]:
    """The same boxes against an octree of the same cells, called from Python."""
    cell_m, request = grid.lattice.resolution_m, coal.CollisionRequest()
    tree = coal.makeOctree((grid.lattice.coordinates(grid.occupied) + 0.5) * cell_m, cell_m)
    boxes, origin = [coal.Box(*2 * size) for size in model.sizes], coal.Transform3s()

    def meets(box: coal.Box, *pose: Floats) -> int:
        return coal.collide(
            box, coal.Transform3s(*pose), tree, origin, request, coal.CollisionResult()
        )

    return lambda rows: np.array(
        [any(map(meets, boxes, *pose)) for pose in zip(*in_grid(model, grid, rows), strict=True)]
    )


def with_spheres(model: CollisionModel, grid: Grid) -> Callable[[Floats], Mask]:
    """As planners have it: one look-up in a distance field for each sphere."""
    cell_m, occupancy = grid.lattice.resolution_m, grid.lattice.empty_occupancy()
    occupancy.flat[grid.occupied] = True
    field_m = (distance_transform_edt(~occupancy) - 0.5) * cell_m
    links = np.array([list(model.kinematics.links).index(each.link) for each in model.shapes])
    spheres = np.array([[*s.link_from_shape.translation, s.shape.size[0]] for s in model.shapes])
    chain, pose = Chain(model.kinematics.frames(model.joints)), grid.lattice.grid_from_base
    return lambda rows: _look_up(
        *chain.many_poses(rows), links, spheres, pose.rotation, pose.translation, field_m, cell_m
    )


@numba.njit
def _look_up(rotations, origins, links, spheres, turn, shift, field_m, cell_m):
    stops, in_base, cell = np.zeros(len(origins), np.bool_), np.empty(3), np.empty(3, np.int64)
    for pose in range(len(stops)):
        for sphere in range(len(links) - 1, -1, -1):
            link = links[sphere]
            for i in range(3):
                in_base[i] = origins[pose, link, i]
                for j in range(3):
                    in_base[i] += rotations[pose, link, i, j] * spheres[sphere, j]
            for i in range(3):
                at = turn[i, 0] * in_base[0] + turn[i, 1] * in_base[1] + turn[i, 2] * in_base[2]
                cell[i] = min(max(int((at + shift[i]) / cell_m), 0), field_m.shape[2 - i] - 1)
            if field_m[cell[2], cell[1], cell[0]] <= spheres[sphere, 3]:
                stops[pose] = True
                break
    return stops


def on_all_cores(one: Checker, every: Checker, rows: Floats) -> None:
    """In turns, since a machine's speed drifts."""
    rounds = []
    for _ in range(ROUNDS):
        one_s = wall_s(lambda: one.stops(rows))
        cpu_s, every_s = timed(lambda: wall_s(lambda: every.stops(rows)), rounds=1)
        rounds.append((one_s, one_s / every_s, cpu_s / every_s))
    (_, least, _), (one_s, ratio, busy), (_, most, _) = np.percentile(rounds, [0, 50, 100], axis=0)
    print(f"a million poses: {one_s:.2f} s")
    print(f"{available_cores()} cores: {ratio:.2f}x ({least:.2f} to {most:.2f}), {busy:.2f} busy")


def on_a_gpu(checker: Checker, rows: Floats, expected: Mask) -> None:
    from numba import cuda

    resident = cuda.to_device(rows)
    np.testing.assert_array_equal(checker.stops(rows), expected)
    np.testing.assert_array_equal(checker.stops(resident).copy_to_host(), expected)
    for name, given in (("resident", resident), ("with transfers", rows)):
        seconds = min(
            wall_s(lambda given=given: (checker.stops(given), cuda.synchronize()))
            for _ in range(ROUNDS)
        )
        print(f"GPU, {name}: {len(rows) / seconds / 1e6:.1f} million poses a second")


def main(scenes: str, layout: str) -> None:
    setup, state = load_setup(None, "census"), Selection([scenes], layout).one
    scene, model, kernel = load_world(state, setup.robot).at(), setup.model, setup.profile.kernel
    given, rows = maps_of(scene, setup)["ideal"], poses_of(scene, model, MILLION)["anywhere"]
    held = Situation({}, {LIVE: given})

    on_all_cores(
        *(checker_of(model, model.joints, held, kernel, threads=n) for n in (1, None)), rows
    )
    tracemalloc.start()
    stops = checker_of(model, model.joints, held, kernel).stops(rows)
    beyond_mb = (tracemalloc.get_traced_memory()[1] - stops.nbytes) / 1e6
    tracemalloc.stop()
    print(f"{beyond_mb:.0f} MB beyond the poses and their answers, with the tree")
    try:
        on_a_gpu(checker_of(model, model.joints, held, kernel, "cuda"), rows, stops)
    except InputError as error:
        print(error)

    ours = checker_of(
        model, model.joints, held, kernel.model_copy(update={"checks": (WORLD,)}), threads=1
    )
    rows = rows[: 2 * POSES]
    rows = rows[~np.isnan(ours.minima(rows)).any(axis=1)][:POSES]
    spheres = fit_model(scene_source(state, setup.robot, BULGE_M)).spheres
    expected = ours.stops(rows)
    print(f"\nOf {len(rows):,} poses in the grid, its cells stop {expected.sum():,}.\n")
    print("| on one core | µs a pose | passes a stop | stops a clear pose |\n|---|---|---|---|")
    for name, check in (
        ("`Mirror`", ours.stops),
        ("coal", with_coal(model, given.grid)),
        (f"{len(spheres.shapes)} spheres", with_spheres(spheres, given.grid)),
    ):
        check(rows[:1])
        seconds, found = timed(lambda check=check: check(rows), rounds=2)
        wrong = f"{(expected & ~found).sum():,} | {(found & ~expected).sum():,}"
        print(f"| {name} | {seconds / len(rows) * 1e6:.2f} | {wrong} |")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 3 else sys.exit(__doc__)
