"""A logged stop in a scene: the robot posed as the log has it, and measured on true meshes."""

from dataclasses import replace

from openral_census.census.setup import Setup
from openral_census.openral.logs.ground_truth import GroundTruth
from openral_census.openral.logs.launch import LoggedStop
from openral_census.records.logged import ComparedGap, LoggedGap
from openral_census.robot.model import Robot
from openral_census.robot.payload import PREFIX
from openral_census.rounds.adjudication import differ
from openral_census.rounds.probes import probe_of_link
from openral_census.scenes.scene import Scene
from openral_census.scenes.state import State
from openral_census.stops.placing import world_of_state
from openral_census.truth.gaps import measure_gaps
from openral_census.truth.overlaps import Overlaps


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


def compare_links(scene: Scene, truth: GroundTruth, robot: Robot) -> dict[str, ComparedGap]:
    """Compare each link's gap with the log's.

    `scene` must have the robot as the HAL measured it.
    """
    compared = {}
    for link, geoms in scene.binding.link_geoms.items():
        ours = measure_gaps(scene, geoms, Overlaps())
        probe = probe_of_link(truth, link, robot)
        logged = probe.gap if probe else LoggedGap(doubts=("the log has no probe of the links",))
        compared[link] = ComparedGap(
            scene_m=ours.certified_gap_m,
            scene_body=ours.certified_body,
            logged=logged,
            differs=differ(logged, ours.certified_gap_m),
        )
    return compared
