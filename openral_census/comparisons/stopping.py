"""Where a setting stops each motion: in a batch on the start's map, or step by step."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from openral_census.census.setup import Setup
from openral_census.comparisons.motions import Motions, ReachMotion
from openral_census.comparisons.tally import Tally
from openral_census.episodes.follower import Follower, JudgedStep
from openral_census.episodes.motion import posed
from openral_census.episodes.options import EpisodeOptions
from openral_census.episodes.summary import gravity
from openral_census.kernel.engine.batch import EVERYWHERE, checker_of
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.situation import Situation
from openral_census.mapping.camera import capture_cloud, depth_camera
from openral_census.mapping.mapper import Mapper
from openral_census.records.course import EpisodeOutcome, episode_outcome
from openral_census.scenes.loading import collecting_warnings
from openral_census.scenes.scene import Scene
from openral_census.sim.world import World


@dataclass(frozen=True)
class ReachStops:
    """What one setting does with the reaches of one start state."""

    refuses_the_start: bool
    outcomes: tuple[EpisodeOutcome | None, ...]


def exact_stops(world: World, setup: Setup, motions: Motions) -> ReachStops:
    """Return the stops that `episode` would find, using a batch where that is exact."""
    if has_a_still_map(world, setup, motions):
        return stops_in_a_batch(world.at(), setup, motions)
    return stops_step_by_step(world.with_robot(setup.robot), setup, motions)


def stops_in_a_batch(scene: Scene, setup: Setup, motions: Motions) -> ReachStops:
    """Check every step on the map of the start. That is exact if `has_a_still_map`."""
    mapper, model, rules = Mapper(setup.profile), setup.model, setup.profile.kernel
    if cloud := capture_cloud(scene, setup.robot, setup.profile):
        mapper.insert(cloud, setup.profile.map.frames)
    live = mapper.map(scene.odom_from_base)
    arm = dict(zip(motions.names, np.concatenate([r.rows for r in motions.reaches]).T, strict=True))
    rows = np.empty((len(arm[motions.names[0]]), len(model.joints)))
    for column, joint in enumerate(model.joints):
        rows[:, column] = arm.get(joint.name, scene.joint_positions.get(joint.name, np.nan))
    # A complete, unbounded map raises no doubt, so only a trip fails a pose on it.
    trusted = Map(live.grid, is_complete=True, robot_lattice=EVERYWHERE)
    sure = rules.model_copy(update={"unmirrored_checks": (), "max_cells": 1})
    trips, is_not_clear = (
        checker_of(model, model.joints, Situation({}, {LIVE: on}), by, threads=1).stops(rows)
        for on, by in ((trusted, sure), (Map(live.grid, live.problem), rules))
    )
    ends = np.cumsum([len(reach.rows) for reach in motions.reaches])[:-1]
    outcomes = (
        _outcome(reach, int(own.argmax()) if own.any() else None, bool(doubts.any()))
        for reach, own, doubts in zip(
            motions.reaches, np.split(trips, ends), np.split(is_not_clear, ends), strict=True
        )
    )
    return ReachStops(bool(trips[0]), tuple(outcomes))


def stops_step_by_step(world: World, setup: Setup, motions: Motions) -> ReachStops:
    outcomes, stop = [], None
    for reach in motions.reaches:
        steps = posed(world, motions.names, reach.rows)
        with collecting_warnings():
            step, lacks_a_verdict = gravest_step(world, setup, EpisodeOptions(carry=()), steps)
        stop = step.number if step.verdict.outcome == "stop" else None
        outcomes.append(_outcome(reach, stop, lacks_a_verdict))
    return ReachStops(stop == 0, tuple(outcomes))


def has_a_still_map(world: World, setup: Setup, motions: Motions) -> bool:
    """Return whether the cells that are occupied stay as they are while the arm moves."""
    sensor, settings = setup.profile.sensor, setup.profile.map
    if not sensor.sees_through_robot or sensor.self_filter_m is not None:
        return False
    if settings.hit <= settings.occupied_above or setup.profile.kernel.provider_links:
        return False
    moved = dict(zip(motions.names, (motions.reaches[0].rows[0] + 0.1).tolist(), strict=True))
    before, after = (depth_camera(s, setup.robot, sensor) for s in (world.at(), world.at(moved)))
    return not (before and after) or np.array_equal(
        before.pinhole.frame_from_optical.rows, after.pinhole.frame_from_optical.rows
    )


def gravest_step(
    world: World,
    setup: Setup,
    options: EpisodeOptions,
    steps: Iterable[tuple[mujoco.MjData, float]],
) -> tuple[JudgedStep, bool]:
    """Return the first stop or else the gravest step, and whether any step was unknown."""
    follower, gravest, lacks_a_verdict = Follower(world, setup, options), None, False
    for data, time_s in steps:
        checked = follower.step(data, time_s)
        gravest = min(gravest or checked, checked, key=gravity)
        lacks_a_verdict |= checked.verdict.outcome == "unknown"
        if checked.verdict.outcome == "stop":
            break
    assert gravest is not None
    return gravest, lacks_a_verdict


def tallies_of(found: Mapping[str, Mapping[Motions, ReachStops]]) -> dict[str, Tally]:
    """Count each setting's outcomes, without the start states that cannot tell settings apart."""
    left_out = set(uninformative(list(found.values())))
    return {
        name: Tally.of(
            (each for m, stops in own.items() if m not in left_out for each in stops.outcomes),
            (motions.state.label for motions, stops in own.items() if stops.refuses_the_start),
        )
        for name, own in found.items()
    }


def uninformative(found: Sequence[Mapping[Motions, ReachStops]]) -> list[Motions]:
    """Return the start states that are in collision, or that every setting refuses."""
    return [
        motions
        for motions in found[0]
        if motions.starts_in_collision or all(own[motions].refuses_the_start for own in found)
    ]


def _outcome(reach: ReachMotion, stop: int | None, lacks_a_verdict: bool) -> EpisodeOutcome | None:
    collision = len(reach.rows) - 1 if reach.collides else None
    return episode_outcome(
        stop, collision, lacks_a_verdict=lacks_a_verdict, lacks_the_truth=reach.is_unproved
    )
