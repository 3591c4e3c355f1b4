"""A logged stop in a scene: the robot posed as the log has it, and measured on true meshes."""

from dataclasses import replace

from openral_census.census.assessment import Assessment, measure_links
from openral_census.census.setup import Setup
from openral_census.kernel.checks.self_collision import margin_of, model_for
from openral_census.monitor.stops import posed_scene, world_of_state
from openral_census.records.logged import ComparedGap, LoggedGap
from openral_census.records.record import BasePose
from openral_census.robot.kinematics import JointPositions
from openral_census.robot.model import Robot
from openral_census.robot.payload import PREFIX
from openral_census.rounds.adjudication import differ
from openral_census.rounds.ground_truth import GroundTruth
from openral_census.rounds.launch import LoggedStop
from openral_census.rounds.probes import probe_of_link
from openral_census.scenes.binding import bodies_below
from openral_census.scenes.scene import Scene
from openral_census.scenes.state import State
from openral_census.truth.classes import budget_m
from openral_census.truth.contacts import Touches
from openral_census.truth.gaps import Gaps, measure_gaps


def carried_bodies(stop: LoggedStop) -> list[str]:
    logged = [body.name for body in stop.truth.attached_bodies] if stop.truth else []
    if stop.parties and stop.is_of_a_held_object and not logged:
        return [stop.parties[0].removeprefix(PREFIX).removeprefix("sim:")]
    return logged


def robot_as_named_in(state: State, setup: Setup) -> Robot:
    """Return the robot with each link's body name in this scene, which the log's distances use."""
    world = world_of_state(state, setup.robot)
    robot = setup.robot
    bodies = {link: world.body_names[body] for link, body in world.binding.link_bodies.items()}
    return replace(robot, simulation=replace(robot.simulation, link_bodies=bodies))


def scene_at(
    state: State, joints: JointPositions, base: BasePose | None, carried: list[str], setup: Setup
) -> Scene:
    """Return the posed scene without the carried bodies, which have left their place in it."""
    scene = posed_scene(state, joints, base, setup)
    world = world_of_state(state, setup.unladen.robot)
    tops = [body for body, name in enumerate(world.body_names) if name in carried]
    if not tops:
        return scene
    geoms = scene.geoms
    stays = ~bodies_below(world.model, tops)[scene.geoms.bodies]
    return replace(
        scene, geoms=replace(geoms, solid=geoms.solid & stays, opaque=geoms.opaque & stays)
    )


def measure_pair(
    assessment: Assessment, stop: LoggedStop, resolution_m: float
) -> tuple[Gaps, float] | None:
    """Return the gaps and budget of the kernel's pair: two links, or a link and a cell."""
    scene = assessment.scene
    survey = assessment.survey
    setup = assessment.setup
    if not (scene and survey and stop.parties) or stop.parties[0] not in survey.links:
        return None
    first, second = stop.parties
    own = survey.links[first]
    load = setup.model.load if first in setup.model.payloads else None
    if second.startswith(("voxel_", "place:")):
        margin_m = load.margin_m if load else setup.profile.kernel.margin_m
        return own.gaps, budget_m(own.slop.corner_m, resolution_m, margin_m)
    if second not in survey.links:
        return None
    found = measure_links(
        scene, survey, (first, second), margin_of(model_for(setup.model, stop.parties))
    )
    return found.gaps, found.budget_m


def compare_links(scene: Scene, truth: GroundTruth, robot: Robot) -> dict[str, ComparedGap]:
    """Compare each link's gap with the log's.

    `scene` must have the robot as the HAL measured it.
    """
    compared = {}
    for link, geoms in scene.binding.link_geoms.items():
        ours = measure_gaps(scene, geoms, Touches())
        probe = probe_of_link(truth, link, robot)
        logged = probe.gap if probe else LoggedGap(doubts=("the log has no probe of the links",))
        compared[link] = ComparedGap(
            scene_m=ours.certified_gap_m,
            scene_body=ours.certified_body,
            logged=logged,
            differs=differ(logged, ours.certified_gap_m),
        )
    return compared
