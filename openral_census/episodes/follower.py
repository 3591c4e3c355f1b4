"""Following the kernel and the truth step by step, for `episode` and `SimulationMonitor`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import mujoco

from openral_census.census.assessment import Assessment, assess
from openral_census.census.setup import Setup
from openral_census.episodes.attachments import PayloadDeclarer
from openral_census.episodes.feed import CameraFeed
from openral_census.episodes.fitting import FitWatch
from openral_census.episodes.grasps import Grasps
from openral_census.episodes.holding import HeldObjects
from openral_census.episodes.options import EpisodeOptions
from openral_census.episodes.touching import ContactWatch
from openral_census.kernel.map import LIVE
from openral_census.kernel.tracker import Tracker
from openral_census.kernel.trip import Touch
from openral_census.kernel.verdict import Truth, Verdict
from openral_census.mapping.ideal import NearIdeal
from openral_census.scenes.loading import awake
from openral_census.scenes.scene import Scene
from openral_census.sim.world import World
from openral_census.truth.inspection import with_the_way

# About how far an arm moves in half a second.
_IDEAL_SPARE_M = 0.2


@dataclass(frozen=True, eq=False)
class JudgedStep:
    number: int
    time_s: float
    scene: Scene
    verdict: Verdict
    latches: bool
    cameras: tuple[str, ...]
    met_in: Mapping[Touch, Scene]
    """The scene of each collision that happens only between the last step and this one."""

    @property
    def clearance_m(self) -> float | None:
        minima = self.verdict.minima_on(LIVE)
        return minima.clearance_m if minima else None

    @property
    def is_judged(self) -> bool:
        return not self.verdict.answer.unusable

    @property
    def collides(self) -> bool:
        return any(not touch.meant for touch in self.verdict.touches or ())

    def at_its_collision(self, setup: Setup) -> Assessment:
        """Return the assessment of the pose of the gravest collision, which may be on the way."""
        if (scene := self.met_in.get((self.verdict.touches or ())[0])) is None:
            return self.assess(setup)
        situation = replace(self.verdict.situation, joints=scene.joint_positions)
        return replace(assess(situation, setup, scene), cameras=self.cameras)

    def assess(self, setup: Setup) -> Assessment:
        """Return the step's figures, classes and causes, which take far longer than its verdict."""
        assessment = assess(self.verdict.situation, setup, self.scene, answer=self.verdict.answer)
        return replace(assessment, cameras=self.cameras)


class Follower:
    """Follows one episode. Steps after a stop are checked as if the robot went on."""

    def __init__(self, world: World, setup: Setup, options: EpisodeOptions) -> None:
        self._world, self._setup = world, setup
        self._is_handling = options.carry != ()
        self._is_told_what_it_carries = bool(options.carry)
        self._rig = world.rig()
        self._holding = HeldObjects(world, options.carry)
        self._attachments = PayloadDeclarer(world, setup, options.place)
        self._grasps = Grasps(setup, self._holding)
        self._tracker = Tracker(setup.model, setup.profile.kernel)
        self._fit = FitWatch(world, setup)
        self._contacts = ContactWatch(world, setup.robot)
        self._ideal = NearIdeal(_IDEAL_SPARE_M)
        self.feed = CameraFeed(setup, options.sensor_rate_hz)
        self.steps = 0

    def step(self, data: mujoco.MjData, time_s: float) -> JudgedStep:
        """Check the next step. Of `data`, only the joints, mocap bodies and equalities count."""
        number, rig, tracker = self.steps, self._rig, self._tracker
        rig.follow(data)
        if self._contacts.may_touch(rig) or self._is_told_what_it_carries:
            with awake(rig.model):
                rig.collide()
        intent = {"is_handling": self._is_handling, "place_target": self._attachments.target}
        scene = self._world.scene_of(rig.data, **intent)
        held = self._holding.at(scene, rig.data, number)
        scene, declared = self._attachments.declare(scene, held, number)
        tracker.maps[LIVE] = self.feed.map_at(scene, time_s)
        tracker.declare(declared, self._grasps.declared(scene, held, number))
        truth, on_the_way = self._contacts.at(
            scene, rig, {b: hand.body for b, hand in held.items()}
        )
        if on_the_way:
            scene = replace(scene, touched_on_the_way=on_the_way)
            truth = with_the_way(truth, scene)
        misfit = self._fit.misfit(scene, rig.data)
        truth = Truth(misfit=misfit) if misfit else truth
        situation = tracker.situation(scene.joint_positions)
        verdict = self._setup.judge_in(scene, situation, truth, near=self._ideal)
        self.steps += 1
        cameras = (self.feed.frame.camera.name,) if self.feed.frame else ()
        latches = tracker.latches_on(verdict.trips)
        return JudgedStep(number, time_s, scene, verdict, latches, cameras, self._contacts.met_in)
