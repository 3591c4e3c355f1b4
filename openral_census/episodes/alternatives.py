"""Which profile or shape would have let a stopped episode through."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from openral_census.base.errors import CensusError, describe
from openral_census.base.progress import with_progress
from openral_census.census.setup import Setup, load_setup
from openral_census.episodes.follower import Checked, Follower
from openral_census.episodes.motion import motion_of
from openral_census.episodes.options import EpisodeOptions
from openral_census.episodes.summary import gravity
from openral_census.profile import DEFAULT_PROFILE, load_profile
from openral_census.records.course import Alternative
from openral_census.robot.reach import reach_of
from openral_census.robot.sources.manifest import load_robot
from openral_census.scenes.loading import collecting_warnings
from openral_census.scenes.scene import Scene
from openral_census.scenes.state import State
from openral_census.shapes.deriving.shapes import fit_shapes
from openral_census.sim.world import load_world

HULLS = "hulls"


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    setup: Setup
    with_hulls: bool
    """Whether to replace its shapes with hulls fitted to each scene's meshes."""


def plan_candidates(
    setup: Setup, profiles: Sequence[str], robots: Sequence[str]
) -> tuple[Candidate, ...]:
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
        file = setup.robot.source if with_hulls or robot is None else robot
        # Another profile is tried as it is, on the run's own sensor.
        overrides = {
            k: v for k, v in setup.profile.overrides.items() if not profile or k == "sensor.name"
        }
        if setup.parameters:
            other = _beside_parameters(setup, profile, None if with_hulls else robot, overrides)
        else:
            camera = setup.profile.sensor.camera
            other = load_setup(file, profile or setup.profile.source, camera, overrides=overrides)
        shapes = "fitted hulls" if with_hulls else f"the shapes of {robot}" if robot else None
        name = " with ".join(filter(None, [f"profile {profile or other.profile.name}", shapes]))
        found.append(Candidate(name, other, with_hulls))
    return tuple(found)


def _beside_parameters(
    setup: Setup, profile: str | None, robot: str | None, overrides: Mapping[str, Any]
) -> Setup:
    """Return a deployment's setup with another profile or other shapes in place of its own."""
    tried = load_robot(robot) if robot else setup.robot
    settings = setup.profile
    if profile:
        settings = load_profile(profile, partial(reach_of, tried.model), overrides)
        sensor = settings.sensor.model_copy(update={"camera": setup.profile.sensor.camera})
        settings = replace(settings, sensor=sensor)
    return Setup(tried, settings)


def try_candidate(state: State, candidate: Candidate, options: EpisodeOptions) -> Alternative:
    """Run the episode again under the candidate, with its own map, as far as its first stop."""
    gravest: Checked | None = None
    try:
        with collecting_warnings():
            world = load_world(state, candidate.setup.robot)
            setup = candidate.setup
            setup = _with_hulls(setup, world.at()) if candidate.with_hulls else setup
            motion = motion_of(world, options)
            follower = Follower(motion.world, setup, options)
            for data, time_s in with_progress(
                motion.steps, f"{state.label}, {candidate.name}", "steps"
            ):
                checked = follower.step(data, time_s)
                gravest = min(gravest or checked, checked, key=gravity)
                if checked.verdict.outcome == "stop":
                    break
    except CensusError as error:
        return Alternative(
            name=candidate.name, verdict="unknown", step=None, link=None, reason=describe(error)
        )
    assert gravest is not None
    verdict = gravest.verdict
    trips = (*verdict.trips, *verdict.marginal_trips)
    link = trips[0].link if trips else None
    step = None if verdict.outcome == "clear" else gravest.number
    return Alternative(
        name=candidate.name, verdict=verdict.outcome, step=step, link=link, reason=verdict.reason
    )


def _with_hulls(setup: Setup, scene: Scene) -> Setup:
    """Return the setup with hulls fitted to its links. A link with no geoms keeps its shapes."""
    model = setup.robot.model
    shapes = []
    base_from_links = model.kinematics.base_from_links(scene.joint_positions)
    for link in model.links:
        link_from_odom = (scene.odom_from_base @ base_from_links[link]).inverse()
        geoms = [shape.moved(link_from_odom) for shape in scene.shapes_of(scene.geoms_of(link))]
        shapes += fit_shapes(link, geoms) if geoms else model.shapes_on(link)
    kernel = setup.profile.kernel.model_copy(update={"tight_geometry": True})
    robot = replace(setup.robot, model=replace(model, shapes=tuple(shapes)))
    return Setup(robot, replace(setup.profile, kernel=kernel))
