"""The latest joint positions and map, and the mirror's verdict on them."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from openral_census.base.errors import InputError
from openral_census.census.setup import Setup
from openral_census.geometry.grid import Grid
from openral_census.geometry.pose import Pose
from openral_census.kernel.checks.peers import PEERS
from openral_census.kernel.exemptions import Exemption, without_the_workspace
from openral_census.kernel.hand_motion import HandMotion
from openral_census.kernel.map import LIVE, Map
from openral_census.kernel.rules import WORLD
from openral_census.kernel.situation import Situation
from openral_census.kernel.tracker import Tracker
from openral_census.kernel.verdict import Verdict
from openral_census.monitor import settings as topics
from openral_census.monitor.attachments import AttachmentFeed
from openral_census.monitor.clock import KernelClock
from openral_census.monitor.joints import JointTable
from openral_census.monitor.jumps import JumpWatch
from openral_census.monitor.maps import Arrival, MapFeed
from openral_census.monitor.resets import ResetWatch
from openral_census.monitor.settings import MonitorSettings
from openral_census.monitor.trail import Trail
from openral_census.monitor.transforms import TransformTree
from openral_census.openral.messages.fields import seconds

_Input = TypeVar("_Input")


class Observer:
    def __init__(
        self,
        setup: Setup,
        settings: MonitorSettings,
        clock: KernelClock,
        on_reset: Callable[[float, bool], None],
    ) -> None:
        """Make an observer that calls `on_reset` before it uses a message that shows a reset.

        `on_reset` is given the time, and whether the old map and joints are to be dropped.
        """
        self._clock = clock
        self._on_reset = on_reset
        self._transforms = TransformTree()
        self._strays: list[tuple[str, tuple[str, str, Any, float]]] = []
        """Messages stamped in the past, with their senders, in case a reset explains them."""
        self._latched: dict[str, tuple[str, Any, float]] = {}
        """The last message on each topic that may be sent only once."""
        self.resets = ResetWatch(clock)
        self.silences: dict[str, str] = {}
        """For each topic, the transport's explanation of why nothing may be arriving."""
        self.dropping: str | None = None
        """Why the kernel dropped its last action, if its status says that it did."""
        self.is_given_positions: Callable[[], bool] = lambda: True
        """Whether the latest actions are of joint positions, which alone get a workspace."""
        self.configure(setup, settings)

    def configure(self, setup: Setup, settings: MonitorSettings) -> None:
        """Judge by these settings from now on, and drop the inputs that will be sent again."""
        mapped_in = setup.parameters.server.frame_id if setup.parameters else ""
        if not mapped_in or mapped_in == setup.robot.base_frame:
            mapped_in = "odom"
        settings = replace(settings, odom_frame=settings.odom_frame or mapped_in)
        self._setup, self._settings = setup, settings
        known = setup.parameters
        self._clock.kernel_uses_sim_time = known.kernel.use_sim_time if known else None
        rules = setup.profile.kernel
        self._joint_topic = settings.joint_topic or topics.JOINT_STATES
        self._new_feed = partial(MapFeed, setup, settings.odom_frame, self._transforms, self._clock)
        self.maps = self._new_feed()
        self._peers = self._new_feed(is_of_peers=True) if "peers" in rules.required_inputs else None
        """The peers' grids. Once one has come, the kernel is taken to need them."""
        self.trail = Trail(setup.model, rules)
        self._forget_joints()
        self.forget_the_kernels_memory()

    def forget_the_kernels_memory(self) -> None:
        rules = self._setup.profile.kernel
        self.tracker = Tracker(self._setup.model, rules)
        self.attachments = AttachmentFeed(self.tracker, rules, self._clock)
        self._last: tuple[object, Verdict] | None = None
        for topic, (kind, message, heard_s) in list(self._latched.items()):
            self._use(topic, kind, message, heard_s)

    def forget(self) -> None:
        self.maps.clear()
        if self._peers:
            self._peers.clear()
        self._transforms.forget_motion()
        self.trail = Trail(self._setup.model, self._setup.profile.kernel)
        self._forget_joints()
        self._last = None

    def receive(self, topic: str, kind: str, message: Any, now_s: float) -> None:
        if kind == topics.JOINT_STATE and not self._select_joint_topic(topic):
            return
        if (stamped := self._sender_and_stamp(topic, kind, message)) is None:
            self._use(topic, kind, message, now_s)
            return
        self.resets.hear(now_s)
        if self.resets.is_from_before_a_reset(stamped[1], now_s):
            return
        timing = self.resets.timing(*stamped, now_s)
        if timing == "stray":
            self._strays.append((stamped[0], (topic, kind, message, now_s)))
            return
        if timing == "reset":
            self._on_reset(now_s, True)
            self._clock.restart()
            strays = self._strays
            self._strays = []
            for _, stray in strays:
                self._use(*stray)
        self._strays = [each for each in self._strays if each[0] != stamped[0]]
        if stamped[1]:
            self._clock.note_stamp(*stamped, now_s)
        self._use(topic, kind, message, now_s)

    def judge(self, now_s: float) -> Verdict:
        """Return the current verdict. If it is `unknown`, its reason names each missing input."""
        if problem := self._setup.problem:
            nothing = Situation({}, {LIVE: Map(None)}, doubts=(problem,))
            self._last = self._last or (None, self._setup.judge(nothing))
            return self._last[1]
        frame, no_map = self._current(self._settings.map_topic, self.maps.current, now_s)
        joints, no_joints = self._current(self._joint_topic, self.joints.positions, now_s)
        peers, no_peers = self._current_peers(now_s)
        attachments, tracker = self.attachments, self.tracker
        time_s = attachments.time_s(now_s)
        no_payloads = self._said_of(attachments.topic, attachments.why_dropped(now_s))
        if no_payloads and attachments.may_exempt:
            frame, no_map = None, no_map or no_payloads
        doubts = (
            no_joints and WORLD in self._setup.profile.kernel.checks and no_map,
            no_joints,
            no_peers,
            no_payloads,
            self.dropping and f"the kernel's status says that it drops actions: {self.dropping}",
        )
        inputs = (frame, no_map, peers, joints, tracker.declared, time_s, tracker.latch, doubts)
        if self._last is None or self._last[0] != inputs:
            tracker.maps = {LIVE: frame.map if frame else Map(None, no_map)}
            tracker.maps |= {PEERS: peers.map} if peers else {}
            situation = tracker.situation(joints or {}, time_s)
            attachments.follow(situation, now_s)
            guess = attachments.guess and f"{attachments.topic}: {attachments.guess}"
            situation = replace(
                situation,
                doubts=tuple(each for each in (*doubts, guess) if each),
                exemptions=self._exemptions_at_rest(situation),
            )
            self.trail.add(now_s, situation, self.odom_from_base())
            self._last = inputs, self._setup.judge(situation)
        return self._last[1]

    def _exemptions_at_rest(self, situation: Situation) -> tuple[Exemption, ...]:
        """Return the exemptions that a command to stay at the measured pose would get."""
        workspace = self._setup.profile.kernel.workspace
        if workspace and situation.exemptions and self.is_given_positions():
            hand = HandMotion(
                self._setup.model, workspace, situation.joints, self.joints.velocities
            )
            if hand.may_hold_still:
                return situation.exemptions
        return without_the_workspace(situation.exemptions)

    def _current_peers(self, now_s: float) -> tuple[Arrival | None, str | None]:
        if self._peers is None:
            return None, None
        peers, problem = self._current(topics.PEER_VOXELS, self._peers.current, now_s)
        if peers and self.maps.newest and self._peers.frame != self.maps.frame:
            frames = f"its frame is {self._peers.frame!r}, and the world's {self.maps.frame!r}"
            return None, f"{topics.PEER_VOXELS}: {frames}"
        return peers, problem

    def grids_around(self, time_s: float) -> dict[str, list[Grid]]:
        """Return the grids that the kernel may have held at a time, by the name of their map."""
        feeds = {LIVE: self.maps, PEERS: self._peers}
        return {name: feed.history.around(time_s) for name, feed in feeds.items() if feed}

    def odom_from_base(self) -> Pose | None:
        try:
            return self._transforms.look_up(
                self._settings.odom_frame, self._setup.robot.base_frame, 0
            )
        except InputError:
            return None

    def _forget_joints(self) -> None:
        deadline_s = self._setup.profile.kernel.joint_deadline_s
        self.joints = JointTable(self._setup.model, self._clock, deadline_s)
        self.jumps = JumpWatch([joint.name for joint in self._setup.model.kinematics.arm_joints])

    def _select_joint_topic(self, joint_topic: str) -> bool:
        """Return whether the kernel reads this joint topic, switching to a HAL's when one appears.

        Once a HAL has published on its own topic, `/joint_states` is the vendor's.
        """
        is_another = joint_topic not in (self._joint_topic, topics.JOINT_STATES)
        if is_another and not self._settings.joint_topic:
            self._joint_topic = joint_topic
            self._forget_joints()
        return joint_topic == self._joint_topic

    def _sender_and_stamp(self, topic: str, kind: str, message: Any) -> tuple[str, float] | None:
        """Return the sender and stamp of a message whose stamps should rise, or else None."""
        if topic == topics.CLOCK:
            return topic, seconds(message.clock)
        if kind == topics.JOINT_STATE and self.joints.concerns_arm(message):
            return min(message.name), seconds(message.header.stamp)
        return (topic, seconds(message.header.stamp)) if kind in topics.MAP_TYPES else None

    def _use(self, topic: str, kind: str, message: Any, now_s: float) -> None:
        if topic == topics.ATTACHMENTS or kind == topics.CAMERA_INFO:
            self._latched[topic] = kind, message, now_s
        if topic == topics.CLOCK:
            self._clock.set_simulated(seconds(message.clock), now_s)
        elif self._setup.problem and topic not in (topics.TF, topics.TF_STATIC):
            return
        elif topic in topics.CARRIED_TOPICS:
            self.attachments.receive(topic, message, self.maps.frame, now_s)
        elif kind == topics.JOINT_STATE:
            self._use_joints(message, now_s)
        elif topic == topics.PEER_VOXELS:
            if PEERS in self._setup.profile.kernel.checks:
                self._peers = self._peers or self._new_feed(is_of_peers=True)
                self._peers.receive(kind, message, now_s)
        elif kind in topics.MAP_TYPES:
            self.maps.receive(kind, message, now_s)
        elif kind == topics.CAMERA_INFO:
            self.maps.clouds.camera_info = message
            self.maps.retry()
        else:
            static = topic == topics.TF_STATIC
            for entry in message.transforms:
                stamp_s = seconds(entry.header.stamp)
                if static or not self.resets.is_from_before_a_reset(stamp_s, now_s):
                    self._transforms.add(entry, static=static)
            self.maps.retry()

    def _use_joints(self, message: Any, now_s: float) -> None:
        if self.joints.concerns_arm(message):
            stamp_s = seconds(message.header.stamp)
            is_simulated = self._clock.hear(stamp_s, now_s).simulated_s is not None
            positions = self.joints.named(message)
            if self.jumps.has_jumped(positions, stamp_s, now_s, is_simulated=is_simulated):
                # The deployment's octree survives such a reset, so the map is kept.
                self._on_reset(now_s, False)
        self.joints.update(message, now_s)

    def _said_of(self, topic: str, problem: str | None) -> str | None:
        silence = f" ({self.silences[topic]})" if topic in self.silences else ""
        return problem and f"{topic}: {problem}{silence}"

    def _current(
        self, topic: str, read: Callable[[float], _Input], now_s: float
    ) -> tuple[_Input | None, str | None]:
        """Return a topic's newest input and None, or None and the reason that it has no input."""
        try:
            return read(now_s), None
        except InputError as error:
            return None, self._said_of(topic, str(error))
