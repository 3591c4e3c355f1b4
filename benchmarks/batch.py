"""Time batches beside the kernel's own loop on real grids, and check that the verdicts are equal.

Usage: python benchmarks/batch.py SCENE LAYOUTS MANIFEST [PROFILE]
The manifest needs boxes with tight geometry. Capsules are made of about those boxes' sizes.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from statistics import median

import numpy as np
from kernel_loop import KernelLoop
from timing import timed

from openral_census.census.setup import Setup, load_setup
from openral_census.geometry.arrays import Floats
from openral_census.geometry.pose import Pose
from openral_census.geometry.shapes import Kind, Shape
from openral_census.kernel.engine.batch import checker_of
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.rules import SELF, WORLD, Rules
from openral_census.kernel.situation import Situation
from openral_census.mapping.camera import capture_cloud
from openral_census.mapping.ideal import ideal_map
from openral_census.mapping.mapper import map_cloud
from openral_census.robot.collision_model import CollisionModel
from openral_census.robot.shapes import LinkShape
from openral_census.scenes.scene import Scene
from openral_census.scenes.sources.catalogue import Selection
from openral_census.sim.world import load_world

POSES, LOOPED, SINGLES = 50_000, 2_000, 200
NEAR_RAD = 0.1


def as_capsule(each: LinkShape) -> LinkShape:
    order = np.roll(np.arange(3), 2 - each.shape.size.argmax())
    first, second, length = each.shape.size[order]
    radius, turn = max(first, second), Pose(np.eye(3)[:, order].copy())
    size = np.array([radius, max(length - radius / 2, 0.0), 0.0])
    return LinkShape(each.link, Shape(Kind.CAPSULE, size, each.link_from_shape @ turn))


def models(setup: Setup) -> Iterator[tuple[str, bool, CollisionModel, Rules]]:
    capsules = replace(setup.model, shapes=tuple(map(as_capsule, setup.model.shapes)))
    for name, checks_itself in product(("boxes", "tight", "capsules"), (True, False)):
        model = capsules if name == "capsules" else setup.model
        checks = (SELF, WORLD) if checks_itself else (WORLD,)
        changes = {"tight_geometry": name == "tight", "checks": checks}
        kernel = setup.profile.kernel.model_copy(update=changes)
        yield name, checks_itself, model, kernel


def maps_of(scene: Scene, setup: Setup) -> dict[str, Map]:
    cloud = capture_cloud(scene, setup.robot, setup.profile)
    live = map_cloud(cloud, scene.odom_from_base, setup.profile)
    return {"live": live, "ideal": ideal_map(scene, setup.lattice_in(scene))}


def poses_of(scene: Scene, model: CollisionModel, count: int) -> dict[str, Floats]:
    random, size = np.random.default_rng(0), (count, len(model.joints))
    lower, upper = np.transpose([joint.limits for joint in model.joints])
    near = random.normal([scene.joint_positions[j.name] for j in model.joints], NEAR_RAD, size)
    return {"near reset": near.clip(lower, upper), "anywhere": random.uniform(lower, upper, size)}


def compare(model: CollisionModel, given: Map, kernel: Rules, rows: Floats) -> list[float]:
    """Seconds a pose: in a batch, alone, and by the kernel's loop. Then the share that stops."""
    ours = checker_of(model, model.joints, Situation({}, {LIVE: given}), kernel, threads=1)
    # A batch also stops on the borderline cells, which make a single pose marginal.
    loop = KernelLoop(model, given.widened or given.grid, kernel)
    ours.stops(rows[:1]), loop.stops(rows[:1])
    batch_s, stops = timed(lambda: ours.stops(rows))
    single_s, _ = timed(lambda: [ours.stops(rows[n : n + 1]) for n in range(SINGLES)])
    loop_s, expected = timed(lambda: loop.stops(rows[:LOOPED]))
    # The kernel passes a link that its grid does not reach, which we never call clear.
    unreached = np.isnan(ours.minima(rows[:LOOPED])).any(axis=1)
    np.testing.assert_array_equal(stops[:LOOPED], expected | unreached)
    return [batch_s / len(rows), single_s / SINGLES, loop_s / LOOPED, stops.mean()]


def main(scenes: str, layouts: str, manifest: str, profile: str = "census") -> None:
    setup, found = load_setup(manifest, profile), defaultdict(list)
    states = Selection([scenes], layouts).states
    for state in states:
        scene = load_world(state, setup.robot).at()
        maps, poses = maps_of(scene, setup), poses_of(scene, setup.model, POSES)
        for (name, itself, model, kernel), where, grid in product(models(setup), poses, maps):
            key = (name, "yes" if itself else "no", where, grid)
            found[key].append(compare(model, maps[grid], kernel, poses[where]))
    print(f"Medians of {len(states)} states, in µs a pose on one core. The verdicts are equal.\n")
    print("| shapes | self check | poses | grid | stop | loop | batch | ratio | alone | ratio |")
    print("|---" * 10 + "|")
    for key, rows in found.items():
        batch, single, loop, share = map(median, zip(*rows, strict=True))
        print(
            f"| {' | '.join(key)} | {share:.0%} | {loop * 1e6:.1f} | {batch * 1e6:.2f} | "
            f"{loop / batch:.1f}x | {single * 1e6:.1f} | {loop / single:.1f}x |"
        )


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 3 else sys.exit(__doc__)
