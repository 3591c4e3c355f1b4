"""Measuring one state. The command line and the ROS nodes call these same steps."""

from dataclasses import dataclass

from openral_census.census.assemble import Baseline, LiveResult, assemble_record, failed_record
from openral_census.census.record import Record
from openral_census.census.setup import Setup
from openral_census.errors import describe
from openral_census.kernel.mirror import check_grid
from openral_census.mapping.bridges import bridge_lattice
from openral_census.mapping.depth import capture_cloud
from openral_census.mapping.ideal import ideal_grid
from openral_census.mapping.live import map_cloud
from openral_census.scenes.scene import Scene, load_scene
from openral_census.scenes.state import State
from openral_census.truth.survey import survey_scene


@dataclass(frozen=True)
class Measurement:
    record: Record
    capture: bytes | None = None


def measure_baseline(scene: Scene, setup: Setup) -> Baseline:
    """All that needs no camera: the true meshes and the ideal grid."""
    profile = setup.profile
    lattice = bridge_lattice(profile.bridge, profile.map.resolution_m, scene.odom_from_base)
    grid = ideal_grid(scene, lattice)
    minima = check_grid(setup.robot, scene.joint_positions, grid, setup.profile.kernel)
    return Baseline(scene, survey_scene(scene, setup.robot), grid, minima)


def measure_state(state: State, setup: Setup) -> Measurement:
    """Load a state, capture its live map and judge it."""
    scene = load_scene(state, setup.robot)
    cloud = capture_cloud(scene, setup.sensor, setup.profile.sensor)
    live = map_cloud(cloud, scene.odom_from_base, setup.sensor, setup.profile)
    minima = check_grid(setup.robot, scene.joint_positions, live.grid, setup.profile.kernel)
    result = LiveResult(live.grid, minima, live.evidence)
    return Measurement(assemble_record(measure_baseline(scene, setup), result, setup), live.capture)


def measure_or_fail(state: State, setup: Setup) -> Measurement:
    """As `measure_state`, but any failure becomes the state's record, so that a run goes on."""
    try:
        return measure_state(state, setup)
    except Exception as error:
        return Measurement(failed_record(state, setup, describe(error)))
