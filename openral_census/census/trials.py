"""How firm a live verdict is: the capture repeated with what differs between real resets."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from openral_census.base.errors import InputError, unknown_name
from openral_census.base.intervals import share_interval
from openral_census.base.outcome import Outcome
from openral_census.census.setup import Setup
from openral_census.geometry.pose import Pose
from openral_census.kernel.map import LIVE
from openral_census.kernel.minima import Minima
from openral_census.kernel.situation import Situation
from openral_census.mapping.camera import DepthFrame, capture_frame
from openral_census.mapping.mapper import Mapper, lattice_offsets
from openral_census.profile import TrialSettings
from openral_census.scenes.scene import Scene
from openral_census.sim.world import Loader, load_world

VARIATIONS = ("lattice", "depth", "frames", "pose")
MAX_TRIALS = 100_000


@dataclass(frozen=True)
class TrialPlan:
    count: int
    seed: int
    vary: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Trials:
    """The live minimum over repeated captures. Its figures leave out those with no usable map."""

    count: int
    stops: int
    unknown: int
    contacts: int = 0
    """Trials that the kernel passes, with the robot in contact."""
    marginal: int = 0
    least_m: float | None = None
    median_m: float | None = None
    greatest_m: float | None = None
    stop_share: float | None = None
    stop_share_interval: tuple[float, float] | None = None
    worst_link: str | None = None


def plan_trials(count: int | None, vary: str | None, seed: int | None) -> TrialPlan | None:
    """Validate a user's trial arguments. Return None if no trials are asked for."""
    if count is None:
        if vary is not None or seed is not None:
            raise InputError("--vary and --trial-seed need --trials N")
        return None
    if not 1 <= count <= MAX_TRIALS:
        raise InputError(f"trials must be 1 to {MAX_TRIALS:,}, not {count}")
    if seed is not None and seed < 0:
        raise InputError(f"the trial seed must be 0 or more, not {seed}")
    names = VARIATIONS if vary is None else [name.strip() for name in vary.split(",")]
    for name in names:
        if name not in VARIATIONS:
            raise InputError(f"vary: {unknown_name('variation', name, VARIATIONS)}")
    return TrialPlan(count, seed or 0, tuple(name for name in VARIATIONS if name in names))


def run_trials(scene: Scene, setup: Setup, plan: TrialPlan, load: Loader = load_world) -> Trials:
    """Repeat the capture with variations. All states get the same draws, to be comparable."""
    verdicts = list(_trial_verdicts(scene, setup, plan, load))
    outcomes = Counter(outcome for outcome, _ in verdicts)
    stops = outcomes["stop"]
    judged = sum(outcome == "stop" or minima is not None for outcome, minima in verdicts)
    trials = Trials(
        count=plan.count,
        stops=stops,
        unknown=outcomes["unknown"],
        contacts=outcomes["contact"],
        marginal=outcomes["marginal"],
    )
    if not judged:
        return trials
    trials = replace(
        trials, stop_share=stops / judged, stop_share_interval=share_interval(stops, judged)
    )
    pairs = [minima.dominant for _, minima in verdicts if minima and minima.dominant]
    pairs.sort(key=lambda pair: pair.gap_m)
    if not pairs:
        return trials
    return replace(
        trials,
        least_m=pairs[0].gap_m,
        median_m=median(pair.gap_m for pair in pairs),
        greatest_m=pairs[-1].gap_m,
        worst_link=pairs[0].link,
    )


def _trial_verdicts(
    scene: Scene, setup: Setup, plan: TrialPlan, load: Loader
) -> Iterator[tuple[Outcome, Minima | None]]:
    """Yield each trial's outcome, and its minima on the live map."""
    profile = setup.profile
    spread = setup.profile.trials
    odom_from_base = scene.odom_from_base
    arm = [joint.name for joint in setup.model.kinematics.arm_joints]
    joints = {name: scene.joint_positions[name] for name in arm if name in scene.joint_positions}
    world = load(scene.state, setup.robot) if "pose" in plan.vary else None
    truth = setup.inspect(scene).truth
    frame_count = max(profile.map.frames, spread.frames if "frames" in plan.vary else 1)
    offsets = lattice_offsets(plan.count, setup.cell_m, plan.seed)
    for trial, offset in enumerate(offsets * ("lattice" in plan.vary)):
        random = np.random.default_rng([plan.seed, trial])
        if world:
            errors = random.uniform(-spread.joint_error, spread.joint_error, len(joints))
            positions = {name: joints[name] + e for name, e in zip(joints, errors, strict=True)}
            parked = odom_from_base @ _parking_error(spread, random)
            scene = world.at(positions, parked if world.can_move_base else None)
            truth = setup.inspect(scene).truth
        mapper = Mapper(profile, offset)
        seen = capture_frame(scene, setup.robot, profile)
        for frame in [seen] * frame_count if seen else ():
            mapper.insert(
                (_noisy(frame, spread, random) if "depth" in plan.vary else frame).cloud()
            )
        situation = Situation(scene.joint_positions, {LIVE: mapper.finish(scene.odom_from_base)})
        verdict = setup.judge_in(scene, situation, truth)
        yield verdict.outcome, None if verdict.outcome == "unknown" else verdict.minima_on(LIVE)


def _parking_error(spread: TrialSettings, random: np.random.Generator) -> Pose:
    bounds = [spread.base_error_m, spread.base_error_m, spread.yaw_error_rad]
    x, y, yaw = random.uniform(-1.0, 1.0, 3) * bounds
    return Pose.from_xyz_rpy((x, y, 0.0), (0.0, 0.0, yaw))


def _noisy(frame: DepthFrame, spread: TrialSettings, random: np.random.Generator) -> DepthFrame:
    """Add dropout and depth noise, which grows with the range squared as in a stereo camera."""
    ranges = frame.world_ranges
    sigma = spread.depth_noise_m * np.where(np.isfinite(ranges), ranges, 0.0) ** 2
    noisy = ranges + sigma * random.standard_normal(ranges.shape)
    noisy[random.random(ranges.shape) < spread.dropout] = np.nan
    return replace(frame, world_ranges=noisy)
