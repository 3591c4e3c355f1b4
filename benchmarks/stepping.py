"""What `SimulationMonitor` costs beside the physics, and a frame beside OctoMap's own.

Usage: python benchmarks/stepping.py STATES LAYOUTS. Times are CPU time on one core, under `current`
at 20 Hz. It fails unless the map is OctoMap's, cell for cell, after every frame.
"""

import copy
import sys
import time
from collections.abc import Iterator
from statistics import median

import mujoco
import numpy as np

from openral_census import SimulationMonitor
from openral_census.census.setup import Setup, load_setup
from openral_census.mapping.camera import capture_cloud
from openral_census.mapping.log_odds import empty_octree
from openral_census.mapping.mapper import Mapper
from openral_census.mapping.octree_file import parse_octree
from openral_census.scenes.sources.catalogue import Selection
from openral_census.sim.stepping import held_at_start
from openral_census.sim.world import World, load_world

PERIOD_S, STEPS, FRAMES = 0.05, 100, 4


def poses(world: World, setup: Setup, *, base_moves: bool) -> Iterator[mujoco.MjData]:
    """The arm swings at up to 0.6 rad/s. The base backs away at 0.1 m/s as it turns."""
    data, start = copy.copy(world.start), world.at().joint_positions
    arm = [joint.name for joint in setup.model.kinematics.arm_joints]
    for step in range(STEPS + 1):
        data.time = time_s = step * PERIOD_S
        swing = {
            name: start[name] + 0.2 * np.sin(time_s * (1 + n / 3)) for n, name in enumerate(arm)
        }
        world.set_joints(data, swing)
        for name, speed in (("forward", -0.1), ("yaw", 0.05)) if base_moves else ():
            at = world.model.joint(f"mobilebase0_joint_mobile_{name}").qposadr
            data.qpos[at] = world.start.qpos[at] + speed * time_s
        yield data


def step_s(world: World, setup: Setup, *, base_moves: bool) -> tuple[float, float, int]:
    """The mean of a step and of the physics, which take turns, and the number of events."""
    monitor, steps = SimulationMonitor(world.model), poses(world, setup, base_moves=base_moves)
    simulation, count = held_at_start(world), round(PERIOD_S / world.model.opt.timestep)
    monitor.reset(next(steps))
    totals_s = np.zeros(2)
    for data in steps:
        began_s = time.process_time()
        monitor.step(data)
        between_s = time.process_time()
        mujoco.mj_step(simulation.model, simulation.data, count)
        totals_s += between_s - began_s, time.process_time() - between_s
    return *(totals_s / STEPS), len(monitor.events)


def frame_s(world: World, setup: Setup) -> tuple[float, float]:
    """Our time and OctoMap's for a frame from a camera that moves, into the map so far."""
    settings, ours_s, theirs_s = setup.profile.map, [], []
    mapper, tree, rig = Mapper(setup.profile), empty_octree(settings), world.rig()
    for step, data in zip(range(2 * FRAMES), poses(world, setup, base_moves=True), strict=False):
        if step % 2:
            continue
        rig.follow(data)
        cloud = capture_cloud(world.scene_of(rig.data), setup.robot, setup.profile)
        origin, range_m = cloud.map_from_optical.translation, cloud.furthest_hit_m(settings)
        began_s = time.process_time()
        mapper.insert(cloud)
        cells = mapper.leaves.corners
        between_s = time.process_time()
        tree.insertPointCloud(cloud.unclipped(settings), origin, range_m)
        ours_s.append(between_s - began_s)
        theirs_s.append(time.process_time() - between_s)
        theirs = parse_octree(tree.write(), "OctoMap's tree", settings.occupied_above)
        assert theirs.hold(cells).all()
        assert (theirs.spans**3).sum() == len(cells)
    return median(ours_s[1:]), median(theirs_s[1:])


def main() -> None:
    if len(sys.argv) < 3:
        raise SystemExit(__doc__)
    setup = load_setup()
    arm, uneventful, base, frames = [], [], [], []
    states = Selection(sys.argv[1:2], sys.argv[2]).states
    for state in states:
        world = load_world(state, setup.robot)
        # Once first, so that all that this state needs is compiled and loaded.
        step_s(world, setup, base_moves=False)
        *times_s, events = step_s(world, setup, base_moves=False)
        arm.append(times_s)
        uneventful += [] if events else [times_s]
        base.append(step_s(world, setup, base_moves=True)[:2])
        frames.append(frame_s(world, setup))
    print(f"Medians of {len(states)} states. The maps agree.\n")
    print("| | ours (ms) | against | its time (ms) | ratio (range) |\n|---|---|---|---|---|")
    for what, peer, rows in (
        ("a step, the arm moving", "physics", arm),
        (f"the same, in the {len(uneventful)} with no stop or contact", "physics", uneventful),
        ("a step, the base and camera moving", "physics", base),
        ("a frame into a gathered map, the camera moving", "OctoMap's `insertPointCloud`", frames),
    ):
        if not len(times_s := np.array(rows)):
            continue
        (ours_ms, peer_ms), ratios = np.median(times_s, axis=0) * 1000, np.divide(*times_s.T)
        spread = f"{median(ratios):.3f}x ({ratios.min():.3f} to {ratios.max():.3f})"
        print(f"| {what} | {ours_ms:.2f} | {peer} | {peer_ms:.1f} | {spread} |")


if __name__ == "__main__":
    main()
