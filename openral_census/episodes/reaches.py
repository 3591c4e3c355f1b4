"""Seeded random motions of the arm from a start state, which are the same for any kernel."""

import math
import zlib
from collections.abc import Iterator

import numpy as np

from openral_census.base.errors import InputError
from openral_census.geometry.arrays import Floats
from openral_census.robot.kinematics import Joint
from openral_census.scenes.binding import read_joints
from openral_census.sim.world import World

# The spread of a goal about the start, for a hinge; and for a slide, as a share of its range.
_SPREAD_RAD, _SPREAD_SHARE = 0.6, 0.1
_UNLIMITED_SLIDE_M = 1.0
# In a step no joint moves by more than this share of its spread: 0.6 rad/s at 20 Hz.
_STEP_SHARE = 0.05


class Reaches:
    """Straight lines in joint space, each seeded by the state's name, a seed and its number."""

    def __init__(self, world: World, seed: int) -> None:
        assert world.robot is not None
        scene = world.at()
        joints = [j for j in world.robot.kinematics.arm_joints if j.name in scene.joint_positions]
        joints.sort(key=lambda joint: world.binding.joints[joint.name])
        if not joints:
            raise InputError(f"{world.state.origin}: the robot has no arm joint to reach with")
        self.names = [joint.name for joint in joints]
        self._seeds = (seed, zlib.crc32(repr(world.state.start).encode(errors="replace")))
        self._start = np.array([scene.joint_positions[name] for name in self.names])
        lower, upper = np.transpose([_range_of(joint, world) for joint in joints])
        slides = np.array([joint.slides for joint in joints])
        width = np.where(np.isfinite(upper - lower), upper - lower, _UNLIMITED_SLIDE_M)
        self._spread = np.where(slides, _SPREAD_SHARE * width, _SPREAD_RAD)
        self._world, self._drivers = world, _drivers_among(self.names, world)
        self._limits = np.minimum(lower, self._start), np.maximum(upper, self._start)

    def rows(self, number: int) -> Floats:
        """Return the arm's readings at each step of a reach, from its start to its goal."""
        random = np.random.default_rng([*self._seeds, number])
        goal = np.clip(random.normal(self._start, self._spread), *self._limits)
        spreads = np.abs(goal - self._start) / np.where(self._spread > 0, self._spread, 1)
        rows = np.linspace(self._start, goal, math.ceil(spreads.max() / _STEP_SHARE) + 1)
        return rows if self._drivers == self.names else np.array([*self._with_followers(rows)])

    def _with_followers(self, rows: Floats) -> Iterator[Floats]:
        """Yield the rows with tied joints following their drivers, as far as they can."""
        world, data = self._world, self._world.rig().data
        assert world.robot is not None
        yield rows[0]
        for row in rows[1:].tolist():
            given = dict(zip(self.names, row, strict=True))
            if not world.set_joints(data, {name: given[name] for name in self._drivers}):
                return
            readings = read_joints(world.model, data, world.robot, world.binding)
            yield np.array([readings[name] for name in self.names])


def _drivers_among(names: list[str], world: World) -> list[str]:
    """Return the joints that drive: of each tied group, the actuated ones, or else the first."""
    ids, actuated = world.binding.joints, world.couplings.actuated
    groups = {name: world.couplings.tied_to([ids[name]]) & {*map(ids.get, names)} for name in names}
    return [n for n, group in groups.items() if ids[n] in (group & actuated or {min(group)})]


def _range_of(joint: Joint, world: World) -> tuple[float, float]:
    """Return the readings that both the manifest and the scene allow."""
    assert world.robot is not None
    lower, upper = joint.limits or (-math.inf, math.inf)
    link = world.binding.read_from[joint.name]
    drive, number = world.robot.kinematics.links[link].drive, world.binding.link_joints[link]
    if drive and world.model.jnt_limited[number]:
        least, most = sorted(map(drive.reading, world.model.jnt_range[number].tolist()))
        lower, upper = max(lower, least), min(upper, most)
    return lower, max(lower, upper)
