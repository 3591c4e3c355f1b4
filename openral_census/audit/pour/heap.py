"""Dropping objects into a container one at a time, until it is full."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np
from scipy import ndimage

from openral_census.audit.motion import speeds_and_spins
from openral_census.audit.pour.container import Container
from openral_census.audit.pour.document import Placed, bin_snapshot
from openral_census.audit.pour.items import Item
from openral_census.audit.settings import Limits
from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats
from openral_census.geometry.pose import Pose
from openral_census.sim.stepping import Simulation

# Long enough to tell rest from the top of a bounce.
_QUIET_S = 0.1
_MAX_TURNS = 200
_LEVEL_M = 0.001


@dataclass(frozen=True, eq=False)
class Heap:
    placed: list[Placed]
    drops: int
    median_height_m: float
    at_rest: bool


def fits(item: Item, container: Container) -> bool:
    return _aim(item, container, container.heights([]), np.random.default_rng(0), 0.0) is not None


def pour_heap(items: Sequence[Item], container: Container, seed: int, limits: Limits) -> Heap:
    """Drop items into the container until it is full, and return the heap.

    What falls out is taken away. A full heap is left to rest, and topped up if it sinks.
    """
    random, placed = np.random.default_rng(seed), list[Placed]()
    heights, drops, at_rest = container.heights([]), 0, True
    for drops, item in zip(
        range(1, limits.pour.most_drops + 1), _shuffled(items, random), strict=False
    ):
        if pose := _aim(item, container, heights, random, limits.pour.drop_m):
            placed, at_rest = _rest([*placed, (item, pose)], container, limits, _QUIET_S)
            heights = container.heights(placed)
        if _median(heights, container) >= container.rim_m or drops == limits.pour.most_drops:
            placed, at_rest = _rest(placed, container, limits, limits.settle.window_s)
            heights = container.heights(placed)
            if _median(heights, container) >= container.rim_m:
                break
    if not placed:
        raise InputError("no object stayed in the container; does it have a bottom?")
    return Heap(placed, drops, _median(heights, container), at_rest)


def _median(heights: Floats, container: Container) -> float:
    return float(np.median(heights[container.interior]))


def _shuffled(items: Sequence[Item], random: np.random.Generator) -> Iterator[Item]:
    """Yield every object once, in random order, before repeating any."""
    while True:
        yield from (items[index] for index in random.permutation(len(items)))


def _aim(
    item: Item, container: Container, heights: Floats, random: np.random.Generator, drop_m: float
) -> Pose | None:
    """Return a pose to drop the item from, or None if it fits nowhere.

    The item is turned at random, and put over the lowest place that is as wide as it is.
    """
    walled = np.where(container.interior, heights, np.inf)
    for _ in range(_MAX_TURNS):
        turn = Pose.from_quaternion((0, 0, 0), random.normal(size=4))
        corners = turn.apply(item.corners)
        lower, upper = corners.min(axis=0), corners.max(axis=0)
        columns, rows = (math.ceil(side / container.cell_m) | 1 for side in (upper - lower)[:2])
        if rows > walled.shape[0] or columns > walled.shape[1]:
            continue
        tops = ndimage.maximum_filter(walled, (rows, columns), mode="constant", cval=np.inf)
        if math.isfinite(tops.min()):
            row, column = random.choice(np.argwhere(tops <= tops.min() + _LEVEL_M))
            x, y = container.position_of(row, column) - (lower + upper)[:2] / 2
            return Pose(turn.rotation, np.array([x, y, tops[row, column] + drop_m - lower[2]]))
    return None


def _rest(
    placed: list[Placed], container: Container, limits: Limits, quiet_s: float
) -> tuple[list[Placed], bool]:
    """Simulate until all has been still for `quiet_s`, or the wait runs out.

    Return the items that stayed inside, and whether they came to rest.
    """
    if not placed:
        return [], True
    snapshot = bin_snapshot("heap", container.item, placed, visuals=False)
    model = mujoco.MjModel.from_xml_string(snapshot.mjcf, snapshot.meshes)
    simulation, bodies = Simulation(model, mujoco.MjData(model)), np.flatnonzero(model.body_dofnum)
    moved_s, at_rest = 0.0, False
    for time_s in simulation.steps(limits.pour.wait_s + quiet_s):
        speeds, spins = speeds_and_spins(simulation, bodies)
        moving = (speeds > limits.settle.speed_m_s) | (spins > limits.settle.spin_rad_s)
        inside = (np.abs(simulation.data.xipos[bodies, :2]) < container.half_size_m).all(axis=1)
        moved_s = time_s if (moving & inside).any() else moved_s
        if at_rest := time_s - moved_s >= quiet_s:
            break
    poses = (Pose.from_quaternion(q[:3], q[3:]) for q in simulation.data.qpos.reshape(-1, 7).copy())
    now = zip(placed, poses, inside, strict=True)
    return [(item, pose) for (item, _), pose, stays in now if stays], at_rest
