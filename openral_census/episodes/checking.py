"""The kernel's verdict at each step, on the map that it would have by then."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from openral_census.census.setup import Setup
from openral_census.episodes.attachments import Attachments
from openral_census.episodes.feed import CameraFeed
from openral_census.episodes.holding import Holding
from openral_census.episodes.motion import steps_of
from openral_census.episodes.options import EpisodeOptions
from openral_census.kernel.map import LIVE
from openral_census.kernel.tracker import Tracker
from openral_census.kernel.verdict import Verdict
from openral_census.scenes.scene import Scene
from openral_census.scenes.state import State
from openral_census.sim.world import World, load_world


@dataclass(frozen=True, eq=False)
class Checked:
    number: int
    time_s: float
    scene: Scene
    verdict: Verdict
    latches: bool
    octree: bytes
    cameras: tuple[str, ...]
    depth_frames: int
    """The number of depth frames cast so far."""


def check_names(states: Sequence[State], setup: Setup, options: EpisodeOptions) -> None:
    """Raise once, before any episode, if the first state lacks a `--carry` or `--place` body."""
    if options.carry or options.place:
        world = load_world(states[0], setup.robot)
        Holding(world, options.carry)
        Attachments(world, setup, options.place)


def check_steps(world: World, setup: Setup, options: EpisodeOptions) -> Iterator[Checked]:
    """Yield the verdict at each step. Steps after a stop are checked as if the robot went on."""
    holding = Holding(world, options.carry)
    attachments = Attachments(world, setup, options.place)
    tracker = Tracker(setup.model, setup.profile.kernel)
    feed = CameraFeed(setup, options.sensor_rate_hz)
    for step in steps_of(world, options):
        scene, declared = attachments.declare(step.scene, holding.at(step), step.number)
        scene = replace(scene, is_handling=options.carry != (), place_target=attachments.target)
        tracker.maps[LIVE] = feed.map_at(scene, step.time_s)
        tracker.declare(declared)
        verdict = setup.judge_in(scene, tracker.situation(scene.joint_positions))
        cameras = (feed.frame.camera.name,) if feed.frame else ()
        yield Checked(
            step.number,
            step.time_s,
            scene,
            verdict,
            tracker.latches_on(verdict.trips),
            feed.mapper.snapshot,
            cameras,
            feed.frames_cast,
        )
