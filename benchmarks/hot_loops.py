"""Time the compiled loops beside their plain twins, in one run, and check that they agree.

Usage: python benchmarks/hot_loops.py SCENE [LAYOUTS]
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import TypeVar

import numpy as np

from openral_census.census.setup import Setup, load_setup
from openral_census.geometry.grid import Grid
from openral_census.kernel.mirror import check_grid
from openral_census.mapping.bridges import bridge_lattice
from openral_census.mapping.depth import cast_ranges, depth_camera
from openral_census.mapping.ideal import ideal_grid
from openral_census.scenes.catalogue import list_states
from openral_census.scenes.scene import Scene, load_scene

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))
from support.twins import box_gaps, cell_centres, mj_ranges

Result = TypeVar("Result")


def best_time(work: Callable[[], Result]) -> tuple[float, Result]:
    """The best of three, which leaves out compiling."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def rays(scene: Scene, setup: Setup) -> tuple[float, float]:
    camera, world = depth_camera(scene, setup.sensor, setup.profile.sensor), ~scene.robot_geoms
    ours_s, ours = best_time(lambda: cast_ranges(scene, camera, world))
    view = (camera.origin, camera.directions, world)
    plain_s, plain = best_time(lambda: mj_ranges(scene.model, scene.data, *view))
    np.testing.assert_allclose(ours, plain, atol=1e-9)
    return ours_s, plain_s


def minima(scene: Scene, setup: Setup) -> tuple[float, float]:
    cell_m = setup.profile.map.resolution_m
    grid = ideal_grid(scene, bridge_lattice(setup.profile.bridge, cell_m, scene.odom_from_base))
    robot, joints, lattice = setup.robot, scene.joint_positions, grid.lattice

    def all_cells() -> list[float]:
        centres, poses = cell_centres(lattice, grid.occupied), robot.base_from_boxes(joints)
        least = []
        for box in robot.boxes:
            pose = lattice.base_from_grid.inverse() @ poses[box.link]
            placed = (pose.rotation, pose.translation, box.half_extents_m)
            least.append(box_gaps(*placed, centres, lattice.resolution_m / 2).min())
        return least

    settings = setup.profile.kernel
    ours_s, ours = best_time(
        lambda: check_grid(robot, joints, Grid(lattice, grid.occupied), settings)
    )
    plain_s, plain = best_time(all_cells)
    np.testing.assert_allclose(
        [pair.gap_m for pair in ours.links.values() if pair], plain, atol=1e-9
    )
    return ours_s, plain_s


if __name__ == "__main__":
    setup = load_setup()
    scenes = [
        load_scene(state, setup.robot) for state in list_states(sys.argv[1:2], *sys.argv[2:3])
    ]
    for name, compare in (("depth frame, against mj_ray", rays), ("minima, against numpy", minima)):
        pairs = [compare(scene, setup) for scene in scenes]
        ratio, ours_ms = median(p / o for o, p in pairs), median(o for o, _ in pairs) * 1000
        print(f"{name}: {ratio:.0f}x ({ours_ms:.1f} ms), median of {len(scenes)} states")
