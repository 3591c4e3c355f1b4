"""Measuring one state. The command line and the ROS nodes call these same steps."""

from dataclasses import dataclass

from openral_census.census.assemble import Baseline, LiveResult, assemble_record
from openral_census.census.explain import explain_capture
from openral_census.census.record import Record
from openral_census.census.setup import Setup
from openral_census.kernel.mirror import check_grid
from openral_census.mapping.bridges import bridge_lattice
from openral_census.mapping.depth import capture_cloud
from openral_census.mapping.ideal import ideal_grid
from openral_census.mapping.live import map_cloud
from openral_census.scenes.cached import open_scene
from openral_census.scenes.geometry import SceneGeometry
from openral_census.scenes.state import State
from openral_census.truth.survey import survey_scene


@dataclass(frozen=True, eq=False)
class Measurement:
    record: Record
    baseline: Baseline
    live: LiveResult
    capture: bytes


def measure_baseline(scene: SceneGeometry, setup: Setup) -> Baseline:
    """All that needs no camera: the true meshes and the ideal grid."""
    profile = setup.profile
    lattice = bridge_lattice(profile.bridge, profile.map.resolution_m, scene.odom_from_base)
    grid = ideal_grid(scene, lattice)
    minima = check_grid(setup.robot, scene.joint_positions, grid, setup.profile.kernel)
    return Baseline(scene, survey_scene(scene, setup.robot), grid, minima)


def judge(baseline: Baseline, live: LiveResult, setup: Setup) -> Record:
    """Classify the live map's verdict, and explain it."""
    return explain_capture(assemble_record(baseline, live, setup), baseline, live.grid, setup)


def measure_state(state: State, setup: Setup) -> Measurement:
    """Load a state, capture its live map and judge it."""
    return measure_scene(open_scene(state, setup.robot), setup)


def measure_scene(scene: SceneGeometry, setup: Setup) -> Measurement:
    cloud = capture_cloud(scene, setup.sensor, setup.profile.sensor)
    mapped = map_cloud(cloud, scene.odom_from_base, setup.sensor, setup.profile)
    minima = check_grid(setup.robot, scene.joint_positions, mapped.grid, setup.profile.kernel)
    baseline = measure_baseline(scene, setup)
    live = LiveResult(mapped.grid, minima, mapped.evidence)
    return Measurement(judge(baseline, live, setup), baseline, live, mapped.capture)
