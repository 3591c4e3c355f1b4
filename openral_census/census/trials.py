"""How firm a live verdict is: the capture repeated with what differs between real resets."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import NormalDist, median

import numpy as np

from openral_census.census.record import Trials
from openral_census.census.setup import Setup
from openral_census.errors import InputError, unknown_name
from openral_census.geometry.pose import Pose
from openral_census.kernel.mirror import Minima, check_grid
from openral_census.mapping.depth import DepthFrame, capture_frame
from openral_census.mapping.live import lattice_offsets, map_frames
from openral_census.profile import TrialSettings
from openral_census.scenes.geometry import SceneGeometry
from openral_census.scenes.posing import pose_robot
from openral_census.scenes.scene import Scene, load_scene

VARIATIONS = ("lattice", "depth", "frames", "pose")
MOST_TRIALS = 100_000
_CONFIDENCE = 0.95


@dataclass(frozen=True)
class TrialPlan:
    count: int
    seed: int
    vary: tuple[str, ...]


def plan_trials(count: int | None, vary: str | None, seed: int | None) -> TrialPlan | None:
    """From the arguments as a user gives them; None for no trials."""
    if count is None:
        if vary is not None or seed is not None:
            raise InputError("--vary and --trial-seed need --trials N")
        return None
    if not 1 <= count <= MOST_TRIALS:
        raise InputError(f"trials must be 1 to {MOST_TRIALS:,}, not {count}")
    if seed is not None and seed < 0:
        raise InputError(f"the trial seed must be 0 or more, not {seed}")
    names = VARIATIONS if vary is None else [name.strip() for name in vary.split(",")]
    for name in names:
        if name not in VARIATIONS:
            raise InputError(f"vary: {unknown_name('variation', name, VARIATIONS)}")
    return TrialPlan(count, seed or 0, tuple(name for name in VARIATIONS if name in names))


def run_trials(scene: SceneGeometry, setup: Setup, plan: TrialPlan) -> Trials:
    """Every state gets the same draws, so states can be compared. The scene is used up."""
    judged = [minima for minima in _trial_minima(scene, setup, plan) if minima.dominant]
    stops = sum(minima.stops for minima in judged)
    trials = Trials(count=plan.count, stops=stops, unknown=plan.count - len(judged))
    if not judged:
        return trials
    pairs = sorted(filter(None, (minima.dominant for minima in judged)), key=lambda p: p.gap_m)
    return replace(
        trials,
        least_m=pairs[0].gap_m,
        median_m=median(pair.gap_m for pair in pairs),
        greatest_m=pairs[-1].gap_m,
        stop_share=stops / len(judged),
        stop_share_interval=wilson_interval(stops, len(judged)),
        worst_link=pairs[0].link,
    )


def wilson_interval(hits: int, count: int) -> tuple[float, float]:
    """Unlike the usual interval, it does not call a share of none or all certain."""
    z = NormalDist().inv_cdf((1 + _CONFIDENCE) / 2)
    middle = (hits + z**2 / 2) / (count + z**2)
    half = z * math.sqrt(hits * (count - hits) / count + z**2 / 4) / (count + z**2)
    return middle - half if hits else 0.0, middle + half if hits < count else 1.0


def _trial_minima(scene: SceneGeometry, setup: Setup, plan: TrialPlan) -> Iterator[Minima]:
    profile, sensor, spread = setup.profile, setup.sensor, setup.profile.trials
    joints = {joint.name: scene.joint_positions[joint.name] for joint in setup.robot.arm_joints}
    odom_from_base = scene.odom_from_base
    frame_count = max(profile.map.frames, spread.frames if "frames" in plan.vary else 1)
    offsets = lattice_offsets(plan.count, profile.map.resolution_m, plan.seed)
    for trial, offset in enumerate(offsets * ("lattice" in plan.vary)):
        random = np.random.default_rng([plan.seed, trial])
        if "pose" in plan.vary:
            errors = random.uniform(-spread.joint_error, spread.joint_error, len(joints))
            positions = {name: joints[name] + e for name, e in zip(joints, errors, strict=True)}
            movable = scene if isinstance(scene, Scene) else load_scene(scene.state, setup.robot)
            scene = pose_robot(movable, positions, odom_from_base @ _parking_error(spread, random))
        frame = capture_frame(scene, sensor, profile.sensor)
        clouds = [
            (_noisy(frame, spread, random) if "depth" in plan.vary else frame).cloud(sensor)
            for _ in range(frame_count)
        ]
        grid = map_frames(clouds, scene.odom_from_base, sensor, profile, offset).grid
        yield check_grid(setup.robot, scene.joint_positions, grid, profile.kernel)


def _parking_error(spread: TrialSettings, random: np.random.Generator) -> Pose:
    bounds = [spread.base_error_m, spread.base_error_m, spread.yaw_error_rad]
    x, y, yaw = random.uniform(-1.0, 1.0, 3) * bounds
    return Pose.from_xyz_rpy((x, y, 0.0), (0.0, 0.0, yaw))


def _noisy(frame: DepthFrame, spread: TrialSettings, random: np.random.Generator) -> DepthFrame:
    """As a stereo camera's, the noise grows with the square of the range."""
    ranges = frame.world_ranges
    sigma = spread.depth_noise_m * np.where(np.isfinite(ranges), ranges, 0.0) ** 2
    noisy = ranges + sigma * random.standard_normal(ranges.shape)
    noisy[random.random(ranges.shape) < spread.dropout] = np.nan
    return replace(frame, world_ranges=noisy)
