"""The kernel's verdict at each step, on the map that it would have by then."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from openral_census.census.setup import Setup
from openral_census.episodes.attachments import Attachments
from openral_census.episodes.feed import MapFeed
from openral_census.episodes.holding import Holding
from openral_census.episodes.motion import steps_of
from openral_census.episodes.options import EpisodeOptions
from openral_census.kernel.exemptions import Exemptions
from openral_census.kernel.map import LIVE
from openral_census.kernel.verdict import Verdict
from openral_census.scenes.scene import Scene
from openral_census.scenes.state import State
from openral_census.scenes.world import World, load_world


@dataclass(frozen=True, eq=False)
class Checked:
    number: int
    time_s: float
    scene: Scene
    setup: Setup
    """The setup, including what the robot carries at this step."""
    verdict: Verdict
    octree: bytes
    cameras: tuple[str, ...]
    depth_frames: int
    """The number of depth frames cast so far."""


def check_names(states: Sequence[State], setup: Setup, options: EpisodeOptions) -> None:
    """Raise once, before any episode, if the first state lacks a `--carry` or `--place` body."""
    if options.carry or options.place:
        world = load_world(states[0], setup.robot)
        Holding(world, setup.model, options.carry)
        Attachments(world, setup, options.place)


def check_steps(world: World, setup: Setup, options: EpisodeOptions) -> Iterator[Checked]:
    """Yield the verdict at each step. Steps after a stop are checked as if the robot went on."""
    holding = Holding(world, setup.model, options.carry)
    attachments = Attachments(world, setup, options.place)
    exemptions = Exemptions()
    feed = MapFeed(setup, options.sensor_rate_hz)
    for step in steps_of(world, setup, options):
        scene, declared = attachments.declare(step.scene, holding.at(step), step.number)
        live = feed.map_at(scene, step.time_s)
        positions = scene.joint_positions
        assert live.grid is not None
        laden = setup.carrying(exemptions.update(setup.model, declared, positions, live.grid))
        verdict = laden.judge(positions, {LIVE: live}, laden.inspect(scene).findings)
        cameras = (feed.frame.camera.name,) if feed.frame else ()
        yield Checked(
            step.number,
            step.time_s,
            scene,
            laden,
            verdict,
            feed.mapper.snapshot,
            cameras,
            feed.frames_cast,
        )
