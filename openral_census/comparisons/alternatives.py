"""Following an episode again, under another profile or with other shapes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, product
from pathlib import Path

from openral_census.base.errors import CensusError, describe
from openral_census.base.progress import with_progress
from openral_census.census.setup import Setup, load_setup
from openral_census.comparisons.settings import Setting, Variants
from openral_census.comparisons.stopping import gravest_step
from openral_census.episodes.motion import motion_of
from openral_census.episodes.options import EpisodeOptions
from openral_census.episodes.summary import FollowedEpisode
from openral_census.profile import DEFAULT_PROFILE, load_profile
from openral_census.records.course import Alternative, episode_outcome
from openral_census.robot.reach import reach_of
from openral_census.robot.sources.manifest import load_robot
from openral_census.scenes.loading import collecting_warnings
from openral_census.scenes.state import State
from openral_census.sim.world import load_world

HULLS = "hulls"


def plan_alternatives(
    setup: Setup, states: Sequence[State], profiles: Sequence[str], robots: Sequence[str]
) -> tuple[Setting, ...]:
    """Return every other combination of a profile and a robot, counting the run's own of each.

    If neither list is given, try the `current` profile and fitted hulls.
    """
    if not (profiles or robots):
        is_in_use = setup.profile.name == DEFAULT_PROFILE
        profiles = [] if is_in_use else [DEFAULT_PROFILE]
        robots = [HULLS]
    found = []
    for profile, robot in list(product([None, *profiles], [None, *robots]))[1:]:
        with_hulls = robot == HULLS and not Path(HULLS).is_file()
        other = _other_setup(setup, profile, None if with_hulls else robot)
        shapes = "fitted hulls" if with_hulls else f"the shapes of {robot}" if robot else None
        name = " with ".join(filter(None, [f"profile {profile or other.profile.name}", shapes]))
        changes = {"shapes.hulls": True} if with_hulls else {}
        found.append(Setting(name, Variants(other, states), changes))
    return tuple(found)


def _other_setup(setup: Setup, profile: str | None, robot: str | None) -> Setup:
    # Another profile is tried as it is, on the run's own sensor.
    own, camera = setup.profile, setup.profile.sensor.camera
    overrides = {k: v for k, v in own.overrides.items() if not profile or k == "sensor.name"}
    if not setup.parameters:
        return load_setup(
            robot or setup.robot.source, profile or own.source, camera, overrides=overrides
        )
    tried = load_robot(robot) if robot else setup.robot
    if not profile:
        return replace(setup, robot=tried)
    settings = load_profile(profile, partial(reach_of, tried.model), overrides)
    sensor = settings.sensor.model_copy(update={"camera": camera})
    return Setup(tried, replace(settings, sensor=sensor))


def try_setting(
    state: State, setting: Setting, options: EpisodeOptions, own: FollowedEpisode
) -> Alternative:
    """Follow the episode again, with a map of its own, as far as its first stop."""
    try:
        with collecting_warnings():
            # The motion is the run's own robot's, since its collisions are taken from that run.
            motion = motion_of(load_world(state, own.assessment.setup.robot), options)
            world = motion.world.with_robot(setting.setup.robot)
            steps = with_progress(motion.steps, f"{state.label}, {setting.name}", "steps")
            gravest, lacks_a_verdict = gravest_step(
                world, setting.setup, options, islice(steps, own.course.steps)
            )
    except CensusError as error:
        return Alternative(
            name=setting.name, verdict="unknown", step=None, link=None, reason=describe(error)
        )
    verdict = gravest.verdict
    trips = (*verdict.trips, *verdict.marginal_trips)
    return Alternative(
        name=setting.name,
        verdict=verdict.outcome,
        step=None if verdict.outcome == "clear" else gravest.number,
        link=trips[0].link if trips else None,
        reason=verdict.reason,
        outcome=episode_outcome(
            gravest.number if verdict.outcome == "stop" else None,
            own.events.first("contact"),
            lacks_a_verdict=lacks_a_verdict,
            lacks_the_truth=own.events.lacks_the_truth,
        ),
    )
